//! The libraries' work on jemalloc, under `pprof` and `jemalloc_pprof`.

peers::cpu_profiler!(pprof);
peers::heap_profiler!();

fn main() {
    workloads::under(
        start,
        |guard| {
            stop(guard);
            write_heap_profile();
        },
        libraries::work,
    );
}
