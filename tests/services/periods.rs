//! Periods lose nothing, keep their rhythm, and outlast trouble with the disk.

use std::time::Duration;
use std::{fs, thread};

use support::{Program, SIGCONT, SIGSTOP, assert_near};

use crate::{sequence, service};

#[test]
fn periods_add_up_and_a_slow_leak_grows() {
    let spec = "cpu:cpu{seq},heap:heap{seq},rate=1,every=300ms";
    let run = Program::new("lifecycle")
        .args(["leaks_slowly", spec, "150"])
        .run();
    let cpu: f64 = sequence(&run, "cpu")
        .iter()
        .map(|period| period.total())
        .sum();
    assert_near("CPU over all periods", cpu, run.truth("cpu_ns"), 0.03);
    let mut leaked = 0.0;
    for period in sequence(&run, "heap") {
        leaked += period.view("alloc_space").cum("leak");
        assert_eq!(period.view("inuse_space").cum("leak"), leaked);
    }
    assert_eq!(leaked, 150_000.0);
}

#[test]
fn live_bytes_carry_through_the_delay_and_the_pauses() {
    let spec = "heap:heap{seq},rate=1,delay=300ms,every=400ms,duration=100ms";
    let run = Program::new("lifecycle")
        .args(["leaks_slowly", spec, "80"])
        .run();
    let periods = sequence(&run, "heap");
    let allocated: f64 = periods
        .iter()
        .map(|it| it.view("alloc_space").cum("leak"))
        .sum();
    let live = periods.last().unwrap().view("inuse_space").cum("leak");
    assert!(
        allocated > 0.0 && live > allocated && live <= 80_000.0,
        "{allocated} {live}"
    );
}

#[test]
fn a_duration_ends_the_recording_while_the_program_runs_on() {
    let mut running = service("mem:mem.pprof,duration=100ms").spawn();
    running.stderr_line("wrote mem.pprof");
    running.until("our threads' end", |it| {
        it.status("Threads").parse::<u32>().ok().filter(|&n| n <= 3)
    });
    let written = fs::read(running.path("mem.pprof")).unwrap();
    running.proceed();
    let run = running.wait();
    assert_eq!(fs::read(run.path("mem.pprof")).unwrap(), written);
    assert_eq!(run.stderr.matches("wrote").count(), 1);
}

#[test]
fn a_suspended_process_skips_the_periods_it_missed() {
    let mut running = service("mem:mem{seq},every=200ms").spawn();
    running.file("mem1");
    running.signal(SIGSTOP);
    thread::sleep(Duration::from_secs(2));
    running.signal(SIGCONT);
    running.file("mem6");
    running.proceed();
    let periods = sequence(&running.wait(), "mem");
    let starts: Vec<_> = periods
        .iter()
        .map(|period| period.raw.time_nanos / 1_000_000)
        .collect();
    // However late the writer wakes, no two boundaries share a grid point, and the stop covers nine.
    let grid_points = (starts.last().unwrap() - starts[0]) / 200 + 2;
    assert!(periods.len() as i64 <= grid_points - 8, "{starts:?}");
}

#[test]
fn sequence_numbers_go_on_and_only_our_own_files_are_deleted() {
    let program = service("mem:m-{seq}.pprof,every=50ms,keep=3");
    for name in ["m-7.pprof", "m-07.pprof", "m-x.pprof"] {
        fs::write(program.path(name), "{\"marks\": []}").unwrap();
    }
    let mut running = program.spawn();
    running.until("the oldest file's end", |it| {
        (!it.path("m-7.pprof").exists()).then_some(())
    });
    running.proceed();
    let files = running.wait().files();
    let number = |name: &String| {
        name.strip_prefix("m-")?
            .strip_suffix(".pprof")?
            .parse::<u32>()
            .ok()
    };
    let ours = files
        .iter()
        .filter_map(number)
        .filter(|&seq| seq > 7)
        .count();
    assert_eq!((ours, files.len()), (3, 5), "{files:?}");
}

#[test]
fn a_full_disk_costs_only_the_files_of_that_time() {
    let run = Program::new("lifecycle")
        .args(["fills_the_disk", "cpu:cpu.pprof,every=100ms,keep=all,quiet"])
        .run();
    assert_eq!((run.truth("errors"), run.stderr.lines().count()), (1, 1));
    assert!(run.stderr.contains("cpu.pprof: File too large"));
    for number in 1..=run.files().len() {
        run.profile(&format!("cpu.pprof.{number}"));
    }
}

#[test]
fn a_deleted_directory_comes_back() {
    let mut running = service("cpu:cpu,trace:trace,memstats:log,dir=out,every=100ms,quiet").spawn();
    running.file("out/cpu.2");
    fs::rename(running.path("out"), running.path("doomed")).unwrap();
    fs::remove_dir_all(running.path("doomed")).unwrap();
    for name in ["out/cpu.2", "out/trace.2", "out/log"] {
        running.file(name);
    }
    running.proceed();
    let run = running.wait();
    assert!(run.status.success() && run.stderr.lines().count() <= 3);
    run.profile("out/cpu.2");
}

#[test]
fn two_thousand_periods_leave_memory_descriptors_and_threads_flat() {
    let spec = "cpu:cpu-{seq},mem:mem,lock:lock,block:block,trace:trace,every=4ms,keep=3";
    let run = Program::new("lifecycle")
        .args(["turns_often", spec, "2000"])
        .run();
    let growth = |what| {
        run.truth::<i64>(&format!("late_{what}")) - run.truth::<i64>(&format!("early_{what}"))
    };
    println!("{}", run.stdout);
    // Caught between two files, the trace has neither its descriptor nor its thread.
    assert!(growth("fds") <= 2 && growth("threads") <= 1 && growth("kib") < 1024);
    assert_eq!(run.files().len(), 15);
}
