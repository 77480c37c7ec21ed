//! Where files go, what they may replace, and what happens when they can't be written.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;
use std::process::Command;

use support::{Profile, SIGKILL};

use crate::{assert_work_recorded, lifecycle, lines_with};

pub fn mkfifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
fn targets_directories_and_placeholders() {
    let program = lifecycle(
        "returns",
        "cpu:there, cpu:new/, mem:a/b/{EXE}.{pid}.{seq}, time:t/; cpu,mem,trace,dir=d,prefix=p; cpu:{host}-{time}",
    );
    fs::create_dir(program.path("there")).unwrap();
    let run = program.run();
    let pid = run.pid;
    let (mut hosts, files): (Vec<_>, Vec<_>) =
        run.files().into_iter().partition(|it| !it.contains('/'));
    let expected = format!(
        "a/b/lifecycle.{pid}.0 d/p.{pid}.cpu d/p.{pid}.mem d/p.{pid}.trace new/lifecycle_profile_cpu.pprof \
         t/lifecycle_profile_time.json there/lifecycle_profile_cpu.pprof"
    );
    assert_eq!(files.join(" "), expected);
    let name = hosts.pop().unwrap();
    let (host, time) = name.rsplit_once('-').unwrap();
    assert_eq!(
        host,
        fs::read_to_string("/proc/sys/kernel/hostname")
            .unwrap()
            .trim()
    );
    assert!(
        time.parse::<i64>()
            .unwrap()
            .abs_diff(run.path(&name).metadata().unwrap().mtime())
            < 60
    );
}

#[test]
fn the_extension_picks_the_format() {
    let spec = "cpu:c.FOLDED, cpu:c.txt, cpu:c.html, cpu:c.any, heap:live, allocs:all, time:t.txt, time:t.json, trace:trace.json, report";
    let run = lifecycle("returns", spec).run();
    assert!(
        run.read("c.FOLDED")
            .lines()
            .any(|line| line.contains(";lifecycle::work"))
    );
    for name in ["c.txt", "t.txt", "t.json", "trace.json"] {
        assert!(run.read(name).contains("lifecycle::work"), "{name}");
    }
    for name in ["c.html", "lifecycle_profile.html"] {
        assert!(
            run.read(name).to_lowercase().starts_with("<!doctype html"),
            "{name}"
        );
    }
    assert!(run.read("t.json").starts_with('{') && !run.read("t.txt").starts_with('{'));
    assert!(run.profile("c.any").cum("work") > 0.0);
    let opens_on = |profile: Profile| profile.string(profile.raw.default_sample_type).to_owned();
    assert_eq!(
        [opens_on(run.profile("live")), opens_on(run.profile("all"))],
        ["inuse_space", "alloc_space"]
    );
}

#[test]
fn a_report_alone_is_the_only_file() {
    assert_eq!(
        lifecycle("returns", "report").run().files(),
        ["lifecycle_profile.html"]
    );
}

#[test]
fn a_change_of_directory_moves_nothing() {
    assert_work_recorded(&lifecycle("moves_away", "").run());
}

#[test]
fn a_finished_file_is_replaced_and_has_an_ordinary_mode() {
    let program = lifecycle("returns", "cpu:cpu.pprof,trace:t");
    File::create(program.path("ordinary")).unwrap();
    program.run();
    let run = program.run();
    assert_eq!(run.files(), ["cpu.pprof", "ordinary", "t"]);
    let modes =
        ["cpu.pprof", "t", "ordinary"].map(|name| run.path(name).metadata().unwrap().mode());
    assert_eq!(modes, [modes[2]; 3]);
}

#[test]
fn a_killed_runs_files_are_kept() {
    let program = lifecycle("serves", "mem:mem.pprof,trace:t.json,checkpoint=50ms");
    let mut running = program.spawn();
    let recorded = |path: &Path| path.exists() && Profile::read(path).cum("work") > 0.0;
    running.until("a checkpoint", |it| {
        recorded(&it.path("mem.pprof")).then_some(())
    });
    running.signal(SIGKILL);
    running.wait();
    let mut running = program.spawn();
    running.proceed();
    let run = running.wait();
    let mut files = run.files();
    files.retain(|name| !name.starts_with('.'));
    assert_eq!(
        files,
        ["mem.pprof", "mem.pprof.prev.1", "t.json", "t.prev.1.json"]
    );
    assert!(run.profile("mem.pprof.prev.1").total() >= f64::from(16 << 20));
    assert_eq!(lines_with(&run, "an earlier run died").len(), 2);
}

