//! Work under labels. Each label has a function of its own, so a sample's stack tells which label
//! it should have.

use std::hint::black_box;
use std::pin::pin;
use std::time::Duration;

use profiled::{Labeled, label, profiled};
use programs::executor::{pause, poll};
use programs::{arg, burn, spin, thread_cpu};

const CPU: Duration = Duration::from_millis(1500);

#[inline(never)]
fn for_red(rounds: u64) {
    spin(rounds);
    black_box(Box::new([1_u8; 8]));
}

#[inline(never)]
fn for_blue(rounds: u64) {
    spin(rounds);
    black_box(Box::new([2_u8; 16]));
}

#[inline(never)]
fn for_nobody(rounds: u64) {
    spin(rounds);
    black_box(Box::new([3_u8; 32]));
}

fn for_a_while(mut round: impl FnMut()) {
    let start = thread_cpu();
    while thread_cpu() - start < CPU {
        (0..20).for_each(|_| round());
    }
}

/// The argument is about how many nanoseconds pass between switches.
pub fn tenants() {
    let rounds = arg(1);
    label!("zone", 7);
    for_a_while(|| {
        {
            label!("tenant", "red");
            for_red(rounds);
            {
                label!("tenant", String::from("blue"));
                for_blue(rounds);
            }
            for_red(rounds);
        }
        for_nobody(rounds);
    });
}

async fn forever(work: fn(u64)) {
    loop {
        work(20_000);
        pause().await;
    }
}

#[profiled]
async fn red_task() {
    label!("tenant", "red");
    forever(for_red).await;
}

fn alternate(red: impl Future, blue: impl Future) {
    let (mut red, mut blue) = (pin!(red), pin!(blue));
    for_a_while(|| {
        let _ = poll(red.as_mut());
        let _ = poll(blue.as_mut());
        for_nobody(20_000);
    });
}

/// Two futures on one thread, each holding its label across awaits.
pub fn overlapping() {
    alternate(red_task(), forever(for_blue).labeled("tenant", "blue"));
}

/// The same, in futures that nothing wraps.
pub fn unwrapped() {
    let task = async |tenant, work| {
        label!("tenant", tenant);
        forever(work).await;
    };
    alternate(task("red", for_red as fn(u64)), task("blue", for_blue));
}

#[profiled]
#[inline(always)]
fn outer() {
    programs::truth("outer_ns", burn(CPU / 3).as_nanos());
    inner();
}

#[profiled]
#[inline(always)]
fn inner() {
    programs::truth("inner_ns", burn(CPU * 2 / 3).as_nanos());
    black_box(Vec::<u8>::with_capacity(12_345));
}

pub fn inlined() {
    outer();
}

/// One key has endless values, and then others come.
pub fn many_values() {
    for request in 0..30_000 {
        label!("request", request);
    }
    for route in 0..300 {
        label!("request", format_args!("late-{route}"));
        label!("route", route);
        for_red(0);
    }
}

/// Nothing records, so no value is formatted and nothing is allocated.
pub fn idle_labels() {
    struct Unformatted;
    impl std::fmt::Display for Unformatted {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("a label was formatted")
        }
    }
    // SAFETY: it only reads the allocator's statistics.
    let allocated = || unsafe { libc::mallinfo2().uordblks };
    let before = allocated();
    label!("tenant", Unformatted);
    programs::executor::block_on(pause().labeled("route", Unformatted));
    programs::truth("allocated", allocated() - before);
}
