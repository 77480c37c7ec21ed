//! Futures whose elapsed and busy times are known.

use std::cell::Cell;
use std::future::pending;
use std::hint::black_box;
use std::pin::Pin;
use std::thread;
use std::time::Duration;

use profiled::{Labeled, mark, profiled};
use programs::executor::{pause, poll};
use programs::truth;

use crate::timing::{bounds, take, timed};

const STEP: Duration = Duration::from_millis(2);

/// Three busy polls, which add their time to `busy`.
async fn steps(busy: &Cell<Duration>) {
    for step in 0..3 {
        if step > 0 {
            pause().await;
        }
        busy.set(busy.get() + take(STEP));
    }
}

/// Polls `polls` times with waits between, drops the future, and reports the bounds of its times.
/// The wait before the first poll must not count.
fn drive(
    polls: u32,
    start: impl for<'a> Fn(&'a Cell<Duration>) -> Pin<Box<dyn Future<Output = ()> + 'a>>,
) {
    let busy = Cell::default();
    let (mut in_polls, mut waited, mut whole): (Duration, Duration, Duration) = Default::default();
    for _ in 0..10 {
        let mut future = start(&busy);
        thread::sleep(5 * STEP);
        let run = || {
            for _ in 0..polls {
                let (state, around) = timed(|| poll(future.as_mut()));
                in_polls += around;
                if state.is_pending() {
                    waited += timed(|| thread::sleep(3 * STEP)).1;
                }
            }
            drop(future);
        };
        whole += timed(run).1;
    }
    bounds("busy_ns", busy.get(), in_polls);
    bounds("total_ns", busy.get() + waited, whole);
}

#[profiled(name = "task")]
async fn task(busy: &Cell<Duration>) {
    steps(busy).await;
}

pub fn elapsed_and_busy() {
    drive(3, |busy| Box::pin(task(busy)));
}

pub fn cancelled() {
    drive(2, |busy| Box::pin(task(busy)));
    drop(task(&Cell::default()));
}

#[profiled(name = "task")]
fn opaque(busy: &Cell<Duration>) -> impl Future<Output = ()> {
    steps(busy)
}

#[profiled(name = "task")]
fn returns_early(busy: &Cell<Duration>) -> Pin<Box<dyn Future<Output = ()> + '_>> {
    if black_box(true) {
        return Box::pin(steps(busy));
    }
    Box::pin(pending())
}

#[async_trait::async_trait(?Send)]
trait Boxed {
    async fn run(&self, busy: &Cell<Duration>);
}

trait Native {
    async fn run(&self, busy: &Cell<Duration>);
}

#[async_trait::async_trait(?Send)]
impl Boxed for u8 {
    #[profiled(name = "task")]
    async fn run(&self, busy: &Cell<Duration>) {
        black_box(self);
        steps(busy).await;
    }
}

#[profiled]
#[async_trait::async_trait(?Send)]
impl Boxed for u16 {
    #[profiled(name = "task")]
    async fn run(&self, busy: &Cell<Duration>) {
        black_box(self);
        steps(busy).await;
    }
}

impl Native for () {
    #[profiled(name = "task")]
    async fn run(&self, busy: &Cell<Duration>) {
        steps(busy).await;
    }
}

/// The argument names the way in which a function gives its future.
pub fn returned() {
    match &*programs::arg::<String>(1) {
        "opaque" => drive(3, |busy| Box::pin(opaque(busy))),
        "boxed" => drive(3, returns_early),
        "async_trait_first" => drive(3, |busy| 0_u8.run(busy)),
        "async_trait_last" => drive(3, |busy| 0_u16.run(busy)),
        _ => drive(3, |busy| Box::pin(().run(busy))),
    }
}

#[profiled]
async fn request() {
    for _ in 0..5 {
        mark!("across_await");
        tokio::task::yield_now().await;
    }
}

/// Tasks that a work-stealing runtime moves between threads.
pub fn migrating() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(4)
        .build()
        .unwrap();
    let tasks: Vec<_> = (0..1000).map(|_| runtime.spawn(request())).collect();
    for task in tasks {
        runtime.block_on(task).unwrap();
    }
}

macro_rules! large {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        async fn $name(seed: u8) {
            let buffer = [seed; 10_000];
            pause().await;
            black_box(&buffer);
        }
    };
}

large!(plain);
large!(
    #[profiled]
    marked
);
large!(
    #[profiled(cpu, max_allocs = 0)]
    with_everything
);

pub fn sizes() {
    fn size(future: impl Future + Send) -> usize {
        size_of_val(&future)
    }
    truth("plain", size(plain(0)));
    truth("marked", size(marked(0)));
    truth("labeled", size(plain(0).labeled("key", "value")));
    truth("with_everything", size(with_everything(0)));
}
