//! `profiled report`: one page of several profiles.

use profiled_format::{Profile, html};

use crate::error::Error;
use crate::input::{self, Input};
use crate::merge::Sum;
use crate::output::Output;

/// The order of the page's cards. Other kinds follow.
const ORDER: [&str; 6] = ["cpu", "mem", "lock", "block", "wall", "threads"];

pub fn run(
    inputs: &[Input],
    mut title: Option<String>,
    output: &Output,
    max_size: u64,
) -> Result<(), Error> {
    let mut sums: Vec<(String, Sum)> = Vec::new();
    input::read_each(inputs, max_size, |input, profile| {
        title.get_or_insert_with(|| input.title(&profile));
        let kind = kind(&profile, input);
        let known = sums
            .iter()
            .position(|(other, sum)| other == kind && sum.accepts(&profile));
        let index = known.unwrap_or_else(|| {
            sums.push((kind.to_owned(), Sum::like(&profile)));
            sums.len() - 1
        });
        sums[index].1.add(&profile);
        Ok(())
    })?;
    sums.sort_by_key(|(kind, _)| {
        ORDER
            .iter()
            .position(|known| known == kind)
            .unwrap_or(ORDER.len())
    });
    let profiles: Vec<(String, Profile)> = sums
        .into_iter()
        .map(|(kind, sum)| (kind, sum.finish()))
        .collect();
    let profiles: Vec<(&str, &Profile)> = profiles
        .iter()
        .map(|(kind, profile)| (&**kind, profile))
        .collect();
    let report = html::Report {
        title: &title.unwrap_or_default(),
        profiles: &profiles,
        ..Default::default()
    };
    output.write(html::write(&report).as_bytes(), "report.html")
}

/// What a profile records, going by its sample types.
pub fn kind<'a>(profile: &'a Profile, input: &Input) -> &'a str {
    match &*profile.sample_types[profile.default_index()].name {
        "samples" if profile.sample_type("cpu").is_some() => "cpu",
        "goroutine" => "threads",
        name if name.ends_with("_space") || name.ends_with("_objects") => "mem",
        name => waiting_kind(profile, input).unwrap_or(name),
    }
}

/// `lock` and `block` have the same sample types, so only the input's name tells them apart.
fn waiting_kind(profile: &Profile, input: &Input) -> Option<&'static str> {
    profile.sample_type("delay")?;
    let name = input.to_string().to_lowercase();
    name.rsplit(|character: char| !character.is_alphabetic())
        .find_map(|word| match word {
            "lock" | "mutex" => Some("lock"),
            "block" => Some("block"),
            _ => None,
        })
}
