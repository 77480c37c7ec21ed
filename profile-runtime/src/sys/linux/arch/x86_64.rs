//! x86-64.

use std::arch::{asm, naked_asm};
use std::ffi::c_void;

use super::Registers;

/// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`: the relocations that fill an import's slot.
pub const IMPORT_RELOCATIONS: [u32; 2] = [6, 7];

/// DWARF's numbers for the frame pointer, the stack pointer and the return address.
pub const FP: usize = 6;
pub const SP: usize = 7;
pub const RETURN: usize = 16;
/// How many of DWARF's registers unwinding may need.
pub const REGISTERS: usize = 17;

/// By DWARF's numbers.
pub fn all_registers(context: &libc::ucontext_t) -> [u64; REGISTERS] {
    use libc::*;
    #[rustfmt::skip]
    let order = [
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    ];
    order.map(|it| context.uc_mcontext.gregs[it as usize] as u64)
}

impl Registers {
    #[inline(always)]
    fn new(pc: u64, sp: u64, fp: u64) -> Self {
        Self {
            pc,
            sp,
            fp,
            link: pc,
        }
    }

    /// A return address as it was saved, less any signature.
    #[inline(always)]
    pub fn unsigned(address: u64) -> u64 {
        address
    }

    /// Of the calling function. They are good until it returns.
    #[inline(always)]
    pub fn here() -> Self {
        let (pc, sp, bp);
        // SAFETY: only copies registers.
        unsafe {
            asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
                out("rax") pc, out("rcx") sp, out("rdx") bp, options(nomem, preserves_flags));
        }
        Self::new(pc, sp, bp)
    }

    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let get = |register: i32| context.uc_mcontext.gregs[register as usize] as u64;
        Self::new(get(libc::REG_RIP), get(libc::REG_RSP), get(libc::REG_RBP))
    }

    pub fn asleep(pc: u64, sp: u64) -> Self {
        Self::new(pc, sp, Self::UNKNOWN)
    }
}

/// The word at `address`, whatever it holds. A walk that goes astray can meet a word that is
/// uninitialized or that another thread is writing, which no read in Rust may.
///
/// # Safety
/// The word must be readable.
#[inline(always)]
pub unsafe fn load(address: u64) -> u64 {
    let word;
    // SAFETY: one load, of memory that the caller vouches for.
    unsafe {
        asm!("mov {}, [{}]", lateout(reg) word, in(reg) address,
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
        asm!("syscall", inlateout("rax") number => _, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, lateout("rcx") _, lateout("r11") _, options(nostack));
    }
}

/// Calls `work(argument)` with the stack pointer at `top`.
///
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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// The body of a naked `syscall` hook: futex calls go to `$futex`, and all others straight to the
/// address in `$real`, with no frame of ours that `vfork` or `sigreturn` could trip over.
macro_rules! divert_futex {
    ($futex:path, $real:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "cmp edi, {number}",
            "je {futex}",
            "jmp qword ptr [rip + {real}]",
            ".cfi_endproc",
            number = const libc::SYS_futex, futex = sym $futex, real = sym $real,
        )
    };
}

/// The body of a naked hook of two arguments: calls `$first`, which returns the address to go on
/// to. That function sees the original caller's return address.
macro_rules! call_then_jump {
    ($first:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 24",
            ".cfi_def_cfa_offset 32",
            "mov [rsp], rdi",
            "mov [rsp + 8], rsi",
            "call {first}",
            "mov rdi, [rsp]",
            "mov rsi, [rsp + 8]",
            "add rsp, 24",
            ".cfi_def_cfa_offset 8",
            "jmp rax",
            ".cfi_endproc",
            first = sym $first,
        )
    };
}

pub(crate) use {call_then_jump, divert_futex};
