//! The work of the measured programs. Each program wraps it in one profiler, takes its settings as
//! `name=value` arguments, and prints its figures in the same form.

pub mod calls;
mod deep;
mod heap;
mod meter;
mod real;
mod service;
pub mod sizes;
mod spin;
mod turns;
mod waits;

use std::str::FromStr;
use std::time::Instant;

pub use real::passes;

/// Does `work` between `start` and `stop`, or alone under `profiler=off`, and reports what they took.
pub fn under<G>(start: impl FnOnce() -> G, stop: impl FnOnce(G), work: impl FnOnce()) {
    let began = Instant::now();
    let guard = (!is("profiler", "off")).then(start);
    let start_ms = began.elapsed().as_secs_f64() * 1e3;

    let (cpu, thread_cpu) = (meter::process_cpu_ns(), meter::thread_cpu_ns());
    work();
    let work_thread_cpu_ns = meter::thread_cpu_ns() - thread_cpu;
    let stopping = Instant::now();
    guard.map(stop);
    println!(
        "start_ms={start_ms} stop_ms={} work_thread_cpu_ns={work_thread_cpu_ns} \
         work_and_stop_cpu_ns={} high_water_mb={}",
        stopping.elapsed().as_secs_f64() * 1e3,
        meter::process_cpu_ns() - cpu,
        meter::status("VmHWM") * 1024.0 / 1e6,
    );
}

/// Does the work that `work=` names.
pub fn work() {
    if is("threaded", "on") {
        std::thread::spawn(|| ()).join().unwrap();
    }
    match setting::<String>("work").as_str() {
        "spin" => spin::count_gaps(),
        "heap" => heap::alloc_and_free(),
        "format" => real::format(),
        "json" => real::json(),
        "search" => real::search(),
        "uncontended" => waits::uncontended(),
        "contended" => waits::contended(),
        "ping-pong" => waits::ping_pong(),
        "idle" => waits::idle(),
        "threads" => sizes::threads(),
        "stacks" => sizes::stacks(),
        "live" => sizes::live(),
        "service" => service::serve(),
        other => panic!("no work is called {other}"),
    }
}

/// The value of the argument `name=value`, if there is one.
pub fn optional<T: FromStr>(name: &str) -> Option<T> {
    std::env::args().find_map(|arg| {
        let value = arg.strip_prefix(name)?.strip_prefix('=')?;
        Some(
            value
                .parse()
                .unwrap_or_else(|_| panic!("cannot read {arg}")),
        )
    })
}

/// The value of the argument `name=value`.
pub fn setting<T: FromStr>(name: &str) -> T {
    optional(name).unwrap_or_else(|| panic!("the argument {name}=VALUE is missing"))
}

/// Whether `name=value` is among the arguments.
pub fn is(name: &str, value: &str) -> bool {
    optional::<String>(name).is_some_and(|given| given == value)
}
