//! Recordings of every kind, which start, overlap and stop at random.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, mem, thread};

use fastrand::Rng;
use profiled::{Guard, Kind};
use programs::truth;

use crate::watchdog::watched;

const KINDS: [&str; 13] = [
    "cpu,hz=100",
    "cpu,hz=4000",
    "cpu,hz=10000,scope=thread",
    "mem,rate=4KiB",
    "heap,rate=64KiB,mem_limit=1MiB",
    "lock,block,min_wait=1us",
    "wall,hz=1000",
    "threads",
    "time:time.json,exact",
    "trace,max_size=1MiB",
    "trace:trace.json,max_size=1MiB",
    "memstats:memstats.jsonl",
    "all,hz=2000",
];
const OPTIONS: [&str; 7] = [
    "",
    "",
    "cpu,symbols=off",
    "every=100ms,keep=2",
    "every=200ms,duration=50ms",
    "delay=30ms",
    "signals=off",
];
const ENDPOINTS: [&str; 7] = [
    "",
    "heap",
    "mutex",
    "block",
    "goroutine",
    "profile?seconds=1",
    "trace?seconds=1",
];

static RECORDINGS: AtomicU64 = AtomicU64::new(0);
static CPU_SAMPLES: AtomicU64 = AtomicU64::new(0);
static HEAP_BYTES: AtomicU64 = AtomicU64::new(0);
static SCRAPES: AtomicU64 = AtomicU64::new(0);

/// The recording that is there whatever else comes and goes.
pub struct Everything(Option<Guard>);

pub fn everything() -> Everything {
    Everything(Some(start(
        "all,hz=1000,every=20s,keep=1,max_size=16MiB,dir=everything",
    )))
}

impl Drop for Everything {
    fn drop(&mut self) {
        finish(self.0.take().unwrap());
    }
}

fn start(spec: &str) -> Guard {
    RECORDINGS.fetch_add(1, Relaxed);
    profiled::start(format!("{spec},quiet").as_str()).unwrap()
}

fn finish(guard: Guard) {
    let recording = guard.finish().unwrap();
    assert!(recording.errors().is_empty(), "{recording:?}");
    let total = |kind, name| recording.total(kind, name).unwrap_or(0) as u64;
    CPU_SAMPLES.fetch_add(total(Kind::Cpu, "samples"), Relaxed);
    HEAP_BYTES.fetch_add(total(Kind::Mem, "alloc_space"), Relaxed);
}

/// Recorder 0 is the only one that serves.
pub fn record_once(recorder: usize, rng: &mut Rng) {
    if recorder == 0 && rng.u8(..4) == 0 {
        return watched("web", || serve(rng));
    }
    let directory = format!("recorder-{recorder}");
    let (kinds, options) = (rng.choice(KINDS).unwrap(), rng.choice(OPTIONS).unwrap());
    let spec = format!("{kinds},{options},dir={directory}");
    watched(&spec, || {
        let guard = start(&spec);
        for _ in 0..rng.u8(..4) {
            programs::spin(rng.u64(..1_000_000));
            thread::sleep(Duration::from_millis(rng.u64(..200)));
            if rng.u8(..4) == 0 {
                guard.flush().unwrap();
            }
        }
        match rng.u8(..3) {
            0 => drop(guard),
            1 => finish(guard),
            _ => thread::spawn(|| finish(guard)).join().unwrap(),
        }
    });
    _ = fs::remove_dir_all(directory);
}

/// Some clients hang up, and some are cut off by the end of the recording.
fn serve(rng: &mut Rng) {
    let guard = start("web:127.0.0.1:0");
    let port = (0..1024).find_map(listening_port).unwrap();
    let mut request = || {
        let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        let endpoint = rng.choice(ENDPOINTS).unwrap();
        let head = format!("GET /debug/pprof/{endpoint} HTTP/1.0\r\n\r\n");
        client.write_all(head.as_bytes()).unwrap();
        client
    };
    let (mut patient, _cut_off, mut answer) = (request(), request(), Vec::new());
    drop(request());
    patient.read_to_end(&mut answer).unwrap();
    assert_eq!(String::from_utf8_lossy(&answer[8..13]), " 200 ");
    SCRAPES.fetch_add(1, Relaxed);
    finish(guard);
}

fn listening_port(descriptor: i32) -> Option<u16> {
    let (mut listens, mut size, mut length) = (0i32, 4, size_of::<libc::sockaddr_in>() as u32);
    // SAFETY: each buffer is as long as its length says, and a wrong descriptor is only an error.
    unsafe {
        let mut address: libc::sockaddr_in = mem::zeroed();
        let flag = (&raw mut listens).cast();
        libc::getsockopt(
            descriptor,
            libc::SOL_SOCKET,
            libc::SO_ACCEPTCONN,
            flag,
            &mut size,
        );
        (listens == 1 && libc::getsockname(descriptor, (&raw mut address).cast(), &mut length) == 0)
            .then(|| u16::from_be(address.sin_port))
    }
}

pub fn report() {
    truth("recordings", RECORDINGS.load(Relaxed));
    truth("cpu_samples", CPU_SAMPLES.load(Relaxed));
    truth("heap_bytes", HEAP_BYTES.load(Relaxed));
    truth("scrapes", SCRAPES.load(Relaxed));
}
