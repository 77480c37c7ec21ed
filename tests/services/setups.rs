//! The five service examples, run as a user would.

use std::io::{Read, Write};
use std::net::TcpStream;

use support::{Profile, Program, Running, SIGABRT, SIGKILL};

fn names_in(running: &Running) -> Vec<String> {
    let entries = std::fs::read_dir(running.path("")).unwrap().flatten();
    entries
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect()
}

#[test]
fn a_spec_from_a_flag() {
    let example = |spec| {
        Program::new("spec_from_flag")
            .args(["--profile", spec])
            .spawn()
    };
    let mut running = example("cpu:out/,ram,trace,gpu,www:localhost:0");
    running.stderr_line("`gpu`");
    let address = running.stderr_line("http://");
    let address = address
        .split("http://")
        .nth(1)
        .unwrap()
        .split('/')
        .next()
        .unwrap();
    let mut server = TcpStream::connect(address).unwrap();
    write!(
        server,
        "GET /debug/pprof/ HTTP/1.0\r\nHost: {address}\r\n\r\n"
    )
    .unwrap();
    let mut page = String::new();
    server.read_to_string(&mut page).unwrap();
    assert!(page.contains(" 200 "), "{page}");
    running.proceed();
    let expected = [
        "out/spec_from_flag_profile_cpu.pprof",
        "spec_from_flag_profile.trace",
        "spec_from_flag_profile_mem.pprof",
    ];
    assert_eq!(running.wait().files(), expected);

    let mut running = example("");
    running.proceed();
    assert_eq!(
        running.wait().files(),
        ["spec_from_flag_profile_cpu.pprof", expected[2]]
    );
}

#[test]
fn a_command_line_tool_that_is_killed() {
    let mut running = Program::new("command_line_tool").spawn();
    let [cpu, mem, trace] =
        ["cpu", "mem", "trace"].map(|kind| format!("indexer.{}.{kind}", running.pid()));
    let path = running.file(&mem);
    running.until("names in the checkpoint", |_| {
        (Profile::read(&path).cum("index_batch") > 0.0).then_some(())
    });
    running.signal(SIGKILL);
    let run = running.wait();
    assert!(run.profile(&cpu).cum("index_batch") > 0.0);
    assert_eq!(run.profile(&mem).raw.period, 64 << 10);
    let Some((pprof, perfetto)) = support::pprof().zip(support::trace_query()) else {
        return;
    };
    assert!(pprof.run(&["-top"], run.path(mem)).contains("index_batch"));
    assert!(perfetto.number(run.path(trace), "select count(*) from slice") > 0.0);
}

#[test]
fn a_node_that_keeps_a_window() {
    let mut running = Program::new("rotating_window")
        .args(["out", "0.2", "2"])
        .spawn();
    let path = running.file("out/cpu.pprof.2");
    let first = Profile::read(&path).raw.time_nanos;
    running.until("a rotation", |_| {
        (Profile::read(&path).raw.time_nanos > first).then_some(())
    });
    running.proceed();
    let run = running.wait();
    let expected =
        ["cpu", "heap", "lock"].map(|kind| [1, 2].map(|age| format!("out/{kind}.pprof.{age}")));
    assert_eq!(run.files(), expected.concat());
    let [last, before] = expected[0].each_ref().map(|name| run.profile(name).raw);
    assert!((last.time_nanos - before.time_nanos - before.duration_nanos).abs() < 50_000_000);
    assert_eq!(run.stdout.matches("last period: ").count(), 3);

    let mut disabled = Program::new("rotating_window").spawn();
    disabled.proceed();
    assert!(disabled.wait().files().is_empty());
}

#[test]
fn a_schedule_per_kind() {
    let mut running = Program::new("schedule_per_kind").spawn();
    running.proceed();
    let kinds: Vec<_> = running
        .wait()
        .files()
        .iter()
        .map(|name| name.split('_').next().unwrap().to_owned())
        .collect();
    assert_eq!(kinds, ["block", "cpu", "mutex", "threads"]);

    let faster = "cpu:cpu_{time}.prof,every=1s,duration=200ms; heap:heap_{time}.prof,every=400ms,delay=400ms; \
                  mutex:mutex_{time}.prof,block:block_{time}.prof,every=1s,duration=200ms; \
                  goroutine:threads_{time}.prof,every=1s; memstats,every=500ms";
    let mut running = Program::new("schedule_per_kind")
        .env("PROFILED", faster)
        .spawn();
    let count = |running: &Running, kind| {
        names_in(running)
            .iter()
            .filter(|name| name.starts_with(kind))
            .count()
    };
    let kinds = ["cpu_", "heap_", "mutex_", "block_", "threads_"];
    running.until("two periods of each", |it| {
        kinds.iter().all(|kind| count(it, kind) >= 2).then_some(())
    });
    running.stderr_line("memstats: ");
    running.proceed();
    let run = running.wait();
    let first = |kind| {
        run.profile(
            run.files()
                .iter()
                .find(|name| name.starts_with(kind))
                .unwrap(),
        )
    };
    let cpu = first("cpu_").raw;
    assert!(cpu.duration_nanos >= 190_000_000);
    assert!(first("heap_").raw.time_nanos - cpu.time_nanos >= 390_000_000);
    assert!(first("threads_").total() >= 3.0);
}

#[test]
fn a_batch_job_that_passes_its_limit() {
    let faster = "trace:trace-{seq}.out,every=400ms; memstats,mem_limit=32MiB,on_limit=abort";
    let run = Program::new("batch_job")
        .arg("1000")
        .env("PROFILED", faster)
        .spawn()
        .wait();
    assert_eq!(run.signal(), Some(SIGABRT));
    let dump = run.profile("batch_job_profile_mem.pprof.limit");
    assert!(dump.cum("cache_result") > 0.9 * dump.total());
    let traces = run
        .files()
        .iter()
        .filter(|name| name.starts_with("trace-"))
        .count();
    assert!(traces > 1 && run.stderr.contains("memstats: "));
    let Some(perfetto) = support::trace_query() else {
        return;
    };
    for seq in 0..traces - 1 {
        let path = run.path(format!("trace-{seq}.out"));
        perfetto.assert_clean(&path);
        assert!(
            perfetto.number(
                &path,
                "select count(*) from slice where name = 'batch_job::process'"
            ) > 0.0
        );
    }
}
