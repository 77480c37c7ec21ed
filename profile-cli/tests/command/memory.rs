//! A small input can't make any subcommand take much memory: it gives a result or a refusal.

use std::process::{Command, Stdio};

use profiled_format::{Builder, Function, Label, Line, Mapping, Profile, Text, pprof};

use crate::fixtures::gzip;
use crate::shell::Shell;

const ADDRESS_SPACE_KIB: u32 = 256 << 10;

const COMMANDS: [&str; 10] = [
    "top in",
    "top in --own --ignore none",
    "list x in",
    "flame in",
    "report in",
    "diff in in -o out.svg",
    "merge in in",
    "merge in -o out.folded",
    "merge in -o out.txt",
    "symbolize in",
];

/// The status and the message of a command whose address space is limited.
fn run_limited(shell: &Shell, line: &str) -> (Option<i32>, String) {
    let output = Command::new("sh")
        .args([
            "-c",
            &format!("ulimit -v {ADDRESS_SPACE_KIB}; exec \"$0\" {line}"),
        ])
        .arg(env!("CARGO_BIN_EXE_profiled"))
        .current_dir(shell.path(""))
        .stdout(Stdio::null())
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

#[track_caller]
fn assert_always_refused(input: Vec<u8>, cause: &str) {
    let shell = Shell::new();
    shell.write("in", input);
    for line in COMMANDS {
        let (status, message) = run_limited(&shell, line);
        assert_eq!(
            (status, message.lines().count()),
            (Some(2), 1),
            "{line}: {message}"
        );
        assert!(message.contains(cause), "{line}: {message}");
    }
}

/// So many samples, each `depth` locations deep, with `inlined` frames called `name` at each.
fn repeated(samples: usize, depth: usize, inlined: usize, name: &str) -> Profile {
    let mut builder = Builder::new(&[("samples", "count")]);
    let function = builder.function(name, "", "");
    let location = builder.location(None, 0, &vec![Line { function, line: 0 }; inlined]);
    for _ in 0..samples {
        builder.sample(&vec![location; depth], &[1], Builder::NO_LABELS);
    }
    builder.finish()
}

#[test]
fn stacks_that_expand_are_refused() {
    let inlined = repeated(1, 100_000, 1000, "f");
    assert_always_refused(pprof::write(&inlined), "100,000 frames in a stack");
    let many = repeated(1000, 100, 1000, "f");
    assert_always_refused(pprof::write(&many), "100,000,000 frames");
    let deep = pprof::encode(&repeated(1, 15 << 20, 1, "f"));
    assert_always_refused(gzip(&deep), "--max-size");
    assert_always_refused(deep, "100,000 frames in a stack");
    let folded = "f;".repeat(7 << 20) + "f 1";
    assert_always_refused(folded.into(), "100,000 frames in a stack");
}

#[test]
fn a_gzip_bomb_under_the_largest_size_is_refused() {
    let samples = gzip(&b"\x12\x06\x08\x01\x10\x01\x10\x01".repeat(1 << 17));
    assert_always_refused(samples.repeat(100), "--max-size");
}

#[test]
fn a_long_string_that_many_refer_to_is_refused() {
    let long = Text::from("x".repeat(20_000));
    let mut profiles = [(); 3].map(|()| repeated(1, 1, 1, "f"));
    let [files, labels, binaries] = &mut profiles;
    binaries.mappings.push(Mapping {
        file: long.clone(),
        ..Mapping::default()
    });
    for number in 0..2000 {
        files.functions.push(Function {
            file: long.clone(),
            ..Function::default()
        });
        labels.label_sets[0].push(Label {
            key: long.clone(),
            ..Label::number("", number + 1, "")
        });
    }
    binaries.locations[0].mapping = Some(0);
    binaries.locations[0].lines = vec![
        Line {
            function: 0,
            line: 0
        };
        1000
    ];
    for profile in &profiles {
        assert_always_refused(pprof::write(profile), "of names");
    }
}

#[test]
fn a_long_name_is_not_written_out_for_each_frame() {
    let shell = Shell::new();
    let mut profile = repeated(1, 10_000, 1, &"x".repeat(1 << 20));
    profile.sample_types[0].name = "threads".into();
    shell.save("in", &profile);
    for line in COMMANDS {
        let (status, message) = run_limited(&shell, line);
        if line.ends_with(".folded") || line.ends_with(".txt") {
            assert!(
                status == Some(2) && message.contains("9.77 GiB as text"),
                "{line}: {message}"
            );
        } else if !line.starts_with("symbolize") {
            assert_eq!(status, Some(0), "{line}: {message}");
        }
    }
    assert!(shell.read("out.svg").contains("are left out"));
}

#[test]
fn large_outputs_are_streamed_or_cut() {
    let shell = Shell::new();
    let mut builder = Builder::new(&[("samples", "count")]);
    let mut stack = vec![builder.named_location(&"f".repeat(300)); 1000];
    for root in 0..1000 {
        stack[999] = builder.named_location(&root.to_string());
        builder.sample(&stack, &[1], Builder::NO_LABELS);
    }
    shell.save("in", &builder.finish());
    std::os::unix::fs::symlink("/dev/null", shell.path("null.folded")).unwrap();
    // 300 MB of folded stacks, and a million boxes.
    for line in ["merge in -o null.folded", "flame in"] {
        assert_eq!(run_limited(&shell, line).0, Some(0), "{line}");
    }
}
