//! What each kind of build shows, and the advice that it gets.

use support::{Build, Profile, Run};

use crate::{record, scenario};

fn run(build: Build) -> (Run, Profile) {
    record(scenario("ordinary", "mem:mem.pprof").build(build))
}

/// The summary's lines about the build.
fn hints(run: &Run) -> Vec<&str> {
    let is_hint = |it: &&str| {
        ["Cargo.toml", "RUSTFLAGS", "debug info"]
            .iter()
            .any(|word| it.contains(word))
    };
    run.stderr.lines().filter(is_hint).collect()
}

#[test]
fn split_and_compressed_debug_info_give_files_lines_and_whole_names() {
    for build in [Build::Split, Build::Zstd] {
        let (run, cpu) = run(build);
        assert_eq!(hints(&run), [""; 0]);
        assert!(cpu.cum("cpu::stacks::timed") > 0.9 * cpu.cum("index_words"));
        let frames = cpu.samples.iter().flat_map(|it| &it.stack);
        let mut own = frames.filter(|it| it.is("index_words")).peekable();
        assert!(own.peek().is_some() && own.all(|it| it.file.ends_with("cpu/stacks.rs")));
    }
}

#[test]
fn line_tables_give_no_path_that_they_dont_hold() {
    let (run, cpu) = run(Build::Lines);
    assert_eq!(hints(&run), [""; 0]);
    let mut bare = 0;
    for function in cpu.raw.function.iter().filter(|it| it.system_name == 0) {
        let name = cpu.string(function.name);
        let before_arguments = name.split('<').next().unwrap();
        assert!(
            !before_arguments.contains("::") && !name.contains("}@"),
            "{name}"
        );
        bare += usize::from(name == "timed");
    }
    assert_ne!(bare, 0);
}

#[test]
fn a_stripped_build_gets_one_hint_and_claims_no_names() {
    let (run, cpu) = run(Build::Stripped);
    assert!(matches!(hints(&run)[..], [hint] if hint.contains("strip = false and debug = 1")));
    assert!(!cpu.raw.mapping[0].has_functions);

    let (run, cpu) = self::run(Build::Release);
    assert!(matches!(hints(&run)[..], [hint] if hint.contains("add debug = 1")));
    assert!(cpu.raw.mapping[0].has_functions);
}

#[test]
fn a_build_without_unwind_tables_is_marked_and_told_the_flag() {
    let (run, cpu) = run(Build::AbortWithoutTables);
    assert!(
        hints(&run)
            .iter()
            .any(|it| it.contains("-Cforce-unwind-tables=yes"))
    );
    let mem = run.profile("mem.pprof").view("alloc_space");
    for profile in [cpu, mem] {
        let is_honest = |it: &support::Sample| {
            it.has("[truncated]")
                || it.has("[profiler]")
                || it.has("[unsampled]")
                || it.mentions("cpu::")
                || it.mentions("std::")
        };
        assert_eq!(profile.sum(is_honest), profile.total());
        assert!(profile.cum("[truncated]") > 0.0);
    }
}
