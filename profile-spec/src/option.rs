//! The options: one row each, with what it takes. The table of kinds says which they act on.

use std::{ops::RangeInclusive, time::Duration};

use crate::{Keep, Kind, MemLimit, OnLimit, Plan, Scope, Signal};
use crate::{parse_duration, parse_size, target};

pub(crate) struct Row {
    pub name: &'static str,
    /// What the value may be, to follow "expected".
    pub takes: &'static str,
}

const SWITCH: &str = "`on` or `off`";
const PERIOD: &str = "a duration of 1ms or more, such as `30s` or `1h30m`";

#[rustfmt::skip]
pub(crate) const OPTIONS: &[Row] = &[
    row("dir", "a directory"),
    row("prefix", "the start of a file name"),
    row("files", SWITCH),
    row("hz", "a whole number from 1 to 10000"),
    row("rate", "a size of 1 or more, such as `4096` or `512KiB`"),
    row("min_wait", "a duration, such as `10us` or `0`"),
    row("scope", "`process` or `thread`"),
    row("exact", SWITCH),
    row("every", PERIOD),
    row("duration", PERIOD),
    row("delay", "a duration, such as `30s` or `0`"),
    row("keep", "a whole number of 1 or more, or `all`"),
    row("checkpoint", "a duration of 1ms or more, such as `5s`, or `off`"),
    row("max_size", "a size of 4KiB or more, such as `256MiB`"),
    row("max_memory", "a size of 32MB or more, such as `256MB`"),
    row("mem_limit", "a size such as `2GiB`, or a share up to `100%`"),
    row("on_limit", "`dump` or `abort`"),
    row("signal", "`USR1` or `USR2`"),
    row("signals", SWITCH),
    row("hooks", SWITCH),
    row("symbols", SWITCH),
    row("cmdline", SWITCH),
    row("service", "a name"),
    row("tag", "`tag.KEY=VALUE`, with a key of letters, digits, `_` and `.` that starts with a letter"),
    row("tenant", "an ID in printable ASCII"),
    row("auth_file", "a path"),
    row("quiet", SWITCH),
];

const fn row(name: &'static str, takes: &'static str) -> Row {
    Row { name, takes }
}

pub(crate) fn find(name: &str) -> Option<&'static Row> {
    let name = if name.starts_with("tag.") {
        "tag"
    } else {
        name
    };
    OPTIONS.iter().find(|option| option.name == name)
}

impl Row {
    /// The option means nothing without one of these. Empty if it suits any recording.
    pub fn acts_on(&self) -> Vec<Kind> {
        let kinds = Kind::ALL.iter().copied();
        kinds
            .filter(|it| it.info().options.contains(&self.name))
            .collect()
    }

    /// Sets the option, whose full `name` may hold a tag's key, or says what is wrong with `value`.
    pub fn apply(&self, name: &str, value: Option<&str>, plan: &mut Plan) -> Result<(), String> {
        let value = value.unwrap_or(if self.takes == SWITCH { "on" } else { "" });
        let value = match name {
            "dir" | "prefix" => target::template(value)?,
            _ => value.into(),
        };
        set(name, &value, plan).ok_or_else(|| format!("expected {}", self.takes))
    }
}

fn set(name: &str, value: &str, plan: &mut Plan) -> Option<()> {
    if value.is_empty() {
        return None;
    }
    let word = &*value.to_ascii_lowercase();
    match (name, word) {
        ("dir", _) => plan.dir = Some(value.into()),
        ("prefix", _) => plan.prefix = Some(value.into()),
        ("files", _) => plan.files = switch(word)?,
        ("hz", _) => plan.hz = count(word, 1..=10_000)?,
        ("rate", _) => plan.rate = size(word, 1)?,
        ("min_wait", _) => plan.min_wait = parse_duration(word)?,
        ("scope", "process") => plan.scope = Scope::Process,
        ("scope", "thread") => plan.scope = Scope::Thread,
        ("exact", _) => plan.exact = switch(word)?,
        ("every", _) => plan.every = Some(period(word)?),
        ("duration", _) => plan.duration = Some(period(word)?),
        ("delay", _) => plan.delay = parse_duration(word)?,
        ("keep", "all") => plan.keep = Some(Keep::All),
        ("keep", _) => plan.keep = Some(Keep::Last(count(word, 1..=u32::MAX)?)),
        ("checkpoint", _) if switch(word) == Some(false) => plan.checkpoint = None,
        ("checkpoint", _) => plan.checkpoint = Some(period(word)?),
        ("max_size", _) => plan.max_size = size(word, 4 << 10)?,
        ("max_memory", _) => plan.max_memory = size(word, 32_000_000)?,
        ("mem_limit", _) => plan.mem_limit = Some(mem_limit(word)?),
        ("on_limit", "dump") => plan.on_limit = OnLimit::Dump,
        ("on_limit", "abort") => plan.on_limit = OnLimit::Abort,
        ("signal", "usr1" | "sigusr1") => plan.signal = Some(Signal::Usr1),
        ("signal", "usr2" | "sigusr2") => plan.signal = Some(Signal::Usr2),
        ("signals", _) => plan.signals = switch(word)?,
        ("hooks", _) => plan.hooks = switch(word)?,
        ("symbols", _) => plan.symbols = switch(word)?,
        ("cmdline", _) => plan.cmdline = switch(word)?,
        ("service", _) => plan.service = Some(value.into()),
        ("tenant", _) if value.bytes().all(|it| it.is_ascii_graphic()) => {
            plan.tenant = Some(value.into())
        }
        ("auth_file", _) => plan.auth_file = Some(value.into()),
        ("quiet", _) => plan.quiet = switch(word)?,
        _ => {
            let key = tag_key(name)?;
            plan.tags.retain(|(other, _)| other != key);
            plan.tags.push((key.into(), value.into()));
        }
    }
    Some(())
}

/// Reads a yes or a no, in lower case.
pub(crate) fn switch(word: &str) -> Option<bool> {
    match word {
        "on" | "1" | "true" | "yes" => Some(true),
        "off" | "0" | "false" | "no" | "none" => Some(false),
        _ => None,
    }
}

fn count(word: &str, allowed: RangeInclusive<u32>) -> Option<u32> {
    let count = word.replace('_', "").parse().ok()?;
    allowed.contains(&count).then_some(count)
}

fn size(word: &str, least: u64) -> Option<u64> {
    let size = parse_size(word)?;
    (size >= least).then_some(size)
}

fn period(word: &str) -> Option<Duration> {
    let period = parse_duration(word)?;
    (period >= Duration::from_millis(1)).then_some(period)
}

fn mem_limit(word: &str) -> Option<MemLimit> {
    let Some(percent) = word.strip_suffix('%') else {
        return Some(MemLimit::Bytes(size(word, 1)?));
    };
    let percent: f64 = percent.trim().parse().ok()?;
    (percent > 0.0 && percent <= 100.0).then_some(MemLimit::Percent(percent))
}

fn tag_key(name: &str) -> Option<&str> {
    let key = name.strip_prefix("tag.")?;
    let plain = key
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"_.".contains(&it));
    (plain && key.bytes().next()?.is_ascii_alphabetic()).then_some(key)
}
