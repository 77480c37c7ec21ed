//! Tells a function's own locals from those that a future keeps across an `.await`.

use std::ffi::{c_int, c_void};

type Step = unsafe extern "C" fn(context: *mut c_void, search: *mut c_void) -> c_int;

// The system's unwinder, which std links for panics. It needs no setting up, unlike ours.
unsafe extern "C" {
    fn _Unwind_Backtrace(step: Step, search: *mut c_void) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

struct Search {
    /// An address in the frame of the function that the caller called.
    callee: usize,
    /// The stack pointers of the next frames outward: the caller's, and its caller's.
    bounds: Vec<usize>,
}

/// Whether `address` is in the frame of whoever called the function that has `callee` as a local.
/// If the stack can't be unwound, nearness to it has to do.
pub fn is_in_callers_frame(address: usize, callee: &u8) -> bool {
    unsafe extern "C" fn step(context: *mut c_void, search: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its live context, and the pointer given to it below.
        let (sp, search) = unsafe { (_Unwind_GetCFA(context), &mut *search.cast::<Search>()) };
        if sp > search.callee {
            search.bounds.push(sp);
        }
        (search.bounds.len() == 2).into()
    }
    let callee = std::ptr::from_ref(callee).addr();
    let mut search = Search {
        callee,
        bounds: Vec::new(),
    };
    // SAFETY: the search outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut search).cast()) };
    let end = search.bounds.get(1).copied().unwrap_or(callee + (1 << 16));
    (callee..end).contains(&address)
}
