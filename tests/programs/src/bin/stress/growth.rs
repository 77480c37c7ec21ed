//! What the process holds between rounds, and whether that grows.

use std::time::Duration;
use std::{fs, thread};

use crate::watchdog::fail;

/// Each resource, and by how much it may differ between early and late rounds.
const RESOURCES: [(&str, usize); 6] = [
    ("descriptors", 0),
    ("threads", 0),
    ("timers", 0),
    // libc keeps the stacks and arenas of threads that have exited.
    ("mappings", 100),
    ("heap KiB", 8 << 10),
    ("resident KiB", 32 << 10),
];
/// Fewer rounds than this say nothing of memory, as caches are still filling.
const ROUNDS_FOR_MEMORY: usize = 20;

type Held = [usize; RESOURCES.len()];

#[derive(Default)]
pub struct History(Vec<Held>);

/// Has libc give freed memory back. Left to itself, it keeps up to 64 MiB at the top of each
/// arena, which `malloc_trim` does not reach, and a leak could hide behind that.
pub fn keep_no_slack() {
    // SAFETY: `mallopt` takes any numbers.
    unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20) };
}

/// What the profiler's own heap has resident. It alone starts at a multiple of 16 GiB.
fn private_heap() -> usize {
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let is_start = |line: &str| {
        usize::from_str_radix(line.split('-').next().unwrap(), 16)
            .is_ok_and(|it| it % (1 << 34) == 0)
    };
    let resident = maps
        .lines()
        .skip_while(|it| !is_start(it))
        .find_map(|it| it.strip_prefix("Rss:"));
    resident.map_or(0, |it| {
        it.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
    })
}

fn look() -> Held {
    let entries = |path| fs::read_dir(path).unwrap().count();
    let text = |path| fs::read_to_string(path).unwrap();
    // SAFETY: neither call has preconditions.
    let heap = unsafe {
        libc::malloc_trim(0);
        libc::mallinfo2()
    };
    let status = text("/proc/self/status");
    let resident = status
        .split("RssAnon:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    [
        entries("/proc/self/fd"),
        entries("/proc/self/task"),
        text("/proc/self/timers").matches("ClockID:").count(),
        text("/proc/self/maps").lines().count(),
        (heap.uordblks + heap.hblkhd + private_heap()) >> 10,
        resident.unwrap().parse().unwrap(),
    ]
}

impl History {
    /// Takes the least of several looks, as a recording that lasts may be writing its files, or
    /// have yet to notice that a thread is gone.
    pub fn measure(&mut self) -> String {
        let mut least = look();
        for looks in 1..100 {
            let is_no_more = |last: &Held| {
                (0..last.len()).all(|at| RESOURCES[at].1 != 0 || least[at] <= last[at])
            };
            if looks > 4 && self.0.last().is_none_or(is_no_more) {
                break;
            }
            thread::sleep(Duration::from_millis(50));
            least
                .iter_mut()
                .zip(look())
                .for_each(|(least, now)| *least = now.min(*least));
        }
        self.0.push(least);
        let parts = RESOURCES
            .iter()
            .zip(least)
            .map(|((name, _), held)| format!("{held} {name}"));
        parts.collect::<Vec<_>>().join(", ")
    }

    /// A leak leaves every round of the last quarter above every round of the first half.
    pub fn judge(&self) {
        let rounds = self.0.len();
        let (early, late) = (
            &self.0[..rounds / 2],
            &self.0[rounds - (rounds / 4).max(2)..],
        );
        for (at, (name, slack)) in RESOURCES.into_iter().enumerate() {
            let before = early.iter().map(|held| held[at]).max().unwrap();
            let after = late.iter().map(|held| held[at]).min().unwrap();
            if after > before + slack && (slack == 0 || rounds >= ROUNDS_FOR_MEMORY) {
                fail(format_args!("{name} grew from {before} to {after}"));
            }
        }
    }
}
