//! `profiled merge`.

use std::fs;

use crate::fixtures::{cpu, heap, tangled, waits};
use crate::shell::{Shell, go_top};

#[test]
fn go_reads_the_summed_totals() {
    let Some(go) = support::pprof() else { return };
    let shell = Shell::new();
    shell.save("a", &tangled(1, 0x40_0000));
    shell.save("b", &tangled(2, 0x90_0000));
    shell.ok("merge a b a -o sum.pprof");
    for sample_type in ["alloc_objects", "alloc_space"] {
        let [a, b, sum] =
            ["a", "b", "sum.pprof"].map(|file| go_top(&go, shell.path(file), sample_type));
        assert_eq!(sum.0, 2 * a.0 + b.0);
        assert_eq!(sum.1.len(), a.1.len());
        for ((a, b), sum) in a.1.iter().zip(&b.1).zip(&sum.1) {
            assert_eq!(*sum, (a.0.clone(), 2 * a.1 + b.1, 2 * a.2 + b.2));
        }
    }
    assert_eq!(
        go.run(&["-comments"], shell.path("sum.pprof")),
        "samples taken: 3000\nengine: test\n"
    );
    assert!(
        go.run(&["-top"], shell.path("sum.pprof"))
            .contains("Duration: 3s")
    );
    assert!(
        go.run(&["-tags"], shell.path("sum.pprof"))
            .contains("worker")
    );
}

#[test]
fn runs_loaded_at_other_addresses_share_their_stacks() {
    let shell = Shell::new();
    shell.save("a", &tangled(1, 0x40_0000));
    shell.save("b", &tangled(1, 0x90_0000));
    shell.ok("merge a a -o same.pprof");
    shell.ok("merge a b -o moved.pprof");
    assert!(
        fs::read(shell.path("same.pprof")).unwrap() == fs::read(shell.path("moved.pprof")).unwrap()
    );
}

#[test]
fn the_extension_picks_the_format() {
    let shell = Shell::new();
    shell.save(
        "a",
        &cpu(&[("main|work", "main", 3), ("main|work", "pool", 4)]),
    );
    shell.ok("merge a a --sample samples -o sum.FOLDED");
    assert_eq!(shell.read("sum.FOLDED"), "main;work 14\n");
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let shell = Shell::new();
    shell.save("cpu", &cpu(&[("main", "main", 3)]));
    shell.save("heap", &tangled(1, 0));
    shell.write("sum.pprof", "before");
    shell.refuses(
        "merge cpu heap -o sum.pprof",
        &["heap:", "alloc_space/bytes", "cpu/nanoseconds"],
    );
    assert_eq!(shell.read("sum.pprof"), "before");
    shell.refuses("merge cpu -o cpu/inside", &["can't write cpu/inside"]);
}

#[test]
fn lock_and_block_are_summed_only_when_asked() {
    let shell = Shell::new();
    for name in [
        "app_profile_lock.pprof",
        "mutex.pb.gz",
        "block.pb.gz",
        "unnamed",
    ] {
        shell.save(name, &waits(&[]));
    }
    shell.save("renamed_lock", &waits(&["kind: block"]));
    shell.ok("merge app_profile_lock.pprof unnamed mutex.pb.gz -o sum");
    for inputs in [
        "unnamed mutex.pb.gz block.pb.gz",
        "sum block.pb.gz",
        "mutex.pb.gz renamed_lock",
    ] {
        shell.refuses(
            &format!("merge {inputs}"),
            &["is a `block`", "is a `lock`", "--mix"],
        );
    }
    assert_eq!(shell.top("mutex.pb.gz block.pb.gz --mix").0, 2000);
    assert_eq!(
        shell.cards("renamed_lock sum block.pb.gz"),
        ["lock 3000", "block 2000"]
    );
}

#[test]
fn heap_and_allocs_of_one_process_are_summed_only_when_asked() {
    let shell = Shell::new();
    shell.save("a", &heap("inuse_space", 0x1000));
    shell.save("b", &heap("alloc_space", 0x1000));
    shell.save("elsewhere", &heap("alloc_space", 0x9000));
    shell.refuses("merge a b", &["`allocs`", "`heap`", "twice"]);
    for inputs in ["a a", "a elsewhere", "a b --mix"] {
        assert_eq!(shell.top(inputs).0, 20, "{inputs}");
    }
    assert_eq!(shell.cards("a b"), ["mem 10", "mem 500"]);
}
