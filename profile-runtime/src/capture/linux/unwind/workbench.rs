//! A pool of all that one unwind needs: a cache, a buffer, and a stack to run on, so that a thread
//! near the end of its own stack is never pushed over it.
//!
//! [`with`] runs in signal handlers: it only uses atomics.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, OnceLock};

use framehop::{CacheNative, FrameAddress, MustNotAllocateDuringUnwind, Unwinder};

use super::shortcuts::{Read, Shortcuts, Step};
use super::{Code, MOST_FRAMES, Walk};
use crate::capture::os;
use crate::capture::arch::{self, Registers};
use crate::capture::queue::BELL;
use crate::lock;

/// Only the pages that get used take memory. A debug build needs tens of kilobytes, and a
/// budget calls the program's allocator here.
const STACK_BYTES: usize = 1 << 20;

pub struct Workbench {
    code: Arc<Code>,
    cache: CacheNative<MustNotAllocateDuringUnwind>,
    shortcuts: Shortcuts,
    frames: [u64; MOST_FRAMES],
}

struct Place {
    taken: AtomicBool,
    stack_top: usize,
    bench: UnsafeCell<Workbench>,
}

// SAFETY: `bench` and the stack are only touched by the thread that set `taken`.
unsafe impl Sync for Place {}

static PLACES: [OnceLock<Box<Place>>; 512] = [const { OnceLock::new() }; 512];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// Somebody found every workbench taken.
static SHORT: AtomicBool = AtomicBool::new(false);
/// Held while workbenches are added or updated.
static CODE: Mutex<Option<Arc<Code>>> = Mutex::new(None);

fn places() -> impl Iterator<Item = &'static Place> {
    PLACES.iter().map_while(|it| it.get().map(|place| &**place))
}

impl Place {
    fn try_take(&self) -> bool {
        !self.taken.load(Relaxed) && !self.taken.swap(true, Acquire)
    }
}

/// Runs `work` at a free workbench, on its stack. `work` must not panic.
///
/// Signals must be blocked. If the caller is in a handler on the alternate stack, the kernel would
/// put the next signal's frame on top of that handler's. And a handler of the program's, such as a
/// garbage collector's, expects to find the thread on a stack that it knows.
pub fn with<R>(mut work: impl FnMut(&mut Workbench) -> R) -> Option<R> {
    let mut result = None;
    with_any(&mut |bench| result = Some(work(bench)));
    result
}

/// As [`with`], but blocks signals itself, and gives preempted holders some chances to finish.
pub fn with_patience<R>(mut work: impl FnMut(&mut Workbench) -> R) -> Option<R> {
    (0..200).find_map(|attempt| {
        if attempt > 0 {
            std::thread::yield_now();
        }
        os::without_signals(|| with(&mut work))
    })
}

fn with_any(work: &mut dyn FnMut(&mut Workbench)) {
    type Job<'a> = (&'a mut dyn FnMut(&mut Workbench), &'a mut Workbench);
    unsafe extern "C" fn run(job: *mut c_void) {
        // SAFETY: this is the pointer passed below.
        let (work, bench) = unsafe { &mut *job.cast::<Job<'_>>() };
        work(bench);
    }
    // Each processor starts at a workbench of its own, which is then in its cache.
    // SAFETY: `sched_getcpu` only reads.
    let first = unsafe { libc::sched_getcpu() } as usize % COUNT.load(Acquire).max(1);
    let own = PLACES[first].get().map(|place| &**place);
    let Some(place) = own.into_iter().chain(places()).find(|it| it.try_take()) else {
        SHORT.store(true, Relaxed);
        return BELL.ring();
    };
    // SAFETY: this thread has taken the place, so the workbench and its stack are its alone.
    unsafe {
        let mut job: Job<'_> = (work, &mut *place.bench.get());
        arch::call_on_stack((&raw mut job).cast(), run, place.stack_top as *mut u8);
    }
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
        if crate::capture::queue::wait_until(std::time::Duration::from_secs(1), || place.try_take())
        {
            // SAFETY: this thread has taken the place.
            let bench = unsafe { &mut *place.bench.get() };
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
        let Some(stack_top) = map_stack() else { return };
        let bench = UnsafeCell::new(Workbench {
            code: code.clone(),
            cache: CacheNative::new_in(),
            shortcuts: Shortcuts::new(),
            frames: [0; MOST_FRAMES],
        });
        let taken = AtomicBool::new(false);
        slot.get_or_init(|| {
            Box::new(Place {
                taken,
                stack_top,
                bench,
            })
        });
        COUNT.fetch_add(1, Release);
    }
}

/// The end of a new stack, which has a guard at its start.
fn map_stack() -> Option<usize> {
    const GUARD: usize = 1 << 16;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: maps fresh memory, and protects a part of that memory only.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), STACK_BYTES, access, flags, -1, 0);
        (start != libc::MAP_FAILED).then(|| {
            libc::mprotect(start, GUARD, libc::PROT_NONE);
            start as usize + STACK_BYTES
        })
    }
}

impl Workbench {
    pub fn code(&self) -> Arc<Code> {
        self.code.clone()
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
        let Self {
            code,
            cache,
            shortcuts,
            frames,
        } = self;
        let (mut at, mut depth, mut complete) = (from, 0, false);
        while let Some(frame) = frames.get_mut(depth) {
            // A caller is looked up inside its call instruction, and may step otherwise than a leaf.
            let is_leaf = depth == 0;
            *frame = at.pc.wrapping_sub((!is_leaf).into());
            let learn = || Step::learn(at.pc, |at, read| unwind(code, cache, at, is_leaf, read));
            let shortcut = shortcuts.get(at.pc << 1 | u64::from(is_leaf), learn);
            let mut step = shortcut.take(at, read);
            if step.is_err() {
                step = unwind(code, cache, at, is_leaf, read);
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
            era: code.era,
        }
    }
}

/// The unwinder's step from one frame to its caller, if it has one.
#[inline(never)]
fn unwind(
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
    let caller = code
        .unwinder
        .unwind_frame(address, &mut registers, cache, &mut read)
        .map_err(drop)?;
    Ok(caller
        .filter(|&pc| pc != 0)
        .map(|pc| Registers::from_unwinder(pc, &registers)))
}
