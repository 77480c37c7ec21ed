//! `push`, against a stand-in for Pyroscope on loopback.

#![cfg(target_os = "linux")]

mod proxies;
mod stand_in;

use std::collections::BTreeSet;
use std::io::Read;
use std::net::TcpListener;

use stand_in::{Mood, Push, StandIn};
use support::{Build, Program, Run, Running};

const OK: Mood = Mood::Answer(200);

/// `user:s3cr/et` in a URL, and in a header.
const USER: &str = "user:s3cr%2Fet@";
const BASIC: &str = "dXNlcjpzM2NyL2V0";

fn pushing(scenario: &str, spec: &str) -> Program {
    with_push("served").args([scenario, spec])
}

fn with_push(name: &str) -> Program {
    // The debug build spares the tests a second compilation of a TLS library.
    let program = Program::new(name).build(Build::Debug);
    let program = program.features("record,profiled/push");
    let unset = |program: Program, name: &str| program.env(name, "").env(name.to_uppercase(), "");
    let variables = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
    variables.into_iter().fold(program, unset)
}

fn until(running: &mut Running, server: &StandIn, ready: impl Fn(&[Push]) -> bool) {
    running.until("the pushes", |_| {
        ready(&server.state().pushes).then_some(())
    });
}

fn stop(mut running: Running) -> Run {
    running.proceed();
    running.proceed();
    let run = running.wait();
    assert!(run.status.success() && run.truth("dropped"));
    assert!(!run.stderr.contains("s3cr") && !run.stderr.contains(BASIC));
    run
}

#[track_caller]
fn assert_one_complaint(run: &Run, words: &str) {
    let lines = run.stderr.lines();
    let complaints: Vec<_> = lines.filter(|it| it.contains("can't push")).collect();
    assert!(matches!(complaints[..], [line] if line.contains(words)));
}

#[test]
fn every_kind_arrives_labelled_and_the_periods_add_up() {
    let server = StandIn::start(&[OK]);
    let spec = format!(
        "push:http://{USER}{}/,cpu:cpu-{{seq}},mem,lock,block,wall,threads,\
         every=500ms,service=shop,tag.region=eu,tenant=t1",
        server.address
    );
    let mut running = pushing("busy", &spec).spawn();
    until(&mut running, &server, |pushes| pushes.len() >= 18);
    let run = stop(running);
    assert!(!run.stderr.contains("can't"));

    let pushes = &server.state().pushes;
    for push in pushes {
        assert_eq!(push.headers["authorization"], format!("Basic {BASIC}"));
        assert_eq!(push.headers["x-scope-orgid"], "t1");
        assert!(push.labels["service_name"] == "shop" && push.labels["region"] == "eu");
    }
    let ids: BTreeSet<_> = pushes.iter().map(|push| &push.id).collect();
    assert_eq!(ids.len(), pushes.len());
    let sum = |name: &str, function| -> f64 {
        let named = pushes.iter().filter(|it| it.labels["__name__"] == name);
        named.map(|push| push.profile.cum(function)).sum()
    };
    for (name, function) in [
        ("process_cpu", "crunch"),
        ("mutex", "hold"),
        ("block", "queue_up"),
        ("wall", "hold"),
        ("goroutine", "busy"),
    ] {
        assert!(sum(name, function) > 0.0, "{name}");
    }
    support::assert_near("memory", sum("memory", "keep"), f64::from(64 << 20), 0.01);
    let files = run.files().into_iter().filter(|it| it.starts_with("cpu-"));
    let written: f64 = files.map(|name| run.profile(&name).cum("crunch")).sum();
    assert_eq!(sum("process_cpu", "crunch"), written);
}

#[test]
fn only_labels_with_few_values_become_series() {
    let server = StandIn::start(&[OK]);
    let spec = format!("push:http://{},mem,rate=1,files=off", server.address);
    assert!(stop(pushing("labels", &spec).spawn()).files().is_empty());
    let state = server.state();
    let [push] = &state.pushes[..] else {
        panic!("{} pushes", state.pushes.len());
    };
    assert_eq!(push.labels["service_name"], "served");
    let samples = push.profile.samples.iter();
    let keys: BTreeSet<_> = samples.flat_map(|it| it.labels.keys()).collect();
    assert_eq!(Vec::from_iter(keys), ["route"]);
    let routed = push.profile.labeled("route", "/a");
    assert_eq!(routed.cum("keep"), f64::from(150 << 20));
}

