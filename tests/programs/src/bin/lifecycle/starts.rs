//! The ways in which recordings start, or don't.

use profiled::Kind;
use programs::{arg, truth};

use crate::{descriptors, start, status, work};

fn footprint() -> String {
    format!(
        "{} threads, {} descriptors",
        status("Threads"),
        descriptors()
    )
}

pub fn only_links() {
    work();
    truth("threads", status("Threads"));
    truth("caught", status("SigCgt"));
}

pub fn tries() {
    let before = footprint();
    if let Err(error) = profiled::start(arg::<String>(1)) {
        truth("error", error);
        truth("unchanged", footprint() == before);
    }
}

pub fn lenient() {
    profiled::profile!(arg::<String>(1));
    work();
    println!("done");
}

pub fn twice() {
    for _ in 0..2 {
        let _guard = start();
        work();
    }
}

pub fn overlaps() {
    let _outer = start();
    work();
    let _inner = start();
    work();
}

pub fn restarts() {
    drop(start());
    let before = descriptors();
    (0..arg(2)).for_each(|_| drop(start()));
    truth("leaked_descriptors", descriptors() - before);
    truth("ready", true);
    programs::wait_for_test();
}

pub fn in_memory() {
    let guard = start();
    work();
    guard.flush().unwrap();
    truth("flushed", std::fs::read_dir(".").unwrap().count());
    work();
    let recording = guard.finish().unwrap();
    truth("paths", recording.paths().len());
    truth(
        "allocated",
        recording.total(Kind::Mem, "alloc_space").unwrap(),
    );
    truth("time", recording.time_json().unwrap().replace('\n', ""));
    std::fs::write("returned.pprof", recording.pprof(Kind::Cpu).unwrap()).unwrap();
    std::fs::write("returned.trace", recording.trace().unwrap_or_default()).unwrap();
}
