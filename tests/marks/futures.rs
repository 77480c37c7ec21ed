//! Marked futures.

use support::Build;

use crate::scenario;
use crate::table::{SAMPLED, TIMINGS, assert_within_bounds, row};

#[track_caller]
fn assert_times(spec: &str, arguments: &[&str]) {
    let run = scenario(spec, arguments).run();
    let row = row(&run, "task");
    assert_eq!(row["calls"], 10, "{arguments:?}");
    assert_within_bounds(&run, &row, "total_ns");
    assert_within_bounds(&run, &row, "busy_ns");
}

#[test]
fn elapsed_runs_from_the_first_poll_and_busy_is_the_polls() {
    for spec in TIMINGS {
        assert_times(spec, &["elapsed_and_busy"]);
    }
}

#[test]
fn a_cancelled_future_ends_at_its_drop_and_an_unpolled_one_is_no_call() {
    assert_times(SAMPLED, &["cancelled"]);
}

#[test]
fn the_awaited_work_is_timed_however_the_future_is_returned() {
    for way in [
        "opaque",
        "boxed",
        "async_trait_first",
        "async_trait_last",
        "native_trait",
    ] {
        assert_times(SAMPLED, &["returned", way]);
    }
}

#[test]
fn tasks_that_move_between_threads_are_counted() {
    let run = scenario(SAMPLED, &["migrating"]).run();
    assert_eq!(row(&run, "request")["calls"], 1000);
    assert_eq!(row(&run, "across_await")["calls"], 5000);
}

#[test]
fn a_large_future_grows_by_a_few_words() {
    for build in [Build::Release, Build::Debug] {
        let run = scenario("", &["sizes"]).build(build).run();
        let words_added = |name| (run.truth::<usize>(name) - run.truth::<usize>("plain")) / 8;
        println!("{}", run.stdout);
        assert!(words_added("marked") <= 16 && words_added("labeled") <= 16);
        assert!(words_added("with_everything") <= 48);
    }
}

#[test]
fn the_attribute_goes_above_or_below_that_of_tokio() {
    for name in ["above_tokio", "below_tokio"] {
        let run = support::Program::new(name).run();
        assert_eq!(row(&run, "task")["calls"], 1);
        assert_eq!(row(&run, "across_await")["calls"], 1);
    }
}
