//! Files are written however the program ends, and its exit status stays what it would have been.

use support::{Build, Running, SIGABRT, SIGINT, SIGKILL, SIGTERM, SIGUSR1};

use crate::{assert_work_recorded, lifecycle, lines_with};

const BOTH: [&str; 2] = ["lifecycle_profile_cpu.pprof", "lifecycle_profile_mem.pprof"];

fn wait_for_handler(running: &mut Running, signal: i32) {
    running.until("the handler", |it| it.catches(signal).then_some(()));
}

#[test]
fn on_return() {
    let run = lifecycle("returns", "").run();
    assert_work_recorded(&run);
    assert_eq!(run.files(), BOTH);
    assert_eq!(run.stdout, "done\n");
}

#[test]
fn on_a_panic() {
    let run = lifecycle("panics", "").spawn().wait();
    assert_eq!(run.status.code(), Some(101));
    assert_work_recorded(&run);
}

#[test]
fn on_a_panic_that_aborts() {
    for scenario in ["panics", "panics_past_its_own_hook"] {
        let run = lifecycle(scenario, "").build(Build::Abort).spawn().wait();
        assert_eq!(run.signal(), Some(SIGABRT));
        assert_work_recorded(&run);
    }
}

#[test]
fn on_exit_in_the_middle_of_a_trace() {
    for scenario in ["exits", "exits_while_stderr_is_locked"] {
        let run = lifecycle(scenario, "cpu,mem,trace:t").spawn().wait();
        assert_eq!(run.status.code(), Some(7));
        assert_work_recorded(&run);
        let Some(perfetto) = support::trace_query() else {
            continue;
        };
        perfetto.assert_clean(run.path("t"));
        assert_eq!(
            perfetto.number(
                run.path("t"),
                "select count(*) from slice where name = 'lifecycle::work'"
            ),
            1.0
        );
    }
}

#[test]
fn exit_waits_for_a_thread_that_is_writing() {
    for micros in [0, 100, 300, 1000, 3000] {
        let run = lifecycle("exits_while_another_thread_finishes", "")
            .arg(micros.to_string())
            .spawn()
            .wait();
        assert_eq!(run.status.code(), Some(7));
        assert_work_recorded(&run);
        assert_eq!(run.files(), BOTH);
        assert_eq!(lines_with(&run, "wrote").len(), 2);
    }
}

#[test]
fn on_sigint_and_sigterm() {
    for signal in [SIGINT, SIGTERM] {
        let mut running = lifecycle("serves", "cpu,mem,checkpoint=off").spawn();
        running.truth::<bool>("ready");
        wait_for_handler(&mut running, SIGTERM);
        running.signal(signal);
        let run = running.wait();
        assert_eq!(run.signal(), Some(signal));
        assert_work_recorded(&run);
    }
}

#[test]
fn a_write_that_hangs_does_not_hold_back_sigterm() {
    let spec = "cpu:a,cpu:b,cpu:c,cpu:d,cpu:e,cpu:f,mem:mem.pprof,checkpoint=off";
    let program = lifecycle("serves", spec);
    ["a", "b", "c", "d", "e", "f"]
        .iter()
        .for_each(|name| crate::files::mkfifo(&program.path(name)));
    let mut running = program.spawn();
    running.truth::<bool>("ready");
    wait_for_handler(&mut running, SIGTERM);
    running.signal(SIGTERM);
    let run = running.wait();
    assert_eq!(run.signal(), Some(SIGTERM));
    assert!(lines_with(&run, "FIFO").len() < 6);
    assert!(run.profile("mem.pprof").total() >= f64::from(16 << 20));
}

#[test]
fn signals_off_leaves_them_alone() {
    let mut running = lifecycle("serves", "cpu,signals=off").spawn();
    running.file(BOTH[0]);
    assert!(!running.catches(SIGINT) && !running.catches(SIGTERM));
}

#[test]
fn a_program_with_its_own_handler_finishes_its_cleanup() {
    // Only without hooks can it find our handler, and call it.
    for (scenario, spec) in [("cleans_up", ""), ("chains_handlers", "cpu,mem,hooks=off")] {
        let mut running = lifecycle(scenario, spec).spawn();
        wait_for_handler(&mut running, SIGTERM);
        running.proceed();
        running.truth::<bool>("ready");
        running.signal(SIGINT);
        let run = running.wait();
        assert!(run.status.success() && run.stdout.ends_with("cleaned up\n"));
        assert!(scenario == "cleans_up" || run.truth("chained"));
        assert_work_recorded(&run);
    }
}

#[test]
fn a_signal_asks_for_the_files_so_far() {
    let mut running = lifecycle("serves", "cpu:cpu.folded,mem,signal=USR1,checkpoint=off").spawn();
    running.truth::<bool>("ready");
    running.signal(SIGUSR1);
    running.stderr_line("wrote lifecycle_profile_mem.pprof");
    running.signal(SIGKILL);
    let run = running.wait();
    assert!(run.read("cpu.folded").contains("lifecycle::work"));
    assert!(run.profile(BOTH[1]).cum("work") > 0.0);
}

#[test]
fn a_forked_child_writes_nothing() {
    let mut running = lifecycle("forks", "cpu,mem,checkpoint=off").spawn();
    wait_for_handler(&mut running, SIGTERM);
    (0..3).for_each(|_| running.proceed());
    let run = running.wait();
    let statuses = ["return", "exit", "sigterm"].map(|ending| run.truth::<i32>(ending));
    assert_eq!((statuses, run.truth("files")), ([0, 0, SIGTERM], 0));
    assert_eq!(lines_with(&run, "wrote").len(), 2);
    assert_work_recorded(&run);
}

#[test]
fn a_broken_stderr_raises_no_sigpipe() {
    assert_work_recorded(&lifecycle("has_a_broken_stderr", "").run());
}
