//! A thread that does nothing but read the clock sees every moment that is taken from it.

use crate::deep::deep;
use crate::{meter, setting};

/// A turn of the loop takes far less than this, and an interrupt far more.
const SHORTEST_GAP_NS: f64 = 200.0;

/// Spins on `core=` for `ms=` each turn, and reports two shares of that time: the one lost in gaps,
/// and the CPU time of the other threads. The last line gives the CPU time that could be sampled.
pub fn count_gaps() {
    let began = meter::thread_cpu_ns();
    // The time stamp counter, not the vDSO: the peers' blocklists drop samples that land there.
    let clock = quanta::Clock::new();
    let ns_a_tick = clock.delta_as_nanos(0, 1 << 30) as f64 / f64::from(1 << 30);
    let shortest_gap = (SHORTEST_GAP_NS / ns_a_tick) as u64;
    let turn_ns = setting::<f64>("ms") * 1e6;
    meter::pin_thread(setting("core"));

    for _ in std::io::stdin().lines() {
        let others = meter::others_cpu_ns();
        let mut lost = 0;
        deep(|| {
            let mut last = clock.raw();
            let end = last + (turn_ns / ns_a_tick) as u64;
            while last < end {
                let now = clock.raw();
                if now - last > shortest_gap {
                    lost += now - last;
                }
                last = now;
            }
        });
        let others = meter::others_cpu_ns() - others;
        println!(
            "lost={} others={}",
            lost as f64 * ns_a_tick / turn_ns,
            others / turn_ns
        );
    }
    println!("sampled_s={}", (meter::thread_cpu_ns() - began) / 1e9);
}
