//! A pool of all that one unwind needs: caches, a buffer and a spare stack.
//!
//! [`with`] runs in signal handlers: it only uses atomics.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, OnceLock};

use framehop::{CacheNative, FrameAddress, MustNotAllocateDuringUnwind, Unwinder};

use super::shortcuts::{Read, Shortcuts, Step};
use super::{Code, MAX_FRAMES, Walk};
use crate::capture::backpressure::DRAIN;
use crate::lock;
use crate::sys::arch::Registers;
use crate::sys::spare_stack::SpareStack;

struct Workbench {
    stack: SpareStack,
    tools: Tools,
}

struct Tools {
    code: Arc<Code>,
    cache: CacheNative<MustNotAllocateDuringUnwind>,
    shortcuts: Shortcuts,
    frames: [u64; MAX_FRAMES],
}

/// A workbench that the calling thread has taken.
pub struct Taken<'a> {
    stack: &'a SpareStack,
    tools: &'a mut Tools,
}

struct Place {
    taken: AtomicBool,
    bench: UnsafeCell<Workbench>,
}

// SAFETY: `bench` is only touched by the thread that set `taken`.
unsafe impl Sync for Place {}

static PLACES: [OnceLock<Box<Place>>; 512] = [const { OnceLock::new() }; 512];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// Somebody found every workbench taken, and rings for the drain thread to add some.
static SHORT: AtomicBool = AtomicBool::new(false);
/// Held while workbenches are added or updated.
static CODE: Mutex<Option<Arc<Code>>> = Mutex::new(None);

fn places() -> impl Iterator<Item = &'static Place> {
    PLACES.iter().map_while(|it| it.get().map(|place| &**place))
}

impl Place {
    fn try_take(&self) -> bool {
        !self.taken.load(Relaxed)
            && self
                .taken
                .compare_exchange(false, true, Acquire, Relaxed)
                .is_ok()
    }
}

