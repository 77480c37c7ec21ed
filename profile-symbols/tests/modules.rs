//! Symbolizes real modules: a program that is compiled here and reports its own addresses, and libc.

#![cfg(target_os = "linux")]

#[path = "fixtures/maps.rs"]
mod maps;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use profiled_symbols::{Error, Frame, Source, Symbols, build_id, symbolize};
use tempfile::TempDir;

const LINES: &str = "-Cdebuginfo=line-tables-only";
const V0: &str = "-Csymbol-mangling-version=v0";

struct Subject {
    directory: TempDir,
    path: PathBuf,
    /// A call in `inner`, which is inlined into `outer`; and the start of a trait method.
    offsets: [u64; 2],
    line: u32,
}

impl Subject {
    fn compile(flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("subject");
        let mut rustc = Command::new("rustc");
        rustc.args([
            "tests/fixtures/subject.rs",
            "--edition=2024",
            "-O",
            "-Clink-arg=-Wl,--build-id",
        ]);
        output(rustc.args(flags).arg("-o").arg(&path));
        let printed = output(&mut Command::new(&path));
        let mut values = printed
            .lines()
            .map(|it| it.split_once('=').unwrap().1.parse().unwrap());
        let [call, line, method] = [(); 3].map(|()| values.next().unwrap());
        Subject {
            directory,
            path,
            offsets: [call, method],
            line: line as u32,
        }
    }

    fn objcopy(&self, args: &[&str]) {
        output(
            Command::new("objcopy")
                .current_dir(&self.directory)
                .args(args),
        );
    }

    fn symbols(&self, file: &str) -> Symbols {
        let id = build_id(Source::File(&self.path)).unwrap();
        let path = self.directory.path().join(file);
        symbolize(Source::File(&path), &id, &self.offsets).unwrap()
    }

