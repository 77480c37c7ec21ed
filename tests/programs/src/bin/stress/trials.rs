//! The trials. Each gives a result that depends on its input alone.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Condvar, Mutex, RwLock, mpsc};
use std::task::{Context, Poll, Waker};
use std::{io, panic, thread};

use fastrand::Rng;
use profiled::{Labeled, label, mark, profiled};

use crate::watchdog::{Planned, was_stopped};
use crate::{library, processes, subjects};

pub type Trial = (&'static str, fn(u64) -> u64);

pub const TRIALS: [Trial; 20] = [
    ("computing", computing),
    ("allocating", allocating),
    ("panics", panics),
    ("backtraces", backtraces),
    ("threads", threads),
    ("small_stacks", small_stacks),
    ("locks", locks),
    ("sleeping", sleeping),
    ("futures", futures),
    ("loading", library::loading),
    ("foreign_stacks", library::foreign_stacks),
    ("handlers", library::handlers),
    ("odd_threads", library::odd_threads),
    ("forks", processes::forks),
    ("execs", processes::execs),
    ("descriptors", processes::descriptors),
    ("dispositions", processes::dispositions),
    ("endings", subjects::endings),
    ("hosts", subjects::hosts),
    ("recursion", recursion),
];

pub fn digest(state: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(state, |state, &byte| {
        (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[profiled]
fn step(state: u64, sum: f64) -> (u64, f64) {
    (
        digest(state, &sum.to_le_bytes()),
        (sum + (state >> 40) as f64).sqrt(),
    )
}

/// Integer and floating registers and `errno` must come through every interruption.
#[profiled]
pub fn computing(input: u64) -> u64 {
    // SAFETY: libc gives the thread's own `errno`.
    let errno = unsafe { Cell::from_mut(&mut *libc::__errno_location()) };
    let (mut state, mut sum) = (input, 1.0);
    for round in 0..200 {
        errno.set(round);
        label!("round", round % 16);
        for _ in 0..100 {
            (state, sum) = step(state, sum);
        }
        state ^= black_box(errno).get() as u64;
    }
    state
}

/// Blocks of all sizes keep their contents, and some are freed on another thread.
#[profiled]
fn allocating(input: u64) -> u64 {
    static HANDED_ON: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    let (mut rng, mut blocks, mut state) = (Rng::with_seed(input), vec![Vec::new(); 64], input);
    for _ in 0..1000 {
        let (block, bits) = (&mut blocks[rng.usize(..64)], rng.u32(..19));
        state = digest(state, &block[block.len().saturating_sub(8)..]);
        match rng.u8(..3) {
            0 => *block = vec![rng.u8(..2); rng.usize(..=1 << bits)],
            1 => block.resize(rng.usize(..=1 << bits), rng.u8(..)),
            _ => block.shrink_to_fit(),
        }
    }
    assert!(black_box(&mut blocks[0]).try_reserve(1 << 60).is_err());
    *HANDED_ON.lock().unwrap() = blocks;
    state
}

/// Nearly every allocation has a deep stack that no other has had.
fn recursion(input: u64) -> u64 {
    #[inline(never)]
    fn branch<const SIDE: u64>(depth: u32, rng: &mut Rng) -> u64 {
        let scope = black_box(Vec::<u8>::with_capacity(2048));
        let below = match depth {
            0 => 0,
            _ if rng.bool() => branch::<0>(depth - 1, rng),
            _ => branch::<1>(depth - 1, rng),
        };
        black_box(below).rotate_left(1) ^ SIDE ^ scope.capacity() as u64
    }
    let mut rng = Rng::new();
    (0..100).for_each(|_| _ = black_box(branch::<0>(100, &mut rng)));
    branch::<0>(100, &mut Rng::with_seed(input))
}

struct AddOnDrop<'a>(&'a Cell<u64>, u64);

impl Drop for AddOnDrop<'_> {
    fn drop(&mut self) {
        mark!("unwinding");
        self.0
            .set(digest(self.0.get(), self.1.to_string().as_bytes()));
    }
}

#[profiled]
#[inline(never)]
fn descend(depth: u64, state: &Cell<u64>, bottom: &dyn Fn()) {
    let _on_the_way_up = AddOnDrop(state, depth);
    if depth == 0 {
        bottom()
    } else {
        descend(depth - 1, state, bottom)
    }
}

fn panics(input: u64) -> u64 {
    let (state, _loader) = (Cell::new(input), library::LOADER.read());
    for _ in 0..20 {
        let depth = state.get() % 40;
        let fall = || descend(depth, &state, &|| panic::panic_any(Planned(depth)));
        let payload = panic::catch_unwind(panic::AssertUnwindSafe(fall)).unwrap_err();
        state.set(state.get() ^ payload.downcast::<Planned>().unwrap().0);
    }
    state.get()
}

fn backtraces(input: u64) -> u64 {
    let (state, _loader) = (Cell::new(input), library::LOADER.read());
    descend(input % 40, &state, &|| {
        let stack = Backtrace::force_capture().to_string();
        state.set(state.get() ^ stack.matches("trials::descend").count() as u64);
    });
    state.get()
}

/// Allocates and runs marks as its thread exits.
struct Farewell(Arc<AtomicU64>, u64);

impl Drop for Farewell {
    fn drop(&mut self) {
        label!("phase", "exit");
        let block = black_box(vec![self.1 as u8; 200_000]);
        self.0.fetch_add(step(self.1, block[99].into()).0, Relaxed);
    }
}

fn threads(input: u64) -> u64 {
    thread_local!(static FAREWELL: RefCell<Option<Farewell>> = const { RefCell::new(None) });
    let (sum, _loader) = (Arc::new(AtomicU64::new(0)), library::LOADER.read());
    let spawn = |number: u64| {
        let farewell = Farewell(sum.clone(), input ^ number);
        let work = move || {
            FAREWELL.set(Some(farewell));
            programs::spin(number * 20_000);
        };
        thread::Builder::new()
            .name(format!("brief {number} é"))
            .spawn(work)
            .unwrap()
    };
    let spawned: Vec<_> = (0..12).map(spawn).collect();
    spawned.into_iter().for_each(|it| it.join().unwrap());
    sum.load(Relaxed)
}

/// One thread has little stack, and the other is deeper in its own than any profile goes.
fn small_stacks(input: u64) -> u64 {
    let on_stack = |bytes, depth| {
        let work = move || {
            let state = Cell::new(input);
            descend(depth, &state, &|| state.set(computing(input)));
            state.get()
        };
        thread::Builder::new()
            .stack_size(bytes)
            .spawn(work)
            .unwrap()
            .join()
            .unwrap()
    };
    on_stack(32 << 10, 10) ^ on_stack(8 << 20, 5000)
}

#[profiled]
fn locks(input: u64) -> u64 {
    const THREADS: u64 = 4;
    let (mutex, rwlock, parked) = (Mutex::new(0), RwLock::new(0), parking_lot::Mutex::new(0));
    let (turn, changed, barrier) = (
        Mutex::new(0),
        Condvar::new(),
        Barrier::new(THREADS as usize),
    );
    let (sender, receiver) = mpsc::sync_channel(1);
    let add = |sum: &mut u64, amount: u64| {
        let before = *sum;
        thread::yield_now();
        *sum = before.wrapping_add(amount);
    };
    let contend = |number| {
        barrier.wait();
        for round in 0..10 {
            add(&mut mutex.lock().unwrap(), input ^ round);
            add(&mut rwlock.write().unwrap(), number);
            add(&mut parked.lock(), round);
            black_box(*rwlock.read().unwrap());
            let mut turn = changed
                .wait_while(turn.lock().unwrap(), |it| *it % THREADS != number)
                .unwrap();
            sender.send(*turn ^ number).unwrap();
            *turn += 1;
            changed.notify_all();
        }
    };
    let order = thread::scope(|scope| {
        (0..THREADS).for_each(|number| drop(scope.spawn(move || contend(number))));
        receiver
            .iter()
            .take(10 * THREADS as usize)
            .fold(input, |state, it| step(state ^ it, 0.0).0)
    });
    order ^ mutex.into_inner().unwrap() ^ rwlock.into_inner().unwrap() ^ parked.into_inner()
}

/// No system call fails with `EINTR`, and none ends short.
fn sleeping(input: u64) -> u64 {
    let (mut reader, mut writer) = io::pipe().unwrap();
    let (mut state, mut buffer) = (input, vec![0; 1 << 20]);
    for _ in 0..5 {
        programs::spin(200_000);
        let mut wanted = libc::pollfd {
            fd: reader.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        let pause = libc::timespec {
            tv_sec: 0,
            tv_nsec: 100_000,
        };
        // SAFETY: the pointers are to live values, or null where that is allowed.
        let results = unsafe {
            [
                libc::poll(&mut wanted, 1, 1),
                libc::nanosleep(&pause, std::ptr::null_mut()),
            ]
        };
        let read = std::fs::File::open("/dev/zero")
            .unwrap()
            .read(&mut buffer)
            .unwrap();
        writer.write_all(b"x").unwrap();
        reader.read_exact(&mut [0]).unwrap();
        assert_eq!(
            results,
            [0, 0],
            "poll or nanosleep: {}",
            io::Error::last_os_error()
        );
        assert!(
            read == buffer.len() || was_stopped(),
            "a read of {read} bytes"
        );
        state = digest(state, &buffer[..8]);
    }
    state
}

async fn yield_once() {
    let mut polled = false;
    let poll = |_: &mut Context<'_>| {
        if std::mem::replace(&mut polled, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    };
    std::future::poll_fn(poll).await;
}

#[profiled]
async fn task(mut state: u64) -> u64 {
    for round in 0..state % 8 {
        label!("round", round);
        mark!("awaiting");
        yield_once().await;
        state = step(state, 0.0).0;
    }
    state
}

/// Futures take turns at random, and some are dropped unfinished.
pub fn futures(input: u64) -> u64 {
    type Task = Pin<Box<dyn Future<Output = u64>>>;
    let (mut rng, mut state) = (Rng::with_seed(input), input);
    let new = |number| Box::pin(task(input ^ number).labeled("task", number)) as Task;
    let mut tasks: Vec<_> = (0..100).map(new).collect();
    while tasks.len() > 10 {
        let at = rng.usize(..tasks.len());
        if let Poll::Ready(result) = tasks[at]
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            state = state.rotate_left(1) ^ result;
            drop(tasks.swap_remove(at));
        }
    }
    state
}
