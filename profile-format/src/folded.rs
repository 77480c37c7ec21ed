//! Writes folded stacks.

use crate::Profile;

/// A line for each distinct stack, with its value of the sample type at `index`.
pub fn write(_profile: &Profile, _index: usize) -> String {
    todo!()
}
