//! The program can't tell that we handle signals.

use std::process::Command;

use crate::{CPU, assert_recorded, harm};

#[test]
fn it_sees_the_dispositions_that_it_would_have_had() {
    for program in harm(&["shows_dispositions"]) {
        let (recorded, plain) = (program.run(), program.clone().env("PROFILED", "off").run());
        assert_eq!(recorded.stdout, plain.stdout);
        assert!(
            recorded.profile(CPU).cum("work") > 200e6,
            "sampling has ended"
        );
    }
}

#[test]
fn ctrlc_finds_no_handler_at_any_time() {
    for program in harm(&["sets_ctrlc_late"]) {
        let run = program.run();
        assert_eq!(run.stdout, "graceful\n");
        assert_recorded(&run);
    }
}

/// Of two pending signals the kernel gives the lower number first, which ours would be.
#[test]
fn waiting_for_every_signal_never_gives_ours() {
    for function in ["sigwait", "sigwaitinfo", "signalfd"] {
        for program in harm(&["waits_for_every_signal", function]) {
            assert_eq!(program.run().truth::<i32>("signal"), support::SIGWINCH);
        }
    }
}

#[test]
fn its_handler_has_the_alternate_stack_to_itself() {
    for program in harm(&["handles_on_the_alternate_stack"]) {
        assert_recorded(&program.run());
    }
}

#[test]
fn a_library_that_takes_our_signal_gets_its_own_and_ends_no_sampling() {
    for program in harm(&["loads_a_runtime"]) {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/harm/runtime.c");
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", source, "-o"])
            .arg(program.path("runtime.so"));
        assert!(cc.status().unwrap().success());
        let run = program.run();
        assert_eq!(run.truth::<i32>("seen"), 1);
        assert_recorded(&run);
    }
}
