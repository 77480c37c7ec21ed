//! Does everything that is hard on a profiler at once, while recordings come and go.
//!
//! `stress SECONDS SEED` works in the current directory and needs `cc`. It succeeds only if no
//! trial changed its result, nothing hung and nothing grew. The seed's lowest bit leaves the
//! `malloc` hooks without the allocator wrapper beside them. The next bit has one recording last the whole run;
//! without it, the profiler stops and starts again in every round. `STRESS_SKIP=forks,execs`
//! leaves trials out.

mod growth;
#[path = "../harm/scenarios/mod.rs"]
mod harm;
mod library;
mod processes;
#[cfg_attr(feature = "peer", path = "peer.rs")]
mod recorders;
mod subjects;
mod trials;
mod watchdog;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use programs::truth;

use crate::trials::TRIALS;
use crate::watchdog::{fail, watched};

const WORKERS: usize = 6;
const RECORDERS: usize = 3;
/// Each trial has this many inputs, whose results are worked out before anything records.
const INPUTS: usize = 8;
const FEWEST_ROUNDS: u32 = 4;
const LONGEST_ROUND: Duration = Duration::from_secs(30);

/// Both ways end in the system's allocator, so a block may come by one and go by the other.
struct EitherWay;

static WRAPPED: AtomicBool = AtomicBool::new(false);
static WRAPPER: profiled::Alloc = profiled::Alloc::new(System);
#[global_allocator]
static ALLOCATOR: EitherWay = EitherWay;

fn allocator() -> &'static dyn GlobalAlloc {
    if WRAPPED.load(Relaxed) {
        &WRAPPER
    } else {
        &System
    }
}

// SAFETY: every call is passed on unchanged.
unsafe impl GlobalAlloc for EitherWay {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocator().alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocator().alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { allocator().dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocator().realloc(block, layout, size) }
    }
}

/// A trial's inputs, and the result of each.
struct Answers {
    known: [(u64, u64); INPUTS],
    checked: AtomicU64,
}

fn main() {
    if let Ok(spec) = env::var(subjects::SPEC) {
        WRAPPED.store(env::var_os(subjects::WRAPPED).is_some(), Relaxed);
        let _guard = profiled::start(spec.as_str()).unwrap();
        return harm::run();
    }
    if programs::arg::<String>(0) == processes::CHILD {
        return processes::child();
    }
    let (length, seed) = (
        Duration::from_secs(programs::arg(0)),
        programs::arg::<u64>(1),
    );
    WRAPPED.store(seed & 1 == 0, Relaxed);
    let mut rng = Rng::with_seed(seed);
    growth::keep_no_slack();
    library::build();
    watchdog::start();
    let answers = TRIALS.map(|(name, trial)| Answers {
        known: [(); INPUTS]
            .map(|()| rng.u64(..))
            .map(|input| (input, watched(name, || trial(input)))),
        checked: AtomicU64::new(0),
    });

    let rounds = FEWEST_ROUNDS.max(length.div_duration_f64(LONGEST_ROUND).ceil() as u32);
    let (began, mut history) = (watchdog::now(), growth::History::default());
    let lasting = (seed & 2 != 0).then(recorders::everything);
    for round in 1..=rounds {
        let recording = lasting.is_none().then(recorders::everything);
        storm(&answers, &mut rng, length / rounds);
        watched("the end of a round", || drop(recording));
        let held = history.measure();
        let checked: u64 = answers.iter().map(|it| it.checked.load(Relaxed)).sum();
        let seconds = (watchdog::now() - began).as_secs();
        println!("round {round} of {rounds}, {seconds} s, {checked} results checked: {held}");
    }
    watched("the end of the run", || drop(lasting));

    for ((name, _), answers) in TRIALS.iter().zip(&answers) {
        truth(name, answers.checked.load(Relaxed));
    }
    recorders::report();
    history.judge();
    truth("verdict", "passed");
}

/// Runs trials and recordings at random, for `length` and until each trial has had a turn.
fn storm(answers: &[Answers], rng: &mut Rng, length: Duration) {
    let (end, turns) = (watchdog::now() + length, AtomicU64::new(0));
    let goes_on = || watchdog::now() < end || turns.load(Relaxed) < TRIALS.len() as u64;
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            let (mut rng, turns) = (rng.fork(), &turns);
            scope.spawn(move || {
                while goes_on() {
                    let turn = turns.fetch_add(1, Relaxed) as usize;
                    let at = if turn < TRIALS.len() {
                        turn
                    } else {
                        rng.usize(..TRIALS.len())
                    };
                    check(TRIALS[at], &answers[at], &mut rng);
                }
            });
        }
        for number in 0..RECORDERS {
            let mut rng = rng.fork();
            scope.spawn(move || {
                while goes_on() {
                    recorders::record_once(number, &mut rng);
                }
            });
        }
    });
}

fn check((name, trial): trials::Trial, answers: &Answers, rng: &mut Rng) {
    static SKIPPED: LazyLock<String> =
        LazyLock::new(|| env::var("STRESS_SKIP").unwrap_or_default());
    if SKIPPED.split(',').any(|it| it == name) {
        return;
    }
    let (input, expected) = answers.known[rng.usize(..INPUTS)];
    profiled::label!("trial", name);
    let result = watched(name, || trial(input));
    if result != expected {
        fail(format_args!(
            "{name}({input}) gave {result}, and {expected} before"
        ));
    }
    answers.checked.fetch_add(1, Relaxed);
}
