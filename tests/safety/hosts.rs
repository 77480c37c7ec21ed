//! Programs in which a careless hook deadlocks or corrupts the heap.

use support::{Program, Run};

fn host(scenario: &str, spec: &str) -> Run {
    Program::new("faults").args([scenario, spec]).run()
}

#[test]
fn an_allocator_may_hold_a_lock_while_it_calls_malloc() {
    let run = host("allocator_with_a_lock", "mem:mem.pprof,rate=1");
    let bytes = run.profile("mem.pprof").cum("allocator_with_a_lock");
    assert_eq!(bytes, 10_000.0 * (1000.0 + 8.0));
}

#[test]
fn a_library_keeps_its_own_malloc() {
    host("library_with_its_own_malloc", "mem:mem.pprof").profile("mem.pprof");
}

#[test]
fn recordings_may_start_and_end_in_a_librarys_constructor() {
    let run = host("recording_in_a_constructor", "cpu:outside.pprof");
    run.profile("outside.pprof");
    assert!(run.profile("inside.pprof").cum("constructing") > 50e6);
}
