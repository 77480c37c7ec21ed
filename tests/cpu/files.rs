//! What is written is what pprof's readers expect.

use support::Build;

use crate::{record, scenario};

#[test]
fn stopping_at_once_gives_a_valid_empty_profile() {
    let (run, cpu) = record(scenario("stop_at_once", "hz=1"));
    assert_eq!(cpu.types, ["samples/count", "cpu/nanoseconds"]);
    assert_eq!(
        cpu.sum(|it| !it.has("[profiler]") && !it.has("[unsampled]")),
        0.0
    );
    let Some(pprof) = support::pprof() else {
        return;
    };
    assert!(
        pprof
            .run(&["-raw"], run.path("cpu.pprof"))
            .contains("cpu/nanoseconds")
    );
}

#[test]
fn a_rate_of_zero_is_refused() {
    let run = scenario("stop_at_once", "hz=0").run();
    let error: String = run.truth("error");
    assert!(error.contains("hz") && error.contains("10000"), "{error}");
    assert!(run.files().is_empty());
}

#[test]
fn go_pprof_reads_the_same_values() {
    let Some(pprof) = support::pprof() else {
        return;
    };
    for build in [Build::Release, Build::Lines] {
        let (run, cpu) = record(scenario("split", "").args(["600", "1"]).build(build));
        for function in ["cpu::shares::sixty", "cpu::shares::thirty"] {
            let read = pprof.top(run.path("cpu.pprof"), "cpu", function);
            assert_eq!(read, (cpu.flat(function), cpu.cum(function)));
        }
    }
}

#[test]
fn the_executable_is_the_first_mapping_and_ids_have_no_gaps() {
    for build in [Build::Release, Build::Stripped] {
        let program = scenario("in_libc", "").args(["600", "1"]).build(build);
        let binary = program.binary().canonicalize().unwrap();
        let (_, cpu) = record(program);
        let raw = &cpu.raw;
        assert_eq!(
            cpu.string(raw.mapping[0].filename),
            binary.to_str().unwrap()
        );
        let build_id = cpu.string(raw.mapping[0].build_id);
        assert!(build_id.len() >= 16 && build_id.bytes().all(|it| it.is_ascii_hexdigit()));
        assert!(raw.mapping.iter().zip(1..).all(|(it, id)| it.id == id));
        assert!(raw.location.iter().zip(1..).all(|(it, id)| it.id == id));
        assert!(raw.function.iter().zip(1..).all(|(it, id)| it.id == id));
        assert!(raw.time_nanos > 0 && raw.duration_nanos >= 400_000_000);
        for location in raw.location.iter().filter(|it| it.mapping_id != 0) {
            let mapping = &raw.mapping[location.mapping_id as usize - 1];
            assert!((mapping.memory_start..mapping.memory_limit).contains(&location.address));
        }
    }
}
