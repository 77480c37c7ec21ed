//! How long the `/debug/pprof/` endpoints take to answer, on loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Suite, build_workloads, ours, tenfold};
use crate::bench::Bench;
use crate::interleave::in_rotation;
use crate::process::Figures;
use crate::table::Row;

pub const SUITE: Suite = Suite {
    name: "http",
    about: "the time of an answer, beyond the time that it records",
    seconds: 20,
    build: build_workloads,
    run,
};

/// What a request that records asks for.
const RECORDING: (&str, f64) = ("seconds=0.05", 50.0);

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let of_threads = [
        "profile?seconds=0.05",
        "wall?seconds=0.05",
        "trace?seconds=0.05",
        "mutex",
        "block",
        "goroutine",
        "goroutine?debug=1",
    ];
    let of_stacks = [
        "heap",
        "heap?debug=1",
        "heap?seconds=0.05",
        "report?seconds=0.05",
    ];
    let mut rows = scrape(bench, "1,000 threads", "threads", 1000, 7, &of_threads)?;
    rows.extend(scrape(
        bench,
        "a million stacks",
        "stacks",
        1_000_000,
        3,
        &of_stacks,
    )?);
    Ok(rows)
}

fn scrape(
    bench: &Bench,
    name: &str,
    work: &str,
    size: u32,
    rounds: usize,
    endpoints: &[&str],
) -> Result<Vec<Row>> {
    let listeners = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
    let [small, large] = listeners.map(|listener| listener?.local_addr());
    let addresses = [small?, large?];
    let programs = [0, 1].map(|at| {
        ours(
            bench,
            &format!("web:{},rate=1,max_memory=2GB", addresses[at]),
        )
        .with("work", work)
        .with("size", [size / 10, size][at])
        .with("hold", "on")
    });
    let mut servers = [programs[0].start()?, programs[1].start()?];
    for server in &mut servers {
        server.read()?;
    }
    let mut rows = Vec::new();
    for endpoint in endpoints {
        let [small, large] =
            in_rotation(bench.count(rounds, 1), |at| get(addresses[at], endpoint))?;
        rows.push(tenfold(
            format!("{name}, `{endpoint}`"),
            small.of("ms"),
            large.of("ms"),
        ));
    }
    Ok(rows)
}

fn get(server: SocketAddr, endpoint: &str) -> Result<Figures> {
    let (began, mut answer) = (Instant::now(), Vec::new());
    let mut socket = TcpStream::connect(server)?;
    socket.write_all(format!("GET /debug/pprof/{endpoint} HTTP/1.0\r\n\r\n").as_bytes())?;
    socket.read_to_end(&mut answer)?;
    ensure!(answer.starts_with(b"HTTP/1.1 200"), "{endpoint} failed");
    let recorded = if endpoint.ends_with(RECORDING.0) {
        RECORDING.1
    } else {
        0.0
    };
    let ms = began.elapsed().as_secs_f64() * 1e3 - recorded;
    Ok(Figures::from([("ms".into(), ms)]))
}
