//! We take no thread from a program that has only one, and little address space.

use support::{Build, Program, SIGKILL};

use crate::{CPU, MEM, harm};

#[test]
fn a_single_threaded_program_stays_so_and_has_checkpoints() {
    for (spec, file) in [
        ("cpu,mem,time", CPU),
        ("cpu", CPU),
        ("mem", MEM),
        ("time", "/"),
    ] {
        for program in harm(&["stays_single_threaded", file]) {
            let mut running = program.env("PROFILED", spec).spawn();
            let facts =
                ["unshare", "threads", "libc_knows_of_one"].map(|it| running.truth::<i32>(it));
            assert_eq!(facts, [0, 1, 1], "{spec}");
            running.signal(SIGKILL);
            let run = running.wait();
            assert!(spec == "time" || run.profile(file).cum("work") > 0.0);
        }
    }
}

#[test]
fn with_its_second_thread_checkpoints_come_while_it_sleeps() {
    for program in harm(&["starts_a_thread_later"]) {
        let mut running = program.spawn();
        assert_eq!(running.truth::<u32>("threads"), 1);
        let file = running.file(CPU);
        assert!(support::Profile::read(file).total() > 0.0);
    }
}

#[test]
fn we_reserve_little_address_space() {
    for program in ["0", "1"]
        .into_iter()
        .flat_map(|it| harm(&["fills_its_address_space", it]))
    {
        let [plain, recorded] = ["off", "cpu,mem"].map(|it| {
            program
                .clone()
                .env("PROFILED", it)
                .run()
                .truth::<u64>("kib")
        });
        // The unwinder has a stack and caches for each processor.
        let processors = std::thread::available_parallelism().unwrap().get() as u64;
        println!("{plain} KiB plain, {recorded} KiB recorded");
        assert!(recorded - plain < (16 << 10) + 512 * processors);
    }
}

/// A failed allocation aborts, as every panic does under `panic = "abort"`.
#[test]
fn an_abort_on_a_thread_of_ours_ends_only_the_recording() {
    for build in [Build::Release, Build::Debug] {
        let run = Program::new("harm_no_memory").build(build).run();
        assert_eq!(run.stdout, "done\n");
        assert!(run.stderr.contains("profiled: recording has stopped"));
    }
}
