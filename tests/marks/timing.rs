//! Totals, percentiles and maxima against known durations.

use crate::scenario;
use crate::table::{EXACT, SAMPLED, TIMINGS, assert_within_bounds, row};

#[track_caller]
fn assert_durations(calls: u64, usual_ns: u64, every: u64, slow_ns: u64) {
    for spec in TIMINGS {
        let arguments = [calls, usual_ns, every, slow_ns].map(|it| it.to_string());
        let run = scenario(spec, &["durations"]).args(arguments).run();
        let row = row(&run, "work");
        println!("{spec}: {row}");
        assert_eq!(row["calls"], calls);
        for field in ["total_ns", "p50_ns", "p95_ns", "p99_ns"] {
            assert_within_bounds(&run, &row, field);
        }
        let [total, mean] = ["total_ns", "mean_ns"].map(|field| row[field].as_f64().unwrap());
        support::assert_near("mean", mean, total / calls as f64, 0.01);
        if spec == EXACT {
            assert_eq!(row["estimated"], false);
            assert_within_bounds(&run, &row, "max_ns");
        }
    }
}

#[test]
fn slow_calls() {
    assert_durations(1000, 300_000, 10, 2_000_000);
}

#[test]
fn every_64th_call_is_slow() {
    assert_durations(2_000_000, 100, 64, 20_000);
}

#[test]
fn every_1000th_call_is_slow() {
    assert_durations(2_000_000, 100, 1000, 300_000);
}

#[test]
fn one_long_call_among_ten_million_is_the_max() {
    let run = scenario(SAMPLED, &["rare_calls", "7654", "20000000"]).run();
    let row = row(&run, "usually_fast");
    assert_eq!(row["calls"], 10_000_000);
    assert_eq!(row["estimated"], true);
    assert!(run.stderr.contains('~'));
    assert_within_bounds(&run, &row, "max_ns");
}

#[test]
fn a_hot_mark_tells_a_sleep_inside_a_call_from_one_between_calls_with_no_thread() {
    let run = scenario(SAMPLED, &["rare_sleep"]).run();
    let row = row(&run, "seldom_sleeps");
    assert_eq!(row["estimated"], true);
    assert_within_bounds(&run, &row, "total_ns");
    assert_within_bounds(&run, &row, "max_ns");
    assert!(!run.truth::<String>("threads").contains("clock"));
}

#[test]
fn slow_calls_too_rare_to_sample_are_in_the_total() {
    for [every, slow_ns] in [["10", "300000"], ["30", "1000000"], ["100", "3000000"]] {
        let run = scenario(SAMPLED, &["rare_calls", every, slow_ns]).run();
        assert_within_bounds(&run, &row(&run, "usually_fast"), "total_ns");
    }
}

#[test]
fn recursion_adds_to_the_calls_and_not_to_the_total() {
    for spec in TIMINGS {
        let run = scenario(spec, &["recursion"]).run();
        let row = row(&run, "descend");
        assert_eq!(row["calls"], 1000);
        assert_within_bounds(&run, &row, "total_ns");
    }
}
