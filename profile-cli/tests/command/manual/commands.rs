//! The command lines in the manual, and in the command's help, are ones that work.

use super::pages::{self, root};
use crate::fixtures::cpu;
use crate::shell::Shell;

/// Runs a line in an empty directory. The command has taken its arguments if it goes on to miss
/// an input, and a URL becomes such a one, so that no server is asked.
#[track_caller]
fn assert_accepted(words: &[String]) {
    let arguments = words[1..]
        .iter()
        .take_while(|word| !word.starts_with(['<', '>']));
    let arguments = arguments.map(|word| match &**word {
        word if word == "-" || word.contains("://") => "missing",
        word => word,
    });
    let outcome = Shell::new().run(&arguments.collect::<Vec<_>>().join(" "));
    assert!(
        outcome.status == 0 || outcome.stderr.contains("No such file"),
        "{words:?}: {}",
        outcome.stderr
    );
}

#[test]
fn the_manuals_lines_are_accepted() {
    let pages = pages::all();
    let mut lines: Vec<_> = pages.iter().flat_map(|page| page.command_lines()).collect();
    lines.retain(
        |words| matches!(&words[..], [first, second, ..] if first == "profiled" && second != "="),
    );
    assert!(lines.len() > 10, "only {lines:?} were found");
    for mut words in lines {
        // Prose names a subcommand without its input.
        if words.len() == 2 {
            words.push("--help".into());
        }
        assert_accepted(&words);
    }
}

#[test]
fn the_helps_lines_are_accepted() {
    let shell = Shell::new();
    for command in [
        "",
        " top",
        " list",
        " flame",
        " report",
        " diff",
        " merge",
        " symbolize",
        " completions",
    ] {
        let help = shell.ok(&format!("help{command}"));
        let (_, examples) = help.split_once("Examples:\n").unwrap();
        for line in examples.lines().take_while(|line| !line.is_empty()) {
            assert_accepted(&shlex::split(line).unwrap());
        }
    }
}

#[test]
fn lines_of_shell_name_what_exists() {
    for page in pages::all() {
        for line in page.lines("sh") {
            let words = shlex::split(line).unwrap();
            let scripts = words
                .iter()
                .filter(|word| word.starts_with(".ci/"))
                .cloned();
            let operands = words.windows(2).filter_map(|pair| match &*pair[0] {
                "--example" => Some(format!("examples/{}.rs", pair[1])),
                "--path" | "cd" => Some(pair[1].clone()),
                _ => None,
            });
            for path in scripts.chain(operands) {
                assert!(root().join(&path).exists(), "{}: no {path}", page.path);
            }
        }
    }
}

#[test]
fn transcripts_are_what_it_prints() {
    let mut profile = cpu(&[
        ("main|app::run|core::str::from_utf8", "main", 300),
        ("main|app::run|app::score", "main", 200),
    ]);
    profile.duration_nanos = 2_010_000_000;
    profile.comments.push("samples taken: 500".into());
    let shell = Shell::new();
    shell.save("app_profile_cpu.pprof", &profile);
    let run = "/// Scores a document.\n#[inline(never)]\nfn run(bytes: &[u8]) -> u32 {\n    score(str::from_utf8(bytes).unwrap())\n}\n";
    std::fs::create_dir(shell.path("src")).unwrap();
    shell.write("src/main.rs", "\n".repeat(16) + run);

    let blocks = pages::all().into_iter().flat_map(|page| page.blocks);
    let transcripts: Vec<_> = blocks
        .filter(|(language, _)| language == "console")
        .collect();
    assert!(!transcripts.is_empty());
    for (_, text) in transcripts {
        let (line, printed) = text.split_once('\n').unwrap();
        assert_eq!(shell.ok(line.strip_prefix("$ profiled ").unwrap()), printed);
    }
}
