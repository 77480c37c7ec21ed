//! The runtime's `sys::sync`, made of loom's types.

pub use loom::sync::{Mutex, atomic};

/// loom's types can't be made in constants, and its statics are made anew for each execution.
macro_rules! const_init {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;)+) => {
        loom::lazy_static! { $(static ref $name: $type = $value;)+ }
    };
    ($($(#[$doc:meta])* pub static $name:ident: $type:ty = $value:expr;)+) => {
        loom::lazy_static! { $(pub static ref $name: $type = $value;)+ }
    };
    ($visibility:vis const fn $($rest:tt)*) => { $visibility fn $($rest)* };
}

macro_rules! array {
    ($value:expr; $length:expr) => {
        std::array::from_fn::<_, { $length }, _>(|_| $value)
    };
}

pub(crate) use {array, const_init};

/// Takes the place of std's in the modules that are declared after this one.
macro_rules! thread_local {
    (static $name:ident: $type:ty = const $value:block) => {
        loom::thread_local!(static $name: $type = $value);
    };
}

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
