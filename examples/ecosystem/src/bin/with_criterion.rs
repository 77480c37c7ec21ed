//! In `benches/`, run with `cargo bench -- --profile-time 5`.

use criterion::{Criterion, criterion_group, criterion_main};

fn benchmarks(criterion: &mut Criterion) {
    criterion.bench_function("fibonacci", |it| it.iter(|| ecosystem::fibonacci(20)));
    criterion.bench_function("allocate", |it| it.iter(ecosystem::allocate_in_parallel));
}

criterion_group! {
    name = all;
    config = Criterion::default().with_profiler(profiled::CriterionProfiler::new("cpu:cpu.pprof,report"));
    targets = benchmarks
}
criterion_main!(all);
