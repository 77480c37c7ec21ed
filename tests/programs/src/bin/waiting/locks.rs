//! Contended locks.

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::lock_api;
use programs::{arg, plugin, record, spin, truth};

use crate::{poll_until, sleep_ms, spawn, timed};

const ROUNDS: u32 = 2;
const WAITERS: u32 = 3;

/// Runs its argument while it holds a lock.
type Locked<'a> = &'a (dyn Fn(&dyn Fn()) + Sync);

/// One holder keeps three waiters from the kind of lock that the last argument names.
pub fn contention() {
    fn holding<Guard>(_guard: Guard, work: &dyn Fn()) {
        work();
    }
    let _guard = record();
    match arg::<String>(2).as_str() {
        "mutex" => {
            let lock = Mutex::new(());
            let locked: Locked = &|work| holding(lock.lock(), work);
            contend(locked, locked);
        }
        "rwlock" => {
            let lock = RwLock::new(());
            contend(&|work| holding(lock.write(), work), &|work| {
                holding(lock.read(), work)
            });
        }
        "parking_lot_mutex" => {
            let lock = parking_lot::Mutex::new(());
            let locked: Locked = &|work| holding(lock.lock(), work);
            contend(locked, locked);
        }
        "parking_lot_rwlock" => {
            let lock = parking_lot::RwLock::new(());
            contend(&|work| holding(lock.write(), work), &|work| {
                holding(lock.read(), work)
            });
        }
        "parking_lot_reentrant" => {
            let lock = parking_lot::ReentrantMutex::new(());
            let locked: Locked = &|work| holding(lock.lock(), work);
            contend(locked, locked);
        }
        "dashmap" => {
            let map = dashmap::DashMap::<u8, ()>::from_iter([(1, ())]);
            contend(&|work| holding(map.get_mut(&1), work), &|work| {
                holding(map.get(&1), work)
            });
        }
        "sharded" => {
            let lock = crossbeam_utils::sync::ShardedLock::new(());
            contend(&|work| holding(lock.write(), work), &|work| {
                holding(lock.read(), work)
            });
        }
        "lock_api" => {
            let lock = lock_api::Mutex::<RawNappingMutex, ()>::new(());
            let locked: Locked = &|work| holding(lock.lock(), work);
            contend(locked, locked);
        }
        "pthread" => {
            let [lock, unlock] = [c"plugin_lock", c"plugin_unlock"].map(plugin::function);
            let locked: Locked = &|work| {
                lock(0);
                work();
                unlock(0);
            };
            contend(locked, locked);
        }
        other => panic!("no lock is called `{other}`"),
    }
}

/// A lock for `lock_api` that parks through std, as a channel does, and wakes nobody.
struct RawNappingMutex(AtomicBool);

// SAFETY: only the thread that set the flag has the lock.
unsafe impl lock_api::RawMutex for RawNappingMutex {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = lock_api::GuardSend;

    #[inline(never)]
    fn lock(&self) {
        while !self.try_lock() {
            thread::park_timeout(Duration::from_millis(50));
        }
    }

    fn try_lock(&self) -> bool {
        !self.0.swap(true, SeqCst)
    }

    unsafe fn unlock(&self) {
        self.0.store(false, SeqCst);
    }
}

/// Two idle workers, one on a condvar and one on a channel, wait all the while.
fn contend(as_holder: Locked, as_waiter: Locked) {
    let [held, arrived, served] = &[0; 3].map(AtomicU32::new);
    let (done, news) = &(Mutex::new(false), Condvar::new());
    let (sender, receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        spawn(scope, "idle", || {
            drop(news.wait_while(done.lock().unwrap(), |done| !*done))
        });
        spawn(scope, "idle", move || receiver.recv());
        let waiter = || {
            let one_round = |round| {
                poll_until(|| held.load(SeqCst) > round);
                arrived.fetch_add(1, SeqCst);
                let waited = want(as_waiter);
                served.fetch_add(1, SeqCst);
                waited
            };
            (0..ROUNDS).map(one_round).sum::<Duration>()
        };
        let waiters = [(); WAITERS as usize].map(|()| spawn(scope, "waiter", waiter));
        for round in 1..=ROUNDS {
            hold(as_holder, &|| {
                held.store(round, SeqCst);
                poll_until(|| arrived.load(SeqCst) == round * WAITERS);
                sleep_ms(600);
            });
            poll_until(|| served.load(SeqCst) == round * WAITERS);
        }
        let waited = waiters.map(|waiter| waiter.join().unwrap());
        truth("waited", waited.iter().sum::<Duration>().as_nanos());
        truth("waits", ROUNDS * WAITERS);
        *done.lock().unwrap() = true;
        news.notify_all();
        drop(sender);
    });
}

#[inline(never)]
fn hold(locked: Locked, work: &dyn Fn()) {
    locked(work);
    black_box(());
}

#[inline(never)]
fn want(locked: Locked) -> Duration {
    timed(|| locked(&|| ()))
}

/// A waiter and an idle worker are still waiting when the recording ends.
pub fn never_released() {
    static LOCK: Mutex<()> = Mutex::new(());
    static ARRIVED: AtomicU32 = AtomicU32::new(0);
    let guard = record();
    let (_held, (_sender, receiver)) = (LOCK.lock(), mpsc::channel::<()>());
    let start = |name: &str, wait: Box<dyn FnOnce() + Send>| {
        let thread = thread::Builder::new().name(name.into()).spawn(|| {
            ARRIVED.fetch_add(1, SeqCst);
            wait();
        });
        thread.unwrap();
    };
    start("waiter", Box::new(|| drop(LOCK.lock())));
    start("idle", Box::new(move || _ = receiver.recv()));
    poll_until(|| ARRIVED.load(SeqCst) == 2);
    truth("waited", timed(|| sleep_ms(2000)).as_nanos());
    drop(guard);
}

/// Threads that have no lock of their own fight over the profiler's, through all that takes one.
pub fn only_the_profilers_locks() {
    #[profiled::profiled]
    fn marked(round: u32) {
        profiled::label!("round", round);
        black_box(vec![1u8; 10_000]);
    }
    #[profiled::profiled(cpu, time, files = false, quiet)]
    fn owner(round: u32) {
        marked(round);
    }
    let guard = &record();
    let work = || {
        for round in 0..40 {
            let inner = profiled::start("cpu,mem,lock,block,wall,time,files=off,quiet").unwrap();
            thread::spawn(move || owner(round)).join().unwrap();
            guard.flush().unwrap();
            drop(inner);
        }
    };
    thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(work))));
}

/// Starts and stops recordings while other threads are in the middle of waits and allocations.
pub fn churn_recordings() {
    let (done, total) = &(AtomicBool::new(false), Mutex::new(0u64));
    let (sender, receiver) = mpsc::sync_channel::<Vec<u8>>(0);
    thread::scope(|scope| {
        let workers = [(); 3].map(|()| {
            let sender = sender.clone();
            scope.spawn(move || {
                let mut rounds = 0;
                while !done.load(SeqCst) {
                    let mut total = total.lock().unwrap();
                    *total += 1;
                    sender.send(vec![1; 3000]).unwrap();
                    rounds += 1;
                }
                rounds
            })
        });
        drop(sender);
        let receiver = scope.spawn(|| receiver.into_iter().count());
        for round in 0..300 {
            let _guard = record();
            spin(round % 20 * 50_000);
        }
        done.store(true, SeqCst);
        truth(
            "sent",
            workers.map(|it| it.join().unwrap()).iter().sum::<u64>(),
        );
        truth("received", receiver.join().unwrap());
        truth("counted", total.lock().unwrap());
    });
}
