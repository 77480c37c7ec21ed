//! Functions and call sites that own a recording.

use std::hint::black_box;
use std::pin::pin;
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fs, thread};

use profiled::{profile, profiled};
use programs::{truth, wait_for_test};

fn files() -> usize {
    fs::read_dir(".").unwrap().count()
}

#[inline(never)]
fn allocate(bytes: usize) {
    black_box(Vec::<u8>::with_capacity(bytes));
}

#[profiled(mem, time = "time.json", rate = 1, checkpoint = "100ms")]
#[inline(never)]
fn step(depth: u32) {
    allocate(100);
    if depth > 0 {
        step(depth - 1);
    }
}

pub fn hot() {
    truth("files_before", files());
    step(2);
    truth("files_after", files());
    wait_for_test();
    for _ in 0..10_000 {
        step(0);
        allocate(7);
    }
    programs::work_until_test();
    step(0);
}

pub fn concurrent() {
    fn call(inside: &dyn Fn()) {
        profile!("mem:mem.pprof, rate=1, checkpoint=off");
        inside();
    }
    let barrier = Barrier::new(2);
    thread::scope(|scope| {
        scope.spawn(|| call(&|| (0..2).for_each(|_| _ = barrier.wait())));
        barrier.wait();
        call(&|| allocate(1000));
        truth("files_while_one_runs", files());
        barrier.wait();
    });
    truth("files_after", files());
}

#[profiled("mem:own.pprof, rate=1, scope=thread; mem:all.pprof, rate=1")]
pub fn by_thread() {
    allocate(1000);
    thread::spawn(|| allocate(30)).join().unwrap();
}

pub fn awaited() {
    #[profiled(mem = "mem.pprof", rate = 1, scope = "thread", checkpoint = "off")]
    async fn task() {
        let mut polls = 0;
        std::future::poll_fn(|_| {
            allocate(1000);
            polls += 1;
            if polls < 3 {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
    }
    fn sendable<T: Send>(value: T) -> T {
        value
    }
    let mut task = pin!(sendable(task()));
    while task
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_pending()
    {
        allocate(30);
        truth("files_while_pending", files());
        thread::sleep(Duration::from_millis(1));
    }
    truth("files_after", files());
}
