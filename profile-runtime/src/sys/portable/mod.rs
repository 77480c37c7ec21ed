//! What works on any system, with less detail than Linux's own modules give.

pub mod modules;

/// Only Linux lists a process's threads.
pub mod tasks {
    pub fn all() -> Vec<u32> {
        Vec::new()
    }

    /// They run on.
    pub fn interrupt_others(_handler: extern "C" fn(i32)) -> bool {
        true
    }

    pub fn set_interruptible(_is_interruptible: bool) {}

    pub fn has_process_ended(_pid: u32) -> bool {
        false
    }

    pub fn name_of(_tid: u32) -> Vec<u8> {
        Vec::new()
    }
}

/// Our work runs on the caller's stack.
pub mod spare_stack {
    #[cfg(unix)]
    pub use run as run_in_handler;

    pub fn run(work: &mut dyn FnMut()) {
        work();
    }
}

/// Background work always has a thread of its own.
pub mod stand_in {
    pub const IS_POSSIBLE: bool = false;

    pub fn is_caller() -> bool {
        false
    }

    pub fn run(_work: fn(), _keeps_waiting: &mut dyn FnMut(u32) -> bool) -> Option<bool> {
        None
    }
}
