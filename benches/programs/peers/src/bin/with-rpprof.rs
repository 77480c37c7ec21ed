//! The workloads under `rpprof`.

peers::cpu_profiler!(rpprof);

fn main() {
    workloads::under(
        start,
        |guard| println!("samples={}", stop(guard)),
        workloads::work,
    );
}
