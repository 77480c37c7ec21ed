//! A thread that does nothing but read the clock sees every moment that is taken from it.

use crate::deep::deep;
use crate::{meter, setting};

/// A turn of the loop takes far less than this, and an interrupt far more.
const SHORTEST_GAP_NS: f64 = 200.0;
const WINDOWS_A_SECOND: usize = 10;

/// Spins on `core` for `seconds`. Reports the time lost a second, in the median window so that a
/// stall of the machine doesn't count, and the CPU time of the other threads.
pub fn count_gaps() {
    let sampled_from = meter::thread_cpu_ns();
    // The time stamp counter, not the vDSO: the peers' blocklists drop samples that land there.
    let clock = quanta::Clock::new();
    let ns_a_tick = clock.delta_as_nanos(0, 1 << 30) as f64 / f64::from(1 << 30);
    let shortest_gap = (SHORTEST_GAP_NS / ns_a_tick) as u64;
    let window = (1e9 / WINDOWS_A_SECOND as f64 / ns_a_tick) as u64;
    let seconds: usize = setting("seconds");
    let mut lost_ticks = vec![0; seconds * WINDOWS_A_SECOND];
    meter::pin_thread(setting("core"));

    let (own, others) = (meter::thread_cpu_ns(), meter::others_cpu_ns());
    deep(|| {
        for lost in &mut lost_ticks {
            let mut last = clock.raw();
            let end = last + window;
            while last < end {
                let now = clock.raw();
                if now - last > shortest_gap {
                    *lost += now - last;
                }
                last = now;
            }
        }
    });
    let others_ns = (meter::others_cpu_ns() - others) / seconds as f64;
    // Samples are also taken outside the loop, while the clock calibrates.
    let share_of_samples = (meter::thread_cpu_ns() - own) / (meter::thread_cpu_ns() - sampled_from);

    lost_ticks.sort_unstable();
    let lost_ns = lost_ticks[lost_ticks.len() / 2] as f64 * ns_a_tick * WINDOWS_A_SECOND as f64;
    println!(
        "lost_ns_a_second={lost_ns} others_ns_a_second={others_ns} share_of_samples={share_of_samples}"
    );
}
