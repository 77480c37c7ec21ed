//! loom's types, behind std's interfaces.

pub use std::sync::Arc;

pub use loom::sync::{Mutex, atomic};
pub use loom::thread::yield_now;

pub struct UnsafeCell<T>(loom::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(loom::cell::UnsafeCell::new(value))
    }

    /// loom fails unless the last use of the cell happens before this one.
    pub fn get(&self) -> *mut T {
        self.0.with_mut(|pointer| pointer)
    }
}

/// For a cell that one thread at a time may set.
pub struct OnceLock<T>(atomic::AtomicBool, std::sync::OnceLock<T>);

impl<T> OnceLock<T> {
    pub fn new() -> Self {
        Self(atomic::AtomicBool::new(false), std::sync::OnceLock::new())
    }

    pub fn get(&self) -> Option<&T> {
        let is_set = self.0.load(atomic::Ordering::Acquire);
        self.1.get().filter(|_| is_set)
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) {
        self.1.get_or_init(make);
        self.0.store(true, atomic::Ordering::Release);
    }
}
