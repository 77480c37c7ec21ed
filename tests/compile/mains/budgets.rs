//! Tests that must pass or fail by their names, all running at once.

#[path = "../../programs/src/executor.rs"]
mod executor;

use std::hint::black_box;
use std::pin::pin;
use std::sync::Barrier;

use executor::{block_on, pause, poll};
use profiled::profiled;

#[cfg(wrapper)]
#[global_allocator]
static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);

fn allocate(bytes: usize) {
    black_box(Vec::<u8>::with_capacity(bytes));
}

#[test]
fn pass_while_another_thread_allocates() {
    #[profiled(max_allocs = 0)]
    fn frugal(barrier: &Barrier) {
        barrier.wait();
        barrier.wait();
    }
    let barrier = Barrier::new(2);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            barrier.wait();
            (0..10_000).for_each(|_| allocate(100));
            barrier.wait();
        });
        frugal(&barrier);
    });
}

#[test]
#[should_panic = "app::pass_by_naming_the_caller_of_deep_library_code"]
#[profiled(max_allocs = 0)]
fn pass_by_naming_the_caller_of_deep_library_code() {
    black_box(format!("{:#?}", Some(black_box(1))));
}

#[test]
#[profiled(max_allocs = 1000, max_bytes = 100_000)]
fn pass_exactly_at_the_limits() {
    (0..1000).for_each(|_| allocate(100));
}

#[profiled(max_allocs = 999)]
#[test]
fn fail_by_one_allocation() {
    (0..1000).for_each(|_| allocate(100));
}

#[test]
#[profiled(max_bytes = "1KiB")]
fn fail_by_one_byte() {
    allocate(1025);
}

#[profiled(max_allocs = 1)]
fn once() {
    allocate(1);
}

#[test]
#[profiled(max_allocs = 3)]
fn pass_when_nested() {
    (0..3).for_each(|_| once());
}

#[test]
#[profiled(max_allocs = 2)]
fn fail_by_the_allocations_of_inner_budgets() {
    (0..3).for_each(|_| once());
}

#[profiled(max_allocs = 2)]
async fn each_poll_allocates(polls: u32) {
    for _ in 0..polls {
        allocate(1);
        pause().await;
    }
}

#[test]
fn pass_in_spite_of_allocations_between_polls() {
    let mut future = pin!(each_poll_allocates(2));
    while poll(future.as_mut()).is_pending() {
        allocate(1);
    }
}

#[test]
fn fail_by_the_sum_of_the_polls() {
    block_on(each_poll_allocates(3));
}

#[test]
#[should_panic = "its own panic"]
#[profiled(max_allocs = 0)]
fn pass_on_a_panic_of_the_body() {
    allocate(1);
    panic!("its own panic");
}
