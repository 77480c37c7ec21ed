//! Calls marked with `hotpath`, which times the share `timed=` of them. It keeps statistics, and no timeline.

use hotpath::{Format, HotpathGuard, HotpathGuardBuilder};
use workloads::calls::{call, step};

#[hotpath::measure]
#[inline(never)]
fn marked(value: u64) -> u64 {
    step(value)
}

#[hotpath::measure]
async fn marked_async(value: u64) -> u64 {
    step(value)
}

fn start() -> HotpathGuard {
    HotpathGuardBuilder::new("main")
        .time_sampling_rate(workloads::setting("timed"))
        .format(Format::Json)
        .output_path("report.json")
        .build()
}

fn stop(guard: HotpathGuard) {
    drop(guard);
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read("report.json").unwrap()).unwrap();
    let functions = report["functions_timing"]["data"].as_array().unwrap();
    let marks = functions
        .iter()
        .filter(|function| function["name"] != "main");
    println!(
        "delivered={}",
        marks
            .map(|mark| mark["calls"].as_u64().unwrap())
            .sum::<u64>()
    );
}

fn main() {
    workloads::under(start, stop, || call(marked, marked_async));
}