#[test]
fn two_processes_never_share_a_file() {
    let program = lifecycle("serves", "cpu:cpu.pprof");
    fs::write(program.path("cpu-2.pprof"), "the user's").unwrap();
    let mut first = program.spawn();
    first.file("cpu.pprof");
    let mut second = program.spawn();
    second.proceed();
    let second = second.wait();
    first.proceed();
    let first = first.wait();
    assert_eq!(first.files(), ["cpu-2.pprof", "cpu-3.pprof", "cpu.pprof"]);
    assert_eq!(first.read("cpu-2.pprof"), "the user's");
    assert_eq!(
        lines_with(&second, "another recording"),
        ["profiled: cpu.pprof belongs to another recording; this one writes cpu-3.pprof"]
    );
}

#[test]
fn recordings_of_one_process_never_share_a_file() {
    let run = lifecycle("overlaps", "mem:m").run();
    let blocks = |name| (run.profile(name).cum("work") / f64::from(16 << 20)).round();
    assert_eq!([blocks("m"), blocks("m-2")], [2.0, 1.0]);

    let defaults = lifecycle("twice", "cpu");
    defaults.run();
    assert_eq!(
        defaults.run().files(),
        [
            "lifecycle_profile_cpu-2.pprof",
            "lifecycle_profile_cpu.pprof"
        ]
    );
    assert_eq!(lifecycle("twice", "cpu:named").run().files(), ["named"]);
}

#[test]
fn a_link_is_followed_and_a_device_is_written_directly() {
    let program = lifecycle("returns", "cpu:link, mem:/dev/null, time:log.txt, quiet");
    symlink("real/cpu.pprof", program.path("link")).unwrap();
    symlink("/dev/stdout", program.path("log.txt")).unwrap();
    let run = program.run();
    assert!(run.path("link").is_symlink() && run.profile("real/cpu.pprof").cum("work") > 0.0);
    assert!(run.stdout.starts_with("done\n") && run.stdout.contains("lifecycle::work"));
    assert_eq!(run.stderr, "");
}

#[test]
fn a_fifo_gets_one_whole_profile() {
    let program = lifecycle("returns", "cpu:pipe,checkpoint=1ms");
    mkfifo(&program.path("pipe"));
    let running = program.spawn();
    let mut bytes = Vec::new();
    File::open(program.path("pipe"))
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    assert!(Profile::decode(&bytes).total() > 35e6);
    assert!(running.wait().status.success());
}

#[test]
fn a_fifo_that_nobody_reads_costs_only_its_own_file() {
    const O_NONBLOCK: i32 = 0o4000;
    let program = lifecycle("returns", "cpu,mem,cpu:unopened,mem:full");
    mkfifo(&program.path("unopened"));
    mkfifo(&program.path("full"));
    let mut full = File::options()
        .read(true)
        .write(true)
        .custom_flags(O_NONBLOCK)
        .open(program.path("full"))
        .unwrap();
    while full.write(&[0; 4096]).is_ok() {}
    let run = program.run();
    assert_eq!(lines_with(&run, "unopened: nothing is reading").len(), 1);
    assert_eq!(lines_with(&run, "full: its reader has stopped").len(), 1);
    assert_work_recorded(&run);
}

#[test]
fn an_unwritable_path_or_a_full_disk_is_one_message() {
    for (target, cause) in [
        ("closed/cpu.pprof", "Permission denied"),
        ("/dev/full", "No space left"),
    ] {
        let program = lifecycle("lenient", &format!("cpu:{target},cpu,mem")).non_root();
        fs::create_dir(program.path("closed")).unwrap();
        fs::set_permissions(
            program.path("closed"),
            std::os::unix::fs::PermissionsExt::from_mode(0o555),
        )
        .unwrap();
        let run = program.run();
        let messages = lines_with(&run, target);
        assert!(
            messages.len() == 1 && messages[0].contains(cause),
            "{messages:?}"
        );
        assert_eq!(run.stdout, "done\n");
        assert_work_recorded(&run);
    }
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file_and_raises_no_sigxfsz() {
    let program = lifecycle(
        "has_a_file_size_limit",
        "cpu:cpu.pprof,quiet,checkpoint=off",
    );
    fs::write(program.path("cpu.pprof"), crate::OLD).unwrap();
    let run = program.run();
    assert!(run.truth::<bool>("failed") && run.stderr.contains("File too large"));
    assert_eq!(
        (run.files(), run.read("cpu.pprof")),
        (vec!["cpu.pprof".into()], crate::OLD.into())
    );
}
