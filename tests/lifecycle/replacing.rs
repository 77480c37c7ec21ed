//! A recording replaces and deletes only what recordings wrote.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use support::{Build, Program, Run};

use crate::{OLD, assert_work_recorded, lifecycle, lines_with};

const THEIRS: &str = "<!doctype html><title>The year 2023</title>\n";

const EVERY_FORMAT: &str = "cpu:a,cpu:a.html,cpu:a.folded,cpu:a.txt,mem:m,lock:l.txt,lock:l.folded,\
    threads:th.txt,time:t.txt,time:t.json,trace:t,trace:c.json,memstats:log,report:r";

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(run: &Run, name: &str) -> u32 {
    run.path(name).metadata().unwrap().mode() & 0o7777
}

/// Writes a file anew, so that only its content tells who wrote it.
fn strip_note(path: &Path) {
    let bytes = fs::read(path).unwrap();
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_file_of_the_users_is_refused() {
    for kind in ["cpu", "trace", "memstats", "time", "report"] {
        for name in ["Cargo.toml", "notes"] {
            let program = lifecycle("lenient", &format!("{kind}:{name}; cpu,mem"));
            fs::write(program.path(name), THEIRS).unwrap();
            let run = program.run();
            assert_eq!(run.read(name), THEIRS);
            let [message] = lines_with(&run, "can't write")[..] else {
                panic!("not one message");
            };
            assert!(message.contains(name) && message.contains("is not a recording's file"));
            assert_work_recorded(&run);
        }
    }
}

#[test]
fn a_file_that_turns_up_during_the_run_is_left_too() {
    let mut running = lifecycle("serves", "cpu:out.txt").spawn();
    running.truth::<bool>("ready");
    fs::write(running.path("out.txt"), THEIRS).unwrap();
    running.proceed();
    let run = running.wait();
    assert_eq!((run.files().len(), &*run.read("out.txt")), (1, THEIRS));
    assert_eq!(lines_with(&run, "is not a recording's file").len(), 1);
}

#[test]
fn a_read_only_file_is_refused() {
    let program = lifecycle("tries", "cpu:kept");
    fs::write(program.path("kept"), OLD).unwrap();
    set_mode(&program.path("kept"), 0o444);
    let run = program.run();
    assert!(
        run.truth::<String>("error")
            .contains("kept: it is read-only")
    );
    assert_eq!(run.read("kept"), OLD);
}

#[test]
fn every_format_is_known_by_its_content_and_keeps_its_mode() {
    let program = lifecycle("returns", EVERY_FORMAT);
    let files = program.run().files();
    assert_eq!(files.len(), 14);
    let modes = || files.iter().zip([0o600, 0o666, 0o640].into_iter().cycle());
    for (name, wanted) in modes() {
        strip_note(&program.path(name));
        set_mode(&program.path(name), wanted);
        let file = fs::File::open(program.path(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let run = program.run();
    assert_eq!(run.files(), files);
    for (name, wanted) in modes() {
        assert_eq!(mode(&run, name), wanted, "{name}");
        assert!(run.path(name).metadata().unwrap().mtime() > 0, "{name}");
    }
}

#[test]
fn an_empty_file_is_replaced_and_its_mode_outlasts_rotation() {
    let program = lifecycle("serves", "cpu:cpu,every=20ms,keep=2");
    fs::write(program.path("cpu"), "").unwrap();
    set_mode(&program.path("cpu"), 0o600);
    let mut running = program.spawn();
    running.file("cpu.2");
    running.proceed();
    let run = running.wait();
    assert_eq!(["cpu.1", "cpu.2"].map(|name| mode(&run, name)), [0o600; 2]);
}

#[test]
fn keep_and_rotation_spare_the_users_files() {
    let program = lifecycle(
        "serves",
        "cpu:report-{seq}.html,cpu:cpu.html,every=20ms,keep=2",
    );
    let theirs = ["cpu.1.html", "cpu.3.html", "report-2023.html"];
    for name in theirs {
        fs::write(program.path(name), THEIRS).unwrap();
    }
    // A report of ours that they have protected, and one that they have renamed.
    fs::write(program.path("report-1.html"), OLD).unwrap();
    set_mode(&program.path("report-1.html"), 0o444);
    let earlier = lifecycle("returns", "cpu:r.html").run();
    fs::rename(earlier.path("r.html"), program.path("report-2.html")).unwrap();
    // One that an earlier run left.
    fs::write(program.path("report-3.html"), OLD).unwrap();

    let mut running = program.spawn();
    running.file("cpu.4.html");
    running.until("the end of an old report", |it| {
        (!it.path("report-3.html").exists()).then_some(())
    });
    running.proceed();
    let run = running.wait();
    assert_eq!(theirs.map(|name| run.read(name)), [THEIRS; 3]);
    assert!(run.path("report-1.html").exists() && run.path("report-2.html").exists());
    assert_eq!(run.files().len(), 5 + 2 + 2, "{:?}", run.files());
}

fn relaunches(build: Build, spec: &str) -> Program {
    Program::new("relaunches")
        .build(build)
        .env("PROFILED", spec)
}

#[test]
fn a_program_that_spawns_itself_replaces_its_last_files() {
    for build in [Build::Debug, Build::Release] {
        for spec in ["", "cpu:cpu.pprof,trace:t"] {
            let program = relaunches(build, spec);
            for children in [20, 20, 3] {
                let run = program
                    .clone()
                    .args(["spawns", &children.to_string()])
                    .run();
                assert_eq!(run.files().len(), 2 * (children + 1), "{:?}", run.files());
            }
        }
    }
}

#[test]
fn a_copy_that_the_user_made_or_named_stays() {
    let program = relaunches(Build::Debug, "cpu:cpu");
    program.clone().args(["spawns", "1"]).run();
    fs::write(
        program.path("cpu-3"),
        fs::read(program.path("cpu")).unwrap(),
    )
    .unwrap();
    fs::rename(program.path("cpu-2"), program.path("cpu-4")).unwrap();
    program
        .clone()
        .env("PROFILED", "cpu:cpu-5")
        .arg("child")
        .run();
    let theirs = || ["cpu-3", "cpu-4", "cpu-5"].map(|it| fs::read(program.path(it)).unwrap());
    let before = theirs();
    for _ in 0..2 {
        assert_eq!(program.clone().args(["spawns", "2"]).run().files().len(), 6);
    }
    assert!(theirs() == before);
}

#[test]
fn default_names_without_notes_are_replaced_as_they_are_needed() {
    let program = relaunches(Build::Debug, "cpu").args(["spawns", "3"]);
    let files = program.run().files();
    files
        .iter()
        .for_each(|name| strip_note(&program.path(name)));
    assert_eq!(program.run().files(), files);
}

#[test]
fn exec_keeps_the_files_of_both_programs_and_the_next_run_replaces_both() {
    for build in [Build::Debug, Build::Release] {
        for (spec, names) in [
            (
                "cpu",
                [
                    "relaunches_profile_cpu.pprof",
                    "relaunches_profile_cpu-2.pprof",
                ],
            ),
            ("cpu:c,trace:t,memstats:log", ["c", "c-2"]),
        ] {
            let program = relaunches(build, spec);
            // The first is past a checkpoint.
            for milliseconds in ["800", "400", "400"] {
                let run = program.clone().args(["execs", milliseconds]).run();
                assert_eq!(
                    run.files().len(),
                    2 * spec.split(',').count(),
                    "{:?}",
                    run.files()
                );
                assert!(!run.stderr.contains("died"));
                let [before, after] = names.map(|name| run.profile(name));
                support::assert_near(
                    "before exec",
                    before.cum("execs"),
                    run.truth("cpu_ns"),
                    0.25,
                );
                assert!(after.cum("execs") == 0.0);
            }
        }
    }
}
