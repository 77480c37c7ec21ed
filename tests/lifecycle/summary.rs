//! What is said on stderr at the end.

use support::Build;

use crate::{lifecycle, lines_with};

#[test]
fn it_names_the_costliest_places_and_the_files() {
    let run = lifecycle("returns", "cpu:my cpu.pprof,mem,time,trace").run();
    let sections: Vec<_> = run.stderr.split("\n\n").collect();
    let section = |topic| {
        *sections
            .iter()
            .find(|it| it.starts_with(topic))
            .expect(topic)
    };
    let samples = run
        .profile("my cpu.pprof")
        .comment("samples taken")
        .unwrap()
        .to_owned();
    assert!(section("CPU").contains(&format!("in {samples} sample")));
    assert!(section("Memory").contains("16.0 MiB"));
    for topic in ["CPU", "Memory", "Time"] {
        assert!(section(topic).contains("lifecycle::work"), "{topic}");
    }
    assert!(section("Trace").contains("1 slice,"));
    assert!(section("wrote").contains("go tool pprof -http=: 'my cpu.pprof'"));
    assert!(section("wrote").contains("https://ui.perfetto.dev"));
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn only_a_binary_without_line_tables_gets_the_hint_and_only_once() {
    for (build, hints) in [(Build::Release, 1), (Build::Lines, 0)] {
        let run = lifecycle("twice", "cpu").build(build).run();
        assert_eq!(
            lines_with(&run, r#"debug = "line-tables-only""#).len(),
            hints
        );
    }
}

#[test]
fn quiet_says_nothing() {
    assert_eq!(lifecycle("returns", "all,quiet").run().stderr, "");
}

#[test]
fn a_run_that_ends_during_its_delay_says_so() {
    let run = lifecycle("returns", "cpu,delay=1h").run();
    assert!(run.files().is_empty() && run.stderr.contains("ended during its delay"));
}
