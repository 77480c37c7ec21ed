//! What is said on stderr at the end.

use support::{Build, Program};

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
        assert_eq!(lines_with(&run, "debug = 1").len(), hints);
    }
}

#[test]
fn a_stripped_binary_is_called_that() {
    let hints = |build| {
        let run = lifecycle("returns", "cpu,mem").build(build).run();
        lines_with(&run, "strip = false").len()
    };
    assert_eq!([Build::Stripped, Build::Release].map(hints), [1, 0]);
}

#[test]
fn heap_ranks_by_what_is_live_and_mem_shows_that_second() {
    let first_rows = |kind| {
        let run = Program::new("heap_system").args(["exact", kind]).run();
        let lines: Vec<_> = run.stderr.lines().collect();
        let under_titles = lines.windows(2).filter(|it| it[0].contains("allocated by"));
        Vec::from_iter(under_titles.map(|it| it[1].rsplit("::").next().unwrap().to_owned()))
    };
    assert_eq!(first_rows("heap,rate=1"), ["kept", "spike"]);
    assert_eq!(first_rows("mem,rate=1"), ["spike", "kept"]);
}

/// The 3,001 blocks that are freed are too large to be missed, and the rounded values leave one in doubt.
#[test]
fn an_estimated_heap_says_how_many_of_its_samples_are_live() {
    let run = Program::new("heap_system")
        .args(["exact", "mem:mem.pprof,rate=40"])
        .run();
    let mem = run.profile("mem.pprof");
    let taken: u64 = mem.comment("samples taken").unwrap().parse().unwrap();
    let (_, rest) = run.stderr.split_once(" samples, ").unwrap();
    let (live, _) = rest.split_once(" live)").unwrap();
    let live: u64 = live.replace(',', "").parse().unwrap();
    assert!(live.abs_diff(taken - 3001) <= 1, "{live} of {taken}");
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
