//! An extension module, as Python loads them: its pool of threads is older than its recording.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Barrier, OnceLock};
use std::time::Duration;

use profiled::profiled;
use programs::{burn, truth};

const WORKERS: usize = 2;

static JOB: OnceLock<fn() -> Duration> = OnceLock::new();
static TURN: Barrier = Barrier::new(WORKERS + 1);
static USED_NS: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn unmarked() -> Duration {
    burn(Duration::from_millis(300))
}

#[profiled]
fn marked() -> Duration {
    std::hint::black_box(unmarked())
}

#[profiled(cpu = "cpu.pprof")]
fn compute(job: fn() -> Duration) {
    JOB.set(job).unwrap();
    TURN.wait();
    TURN.wait();
}

/// Runs the scenario that the program's argument names.
#[unsafe(no_mangle)]
pub extern "C" fn run() {
    for _ in 0..WORKERS {
        std::thread::spawn(|| {
            TURN.wait();
            USED_NS.fetch_add(JOB.get().unwrap()().as_nanos() as u64, SeqCst);
            TURN.wait();
            // What the pool does after the call is not the function's.
            unmarked();
            TURN.wait();
            std::thread::park();
        });
    }
    compute(match programs::arg::<String>(0).as_str() {
        "marked" => marked,
        "unmarked" => unmarked,
        _ => || {
            std::thread::sleep(Duration::from_millis(100));
            Duration::ZERO
        },
    });
    TURN.wait();
    truth("used_ns", USED_NS.load(SeqCst));
}
