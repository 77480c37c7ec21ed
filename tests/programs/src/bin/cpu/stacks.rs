//! Stacks that are ordinary, and stacks that are hard to walk.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::mem::zeroed;
use std::thread;
use std::time::Duration;

use programs::{burn, plugin, record, repeat_for, truth};

const WHILE: Duration = Duration::from_secs(1);

#[inline(always)]
fn timed(name: &str, step: impl Fn()) {
    truth(name, repeat_for!(WHILE, step()).as_nanos());
}

/// Formats, hashes, sorts and allocates, on the main thread and on another.
pub fn ordinary() {
    let _guard = record();
    let work = || timed("index_words", index_words);
    let other = thread::spawn(work);
    work();
    other.join().unwrap();
}

#[inline(never)]
fn index_words() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut counts = HashMap::<String, u32>::new();
    for _ in 0..2000 {
        *counts
            .entry(format!("{:.2}", random.f64() * 9.0))
            .or_default() += 1;
    }
    let mut words: Vec<_> = counts.into_iter().collect();
    words.sort_by_key(|(word, count)| (*count, word.len()));
    black_box(BTreeMap::from_iter(words));
}

pub fn late_library() {
    let _guard = record();
    burn(WHILE / 10);
    call_plugin();
}

#[inline(never)]
fn call_plugin() {
    let spin = plugin::function(c"plugin_spin");
    timed("plugin_spin", || spin(1_000_000));
}

pub fn deep() {
    let (_guard, wanted) = (record(), programs::arg::<u32>(2));
    descend(&|depth, _| depth == wanted, 0);
}

/// Works with 8 KiB left of a 64 KiB stack.
pub fn small_stack() {
    let _guard = record();
    let small = thread::Builder::new().stack_size(64 << 10).spawn(|| {
        let (mut end, mut size) = (std::ptr::null_mut(), 0);
        // SAFETY: the first call initializes the attributes that the second reads.
        unsafe {
            let mut attributes = zeroed();
            libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
            libc::pthread_attr_getstack(&attributes, &mut end, &mut size);
        }
        descend(&|_, here| here - (end as usize) < 8 << 10, 0);
    });
    small.unwrap().join().unwrap();
}

/// Tells how much more of the alternate stack a sample takes than an empty handler does.
pub fn signal_stack() {
    const PAINT: u8 = 0xa5;
    extern "C" fn empty(_: i32) {}
    let painted = vec![PAINT; 64 << 10].leak().as_mut_ptr_range();
    let size = painted.end.addr() - painted.start.addr();
    // SAFETY: the bytes are leaked, and a handler's writes to them end before it returns here.
    let is_used = |at: &usize| unsafe { painted.start.add(*at).read_volatile() } != PAINT;
    let used = || size - (0..size).find(is_used).unwrap();
    // SAFETY: zeroed, both structs are valid; the stack is leaked, and the handler does nothing.
    unsafe {
        let (mut stack, mut action): (libc::stack_t, libc::sigaction) = zeroed();
        (stack.ss_sp, stack.ss_size) = (painted.start.cast(), size);
        libc::sigaltstack(&stack, std::ptr::null_mut());
        (action.sa_sigaction, action.sa_flags) = (empty as *const () as usize, libc::SA_ONSTACK);
        libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut());
        libc::raise(libc::SIGUSR1);
    }
    let kernels = used();
    let _guard = record();
    // Some samples land in the profiler's own work, and some find the queue filling up.
    for _ in 0..30_000 {
        black_box(Box::new(0u64));
    }
    truth("ours", used() - kernels);
}

#[inline(never)]
fn descend(arrived: &dyn Fn(u32, usize) -> bool, depth: u32) {
    if arrived(depth, &raw const depth as usize) {
        leaf();
    } else {
        descend(arrived, depth + 1);
    }
    black_box(&depth);
}

#[inline(never)]
extern "C" fn leaf() {
    black_box(Box::new(0u64));
    truth("leaf", burn(WHILE).as_nanos());
}

/// Works on a stack from the heap, as a coroutine does.
pub fn own_stack() {
    let _guard = record();
    let mut stack = vec![0xa5u8; 256 << 10];
    // SAFETY: the stack and both contexts stay in place until `leaf` returns here.
    unsafe {
        let (mut here, mut there): (libc::ucontext_t, libc::ucontext_t) = zeroed();
        libc::getcontext(&mut there);
        there.uc_stack.ss_sp = stack.as_mut_ptr().cast();
        there.uc_stack.ss_size = stack.len();
        there.uc_link = &mut here;
        libc::makecontext(&mut there, leaf, 0);
        libc::swapcontext(&mut here, &there);
    }
}

// Both count down with rubbish in the frame pointer. One has no unwind table, and the other's puts
// its caller's frame a gigabyte away.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".macro count_down
        push rbp
        mov rbp, 0x10
     2: dec rdi
        jnz 2b
        pop rbp
        ret
     .endm
     .globl no_table, wrong_table
     no_table: count_down
     .size no_table, . - no_table
     wrong_table: .cfi_startproc
        .cfi_def_cfa_offset 0x40000000
        count_down
        .cfi_endproc
     .size wrong_table, . - wrong_table"
);

pub fn bad_unwind_tables() {
    let _guard = record();
    #[cfg(target_arch = "x86_64")]
    {
        unsafe extern "C" {
            safe fn no_table(rounds: u64);
            safe fn wrong_table(rounds: u64);
        }
        timed("no_table", || no_table(1_000_000));
        timed("wrong_table", || wrong_table(1_000_000));
    }
}
