//! All that depends on the processor.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

pub(crate) use native::*;

/// All that unwinding needs of one frame.
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    /// The link register, where there is one.
    #[allow(dead_code)]
    pub link: u64,
}

impl Registers {
    /// Stands for a frame pointer that the kernel doesn't tell. Unwinding through it fails at once.
    pub const UNKNOWN: u64 = 1;
}
