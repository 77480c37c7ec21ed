//! A service to scrape, or to push from. Arguments: the scenario and the spec.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::{self, Scope};
use std::time::Duration;

use profiled::profiled;
use programs::{arg, burn, process_cpu, truth, wait_for_test};

#[global_allocator]
static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);

const MIB: usize = 1 << 20;

static STOP: AtomicBool = AtomicBool::new(false);
static CONTENDED: AtomicU32 = AtomicU32::new(0);
static CRUNCHED: AtomicU32 = AtomicU32::new(0);
static LOCK: Mutex<()> = Mutex::new(());

/// Runs the scenario, drops the guard, and exits when the test says so.
fn main() {
    let guard = match profiled::start(arg::<String>(1)) {
        Ok(guard) => guard,
        Err(error) => return truth("refused", error),
    };
    let start = process_cpu();
    programs::scenarios!(busy, idle, stepwise, labels, many_stacks);
    truth("cpu_ns", (process_cpu() - start).as_nanos());
    drop(guard);
    truth("dropped", true);
    wait_for_test();
}

fn idle() {
    truth("ready", true);
    wait_for_test();
}

/// Computes, allocates and contends until the test says to stop.
#[inline(never)]
fn busy() {
    let kept = keep(64);
    thread::scope(|scope| {
        repeat(scope, "cruncher", crunch);
        repeat(scope, "holder", hold);
        repeat(scope, "waiter", queue_up);
        while CONTENDED.load(Ordering::Relaxed) < 3 || CRUNCHED.load(Ordering::Relaxed) < 1 {
            thread::sleep(Duration::from_millis(10));
        }
        idle();
        STOP.store(true, Ordering::Relaxed);
    });
    drop(kept);
    truth("crunched", CRUNCHED.load(Ordering::Relaxed));
}

fn repeat<'scope>(scope: &'scope Scope<'scope, '_>, name: &str, work: fn()) {
    let thread = thread::Builder::new().name(name.into());
    let forever = move || {
        while !STOP.load(Ordering::Relaxed) {
            work();
            thread::sleep(Duration::from_millis(5));
        }
    };
    thread.spawn_scoped(scope, forever).unwrap();
}

#[inline(never)]
#[profiled]
fn crunch() {
    burn(Duration::from_millis(20));
    black_box(Vec::<u8>::with_capacity(8 * MIB));
    CRUNCHED.fetch_add(1, Ordering::Relaxed);
}

#[inline(never)]
fn hold() {
    let held = LOCK.lock();
    thread::sleep(Duration::from_millis(30));
    drop(held);
    black_box(1);
}

#[inline(never)]
fn queue_up() {
    let contended = LOCK.try_lock().is_err();
    drop(LOCK.lock());
    CONTENDED.fetch_add(contended.into(), Ordering::Relaxed);
}

#[inline(never)]
fn keep(mib: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(mib * MIB))
}

#[inline(never)]
fn grow() -> Vec<u8> {
    black_box(Vec::with_capacity(48 * MIB))
}

/// Keeps 32 MiB. When the test says so, it frees them and allocates 48 MiB elsewhere.
fn stepwise() {
    let kept = keep(32);
    truth("keep", format_args!("{:p}", keep as *const ()));
    idle();
    drop(kept);
    let grown = grow();
    wait_for_test();
    drop(grown);
}

/// Allocates under 8,192 distinct stacks, each some hundreds of frames deep.
fn many_stacks() {
    #[inline(never)]
    fn descend(depth: u32, path: u32) {
        match depth {
            0 => drop(black_box(Vec::<u8>::with_capacity(64))),
            _ if path & 1 == 0 => descend(depth - 1, path >> 1),
            _ => descend(black_box(depth) - 1, path >> 1),
        }
        black_box(depth);
    }
    (0..8192).for_each(|path| descend(300, path));
    idle();
}

/// Allocates 1 MiB at each of 300 steps, under labels that are few, many, and oddly named.
fn labels() {
    for step in 0..300 {
        profiled::label!("route", ["/a", "/b"][step % 2]);
        profiled::label!("request", step);
        profiled::label!("no-good", 1);
        keep(1);
    }
}
