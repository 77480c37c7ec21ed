//! Windows has no `fork`.

#[inline]
pub fn in_forked_child() -> bool {
    false
}

pub(super) fn watch() {}

pub(super) fn holding_off_forks<R>(work: impl FnOnce() -> R) -> R {
    work()
}
