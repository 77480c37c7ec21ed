//! `lock`, `block`, `wall` and `threads`, against programs that time their own waits.
//!
//! A wait that is recorded whole is not an estimate: it differs from the program's own timing only
//! by the instructions around it, and by the few times that a lock yields before it sleeps. Waits
//! here last 600 ms or more, so that 10% leaves room for a thread to lose its core for 60 ms in each.

#![cfg(all(target_os = "linux", feature = "record"))]

use support::{Build, Profile, Program, Run, assert_near, assert_share};

const BUILDS: [Build; 3] = [Build::Release, Build::Debug, Build::Lto];
const WAITS: &str = "lock:lock.pprof,block:block.pprof";

fn scenario(name: &str, spec: &str) -> Program {
    Program::new("waiting").args([name, spec])
}

/// The profile's heaviest stacks go to the test's output.
fn profile(run: &Run, kind: &str) -> Profile {
    let profile = run.profile(&format!("{kind}.pprof"));
    println!("{kind}: {profile}");
    profile
}

fn assert_holder_is_blamed(kind_of_lock: &str) {
    for build in BUILDS {
        let program = scenario("contention", &format!("{WAITS},min_wait=0")).arg(kind_of_lock);
        let run = program.build(build).with_plugin().run();
        let (lock, block) = (profile(&run, "lock"), profile(&run, "block"));
        let (case, waited) = (format!("{kind_of_lock}, {build:?}"), run.truth("waited"));
        assert_near(&format!("{case}: lock"), lock.total(), waited, 0.1);
        assert_near(&format!("{case}: holder"), lock.cum("hold"), waited, 0.1);
        assert_near(&format!("{case}: block"), block.cum("want"), waited, 0.1);
        assert!(block.view("contentions").cum("want") >= run.truth("waits"));

        // The idle workers waited through both rounds.
        assert!(block.labeled("thread", "idle").total() > 1e9);
        let idle = lock.sum(|it| !it.has("hold") && !it.has("want"));
        println!(
            "{case}: {:.3}% of lock is not contention",
            idle / lock.total() * 100.0
        );
        assert!(idle < 0.01 * lock.total());
        // Each of the lock's own is one sample.
        let taken: f64 = lock.comment("samples taken").unwrap().parse().unwrap();
        assert_near(
            &format!("{case}: samples"),
            taken,
            lock.view("contentions").total(),
            0.0,
        );
    }
}

#[test]
fn a_mutexs_holder_is_blamed() {
    assert_holder_is_blamed("mutex");
}

#[test]
fn an_rwlocks_writer_is_blamed() {
    assert_holder_is_blamed("rwlock");
}

#[test]
fn a_parking_lot_mutexs_holder_is_blamed() {
    assert_holder_is_blamed("parking_lot_mutex");
}

#[test]
fn a_parking_lot_rwlocks_writer_is_blamed() {
    assert_holder_is_blamed("parking_lot_rwlock");
}

#[test]
fn the_holders_of_other_popular_locks_are_blamed() {
    ["dashmap", "parking_lot_reentrant", "sharded"]
        .into_iter()
        .for_each(assert_holder_is_blamed);
}

#[test]
fn a_lock_api_lock_that_parks_through_std_counts_without_a_holder() {
    for build in BUILDS {
        let run = scenario("contention", WAITS)
            .arg("lock_api")
            .build(build)
            .run();
        let (lock, waited) = (profile(&run, "lock"), run.truth("waited"));
        assert_near("all", lock.total(), waited, 0.1);
        assert_near("nobody's", lock.cum("[no release seen]"), waited, 0.1);
    }
}

#[test]
fn the_profilers_own_locks_stay_out() {
    let run = scenario("only_the_profilers_locks", &format!("{WAITS},min_wait=0")).run();
    assert_eq!(profile(&run, "lock").view("contentions").total(), 0.0);
    // The hooks were on: they saw the joins.
    assert!(profile(&run, "block").total() > 0.0);
}

#[test]
fn waits_that_are_open_at_the_end_count() {
    for build in BUILDS {
        let run = scenario("never_released", WAITS).build(build).run();
        let (lock, waited) = (profile(&run, "lock"), run.truth("waited"));
        assert_near("lock", lock.total(), waited, 0.1);
        assert_eq!(lock.view("contentions").cum("[not yet released]"), 1.0);
        assert_near("block", profile(&run, "block").total(), 2.0 * waited, 0.1);
    }
}

