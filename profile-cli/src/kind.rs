//! What a profile records, and which profiles measure the same thing twice or different things.

use profiled_format::{KIND, Profile};
use profiled_spec::{Kind, ProfileInfo, SampleType};

use crate::input::Input;

/// The kind of `profile`. Where several kinds have its sample types, as `lock` and `block` do, a
/// comment or else the name of the input tells.
pub fn of(profile: &Profile, input: &Input) -> Option<Kind> {
    let candidates = candidates(profile);
    if let [only] = candidates[..] {
        return Some(only);
    }
    let name = input.to_string();
    let noted = profile
        .comments
        .iter()
        .filter_map(|it| it.strip_prefix(KIND));
    let named = |word| Kind::from_name(word).filter(|kind| candidates.contains(kind));
    match noted.collect::<Vec<_>>()[..] {
        [] => name.rsplit(|it: char| !it.is_alphabetic()).find_map(named),
        [only] => named(only),
        _ => None,
    }
}

/// The name of its kind, or else of the sample type that it opens on.
pub fn name<'a>(profile: &'a Profile, input: &Input) -> &'a str {
    let sample_type = &profile.sample_types[profile.default_index()];
    of(profile, input).map_or(&sample_type.name, |kind| kind.name())
}

/// Notes the kind in a profile where only its input's name tells it, so that a sum keeps it.
pub fn note(profile: &mut Profile, input: &Input) {
    if let Some(kind) = of(profile, input).filter(|_| candidates(profile).len() > 1) {
        let comment = format!("{KIND}{kind}");
        if !profile.comments.contains(&comment) {
            profile.comments.push(comment);
        }
    }
}

/// The kinds that have one of the profile's sample types. A count of samples says nothing.
fn candidates(profile: &Profile) -> Vec<Kind> {
    let has = |it: &SampleType| {
        let mut names = [Some(it.name), it.go_name].into_iter().flatten();
        *it != SampleType::SAMPLES && names.any(|name| profile.sample_type(name).is_some())
    };
    let kinds = profiled_spec::profiles().filter(|(_, info)| info.sample_types.iter().any(has));
    kinds.map(|(kind, _)| kind).collect()
}

/// As much of a profile as tells whether adding it to another gives a true sum.
#[derive(PartialEq)]
pub struct Source {
    pub kind: Option<Kind>,
    /// The endpoint that serves such a profile, going by the sample type that it opens on.
    endpoint: Option<&'static str>,
    /// The executable's address and build ID, which is all that a profile tells of its process.
    process: Option<(u64, String)>,
}

impl Source {
    pub fn of(profile: &Profile, input: &Input) -> Self {
        let kind = of(profile, input);
        let opens_on = &*profile.sample_types[profile.default_index()].name;
        let endpoint = |info: &'static ProfileInfo| {
            let mut endpoints = info.endpoints.iter();
            endpoints.find(|it| it.opens_on.unwrap_or(info.default_type).name == opens_on)
        };
        Self {
            kind,
            endpoint: kind.and_then(|kind| Some(endpoint(kind.info().profile.as_ref()?)?.name)),
            process: profile
                .mappings
                .first()
                .map(|it| (it.start, it.build_id.to_string())),
        }
    }

    /// Why this profile must not be added to `other`, which is called `name`.
    pub fn conflict(&self, other: &Self, name: &Input) -> Option<String> {
        let (kind, other_kind) = (self.kind?, other.kind?);
        if kind != other_kind {
            return Some(format!(
                "it is a `{kind}` profile, but {name} is a `{other_kind}` profile"
            ));
        }
        let (view, other_view) = (self.endpoint?, other.endpoint?);
        (view != other_view && self.process == other.process).then(|| {
            format!("it is `{view}` and {name} is `{other_view}` of what seems one process, so their sum would count everything twice")
        })
    }
}
