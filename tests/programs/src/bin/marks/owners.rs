//! Functions and statements that own a recording.

use std::hint::black_box;
use std::path::Path;
use std::pin::pin;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use profiled::{profile, profiled};
use programs::executor::{pause, poll};
use programs::{arg, burn, truth};

const SLICE: Duration = Duration::from_millis(25);

#[inline(never)]
fn inside(cpu: Duration) -> Duration {
    black_box(Vec::<u8>::with_capacity(100));
    burn(cpu)
}

#[inline(never)]
fn outside(cpu: Duration) -> Duration {
    black_box(Vec::<u8>::with_capacity(200));
    burn(cpu)
}

#[profiled(cpu, mem, time = "time.json")]
fn step(depth: u32) {
    if depth > 0 {
        step(black_box(depth - 1));
    }
}

/// Two million calls, recursive and concurrent.
pub fn hot_function() {
    step(0);
    truth("written_after_one_call", Path::new("time.json").exists());
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..500_000).for_each(|_| step(1)));
        }
    });
}

pub fn statement_in_a_loop() {
    for _ in 0..100_000 {
        black_box(Vec::<u8>::with_capacity(200));
        profile!("mem:mem.pprof,rate=1");
        black_box(Vec::<u8>::with_capacity(100));
    }
}

#[profiled(cpu = "cpu.pprof", mem = "mem.pprof", hz = 1000, rate = 1)]
fn recorded() -> Duration {
    inside(SLICE)
}

pub fn only_during_calls() {
    let mut used = Duration::ZERO;
    for _ in 0..40 {
        used += recorded();
        outside(SLICE);
    }
    truth("inside_ns", used.as_nanos());
}

/// Works while another thread does, from start to end.
fn beside_another_thread(barrier: &Barrier) {
    barrier.wait();
    truth("inside_ns", inside(40 * SLICE).as_nanos());
    barrier.wait();
}

#[profiled(cpu = "cpu.pprof", mem = "mem.pprof", hz = 1000, rate = 1, scope = thread)]
fn thread_scoped(barrier: &Barrier) {
    beside_another_thread(barrier);
}

#[profiled("cpu:cpu.pprof,mem:mem.pprof,hz=1000,rate=1")]
fn process_scoped(barrier: &Barrier) {
    beside_another_thread(barrier);
}

/// The argument says who owns the recording.
pub fn own_thread() {
    let barrier = Barrier::new(2);
    thread::scope(|scope| {
        scope.spawn(|| {
            barrier.wait();
            truth("outside_ns", outside(40 * SLICE).as_nanos());
            barrier.wait();
        });
        match &*arg::<String>(1) {
            "function" => thread_scoped(&barrier),
            "process" => process_scoped(&barrier),
            _ => {
                let spec = "cpu:cpu.pprof,mem:mem.pprof,hz=1000,rate=1,scope=thread";
                let _guard = profiled::start(spec).unwrap();
                beside_another_thread(&barrier);
            }
        }
    });
}

#[profiled(cpu = "cpu.pprof", mem = "mem.pprof", hz = 1000, rate = 1, scope = thread)]
async fn polled() {
    let mut used = Duration::ZERO;
    for _ in 0..40 {
        used += inside(SLICE);
        pause().await;
    }
    truth("inside_ns", used.as_nanos());
}

/// Other work on the same thread comes between the polls.
pub fn own_polls() {
    let mut future = pin!(polled());
    while poll(future.as_mut()).is_pending() {
        outside(SLICE);
    }
}

pub fn runtime_spec() {
    profile!(arg::<String>(1));
    inside(SLICE);
}

#[profiled(block = "block.pprof")]
fn hand_over(barrier: &Barrier) {
    barrier.wait();
    // The worker's wait has ended by the time that it comes again.
    barrier.wait();
}

#[inline(never)]
fn idle_worker(barrier: &Barrier) {
    (0..10).for_each(|_| _ = barrier.wait());
}

/// A worker waits mostly between the calls.
pub fn waits_across_calls() {
    let (barrier, mut in_calls) = (Barrier::new(2), Duration::ZERO);
    thread::scope(|scope| {
        scope.spawn(|| idle_worker(&barrier));
        for _ in 0..5 {
            thread::sleep(4 * SLICE);
            let began = std::time::Instant::now();
            hand_over(&barrier);
            in_calls += began.elapsed();
        }
    });
    truth("in_calls_ns", in_calls.as_nanos());
}
