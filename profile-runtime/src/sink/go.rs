//! Profiles in the shape that tools made for Go's expect, for `web` and `push`.

use profiled_format::Profile;
use profiled_spec::Kind;

use crate::collect::Snapshot;

/// The profile of `kind` with Go's sample types, if `snapshot` has that kind.
pub(crate) fn profile(snapshot: &Snapshot, kind: Kind, symbols: bool) -> Option<Profile> {
    let (profile, info) = (
        snapshot.profile(kind, symbols)?,
        kind.info().profile.as_ref()?,
    );
    let known = || info.sample_types.iter().filter(|it| it.go_name.is_some());
    let mut profile = match Vec::from_iter(known().map(|it| it.name)) {
        names if names.len() == info.sample_types.len() => profile,
        names => profile.with_sample_types(&names),
    };
    for (ours, go) in known().filter_map(|it| Some((it.name, it.go_name?))) {
        let types = profile
            .sample_types
            .iter_mut()
            .chain(&mut profile.period_type);
        let names = types
            .map(|it| &mut it.name)
            .chain(&mut profile.default_sample_type);
        names
            .filter(|it| ***it == *ours)
            .for_each(|it| *it = go.into());
    }
    Some(profile)
}
