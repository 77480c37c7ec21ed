//! Workloads that strain the profiler's own memory, and heaps whose peak is known. Arguments: the
//! scenario, the spec, and the scenario's own.

mod peaks;
mod scraped;
mod stacks;

use programs::{process_cpu, record, truth};

/// The most that has been resident, in bytes.
fn peak_rss() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split("VmHWM:").nth(1).unwrap().split_whitespace();
    words.next().unwrap().parse::<u64>().unwrap() << 10
}

fn main() {
    let before = peak_rss();
    let guard = record();
    programs::scenarios!(
        stacks::evaluator,
        stacks::sprawl,
        peaks::queue,
        peaks::lottery,
        peaks::batches,
        peaks::spike,
        peaks::leak,
        peaks::growth,
        scraped::rounds
    );
    let ending = process_cpu();
    drop(guard);
    truth("exit_cpu_ms", (process_cpu() - ending).as_millis());
    truth("added_rss", peak_rss() - before);
}