#[test]
fn a_large_profile_fits_the_burst_and_keeps_its_total() {
    let server = StandIn::start(&[OK]);
    let spec = format!(
        "push:http://{},mem:mem,rate=1,every=1h,max_memory=1GiB",
        server.address
    );
    let mut running = pushing("many_stacks", &spec).spawn();
    running.truth::<bool>("ready");
    let run = stop(running);
    let (written, state) = (run.profile("mem.1"), server.state());
    assert!(prost::Message::encoded_len(&written.raw) > 2 << 20);
    assert_eq!(state.pushes[0].profile.total(), written.total());
}

#[test]
fn a_profile_bears_the_time_of_its_periods_end() {
    let server = StandIn::start(&[OK]);
    let spec = format!("push:http://{},mem:mem,every=1h", server.address);
    let written = stop(pushing("labels", &spec).spawn()).profile("mem.1").raw;
    let pushed = server.state().pushes[0].profile.raw.time_nanos;
    assert!(pushed >= written.time_nanos + written.duration_nanos / 10 * 9);
}

#[test]
fn a_request_that_is_always_throttled_holds_up_no_other() {
    let server = StandIn::start(&[Mood::Throttle("process_cpu")]);
    let spec = format!("push:http://{},cpu,mem,every=2s,files=off", server.address);
    let mut running = pushing("busy", &spec).spawn();
    // The first request is tried again after another has been taken.
    until(&mut running, &server, |all| {
        let mut later = all.iter().skip_while(|it| !it.taken);
        later.any(|it| it.id == all[0].id)
    });
    assert_one_complaint(&stop(running), "429");
}

#[test]
fn a_hiccup_is_retried_and_goes_unmentioned() {
    let [busy, failing, late] = [429, 503, 408].map(Mood::Answer);
    let server = StandIn::start(&[busy, failing, OK, late, Mood::HangUp, OK]);
    let spec = format!("push:http://{},cpu,every=300ms,files=off", server.address);
    let mut running = pushing("busy", &spec).spawn();
    until(&mut running, &server, |pushes| pushes.len() >= 7);
    assert!(!stop(running).stderr.contains("can't"));
    let pushes = &server.state().pushes;
    for tries in [&pushes[..3], &pushes[3..6]] {
        assert!(tries.iter().all(|it| it.id == tries[2].id) && tries[2].taken);
    }
}

#[test]
fn a_refusal_is_reported_once_without_credentials_and_not_retried() {
    for (status, words) in [(400, "no good"), (401, "auth_file"), (302, "URL")] {
        let server = StandIn::start(&[Mood::Answer(status)]);
        let spec = format!("push:http://{USER}{},cpu,every=200ms", server.address);
        let mut running = pushing("busy", &spec).spawn();
        until(&mut running, &server, |pushes| pushes.len() >= 3);
        assert_one_complaint(&stop(running), words);
        let pushes = &server.state().pushes;
        assert_ne!(pushes[0].id, pushes[1].id);
    }
}

#[test]
fn an_outage_is_reported_once_and_the_queue_is_sent_after_it() {
    let server = StandIn::start(&[Mood::Answer(500)]);
    let spec = format!("push:http://{USER}{},cpu,every=200ms", server.address);
    let mut running = pushing("busy", &spec).spawn();
    running.until("the report", |it| it.stderr().find("can't push"));
    server.state().moods = vec![OK];
    until(&mut running, &server, |all| all.iter().any(|it| it.taken));
    assert_one_complaint(&stop(running), "500");
    let pushes = &server.state().pushes;
    assert_eq!(pushes.iter().find(|it| it.taken).unwrap().id, pushes[0].id);
}

