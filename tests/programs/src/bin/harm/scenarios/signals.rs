//! Programs that would notice a profiler's signals.

use std::hint::black_box;
use std::sync::mpsc;
use std::time::Duration;
use std::{mem, ptr, thread};

use programs::{arg, truth};

use super::{handle, raise, work};

pub fn block_all() -> libc::sigset_t {
    // SAFETY: a zeroed set is valid, and the pointers are to it.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
        all
    }
}

extern "C" fn say_handled(_: i32) {
    // SAFETY: the text is as long as is said.
    unsafe { libc::write(1, c"handled\n".as_ptr().cast(), 8) };
}

/// Prints every action as it is at first, once it has been set, and once it has been put back.
pub fn shows_dispositions() {
    let show = |signal| {
        // SAFETY: a zeroed action is valid, and the calls only read it or write to it.
        let (action, masks_sigurg) = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            (action, libc::sigismember(&action.sa_mask, libc::SIGURG))
        };
        let flags = action.sa_flags & (libc::SA_ONSTACK | libc::SA_SIGINFO | libc::SA_RESTART);
        println!(
            "{signal}: {} {flags:x} {masks_sigurg}",
            action.sa_sigaction.min(2)
        );
    };
    work();
    (1..32).for_each(show);
    unsafe extern "C" {
        safe fn siginterrupt(signal: i32, interrupts: i32) -> i32;
    }
    for signal in [libc::SIGALRM, libc::SIGTERM] {
        siginterrupt(signal, 1);
        for handler in [say_handled as *const () as usize, libc::SIG_DFL] {
            // SAFETY: the handler only writes.
            unsafe { libc::signal(signal, handler) };
            show(signal);
        }
    }
    for signal in [
        libc::SIGINT,
        libc::SIGTERM,
        libc::SIGABRT,
        libc::SIGURG,
        libc::SIGUSR1,
    ] {
        let before = handle(signal, say_handled, libc::SA_ONSTACK);
        show(signal);
        work();
        raise(signal);
        // SAFETY: it is the handler that was there before.
        let replaced = unsafe { libc::signal(signal, before.sa_sigaction) };
        println!("{}", replaced == say_handled as *const () as usize);
        show(signal);
    }
}

pub fn sets_ctrlc_late() {
    thread::sleep(Duration::from_millis(400));
    work();
    let (sender, handled) = mpsc::channel();
    ctrlc::try_set_handler(move || sender.send(()).unwrap()).unwrap();
    raise(libc::SIGTERM);
    handled.recv().unwrap();
    println!("graceful");
}

/// Argument: the function by which it waits.
pub fn waits_for_every_signal() {
    let all = block_all();
    work();
    raise(libc::SIGWINCH);
    // SAFETY: zeroed values of these structs are valid, and each pointer is to a live value.
    let taken = unsafe {
        let (mut signal, mut read): (i32, libc::signalfd_siginfo) = mem::zeroed();
        match &*arg::<String>(1) {
            "sigwait" => libc::sigwait(&all, &mut signal) + signal,
            "sigwaitinfo" => libc::sigwaitinfo(&all, ptr::null_mut()),
            _ => {
                libc::read(
                    libc::signalfd(-1, &all, 0),
                    (&raw mut read).cast(),
                    size_of_val(&read),
                );
                read.ssi_signo as i32
            }
        }
    };
    truth("signal", taken);
}

pub fn handles_on_the_alternate_stack() {
    extern "C" fn format_a_line(_: i32) {
        let mut line = [0u8; 1536];
        for at in 0..line.len() {
            black_box(&mut line)[at] = at as u8;
        }
    }
    handle(libc::SIGUSR1, format_a_line, libc::SA_ONSTACK);
    work();
    programs::repeat_for!(Duration::from_millis(300), raise(libc::SIGUSR1));
}

/// Loads a library whose constructor takes SIGURG, as Go's runtime does.
pub fn loads_a_runtime() {
    // SAFETY: the library is the test's own, and its function has this signature.
    let signals_seen: extern "C" fn() -> i32 = unsafe {
        let library = libc::dlopen(c"./runtime.so".as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        mem::transmute(libc::dlsym(library, c"signals_seen".as_ptr()))
    };
    let before = signals_seen();
    work();
    raise(libc::SIGURG);
    truth("seen", signals_seen() - before);
}
