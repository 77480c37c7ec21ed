//! Programs that start and end recordings in every way. Argument 1 is usually the spec.

mod endings;
mod periods;
mod sites;
mod starts;

use std::hint::black_box;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);

fn main() {
    programs::scenarios!(
        endings::returns,
        endings::panics,
        endings::panics_past_its_own_hook,
        endings::exits,
        endings::exits_while_stderr_is_locked,
        endings::exits_while_another_thread_finishes,
        endings::serves,
        endings::cleans_up,
        endings::chains_handlers,
        endings::forks,
        endings::moves_away,
        endings::has_a_broken_stderr,
        endings::has_a_file_size_limit,
        periods::leaks_slowly,
        periods::fills_the_disk,
        periods::turns_often,
        periods::outgrows,
        periods::maps_too_much,
        sites::hot,
        sites::concurrent,
        sites::by_thread,
        sites::awaited,
        starts::only_links,
        starts::tries,
        starts::lenient,
        starts::twice,
        starts::overlaps,
        starts::restarts,
        starts::in_memory,
    );
}

/// Starts the spec in argument 1.
fn start() -> profiled::Guard {
    profiled::start(programs::arg::<String>(1)).unwrap()
}

/// Leaves a mark on every profile: 40 ms of CPU and one block of 16 MiB.
#[profiled::profiled]
#[inline(never)]
fn work() {
    // On a busy machine a thread that keeps reading its clock is preempted before each tick.
    let end = programs::thread_cpu() + Duration::from_millis(40);
    while programs::thread_cpu() < end {
        programs::spin(10_000_000);
    }
    black_box(Vec::<u8>::with_capacity(16 << 20));
}

/// The number after `field:` in `/proc/self/status`.
fn status(field: &str) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap().split_whitespace().next().unwrap().into()
}

fn descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Sets the largest file that this process may write.
fn limit_file_size(bytes: u64) {
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is valid.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
}
