//! Programs that need a `main` of their own.
#![cfg(target_os = "linux")]

use std::fs;

use support::Profile;

use crate::rustc::{Compiled, Rustc};

fn build(name: &str, cfg: &str) -> Compiled {
    Rustc::new(name).flags(&["--cfg", cfg]).compile()
}

/// Removes what the program wrote, and gives the names.
fn take_profiles(compiled: &Compiled) -> Vec<String> {
    let entries = fs::read_dir(&compiled.directory)
        .unwrap()
        .map(Result::unwrap);
    let mut names = Vec::new();
    for entry in entries.filter(|it| it.file_name() != "app") {
        fs::remove_file(entry.path()).unwrap();
        names.push(entry.file_name().into_string().unwrap());
    }
    names.sort();
    names
}

#[test]
fn a_bare_main_records_cpu_mem_and_time_and_keeps_its_error() {
    let compiled = build("mains/endings.rs", "result");
    let output = compiled.run(&[], None);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        stderr.contains("app::marked") && stderr.contains("InvalidDigit"),
        "{stderr}"
    );
    assert_eq!(
        take_profiles(&compiled),
        ["app_profile_cpu.pprof", "app_profile_mem.pprof"]
    );
}

#[test]
fn the_variable_replaces_the_spec_and_the_exit_code_stays() {
    let compiled = build("mains/endings.rs", "exit_code");
    let cases: [(_, &[&str]); 5] = [
        (None, &["out.pprof"]),
        (Some(""), &["out.pprof"]),
        (Some("time:t.txt"), &["t.txt"]),
        (Some("none"), &[]),
        (Some("bogus"), &[]),
    ];
    for (variable, files) in cases {
        assert_eq!(compiled.run(&[], variable).status.code(), Some(7));
        assert_eq!(take_profiles(&compiled), files, "{variable:?}");
    }
}

#[test]
fn each_call_counts_once_unless_its_function_is_skipped() {
    let compiled = Rustc::new("mains/calls.rs").compile();
    compiled.stdout(None);
    let time = fs::read(compiled.directory.path().join("time.json")).unwrap();
    let time: serde_json::Value = serde_json::from_slice(&time).unwrap();
    let marks = time["marks"].as_array().unwrap().iter();
    let mut calls: Vec<_> = marks
        .map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["calls"]))
        .collect();
    calls.sort();
    let expected = [
        "app::Table::braces 1",
        "app::Table::handler 1",
        "app::Table::leaves_early 1",
        "app::Table::marked_twice 1",
        "app::Table::not_skipped 1",
        "renamed 1",
    ];
    assert_eq!(calls, expected);
}

#[test]
fn each_way_to_an_allocator_sees_the_heap() {
    for (cfg, own) in [
        ("default", "false"),
        ("system", "false"),
        ("hooks_off", "false"),
        ("named", "true"),
        ("declared", "true"),
    ] {
        let compiled = build("mains/allocator.rs", cfg);
        assert_eq!(compiled.stdout(None), own, "{cfg}");
        let mem = Profile::read(compiled.directory.path().join("mem.pprof"));
        assert_eq!(mem.cum("allocates"), 12_345.0, "{cfg}: {mem}");
    }
}

const STATIC: &str = "-Ctarget-feature=+crt-static";

#[test]
fn a_static_binary_gets_the_wrapper_if_it_records_memory() {
    let build = |cfg| {
        Rustc::new("mains/allocator.rs")
            .flags(&[cfg, STATIC])
            .compile()
    };
    let compiled = build("--cfg=default");
    compiled.stdout(None);
    let mem = Profile::read(compiled.directory.path().join("mem.pprof"));
    assert_eq!(mem.cum("allocates"), 12_345.0, "{mem}");
    assert_eq!(build("--cfg=not_needed").stdout(None), "true");
}

#[test]
fn a_program_with_its_own_allocator_records_all_else_and_is_told_the_line() {
    let compiled = build("mains/allocator.rs", "unwrapped");
    let output = compiled.run(&[], None);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.stdout, b"true", "{stderr}");
    assert_eq!(
        stderr.matches("profiled::Alloc::new").count(),
        1,
        "{stderr}"
    );
    let time = fs::read_to_string(compiled.directory.path().join("time.json")).unwrap();
    assert!(time.contains("app::allocates"), "{time}");
    assert!(take_profiles(&compiled).contains(&"app_profile_cpu.pprof".into()));
}

#[test]
fn a_named_allocator_is_installed_without_record() {
    let rustc = Rustc::new("mains/allocator.rs").record(false);
    let compiled = rustc.flags(&["--cfg=named"]).compile();
    assert_eq!(compiled.stdout(Some("cpu")), "true");
    assert_eq!(take_profiles(&compiled), [""; 0]);
}

#[test]
fn budgets_are_exact_in_parallel_tests() {
    for cfg in ["wrapper", "hooks"] {
        let compiled = Rustc::new("mains/budgets.rs")
            .flags(&["--test", "--cfg", cfg])
            .compile();
        for variable in [None, Some("off")] {
            let output = compiled.run(&["--test-threads=10"], variable);
            let report = String::from_utf8_lossy(&output.stdout);
            assert!(report.contains("6 passed; 4 failed"), "{cfg}: {report}");
            for line in report.lines().filter(|line| line.starts_with("test pass")) {
                assert!(line.ends_with("ok"), "{cfg}: {report}");
            }
            assert!(report.contains("app::allocate"), "no stack in {report}");
        }
    }
}
