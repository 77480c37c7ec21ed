//! Calls that are still open when a period or the program ends.

use std::hint::black_box;
use std::pin::pin;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use profiled::{mark, profiled};
use programs::arg;
use programs::executor::{block_on, pause, poll};

use crate::timing::{bounds, timed};

const STEP: Duration = Duration::from_millis(30);
const STEPS: u32 = 20;

/// Makes 20 allocations of 1,000 bytes, in at least 600 ms.
fn work() {
    for _ in 0..STEPS {
        black_box(vec![0_u8; 1000]);
        sleep(STEP);
    }
}

/// Ends the program as the argument says, and allocates nothing.
fn end(how: &str) -> ! {
    match how {
        "exit" => std::process::exit(0),
        // SAFETY: it only sends this process a signal.
        _ => _ = unsafe { libc::kill(libc::getpid(), libc::SIGINT) },
    }
    loop {
        sleep(STEP);
    }
}

#[profiled]
fn never_returns(then: &dyn Fn()) {
    work();
    then();
}

pub fn open_call() {
    let how: String = arg(1);
    never_returns(&|| end(&how));
}

/// The call's thread goes on calling a hot mark, while another ends the program.
pub fn open_elsewhere() {
    #[profiled]
    fn hot() {}
    let (how, main): (String, _) = (arg(1), std::thread::current());
    static HAS_WORKED: std::sync::Once = std::sync::Once::new();
    spawn(move || {
        never_returns(&|| {
            HAS_WORKED.call_once(|| ());
            main.unpark();
            loop {
                black_box(hot as fn())();
            }
        })
    });
    while !HAS_WORKED.is_completed() {
        std::thread::park();
    }
    end(&how);
}

#[profiled]
async fn suspended() {
    mark!("suspended_block");
    black_box(vec![0_u8; 100]);
    std::future::pending::<()>().await;
}

#[profiled]
async fn being_polled(how: &str) {
    pause().await;
    work();
    end(how);
}

pub fn open_futures() {
    let how: String = arg(1);
    let mut waiting: Vec<_> = (0..100).map(|_| Box::pin(suspended())).collect();
    waiting.iter_mut().for_each(|it| _ = poll(it.as_mut()));
    block_on(being_polled(&how));
}

#[profiled]
async fn outlasts() {
    mark!("outlasting_block");
    black_box(vec![0_u8; 100]);
    pause().await;
    black_box(vec![0_u8; 100]);
}

/// A function, a future and a block that outlast many periods or flushes, and then end.
pub fn outlasting() {
    let guard = programs::record();
    let (inside, around) = timed(|| {
        let mut future = pin!(outlasts());
        _ = poll(future.as_mut());
        let start = Instant::now();
        never_returns(&|| (0..5).for_each(|_| guard.flush().unwrap()));
        let inside = start.elapsed();
        _ = poll(future);
        inside
    });
    bounds("total_ns", inside, around);
}

/// Two unmarked futures in a marked one each hold a block of one name. The first to begin ends first.
pub fn joined_blocks() {
    async fn part(pauses: u32) {
        mark!("part");
        for _ in 0..pauses {
            pause().await;
        }
    }
    #[profiled]
    async fn join() -> Duration {
        let (mut first, mut second) = (pin!(part(1)), pin!(part(1)));
        _ = (poll(first.as_mut()), poll(second.as_mut()));
        let (_, inside) = timed(|| sleep(10 * STEP));
        pause().await;
        _ = (poll(first), poll(second));
        inside
    }
    let (inside, around) = timed(|| block_on(join()));
    bounds("total_ns", 2 * inside, 2 * around);
    crate::coroutines::unmarked();
}
