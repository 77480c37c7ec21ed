//! Loads the library that its second argument names, and calls `run`. It has no profiler of its own.

use std::ffi::{CString, c_void};

fn main() {
    let path = CString::new(std::env::args().nth(2).unwrap()).unwrap();
    // SAFETY: the names are C strings, and this is the type of the library's function.
    let run = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        std::mem::transmute::<*mut c_void, Option<extern "C" fn()>>(libc::dlsym(
            library,
            c"run".as_ptr(),
        ))
    };
    run.unwrap()();
}