/// Runs `work` at a free workbench, all on its spare stack, for a signal handler. Signals must be
/// blocked, and `work` must not panic.
pub fn with<R>(mut work: impl FnMut(&mut Taken<'_>) -> R) -> Option<R> {
    let mut result = None;
    with_any(&mut |bench| {
        let stack = bench.stack;
        stack.run_with_signals_blocked(&mut || result = Some(work(bench)));
    });
    result
}

/// Runs `work` at a workbench, giving preempted holders some chances to finish. Only steps that are
/// not yet known take the spare stack.
pub fn with_patience<R>(mut work: impl FnMut(&mut Taken<'_>) -> R) -> Option<R> {
    let mut result = None;
    for _ in 0..200 {
        with_any(&mut |bench| result = Some(work(bench)));
        if result.is_some() {
            break;
        }
        DRAIN.notify();
        std::thread::yield_now();
    }
    result
}

fn with_any(work: &mut dyn FnMut(&mut Taken<'_>)) {
    // Each processor starts at a workbench of its own, which is then in its cache.
    // SAFETY: `sched_getcpu` only reads.
    let first = unsafe { libc::sched_getcpu() } as usize % PLACES.len();
    let own = PLACES[first].get().map(|place| &**place);
    let Some(place) = own.into_iter().chain(places()).find(|it| it.try_take()) else {
        return SHORT.store(true, Relaxed);
    };
    // SAFETY: this thread has taken the place, so the workbench is its alone.
    let Workbench { stack, tools } = unsafe { &mut *place.bench.get() };
    work(&mut Taken { stack, tools });
    place.taken.store(false, Release);
}

/// Has every later unwind use `code`.
pub fn publish(code: Code) {
    let mut current = lock(&CODE);
    if current.as_ref().is_some_and(|it| it.edition > code.edition) {
        return;
    }
    let code = current.insert(Arc::new(code));
    for place in places() {
        if crate::sys::notify::wait_until(std::time::Duration::from_secs(1), || place.try_take()) {
            // SAFETY: this thread has taken the place.
            let bench = unsafe { &mut (*place.bench.get()).tools };
            bench.code = code.clone();
            bench.shortcuts.clear();
            place.taken.store(false, Release);
        }
    }
    // Kernel ticks come to all processors at once.
    // SAFETY: `sysconf` takes any name.
    let wanted = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize + 1;
    if COUNT.load(Relaxed) == 0 {
        add(code, wanted());
    }
}

/// Adds workbenches if some unwind has found none free.
pub fn add_if_short() {
    if SHORT.swap(false, Relaxed)
        && let Some(code) = &*lock(&CODE)
    {
        add(code, 2);
    }
}

fn add(code: &Arc<Code>, more: usize) {
    for slot in PLACES.iter().skip(COUNT.load(Relaxed)).take(more) {
        let Some(stack) = SpareStack::new() else {
            return;
        };
        let tools = Tools {
            code: code.clone(),
            cache: CacheNative::new_in(),
            shortcuts: Shortcuts::new(),
            frames: [0; MAX_FRAMES],
        };
        let (taken, bench) = (
            AtomicBool::new(false),
            UnsafeCell::new(Workbench { stack, tools }),
        );
        slot.get_or_init(|| Box::new(Place { taken, bench }));
        COUNT.fetch_add(1, Release);
    }
}

impl Taken<'_> {
    pub fn code(&self) -> Arc<Code> {
        self.tools.code.clone()
    }

    /// Unwinds from `from`. Where a step fails, `repair` may change the registers and ask for
    /// another try.
    #[inline]
    pub fn walk(
        &mut self,
        from: Registers,
        read: &mut impl FnMut(u64) -> Result<u64, ()>,
        mut repair: impl FnMut(&mut Registers) -> bool,
    ) -> Walk<'_> {
        let Tools {
            code,
            cache,
            shortcuts,
            frames,
        } = &mut *self.tools;
        let (mut at, mut depth, mut complete) = (from, 0, false);
        while let Some(frame) = frames.get_mut(depth) {
            // A caller is looked up inside its call instruction, and may step otherwise than a leaf.
            let is_leaf = depth == 0;
            *frame = at.pc.wrapping_sub((!is_leaf).into());
            let learn = || {
                Step::learn(at.pc, |at, read| {
                    unwind(self.stack, code, cache, at, is_leaf, read)
                })
            };
            let shortcut = shortcuts.get(at.pc << 1 | u64::from(is_leaf), depth, learn);
            let mut step = shortcut.take(at, read);
            if step.is_err() {
                step = unwind(self.stack, code, cache, at, is_leaf, read);
                let mut repaired = at;
                if step.is_err() && repair(&mut repaired) {
                    at = repaired;
                    continue;
                }
            }
            depth += 1;
            let Ok(Some(caller)) = step else {
                complete = step.is_ok() && code.is_root(*frame);
                break;
            };
            at = caller;
        }
        // A walk that went astray ends in words that are no code at all.
        while !complete && depth > 1 && !code.holds(frames[depth - 1]) {
            depth -= 1;
        }
        Walk {
            frames: &frames[..depth],
            complete,
            generation: code.generation,
        }
    }
}

/// The unwinder's step from one frame to its caller, if it has one.
#[inline(never)]
fn unwind(
    stack: &SpareStack,
    code: &Code,
    cache: &mut CacheNative<MustNotAllocateDuringUnwind>,
    from: Registers,
    is_leaf: bool,
    mut read: Read<'_>,
) -> Result<Option<Registers>, ()> {
    let address = match is_leaf {
        true => FrameAddress::from_instruction_pointer(from.pc),
        false => FrameAddress::from_return_address(from.pc).ok_or(())?,
    };
    let mut registers = from.for_unwinder();
    let mut step = Err(());
    stack.run(&mut || {
        step = code
            .unwinder
            .unwind_frame(address, &mut registers, cache, &mut read)
            .map_err(drop)
    });
    Ok(step?
        .filter(|&pc| pc != 0)
        .map(|pc| Registers::from_unwinder(pc, &registers)))
}
