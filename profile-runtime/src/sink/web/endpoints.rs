//! What each path under `/debug/pprof/` answers. No request changes what another sees, so
//! any number of them overlap with each other and with other recordings.

use std::fmt::Write;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use profiled_format::{Profile, escape, html, pprof, text};
use profiled_spec::{Kind, Plan, Scrape, profiles};

use super::index;
use super::message::{Request, Response};
use crate::collect::{self, CollectorConfig, Scope, Snapshot, Subscription, TraceSink};
use crate::error::Errors;
use crate::sink::trace::Stream;
use crate::sink::{file, go};
use crate::{capture, say};

pub(crate) const ROOT: &str = "/debug/pprof/";

/// The defaults of `seconds`.
const PROFILE_TIME: Duration = Duration::from_secs(30);
const REPORT_TIME: Duration = Duration::from_secs(5);
const TRACE_TIME: Duration = Duration::from_secs(1);

/// Traces are kept in memory, so their size and number are limited.
const MAX_TRACE_BYTES: u64 = 32 << 20;
const MAX_TRACES: usize = 8;

/// Waits for the given time, unless the client goes away first: then it returns `false`.
pub(crate) type Wait<'a> = &'a dyn Fn(Duration) -> bool;

/// An `Err` is a response too, and only lets `?` end the work.
type Outcome<T> = Result<T, Response>;

pub(crate) struct Endpoints {
    plan: Plan,
    /// The scope of the thread that started the server.
    scope: Scope,
    cumulative: Subscription,
    /// Always subscribed, as a stuck future is listed only if an earlier poll of it was seen.
    threads: Subscription,
    /// Each trace that is being recorded or sent has a clone.
    traces: Arc<()>,
    warned: Mutex<Vec<String>>,
}

impl Endpoints {
    pub(crate) fn open(plan: &Plan) -> io::Result<Self> {
        let config = CollectorConfig::new(plan, scraped(Scrape::Cumulative));
        let endpoints = Self {
            plan: plan.clone(),
            scope: config.scope,
            cumulative: Subscription::open(
                CollectorConfig {
                    is_scraped: true,
                    ..config
                },
                None,
            )?,
            threads: Subscription::open(
                CollectorConfig::new(plan, scraped(Scrape::Instant)),
                None,
            )?,
            traces: Arc::default(),
            warned: Mutex::default(),
        };
        endpoints.warn_of(&endpoints.cumulative);
        Ok(endpoints)
    }

    /// Blocks for as long as the request asks to record.
    pub(crate) fn answer(&self, request: &Request, wait: Wait<'_>) -> Response {
        let path = request.path.to_ascii_lowercase();
        let Some(name) = path.strip_prefix(ROOT) else {
            return match &*path {
                "/" | "/debug/pprof" => Response::redirect(ROOT),
                _ => unknown(&path),
            };
        };
        let outcome = match name.trim_end_matches('/') {
            "" => Ok(Response::page(index::page(
                file::exe_name(),
                self.plan.cmdline,
            ))),
            "report" => self.report(request, wait),
            "trace" => self.trace(request, wait),
            "symbol" => Ok(symbols(request)),
            "cmdline" => self.cmdline(),
            name => self.profile(name, request, wait),
        };
        outcome.unwrap_or_else(|refusal| refusal)
    }

    fn profile(&self, name: &str, request: &Request, wait: Wait<'_>) -> Outcome<Response> {
        let found = profiles().find_map(|(kind, info)| {
            let endpoint = info.endpoints.iter().find(|it| it.name == name)?;
            Some((kind, info.scrape, endpoint))
        });
        let (kind, scrape, endpoint) = found.ok_or_else(|| unknown(&request.path))?;
        if !capture::can_record(kind) {
            let message = format!("`{kind}` can't be recorded here: {}", capture::LINUX_ONLY);
            return Err(Response::error(404, &message));
        }
        let seconds = request.seconds()?;
        let of = |snapshot: &Snapshot| {
            let missing = || Response::error(500, &format!("`{kind}` can't be recorded here"));
            go::profile(snapshot, kind, self.plan.symbols).ok_or_else(missing)
        };
        let mut profile = match (scrape, seconds) {
            (Scrape::Cumulative, Some(time)) => {
                let earlier = self.cumulative.snapshot();
                wait_for_client(wait, time)?;
                of(&self.cumulative.snapshot().since(&earlier))?
            }
            (Scrape::Cumulative, None) => without_duration(of(&self.cumulative.snapshot())?),
            (Scrape::Instant, _) => {
                seconds.map_or(Ok(()), |time| wait_for_client(wait, time))?;
                without_duration(of(&self.threads.snapshot())?)
            }
            (Scrape::Interval, _) => {
                let time = seconds.unwrap_or(PROFILE_TIME);
                of(&self.record(&[kind], None, time, wait)?)?
            }
        };
        if let Some(sample_type) = endpoint.opens_on {
            profile.default_sample_type = Some(sample_type.name.into());
        }
        Ok(if request.wants_text() {
            Response::text(text::write(&profile))
        } else {
            Response::file(&format!("{name}.pprof"), pprof::write(&profile))
        })
    }

