//! Programs that know where their CPU time went. Each prints `<function>=<nanoseconds>`.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use programs::{arg, burn, process_cpu, record, repeat_for, truth};

/// Defines functions that compute for a time, and that the compiler can't merge.
macro_rules! burners {
    ($($name:ident),+) => {$(
        #[inline(never)]
        fn $name(cpu: Duration) -> Duration {
            black_box(stringify!($name));
            burn(cpu)
        }
    )+};
}
burners!(
    work, sixty, thirty, ten, steady, brief, compute, early, middle, late, elsewhere
);

type Phase<'a> = (&'a str, u32, &'a mut dyn FnMut(Duration) -> Duration);

fn budget() -> Duration {
    Duration::from_millis(arg(2))
}

/// Records as many rounds as the last argument says, in which each phase gets its percentage of the
/// budget. The rounds' lengths vary, so that they can't fall into step with a timer.
fn take_turns(phases: &mut [Phase<'_>]) {
    let (rounds, mut random) = (arg(3), fastrand::Rng::with_seed(1));
    let mean_round = budget() / rounds;
    let mut used = vec![Duration::ZERO; phases.len()];
    let guard = record();
    let start = process_cpu();
    for _ in 0..rounds {
        let round = mean_round.mul_f64(0.8 + 0.4 * random.f64());
        for ((_, percent, phase), used) in phases.iter_mut().zip(&mut used) {
            *used += phase(round * *percent / 100);
        }
    }
    truth("process", (process_cpu() - start).as_nanos());
    drop(guard);
    for ((name, ..), used) in phases.iter().zip(used) {
        truth(name, used.as_nanos());
    }
}

/// Half of the threads are older than the recording.
pub fn threads() {
    let count: u32 = arg(3);
    let begun = Barrier::new(count as usize + 1);
    let worker = || {
        begun.wait();
        work(budget() / count)
    };
    thread::scope(|scope| {
        let spawn = |_| {
            thread::Builder::new()
                .name("worker".into())
                .spawn_scoped(scope, worker)
        };
        let mut workers: Vec<_> = (0..count / 2).map(spawn).collect();
        let _guard = record();
        let start = process_cpu();
        workers.extend((count / 2..count).map(spawn));
        begun.wait();
        let used = workers.into_iter().map(|it| it.unwrap().join().unwrap());
        truth("work", used.sum::<Duration>().as_nanos());
        truth("process", (process_cpu() - start).as_nanos());
    });
}

pub fn split() {
    take_turns(&mut [
        ("sixty", 60, &mut sixty),
        ("thirty", 30, &mut thirty),
        ("ten", 10, &mut ten),
    ]);
}

pub fn brief_threads() {
    let life = Duration::from_millis(2);
    let mut in_threads = |cpu: Duration| {
        let one = |_| thread::spawn(move || brief(life)).join().unwrap();
        (0..cpu.div_duration_f64(life) as u32).map(one).sum()
    };
    take_turns(&mut [("steady", 50, &mut steady), ("brief", 50, &mut in_threads)]);
}

pub fn system_time() {
    take_turns(&mut [
        ("compute", 50, &mut compute),
        ("read_zeros", 50, &mut read_zeros),
    ]);
}

#[inline(never)]
fn read_zeros(cpu: Duration) -> Duration {
    let (mut zeros, mut buffer) = (File::open("/dev/zero").unwrap(), vec![0; 4 << 20]);
    repeat_for!(cpu, zeros.read_exact(&mut buffer).unwrap())
}

pub fn in_libc() {
    take_turns(&mut [
        ("copy", 34, &mut copy),
        ("allocate", 33, &mut allocate),
        ("tell_time", 33, &mut tell_time),
    ]);
}

#[inline(never)]
fn copy(cpu: Duration) -> Duration {
    let (from, mut to) = (vec![1u8; 1 << 16], vec![2; 1 << 16]);
    repeat_for!(cpu, {
        for _ in 0..100 {
            black_box(&mut to).copy_from_slice(black_box(&from));
        }
    })
}

#[inline(never)]
fn allocate(cpu: Duration) -> Duration {
    repeat_for!(cpu, {
        for size in 1..5000 {
            black_box(Vec::<u8>::with_capacity(size));
        }
    })
}

#[inline(never)]
fn tell_time(cpu: Duration) -> Duration {
    repeat_for!(cpu, {
        for _ in 0..5000 {
            black_box(Instant::now());
        }
    })
}

/// The first recording sees `early` and `middle`, and the second `middle` and `late`. The third sees
/// all three, but not `elsewhere`, which another thread runs.
pub fn overlapping() {
    let start = |number| profiled::start(arg::<String>(number).as_str()).unwrap();
    let phase = Duration::from_secs(1);
    let (first, _third) = (start(1), start(3));
    truth("early", early(phase).as_nanos());
    let _second = start(2);
    let other = thread::spawn(move || elsewhere(phase));
    truth("middle", middle(phase).as_nanos());
    truth("elsewhere", other.join().unwrap().as_nanos());
    drop(first);
    truth("late", late(phase).as_nanos());
}
