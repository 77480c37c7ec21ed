//! A function that owns a recording has one for all its calls.

use support::Profile;

use crate::{lifecycle, lines_with};

#[test]
fn every_call_adds_to_one_set_of_files() {
    const FILE: &str = "lifecycle_sites_step_profile_mem.pprof";
    let mut running = lifecycle("hot", "").spawn();
    assert_eq!(
        [
            running.truth::<u32>("files_before"),
            running.truth("files_after")
        ],
        [0, 2]
    );
    let allocated = |it: &support::Running| Profile::read(it.path(FILE)).cum("allocate");
    assert_eq!(allocated(&running), 300.0);

    running.proceed();
    running.until("a rewrite in the background", |it| {
        (allocated(it) == 1_000_300.0).then_some(())
    });
    assert_eq!(running.stderr(), "");

    running.proceed();
    let run = running.wait();
    assert_eq!(run.files(), [FILE, "time.json"]);
    assert_eq!(run.profile(FILE).cum("allocate"), 1_000_400.0);
    assert!(
        run.read("time.json")
            .replace(' ', "")
            .contains("\"calls\":10004")
    );
    assert_eq!(
        lines_with(&run, "profiled: lifecycle::sites::step, ").len(),
        1
    );
}

#[test]
fn files_are_complete_when_the_last_concurrent_call_ends() {
    let run = lifecycle("concurrent", "").run();
    assert_eq!(
        [
            run.truth::<u32>("files_while_one_runs"),
            run.truth("files_after")
        ],
        [0, 1]
    );
    assert_eq!(run.profile("mem.pprof").cum("allocate"), 1000.0);
}

#[test]
fn thread_scope_keeps_only_the_calls_own_work() {
    let run = lifecycle("by_thread", "").run();
    assert_eq!(
        ["own.pprof", "all.pprof"].map(|name| run.profile(name).cum("allocate")),
        [1000.0, 1030.0]
    );
}

#[test]
fn a_future_is_one_call_and_its_polls_are_its_own_work() {
    let run = lifecycle("awaited", "").run();
    assert_eq!(
        [
            run.truth::<u32>("files_while_pending"),
            run.truth("files_after")
        ],
        [0, 1]
    );
    assert_eq!(run.profile("mem.pprof").cum("allocate"), 3000.0);
}
