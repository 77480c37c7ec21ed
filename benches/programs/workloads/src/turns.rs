//! Work in blocks, one for each line on stdin, so that the runner can alternate between processes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Instant;

use crate::{meter, setting};

/// When one thread did its block, and the CPU time that it took.
struct Block {
    began: Instant,
    ended: Instant,
    cpu_ns: f64,
}

/// On each turn, `threads=` pinned threads call `block(thread, ops)`, and a line reports the wall and
/// CPU time of one of the `ops=` operations. The last line gives the CPU time of all other threads,
/// for each operation since the first turn.
pub fn take_turns(block: &(dyn Fn(usize, u64) + Sync)) {
    let (threads, ops): (usize, u64) = (setting("threads"), setting("ops"));
    let cores = meter::allowed_cores();
    let barrier = Barrier::new(threads + 1);
    let done = AtomicBool::new(false);
    let blocks = Mutex::new(Vec::with_capacity(threads));
    let workers_cpu_ns = Mutex::new(vec![0.0; threads]);

    let worker = |thread: usize| {
        meter::pin_thread(cores[thread % cores.len()]);
        loop {
            barrier.wait();
            if done.load(Relaxed) {
                break;
            }
            let (cpu, began) = (meter::thread_cpu_ns(), Instant::now());
            block(thread, ops);
            let (ended, cpu_after) = (Instant::now(), meter::thread_cpu_ns());
            blocks.lock().unwrap().push(Block {
                began,
                ended,
                cpu_ns: cpu_after - cpu,
            });
            workers_cpu_ns.lock().unwrap()[thread] = cpu_after;
            barrier.wait();
        }
    };
    let background_ns =
        || meter::others_cpu_ns() - workers_cpu_ns.lock().unwrap().iter().sum::<f64>();

    thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || worker(thread));
        }
        let ops_a_turn = ops as f64 * threads as f64;
        let (mut warm, mut later_turns) = (None, 0.0);
        for _ in std::io::stdin().lines() {
            barrier.wait();
            barrier.wait();
            let mut blocks = blocks.lock().unwrap();
            let began = blocks.iter().map(|block| block.began).min().unwrap();
            let ended = blocks.iter().map(|block| block.ended).max().unwrap();
            let cpu_ns: f64 = blocks.drain(..).map(|block| block.cpu_ns).sum();
            match warm {
                None => warm = Some(background_ns()),
                Some(_) => later_turns += 1.0,
            }
            println!(
                "wall_ns={} cpu_ns={}",
                (ended - began).as_nanos() as f64 / ops as f64,
                cpu_ns / ops_a_turn
            );
        }
        if let Some(warm) = warm.filter(|_| later_turns > 0.0) {
            println!(
                "background_ns={}",
                (background_ns() - warm) / (later_turns * ops_a_turn)
            );
        }
        done.store(true, Relaxed);
        barrier.wait();
    });
}
