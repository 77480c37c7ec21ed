//! What starts a recording, what refuses to, and what is left afterwards.

use std::fs;
use std::net::TcpListener;

use support::{Program, SIGABRT, SIGINT, SIGTERM};

use crate::{assert_work_recorded, lifecycle, lines_with};

#[test]
fn linking_the_crate_starts_nothing() {
    let run = lifecycle("only_links", "").env("PROFILED", "all").run();
    assert_eq!(
        (run.truth("threads"), run.files().len(), &*run.stderr),
        (1, 0, "")
    );
    // Std catches SIGSEGV and SIGBUS, and glibc keeps the signals from 32 up for itself.
    let caught = u64::from_str_radix(&run.truth::<String>("caught"), 16).unwrap();
    assert_eq!(caught as u32 & !(1 << 10 | 1 << 6 | 1 << 31), 0);
}

#[test]
fn start_fails_at_once_and_starts_nothing() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let web = format!("trace:old; web:{}", taken.local_addr().unwrap());
    for (spec, words) in [
        ("trace:old; cpuu", "did you mean `cpu`"),
        (
            "trace:old; mem:old/mem.pprof",
            "old/mem.pprof: Not a directory",
        ),
        (&web, "in use"),
    ] {
        let program = lifecycle("tries", spec);
        fs::write(program.path("old"), crate::OLD).unwrap();
        let run = program.run();
        assert!(
            run.truth::<String>("error").contains(words) && run.truth("unchanged"),
            "{spec}"
        );
        assert_eq!(
            (run.files().len(), &*run.read("old"), &*run.stderr),
            (1, crate::OLD, "")
        );
    }
}

#[test]
fn a_macro_drops_only_what_fails() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let spec = format!(
        "cpu,mem,bogus,web:{}; lock,hz=0",
        taken.local_addr().unwrap()
    );
    let run = lifecycle("lenient", &spec).run();
    for words in ["`bogus`", "in use", "`hz=0`: expected"] {
        assert_eq!(lines_with(&run, words).len(), 1, "{words}");
    }
    assert_work_recorded(&run);
    assert_eq!(run.files().len(), 2);
    assert!(lifecycle("lenient", "bogus").run().files().is_empty());
}

#[test]
fn a_format_that_needs_a_feature_is_skipped() {
    let run = lifecycle("returns", "cpu:cpu.svg,mem,quiet").run();
    assert_eq!(
        run.stderr,
        "profiled: `cpu.svg` is skipped: it needs the cargo feature `svg` of profiled\n"
    );
    assert_eq!(run.files(), ["lifecycle_profile_mem.pprof"]);
}

#[test]
fn the_environment_can_silence_every_recording() {
    for (scenario, word) in [
        ("returns", "off"),
        ("lenient", " FALSE "),
        ("by_thread", "0"),
    ] {
        let run = lifecycle(scenario, "cpu").env("PROFILED", word).run();
        assert_eq!((run.files().len(), &*run.stderr), (0, ""), "{scenario}");
    }
}

#[test]
fn the_environment_replaces_only_the_spec_of_main() {
    let service = Program::new("service").arg("briefly");
    assert!(
        service
            .clone()
            .env("PROFILED", " ")
            .run()
            .files()
            .is_empty()
    );
    let run = service.env("PROFILED", "mem:m,cpuu").run();
    assert_eq!(run.files(), ["m"]);
    assert_eq!(lines_with(&run, "profiled: PROFILED: unknown").len(), 1);
    assert_eq!(
        lifecycle("returns", "cpu:c")
            .env("PROFILED", "mem:m")
            .run()
            .files(),
        ["c"]
    );
}

#[test]
fn a_service_with_nothing_set_has_no_thread_or_handler_of_ours() {
    let mut running = Program::new("service").spawn();
    running.truth::<bool>("ready");
    assert_eq!(running.status("Threads"), "2");
    assert!(
        ![SIGINT, SIGTERM, SIGABRT]
            .iter()
            .any(|&signal| running.catches(signal))
    );
    running.proceed();
    let run = running.wait();
    assert_eq!((run.files().len(), &*run.stderr), (0, ""));
}

#[test]
fn starting_and_stopping_leaks_nothing() {
    let mut running = lifecycle("restarts", "cpu:c,mem:m,trace:t,quiet")
        .arg("500")
        .spawn();
    assert_eq!(running.truth::<u32>("leaked_descriptors"), 0);
    running.until("the last thread's end", |it| {
        (it.status("Threads") == "1").then_some(())
    });
    assert!(
        ![SIGINT, SIGTERM, SIGABRT]
            .iter()
            .any(|&signal| running.catches(signal))
    );
    running.proceed();
    assert_eq!(running.wait().files(), ["c", "m", "t"]);
}

#[test]
fn finish_returns_the_profiles_with_or_without_files() {
    for (files, count) in [("on", 3), ("off", 0)] {
        let run = lifecycle("in_memory", &format!("cpu,mem,time,trace,files={files}")).run();
        assert_eq!(
            [run.truth::<u32>("flushed"), run.truth("paths")],
            [count; 2]
        );
        support::assert_near("bytes", run.truth("allocated"), f64::from(32 << 20), 0.1);
        assert!(
            run.truth::<String>("time")
                .replace(' ', "")
                .contains("\"calls\":2")
        );
        assert!(run.profile("returned.pprof").total() > 70e6);
        if let Some(perfetto) = support::trace_query().filter(|_| count == 0) {
            let sql = "select count(*) from slice where name = 'lifecycle::work'";
            assert_eq!(perfetto.number(run.path("returned.trace"), sql), 2.0);
        }
    }
}
