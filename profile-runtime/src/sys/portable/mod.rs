//! What works on any system, with less detail than Linux's own modules give.

pub mod modules;

/// Only Linux lists a process's threads.
pub mod tasks {
    pub fn all() -> Vec<u32> {
        Vec::new()
    }

    pub fn name_of(_tid: u32) -> Vec<u8> {
        Vec::new()
    }
}
