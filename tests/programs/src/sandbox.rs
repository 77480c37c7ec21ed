//! Forbids this process a system call, as container runtimes and systemd do.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_ulong, sock_filter};

/// `FORBID_PERF=error` makes `perf_event_open` fail, and `FORBID_PERF=kill` makes it fatal.
pub fn enter_if_asked() {
    let verdict = match std::env::var("FORBID_PERF").as_deref() {
        Ok("error") => libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
        Ok("kill") => libc::SECCOMP_RET_KILL_PROCESS,
        _ => return,
    };
    forbid(libc::SYS_perf_event_open, verdict);
}

/// Has the kernel answer `call` with `verdict` from now on, on every thread.
pub fn forbid(call: libc::c_long, verdict: u32) {
    let step = |code: u32, jf, k| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32),
        step(BPF_RET | BPF_K, 0, verdict),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let [off, on, mode]: [c_ulong; 3] = [0, 1, libc::SECCOMP_SET_MODE_FILTER.into()];
    // SAFETY: the filter outlives the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, off, off, off), 0);
        let everywhere = libc::SECCOMP_FILTER_FLAG_TSYNC;
        assert_eq!(
            libc::syscall(libc::SYS_seccomp, mode, everywhere, &filter),
            0
        );
    }
}
