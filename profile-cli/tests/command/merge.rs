//! `profiled merge`.

use std::fs;

use crate::fixtures::{cpu, tangled};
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
    shell.write("sum", "before");
    shell.refuses(
        "merge cpu heap -o sum",
        &["heap:", "alloc_space/bytes", "cpu/nanoseconds"],
    );
    assert_eq!(shell.read("sum"), "before");
    shell.refuses("merge cpu -o sum/inside", &["can't write sum/inside"]);
}
