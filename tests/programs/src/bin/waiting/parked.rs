//! Waits for something other than a lock.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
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
