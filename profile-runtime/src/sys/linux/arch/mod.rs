//! All that depends on the processor.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

#[cfg_attr(target_arch = "x86_64", path = "x86_64_instructions.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64_instructions.rs")]
pub mod instructions;

pub(crate) use native::*;

/// All that unwinding needs of one frame.
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    /// The link register, where there is one.
    pub link: u64,
}

impl Registers {
    /// Stands for a frame pointer that the kernel doesn't tell. Unwinding through it fails at once.
    pub const UNKNOWN: u64 = 1;
}

/// A call whose target is in the code.
#[derive(Debug, PartialEq)]
pub enum Call {
    Direct(u64),
    /// Through the word at this address.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code))]
    Through(u64),
}

/// What a function's first instructions do. Depths count down from its return address, in bytes.
#[derive(Debug, Default, PartialEq)]
pub struct Prologue {
    /// The depth of the stack pointer.
    pub size: u64,
    pub fp_saved_at: Option<u64>,
    pub fp_points_at: Option<u64>,
}
