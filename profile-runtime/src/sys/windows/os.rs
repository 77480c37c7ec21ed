//! The threads, clocks and memory of Windows.

use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
pub use std::thread::sleep as nap;
use std::time::{Duration, Instant};
use std::{ptr, slice};

use windows_sys::Win32::Foundation::{
    FILETIME, FreeLibrary, GetLastError, HANDLE, HMODULE, LocalFree, SetLastError,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    FLS_OUT_OF_INDEXES, FlsAlloc, FlsSetValue, GetCurrentProcess, GetCurrentThread,
    GetCurrentThreadId, GetProcessTimes, GetThreadTimes, IsThreadAFiber, OpenThread,
    THREAD_QUERY_LIMITED_INFORMATION, WaitOnAddress, WakeByAddressSingle,
};

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

// The kernel32 of Windows Server 2016 lacks it, and a program that looked there would not start.
#[link(name = "kernelbase", kind = "raw-dylib")]
unsafe extern "system" {
    fn GetThreadDescription(thread: HANDLE, description: *mut *mut u16) -> i32;
}

/// Puts the thread's last error back as it was when dropped, so that the program never sees ours.
pub struct KeepErrno(u32);

#[inline]
pub fn keep_errno() -> KeepErrno {
    // SAFETY: the call has no preconditions.
    KeepErrno(unsafe { GetLastError() })
}

impl Drop for KeepErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the call has no preconditions.
        unsafe { SetLastError(self.0) };
    }
}

/// The time base of everything that leaves the collectors. It is never 0.
pub fn now_ns() -> u64 {
    static ORIGIN: OnceLock<Instant> = OnceLock::new();
    1_000_000_000 + ORIGIN.get_or_init(Instant::now).elapsed().as_nanos() as u64
}

type GetTimes = unsafe extern "system" fn(
    HANDLE,
    *mut FILETIME,
    *mut FILETIME,
    *mut FILETIME,
    *mut FILETIME,
) -> i32;

fn cpu_ns(get: GetTimes, handle: HANDLE) -> Option<u64> {
    let [mut born, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the system checks the handle, and the pointers are to live values.
    let read = unsafe { get(handle, &mut born, &mut ended, &mut kernel, &mut user) } != 0;
    let ns =
        |it: FILETIME| (u64::from(it.dwHighDateTime) << 32 | u64::from(it.dwLowDateTime)) * 100;
    read.then(|| ns(kernel) + ns(user))
}

pub fn process_cpu_ns() -> u64 {
    // SAFETY: the call has no preconditions.
    cpu_ns(GetProcessTimes, unsafe { GetCurrentProcess() }).unwrap_or(0)
}

/// It moves only on a clock tick, as a rule 64 times a second.
pub fn cpu_ns_of(thread: &OwnedHandle) -> Option<u64> {
    cpu_ns(GetThreadTimes, thread.as_raw_handle())
}

/// `None` once the thread is gone. Thread 0 is the caller.
pub fn thread_cpu_ns(tid: u32) -> Option<u64> {
    let tid = if tid == 0 { thread_id() } else { tid };
    // SAFETY: the result is null, or a handle that nothing else owns.
    let thread = unsafe {
        HandleOrNull::from_raw_handle(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, tid))
    };
    cpu_ns_of(&thread.try_into().ok()?)
}

/// The calling thread's.
#[inline]
pub fn thread_id() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { GetCurrentThreadId() }
}

/// Rust has told the system the name `main`, so that thread needs no telling apart.
pub fn is_main_thread(_tid: u32) -> bool {
    false
}

/// The calling thread's, padded with zeros.
pub fn thread_name() -> [u8; 16] {
    // SAFETY: the call has no preconditions.
    name_of(unsafe { GetCurrentThread() })
}

/// Up to 15 bytes. It never uses Rust's allocator.
pub fn name_of(thread: HANDLE) -> [u8; 16] {
    let (mut name, mut length, mut wide) = ([0; 16], 0, ptr::null_mut());
    // SAFETY: on success `wide` is a string that ends in a zero, and is ours to free.
    unsafe {
        if GetThreadDescription(thread, &mut wide) < 0 {
            return name;
        }
        let units = slice::from_raw_parts(wide, (0..).take_while(|&at| *wide.add(at) != 0).count());
        for letter in char::decode_utf16(units.iter().copied()).flatten() {
            if length + letter.len_utf8() >= name.len() {
                break;
            }
            length += letter.encode_utf8(&mut name[length..]).len();
        }
        LocalFree(wide.cast());
    }
    name
}

