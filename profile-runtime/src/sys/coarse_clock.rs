//! A clock that costs two loads to read and needs no thread: the kernel's own, which moves at each
//! timer tick, also while the process sleeps.
//!
//! Linux keeps `CLOCK_MONOTONIC_COARSE` in a page that it maps into every process. Reading it through
//! `clock_gettime` would more than double the cost of a hot mark, so it is read in place. The page's
//! layout is no interface, so the place is found by its value. Where it isn't, the clock stands still.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[repr(C)]
struct Time {
    seconds: AtomicU64,
    nanoseconds: AtomicU64,
}

static STILL: Time = Time {
    seconds: AtomicU64::new(0),
    nanoseconds: AtomicU64::new(0),
};
static PLACE: AtomicPtr<Time> = AtomicPtr::new((&raw const STILL).cast_mut());

/// A number that changes at each step. Only whether it has changed means anything.
#[inline(always)]
pub fn read() -> u64 {
    // SAFETY: it points to `STILL` or into the kernel's page, both readable for good. Relaxed loads
    // of a word are allowed on read-only memory.
    let time = unsafe { &*PLACE.load(Relaxed) };
    let nanoseconds = time.nanoseconds.load(Relaxed);
    time.seconds.load(Relaxed).wrapping_add(nanoseconds)
}

/// Sets the clock going, if the system has one, and returns the length of its steps.
pub fn start() -> Option<Duration> {
    static STEP: OnceLock<Option<Duration>> = OnceLock::new();
    *STEP.get_or_init(|| {
        let (place, step) = find()?;
        PLACE.store(place.cast_mut(), Relaxed);
        Some(step)
    })
}

#[cfg(not(target_os = "linux"))]
fn find() -> Option<(*const Time, Duration)> {
    None
}

#[cfg(target_os = "linux")]
fn find() -> Option<(*const Time, Duration)> {
    use libc::CLOCK_MONOTONIC_COARSE as COARSE;
    const PAGE_WORDS: usize = 4096 / 8;

    let maps = super::descriptor::read_start("/proc/self/maps", u64::MAX).ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|it| it.ends_with(" [vvar]"))?;
    let start = usize::from_str_radix(line.split_once('-')?.0, 16).ok()?;
    let page = std::ptr::with_exposed_provenance::<AtomicU64>(start);
    let mut step = super::os::timespec(Duration::ZERO);
    // SAFETY: the kernel reads the page as a set of signals, and then refuses the operation -1 with
    // `EINVAL`; a page that would fault gives `EFAULT`. `step` is a live `timespec`.
    let is_usable = unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, -1, page, 0usize, 8usize) != 0
            && *libc::__errno_location() == libc::EINVAL
            && libc::clock_getres(COARSE, &mut step) == 0
    };
    // SAFETY: the page is readable, as was just seen, and the kernel never unmaps it.
    let words = is_usable.then(|| unsafe { std::slice::from_raw_parts(page, PAGE_WORDS) })?;
    // The clock may move during a search.
    let place = (0..3).find_map(|_| {
        let now = Duration::from_nanos(super::unix::posix::read_clock(COARSE)?);
        let wanted = [now.as_secs(), now.subsec_nanos().into()];
        let mut pairs = words.windows(2);
        pairs.find(|pair| pair.iter().map(|it| it.load(Relaxed)).eq(wanted))
    })?;
    let step = Duration::new(step.tv_sec as u64, step.tv_nsec as u32);
    Some((place.as_ptr().cast(), step))
}
