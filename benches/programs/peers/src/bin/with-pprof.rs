//! The workloads under `pprof`.

peers::cpu_profiler!(pprof);

fn main() {
    workloads::under(
        start,
        |guard| println!("samples={}", stop(guard)),
        workloads::work,
    );
}
