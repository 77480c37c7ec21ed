//! The command on profiles that a real program recorded.

use std::fs;
use std::os::unix::fs::symlink;

use support::{Build, Program};

use crate::shell::{Shell, go_top};

/// Runs the workload, and copies what it wrote into the shell's directory.
fn record(shell: &Shell, spec: &str, [parse_ms, score_ms]: [u32; 2]) -> Program {
    let program = Program::new("command").build(Build::Zstd).args([
        spec,
        &parse_ms.to_string(),
        &score_ms.to_string(),
    ]);
    let run = program.run();
    for file in run.files() {
        fs::copy(run.path(&file), shell.path(&file)).unwrap();
    }
    program
}

#[test]
fn top_equals_go_on_our_own_profiles() {
    let Some(go) = support::pprof() else { return };
    let shell = Shell::new();
    record(&shell, "cpu:cpu,mem:mem,wall:wall,rate=1", [100, 100]);
    let heap = [
        "alloc_objects",
        "alloc_space",
        "inuse_objects",
        "inuse_space",
        "peak_space",
    ];
    for (file, sample_types) in [
        ("cpu", &["samples", "cpu"][..]),
        ("wall", &["samples", "wall"]),
        ("mem", &heap),
    ] {
        for sample_type in sample_types {
            assert_eq!(
                shell.top(&format!("{file} -s {sample_type}")),
                go_top(&go, shell.path(file), sample_type)
            );
        }
    }
    assert!(
        shell
            .ok("top mem --sites -n 1")
            .contains("  command::load\n")
    );
}

#[test]
fn the_report_of_heap_opens_on_live_bytes_and_knows_the_resident_size() {
    let shell = Shell::new();
    record(&shell, "heap,report:run.html,rate=1", [100, 100]);
    crate::report::browse(&shell, "recorded.js");
}

/// With 900 samples in `parse` or more, its growth is 5.9 deviations where under 3.6 are needed.
/// Timer samples are far steadier than the Poisson ones that this assumes.
#[test]
fn diff_tells_a_regression_from_a_rerun() {
    let shell = Shell::new();
    record(&shell, "cpu:base,hz=1000", [3600, 400]);
    record(&shell, "cpu:same,hz=1000", [3600, 400]);
    record(&shell, "cpu:slower,hz=1000", [4680, 400]);
    shell.ok("diff base same --fail-above 10%");
    let outcome = shell.run("diff base slower --fail-above 10%");
    assert_eq!(outcome.status, 1, "{}", outcome.stdout);
    let verdict = outcome.stdout.split_once("failed: ").unwrap().1;
    assert!(
        verdict.contains("command::parse")
            && !verdict.contains("command::score")
            && !verdict.contains("lang_start"),
        "{verdict}"
    );
}

#[test]
fn symbolize_restores_the_names_by_build_id() {
    let shell = Shell::new();
    let program = record(&shell, "cpu:bare,mem:heap,symbols=off; cpu:named", [200, 0]);
    symlink(program.binary(), shell.path("renamed")).unwrap();
    symlink(env!("CARGO_BIN_EXE_profiled"), shell.path("another")).unwrap();
    let cum = |file, function: &str| {
        shell
            .top(file)
            .1
            .iter()
            .find(|row| row.0 == function)
            .map(|row| row.2 as f64)
    };
    assert_eq!(cum("bare", "command::parse"), None);

    shell.ok("symbolize bare renamed -o given.pprof");
    shell.ok("symbolize bare -o found.pprof");
    for function in ["command::parse", "programs::burn"] {
        for file in ["given.pprof", "found.pprof"] {
            support::assert_near(
                function,
                cum(file, function).unwrap(),
                cum("named", function).unwrap(),
                0.1,
            );
        }
    }
    shell.ok("symbolize heap renamed -o heap.pprof");
    assert!(
        shell
            .ok("top heap.pprof --sites -n 1")
            .contains("  command::load\n")
    );

    shell.refuses(
        "symbolize bare another -o wrong.pprof",
        &["another: its build ID is", "profiled command is"],
    );
    shell.refuses(
        "symbolize bare named -o wrong.pprof",
        &["named: ", "not an ELF file"],
    );
    assert!(!shell.path("wrong.pprof").exists());
    if let Some(go) = support::pprof() {
        assert!(
            go.run(&["-top", "-lines"], shell.path("given.pprof"))
                .contains("bin/command.rs:")
        );
    }
}
