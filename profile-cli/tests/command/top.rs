//! `profiled top`, and the manners that all commands share.

use std::process::Stdio;

use crate::fixtures::{HOSTILE, cpu, large, tangled};
use crate::shell::{Shell, go_top};

#[test]
fn rows_and_totals_equal_those_of_go() {
    let Some(go) = support::pprof() else { return };
    let shell = Shell::new();
    for seed in 0..3 {
        shell.save("a.pprof", &tangled(seed, 0x40_0000));
        for sample_type in ["alloc_objects", "alloc_space"] {
            let expected = go_top(&go, shell.path("a.pprof"), sample_type);
            assert!(expected.1.len() > 60);
            assert_eq!(
                shell.top(&format!("a.pprof --sample {sample_type}")),
                expected
            );
        }
    }
}

#[test]
fn by_default_it_leaves_out_the_std_functions_that_samples_only_pass_through() {
    let shell = Shell::new();
    let stack = "std::rt::lang_start|app::main|alloc::vec::Vec::push|core::ptr::write";
    shell.save("a", &cpu(&[(stack, "main", 1)]));
    let shown = |arguments: &str| {
        let table = shell.ok(arguments);
        stack.split('|').filter(|it| table.contains(it)).count()
    };
    assert_eq!(["top a", "top a -n 9", "top a -n 0"].map(shown), [2, 2, 4]);
    assert!(
        shell
            .ok("top a")
            .ends_with("app::main\nand 2 more; -n 0 lists all\n")
    );
}

#[test]
fn the_table_is_sorted_cut_and_filtered() {
    let shell = Shell::new();
    shell.save(
        "a",
        &cpu(&[
            ("app::main|app::parse|core::str::from_utf8", "main", 300),
            ("app::main|app::score", "pool", 200),
        ]),
    );
    let expected = "\
cpu: 2.00 s

  flat  flat%     cum   cum%  function
1.20 s  60.0%  1.20 s  60.0%  core::str::from_utf8
and 3 more; -n 0 lists all
";
    assert_eq!(shell.ok("top a -n 1"), expected);
    assert!(shell.ok("top a -n 1 --cum").contains("100.0%  app::main"));
    assert!(shell.ok("top a -n 1 --sites").contains("60.0%  app::parse"));
    assert_eq!(shell.top("a --sample SAMPLES --label thread=pool").0, 200);
    shell.ok("top a -n 1 -o new/top.txt");
    assert_eq!(shell.read("new/top.txt"), expected);
    shell.refuses("top a --sample heap", &["a:", "`heap`", "cpu/nanoseconds"]);
    shell.refuses("top a --label thread=pol", &["thread=pol", "thread=main"]);
}

#[test]
fn hostile_names_stay_text() {
    let shell = Shell::new();
    let mut profile = cpu(&[(&HOSTILE.join("|"), HOSTILE[1], 1)]);
    profile.comments.push(HOSTILE[1].into());
    profile.sample_types[1].name = HOSTILE[1].into();
    shell.save("a", &profile);
    for line in [
        "top a",
        "top a --json",
        "diff a a",
        "top a -s none",
        "top a -l thread=none",
    ] {
        // With colour forced, no escape is stripped on the way out.
        let output = shell
            .command(line)
            .env("CLICOLOR_FORCE", "1")
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let text = text.replace("\x1b[1m", "").replace("\x1b[0m", "");
        assert!(
            text.contains("[2J") && !text.contains(['\x1b', '\x07', '\r']),
            "{line}: {text:?}"
        );
    }
    assert!(
        HOSTILE
            .iter()
            .all(|name| shell.top("a").1.iter().any(|row| row.0 == *name))
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let shell = Shell::new();
    shell.save("a", &large(2000));
    for line in ["top a -n 0", "flame a"] {
        let mut child = shell
            .command(line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}

#[test]
fn every_command_shows_examples_and_completes() {
    let shell = Shell::new();
    let completions = shell.ok("completions bash");
    for command in [
        "top",
        "flame",
        "report",
        "diff",
        "merge",
        "symbolize",
        "list",
    ] {
        assert!(
            shell
                .ok(&format!("{command} --help"))
                .contains(&format!("Examples:\n  profiled {command} "))
        );
        assert!(completions.contains(&format!("profiled,{command})")));
    }
}