#[test]
fn a_trace_has_the_waits_that_are_open_at_the_end_of_each_period() {
    let Some(perfetto) = support::trace_query() else {
        return;
    };
    for (spec, least_files) in [("trace:t{seq}", 1), ("trace:t{seq},every=600ms", 3)] {
        let run = scenario("never_released", spec).run();
        assert!(run.files().len() >= least_files);
        for thread in ["waiter", "idle"] {
            let sql = format!(
                "select ifnull(sum(dur), 0) from slice join thread_track k on k.id = track_id \
                 where k.name = '{thread} waits'"
            );
            let each = run.files().into_iter().map(|file| {
                perfetto.assert_clean(run.path(&file));
                perfetto.number(run.path(&file), &sql)
            });
            let each: Vec<_> = each.collect();
            assert!(each[..least_files].iter().all(|&it| it > 0.0), "{each:?}");
            assert_near(thread, each.iter().sum(), run.truth("waited"), 0.1);
        }
    }
}

#[test]
fn a_pthread_mutexs_holder_is_blamed_in_a_library_loaded_later() {
    assert_holder_is_blamed("pthread");
}

#[test]
fn other_waits_are_in_block_and_not_in_lock() {
    for build in BUILDS {
        let run = scenario("every_wait", WAITS)
            .build(build)
            .with_plugin()
            .run();
        let block = profile(&run, "block");
        for way in [
            "condvar",
            "parking_lot",
            "barrier",
            "once",
            "mpsc",
            "crossbeam",
            "park",
            "join",
            "pthread_cond",
        ] {
            let waited = block.labeled("thread", way).cum("wait_in");
            assert_near(&format!("{build:?}: {way}"), waited, run.truth(way), 0.1);
        }
        assert!(profile(&run, "lock").total() < 0.01 * block.total());
    }
}

/// A fifth of the 20,000 waits is sampled, which gives a standard deviation of 1.4%. 10% is seven.
#[test]
fn waits_under_min_wait_are_sampled_and_scaled() {
    let run = scenario("short_waits", "block:block.pprof,min_wait=5ms").run();
    let block = profile(&run, "block");
    assert_near("delay", block.cum("wait_in"), run.truth("waited"), 0.1);
    assert_near(
        "count",
        block.view("contentions").cum("wait_in"),
        20_000.0,
        0.1,
    );
}

/// Some thousands of the waits are sampled, with uneven weights: the count's standard deviation is
/// about 3%, and 20% is over six.
#[test]
fn a_flood_of_brief_waits_is_thinned_and_keeps_its_count_and_its_holder() {
    let run = scenario("ping_pong", WAITS).run();
    let (lock, waits) = (profile(&run, "lock"), run.truth::<f64>("waits"));
    let block = profile(&run, "block").view("contentions");
    assert_near("block", block.cum("await_turn"), waits, 0.2);
    assert_near("lock", lock.view("contentions").total(), waits, 0.2);
    assert_near("holder", lock.cum("pass_turn"), lock.total(), 0.05);
}

#[test]
fn a_stripped_program_has_the_right_totals_and_a_message() {
    let run = scenario("contention", WAITS)
        .arg("mutex")
        .build(Build::Stripped)
        .run();
    let waited = profile(&run, "block").labeled("thread", "waiter").total();
    assert_near("block", waited, run.truth("waited"), 0.1);
    assert_eq!(profile(&run, "lock").total(), 0.0);
    assert!(
        run.stderr
            .lines()
            .any(|it| it.contains("symbol") && it.contains("block"))
    );
}

#[test]
fn one_line_says_why_waits_are_unseen() {
    for (options, build, cause) in [
        ("hooks=off", Build::Release, "hooks are off"),
        ("", Build::Static, "static"),
    ] {
        let spec = format!("{WAITS},quiet,{options}");
        let run = scenario("contention", &spec)
            .arg("mutex")
            .build(build)
            .run();
        assert_eq!(run.stderr.lines().count(), 1);
        assert!(run.stderr.contains(cause));
    }
}

#[test]
fn the_summary_tells_unseen_waits_from_none() {
    for (options, build, says) in [
        (
            "hooks=off",
            Build::Release,
            "Locks  no samples: hooks are off",
        ),
        (
            "",
            Build::Stripped,
            "Locks  no samples: waits in code without symbols",
        ),
    ] {
        let program = scenario("contention", &format!("{WAITS},{options}"));
        assert!(
            program
                .arg("mutex")
                .build(build)
                .run()
                .stderr
                .contains(says)
        );
    }
}

#[test]
fn an_empty_cpu_profile_says_how_little_was_used() {
    let run = scenario("never_released", "cpu,hz=1,scope=thread").run();
    assert!(run.stderr.contains("CPU  no samples: it used only "));
}

