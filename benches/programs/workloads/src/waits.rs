//! Locks, channels and idle threads.

use std::hint::black_box;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::deep::deep;
use crate::turns::take_turns;
use crate::{is, meter, setting};

/// An operation locks and unlocks a mutex that no other thread wants.
pub fn uncontended() {
    take_turns(&|_, ops| {
        let counter = Mutex::new(0u64);
        (0..ops).for_each(|_| *black_box(&counter).lock().unwrap() += 1);
    });
}

/// Every thread wants one mutex, of `lock=std` or `lock=parking_lot`, four fifths of the time.
pub fn contended() {
    let (of_std, of_parking_lot) = (Mutex::new(1), parking_lot::Mutex::new(1));
    let use_std = is("lock", "std");
    take_turns(&|_, ops| {
        deep(|| {
            for _ in 0..ops {
                if use_std {
                    compute(&mut of_std.lock().unwrap(), 800);
                } else {
                    compute(&mut of_parking_lot.lock(), 800);
                }
                compute(&mut 1, 200);
            }
        });
    });
}

/// About a nanosecond a step.
fn compute(state: &mut u64, steps: u32) {
    *state = (0..steps).fold(black_box(*state), |state, _| {
        (state ^ (state >> 7)).wrapping_mul(0x9e37_79b9)
    });
    black_box(state);
}

/// An operation is a message to the other of two threads, and its answer.
pub fn ping_pong() {
    let (ping, pinged) = mpsc::channel();
    let (pong, ponged) = mpsc::channel();
    let ends = [Mutex::new((ping, ponged)), Mutex::new((pong, pinged))];
    take_turns(&|thread, ops| {
        let (send, receive) = &*ends[thread].lock().unwrap();
        deep(|| {
            for ball in 0..ops {
                if thread == 0 {
                    send.send(ball).unwrap();
                    receive.recv().unwrap();
                } else {
                    send.send(receive.recv().unwrap()).unwrap();
                }
            }
        });
    });
}

/// Reports the share of a core that the process uses over `seconds=`, while `threads=` threads wait.
pub fn idle() {
    let threads: usize = setting("threads");
    let barrier = Barrier::new(threads + 1);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                barrier.wait();
                deep(|| _ = barrier.wait());
            });
        }
        barrier.wait();
        thread::sleep(Duration::from_millis(500));
        let (cpu, began) = (meter::process_cpu_ns(), Instant::now());
        thread::sleep(Duration::from_secs(setting("seconds")));
        println!(
            "percent_of_core={}",
            (meter::process_cpu_ns() - cpu) / began.elapsed().as_nanos() as f64 * 100.0
        );
        barrier.wait();
    });
}
