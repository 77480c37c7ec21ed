//! 64-bit Arm. `x86_64.rs` documents each item.

use std::arch::{asm, naked_asm};
use std::ffi::c_void;

use super::Registers;

/// `R_AARCH64_GLOB_DAT` and `R_AARCH64_JUMP_SLOT`.
pub const IMPORT_RELOCATIONS: [u32; 2] = [1025, 1026];

/// Signed return addresses carry their signature above these bits.
const ADDRESS: u64 = u64::MAX >> 16;

pub const FP: usize = 29;
pub const RETURN: usize = 30;
pub const SP: usize = 31;
pub const REGISTERS: usize = 32;

pub fn all_registers(context: &libc::ucontext_t) -> [u64; REGISTERS] {
    let saved = &context.uc_mcontext;
    std::array::from_fn(|at| saved.regs.get(at).copied().unwrap_or(saved.sp))
}

impl Registers {
    #[inline(always)]
    fn new(pc: u64, link: u64, sp: u64, fp: u64) -> Self {
        Self { pc, sp, fp, link }
    }

    #[inline(always)]
    pub fn unsigned(address: u64) -> u64 {
        address & ADDRESS
    }

    #[inline(always)]
    pub fn here() -> Self {
        let (pc, lr, sp, fp);
        // SAFETY: only copies registers.
        unsafe {
            asm!("adr x0, .", "mov x1, lr", "mov x2, sp", "mov x3, fp",
                out("x0") pc, out("x1") lr, out("x2") sp, out("x3") fp,
                options(nomem, preserves_flags));
        }
        Self::new(pc, lr, sp, fp)
    }

    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let saved = &context.uc_mcontext;
        Self::new(saved.pc, saved.regs[30], saved.sp, saved.regs[29])
    }

    pub fn asleep(pc: u64, sp: u64) -> Self {
        Self::new(pc, 0, sp, Self::UNKNOWN)
    }
}

#[inline(always)]
pub unsafe fn load(address: u64) -> u64 {
    let word;
    // SAFETY: one load, of memory that the caller vouches for.
    unsafe {
        asm!("ldr {}, [{}]", lateout(reg) word, in(reg) address,
            options(readonly, nostack, preserves_flags));
    }
    word
}

/// Makes a system call without libc, and drops its result.
///
/// # Safety
/// The arguments are valid for the call.
pub unsafe fn system_call(number: libc::c_long, [a, b, c, d]: [usize; 4]) {
    // SAFETY: the caller vouches for the call, and the registers that it changes are named.
    unsafe {
        asm!("svc 0", in("x8") number, inlateout("x0") a => _, in("x1") b, in("x2") c,
            in("x3") d, options(nostack));
    }
}

/// # Safety
/// `top` is the 16-byte aligned end of memory that nothing else uses, large enough for `work`.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on_stack(
    argument: *mut c_void,
    work: unsafe extern "C" fn(*mut c_void),
    top: *mut u8,
) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

macro_rules! divert_futex {
    ($futex:path, $real:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "hint #34",
            "cmp w0, {number}",
            "b.ne 2f",
            "b {futex}",
            "2:",
            "adrp x16, {real}",
            "ldr x16, [x16, :lo12:{real}]",
            "br x16",
            ".cfi_endproc",
            number = const libc::SYS_futex, futex = sym $futex, real = sym $real,
        )
    };
}

macro_rules! call_then_jump {
    ($first:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "hint #34",
            "stp x29, x30, [sp, #-32]!",
            ".cfi_def_cfa_offset 32",
            ".cfi_offset x29, -32",
            ".cfi_offset x30, -24",
            "mov x29, sp",
            "stp x0, x1, [sp, #16]",
            "bl {first}",
            "mov x16, x0",
            "ldp x0, x1, [sp, #16]",
            "ldp x29, x30, [sp], #32",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "br x16",
            ".cfi_endproc",
            first = sym $first,
        )
    };
}

pub(crate) use {call_then_jump, divert_futex};
