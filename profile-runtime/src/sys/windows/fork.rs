//! Windows has no `fork`.

#[inline]
pub fn in_forked_child() -> bool {
    false
}

pub struct MayHoldLocks(());

impl MayHoldLocks {
    pub fn new(_on_our_thread: bool) -> Self {
        Self(())
    }
}

pub fn is_forking() -> bool {
    false
}

pub fn watch(_forget: fn()) {}

pub fn give_up() {}

pub fn resume_in_child() -> bool {
    false
}

pub fn holding_off_forks<R>(work: impl FnOnce() -> R) -> R {
    work()
}