    #[track_caller]
    fn assert_lines(&self, file: &str, inner: &str) {
        let symbols = self.symbols(file);
        assert!(symbols.has_lines && symbols.has_symbol_table);
        let frames = &symbols.frames[0];
        assert_eq!(names(frames), [inner, "subject::parser::outer"]);
        assert_eq!((frames[0].line, frames[1].line), (self.line, self.line - 6));
        assert!(
            frames
                .iter()
                .all(|it| it.file.ends_with("fixtures/subject.rs"))
        );
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

fn names(frames: &[Frame]) -> Vec<&str> {
    frames.iter().map(|frame| &*frame.name).collect()
}

#[test]
fn a_default_release_build_has_names_in_either_mangling() {
    for flags in [&[][..], &[V0], &["-Crelocation-model=static"]] {
        let subject = Subject::compile(&[flags, &["-Cstrip=debuginfo"]].concat());
        let symbols = subject.symbols("subject");
        assert!(symbols.has_symbol_table && !symbols.has_lines);
        assert_eq!(names(&symbols.frames[0]), ["subject::parser::outer"]);
        assert_eq!(names(&symbols.frames[1]), ["<u8 as subject::Shape>::area"]);
        assert!(symbols.frames[0][0].mangled.contains("6parser5outer"));
    }
}

#[test]
fn full_debug_information_names_inlined_functions() {
    let subject = Subject::compile(&["-g", V0]);
    subject.assert_lines("subject", "subject::parser::inner::<u8>");
}

#[test]
fn line_tables_are_read_wherever_they_are_kept() {
    // Line tables record no more of an inlined function's name.
    let inner = "inner";
    let subject = Subject::compile(&[LINES]);
    subject.assert_lines("subject", inner);

    for method in ["zlib", "zstd"] {
        subject.objcopy(&[
            &format!("--compress-debug-sections={method}"),
            "subject",
            method,
        ]);
        subject.assert_lines(method, inner);
    }

    subject.objcopy(&["--only-keep-debug", "subject", "debug"]);
    subject.assert_lines("debug", inner);

    subject.objcopy(&[
        "--strip-all",
        "--add-gnu-debuglink=debug",
        "subject",
        "linked",
    ]);
    subject.assert_lines("linked", inner);

    let other = Subject::compile(&[LINES, "-Cmetadata=other"]);
    fs::rename(&other.path, subject.directory.path().join("debug")).unwrap();
    let stale = subject.symbols("linked");
    assert!(!stale.has_lines && !stale.has_symbol_table);
    assert_eq!(stale.frames, [[], []]);
}

#[test]
fn split_debug_info_is_read_from_either_kind_of_file() {
    for (split, extension) in [("unpacked", "dwo"), ("packed", "dwp")] {
        for version in ["-Cdwarf-version=4", "-Cdwarf-version=5"] {
            let split = format!("-Csplit-debuginfo={split}");
            let subject = Subject::compile(&["-Cdebuginfo=1", V0, version, &split]);
            subject.assert_lines("subject", "subject::parser::inner::<u8>");
            assert_eq!(subject.symbols("subject").missing_split_file, None);

            for file in fs::read_dir(&subject.directory).unwrap() {
                let path = file.unwrap().path();
                if path.extension().is_some_and(|it| it == extension) {
                    fs::remove_file(path).unwrap();
                }
            }
            // The line table alone would give `outer` a line of `inner`.
            let symbols = subject.symbols("subject");
            assert_eq!(names(&symbols.frames[0]), ["subject::parser::outer"]);
            assert_eq!(symbols.frames[0][0].line, 0);
            assert_eq!(
                symbols.missing_split_file.unwrap().extension().unwrap(),
                "dwo"
            );
        }
    }
}

#[test]
fn another_build_is_refused() {
    let source = Source::File(Path::new("/proc/self/exe"));
    let id = build_id(source).unwrap();
    assert!(symbolize(source, &format!(" {} ", id.to_uppercase()), &[]).is_ok());
    let error = symbolize(source, "0123abcd", &[]).unwrap_err();
    assert!(matches!(&error, Error::WrongBuild { found, .. } if *found == id));
    assert!(error.to_string().contains("0123abcd"));
}

#[test]
fn what_is_no_module_is_refused() {
    let refusal = |path| symbolize(Source::File(Path::new(path)), "", &[0]).unwrap_err();
    assert!(matches!(refusal("Cargo.toml"), Error::Malformed));
    assert!(matches!(refusal("src"), Error::Malformed));
    assert!(matches!(refusal("missing"), Error::Io(_)));
}

#[test]
#[cfg(target_env = "gnu")]
fn libc_functions_have_their_public_names_in_the_order_asked() {
    unsafe extern "C" {
        fn malloc();
        fn free();
        fn read();
    }
    let places = [read, malloc, free, read].map(|function| maps::locate(function as usize + 1));
    let mut offsets = Vec::from_iter(places.iter().map(|place| place.1));
    offsets.push(u64::MAX);
    let symbols = symbolize(Source::File(places[0].0.as_ref()), "", &offsets).unwrap();
    let found: Vec<_> = symbols.frames.iter().map(|it| names(it).pop()).collect();
    assert_eq!(
        found,
        [
            Some("read"),
            Some("malloc"),
            Some("free"),
            Some("read"),
            None
        ]
    );
}

#[test]
fn plt_stubs_have_the_names_that_objdump_gives() {
    let subject = Subject::compile(&["-Cstrip=debuginfo"]);
    let listing = output(
        Command::new("objdump")
            .args(["-dF", "-j.plt"])
            .arg(&subject.path),
    );
    // 0000000000054240 <_Unwind_Resume@plt> (File Offset: 0x53240):
    let stubs = listing.lines().filter_map(|line| {
        let (name, offset) = line.strip_suffix("):")?.split_once("> (File Offset: 0x")?;
        let name = name.split_once('<')?.1;
        name.ends_with("@plt")
            .then(|| (name, u64::from_str_radix(offset, 16).unwrap() + 4))
    });
    let (expected, offsets): (Vec<_>, Vec<_>) = stubs.unzip();
    assert!(!expected.is_empty(), "{listing}");
    let symbols = symbolize(Source::File(&subject.path), "", &offsets).unwrap();
    assert_eq!(names(&symbols.frames.concat()), expected);
}

#[test]
fn a_damaged_file_never_causes_a_panic() {
    // Linked against the shared standard library, nearly all of the file matters to the lookup.
    let subject = Subject::compile(&[LINES, "-Cprefer-dynamic"]);
    subject.objcopy(&["--compress-debug-sections=zstd", "subject", "zstd"]);
    let files = ["subject", "zstd"].map(|it| fs::read(subject.directory.path().join(it)).unwrap());
    let intact = &files[0];
    let offsets: Vec<u64> = (0..intact.len() as u64)
        .step_by(499)
        .chain(subject.offsets)
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut named = 0;
    for round in 0..800 {
        let mut bytes = files[round / 400].clone();
        for _ in 0..random.usize(1..20) {
            // The program headers are at the start, and the section headers at the end.
            let end = bytes.len() - 8;
            let region = [0..1024, 0..end, end - 3072..end][round % 3].clone();
            let (at, length) = (random.usize(region), random.usize(1..=8));
            bytes[at..at + length].fill([0, 0xff, random.u8(..)][random.usize(..3)]);
        }
        if round % 50 == 0 {
            bytes.truncate(random.usize(..bytes.len()));
        }
        if let Ok(symbols) = symbolize(Source::Bytes(&bytes), "", &offsets) {
            assert_eq!(symbols.frames.len(), offsets.len());
            named += usize::from(symbols.frames.iter().any(|frames| !frames.is_empty()));
        }
    }
    assert!(named > 200, "only {named} damaged files still gave a name");
}

/// Whole programs with std in them, and C, which has other forms than rustc writes.
#[test]
fn every_address_has_the_frames_that_addr2line_gives() {
    let lto = Subject::compile(&[LINES, "-Clto=fat"]);
    let c = lto.directory.path().join("c.so");
    let flags = ["-O2", "-gdwarf-5", "-shared", "-fPIC", "-o"];
    output(
        Command::new("cc")
            .args(flags)
            .arg(&c)
            .arg("tests/fixtures/inlined.c"),
    );
    let full = Subject::compile(&["-g"]);
    for (path, step) in [(&lto.path, 61), (&full.path, 61), (&c, 1)] {
        let bytes = fs::read(path).unwrap();
        let elf = elf::ElfBytes::<elf::endian::LittleEndian>::minimal_parse(&bytes).unwrap();
        let text = elf.section_header_by_name(".text").unwrap().unwrap();
        let offsets = Vec::from_iter((text.sh_offset..text.sh_offset + text.sh_size).step_by(step));
        let symbols = symbolize(Source::File(path), "", &offsets).unwrap();

        let (table, _) = elf.symbol_table().unwrap().unwrap();
        let starts: HashSet<_> = table.iter().map(|it| it.st_value).collect();
        let (theirs, mut inlined) = (addr2line::Loader::new(path).unwrap(), 0);
        for (offset, ours) in offsets.iter().zip(&symbols.frames) {
            let address = offset - text.sh_offset + text.sh_addr;
            let (mut found, mut expected) = (theirs.find_frames(address).unwrap(), Vec::new());
            while let Some(frame) = found.next().unwrap() {
                let Some(name) = frame.function.map(|it| it.raw_name().unwrap().into_owned())
                else {
                    continue;
                };
                let place = frame.location.map(|it| (it.file, it.line));
                let (file, line) = place.unwrap_or_default();
                expected.push((name, file.unwrap_or(""), line.unwrap_or(0)));
            }
            if expected.is_empty() {
                continue;
            }
            if starts.contains(&address) && ours.len() == 1 {
                expected.drain(..expected.len() - 1);
            }
            // For code without a line, addr2line gives whichever file came last.
            let place = |file, line| (line != 0).then_some((file, line));
            let places = Vec::from_iter(ours.iter().map(|it| place(&*it.file, it.line)));
            let expected_places = Vec::from_iter(expected.iter().map(|it| place(it.1, it.2)));
            assert_eq!(places, expected_places, "{address:#x} of {path:?}");
            for (ours, (name, ..)) in ours.iter().zip(&expected[..expected.len() - 1]) {
                let bare = name.split('<').next().unwrap();
                assert!(
                    ours.mangled == *name || ours.name.starts_with(bare),
                    "{ours:?}"
                );
                inlined += 1;
            }
        }
        assert!(inlined > 10, "only {inlined} inlined frames in {path:?}");
    }
}
