//! Frames that a plain rule doesn't get past. Each is called by `caller`, which `main` reaches.

use std::hint::black_box;
use std::mem::{MaybeUninit, zeroed};
use std::time::Duration;

use programs::{burn, record, repeat_for};

const WHILE: Duration = Duration::from_millis(300);

#[inline(never)]
fn caller(step: &dyn Fn()) {
    repeat_for!(WHILE, step());
    black_box(step);
}

#[inline(never)]
extern "C" fn leaf() {
    black_box(Box::new(0u64));
    burn(Duration::from_millis(10));
    black_box(());
}

/// Nearly all the time goes to the loop that probes the frame's pages.
pub fn big_frame() {
    #[inline(never)]
    fn with_scratch() {
        black_box(&mut MaybeUninit::<[u8; 1 << 20]>::uninit());
    }
    let _guard = record();
    caller(&|| (0..1000).for_each(|_| with_scratch()));
}

/// Three segments are added to the stack, on the main thread and on another.
pub fn segments() {
    #[inline(never)]
    fn grow(left: u32) {
        match left {
            0 => leaf(),
            _ => stacker::grow(1 << 20, || grow(left - 1)),
        }
        black_box(left);
    }
    let _guard = record();
    caller(&|| grow(3));
    std::thread::spawn(|| caller(&|| grow(3))).join().unwrap();
}

/// Works in a signal handler, on the alternate stack.
pub fn in_handler() {
    extern "C" fn handler(_: i32) {
        burn(Duration::from_millis(10));
        black_box(());
    }
    let _guard = record();
    let stack = vec![0u8; 256 << 10].leak();
    // SAFETY: zeroed, both structs are valid; the stack is leaked, and the handler only computes.
    unsafe {
        let (mut alternate, mut action): (libc::stack_t, libc::sigaction) = zeroed();
        (alternate.ss_sp, alternate.ss_size) = (stack.as_mut_ptr().cast(), stack.len());
        libc::sigaltstack(&alternate, std::ptr::null_mut());
        (action.sa_sigaction, action.sa_flags) = (handler as *const () as usize, libc::SA_ONSTACK);
        // Without this, samples wait until a handler has left the alternate stack.
        action.sa_flags |= libc::SA_NODEFER;
        libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut());
        caller(&|| _ = libc::raise(libc::SIGUSR1));
    }
}

pub fn tail_call() {
    #[inline(never)]
    extern "C" fn leaves_by_a_jump(rounds: u64) {
        black_box(rounds);
        leaf();
    }
    let _guard = record();
    caller(&|| {
        leaves_by_a_jump(black_box(1));
        black_box(());
    });
}

/// A marked function that does next to nothing.
pub fn hot_mark() {
    #[profiled::profiled]
    #[inline(never)]
    fn marked(value: u64) -> u64 {
        black_box(value) + 1
    }
    let _guard = record();
    caller(&|| _ = black_box((0..10_000).fold(0, |sum, _| marked(sum))));
}

// Each realigns its stack, counts down and calls its second argument. `by_expression` keeps the old
// stack pointer in its frame, as OpenSSL's do, and `by_register` in rbx. `undescribed` has no table,
// and saves registers between its return address and its frame pointer, as BLAKE3's do.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".macro count_and_call
     2: dec rdi
        jnz 2b
        call rsi
     .endm
     .globl by_expression, by_register, undescribed
     by_expression: .cfi_startproc
        mov rax, rsp
        .cfi_def_cfa_register rax
        sub rsp, 64
        and rsp, -64
        mov [rsp + 8], rax
        .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
        count_and_call
        mov rsp, [rsp + 8]
        .cfi_def_cfa rsp, 8
        ret
        .cfi_endproc
     .size by_expression, . - by_expression
     by_register: .cfi_startproc
        push rbx
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        mov rbx, rsp
        .cfi_def_cfa_register rbx
        and rsp, -64
        count_and_call
        mov rsp, rbx
        pop rbx
        .cfi_def_cfa rsp, 8
        .cfi_restore rbx
        ret
        .cfi_endproc
     .size by_register, . - by_register
     undescribed:
        push r12
        push rbx
        push rbp
        mov rbp, rsp
        sub rsp, 200
        and rsp, -64
        count_and_call
        mov rsp, rbp
        pop rbp
        pop rbx
        pop r12
        ret
     .size undescribed, . - undescribed"
);

pub fn assembly() {
    let _guard = record();
    #[cfg(target_arch = "x86_64")]
    {
        unsafe extern "C" {
            safe fn by_expression(rounds: u64, then: extern "C" fn());
            safe fn by_register(rounds: u64, then: extern "C" fn());
            safe fn undescribed(rounds: u64, then: extern "C" fn());
        }
        for _ in 0..3 {
            caller(&|| {
                by_expression(20_000_000, leaf);
                by_register(20_000_000, leaf);
                undescribed(20_000_000, leaf);
                black_box(());
            });
        }
    }
}

/// Counts down in code that is made at run time, and that keeps a frame pointer.
pub fn generated() {
    let _guard = record();
    #[cfg(target_arch = "x86_64")]
    {
        // push rbp; mov rbp, rsp; dec rdi; jnz -5; pop rbp; ret
        let code = [
            0x55u8, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3,
        ];
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the fresh page gets a whole function with this signature.
        let count_down: extern "C" fn(u64) = unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 4096, access, flags, -1, 0);
            assert_ne!(page, libc::MAP_FAILED);
            page.cast::<u8>().copy_from(code.as_ptr(), code.len());
            std::mem::transmute(page)
        };
        caller(&|| count_down(1_000_000));
    }
}
