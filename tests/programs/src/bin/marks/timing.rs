//! Calls that time themselves. A mark's clock reads lie between those inside the call and those
//! around it, so however busy the machine is, the truth lies between the two.

use std::hint::black_box;
use std::time::{Duration, Instant};

use profiled::profiled;
use programs::{arg, truth};

/// Computes for at least this long, and gives the time that really passed.
pub fn take(duration: Duration) -> Duration {
    let start = Instant::now();
    loop {
        let passed = start.elapsed();
        if passed >= duration {
            return passed;
        }
    }
}

/// The result, and the time around it.
pub fn timed<T>(call: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (call(), start.elapsed())
}

pub fn bounds(field: &str, least: Duration, most: Duration) {
    truth(&format!("least_{field}"), least.as_nanos());
    truth(&format!("most_{field}"), most.as_nanos());
}

#[profiled]
fn work(duration: Duration) -> Duration {
    take(duration)
}

/// Arguments: the calls, the usual nanoseconds, every how many calls one is slow, and how slow.
pub fn durations() {
    let (calls, every): (usize, usize) = (arg(1), arg(3));
    let [usual, slow] = [arg(2), arg(4)].map(Duration::from_nanos);
    let (mut inside, mut around) = (Vec::with_capacity(calls), Vec::with_capacity(calls));
    for call in 1..=calls {
        let duration = if call % every == 0 { slow } else { usual };
        let (own, whole) = timed(|| work(duration));
        inside.push(own);
        around.push(whole);
    }
    inside.sort_unstable();
    around.sort_unstable();
    bounds("total_ns", inside.iter().sum(), around.iter().sum());
    bounds("max_ns", inside[calls - 1], around[calls - 1]);
    for percent in [50, 95, 99] {
        // Half a point of rank either way: a sample can't place a percentile more finely.
        let rank = calls * percent / 100;
        bounds(
            &format!("p{percent}_ns"),
            inside[rank - calls / 200],
            around[rank + calls / 200],
        );
    }
}

#[profiled]
#[inline(never)]
fn usually_fast(slow: Option<Duration>) -> Duration {
    slow.map_or(Duration::ZERO, take)
}

/// Ten million calls that take no time to speak of, but for a few. Arguments: every how many
/// thousand calls one is slow, and its nanoseconds.
pub fn rare_calls() {
    let (every, slow): (u32, _) = (arg(1), Duration::from_nanos(arg(2)));
    let (mut inside, mut around) = (Vec::new(), Vec::new());
    for batch in 1..=10_000 {
        let is_slow = |call| batch % every == 0 && call == 321;
        let call = |call| usually_fast(black_box(is_slow(call).then_some(slow)));
        let (own, whole) = timed(|| (0..1000).map(call).sum::<Duration>());
        inside.push(own);
        around.push(whole);
    }
    let [least, most] = [&inside, &around].map(|it| *it.iter().max().unwrap());
    bounds("max_ns", least, most);
    bounds("total_ns", inside.iter().sum(), around.iter().sum());
}

#[profiled]
#[inline(never)]
fn seldom_sleeps(sleeps: bool) {
    if sleeps {
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// A hot mark, of whose calls one sleeps. The thread also sleeps between two calls.
pub fn rare_sleep() {
    let burst = || (0..3_000_000).for_each(|_| seldom_sleeps(black_box(false)));
    let (_, before) = timed(burst);
    let (_, asleep) = timed(|| seldom_sleeps(true));
    let (_, between) = timed(burst);
    std::thread::sleep(Duration::from_secs(2));
    let (_, after) = timed(burst);
    let most = before + asleep + between + after;
    bounds("total_ns", Duration::from_secs(1), most);
    bounds("max_ns", Duration::from_secs(1), most);
    let name = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("comm"));
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let names: Vec<_> = tasks
        .flat_map(name)
        .map(|it| it.trim().to_owned())
        .collect();
    truth("threads", names.join(","));
}

#[profiled]
fn descend(depth: u32) -> Duration {
    let step = || {
        take(Duration::from_micros(200));
        if depth > 1 {
            through_another(depth - 1);
        }
    };
    timed(step).1
}

#[profiled]
fn through_another(depth: u32) {
    descend(depth);
}

pub fn recursion() {
    let (mut inside, mut around) = Default::default();
    for _ in 0..50 {
        let (own, whole) = timed(|| descend(20));
        inside += own;
        around += whole;
    }
    bounds("total_ns", inside, around);
}
