//! The weights that end the lines of folded stacks. They may have fractions; a profile's values can't.

use profiled_format::{Profile, ValueType, units};

/// Below this total, rounding could move a stack's share by more than a point.
const MIN_TOTAL_TO_ROUND: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Weight {
    pub whole: i64,
    pub fraction: f64,
    pub spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Integer,
    Decimal,
    /// As in `1.234`, where the point could separate thousands.
    Ambiguous,
}

/// A line's stack, which may be empty, and the weight after it.
pub fn split(line: &[u8]) -> Option<(&[u8], Weight)> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    let (stack, number) = line.split_at(
        line.iter()
            .rposition(|it| !is_numeric(it))
            .map_or(0, |at| at + 1),
    );
    if stack.last().is_some_and(|byte| !byte.is_ascii_whitespace()) {
        return None;
    }
    Some((stack.trim_ascii_end(), parse(str::from_utf8(number).ok()?)?))
}

fn parse(number: &str) -> Option<Weight> {
    if let Ok(whole) = number.parse() {
        return Some(Weight {
            whole,
            fraction: 0.0,
            spelling: Spelling::Integer,
        });
    }
    let value: f64 = number.parse().ok()?;
    let is_ambiguous = (1.0..1000.0).contains(&value.abs())
        && number
            .split_once('.')
            .is_some_and(|(_, it)| it.len() == 3 && !it.contains(['e', 'E']));
    (value.abs() < i64::MAX as f64).then_some(Weight {
        whole: value as i64,
        fraction: value.fract(),
        spelling: if is_ambiguous {
            Spelling::Ambiguous
        } else {
            Spelling::Decimal
        },
    })
}

/// Adds to each of these rows its fraction. What rounding takes from one row goes to the next, so
/// that the total stays right, and so does that of neighbouring stacks.
pub fn add_fractions(profile: &mut Profile, fractions: &[(usize, f64)]) {
    if fractions.is_empty() {
        return;
    }
    let wholes = profile.samples.iter().map(|it| it.values[0] as f64);
    let total: f64 = wholes
        .chain(fractions.iter().map(|it| it.1))
        .map(f64::abs)
        .sum();
    let mut scale = 1.0;
    if total < MIN_TOTAL_TO_ROUND {
        scale = 1e9;
        profile.sample_types = vec![ValueType::new("weight", units::BILLIONTHS)];
        for row in 0..profile.samples.len() {
            profile.samples.values_mut(row)[0] *= scale as i64;
        }
    } else {
        profile
            .comments
            .push("weights are rounded to whole numbers".into());
    }
    let mut carried = 0.0;
    for &(row, fraction) in fractions {
        let exact = fraction * scale + carried;
        let rounded = exact.round_ties_even();
        profile.samples.values_mut(row)[0] += rounded as i64;
        carried = exact - rounded;
    }
}
