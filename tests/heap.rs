//! The heap profiler, against programs that allocate known amounts.
//!
//! An estimate from `n` samples has a relative standard deviation of at most `1 / sqrt(n)`. Each
//! estimate here rests on 10,000 or more, so 5% is five deviations: a false alarm once in 10^6.

#![cfg(all(target_os = "linux", feature = "record"))]

use support::{Build, Profile, Program, assert_near};

/// The same workloads, seen through `profiled::Alloc`, through the `malloc` hooks, and with both.
const BINARIES: [&str; 3] = ["heap", "heap_bare", "heap_system"];

fn scenario(binary: &str, name: &str, options: &str) -> Program {
    Program::new(binary).args([name, &format!("mem:mem.pprof,{options}")])
}

/// Runs a program. The profile's heaviest stacks go to the test's output.
fn record(program: Program) -> Profile {
    let mem = program.run().profile("mem.pprof");
    println!("{mem}");
    mem
}

/// Allocated objects and bytes, then live objects and bytes.
fn values(mem: &Profile, function: &str) -> [u64; 4] {
    [
        "alloc_objects",
        "alloc_space",
        "inuse_objects",
        "inuse_space",
    ]
    .map(|kind| mem.view(kind).cum(function) as u64)
}

#[test]
fn every_allocation_is_counted_once_at_rate_one() {
    for binary in BINARIES {
        for build in [Build::Release, Build::Debug, Build::Lto] {
            println!("{binary}, {build:?}");
            let mem = record(scenario(binary, "exact", "rate=1").build(build));
            assert_eq!(values(&mem, "kept"), [1000, 100_000, 1000, 100_000]);
            assert_eq!(values(&mem, "passing"), [3000, 3_000_000, 0, 0]);
            assert_eq!(values(&mem, "spike"), [1, 5_000_000, 0, 0]);
            assert_eq!(values(&mem, "zeroed"), [1, 7000, 1, 7000]);
            assert_eq!(values(&mem, "aligned"), [1, 4096, 1, 4096]);
            assert_eq!(
                mem.total(),
                8_111_096.0,
                "only the program's own allocations count"
            );
            assert_eq!(mem.labeled("bytes", "1000").total(), 3_000_000.0);

            let peak = mem.view("peak_space");
            assert_eq!(
                [peak.cum("kept"), peak.cum("spike"), peak.total()],
                [1e5, 5e6, 5.1e6]
            );
            for sample in &mem.samples {
                let leaf = &sample.stack[0].name;
                let machinery = ["profiled", "__rust_", "__rdl_", "malloc", "GlobalAlloc"];
                assert!(
                    !machinery.iter().any(|it| leaf.contains(it)),
                    "{leaf} is a leaf"
                );
            }
        }
    }
}

#[test]
fn estimates_depend_on_neither_size_nor_rhythm() {
    for binary in BINARIES {
        for (options, rate) in [("rate=4KiB", 4096.0), ("", 524_288.0)] {
            let mem = record(scenario(binary, "sizes", options).arg(rate.to_string()));
            let objects = mem.view("alloc_objects");
            for (site, rates, count) in [
                ("tiny", 10_000.0, 5_120_000.0),
                ("medium", 10_000.0, 10_000.0),
                ("huge", 10_000.0, 200.0),
                ("short_beat", 10_000.0, 40_000.0),
                ("long_beat", 30_000.0, 40_000.0),
            ] {
                let case = format!("{binary}, rate {rate}: {site}");
                assert_near(&format!("{case} bytes"), mem.cum(site), rates * rate, 0.05);
                assert_near(&format!("{case} objects"), objects.cum(site), count, 0.05);
            }
        }
    }
}

#[test]
fn live_bytes_follow_a_realloc_that_succeeds_or_fails() {
    for binary in BINARIES {
        let run = scenario(binary, "reallocation", "rate=1").run();
        let mem = run.profile("mem.pprof");
        assert_eq!(values(&mem, "grow")[2..], [1, run.truth("capacity")]);
        assert_eq!(values(&mem, "shrink"), [2, 100_300, 1, 300]);
        assert_eq!(values(&mem, "fail_to_grow"), [2, 10_000, 1, 5000]);
    }
}

#[test]
fn a_free_on_another_thread_leaves_no_phantom() {
    for binary in BINARIES {
        for (rate, tolerance) in [("rate=1", 0.0), ("rate=1KiB", 0.05)] {
            let mem = record(scenario(binary, "across_threads", rate));
            let live = mem.view("inuse_space");
            assert_eq!([live.cum("sent"), live.cum("passing")], [0.0, 0.0]);
            assert_eq!(live.cum("kept"), mem.cum("kept"));
            assert_near("sent", mem.cum("sent"), 25_600_000.0, tolerance);
            assert_near("kept", mem.cum("kept"), 12_800_000.0, tolerance);
        }
    }
}

