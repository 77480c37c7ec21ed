//! Loads `plugin.c`, which `Program::with_plugin` puts in the working directory.

use std::ffi::{CStr, c_void};

/// The type of each of the plugin's functions.
pub type Function = extern "C" fn(usize);

/// Loads the plugin, unless it is loaded, and finds a function in it.
pub fn function(name: &CStr) -> Function {
    // SAFETY: the plugin has no initializers, and all its functions have this type.
    unsafe {
        let plugin = libc::dlopen(c"./plugin.so".as_ptr(), libc::RTLD_LAZY);
        assert!(!plugin.is_null());
        let address = libc::dlsym(plugin, name.as_ptr());
        std::mem::transmute::<*mut c_void, Option<Function>>(address).unwrap()
    }
}