    fn report(&self, request: &Request, wait: Wait<'_>) -> Outcome<Response> {
        let time = request.seconds()?.unwrap_or(REPORT_TIME);
        let kinds = Vec::from_iter(scraped(Scrape::Interval).chain([Kind::Time]));
        let recent = self.record(&kinds, None, time, wait)?;
        let cumulative = self.cumulative.snapshot();
        let profiles: Vec<_> = Kind::PROFILES
            .iter()
            .filter_map(|&kind| {
                let of = |snapshot: &Snapshot| snapshot.profile(kind, self.plan.symbols);
                Some((kind.name(), of(&recent).or_else(|| of(&cumulative))?))
            })
            .collect();
        let profiles: Vec<_> = profiles.iter().map(|(name, it)| (*name, it)).collect();
        Ok(Response::page(html::write(&html::Report {
            title: file::exe_name(),
            profiles: &profiles,
            marks: recent.marks(),
            memory: cumulative.memory(),
        })))
    }

    fn trace(&self, request: &Request, wait: Wait<'_>) -> Outcome<Response> {
        let time = request.seconds()?.unwrap_or(TRACE_TIME);
        let permit = self.traces.clone();
        if Arc::strong_count(&permit) > 1 + MAX_TRACES {
            let message = format!("{MAX_TRACES} traces are being served; try again later");
            return Err(Response::error(503, &message));
        }
        let cap = self.plan.max_size.min(MAX_TRACE_BYTES);
        let stream = Stream::in_memory(cap, &Errors::default()).map_err(|it| failed(&it))?;
        self.record(&[Kind::Trace], Some(stream.sink()), time, wait)?;
        Ok(Response {
            _permit: Some(permit),
            ..Response::file("timeline.trace", stream.finish().bytes)
        })
    }

    fn cmdline(&self) -> Outcome<Response> {
        if !self.plan.cmdline {
            let message =
                "the command line may hold secrets; add `cmdline` to the spec to serve it";
            return Err(Response::error(404, message));
        }
        let arguments: Vec<_> = std::env::args_os()
            .map(|it| it.into_encoded_bytes())
            .collect();
        Ok(Response::text(arguments.join(&0)))
    }

    fn record(
        &self,
        kinds: &[Kind],
        sink: Option<Arc<Mutex<dyn TraceSink>>>,
        time: Duration,
        wait: Wait<'_>,
    ) -> Outcome<Snapshot> {
        let mut config = CollectorConfig::new(&self.plan, kinds.iter().copied());
        config.scope = self.scope;
        let subscription = Subscription::open(config, sink).map_err(|cause| failed(&cause))?;
        wait_for_client(wait, time)?;
        let snapshot = subscription.cut();
        self.warn_of(&subscription);
        Ok(snapshot)
    }

    /// Each warning once, though every request's subscription repeats it.
    fn warn_of(&self, subscription: &Subscription) {
        let mut warned = self.warned.lock();
        for warning in subscription.warnings() {
            if !warned.contains(&warning) {
                say::warn(format_args!("{warning}"));
                warned.push(warning);
            }
        }
    }
}

/// The kinds whose scrapes cover that time.
fn scraped(scrape: Scrape) -> impl Iterator<Item = Kind> {
    profiles().filter_map(move |(kind, info)| (info.scrape == scrape).then_some(kind))
}

/// Go's protocol: addresses joined by `+`, in the body or as the query.
fn symbols(request: &Request) -> Response {
    let body = String::from_utf8_lossy(&request.body);
    let words = body.split('+').chain(request.query.split('+'));
    let number = |word: &str| match word.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    };
    let mut addresses: Vec<u64> = words.map(str::trim).filter_map(number).collect();
    addresses.sort_unstable();
    addresses.dedup();
    let mut lines = String::from("num_symbols: 1\n");
    for (address, name) in addresses.iter().zip(collect::names_of(&addresses)) {
        if let Some(name) = name {
            let _ = writeln!(lines, "{address:#x} {}", escape::terminal(&name));
        }
    }
    Response::text(lines)
}

/// Scrapers take a profile that has a duration for a delta.
fn without_duration(mut profile: Profile) -> Profile {
    profile.time_nanos += std::mem::take(&mut profile.duration_nanos);
    profile
}

fn wait_for_client(wait: Wait<'_>, time: Duration) -> Outcome<()> {
    let gone = || Response::error(400, "keep the connection open until the answer comes");
    wait(time).then_some(()).ok_or_else(gone)
}

fn unknown(path: &str) -> Response {
    Response::error(404, &format!("nothing is at {path}; {ROOT} lists what is"))
}

fn failed(cause: &io::Error) -> Response {
    Response::error(500, &format!("can't record: {cause}"))
}
