//! Clocks. All of them may be read in a signal handler.
//!
//! Hot paths read the processor's counter, in *ticks*, which become nanoseconds later.

use std::sync::OnceLock;
use std::time::Duration;

pub use super::os::{now_ns, process_cpu_ns, thread_cpu_ns};
use super::word::Word;

/// The first moment that was read on both clocks.
static ORIGIN: OnceLock<Moment> = OnceLock::new();
/// The bits of an `f64`.
static NS_PER_TICK: Word = Word::new(1f64.to_bits());
static READ_COST: Word = Word::new(0);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn ticks() -> u64 {
    let ticks;
    // SAFETY: every program may read the virtual counter.
    unsafe {
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags))
    };
    ticks
}

/// Gives the tick a first length, good to a few parts in a thousand. [`Moment::now`] refines it.
pub fn calibrate() {
    let origin = *ORIGIN.get_or_init(Moment::read);
    let back_to_back = |_| {
        let before = ticks();
        ticks().saturating_sub(before)
    };
    // A mean, as the counter of some processors moves in steps larger than the cost.
    let batches = (0..8).map(|_| (0..32).map(back_to_back).sum::<u64>() / 32);
    READ_COST.set(batches.min().unwrap_or(0));
    while now_ns().wrapping_sub(origin.ns) < 20_000 {}
    Moment::read().measure_tick(origin);
}

/// The ticks that timing adds to whatever is timed.
#[inline]
pub fn read_cost() -> u64 {
    READ_COST.get()
}

#[inline]
pub fn ns_per_tick() -> f64 {
    f64::from_bits(NS_PER_TICK.get())
}

pub fn to_ns(ticks: u64) -> u64 {
    (ticks as f64 * ns_per_tick()) as u64
}

pub fn to_ticks(duration: Duration) -> u64 {
    (duration.as_nanos() as f64 / ns_per_tick()) as u64
}

/// One moment on both clocks, from which nearby ticks are converted.
#[derive(Clone, Copy)]
pub struct Moment {
    pub ticks: u64,
    pub ns: u64,
    /// Nanoseconds a tick, times 2^32.
    scale: i64,
}

impl Moment {
    pub fn now() -> Self {
        let now = Self::read();
        // Later, the length is exact enough, and a suspended machine could only spoil it.
        if let Some(&origin) = ORIGIN.get().filter(|it| now.ns - it.ns < 5_000_000_000) {
            now.measure_tick(origin);
        }
        let scale = (ns_per_tick() * (1u64 << 32) as f64) as i64;
        Self { scale, ..now }
    }

    /// The tightest of a few tries, as any one may be interrupted.
    fn read() -> Self {
        let attempt = |_| {
            let (before, ns) = (ticks(), now_ns());
            let width = ticks().saturating_sub(before);
            (width, before + width / 2, ns)
        };
        let (_, ticks, ns) = (0..3).map(attempt).min().unwrap_or_default();
        let scale = 0;
        Self { ticks, ns, scale }
    }

    fn measure_tick(self, origin: Self) {
        if self.ticks > origin.ticks {
            let length = (self.ns - origin.ns) as f64 / (self.ticks - origin.ticks) as f64;
            NS_PER_TICK.set(length.to_bits());
        }
    }

    /// The time of `ticks`, on the clock of [`now_ns`].
    #[inline]
    pub fn ns_at(self, ticks: u64) -> u64 {
        let ahead = ticks.wrapping_sub(self.ticks) as i64;
        let ahead_ns = (i128::from(ahead) * i128::from(self.scale)) >> 32;
        self.ns.wrapping_add_signed(ahead_ns as i64)
    }
}
