//! Heap sampling: follows each sampled block from its allocation to its free.
//!
//! This runs inside the allocator. The inline functions only touch thread-local words and one byte
//! of a filter. The rest runs as the profiler's own work, and takes only the locks of [`live`].
//! Outside a budget it never calls the program's allocator, which may be its caller. Nothing here
//! panics.

mod alarm;
mod block;
mod live;
pub mod private;
mod sampler;
mod table;

use std::sync::atomic::{AtomicU64, Ordering::*};

use super::event::{self, Event, What};
use super::queue::QUEUE;
use super::unwind;
use crate::sys::{clock, in_forked_child};
use crate::thread_state::local::Local;
use crate::thread_state::own_work;
pub use alarm::{Alarm, Callback, Passed};
use block::Block;
pub use live::{limit_live_samples, take_warning};

use crate::thread_state::counters::{EPOCH, ONE_APART};
use crate::thread_state::{apart, daemon, own_threads, worker};

/// Mean bytes between samples. 0 only counts.
static RATE: AtomicU64 = AtomicU64::new(0);
/// The sums of what threads have published of their counts.
static COUNTS: [AtomicU64; 3] = [const { AtomicU64::new(0) }; 3];

/// Sees each allocation of the threads that have a budget.
pub static AUDITOR: std::sync::OnceLock<Auditor> = std::sync::OnceLock::new();

