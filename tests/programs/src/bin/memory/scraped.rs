//! A service that allocates and waits between scrapes, and says how much.

use std::hint::black_box;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use programs::{truth, wait_for_test};

use crate::stacks::evaluate;

const ROUNDS: usize = 6;
const HOLD: Duration = Duration::from_millis(300);

/// Goes through a round each time that the test says so. One wait stays open through five scrapes.
pub fn rounds() {
    truth("ready", true);
    wait_for_test();
    let (sender, receiver) = mpsc::channel();
    let mut idler = Some(thread::spawn(move || idle(&receiver)));
    let (mut allocated, mut contended) = (0, Duration::ZERO);
    for round in 1..=ROUNDS {
        allocated += growing_sizes(round) + evaluate(100, 500);
        contended += contend();
        if round == ROUNDS {
            sender.send(()).unwrap();
            truth("idle_ns", idler.take().unwrap().join().unwrap().as_nanos());
            truth("allocated", allocated);
            truth("contended_ns", contended.as_nanos());
        }
        truth(&format!("round_{round}"), true);
        wait_for_test();
    }
}

/// The mean size moves from round to round, within one power of two.
#[inline(never)]
fn growing_sizes(round: usize) -> usize {
    let sizes = (0..50_000).map(|_| 1024 + 100 * round + fastrand::usize(..400));
    sizes
        .map(|it| black_box(Vec::<u8>::with_capacity(it)).capacity())
        .sum()
}

#[inline(never)]
fn idle(receiver: &mpsc::Receiver<()>) -> Duration {
    let began = Instant::now();
    receiver.recv().unwrap();
    began.elapsed()
}

#[inline(never)]
fn contend() -> Duration {
    static LOCK: Mutex<()> = Mutex::new(());
    let held = LOCK.lock();
    let waiter = thread::spawn(|| queue_up(&LOCK));
    thread::sleep(HOLD);
    drop(held);
    waiter.join().unwrap()
}

#[inline(never)]
fn queue_up(lock: &Mutex<()>) -> Duration {
    let began = Instant::now();
    let _held = lock.lock();
    began.elapsed()
}
