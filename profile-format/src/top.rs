//! Sums a profile by function.

use crate::frames::Frames;
use crate::{Profile, Role, table, units};

/// Functions by cost, the largest flat value first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Top {
    /// The sum over all samples. Negative values, as in a heap delta, count by their size.
    pub total: i64,
    /// Every function with a nonzero value.
    pub rows: Vec<Row>,
}

/// One function's share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Its full name.
    pub name: String,
    /// What it is to the reader.
    pub role: Role,
    /// The value of the samples that end in it.
    pub flat: i64,
    /// The value of the samples that pass through it, each counted once.
    pub cum: i64,
}

/// Sums the sample type at `index` as Go's `pprof -top` does.
pub fn functions(profile: &Profile, index: usize) -> Top {
    sum(profile, index, false)
}

/// The same, but `flat` goes to the innermost frame outside the standard library and the usual
/// lock crates: the place that allocated or locked.
pub fn sites(profile: &Profile, index: usize) -> Top {
    sum(profile, index, true)
}

#[derive(Clone, Default)]
struct Sums {
    flat: i64,
    cum: i64,
    /// One more than the last sample counted in `cum`, so that recursion counts once.
    counted: usize,
}

fn sum(profile: &Profile, index: usize, by_site: bool) -> Top {
    let frames = Frames::of(profile);
    let roles = frames.roles(profile);
    let mut sums = vec![Sums::default(); frames.names.len()];
    let mut total = 0_i64;
    for (number, sample) in (1..).zip(profile.samples.iter()) {
        let value = sample.values[index];
        if value == 0 {
            continue;
        }
        total = total.saturating_add(value.saturating_abs());
        let site = frames
            .along(sample.stack)
            .find(|&name| !(by_site && roles[name as usize].is_go_between));
        if let Some(name) = site.or_else(|| frames.along(sample.stack).next()) {
            sums[name as usize].flat = sums[name as usize].flat.saturating_add(value);
        }
        frames.along(sample.stack).for_each(|name| {
            let sums = &mut sums[name as usize];
            if sums.counted != number {
                sums.counted = number;
                sums.cum = sums.cum.saturating_add(value);
            }
        });
    }
    let named = frames
        .names
        .iter()
        .zip(roles)
        .zip(sums)
        .filter(|(_, sums)| sums.flat != 0 || sums.cum != 0);
    let mut rows: Vec<Row> = named
        .map(|((name, role), Sums { flat, cum, .. })| Row {
            name: name.to_string(),
            role,
            flat,
            cum,
        })
        .collect();
    let size = |row: &Row| (row.flat.unsigned_abs(), row.cum.unsigned_abs());
    rows.sort_unstable_by(|a, b| size(b).cmp(&size(a)).then_with(|| a.name.cmp(&b.name)));
    Top { total, rows }
}

impl Top {
    /// Drops the rows of std, libc and runtimes that samples only pass through.
    pub fn drop_pass_through(&mut self) {
        self.rows
            .retain(|it| it.flat != 0 || !it.role.is_pass_through());
    }

    /// A heading and the first `limit` rows as aligned text, with values in `unit`.
    pub fn table(&self, unit: &str, limit: usize) -> String {
        let mut lines = vec![
            ["flat", "flat%", "cum", "cum%", "function"]
                .map(String::from)
                .to_vec(),
        ];
        lines.extend(self.rows.iter().take(limit).map(|row| {
            vec![
                units::format(row.flat, unit),
                units::percent(row.flat, self.total),
                units::format(row.cum, unit),
                units::percent(row.cum, self.total),
                row.name.clone(),
            ]
        }));
        table::align(&lines)
    }
}