/// The callbacks of budgets. Both run inside the allocation.
pub struct Auditor {
    pub wants_stack: fn(&Local) -> bool,
    /// Takes the size and the stack.
    pub keep_stack: fn(u64, unwind::Walk<'_>),
}

/// Counts an allocation that is about to be made. If this is true, call [`allocated`] after it.
#[inline(always)]
fn is_due(size: usize) -> bool {
    let epoch = EPOCH.load(Relaxed);
    epoch != 0 && {
        let heap = &Local::get().heap;
        heap.allocs.add(1);
        heap.bytes.add(size as u64) >= heap.look_at.get() || heap.epoch.get() != epoch
    }
}

/// Records the allocation that `alloc` makes, unless it is one of ours and goes to the private heap.
#[inline(always)]
pub fn allocate<const ROUTE: u64, const ZEROED: bool>(
    size: usize,
    align: usize,
    alloc: impl FnOnce() -> *mut u8,
) -> *mut u8 {
    // A separate function, so that the usual case needs no frame and ends in a jump.
    #[cold]
    #[inline(never)]
    fn slow_path<const ROUTE: u64, const ZEROED: bool>(
        size: usize,
        align: usize,
        alloc: impl FnOnce() -> *mut u8,
    ) -> *mut u8 {
        if let Some(block) = private::alloc(ROUTE, size, align, ZEROED) {
            return block;
        }
        let block = alloc();
        allocated(block, size, ROUTE);
        block
    }
    if is_due(size) {
        slow_path::<ROUTE, ZEROED>(size, align, alloc)
    } else {
        alloc()
    }
}

#[inline(always)]
fn needs_look(block: *mut u8) -> bool {
    private::claims(block.addr()) || live::wants_free(block.addr())
}

/// Records the free that `dealloc` makes. Its arguments pass through here, as a closure that held
/// them would be written to memory on every call.
///
/// # Safety
/// The block is live, and the caller gives it up.
#[inline(always)]
pub unsafe fn free<T>(block: *mut u8, layout: T, dealloc: impl FnOnce(*mut u8, T)) {
    #[cold]
    #[inline(never)]
    fn slow_path<T>(block: *mut u8, layout: T, dealloc: impl FnOnce(*mut u8, T)) {
        // SAFETY: as for `free`.
        if unsafe { private::free(block) } {
            return;
        }
        if let Some(sample) = freeing(block) {
            report_freed(sample);
        }
        dealloc(block, layout);
    }
    if needs_look(block) {
        slow_path(block, layout, dealloc)
    } else {
        dealloc(block, layout)
    }
}

/// Follows an allocation for which [`is_due`] was true. `block` is null if it failed.
#[cold]
#[inline(never)]
fn allocated(block: *mut u8, size: usize, route: u64) {
    let (local, size) = (Local::get(), size as u64);
    let heap = &local.heap;
    local
        .last_allocation
        .set(std::ptr::from_ref(&size).addr() as u64 + route);
    if local.does_own_work() || own_threads::is_starting() {
        return;
    }
    if in_forked_child() {
        // On any other route, an allocator of the program's may be holding its lock.
        if apart::ROUTES.load(Relaxed) & route != 0 {
            daemon::resume_if_detached();
        }
        return;
    }
    if block.is_null() {
        heap.allocs.sub(1);
        return heap.bytes.sub(size);
    }
    let _own = own_work();
    let epoch = EPOCH.load(Acquire);
    let objects = sampler::objects(local, size, RATE.load(Relaxed));
    let audited = heap.audited.get() != 0;
    heap.look_at.set(if audited {
        0
    } else {
        sampler::next_look(local)
    });
    if heap.epoch.replace(epoch) != epoch || objects.is_some() {
        publish_counts(local);
    }

    if let Some(auditor) = AUDITOR
        .get()
        .filter(|it| audited && (it.wants_stack)(local))
    {
        unwind::from_caller(local, |walk| (auditor.keep_stack)(size, walk));
    }
    if let Some(objects) = objects {
        let sample = Block::new(size, objects);
        QUEUE.wait_for_room();
        let what = What::Allocated {
            id: sample.id,
            size,
            objects,
        };
        if event::send_from_caller(local, what, clock::ticks()) {
            // The address is still listed if it was freed where no hook could see.
            if let Some(stale) = live::insert(local, block.addr(), sample) {
                report_freed(stale);
            }
            alarm::check(live::bytes());
        }
        if worker::is_chore_due() {
            worker::run_chores();
        }
    }
}

/// Counts a free, and takes the block's sample if it has one.
#[inline]
fn freeing(block: *mut u8) -> Option<Block> {
    let local = Local::get();
    local.heap.frees.add(1);
    live::remove(local, block.addr())
}

fn report_freed(sample: Block) {
    let _own = own_work();
    QUEUE.wait_for_room();
    Event::bare(What::Freed { id: sample.id }, 0).send();
}

/// Records a `realloc` as a free and an allocation. If it fails, the old block stays live.
///
/// # Safety
/// As for [`free`], unless the result is null. `old_size` gives a length that may be read of it.
#[inline(always)]
pub unsafe fn reallocate<const ROUTE: u64>(
    old: *mut u8,
    size: usize,
    align: usize,
    old_size: impl FnOnce() -> usize,
    realloc: impl FnOnce() -> *mut u8,
) -> *mut u8 {
    let (is_wanted, due) = (needs_look(old), is_due(size));
    if !(is_wanted | due) {
        return realloc();
    }
    // SAFETY: see above.
    if let Some(new) = unsafe { private::realloc(old, size, align, old_size) } {
        return new;
    }
    // Taken out first: once the block has moved, another thread may be given its address.
    let sample = is_wanted.then(|| freeing(old)).flatten();
    let new = realloc();
    if let Some(sample) = sample {
        settle(old, sample, new.is_null() && size != 0);
    }
    if due {
        allocated(new, size, ROUTE);
    }
    new
}

#[cold]
fn settle(old: *mut u8, sample: Block, still_live: bool) {
    if still_live {
        live::insert(Local::get(), old.addr(), sample);
    } else {
        report_freed(sample);
    }
}

/// Watches allocations, sampling one in every `rate` bytes, or only counting them if that is 0.
/// `None` stops, and forgets the samples that are live.
pub fn watch(rate: Option<u64>) {
    RATE.store(rate.unwrap_or(0), Relaxed);
    set_epoch(|_| rate.is_some());
    // A thread that was stopped as it allocated may hold a lock of the table.
    if rate.unwrap_or(0) == 0 && !crate::sys::ending::is_under_way() {
        live::clear(Local::get());
    }
}

/// Sends every thread down the slow path once. `watches` is told whether anything did so far.
pub fn set_epoch(watches: impl Fn(bool) -> bool) {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let new = LAST.fetch_add(1, Relaxed) % (ONE_APART - 1) + 1;
    _ = EPOCH.fetch_update(Release, Relaxed, |epoch| {
        let old = epoch % ONE_APART;
        Some(epoch - old + if watches(old != 0) { new } else { 0 })
    });
}

/// Turns on or off the counting of every free, which takes each of them off the fast path.
pub fn count_frees(on: bool) {
    live::want_all_frees(Local::get(), on);
}

pub fn forget_in_child() {
    RATE.store(0, Relaxed);
    set_epoch(|_| daemon::is_detached());
}

/// Allocations, their bytes, and frees, of all threads. Each thread adds its own at its first
/// allocation after such a call, with each sample, and as it exits.
pub fn counts() -> [u64; 3] {
    set_epoch(|watches| watches);
    COUNTS.each_ref().map(|it| it.load(Relaxed))
}

pub fn publish_counts(local: &Local) {
    let heap = &local.heap;
    if heap.published[0].get() == 0 && heap.allocs.get() != 0 {
        crate::thread_state::tidy_up_at_exit();
    }
    for ((sum, published), count) in COUNTS.iter().zip(&heap.published).zip(heap.counts()) {
        sum.fetch_add(count.wrapping_sub(published.replace(count)), Relaxed);
    }
}
