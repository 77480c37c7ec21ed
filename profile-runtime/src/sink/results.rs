//! What a recording holds at one moment. Each profile is built once, and only if it is used.

use std::cell::OnceCell;

use profiled_format::{MarkStats, Profile};
use profiled_spec::{Kind, Plan, SampleType};

use crate::collect::Snapshot;

pub(crate) struct Results {
    snapshot: Snapshot,
    symbols: bool,
    has_time: bool,
    /// Whether the spec asks for memory only as `heap`, which opens on live bytes.
    opens_on_live: bool,
    profiles: Vec<(Kind, OnceCell<Option<Profile>>)>,
}

impl Results {
    pub(crate) fn new(snapshot: Snapshot, plan: &Plan) -> Self {
        let kinds = Kind::PROFILES.iter().filter(|&&kind| plan.has(kind));
        let profiles = kinds.map(|&kind| (kind, OnceCell::new())).collect();
        Self {
            snapshot,
            symbols: plan.symbols,
            has_time: plan.has(Kind::Time),
            opens_on_live: plan
                .outputs
                .iter()
                .all(|it| it.live || it.kind != Kind::Mem),
            profiles,
        }
    }

    /// Whether profiles have names from now on.
    pub(crate) fn set_symbols(&mut self, symbols: bool) {
        if self.symbols != symbols {
            self.symbols = symbols;
            self.profiles
                .iter_mut()
                .for_each(|(_, profile)| drop(profile.take()));
        }
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub(crate) fn has_time(&self) -> bool {
        self.has_time
    }

    pub(crate) fn marks(&self) -> &[MarkStats] {
        self.snapshot.marks()
    }

    pub(crate) fn profile(&self, kind: Kind) -> Option<&Profile> {
        let (_, profile) = self.profiles.iter().find(|(it, _)| *it == kind)?;
        profile
            .get_or_init(|| {
                let mut profile = self.snapshot.profile(kind, self.symbols)?;
                if kind == Kind::Mem && self.opens_on_live {
                    profile.default_sample_type = Some(SampleType::INUSE_SPACE.name.into());
                }
                Some(profile)
            })
            .as_ref()
    }

    pub(crate) fn profiles(&self) -> impl Iterator<Item = (Kind, &Profile)> {
        self.profiles
            .iter()
            .filter_map(|&(kind, _)| Some((kind, self.profile(kind)?)))
    }

    pub(crate) fn into_profiles(self) -> Vec<(Kind, Profile)> {
        let built = |(kind, profile): (Kind, OnceCell<_>)| {
            let profile = profile.into_inner();
            Some((
                kind,
                profile.unwrap_or_else(|| self.snapshot.profile(kind, self.symbols))?,
            ))
        };
        self.profiles.into_iter().filter_map(built).collect()
    }
}
