//! The heap's peak and `mem_limit`, at the default rate, where 10 MiB is twenty samples.
//!
//! In a queue or a batch an estimate is off by at most one sample, 5% of 10 MiB. Under random
//! eviction the peak is a mean over a thousand replacements of the cache, with a bias of 2% and a
//! standard deviation of 1%, so 10% is far beyond chance.

use support::{Program, Run, SIGABRT, assert_near};

const MIB: f64 = (1 << 20) as f64;

fn program(scenario: &str, spec: &str, mib: u32) -> Program {
    Program::new("memory").args([scenario, spec, &mib.to_string()])
}

/// The peak in MiB, on which `peak_space`, `memstats` and the summary agree.
fn peak_of(run: &Run) -> f64 {
    let peak = run.profile("m").view("peak_space").total();
    let line: serde_json::Value =
        serde_json::from_str(run.read("log").lines().last().unwrap()).unwrap();
    assert!((line["peak_bytes"].as_f64().unwrap() - peak).abs() < 100.0);
    assert!(line["total_bytes"].as_f64().unwrap() > peak);
    let before = run.stderr.split(" at the peak").next().unwrap();
    let (shown, unit) = before.rsplit(", ").next().unwrap().split_once(' ').unwrap();
    let shown = shown.parse::<f64>().unwrap() * if unit == "KiB" { 1024.0 } else { MIB };
    assert!((shown / peak - 1.0).abs() < 0.01, "{shown} for {peak}");
    peak / MIB
}

#[test]
fn a_churning_heap_has_its_true_peak_in_every_run() {
    for (scenario, mib, runs) in [
        ("queue", 10, 20),
        ("queue", 100, 3),
        ("lottery", 10, 20),
        ("lottery", 100, 3),
        ("batches", 10, 3),
    ] {
        for _ in 0..runs {
            let peak = peak_of(&program(scenario, "mem:m,memstats:log", mib).run());
            assert_near(&format!("{scenario} of {mib} MiB"), peak, mib.into(), 0.1);
        }
    }
}

/// A heap of 1 MiB is two samples, and about one run in thirty sees a third.
#[test]
fn a_tiny_heap_is_off_by_at_most_one_sample_and_says_that_it_is_rough() {
    let run = program("queue", "mem:m,memstats:log", 1).run();
    assert!((0.9..1.51).contains(&peak_of(&run)));
    assert!(run.stderr.contains(" at the peak (from "));
}

#[test]
fn a_short_spike_of_small_blocks_is_the_peak() {
    let run = program("spike", "mem:m,memstats:log", 20).run();
    assert_near("peak", peak_of(&run), 30.0, 0.1);
    let burst = run.profile("m").view("peak_space").cum("burst");
    assert_near("burst", burst / MIB, 10.0, 0.11);
}

#[test]
fn a_figure_from_a_handful_of_samples_says_so() {
    let few = &program("leak", "mem:m,memstats", 2).run().stderr;
    for figure in [" at the peak (from ", "peaks::leak (from ", "MiB (from "] {
        assert!(few.contains(figure), "{few}");
    }
    let tiny = program("batches", "mem:m", 1).run();
    assert!(tiny.stderr.contains(" at the peak (from "));
    let many = &program("leak", "mem:m,memstats", 40).run().stderr;
    assert!(!many.contains("(from "), "{many}");
}

#[test]
fn a_limit_leaves_a_heap_alone_that_stays_a_tenth_below_it() {
    for scenario in ["queue", "lottery"] {
        let run = program(scenario, "mem:m,mem_limit=112MiB,on_limit=abort", 100).run();
        assert!(run.truth::<bool>("finished"));
    }
}

#[test]
fn a_limit_stops_a_heap_of_small_blocks_in_time() {
    let run = program("growth", "mem:m,mem_limit=120MiB,on_limit=abort", 400)
        .spawn()
        .wait();
    assert_eq!(run.signal(), Some(SIGABRT));
    assert_near("MiB leaked", run.truth("mib"), 120.0, 0.1);
}
