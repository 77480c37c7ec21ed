//! Writes pprof files.

use crate::Profile;

/// The bytes of a pprof file: [`encode`], gzipped.
pub fn write(_profile: &Profile) -> Vec<u8> {
    todo!()
}

/// The protobuf message alone.
pub fn encode(_profile: &Profile) -> Vec<u8> {
    todo!()
}
