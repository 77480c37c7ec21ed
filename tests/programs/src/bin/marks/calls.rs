//! Calls whose number, names and allocations are known.

use std::fmt;
use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use profiled::{mark, profiled};
use programs::{arg, truth};

#[profiled]
fn counted() {
    black_box(());
}

struct CallsOnDrop;

impl Drop for CallsOnDrop {
    fn drop(&mut self) {
        counted();
    }
}

/// Threads that exit, also calling from a destructor, and one that is still alive at the end.
pub fn exited_threads() {
    thread_local!(static LAST: CallsOnDrop = const { CallsOnDrop });
    let mut total = 0;
    for wave in 0..50 {
        let counts = [1, 63, 1000 + wave, 100_003];
        total += counts.iter().sum::<u64>() + counts.len() as u64;
        let threads = counts.map(|count| {
            thread::spawn(move || {
                LAST.with(|_| ());
                (0..count).for_each(|_| counted());
            })
        });
        threads.into_iter().for_each(|it| it.join().unwrap());
    }
    static DONE: Barrier = Barrier::new(2);
    thread::spawn(|| {
        (0..777_777).for_each(|_| counted());
        DONE.wait();
        DONE.wait();
    });
    DONE.wait();
    truth("calls", total + 777_777);
}

struct Parser<T>(T);

#[profiled]
impl<T> Parser<T> {
    fn parse(&self) {}

    #[profiled(name = "re\"named\n")]
    fn renamed(&self) {}

    #[profiled(skip)]
    fn skipped(&self) {}

    const fn constant(&self) {}
}

#[profiled]
impl fmt::Display for Parser<u8> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

#[profiled]
mod outer {
    pub mod inner {
        pub async fn main() {}
    }

    #[profiled(skip)]
    pub fn skipped() {}
}

pub fn names() {
    mark!();
    Parser(1).parse();
    Parser("").parse();
    Parser(1).renamed();
    Parser(1).skipped();
    Parser(1).constant();
    black_box(Parser(1).to_string());
    programs::executor::block_on(outer::inner::main());
    outer::skipped();
    for _ in 0..3 {
        mark!("block");
    }
}

#[profiled]
fn allocates_twice() {
    black_box(Vec::<u8>::with_capacity(100));
    allocates_once();
}

#[profiled]
fn allocates_once() {
    black_box(Box::new([0_u8; 24]));
}

pub fn allocations() {
    for _ in 0..arg::<u64>(1) {
        allocates_twice();
        counted();
        black_box(Box::new(1));
    }
}

#[profiled]
fn fails() {
    std::panic::resume_unwind(Box::new(()));
}

pub fn panics() {
    let fail = || (0..100).for_each(|_| assert!(std::panic::catch_unwind(fails).is_err()));
    truth("most_total_ns", crate::timing::timed(fail).1.as_nanos());
    thread::sleep(std::time::Duration::from_millis(300));
}

/// Calls the macro `$each` with `$name` and each digit.
macro_rules! digits {
    ($each:ident, $name:expr) => { digits!($each, $name, 0 1 2 3 4 5 6 7 8 9) };
    ($each:ident, $name:expr, $($digit:literal)*) => { $({ $each!(concat!($name, $digit)); })* };
}

macro_rules! ten_marks {
    ($name:expr) => {
        digits!(mark, $name)
    };
}

/// A hundred marks with different names.
#[inline(never)]
fn many_marks() {
    digits!(ten_marks, "mark ");
}

/// The memory that 200 live threads take, which each run one mark, or all of them.
pub fn idle_marks() {
    fn resident() -> u64 {
        let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
        let anonymous = rollup
            .lines()
            .find_map(|line| line.strip_prefix("Anonymous:"));
        anonymous
            .unwrap()
            .trim_end_matches("kB")
            .trim()
            .parse::<u64>()
            .unwrap()
            * 1024
    }
    const THREADS: usize = 200;
    let who: String = arg(1);
    if who != "nobody" {
        many_marks();
    }
    let barrier = Barrier::new(THREADS + 1);
    let before = resident();
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                counted();
                if who == "everybody" {
                    many_marks();
                }
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        truth(
            "bytes_a_thread",
            resident().saturating_sub(before) / THREADS as u64,
        );
        barrier.wait();
    });
}

/// Tells the bytes that a mark adds to a frame, and then recurses as deep as the argument says.
pub fn frames() {
    thread_local!(static DEEPEST: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    #[inline(never)]
    fn plain(depth: u32) -> u32 {
        match depth {
            0 => note_depth(),
            _ => black_box(plain(depth - 1)) + 1,
        }
    }
    #[profiled]
    #[inline(never)]
    fn marked(depth: u32) -> u32 {
        match depth {
            0 => note_depth(),
            _ => black_box(marked(depth - 1)) + 1,
        }
    }
    #[inline(never)]
    fn note_depth() -> u32 {
        let local = 0_u8;
        DEEPEST.set(std::ptr::from_ref(black_box(&local)).addr());
        black_box(0)
    }
    let frame = |recurse: fn(u32) -> u32| {
        let [shallow, deep] = [1, 1001].map(|depth| {
            black_box(recurse)(depth);
            DEEPEST.get()
        });
        (shallow - deep + 500) / 1000
    };
    programs::truth("added_bytes", frame(marked) - frame(plain));
    let (depth, thread) = (programs::arg(1), std::thread::Builder::new());
    let deep = thread.stack_size(8 << 20).spawn(move || marked(depth));
    deep.unwrap().join().unwrap();
}
