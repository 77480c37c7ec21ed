//! Sums a profile by the place that a reader would go to: who allocated, locked or waited, and
//! which of the program's own functions had it do so.

use crate::frames::{Frames, file_name, line_numbers};
use crate::origin::{self, Origin, Role};
use crate::{IndexMap, LabelValue, Profile, Text, names};

/// A longer name is shortened to its crate and its last parts.
const MAX_NAME_LENGTH: usize = 48;
/// Whatever a thread runs is called from this function of std's, and may be inlined into it.
const THREAD_START: &str = "__rust_begin_short_backtrace";

/// The samples of one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// As in `Logger::log ← app::audit (main.rs:12)`.
    pub name: String,
    /// The names of the threads that were there.
    pub threads: Vec<Text>,
    /// A sum for each sample type.
    pub values: Vec<i64>,
}

/// How finely places are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// By function.
    Functions,
    /// By line too.
    Lines,
    /// And by what the program's own function called in std, which tells a join from a lock.
    Calls,
}

/// One frame: a name, and a line or 0.
type Spot = (u32, u32);

/// Every place, in no order.
pub fn of(profile: &Profile, grain: Grain) -> Vec<Place> {
    let frames = Frames::of(profile);
    let roles = frames.roles(profile);
    let mut places = IndexMap::default();
    for sample in profile.samples.iter() {
        let spots = sample.stack.iter().flat_map(|&at| {
            let lines = line_numbers(&profile.locations[at as usize]);
            let lines = lines.map(|line| if grain == Grain::Functions { 0 } else { line });
            frames.at(at).iter().copied().zip(lines)
        });
        let key = chain(spots, &frames, &roles, grain);
        let place = places.entry(key).or_insert_with(|| Place {
            name: spelled(key, &frames),
            threads: Vec::new(),
            values: vec![0; sample.values.len()],
        });
        for (sum, value) in place.values.iter_mut().zip(sample.values) {
            *sum = sum.saturating_add(*value);
        }
        for label in &profile.label_sets[sample.labels as usize] {
            if let ("thread", LabelValue::Text(thread)) = (&*label.key, &label.value)
                && let Err(at) = place.threads.binary_search(thread)
            {
                place.threads.insert(at, thread.clone());
            }
        }
    }
    places.into_values().collect()
}

/// Those of `places` that have any of the sample type at `index`, the largest first.
pub fn ranked(places: &[Place], index: usize) -> Vec<&Place> {
    let mut ranked: Vec<_> = places.iter().filter(|it| it.values[index] > 0).collect();
    ranked.sort_unstable_by(|a, b| (b.values[index], &a.name).cmp(&(a.values[index], &b.name)));
    ranked
}

/// The name of a function, cut down if it is long.
pub fn brief(name: &str) -> String {
    if name.contains(THREAD_START) {
        return "[inlined into its thread's start]".into();
    }
    let (package, short) = (origin::package(name), names::short(name));
    match package {
        _ if name.len() <= MAX_NAME_LENGTH => name.into(),
        "" => short,
        _ if short.starts_with(package) => short,
        _ => format!("{package}::…::{short}"),
    }
}

/// A callee worth naming, and the frame to go to. `spots` begins at the leaf.
fn chain(
    spots: impl Iterator<Item = Spot>,
    frames: &Frames,
    roles: &[Role],
    grain: Grain,
) -> (Option<u32>, Option<Spot>) {
    let (mut leaf, mut callee, mut site) = (None, None, None);
    for spot @ (name, _) in spots {
        leaf = leaf.or(Some((name, 0)));
        if roles[name as usize].origin == Origin::Own {
            let callee = callee.filter(|_| grain == Grain::Calls);
            return (site.map(|it: Spot| it.0).or(callee), Some(spot));
        } else if site.is_some() {
            continue;
        } else if !roles[name as usize].is_go_between {
            site = Some(spot);
        } else if frames.names[name as usize].contains(THREAD_START) {
            return (callee.filter(|_| grain == Grain::Calls), Some((name, 0)));
        } else {
            callee = Some(name);
        }
    }
    (None, site.or(leaf))
}

fn spelled((callee, spot): (Option<u32>, Option<Spot>), frames: &Frames) -> String {
    let Some((name, line)) = spot else {
        return "<unknown>".into();
    };
    let callee = callee.map(|it| names::short(&frames.names[it as usize]) + " ← ");
    let whole = &*frames.names[name as usize];
    let shown = if line == 0 {
        whole
    } else {
        names::without_file(whole)
    };
    let mut text = callee.unwrap_or_default() + &brief(shown);
    if line != 0 {
        text += &format!(" ({}:{line})", file_name(frames.file(name)));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Label, Line};

    const LOCK: (&str, &str) = (
        "std::sync::Mutex<T>::lock",
        "/rustc/0/library/std/src/mutex.rs",
    );
    const START: (&str, &str) = (
        "std::sys::__rust_begin_short_backtrace",
        "/rustc/0/start.rs",
    );
    const LOG: (&str, &str) = ("logger::Logger::log", "/registry/src/logger/src/lib.rs");
    const AUDIT: (&str, &str) = ("app::audit", "src/main.rs");

    fn names(grain: Grain) -> Vec<(String, usize, i64)> {
        let mut builder = Builder::new(&[("delay", "nanoseconds")]);
        for (stack, line, thread, delay) in [
            (&[LOCK, LOG, AUDIT, START][..], 7, "a", 40),
            (&[LOCK, LOG, AUDIT, START], 7, "b", 30),
            (&[LOCK, AUDIT, START], 8, "a", 20),
            (&[LOCK, AUDIT, START], 9, "a", 10),
            (&[LOCK, START], 1, "c", 5),
        ] {
            let locate = |(name, file): &(&str, &str)| {
                let function = builder.function(name, "", file);
                builder.location(None, 0, &[Line { function, line }])
            };
            let stack: Vec<_> = stack.iter().map(locate).collect();
            let labels = builder.labels(vec![Label::text("thread", thread)]);
            builder.sample(&stack, &[delay], labels);
        }
        let places = of(&builder.finish(), grain);
        let row = |it: &Place| (it.name.clone(), it.threads.len(), it.values[0]);
        ranked(&places, 0).into_iter().map(row).collect()
    }

    #[test]
    fn a_library_s_function_comes_with_its_caller_in_the_program() {
        let expected = [
            ("Logger::log ← app::audit", 2, 70),
            ("app::audit", 1, 30),
            ("[inlined into its thread's start]", 1, 5),
        ];
        assert_eq!(
            names(Grain::Functions),
            expected.map(|it| (it.0.into(), it.1, it.2))
        );
    }

    #[test]
    fn finer_grains_tell_lines_apart_and_name_what_was_called() {
        assert_eq!(names(Grain::Lines)[2].0, "app::audit (main.rs:9)");
        assert_eq!(
            names(Grain::Calls)[1].0,
            "Mutex::lock ← app::audit (main.rs:8)"
        );
    }
}
