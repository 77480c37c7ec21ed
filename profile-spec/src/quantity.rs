//! Sizes and durations: numbers with units, read exactly and written back in the largest unit.

use std::time::Duration;

/// The spellings of a unit, the first of which is the one written, and its worth.
type Unit = (&'static [&'static str], u64);

const SECOND: u64 = 1_000_000_000;

const TIME: &[Unit] = &[
    (&["d", "day", "days"], 86_400 * SECOND),
    (&["h", "hr", "hour", "hours"], 3_600 * SECOND),
    (&["m", "min", "mins", "minute", "minutes"], 60 * SECOND),
    (&["s", "sec", "secs", "second", "seconds"], SECOND),
    (&["ms"], 1_000_000),
    (&["us", "\u{b5}s", "\u{3bc}s"], 1_000),
    (&["ns"], 1),
];

const SIZE: &[Unit] = &[
    (&["TiB", "Ti", "T"], 1 << 40),
    (&["GiB", "Gi", "G"], 1 << 30),
    (&["MiB", "Mi", "M"], 1 << 20),
    (&["KiB", "Ki", "K"], 1 << 10),
    (&["B", ""], 1),
    (&["TB"], 1_000_000_000_000),
    (&["GB"], 1_000_000_000),
    (&["MB"], 1_000_000),
    (&["kB"], 1_000),
];

/// Reads `4096`, `512KiB`, `1.5 GB` or `64m` as bytes. `kB` is 1000; `KiB` and a bare `K` are 1024.
#[must_use]
pub fn parse_size(text: &str) -> Option<u64> {
    let (bytes, rest) = term(text.trim(), SIZE)?;
    rest.is_empty().then_some(bytes)
}

/// Reads `250ms`, `1.5s` or `1h30m`. Only `0` needs no unit.
#[must_use]
pub fn parse_duration(text: &str) -> Option<Duration> {
    let mut rest = text.trim();
    if rest == "0" {
        return Some(Duration::ZERO);
    }
    let mut nanos = 0_u64;
    loop {
        let (more, after) = term(rest, TIME)?;
        (nanos, rest) = (nanos.checked_add(more)?, after);
        if rest.is_empty() {
            return Some(Duration::from_nanos(nanos));
        }
    }
}

pub(crate) fn size_text(bytes: u64) -> String {
    text(bytes.into(), SIZE)
}

pub(crate) fn duration_text(duration: Duration) -> String {
    text(duration.as_nanos(), TIME)
}

/// The worth of the number and unit that `text` starts with, rounded down, and the text after them.
fn term<'a>(text: &'a str, units: &[Unit]) -> Option<(u64, &'a str)> {
    let (number, rest) = take(text, |c| c.is_ascii_digit() || c == '.' || c == '_');
    let (unit, rest) = take(rest, char::is_alphabetic);
    let spelt = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(unit));
    let (_, worth) = units.iter().find(|(names, _)| spelt(names))?;

    let number = number.replace('_', "");
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    let total = digits.checked_mul((*worth).into())? / scale;
    Some((total.try_into().ok()?, rest))
}

fn take(text: &str, wanted: fn(char) -> bool) -> (&str, &str) {
    let (taken, rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
    (taken, rest.trim_start())
}

fn text(amount: u128, units: &[Unit]) -> String {
    for (names, worth) in units {
        let worth = u128::from(*worth);
        if amount >= worth && amount.is_multiple_of(worth) {
            return format!("{}{}", amount / worth, names[0]);
        }
    }
    "0".into()
}