#[test]
fn a_server_that_stalls_holds_up_neither_files_nor_the_exit() {
    let server = StandIn::start(&[Mood::Stall]);
    let spec = format!("push:http://{},cpu:{{seq}},every=100ms", server.address);
    let mut running = pushing("busy", &spec).spawn();
    running.file("10");
    assert_one_complaint(&stop(running), "lost");
    assert!(!server.state().pushes.is_empty());
}

#[test]
fn a_server_that_is_down_costs_only_its_profiles() {
    // The port stays ours and refuses connections, because its socket is connected and not listening.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let spec = format!("push:http://{USER}{address},mem:mem,rate=1");
    let run = stop(pushing("labels", &spec).spawn());
    assert_one_complaint(&run, &format!("http://{address}: "));
    assert!(run.profile("mem").cum("keep") > 0.0);
}

#[test]
fn credentials_come_from_a_file_that_may_change() {
    let server = StandIn::start(&[OK]);
    let address = server.address;
    let spec = format!("push:http://{address},cpu,every=200ms,auth_file=auth");
    let program = pushing("busy", &spec);
    let refusal: String = program.run().truth("refused");
    assert!(refusal.contains("can't read auth") && refusal.contains("USER:PASSWORD"));

    std::fs::write(program.path("auth"), "user:s3cr/et\r\n").unwrap();
    let mut running = program.spawn();
    let with = |header: String| {
        move |all: &[Push]| all.iter().any(|it| it.headers["authorization"] == header)
    };
    until(&mut running, &server, with(format!("Basic {BASIC}")));
    std::fs::write(program.path("auth"), "s3cret-token\n").unwrap();
    until(&mut running, &server, with("Bearer s3cret-token".into()));
    stop(running);
}

#[test]
fn labels_that_pyroscope_would_refuse_are_refused_at_the_start() {
    let server = StandIn::start(&[OK]);
    let many: String = (0..28).map(|number| format!(",tag.k{number}=v")).collect();
    let long = format!(",tag.k={}", "v".repeat(2049));
    for (options, words) in [(many, "27"), (long, "2048")] {
        let spec = format!("push:http://{}{options}", server.address);
        let refusal: String = pushing("idle", &spec).run().truth("refused");
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn the_last_period_is_sent_on_sigterm() {
    let server = StandIn::start(&[OK]);
    let spec = format!("push:http://{},mem:mem", server.address);
    let mut running = pushing("busy", &spec).spawn();
    running.truth::<bool>("ready");
    // By the first checkpoint, the signal's handler is in place.
    running.file("mem");
    running.signal(support::SIGTERM);
    assert_eq!(running.wait().signal(), Some(support::SIGTERM));
    assert!(server.state().pushes[0].profile.total() > 0.0);
}

#[test]
fn https_opens_with_a_handshake() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let spec = format!("push:https://{address},cpu,every=100ms,files=off");
    let mut running = pushing("busy", &spec).spawn();
    let (mut client, _) = running.until("a connection", |_| listener.accept().ok());
    let mut record = [0; 2];
    client.read_exact(&mut record).unwrap();
    assert_eq!(record, [22, 3]);
    drop((client, listener));
    stop(running);
}

#[test]
fn a_connection_is_reused_until_the_program_takes_its_number() {
    let server = StandIn::start(&[OK]);
    server.state().keep_alive = true;
    let spec = format!(
        "push:http://{},threads,every=100ms,files=off",
        server.address
    );
    let program = with_push("descriptors").arg("takes_our_numbers");
    let mut running = program.env("PROFILED", spec).spawn();
    until(&mut running, &server, |pushes| pushes.len() >= 3);
    assert_eq!(server.state().connections, 1);
    running.proceed();
    running.truth::<bool>("ready");
    let before = server.state().pushes.len();
    until(&mut running, &server, |pushes| pushes.len() >= before + 3);
    running.proceed();
    let run = running.wait();
    assert_eq!(server.state().connections, 2);
    assert_eq!(["errors", "closed"].map(|it| run.truth::<u32>(it)), [0, 0]);
    for number in 0..4 {
        let records = format!("{number}\n").repeat(run.truth("steps"));
        assert_eq!(run.read(&format!("data{number}.db")), records);
    }
}
