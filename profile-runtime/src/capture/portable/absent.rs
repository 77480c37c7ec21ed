//! What only Linux's own collectors can do: redirect imports, and look at sleeping threads.

/// The portable samplers keep no notes in a thread.
#[derive(Default)]
pub struct Progress;

impl Progress {
    pub const fn new() -> Self {
        Self
    }
}

pub mod hooks {
    pub struct Unhookable;

    pub mod births {
        pub static BIRTHS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

        /// The sampler finds new threads without a hook.
        pub fn install() -> Result<(), super::Unhookable> {
            Ok(())
        }
    }

    pub mod malloc {
        pub fn is_bypassed() -> bool {
            false
        }

        pub fn install() -> Result<(), super::Unhookable> {
            Err(super::Unhookable)
        }
    }

    pub mod waits {
        pub use super::malloc::install;

        pub fn record(_wanted: Option<(std::time::Duration, bool)>) {}

        pub fn in_progress() -> impl Iterator<Item = (u32, u64)> {
            std::iter::empty()
        }
    }
}

pub mod tasks {
    pub fn all() -> Vec<u32> {
        Vec::new()
    }

    pub fn name_of(_tid: u32) -> Vec<u8> {
        Vec::new()
    }
}
