//! One slip on the command line destroys nothing.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::fixtures::{cpu, tangled};
use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.save("a.pprof", &cpu(&[("main|work", "main", 3)]));
    shell.save("b.pprof", &cpu(&[("main|work", "main", 4)]));
    shell.write("a.folded", "main;work 3\n");
    shell.write("b.folded", "main;work 4\n");
    shell
}

#[track_caller]
fn assert_spared(shell: &Shell, line: &str, file: &str, cause: &str) {
    let before = fs::read(shell.path(file)).unwrap();
    shell.refuses(line, &["can't write ", cause]);
    assert!(fs::read(shell.path(file)).unwrap() == before, "{line}");
}

#[test]
fn an_input_is_never_the_output_under_any_name() {
    let shell = shell();
    symlink("a.pprof", shell.path("soft.pprof")).unwrap();
    fs::hard_link(shell.path("a.pprof"), shell.path("hard.pprof")).unwrap();
    for command in [
        "top",
        "flame",
        "report",
        "merge b.pprof",
        "diff b.pprof",
        "symbolize",
    ] {
        for (input, output) in [
            ("a.pprof", "./a.pprof"),
            ("a.pprof", "soft.pprof"),
            ("soft.pprof", "a.pprof"),
            ("a.pprof", "hard.pprof"),
            ("- <a.pprof", "a.pprof"),
        ] {
            let line = format!("{command} {input} -o {output}");
            assert_spared(&shell, &line, "a.pprof", "it is also read");
        }
    }
    shell.write("app", b"\x7fELF\0");
    assert_spared(&shell, "symbolize a.pprof app -o app", "app", "also read");
    let appended = File::options()
        .append(true)
        .open(shell.path("a.folded"))
        .unwrap();
    let outcome = shell.command("top a.folded").stdout(appended).output();
    assert_eq!(outcome.unwrap().status.code(), Some(2));
    assert_eq!(shell.read("a.folded"), "main;work 3\n");
}

#[test]
fn a_wildcard_after_the_option_replaces_no_profile() {
    let shell = shell();
    for command in ["top", "flame", "report", "merge"] {
        for (extension, content) in [("pprof", "a pprof profile"), ("folded", "folded stacks")] {
            let line = format!("{command} -o a.{extension} b.{extension}");
            assert_spared(&shell, &line, &format!("a.{extension}"), content);
        }
    }
    assert_spared(
        &shell,
        "report b.pprof -o a.pprof",
        "a.pprof",
        "a pprof profile",
    );
}

#[test]
fn other_files_are_not_replaced() {
    let shell = shell();
    for (file, bytes, content) in [
        ("Cargo.toml", &b"[package]\n"[..], "something else"),
        ("app", b"\x7fELF\0", "an executable"),
        ("photo.svg", b"\x89PNG\r\n\x1a\n\0\0", "something else"),
        ("run.json", b"[{\"ph\":\"B\"}]", "a trace"),
    ] {
        shell.write(file, bytes);
        for command in ["top --json", "flame", "report", "merge", "diff b.pprof"] {
            assert_spared(
                &shell,
                &format!("{command} a.pprof -o {file}"),
                file,
                content,
            );
        }
    }
}

#[test]
fn a_command_can_be_run_again() {
    let shell = shell();
    shell.save("heap", &tangled(1, 0));
    shell.write("empty", "");
    shell.write("old.svg", "<svg/>");
    for line in [
        "top heap -o table",
        "top heap --json -o json",
        "flame -o graph heap",
        "flame heap -o empty",
        "flame heap -o old.svg",
        "report heap -o page",
        "diff a.pprof b.pprof -o change",
        "merge a.pprof b.pprof -o sum",
        "merge heap -o sum.folded",
        "merge heap -o sum.txt",
        "merge heap -o /dev/null",
    ] {
        shell.ok(line);
        shell.ok(line);
    }
}

#[test]
fn modes_and_links_are_kept_and_read_only_is_respected() {
    let shell = shell();
    symlink("real.svg", shell.path("link.svg")).unwrap();
    shell.ok("flame a.pprof -o link.svg");
    for (copies, mode) in (1..).zip([0o600, 0o666, 0o750]) {
        let before = shell.read("real.svg");
        fs::set_permissions(shell.path("real.svg"), Permissions::from_mode(mode)).unwrap();
        shell.ok(&format!(
            "flame a.pprof{} -o link.svg",
            " b.pprof".repeat(copies)
        ));
        assert_ne!(shell.read("real.svg"), before);
        let kept = fs::metadata(shell.path("real.svg")).unwrap().permissions();
        assert_eq!(kept.mode() & 0o777, mode);
    }
    assert!(shell.path("link.svg").is_symlink());
    fs::set_permissions(shell.path("real.svg"), Permissions::from_mode(0o444)).unwrap();
    assert_spared(&shell, "flame a.pprof -o link.svg", "real.svg", "read-only");
}

#[test]
fn standard_output_by_its_path_is_appended_to() {
    let shell = shell();
    shell.write("log", "before\n");
    let log = File::options()
        .append(true)
        .open(shell.path("log"))
        .unwrap();
    let status = shell
        .command("top a.pprof -o /dev/stdout")
        .stdout(log)
        .status();
    assert!(status.unwrap().success());
    assert!(shell.read("log").starts_with("before\ncpu: 12.0 ms"));
}
