//! Numbers for reading.

/// The unit of weights that have fractions, which are shown as such.
pub const BILLIONTHS: &str = "billionths";

/// `value` in a pprof `unit`, such as `1.25 s`, `3.50 MiB` or `1,024`.
pub fn format(value: i64, unit: &str) -> String {
    let size = value.unsigned_abs();
    let text = match nanoseconds_in(unit) {
        Some(scale) => duration(size.saturating_mul(scale)),
        None if unit.eq_ignore_ascii_case("bytes") => bytes(size),
        None if unit == BILLIONTHS => (size as f64 / 1e9).to_string(),
        None => count(size),
    };
    if value < 0 { format!("-{text}") } else { text }
}

/// The length of a pprof unit of time, or `None` for any other unit.
fn nanoseconds_in(unit: &str) -> Option<u64> {
    let names = ["nanoseconds", "microseconds", "milliseconds", "seconds"];
    let steps = names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(unit))?;
    Some(1000_u64.pow(steps as u32))
}

/// Nanoseconds, such as `12.5 ms`.
pub fn duration(ns: u64) -> String {
    scaled(ns, 1000.0, &["ns", "µs", "ms", "s"])
}

/// Bytes, such as `3.50 MiB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

/// A count, such as `1,024`.
pub fn count(count: u64) -> String {
    let mut text = count.to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `part` of `total`, such as `12.5%`.
pub fn percent(part: i64, total: i64) -> String {
    let share = if total == 0 {
        0.0
    } else {
        part as f64 / total as f64
    };
    format!("{:.1}%", share * 100.0)
}

/// How a value changed, such as `+12.5%`, or `new` if it was 0.
pub fn growth(before: i64, after: i64) -> String {
    match (before, after) {
        (0, 0) => "+0.0%".into(),
        (0, _) => "new".into(),
        _ => format!(
            "{:+.1}%",
            (after as f64 - before as f64) / (before as f64).abs() * 100.0
        ),
    }
}

/// Three significant digits of the largest unit that fits.
fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    let (mut size, mut unit) = (value as f64, 0);
    while size.round() >= step && unit + 1 < units.len() {
        size /= step;
        unit += 1;
    }
    let decimals = match size {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{size:.decimals$} {}", units[unit])
}

/// What follows a figure that rests on a handful of samples: ` (from 3 samples)`, or nothing.
pub fn basis(few_samples: Option<u64>) -> String {
    match few_samples {
        None => String::new(),
        Some(1) => " (from 1 sample)".into(),
        Some(samples) => format!(" (from {samples} samples)"),
    }
}
