//! Programs that allocate known amounts. The argument after the scenario's name is the spec.

use std::alloc::{self, Layout};
use std::hint::black_box;
use std::mem::forget;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use programs::{arg, plugin, record, resources, truth};

#[inline(never)]
pub fn run() {
    programs::scenarios!(
        across_threads,
        c_library,
        exact,
        outside_main,
        overlapping,
        periods,
        reallocation,
        sizes,
    );
}

/// Defines functions that allocate one untouched block, and that the compiler can't merge.
macro_rules! sites {
    ($($name:ident),+) => {$(
        #[inline(never)]
        fn $name(size: usize) -> Vec<u8> {
            black_box(stringify!($name));
            black_box(Vec::with_capacity(size))
        }
    )+};
}
sites!(
    kept, passing, spike, older, tiny, medium, huge, short_beat, long_beat, sent
);
sites!(early, middle, late, elsewhere, in_destructor);

/// The heap is at its largest while `spike` lives.
fn exact() {
    let older = older(1 << 20);
    let _guard = record();
    drop(older);
    (0..1000).for_each(|_| forget(kept(100)));
    drop(spike(5_000_000));
    (0..3000).for_each(|_| drop(passing(1000)));
    zeroed();
    aligned();
}

#[inline(never)]
fn zeroed() {
    forget(black_box(vec![0u8; 7000]));
}

#[inline(never)]
fn aligned() {
    #[repr(align(4096))]
    struct Page(#[expect(dead_code)] u8);
    forget(black_box(Box::new(Page(1))));
}

/// Each site allocates at least 10,000 times the sampling rate, which is the last argument.
fn sizes() {
    let rate: usize = arg(2);
    let total = 10_000 * rate;
    let _guard = record();
    (0..total / (rate / 512)).for_each(|_| drop(tiny(rate / 512)));
    (0..total / rate).for_each(|_| drop(medium(rate)));
    (0..total / (rate * 50)).for_each(|_| drop(huge(rate * 50)));
    // Sampling every `rate` bytes exactly would always hit the same one of these two.
    for _ in 0..40_000 {
        drop(short_beat(rate / 4));
        drop(long_beat(rate / 4 * 3));
    }
}

fn reallocation() {
    let _guard = record();
    truth("capacity", grow());
    shrink();
    fail_to_grow(false);
    fail_to_grow(true);
}

#[inline(never)]
fn grow() -> usize {
    let mut bytes = Vec::new();
    for _ in 0..3_000_000 {
        black_box(&mut bytes).push(1u8);
    }
    let capacity = bytes.capacity();
    forget(bytes);
    capacity
}

#[inline(never)]
fn shrink() {
    let mut bytes = black_box(Vec::<u8>::with_capacity(100_000));
    bytes.shrink_to(300);
    forget(black_box(bytes));
}

#[inline(never)]
fn fail_to_grow(then_free: bool) {
    let layout = Layout::new::<[u64; 625]>();
    // SAFETY: a failed `realloc` leaves the block as it was.
    unsafe {
        let block = black_box(alloc::alloc(layout));
        assert!(black_box(alloc::realloc(block, layout, 1 << 60)).is_null());
        if then_free {
            alloc::dealloc(block, layout);
        }
    }
}

/// Each consumer frees its producer's blocks, and at once gets the same addresses for its own.
fn across_threads() {
    let _guard = record();
    thread::scope(|scope| {
        for _ in 0..2 {
            let (sender, receiver) = mpsc::sync_channel(64);
            scope.spawn(move || (0..50_000).for_each(|_| sender.send(sent(256)).unwrap()));
            scope.spawn(move || {
                for (number, block) in receiver.into_iter().enumerate() {
                    drop(block);
                    match number % 2 {
                        0 => forget(kept(256)),
                        _ => drop(passing(256)),
                    }
                }
            });
        }
    });
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn allocate() {
        drop(older(2 << 20));
        ALLOCATED_BEFORE_MAIN.store(true, Relaxed);
    }
    allocate
};
static ALLOCATED_BEFORE_MAIN: AtomicBool = AtomicBool::new(false);

/// 100 threads allocate in the destructor of a thread-local, and in that of a pthread key, which
/// runs later still.
fn outside_main() {
    struct Farewell;
    impl Drop for Farewell {
        fn drop(&mut self) {
            forget(in_destructor(500));
        }
    }
    thread_local!(static FAREWELL: Farewell = const { Farewell });
    extern "C" fn last_words(_: *mut libc::c_void) {
        drop(Farewell);
    }

    assert!(ALLOCATED_BEFORE_MAIN.load(Relaxed));
    let _guard = record();
    let mut key = 0;
    // SAFETY: the destructor ignores its argument.
    unsafe { libc::pthread_key_create(&mut key, Some(last_words)) };
    for _ in 0..100 {
        let thread = thread::spawn(move || {
            FAREWELL.with(|_| ());
            // SAFETY: the key exists.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
            drop(passing(10));
        });
        thread.join().unwrap();
    }
}

fn c_library() {
    let _guard = record();
    plugin::function(c"plugin_allocate")(64_000);
}

/// Three recordings, as in the CPU workload of this name. Each phase allocates 40,000 KiB, and what
/// `early` allocated is freed during `late`.
fn overlapping() {
    let start = |number| profiled::start(arg::<String>(number).as_str()).unwrap();
    let phase = |site: fn(usize) -> Vec<u8>| Vec::from_iter((0..40_000).map(|_| site(1024)));
    let (first, _third) = (start(1), start(3));
    let early = phase(early);
    let _second = start(2);
    forget(phase(middle));
    thread::spawn(move || forget(phase(elsewhere)))
        .join()
        .unwrap();
    drop(first);
    drop(early);
    forget(phase(late));
}

/// Allocates until `mem-600.pprof` is written.
fn periods() {
    let _guard = record();
    for (when, file) in [("before", "mem-100.pprof"), ("after", "mem-600.pprof")] {
        while !Path::new(file).exists() {
            drop(passing(1000));
            thread::sleep(Duration::from_millis(1));
        }
        resources::report(when);
    }
}
