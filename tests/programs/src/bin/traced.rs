//! Workloads whose timeline is known. Arguments: the scenario, the spec, and for some a count.

use std::hint::black_box;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use profiled::profiled;
use programs::{arg, burn, truth};

#[global_allocator]
static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);

fn main() {
    let guard = profiled::start(arg::<String>(1)).unwrap();
    programs::scenarios!(
        nests, naps, works, floods, paces, cramped, exits, hangs, tasks, churns
    );
    truth("worked", true);
    drop(guard);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    truth("peak_kib", peak.unwrap().trim_end_matches("kB").trim());
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
    let thread = thread::Builder::new().name(name.into());
    thread.spawn(work).unwrap()
}

#[profiled]
fn leaf() {
    black_box(());
}

#[profiled]
fn branch() {
    leaf();
    profiled::mark!("rest");
    leaf();
}

#[profiled]
fn recurse(depth: u32) {
    if depth > 1 {
        recurse(depth - 1);
    }
}

#[profiled]
fn first() {}

#[profiled]
fn last() {}

#[profiled]
fn nap() {
    thread::sleep(Duration::from_millis(50));
}

fn naps() {
    (0..arg::<u32>(2)).for_each(|_| nap());
}

fn nests() {
    let workers =
        ["one", "\"two\" <é>"].map(|name| spawn(name, || (0..100).for_each(|_| branch())));
    workers.into_iter().for_each(|it| it.join().unwrap());
    recurse(50);
    let start = Instant::now();
    nap();
    truth("nap_ns", start.elapsed().as_nanos());
}

/// No marks: it computes, holds 64 MiB, and makes a thread wait for a lock.
fn works() {
    static LOCK: Mutex<()> = Mutex::new(());
    let (memory, held) = (black_box(vec![1_u8; 64 << 20]), LOCK.lock().unwrap());
    let started = Arc::new(Barrier::new(2));
    let theirs = started.clone();
    let waiter = spawn("waiter", move || {
        theirs.wait();
        queue_up(&LOCK);
    });
    started.wait();
    compute();
    drop(held);
    waiter.join().unwrap();
    drop(memory);
}

#[inline(never)]
fn compute() {
    burn(Duration::from_millis(1200));
}

#[inline(never)]
fn queue_up(lock: &Mutex<()>) {
    let start = Instant::now();
    drop(lock.lock());
    truth("wait_ns", start.elapsed().as_nanos());
}

/// `first`, that many calls of `leaf` as fast as they go, and `last`: all inside one call.
#[profiled]
fn floods() {
    first();
    (0..arg::<u64>(2)).for_each(|_| leaf());
    // Whatever was dropped to keep up, there is room again for the last call.
    thread::sleep(Duration::from_millis(300));
    last();
}

/// The same, slowly enough that none may be lost.
#[profiled]
fn paces() {
    first();
    for call in 0..arg::<u64>(2) {
        leaf();
        if call % 100 == 0 {
            thread::sleep(Duration::from_millis(1));
        }
    }
    last();
}

/// The same, where no file may pass 1 MB.
fn cramped() {
    let limit = libc::rlimit {
        rlim_cur: 1_000_000,
        rlim_max: 1_000_000,
    };
    // SAFETY: the call only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
    paces();
}

#[profiled]
fn exits() {
    paces();
    std::process::exit(3);
}

#[profiled]
fn hangs() {
    loop {
        paces();
    }
}

/// That many threads, one after another, each with one call.
fn churns() {
    for number in 0..arg::<u32>(2) {
        spawn(&format!("brief {number}"), leaf).join().unwrap();
    }
}

/// That many requests, all in flight at once.
fn tasks() {
    let count = arg(2);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(4).enable_time().build().unwrap();
    let all_begun = Arc::new(tokio::sync::Barrier::new(count));
    let requests: Vec<_> = (0..count)
        .map(|_| runtime.spawn(request(all_begun.clone())))
        .collect();
    for request in requests {
        runtime.block_on(request).unwrap();
    }
}

#[profiled]
async fn request(all_begun: Arc<tokio::sync::Barrier>) {
    all_begun.wait().await;
    for _ in 0..3 {
        query().await;
        branch();
    }
}

#[profiled]
async fn query() {
    tokio::time::sleep(Duration::from_millis(2)).await;
}
