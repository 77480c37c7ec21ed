//! Packs samples into few and small numbers, which `page/profile.js` unpacks.

use rustc_hash::FxHashMap;

use crate::{Profile, Sample};

/// Distinct pairs of a stack and a set of labels, in columns.
pub(super) struct Packed {
    /// For each stack: how many frames at the root it shares with the one before, how many follow,
    /// and each of those as its rank among its caller's callees. A callee that is new to its caller
    /// is written as its location plus the number of that caller's callees so far.
    pub stacks: Vec<u32>,
    pub labels: Vec<u32>,
    /// A column for each sample type.
    pub values: Vec<Vec<i64>>,
}

/// `locations` and `label_sets` give the page's number for each of the profile's.
pub(super) fn pack(profile: &Profile, locations: &[u32], label_sets: &[u32]) -> Packed {
    let labels = |sample: Sample<'_>| label_sets[sample.labels as usize];
    // Rows of opposite signs stay apart, so that what grew and what shrank don't cancel.
    let signs = |sample: Sample<'_>| {
        sample
            .values
            .iter()
            .fold(0_u128, |bits, &it| bits << 1 | u128::from(it < 0))
    };
    let mut samples: Vec<_> = profile.samples.iter().collect();
    samples.sort_unstable_by(|&a, &b| {
        from_root(a, locations)
            .cmp(from_root(b, locations))
            .then_with(|| (labels(a), signs(a)).cmp(&(labels(b), signs(b))))
    });

    let values = vec![Vec::new(); profile.sample_types.len()];
    let mut packed = Packed {
        stacks: Vec::new(),
        labels: Vec::new(),
        values,
    };
    let mut ranks = FxHashMap::<(u32, u32), u32>::default();
    // Indexed by one more than the caller's number; 0 stands for no caller.
    let mut callees = vec![0; locations.len() + 1];
    let mut path: Vec<u32> = Vec::new();
    let mut previous = None;
    for sample in samples {
        let shared = from_root(sample, locations)
            .zip(&path)
            .take_while(|&(a, &b)| a == b)
            .count();
        let added = sample.stack.len() - shared;
        let rest = (labels(sample), signs(sample));
        if previous.replace(rest) != Some(rest) || added > 0 || shared < path.len() {
            packed.stacks.extend([shared as u32, added as u32]);
            packed.labels.push(labels(sample));
            packed.values.iter_mut().for_each(|column| column.push(0));
        }
        path.truncate(shared);
        for location in from_root(sample, locations).skip(shared) {
            let caller = path.last().map_or(0, |&caller| caller as usize + 1);
            let rank = *ranks
                .entry((caller as u32, location))
                .or_insert(callees[caller]);
            let is_new = rank == callees[caller];
            packed
                .stacks
                .push(if is_new { rank + location } else { rank });
            callees[caller] += u32::from(is_new);
            path.push(location);
        }
        let row = packed.labels.len() - 1;
        for (column, &value) in packed.values.iter_mut().zip(sample.values) {
            column[row] = column[row].saturating_add(value);
        }
    }
    packed
}

fn from_root<'a>(sample: Sample<'a>, locations: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    sample
        .stack
        .iter()
        .rev()
        .map(|&location| locations[location as usize])
}