#[test]
fn destructors_and_constructors_may_allocate() {
    for binary in BINARIES {
        let mem = record(scenario(binary, "outside_main", "rate=1"));
        assert_eq!(values(&mem, "in_destructor"), [200, 100_000, 200, 100_000]);
    }
}

#[test]
fn an_inner_allocator_may_allocate() {
    let mem = record(scenario("heap", "exact", "rate=1").env("KEEP_BOOKS", "1"));
    assert_eq!(
        values(&mem.labeled("bytes", "100"), "kept"),
        [1000, 100_000, 1000, 100_000]
    );
    assert_eq!(mem.view("inuse_space").total(), 111_096.0);
}

#[test]
fn a_c_library_loaded_later_is_seen() {
    for binary in ["heap_bare", "heap_system"] {
        let mem = record(scenario(binary, "c_library", "rate=1").with_plugin());
        assert_eq!(values(&mem, "plugin_allocate"), [3, 192_000, 1, 64_000]);
    }
}

#[test]
fn the_system_wrapper_sees_the_same_where_there_can_be_no_hooks() {
    let counted = |program| values(&record(program), "kept");
    let hooked = counted(scenario("heap_system", "exact", "rate=1"));
    assert_eq!(hooked, [1000, 100_000, 1000, 100_000]);
    let unhooked = scenario("heap_system", "exact", "rate=1,hooks=off");
    let linked_statically = scenario("heap_system", "exact", "rate=1").build(Build::Static);
    assert_eq!([counted(unhooked), counted(linked_statically)], [hooked; 2]);
}

#[test]
fn an_unseen_allocator_gets_a_message_with_the_line_to_add() {
    for program in [
        Program::new("heap_own"),
        scenario("heap_bare", "exact", "hooks=off"),
        scenario("heap_bare", "exact", "").build(Build::Static),
    ] {
        let run = program.run();
        assert_eq!(run.stderr.matches("#[global_allocator]").count(), 1);
        assert!(run.stderr.contains("profiled::Alloc"));
    }
}

#[test]
fn overlapping_recordings_each_get_their_own_answer() {
    let specs = [
        "mem:a.pprof,rate=1",
        "mem:b.pprof,rate=3KiB",
        "mem:c.pprof,rate=2KiB,scope=thread",
    ];
    for binary in BINARIES {
        let run = Program::new(binary).arg("overlapping").args(specs).run();
        for (file, tolerance, allocated, live) in [
            ("a.pprof", 0.0, [1, 1, 1, 0], [1, 1, 1, 0]),
            ("b.pprof", 0.05, [0, 1, 1, 1], [0, 1, 1, 1]),
            ("c.pprof", 0.05, [1, 1, 0, 1], [0, 1, 0, 1]),
        ] {
            for (kind, phases) in [("alloc_space", allocated), ("inuse_space", live)] {
                let mem = run.profile(file).view(kind);
                for (site, seen) in ["early", "middle", "elsewhere", "late"].iter().zip(phases) {
                    let case = format!("{binary}, {file}, {kind}: {site}");
                    assert_near(
                        &case,
                        mem.cum(site),
                        f64::from(seen * 40_960_000),
                        tolerance,
                    );
                }
            }
        }
    }
}

#[test]
fn hundreds_of_periods_neither_grow_nor_show_the_profilers_memory() {
    let spec = "mem:mem-{seq}.pprof,rate=1,every=10ms,quiet";
    for binary in BINARIES {
        let run = Program::new(binary).args(["periods", spec]).run();
        let growth = run.truth::<f64>("after_rss") - run.truth::<f64>("before_rss");
        println!("{binary}: 500 periods add {growth} bytes");
        assert!(growth < 1e6);
        let mut seen = 0.0;
        for period in 200..600 {
            let mem = run.profile(&format!("mem-{period}.pprof"));
            assert_eq!(mem.cum("workloads::run"), mem.total(), "{mem}");
            assert!(mem.view("inuse_space").total() < 10_000.0, "{mem}");
            seen += mem.cum("passing");
        }
        assert!(seen > 0.0);
    }
}

#[test]
fn a_stripped_program_has_the_right_totals() {
    let mem = record(scenario("heap", "exact", "rate=1").build(Build::Stripped));
    assert_eq!(
        [mem.total(), mem.view("inuse_space").total()],
        [8_111_096.0, 111_096.0]
    );
}

#[test]
fn go_pprof_reads_the_same_values() {
    let Some(pprof) = support::pprof() else {
        return;
    };
    let run = scenario("heap", "exact", "rate=1").run();
    let file = run.path("mem.pprof");
    assert!(pprof.run(&["-top"], &file).contains("Type: alloc_space"));
    for (kind, site, expected) in [
        ("alloc_objects", "passing", 3000.0),
        ("alloc_space", "passing", 3e6),
        ("inuse_objects", "kept", 1000.0),
        ("inuse_space", "kept", 1e5),
        ("peak_space", "spike", 5e6),
    ] {
        assert_eq!(
            pprof
                .top(&file, kind, &format!("heap::workloads::{site}"))
                .1,
            expected
        );
    }
}
