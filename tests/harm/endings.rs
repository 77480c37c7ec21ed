//! However it ends, its output, side effects and status are those of `PROFILED=off`.

use support::{Build, Program, Run, SIGINT, SIGTERM};

use crate::{assert_recorded, harm};

fn end(program: Program, spec: &str, signal: Option<i32>) -> Run {
    let mut running = program.env("PROFILED", spec).spawn();
    if let Some(signal) = signal {
        running.truth::<bool>("ready");
        running.signal(signal);
    }
    running.wait()
}

/// All that the program itself has done. The summary comes last, and Rust's messages hold ids.
fn behaviour(run: &Run) -> impl PartialEq + std::fmt::Debug {
    let files = Vec::from_iter(
        run.files()
            .into_iter()
            .filter(|it| !it.starts_with("harm_profile")),
    );
    let messages = run.stderr.split("profiled: harm").next().unwrap();
    (
        run.status,
        run.stdout.clone(),
        files,
        messages.replace(|it: char| it.is_ascii_digit(), ""),
    )
}

fn assert_same(how: &str, signal: Option<i32>) {
    for threads in ["1", "2"] {
        let programs = || harm(&["ends", how, threads]);
        for (plain, recorded) in programs().into_iter().zip(programs()) {
            let plain = end(plain, "off", signal);
            let recorded = end(recorded, "cpu,mem,checkpoint=off", signal);
            assert!(!plain.files().contains(&"after".into()), "{how} ran on");
            assert_eq!(behaviour(&recorded), behaviour(&plain), "{how}, {threads}");
            assert_recorded(&recorded);
        }
    }
}

#[test]
fn by_return_exit_panic_or_exec() {
    for how in ["return", "exit", "_exit", "panic", "exec"] {
        assert_same(how, None);
    }
}

#[test]
fn by_abort_or_stack_overflow() {
    for how in ["abort", "overflow", "overflow_on_a_thread"] {
        assert_same(how, None);
    }
}

#[test]
fn by_a_signal_from_outside() {
    for signal in [SIGINT, SIGTERM] {
        assert_same("signalled_while_waiting", Some(signal));
        assert_same("signalled_while_busy", Some(signal));
    }
}

#[test]
fn by_a_signal_of_its_own() {
    for how in [
        "raise",
        "kill_from_a_thread",
        "reset_and_raise",
        "one_shot_handler",
        "broken_pipe",
    ] {
        assert_same(how, None);
    }
}

#[test]
fn ctrl_c_that_ends_a_child_starts_no_next_step() {
    for program in ["false", "true"]
        .into_iter()
        .flat_map(|it| harm(&["backs_up", it]))
    {
        let mut running = program.spawn();
        running.truth::<bool>("ready");
        running.signal_group(SIGINT);
        let run = running.wait();
        assert_eq!(
            (run.signal(), &*run.read("original")),
            (Some(SIGINT), "precious")
        );
        assert_recorded(&run);
    }
}

#[test]
fn exit_from_a_handler_that_has_interrupted_malloc() {
    for program in ["false", "true"]
        .into_iter()
        .flat_map(|it| harm(&["exits_in_a_handler", it]))
    {
        (0..8).for_each(|_| assert_recorded(&program.run()));
    }
}

#[test]
fn recording_and_exiting_need_no_room_on_the_callers_stack() {
    for program in harm(&["exits_on_a_small_stack"]) {
        let run = program.run();
        assert_recorded(&run);
        assert!(run.profile("job.pprof").cum("work") > 0.0);
    }
}

/// Inlining lets code keep the address of `free` from before it was hooked.
#[test]
fn our_blocks_never_reach_the_programs_allocator_under_lto() {
    for how in ["return", "exit", "abort"] {
        let program = Program::new("harm")
            .build(Build::Lto)
            .args(["ends", how, "2"]);
        assert_recorded(&end(program, "cpu,mem,checkpoint=off", None));
    }
}
