//! Only Linux's own collectors can redirect imports.

pub struct Unhookable;

pub mod thread_start {
    pub static STARTS_SEEN: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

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

    pub fn in_progress() -> impl Iterator<Item = (u32, u64, crate::capture::event::Waitable)> {
        std::iter::empty()
    }
}

pub static FOLLOWING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

pub mod process {
    /// Our signal handlers stay in sight of the program.
    pub fn install() -> Result<(), super::Unhookable> {
        #[cfg(windows)]
        crate::capture::exit::catch_direct_exits();
        Err(super::Unhookable)
    }
}
