//! `profiled report`, and the page in headless Chromium. The steps are in `tests/browser`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use profiled_format::{Builder, Label, MarkStats, MemoryPoint, Profile, html};

use crate::fixtures::{HOSTILE, cpu, large, tangled, waits};
use crate::shell::Shell;

const BROWSER_TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser");

/// Runs one file of steps on the pages in the shell's directory.
pub fn browse(shell: &Shell, steps: &str) {
    let on_path = || {
        env::split_paths(&env::var_os("PATH")?)
            .map(|dir| dir.join("chromium"))
            .find(|path| path.is_file())
    };
    let chromium = env::var_os("CHROMIUM").map(PathBuf::from).or_else(on_path);
    let Some(chromium) =
        chromium.filter(|_| Path::new(BROWSER_TESTS).join("node_modules").is_dir())
    else {
        return support::skip("Chromium or Playwright is missing; run `.ci/install-browser`");
    };
    let mut node = Command::new("node");
    node.arg(steps)
        .current_dir(BROWSER_TESTS)
        .env("CHROMIUM", chromium)
        .env("PAGES", shell.path(""));
    let output = node.output().unwrap();
    println!(
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    assert!(output.status.success());
}

pub fn program() -> Profile {
    cpu(&[
        (
            "std::rt::lang_start|std::panicking::do_call|app::main|app::parse|alloc::vec::Vec<T,A>::extend|core::iter::fold|alloc::vec::Vec<T,A>::push",
            "main",
            400,
        ),
        ("std::rt::lang_start|app::main|app::parse", "main", 200),
        (
            "std::rt::lang_start|app::main|app::score|app::score",
            "main",
            100,
        ),
        ("app::worker|app::score|regex::Regex::find", "pool", 300),
    ])
}

/// Four of its samples are live: a block that no rate would miss, and three that stand for many.
fn leak() -> Profile {
    let mut builder = Builder::new(&[("inuse_objects", "count"), ("inuse_space", "bytes")]);
    for (name, values) in [("large", [1, 64 << 20]), ("small", [3 << 13, 3 << 19])] {
        let stack = [builder.named_location(name)];
        builder.sample(&stack, &values, Builder::NO_LABELS);
    }
    Profile {
        period: 512 << 10,
        comments: vec!["samples taken: 9000".into()],
        ..builder.finish()
    }
}

#[test]
fn the_page_works() {
    let shell = Shell::new();
    let mut threads = Builder::new(&[("threads", "count")]);
    let stack = ["app::wait", "app::main"].map(|name| threads.named_location(name));
    let labels = threads.labels(vec![
        Label::text("thread", "teller"),
        Label::text("state", "sleeping"),
    ]);
    threads.sample(&stack, &[1], labels);
    let mark = |name: &str, calls, total_ns| MarkStats {
        name: name.into(),
        calls,
        total_ns,
        estimated: calls > 100,
        ..MarkStats::default()
    };
    let point = |second: u64| MemoryPoint {
        at_ns: (50 + second) * 1_000_000_000,
        live_bytes: second << 20,
        rss_bytes: (8 + second) << 20,
    };
    let mut heap = tangled(1, 0);
    heap.sample_types[0] = profiled_format::ValueType::new("inuse_space", "bytes");
    let report = html::Report {
        title: "app",
        profiles: &[
            ("cpu", &program()),
            ("mem", &heap),
            ("lock", &cpu(&[])),
            ("threads", &threads.finish()),
        ],
        marks: &[
            mark("app::parse", 3, 2_400_000_000),
            mark("app::score", 5000, 1_600_000_000),
        ],
        memory: &[0, 1, 2, 3, 4].map(point),
    };
    shell.write("all.html", html::write(&report));
    shell.write("nothing.html", html::write(&html::Report::default()));
    shell.save("mem", &tangled(1, 0));
    shell.ok("top mem --json -o mem.json");
    shell.save("cpu", &program());
    shell.ok("flame cpu -o cpu.svg");
    shell.ok("report mem cpu cpu -o summed.html");
    shell.save("leak", &leak());
    shell.ok("report leak -o leak.html");
    shell.save("allocs", &crate::fixtures::heap("alloc_space", 0));
    shell.ok("report allocs -o allocs.html");
    shell.write("deep", "f;".repeat(10_000) + "g 1");
    shell.ok("report deep -o deep.html");
    browse(&shell, "report.js");
}

#[test]
fn a_profile_converted_to_html_is_its_report() {
    let shell = Shell::new();
    shell.save("lock.pprof", &waits(&["kind: lock"]));
    shell.ok("merge lock.pprof -o lock.html");
    assert!(shell.read("lock.html") == shell.ok("report lock.pprof"));
}

#[test]
fn hostile_names_stay_text() {
    let shell = Shell::new();
    let hostile = HOSTILE.concat();
    let mut profile = cpu(&[(&HOSTILE.join("|"), &hostile, 1)]);
    profile.comments.push(hostile.clone());
    let marks = [MarkStats {
        name: hostile.clone(),
        ..MarkStats::default()
    }];
    let report = html::Report {
        title: &hostile,
        profiles: &[(&hostile, &profile)],
        marks: &marks,
        memory: &[],
    };
    shell.write("hostile.html", html::write(&report));
    shell.save("a", &profile);
    shell.ok("flame a -o hostile.svg");
    browse(&shell, "hostile.js");
}

#[test]
fn a_hundred_thousand_stacks_fit_in_5_mb() {
    let shell = Shell::new();
    let profile = large(100_000);
    shell.save("a", &profile);
    shell.ok("report a -o large.html");
    shell.write("samples", profile.total(0).to_string());
    let size = fs::metadata(shell.path("large.html")).unwrap().len();
    println!("{size} bytes");
    assert!(size < 5_000_000);
    browse(&shell, "large.js");
}
