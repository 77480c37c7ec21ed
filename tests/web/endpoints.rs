//! What each endpoint answers.

use std::thread;

use support::{Profile, Program, assert_near};

use crate::{Answer, MIB, Service};

/// Each endpoint that gives a profile, the sample type it opens on, and a function that it shows.
const PROFILES: [(&str, &str, &str); 7] = [
    ("profile", "cpu", "served::crunch"),
    ("wall", "wall", "served::hold"),
    ("allocs", "alloc_space", "served::crunch"),
    ("heap", "inuse_space", "served::keep"),
    ("mutex", "delay", "served::hold"),
    ("block", "delay", "served::queue_up"),
    ("goroutine", "goroutine", "served::busy"),
];

#[test]
fn go_pprof_reads_every_profile_with_and_without_seconds() {
    let Some(pprof) = support::pprof() else {
        return;
    };
    let service = Service::start("busy", "web:0");
    for query in ["?seconds=2", ""] {
        thread::scope(|scope| {
            for (endpoint, sample_type, function) in PROFILES {
                let (pprof, url) = (&pprof, service.url(endpoint) + query);
                scope.spawn(move || {
                    let top = pprof.run(&["-top", "-nodefraction=0"], &url);
                    assert!(top.contains(&format!("Type: {sample_type}\n")), "{top}");
                    let unchanged = endpoint == "heap" && !query.is_empty();
                    assert_eq!(top.contains(function), !unchanged, "{url}\n{top}");
                });
            }
        });
    }
}

#[test]
fn the_heap_is_cumulative_and_seconds_gives_the_change() {
    let mut service = Service::start("stepwise", "web:0,rate=1");
    let heap = service.get("heap?gc=1").profile();
    let go = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes";
    assert_eq!(heap.types.join(" "), go);
    assert_eq!((heap.cum("keep"), heap.raw.duration_nanos), (32.0 * MIB, 0));

    let pending = service.ask("heap?seconds=4");
    // An answer to a later request, which took time, shows that the first one has begun.
    service.get("goroutine?seconds=1").profile();
    service.running.proceed();
    let change = Answer::read(pending).profile();
    assert_eq!(change.cum("keep"), -32.0 * MIB);
    assert_eq!(change.cum("grow"), 48.0 * MIB);
    assert_eq!(change.view("alloc_space").cum("keep"), 0.0);
    assert!(change.raw.duration_nanos >= 3_990_000_000);

    let allocs = service.get("allocs").profile();
    assert_eq!(allocs.cum("keep") + allocs.cum("grow"), 80.0 * MIB);
    let own = allocs.filter(|sample| sample.mentions("profiled_runtime::web"));
    assert_eq!(own.total(), 0.0, "{own}");
}

#[test]
fn eight_clients_and_a_continuous_recording_all_get_right_answers() {
    let mut service = Service::start("busy", "web:0; cpu:cpu-{seq},mem:mem-{seq},every=300ms");
    let scrape = |service: &Service| {
        for _ in 0..2 {
            let cpu = service.get("profile?seconds=2").profile();
            // The rest of the process's time is that of serving, under `[profiler]`.
            let sampled = cpu.sum(|sample| sample.stack.len() > 1);
            assert!(cpu.cum("crunch") > 0.8 * sampled, "{cpu}");
            assert!(cpu.cum("crunch") < 1.2 * cpu.raw.duration_nanos as f64);
            // Each call burns 20 ms and allocates 8 MiB, so either measures the other.
            let allocs = service.get("allocs").profile();
            let calls = allocs.cum("crunch") / (8.0 * MIB);
            assert!(calls + 1.0 > 0.9 * cpu.cum("crunch") / 20e6);
            let heap = service.get("heap").profile();
            assert_near("live", heap.cum("keep"), 64.0 * MIB, 0.01);
            assert!(service.get("mutex").profile().cum("hold") > 0.0);
            assert!(service.get("block").profile().cum("queue_up") > 0.0);
            let threads = service.get("goroutine").profile();
            assert_eq!(threads.labeled("thread", "cruncher").total(), 1.0);
        }
    };
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| scrape(&service));
        }
    });
    service.stop();
    service.running.proceed();
    let run = service.running.wait();
    let periods = |kind: &str, value: fn(&Profile) -> f64| -> f64 {
        let names = run.files().into_iter().filter(|it| it.starts_with(kind));
        names.map(|name| value(&run.profile(&name))).sum()
    };
    let calls: f64 = run.truth("crunched");
    assert_near(
        "memory",
        periods("mem", |it| it.cum("crunch")),
        calls * 8.0 * MIB,
        0.001,
    );
    assert_near(
        "CPU",
        periods("cpu", Profile::total),
        run.truth("cpu_ns"),
        0.03,
    );
    assert!(!run.stderr.contains("can't"));
}

#[test]
fn a_trace_loads_in_perfetto() {
    let service = Service::start("busy", "web:0");
    let path = service.running.path("trace");
    std::fs::write(&path, service.get("trace?seconds=1.5").body).unwrap();
    let Some(viewer) = support::trace_query() else {
        return;
    };
    viewer.assert_clean(&path);
    let sql = "select min(\
        (select count(*) from slice where name = 'served::crunch' and dur >= 19e6), \
        (select count(*) from slice where name like '%Mutex%'), \
        (select count(*) from perf_sample))";
    assert!(viewer.number(&path, sql) > 0.0);
}

#[test]
fn every_link_of_the_index_leads_somewhere() {
    let service = Service::start("busy", "web:0");
    let home = Answer::read(service.send("GET / HTTP/1.0\r\n\r\n"));
    assert!(home.status == 302 && home.has("Location: /debug/pprof/"));
    let index = service.get("").text();
    let links = index.split("<a href=\"").skip(1);
    let links: Vec<_> = links.map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(links.contains(&"report") && !links.contains(&"cmdline"));
    let quickly = |link: &str| link.replace("&amp;", "&").replace("=30", "=1");
    let pending: Vec<_> = links.iter().map(|it| service.ask(&quickly(it))).collect();
    for (link, socket) in links.iter().zip(pending) {
        let answer = Answer::read(socket);
        assert_eq!(answer.status, 200, "{link}");
        if link.contains("debug=1") {
            assert!(answer.has("Content-Type: text/plain; charset=utf-8"));
            assert!(answer.text().contains("served::"), "{link}");
        } else if link.starts_with("report") {
            assert!(answer.has("Content-Type: text/html; charset=utf-8"));
            assert!(answer.text().ends_with("</html>\n"));
        }
    }
}

#[test]
fn symbol_names_addresses_for_profiles_that_have_none() {
    let mut service = Service::start("stepwise", "web:0,symbols=off");
    let address: String = service.running.truth("keep");
    let expected = format!("num_symbols: 1\n{address} served::keep\n");
    let named = service.get(&format!("symbol?0x1+{address}+nonsense"));
    assert_eq!(named.text(), expected);
    let Some(pprof) = support::pprof() else {
        return;
    };
    let top = pprof.run(&["-top", "-symbolize=remote"], service.url("heap"));
    assert!(top.contains("served::keep"), "{top}");
}

#[test]
fn the_command_line_is_served_only_when_asked_for() {
    let closed = Service::start("idle", "web:0");
    closed.get("cmdline").assert_refusal(404, "add `cmdline`");
    let open = Service::of(Program::new("served").args(["idle", "web:0,cmdline", "a b"]));
    let line = open.get("cmdline").text();
    assert!(line.ends_with("served\0idle\0web:0,cmdline\0a b"), "{line}");
}
