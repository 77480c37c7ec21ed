//! Labels on CPU and heap samples.

use support::{Profile, Run, assert_near};

use crate::scenario;

const SPEC: &str = "cpu:cpu.pprof,mem:mem.pprof,hz=1000,rate=64";
const TENANTS: [(&str, Option<&str>); 3] = [
    ("for_red", Some("red")),
    ("for_blue", Some("blue")),
    ("for_nobody", None),
];

fn profiles(run: &Run) -> [Profile; 2] {
    ["cpu.pprof", "mem.pprof"].map(|name| run.profile(name))
}

#[track_caller]
fn assert_each_sample_has_its_tenant(run: &Run) {
    for profile in profiles(run) {
        for (function, tenant) in TENANTS {
            assert!(profile.cum(function) > 0.0, "{function}: {profile}");
            let wrong = profile.filter(|it| it.has(function) && it.label("tenant") != tenant);
            assert_eq!(wrong.total(), 0.0, "{function}: {wrong}");
        }
    }
}

#[test]
fn pprof_splits_a_profile_by_label() {
    let run = scenario(SPEC, &["tenants", "1000000"]).run();
    assert_each_sample_has_its_tenant(&run);
    let outer = run.profile("cpu.pprof").labeled("zone", "7");
    assert_eq!(
        outer.cum("for_blue"),
        run.profile("cpu.pprof").cum("for_blue")
    );

    let Some(pprof) = support::pprof() else {
        return;
    };
    let blue = pprof.run(&["-top", "-tagfocus=tenant=blue"], run.path("cpu.pprof"));
    assert!(
        blue.contains("for_blue") && !blue.contains("for_red") && !blue.contains("for_nobody"),
        "{blue}"
    );
}

#[test]
fn labels_that_switch_every_few_microseconds_are_never_wrong() {
    assert_each_sample_has_its_tenant(&scenario(SPEC, &["tenants", "2000"]).run());
}

#[test]
fn overlapping_futures_keep_their_own_labels() {
    let run = scenario(SPEC, &["overlapping"]).run();
    assert_each_sample_has_its_tenant(&run);
    for profile in profiles(&run) {
        let marked = profile.labeled("mark", "marks::labels::red_task");
        assert_eq!(marked.cum("for_red"), profile.cum("for_red"));
        assert_eq!(marked.cum("for_blue") + marked.cum("for_nobody"), 0.0);
    }
}

#[test]
fn a_label_in_an_unwrapped_future_never_reaches_another_task() {
    let run = scenario(SPEC, &["unwrapped"]).run();
    for profile in profiles(&run) {
        for (function, tenant) in TENANTS {
            let foreign = |label: Option<&str>| label.is_some() && label != tenant;
            assert!(profile.cum(function) > 0.0);
            assert_eq!(
                profile.sum(|it| it.has(function) && foreign(it.label("tenant"))),
                0.0,
                "{profile}"
            );
        }
    }
    assert_eq!(
        run.stderr
            .lines()
            .filter(|line| line.contains("label!"))
            .count(),
        1
    );
}

#[test]
fn an_inlined_function_shows_as_the_innermost_mark() {
    let run = scenario(SPEC, &["inlined"]).run();
    let [cpu, mem] = profiles(&run);
    for name in ["outer", "inner"] {
        let marked = cpu.labeled("mark", &format!("marks::labels::{name}"));
        assert_near(name, marked.total(), run.truth(&format!("{name}_ns")), 0.05);
    }
    assert!(
        mem.labeled("mark", "marks::labels::inner").total() >= 12_345.0,
        "{mem}"
    );
}

#[test]
fn a_key_with_endless_values_does_not_take_the_room_of_others() {
    let mem = scenario("mem:mem.pprof,rate=1", &["many_values"])
        .run()
        .profile("mem.pprof");
    assert_eq!(
        mem.labeled("request", "[other]").cum("for_red"),
        300.0 * 8.0
    );
    for route in ["0", "150", "299"] {
        assert_eq!(mem.labeled("route", route).cum("for_red"), 8.0);
    }
}

#[test]
fn a_label_does_nothing_while_nothing_records() {
    assert_eq!(
        scenario("", &["idle_labels"])
            .run()
            .truth::<u64>("allocated"),
        0
    );
}
