//! What the modelled files import of the rest of the runtime, and of `libc`.

use loom::sync::{Mutex, MutexGuard};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

pub mod sys {
    pub(crate) use crate::{sync, word};

    pub fn in_forked_child() -> bool {
        false
    }

    pub mod notify {
        /// Gives up so soon that every wait also times out in some execution.
        pub fn wait_until(_limit: std::time::Duration, done: impl Fn() -> bool) -> bool {
            done() || done()
        }
    }

    pub mod spare_stack {
        pub struct SpareStack;

        impl SpareStack {
            pub fn new() -> Option<Self> {
                Some(Self)
            }

            pub fn run_with_signals_blocked(&self, work: &mut dyn FnMut()) {
                work()
            }
        }
    }
}

pub mod thread_state {
    pub struct OwnWork;

    pub fn own_work() -> OwnWork {
        OwnWork
    }

    pub mod local {
        pub struct Local(pub u32);
        pub struct ThreadName(pub u128);

        loom::thread_local!(pub static TID: std::cell::Cell<u32> = Default::default());

        impl Local {
            pub fn get() -> Self {
                Self(TID.with(std::cell::Cell::get))
            }

            pub fn tid(&self) -> u32 {
                self.0
            }

            pub fn name(&self) -> ThreadName {
                ThreadName(self.0.into())
            }
        }
    }
}

pub mod capture {
    pub(crate) use crate::{backpressure, queue};
}

/// The models' readers never sleep, so there is nobody to wake or to wait for.
pub mod backpressure {
    pub struct Notify;
    pub struct Stall;

    pub static DRAIN: Notify = Notify;

    impl Notify {
        pub fn notify(&self) {}
    }

    impl Stall {
        pub const fn new() -> Self {
            Self
        }

        pub fn wait_until(&self, has_room: impl Fn() -> bool) -> bool {
            has_room()
        }
    }
}

pub mod code {
    /// Stands for the unwind tables.
    pub struct Code {
        pub edition: u64,
    }
}

pub mod unwinder {
    use std::sync::Arc;

    use crate::code::Code;

    pub struct Unwinder {
        pub uses: usize,
    }

    impl Unwinder {
        pub fn new(_: Arc<Code>) -> Self {
            Self { uses: 0 }
        }

        pub fn set_code(&mut self, _: Arc<Code>) {}
    }
}

pub mod slots {
    pub const BITS: u32 = 19;
}

pub mod mode {
    pub const TRACE: u32 = 1;
    pub const GATED: u32 = 2;

    pub fn get() -> u32 {
        TRACE
    }
}

pub const _SC_NPROCESSORS_ONLN: i32 = 0;

/// One processor, so that all threads want the same context first.
pub unsafe fn sched_getcpu() -> i32 {
    0
}

pub unsafe fn sysconf(_: i32) -> i64 {
    1
}