/// There are no signals to block.
pub fn without_signals<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// No mask tells a new thread of ours from the program's.
pub fn is_without_signals() -> bool {
    false
}

/// A thread that can't be given its stack fails to start, with an error.
pub fn check_room_for_thread() -> std::io::Result<()> {
    Ok(())
}

/// Whether the process is ending and has killed its other threads, whatever locks they held.
pub fn has_killed_threads() -> bool {
    RtlDllShutdownInProgress() != 0
}

/// Has the calling thread call `exiting` as it ends.
pub fn at_thread_exit(exiting: extern "C" fn(*mut c_void)) {
    unsafe extern "system" fn call(exiting: *const c_void) {
        // The end of a fiber comes here too, and is not that of its thread.
        // SAFETY: a value that is not null is the function stored below.
        unsafe {
            if !exiting.is_null() && !has_killed_threads() && IsThreadAFiber() == 0 {
                std::mem::transmute::<*const c_void, extern "C" fn(*mut c_void)>(exiting)(
                    ptr::null_mut(),
                );
            }
        }
    }
    static SLOT: OnceLock<u32> = OnceLock::new();
    // SAFETY: the callback's code stays loaded.
    let slot = *SLOT.get_or_init(|| unsafe { FlsAlloc(Some(call)) });
    if slot != FLS_OUT_OF_INDEXES {
        // SAFETY: the slot exists.
        unsafe { FlsSetValue(slot, exiting as *const c_void) };
    }
}

/// Waits for a thread of ours to end its work. The thread itself can't end while the caller holds
/// the loader's lock, as it does in `DllMain` and in a thread-local's destructor.
pub fn join(thread: std::thread::JoinHandle<()>) {
    while !thread.is_finished() {
        nap(Duration::from_millis(1));
    }
}

/// Wakes the thread that is in [`wait_while_zero`].
pub fn wake(word: &AtomicU32) {
    // SAFETY: only the address is used.
    unsafe { WakeByAddressSingle(word.as_ptr().cast()) };
}

/// May return early.
pub fn wait_while_zero(word: &AtomicU32, timeout: Duration) {
    let milliseconds = timeout.as_micros().div_ceil(1000).min(1 << 31) as u32;
    // SAFETY: both pointers are to a live `u32`.
    unsafe {
        WaitOnAddress(
            word.as_ptr().cast(),
            ptr::from_ref(&0u32).cast(),
            4,
            milliseconds,
        )
    };
}

/// No program here gains rights that whoever set its environment lacks.
pub fn is_privileged() -> bool {
    false
}

pub fn host_name() -> Option<String> {
    std::env::var("COMPUTERNAME").ok()
}

/// The process's working set.
pub fn rss_bytes() -> Option<u64> {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: the value is as large as `size` says.
    let read = unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) } != 0;
    read.then_some(counters.WorkingSetSize as u64)
}

/// Keeps the module that holds `address` from ever being unloaded.
pub fn pin_module(address: *const c_void) {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with that flag the address is only compared, and the result goes to a live value.
    unsafe { GetModuleHandleExW(flags, address.cast(), &mut ptr::null_mut()) };
}

/// Keeps a module loaded until it is dropped.
pub struct HeldModule(HMODULE);

/// `None` if no module begins at `base` any more. `findshlibs` holds a module by its path, and
/// visits it even if it was unloaded first.
pub fn hold_module(base: usize) -> Option<HeldModule> {
    let (flags, mut module) = (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, ptr::null_mut());
    // SAFETY: with that flag the address is only compared, and the result goes to a live value.
    let found = unsafe { GetModuleHandleExW(flags, base as _, &mut module) } != 0;
    found
        .then(|| HeldModule(module))
        .filter(|it| it.0.addr() == base)
}

impl Drop for HeldModule {
    fn drop(&mut self) {
        // SAFETY: this gives back the one reference that was taken.
        unsafe { FreeLibrary(self.0) };
    }
}

/// Where a module's code is in its image, by which PE files are addressed.
///
/// # Safety
/// None here.
pub unsafe fn file_offset(header: u64, code: u64) -> u64 {
    code.wrapping_sub(header)
}
