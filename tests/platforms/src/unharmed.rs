//! Uses each macro, and checks that the program's results are its own. It runs on any target.

use std::task::{Context, Poll, Waker};

use profiled::{Labeled, profiled};

#[profiled]
fn double(n: u32) -> u32 {
    profiled::label!("n", n);
    profiled::mark!("inner");
    std::hint::black_box(vec![n; 2]).iter().sum()
}

#[profiled(cpu, files = false, quiet)]
fn triple(n: u32) -> u32 {
    3 * n
}

#[profiled]
async fn later(n: u32) -> u32 {
    n + 1
}

#[profiled("all,files=off,quiet")]
fn main() {
    profiled::profile!("mem,files=off,quiet");
    let guard = profiled::start("cpu,time,files=off,quiet").unwrap();
    assert!(profiled::start("cpus").is_err());
    assert_eq!(double(triple(7)), 42);
    let future = std::pin::pin!(later(1).labeled("key", "value"));
    assert_eq!(
        future.poll(&mut Context::from_waker(Waker::noop())),
        Poll::Ready(2)
    );
    assert!(guard.finish().unwrap().paths().is_empty());
}
