//! Sums those inputs that may be summed.

use profiled_format::Profile;

use crate::error::Error;
use crate::input::{self, Input};
use crate::kind::{self, Source};
use crate::sum::{Sum, type_names};

/// The sum of `inputs`. With `mix` they need only have the same sample types.
pub fn read(inputs: &[Input], mix: bool, max_size: Option<u64>) -> Result<Profile, Error> {
    let mut group: Option<Group> = None;
    input::read_each(inputs, max_size, |input, profile| {
        let group = group.get_or_insert_with(|| Group::like(&profile));
        group.check(&profile, input, mix)?;
        group.add(profile, input);
        Ok(())
    })?;
    Ok(group.map(Group::finish).unwrap_or_default())
}

/// A sum, and what went into it.
pub struct Group {
    sum: Sum,
    /// Each distinct source, with its first input.
    sources: Vec<(Source, Input)>,
}

impl Group {
    /// An empty group with the sample types of `profile`.
    pub fn like(profile: &Profile) -> Self {
        Self {
            sum: Sum::like(profile),
            sources: Vec::new(),
        }
    }

    /// Says why `profile` doesn't belong in the group.
    pub fn check(&self, profile: &Profile, input: &Input, mix: bool) -> Result<(), Error> {
        if let Some((_, first)) = self.sources.first()
            && self.sum.sample_types() != profile.sample_types
        {
            let [own, theirs] = [&profile.sample_types, self.sum.sample_types()].map(type_names);
            let cause =
                format!("it holds {own}, but {first} holds {theirs}; give profiles of one kind");
            return Err(Error::new(input, cause));
        }
        let source = Source::of(profile, input);
        let mut others = self.sources.iter().filter(|_| !mix);
        match others.find_map(|(other, name)| source.conflict(other, name)) {
            Some(cause) => Err(Error::new(input, cause + "; leave one out, or add --mix")),
            None => Ok(()),
        }
    }

    pub fn add(&mut self, mut profile: Profile, input: &Input) {
        let source = Source::of(&profile, input);
        if !self.sources.iter().any(|(known, _)| *known == source) {
            self.sources.push((source, input.clone()));
        }
        kind::note(&mut profile, input);
        self.sum.add(&profile);
    }

    pub fn finish(self) -> Profile {
        self.sum.finish()
    }
}