#[test]
fn recordings_start_and_stop_amid_waits_and_allocations() {
    let spec = "cpu,mem,lock,block,wall,threads,rate=4KiB,files=off,quiet";
    let run = scenario("churn_recordings", spec).run();
    let sent: u64 = run.truth("sent");
    assert!(sent > 0);
    assert_eq!(
        [run.truth::<u64>("received"), run.truth("counted")],
        [sent, sent]
    );
}

/// Each function has five stretches in five seconds. To lose three points, the sampler would have to
/// be 30 ms late, in the same direction, for each.
#[test]
fn wall_divides_a_threads_time_between_computing_sleeping_and_reading() {
    for build in BUILDS {
        let run = scenario("phases", "wall:wall.pprof").build(build).run();
        let wall = profile(&run, "wall").labeled("thread", "subject");
        let phases = [
            ("compute", "running"),
            ("doze", "sleeping"),
            ("read_pipe", "io"),
        ];
        let elapsed = phases
            .iter()
            .map(|(function, _)| run.truth::<f64>(function))
            .sum();
        assert_near(&format!("{build:?}: total"), wall.total(), elapsed, 0.03);
        for (function, state) in phases {
            let measured = (wall.labeled("state", state).cum(function), wall.total());
            assert_share(
                &format!("{build:?}: {function}"),
                measured,
                (run.truth(function), elapsed),
            );
        }
    }
}

#[test]
fn no_system_call_is_interrupted() {
    for spec in ["wall:wall.pprof", "wall:wall.pprof,cpu,hz=4000"] {
        let run = scenario("undisturbed", spec).run();
        let wall = profile(&run, "wall");
        for call in ["poll", "epoll_wait", "nanosleep"] {
            assert_eq!(run.truth::<u32>(call), 0, "{call} under {spec}");
            assert!(wall.labeled("thread", call).total() > 0.9e9);
        }
    }
}

#[test]
fn wall_keeps_up_with_a_thousand_threads() {
    let run = scenario("crowd", "wall:wall.pprof,hz=1000").run();
    let wall = profile(&run, "wall");
    let crowd = wall.labeled("thread", "crowd");
    // Starting and stopping take a while with so many threads, and may or may not be counted.
    let (least, most) = (run.truth::<f64>("elapsed"), wall.raw.duration_nanos as f64);
    let each = crowd.total() / 1000.0;
    assert_near("each thread", each, each.max(least).min(most), 0.03);
    assert_near("with stacks", crowd.cum("stand_by"), crowd.total(), 0.03);
}

#[test]
fn threads_shows_both_sides_of_a_deadlock() {
    for build in BUILDS {
        for start in ["early", "late"] {
            let program = scenario("deadlock", "threads:threads.pprof,threads:threads.txt");
            let run = program.arg(start).build(build).run();
            let (threads, text) = (profile(&run, "threads"), run.read("threads.txt"));
            assert_eq!(threads.types, ["threads/count"]);
            assert_eq!(threads.total(), 3.0);
            for (thread, function) in [("payer", "elapsed::pay"), ("auditor", "elapsed::audit")] {
                let stuck = threads
                    .labeled("thread", thread)
                    .labeled("state", "waiting");
                assert_eq!(stuck.cum(function), 1.0, "{build:?}, {start}");
                assert!(text.contains(thread) && text.contains(function), "{text}");
            }
        }
    }
}

#[test]
fn threads_lists_unfinished_marked_futures() {
    let run = scenario("stuck_future", "threads:threads.pprof").run();
    let threads = profile(&run, "threads");
    assert_eq!(
        [threads.cum("never_answered"), threads.cum("answered")],
        [1.0, 0.0]
    );
}

#[test]
fn the_summary_and_the_viewers_show_the_contention() {
    let spec = format!("{WAITS},wall:wall.pprof,threads:threads.pprof,trace:run.trace");
    let run = scenario("contention", &spec).arg("mutex").run();
    assert!(run.stderr.contains("waiting::locks::"));

    let Some(pprof) = support::pprof() else {
        return;
    };
    for (kind, sample_type, function) in [
        ("lock", "delay", "waiting::locks::hold"),
        ("block", "delay", "waiting::locks::want"),
        ("wall", "wall", "waiting::locks::want"),
        ("threads", "threads", "waiting::main"),
    ] {
        let (_, read) = pprof.top(run.path(format!("{kind}.pprof")), sample_type, function);
        assert_eq!(read, profile(&run, kind).cum(function));
    }

    let Some(perfetto) = support::trace_query() else {
        return;
    };
    perfetto.assert_clean(run.path("run.trace"));
    // The waiters' six waits last about 600 ms each, and the idle workers' two twice that.
    let long_waits = "select count(*) from slice where dur > 400e6";
    assert!(perfetto.number(run.path("run.trace"), long_waits) >= 8.0);
}
