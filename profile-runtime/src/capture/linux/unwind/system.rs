//! The system's unwinder, which std links for panics. It needs no setting up, unlike ours.

use std::ffi::{c_int, c_void};

type Step = unsafe extern "C" fn(context: *mut c_void, visit: *mut c_void) -> c_int;
type Visit<'a> = &'a mut dyn FnMut(usize) -> bool;

unsafe extern "C" {
    fn _Unwind_Backtrace(step: Step, visit: *mut c_void) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// Visits the stack pointer of each frame, from the innermost, until it says to stop.
pub fn stack_pointers(mut visit: Visit<'_>) {
    unsafe extern "C" fn step(context: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its live context, and the pointer given to it below.
        let (sp, visit) = unsafe { (_Unwind_GetCFA(context), &mut *visit.cast::<Visit<'_>>()) };
        (!visit(sp)).into()
    }
    // SAFETY: the visitor outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}
