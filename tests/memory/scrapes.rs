//! What a scraper such as Grafana Alloy makes of the cumulative endpoints, on loopback.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};
use std::net::TcpStream;

use support::{Profile, Program, assert_near};

/// Alloy matches samples by their addresses and all of their labels.
type Identity = (Vec<u64>, BTreeMap<String, String>);

/// Subtracts each scrape of one endpoint from the next.
struct Scraper {
    url: (String, &'static str),
    previous: HashMap<Identity, Vec<i64>>,
    deltas: Vec<Profile>,
}

impl Scraper {
    fn new(host: &str, endpoint: &'static str) -> Self {
        let mut scraper = Self {
            url: (host.into(), endpoint),
            previous: HashMap::new(),
            deltas: Vec::new(),
        };
        scraper.scrape();
        scraper.deltas.clear();
        scraper
    }

    fn fetch(&self) -> Profile {
        let (host, endpoint) = &self.url;
        let (mut socket, mut answer) = (TcpStream::connect(host).unwrap(), Vec::new());
        write!(
            socket,
            "GET /debug/pprof/{endpoint} HTTP/1.1\r\nHost: {host}\r\n\r\n"
        )
        .unwrap();
        socket.read_to_end(&mut answer).unwrap();
        let head = answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
        Profile::decode(&answer[head + 4..])
    }

    /// The first two values of every sample are cumulative, and the second is summed.
    fn scrape(&mut self) {
        let (mut profile, mut current) = (self.fetch(), HashMap::new());
        for (sample, raw) in profile.samples.iter_mut().zip(&profile.raw.sample) {
            let address = |&id: &u64| profile.raw.location[id as usize - 1].address;
            let identity = (
                raw.location_id.iter().map(address).collect(),
                sample.labels.clone(),
            );
            let before = self.previous.remove(&identity).unwrap_or(vec![0; 2]);
            let [count, amount] = [0, 1].map(|at| sample.values[at] - before[at]);
            assert!(
                count >= 0 && amount >= 0,
                "{:?} fell from {before:?}: {sample:?}",
                self.url
            );
            sample.value = amount;
            assert!(
                current.insert(identity, sample.values.clone()).is_none(),
                "{sample:?} is there twice"
            );
        }
        let is_gone = |values: &&Vec<i64>| values[..2] != [0, 0];
        assert_eq!(
            self.previous.values().filter(is_gone).count(),
            0,
            "{:?} lost samples",
            self.url
        );
        self.previous = current;
        self.deltas.push(profile);
    }

    fn sum(&self, function: &str) -> f64 {
        self.deltas.iter().map(|it| it.cum(function)).sum()
    }
}

/// The bytes rest on 50,000 samples, whose stacks are more than `max_memory` holds.
#[test]
fn six_scrapes_add_up_to_the_truth_and_no_value_falls() {
    let spec = "web:127.0.0.1:0,rate=16KiB,max_memory=32MB";
    let mut running = Program::new("memory").args(["rounds", spec]).spawn();
    running.truth::<bool>("ready");
    let line = running.stderr_line("serving http://");
    let host = line
        .split_once("http://")
        .unwrap()
        .1
        .split('/')
        .next()
        .unwrap();
    let mut scrapers = ["allocs", "mutex", "block"].map(|it| Scraper::new(host, it));
    for round in 1..=6 {
        running.proceed();
        running.truth::<bool>(&format!("round_{round}"));
        scrapers.iter_mut().for_each(Scraper::scrape);
    }

    let [allocs, mutex, block] = scrapers;
    assert!(allocs.sum("[recursion]") > 0.0);
    assert!(block.deltas[2].cum("idle") > 0.0, "an open wait counts");
    for (what, measured, truth) in [
        (
            "allocs",
            allocs.sum("growing_sizes") + allocs.sum("eval"),
            "allocated",
        ),
        ("mutex", mutex.sum("contend"), "contended_ns"),
        ("block", block.sum("queue_up"), "contended_ns"),
        ("block, open", block.sum("idle"), "idle_ns"),
    ] {
        assert_near(what, measured, running.truth(truth), 0.02);
    }
}
