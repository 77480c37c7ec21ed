//! Stops a thread for as long as it takes to copy its registers and its stack.
//!
//! The thread may hold any lock, the heap's and the loader's included. So while it is stopped, this
//! only makes system calls, reads atomics and copies memory.

use std::marker::PhantomData;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::{mem, ptr};

use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, CONTEXT_INTEGER_AMD64, GetThreadContext, ReadProcessMemory,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualQuery,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetThreadId, ResumeThread, SuspendThread, THREAD_GET_CONTEXT,
    THREAD_QUERY_INFORMATION, THREAD_SUSPEND_RESUME, THREAD_SYNCHRONIZE, WaitForSingleObject,
};

use crate::capture::event::Context;
use crate::sys::{Sign, os};
use crate::thread_state::local::ThreadName;

/// Of a deeper stack, the leaf end is kept.
const MAX_STACK_WORDS: usize = (512 << 10) / 8;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn RtlAcquirePebLock();
    fn RtlReleasePebLock();
    // The documented way lists the threads of every process on the machine.
    fn NtGetNextThread(
        process: HANDLE,
        after: HANDLE,
        access: u32,
        attributes: u32,
        flags: u32,
        next: *mut HANDLE,
    ) -> i32;
}

pub struct Thread {
    pub id: u32,
    handle: OwnedHandle,
}

/// Holds the lock that `ExitProcess` takes before it kills the other threads. If it killed the
/// sampler just as that suspends the exiting thread, the process would never end.
struct NoExit(PhantomData<*const ()>);

impl NoExit {
    fn new() -> Self {
        // SAFETY: the call has no preconditions.
        unsafe { RtlAcquirePebLock() };
        Self(PhantomData)
    }
}

impl Drop for NoExit {
    fn drop(&mut self) {
        // SAFETY: this thread holds the lock.
        unsafe { RtlReleasePebLock() };
    }
}

#[repr(C, align(16))]
struct Registers(CONTEXT);

/// A thread as it was at one moment.
pub struct Still {
    registers: Box<Registers>,
    /// From the stack pointer up. Its capacity never changes.
    stack: Vec<u64>,
}

impl Still {
    pub fn new() -> Self {
        Self {
            // SAFETY: all zeros is a valid `CONTEXT`.
            registers: Box::new(unsafe { mem::zeroed() }),
            stack: Vec::with_capacity(MAX_STACK_WORDS),
        }
    }

    pub fn registers(&self) -> &CONTEXT {
        &self.registers.0
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.registers().Rsp)?;
        self.stack.get(offset as usize / 8).copied()
    }

    /// The thread is suspended.
    fn take(&mut self, thread: HANDLE) -> bool {
        let registers = &mut self.registers.0;
        registers.ContextFlags = CONTEXT_CONTROL_AMD64 | CONTEXT_INTEGER_AMD64;
        let mut region = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: the pointers are to live values. Suspending takes a moment, which the first call
        // waits out.
        let is_readable = unsafe {
            GetThreadContext(thread, registers) != 0
                && VirtualQuery(registers.Rsp as _, &mut region, size_of_val(&region)) != 0
                && (region.State, region.Protect) == (MEM_COMMIT, PAGE_READWRITE)
                && registers.Rsp.is_multiple_of(8)
        };
        if !is_readable {
            return false;
        }
        let end = region.BaseAddress.addr() + region.RegionSize;
        let words = ((end - registers.Rsp as usize) / 8).min(MAX_STACK_WORDS);
        let (from, to) = (registers.Rsp as _, self.stack.as_mut_ptr().cast());
        // Around a stack of the program's own making, the region holds memory that other threads
        // may free meanwhile. This call fails there, where a plain copy would fault.
        // SAFETY: there is room for `words`, and success means that all of them were written.
        unsafe {
            let read = ReadProcessMemory(GetCurrentProcess(), from, to, 8 * words, ptr::null_mut());
            self.stack.set_len(if read != 0 { words } else { 0 });
            read != 0
        }
    }
}

impl Thread {
    /// Those that have not ended.
    pub fn all() -> Vec<Self> {
        let access = THREAD_GET_CONTEXT
            | THREAD_QUERY_INFORMATION
            | THREAD_SUSPEND_RESUME
            | THREAD_SYNCHRONIZE;
        let (mut threads, mut last) = (Vec::new(), ptr::null_mut());
        // SAFETY: `last` is null or is kept open in `threads`, and each new handle is ours alone.
        unsafe {
            while NtGetNextThread(GetCurrentProcess(), last, access, 0, 0, &mut last) >= 0 {
                let (id, handle) = (GetThreadId(last), OwnedHandle::from_raw_handle(last));
                threads.push(Self { id, handle });
            }
        }
        // The system lists a thread for as long as a handle to it is open, ours included.
        threads.retain(Self::is_alive);
        threads
    }

    fn is_alive(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.handle.as_raw_handle(), 0) == WAIT_TIMEOUT }
    }

    pub fn cpu_ns(&self) -> Option<u64> {
        os::cpu_ns_of(&self.handle)
    }

    /// Fills `still`, and gives the thread's context and whether it worked for the profiler.
    /// It must not be the calling thread.
    pub fn copy(&self, still: &mut Still) -> Option<(Context, bool)> {
        let handle = self.handle.as_raw_handle();
        let (name, record) = (
            ThreadName::new(&os::name_of(handle)),
            crate::thread_state::record_of(self.id),
        );
        // The sampler of another library's copy of this crate could stop us as we stop it.
        if name == ThreadName::new(super::NAME.as_bytes()) {
            return None;
        }
        let _no_exit = NoExit::new();
        // SAFETY: the handle is open.
        unsafe {
            if SuspendThread(handle) == u32::MAX {
                return None;
            }
            let context = still
                .take(handle)
                .then(|| (Context::new(self.id, name, record), Sign::is_up(self.id)));
            ResumeThread(handle);
            context
        }
    }
}
