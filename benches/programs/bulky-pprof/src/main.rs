//! A binary with much debug info, under `pprof`.

peers::cpu_profiler!(pprof);

fn main() {
    workloads::under(
        start,
        |guard| println!("samples={}", stop(guard)),
        || bulky::work(workloads::setting("items")),
    );
}
