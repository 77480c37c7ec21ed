//! `profiled report`: one page of several profiles.

use profiled_format::{Profile, html};
use profiled_spec::Kind;

use crate::error::Error;
use crate::input::{self, Input};
use crate::kind;
use crate::merge::Group;
use crate::output::Destination;

pub fn run(
    inputs: &[Input],
    mut title: Option<String>,
    destination: &Destination,
    max_size: Option<u64>,
) -> Result<(), Error> {
    let mut cards: Vec<(String, Group)> = Vec::new();
    input::read_each(inputs, max_size, |input, profile| {
        title.get_or_insert_with(|| input.title(&profile));
        let kind = kind::name(&profile, input);
        let fits = |(other, group): &(String, Group)| {
            other == kind && group.check(&profile, input, false).is_ok()
        };
        let index = cards.iter().position(fits).unwrap_or_else(|| {
            cards.push((kind.to_owned(), Group::like(&profile)));
            cards.len() - 1
        });
        cards[index].1.add(profile, input);
        Ok(())
    })?;
    // In the order of the table of kinds. Other profiles follow.
    let rank = |name: &str| {
        Kind::PROFILES
            .iter()
            .take_while(|kind| kind.name() != name)
            .count()
    };
    cards.sort_by_key(|(kind, _)| rank(kind));
    let profiles: Vec<(String, Profile)> = cards
        .into_iter()
        .map(|(kind, group)| (kind, group.finish()))
        .collect();
    let profiles: Vec<(&str, &Profile)> = profiles
        .iter()
        .map(|(kind, profile)| (&**kind, profile))
        .collect();
    destination.write(html::write(&html::Report {
        title: &title.unwrap_or_default(),
        profiles: &profiles,
        ..Default::default()
    }))
}
