//! A server that takes what Pyroscope takes under its default limits, and refuses the rest.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use prost::Message;
use support::Profile;

/// The rate limit refuses more uncompressed bytes than these in one request, however long it waits.
const BURST: usize = 2 << 20;

#[derive(Message)]
struct PushRequest {
    #[prost(message, repeated, tag = "1")]
    series: Vec<Series>,
}

#[derive(Message)]
struct Series {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<RawSample>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct RawSample {
    #[prost(bytes = "vec", tag = "1")]
    raw_profile: Vec<u8>,
    #[prost(string, tag = "2")]
    id: String,
}

/// What the server does with a request that keeps the rules.
#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    /// Answers with this status. A refusal repeats the request's credentials.
    Answer(u16),
    /// Answers 429 to the series of this name, as to one above a lowered burst, and takes the rest.
    Throttle(&'static str),
    /// Keeps the connection open and says nothing.
    Stall,
    /// Closes the connection.
    HangUp,
}

pub struct Push {
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
    pub id: String,
    pub profile: Profile,
    pub taken: bool,
}

pub struct State {
    /// The moods of the next requests. The last one stays.
    pub moods: Vec<Mood>,
    pub pushes: Vec<Push>,
    /// Whether a connection serves more than one request.
    pub keep_alive: bool,
    pub connections: usize,
    broken_rules: Vec<String>,
    stalled: Vec<TcpStream>,
}

pub struct StandIn {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl StandIn {
    pub fn start(moods: &[Mood]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::new(Mutex::new(State {
            moods: moods.to_vec(),
            pushes: Vec::new(),
            keep_alive: false,
            connections: 0,
            broken_rules: Vec::new(),
            stalled: Vec::new(),
        }));
        let shared = state.clone();
        thread::spawn(move || {
            for socket in listener.incoming() {
                shared.lock().unwrap().connections += 1;
                let mut socket = socket.ok();
                while let Some(open) = socket {
                    socket = serve(open, &shared);
                }
            }
        });
        Self { address, state }
    }

    /// Fails if any request has broken a rule.
    #[track_caller]
    pub fn state(&self) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap();
        assert!(state.broken_rules.is_empty(), "{:?}", state.broken_rules);
        state
    }
}

/// Serves one request, and gives the socket back if it may bring another.
fn serve(mut socket: TcpStream, state: &Mutex<State>) -> Option<TcpStream> {
    let mut reader = BufReader::new(&socket);
    let mut lines = (&mut reader).lines().map_while(Result::ok);
    let line = lines.next()?;
    let header = |line: String| {
        let (name, value) = line.split_once(": ")?;
        Some((name.to_ascii_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.map_while(header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().unwrap()];
    reader.read_exact(&mut body).ok()?;

    let mut state = state.lock().unwrap();
    let mut mood = match state.moods[..] {
        [last] => last,
        _ => state.moods.remove(0),
    };
    let echo = headers.get("authorization").cloned().unwrap_or_default();
    match check(&line, headers, &body) {
        Ok(push) => {
            if let Mood::Throttle(name) = mood {
                mood = Mood::Answer(if push.labels["__name__"] == name {
                    429
                } else {
                    200
                });
            }
            let taken = mood == Mood::Answer(200);
            state.pushes.push(Push { taken, ..push });
        }
        Err(rule) => {
            state.broken_rules.push(rule);
            mood = Mood::Answer(400);
        }
    }
    match mood {
        Mood::Answer(status) => {
            let reason = format!("no good: {echo}");
            let connection = if state.keep_alive {
                "keep-alive"
            } else {
                "close"
            };
            let head = format!(
                "Connection: {connection}\r\nContent-Length: {}",
                reason.len()
            );
            write!(socket, "HTTP/1.1 {status} X\r\n{head}\r\n\r\n{reason}").ok()?;
            return state.keep_alive.then_some(socket);
        }
        Mood::Stall => state.stalled.push(socket),
        Mood::HangUp | Mood::Throttle(_) => {}
    }
    None
}

macro_rules! rule {
    ($condition:expr) => {
        if !$condition {
            return Err(stringify!($condition).into());
        }
    };
}

fn check(line: &str, headers: BTreeMap<String, String>, body: &[u8]) -> Result<Push, String> {
    let target = line
        .strip_prefix("POST ")
        .and_then(|it| it.strip_suffix(" HTTP/1.1"));
    let origin = target.and_then(|it| it.strip_suffix("/push.v1.PusherService/Push"));
    // A client that takes this server for a proxy names the real one.
    rule!(origin.is_some_and(|it| it.is_empty() || it == format!("http://{}", headers["host"])));
    rule!(headers["content-type"] == "application/proto");
    let request = PushRequest::decode(body).map_err(|error| error.to_string())?;
    rule!(request.series.len() == 1 && request.series[0].samples.len() == 1);
    let (series, sample) = (&request.series[0], &request.series[0].samples[0]);
    let pairs = series.labels.iter();
    let labels: BTreeMap<_, _> = pairs
        .map(|it| (it.name.clone(), it.value.clone()))
        .collect();
    rule!(labels.len() == series.labels.len());
    rule!(labels.get("service_name").is_some_and(|it| !it.is_empty()));
    rule!(labels.get("__delta__").is_some_and(|it| it == "false"));
    rule!(sample.id.split('-').map(str::len).eq([8, 4, 4, 4, 12]));

    let profile = Profile::decode(&sample.raw_profile);
    let types = match labels.get("__name__").map_or("", String::as_str) {
        "process_cpu" => "samples/count cpu/nanoseconds",
        "memory" => "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes",
        "mutex" | "block" => "contentions/count delay/nanoseconds",
        "wall" => "samples/count wall/nanoseconds",
        "goroutine" => "goroutine/count",
        other => return Err(format!("a series is named `{other}`")),
    };
    rule!(profile.types.join(" ") == types && profile.raw.period_type.is_some());
    rule!(profile.types.iter().all(|it| !it.contains('-')));
    let label_bytes: usize = labels
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    rule!(profile.raw.encoded_len() + label_bytes <= BURST && profile.samples.len() <= 16_000);
    rule!(
        profile
            .raw
            .sample
            .iter()
            .flat_map(|it| &it.value)
            .all(|&it| it >= 0)
    );
    let made = UNIX_EPOCH + Duration::from_nanos(profile.raw.time_nanos as u64);
    rule!(made + Duration::from_secs(3600) > SystemTime::now());
    rule!(made < SystemTime::now() + Duration::from_secs(600));
    for sample in &profile.samples {
        rule!(labels.len() + sample.labels.len() <= 30);
        for (name, value) in labels.iter().chain(&sample.labels) {
            let is_plain = |it: char| it.is_ascii_alphanumeric() || "_.".contains(it);
            rule!(name.chars().all(is_plain) && name.len() <= 1024 && value.len() <= 2048);
        }
    }
    Ok(Push {
        headers,
        labels,
        id: sample.id.clone(),
        profile,
        taken: false,
    })
}
