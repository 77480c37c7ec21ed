//! Profiles in the shape that tools made for Go's expect, for `web` and `push`.

use profiled_format::{Profile, ValueType};
use profiled_spec::Kind;

use crate::collect::Snapshot;

/// The profile of `kind` with Go's sample types, if `snapshot` has that kind.
pub(crate) fn profile(snapshot: &Snapshot, kind: Kind, symbols: bool) -> Option<Profile> {
    let mut profile = snapshot.profile(kind, symbols)?;
    match kind {
        Kind::Mem => profile = profile.with_sample_types(HEAP_TYPES),
        Kind::Threads => {
            let goroutines = ValueType::new("goroutine", "count");
            profile.sample_types = vec![goroutines.clone()];
            profile.period_type = Some(goroutines);
            profile.period = 1;
            profile.default_sample_type = None;
        }
        _ => {}
    }
    Some(profile)
}

const HEAP_TYPES: &[&str] = &[
    "alloc_objects",
    "alloc_space",
    "inuse_objects",
    "inuse_space",
];
