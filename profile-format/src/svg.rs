//! Writes flame graphs.

use crate::Profile;

/// A flame graph of the sample type at `index`.
pub fn write(_profile: &Profile, _index: usize, _title: &str) -> String {
    todo!()
}
