//! Waits for something other than a lock.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Condvar, Mutex, Once, mpsc};
use std::thread;
use std::time::Duration;

use programs::{plugin, record, truth};

use crate::{poll_until, spawn, timed};

type Wait<'a> = Box<dyn FnOnce() + Send + 'a>;

#[inline(never)]
fn wait_in(wait: impl FnOnce()) -> Duration {
    timed(wait)
}

/// One thread waits in each way, and prints `<its name>=<nanoseconds>`.
pub fn every_wait() {
    let _guard = record();
    let length = Duration::from_secs(2);
    let (flag, condvar) = (Mutex::new(false), Condvar::new());
    let (lot_flag, lot_condvar) = (parking_lot::Mutex::new(false), parking_lot::Condvar::new());
    let (barrier, once) = (Barrier::new(2), Once::new());
    let (sender, receiver) = mpsc::channel::<()>();
    let (beam_sender, beam_receiver) = crossbeam_channel::unbounded::<()>();
    let [await_news, announce] = [c"plugin_await_news", c"plugin_announce"].map(plugin::function);

    let waits: [(&str, Wait); 9] = [
        (
            "condvar",
            Box::new(|| drop(condvar.wait_while(flag.lock().unwrap(), |set| !*set))),
        ),
        (
            "parking_lot",
            Box::new(|| lot_condvar.wait_while(&mut lot_flag.lock(), |set| !*set)),
        ),
        ("barrier", Box::new(|| _ = barrier.wait())),
        ("once", Box::new(|| once.wait())),
        ("mpsc", Box::new(move || _ = receiver.recv())),
        ("crossbeam", Box::new(move || _ = beam_receiver.recv())),
        ("park", Box::new(|| thread::park_timeout(length))),
        (
            "join",
            Box::new(|| thread::spawn(move || thread::sleep(length)).join().unwrap()),
        ),
        ("pthread_cond", Box::new(|| await_news(0))),
    ];
    let (count, arrived) = (waits.len(), &AtomicUsize::new(0));
    thread::scope(|scope| {
        let waiters = waits.map(|(name, wait)| {
            let waiter = move || {
                arrived.fetch_add(1, SeqCst);
                wait_in(wait)
            };
            (name, spawn(scope, name, waiter))
        });
        poll_until(|| arrived.load(SeqCst) == count);
        thread::sleep(length);
        *flag.lock().unwrap() = true;
        condvar.notify_one();
        *lot_flag.lock() = true;
        lot_condvar.notify_one();
        barrier.wait();
        once.call_once(|| ());
        drop((sender, beam_sender));
        announce(0);
        for (name, waiter) in waiters {
            truth(name, waiter.join().unwrap().as_nanos());
        }
    });
}

/// 20,000 waits of a millisecond.
pub fn short_waits() {
    let _guard = record();
    let one_wait = |_| wait_in(|| thread::park_timeout(Duration::from_millis(1)));
    let threads = [(); 20].map(|()| thread::spawn(move || (0..1000).map(one_wait).sum()));
    let waited: [Duration; 20] = threads.map(|thread| thread.join().unwrap());
    truth("waited", waited.iter().sum::<Duration>().as_nanos());
}

/// Two threads on one core take 300,000 turns each, so that nearly every wait is a brief one.
pub fn ping_pong() {
    // SAFETY: a zeroed set is valid, and the calls only read and write it.
    unsafe {
        let mut cores = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        libc::sched_setaffinity(0, size_of_val(&cores), &cores);
    }
    let _guard = record();
    let (turn, waits) = (&AtomicU32::new(0), &AtomicUsize::new(0));
    let futex = |operation: i32, value: u32| {
        // SAFETY: the word outlives the call, and there is no timeout.
        unsafe { libc::syscall(libc::SYS_futex, turn.as_ptr(), operation, value, 0usize) };
    };
    let play = move |me: u32| {
        let mut lock = RawTurnLock {
            futex: &futex,
            waits,
        };
        for _ in 0..300_000 {
            lock.await_turn(turn, me);
            pass_turn(turn, 1 - me, &futex);
        }
    };
    thread::scope(|scope| {
        [0, 1]
            .map(|me| spawn(scope, "player", move || play(me)))
            .map(|it| it.join().unwrap())
    });
    truth("waits", waits.load(SeqCst));
}

/// Named so that its waits count as a lock's.
struct RawTurnLock<'a> {
    futex: &'a dyn Fn(i32, u32),
    waits: &'a AtomicUsize,
}

impl RawTurnLock<'_> {
    #[inline(never)]
    fn await_turn(&mut self, turn: &AtomicU32, me: u32) {
        while turn.load(SeqCst) != me {
            (self.futex)(libc::FUTEX_WAIT, 1 - me);
            self.waits.fetch_add(1, SeqCst);
        }
    }
}

#[inline(never)]
fn pass_turn(turn: &AtomicU32, to: u32, futex: &dyn Fn(i32, u32)) {
    turn.store(to, SeqCst);
    futex(libc::FUTEX_WAKE, 1);
    std::hint::black_box(());
}
