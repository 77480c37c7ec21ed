//! What the modelled files need of the rest of `capture`.

pub mod queue;
mod workbench;

pub mod word {
    include!(concat!(env!("OUT_DIR"), "/word.rs"));
}

/// Runs so fast that every wait with a limit also times out in some execution.
pub mod clock {
    thread_local!(static NOW: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });

    pub fn reset() {
        NOW.set(0);
    }

    pub fn now_ns() -> u64 {
        NOW.replace(NOW.get() + 2_000_000_000)
    }
}

pub mod os {
    use std::time::Duration;

    use loom::sync::atomic::AtomicU32;

    /// The others may have run meanwhile, or not.
    pub fn nap(_: Duration) {}

    pub fn wake(_: &AtomicU32) {}

    pub fn wait_while_zero(_: &AtomicU32, _: Duration) {}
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

mod arch {
    pub struct Registers;
}

mod shortcuts {
    pub struct Read;
    pub struct Step;
    pub struct Shortcuts;

    impl Shortcuts {
        pub fn new() -> Self {
            Self
        }

        pub fn clear(&mut self) {}
    }
}

mod spare_stack {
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

/// Stands for the unwind tables.
pub struct Code {
    edition: u64,
}

pub struct Walk;
pub struct OwnWork;

const MOST_FRAMES: usize = 1;

pub fn own_work() -> OwnWork {
    OwnWork
}

pub fn in_forked_child() -> bool {
    false
}
