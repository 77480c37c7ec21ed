//! Picks samples: by their labels, and by the functions that they pass through.

use profiled_format::frames::Frames;
use profiled_format::{Label, Profile, SAMPLES_TAKEN, Sample, Samples, names, text, units};

#[derive(clap::Args)]
pub struct Filter {
    /// Keep only samples with this label, such as `thread=main`; may be repeated
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,
    /// Keep only samples that pass through a function with this in its name; `a|b` finds either
    #[arg(long, value_name = "NAME", value_parser = Search::parse)]
    focus: Option<Search>,
    /// Drop the samples that pass through a function with this in its name
    #[arg(long, value_name = "NAME", value_parser = Search::parse)]
    ignore: Option<Search>,
}

/// Finds functions as the report's search does: in the full or the short name, in any letter case.
#[derive(Clone)]
pub struct Search {
    pub text: String,
    terms: Vec<String>,
}

impl Search {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let terms = text.split('|').map(|term| term.trim().to_lowercase());
        let terms: Vec<String> = terms.filter(|term| !term.is_empty()).collect();
        if terms.is_empty() {
            return Err("expected part of a function's name");
        }
        Ok(Self {
            text: text.into(),
            terms,
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        let both = format!("{name}\n{}", names::short(name)).to_lowercase();
        self.terms.iter().any(|term| both.contains(term))
    }

    /// The complaint when nothing matches.
    pub fn not_found(&self) -> String {
        format!(
            "no sampled function has `{}` in its name (plain text, not a pattern)",
            self.text
        )
    }

    /// Whether each location has a matching frame.
    fn locations(&self, profile: &Profile) -> Vec<bool> {
        let frames = Frames::of(profile);
        let found: Vec<bool> = frames.names.iter().map(|name| self.matches(name)).collect();
        let locations = 0..profile.locations.len() as u32;
        locations
            .map(|at| frames.at(at).iter().any(|&name| found[name as usize]))
            .collect()
    }
}

impl Filter {
    /// Filters each profile. A label or a focus that none of them has is an error.
    pub fn apply(&self, profiles: &mut [Profile]) -> Result<(), String> {
        for (key, value) in &self.label {
            let is_wanted =
                |label: &Label| &*label.key == key && text::label_value(label) == *value;
            if !labels(profiles).any(is_wanted) {
                return Err(missing_label(profiles, key, &format!("{key}={value}")));
            }
            for profile in &mut *profiles {
                let sets = profile.label_sets.iter();
                let wanted: Vec<bool> = sets.map(|set| set.iter().any(is_wanted)).collect();
                retain(profile, &format!("only {key}={value}"), |it| {
                    wanted[it.labels as usize]
                });
            }
        }
        if let Some(focus) = &self.focus {
            profiles
                .iter_mut()
                .for_each(|profile| retain_by_name(profile, focus, true));
            if profiles.iter().all(|profile| profile.samples.is_empty()) {
                return Err(focus.not_found());
            }
        }
        if let Some(ignore) = &self.ignore {
            profiles
                .iter_mut()
                .for_each(|profile| retain_by_name(profile, ignore, false));
        }
        Ok(())
    }
}

pub fn labels(profiles: &[Profile]) -> impl Iterator<Item = &Label> {
    profiles.iter().flat_map(|it| &it.label_sets).flatten()
}

/// The complaint that no sample has the label `wanted`, with one that some sample has.
pub fn missing_label(profiles: &[Profile], key: &str, wanted: &str) -> String {
    let example = labels(profiles).find(|label| &*label.key == key);
    match example.or_else(|| labels(profiles).next()) {
        Some(label) => format!(
            "no sample has the label {wanted}; one has {}={}",
            label.key,
            text::label_value(label)
        ),
        None => "its samples have no labels".into(),
    }
}

fn retain_by_name(profile: &mut Profile, search: &Search, keeps_matches: bool) {
    let found = search.locations(profile);
    let note = format!(
        "{} through {}",
        if keeps_matches { "only" } else { "not" },
        search.text
    );
    retain(profile, &note, |sample| {
        sample.stack.iter().any(|&at| found[at as usize]) == keeps_matches
    });
}

/// Keeps some samples, and notes in a comment which and what share.
fn retain(profile: &mut Profile, note: &str, is_kept: impl Fn(&Sample<'_>) -> bool) {
    let index = profile.default_index();
    let before = profile.magnitude(index);
    let mut kept = Samples::default();
    profile
        .samples
        .iter()
        .filter(is_kept)
        .for_each(|sample| kept.push(sample));
    profile.samples = kept;
    profile
        .comments
        .retain(|comment| !comment.starts_with(SAMPLES_TAKEN));
    let share = units::percent(profile.magnitude(index), before);
    let whole = units::format(before, &profile.sample_types[index].unit);
    profile.comments.push(format!("{note}: {share} of {whole}"));
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("expected a label such as thread=main")?;
    Ok((key.trim().into(), value.trim().into()))
}
