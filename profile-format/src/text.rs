//! Writes a profile for people to read.

use crate::Profile;

/// The comments and the top table, or for a `threads` profile every thread's stack.
pub fn write(_profile: &Profile) -> String {
    todo!()
}
