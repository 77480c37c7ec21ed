//! What the manual says of the examples. Those for services are run by the tests of services.

use support::{Build, Program};

#[test]
fn slow_service_blames_the_function_that_holds_the_lock() {
    for build in [Build::Release, Build::Split] {
        let run = Program::new("slow_service").build(build).run();
        let [lock, block, wall] = ["lock", "block", "wall"]
            .map(|kind| run.profile(&format!("slow_service_profile_{kind}.pprof")));
        println!("{lock}{block}{wall}");
        assert!(lock.cum("refresh_prices") > 0.8 * lock.total());
        assert!(block.cum("quote") > 0.8 * block.total());
        let holding = wall.filter(|it| it.has("refresh_prices"));
        assert!(holding.cum("fetch_prices") > 0.5 * holding.total());
    }
}

#[test]
fn whole_run_writes_a_file_of_each_kind() {
    let run = Program::new("whole_run").run();
    for kind in ["cpu", "mem"] {
        assert!(
            run.profile(&format!("whole_run_profile_{kind}.pprof"))
                .total()
                > 0.0
        );
    }
    assert!(run.path("run.trace").metadata().unwrap().len() > 0);
}

#[test]
fn hot_functions_counts_and_times_its_marks() {
    let run = Program::new("hot_functions").run();
    for mark in ["Sieve::offer", "trial division"] {
        let mut rows = run.stderr.lines().filter(|it| it.contains(mark));
        assert!(rows.any(|it| it.contains("4,999,998")), "{mark}");
    }
    assert!(run.stderr.contains("print") && !run.stderr.contains("Sieve::found"));
}

#[test]
fn one_function_records_only_its_two_parts_once_each() {
    let run = Program::new("one_function").build(Build::Split).run();
    assert_eq!(run.files(), ["render.pprof", "sort.pprof"]);
    let (sort, render) = (
        run.profile("sort.pprof"),
        run.profile("render.pprof").view("alloc_space"),
    );
    assert!(sort.cum("one_function::sort") > 0.0 && render.total() > 0.0);
    assert_eq!([sort.cum("generate"), render.cum("generate")], [0.0; 2]);
}

#[test]
fn guard_writes_its_file_when_it_finishes() {
    let cpu = Program::new("guard").run().profile("guard.pprof");
    assert!(cpu.cum("guard::main") > 0.5 * cpu.total());
}

#[test]
fn routes_splits_the_cost_by_route_and_tenant() {
    let cpu = Program::new("routes").run().profile("routes.pprof");
    // Five sixths of the rows are a search's, and some 25 samples are taken.
    let [search, users] = ["/search", "/users"].map(|it| cpu.labeled("route", it));
    assert!(search.total() > users.total());
    assert!(search.sum(|it| it.label("tenant").is_some()) > 0.5 * search.total());
}

#[test]
fn budget_panics_at_the_second_call_and_shows_where() {
    let run = Program::new("budget").build(Build::Debug).spawn().wait();
    assert_eq!(run.status.code(), Some(101));
    assert!(run.stdout.contains("allocates nothing"));
    assert!(run.stderr.contains("budget::render") && run.stderr.contains("budget.rs:12"));
}
