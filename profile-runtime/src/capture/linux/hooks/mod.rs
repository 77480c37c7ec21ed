//! Redirects a few of the program's imports from libc, by rewriting their slots in each module.
//!
//! A hook is never taken out, as a thread may be inside it. While nothing records, it passes each
//! call straight on.

pub mod bypass;
pub mod malloc;
pub mod process;
mod signals;
mod slots;
pub mod thread_start;
pub mod waits;

use std::ffi::{CStr, c_char, c_void};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

use crate::capture::chores::LOADER_BUSY;
use crate::capture::dispositions::{self, SAMPLE};
use crate::lock;
use crate::sys::loader::{self, Version};
use crate::sys::{arch, in_forked_child, os, tasks};
use crate::thread_state::{apart, local::Local, own_work, worker};

/// One function to redirect.
#[derive(Clone, Copy)]
struct Hook {
    name: &'static CStr,
    ours: usize,
    /// Where the program's calls would have gone. Set before any slot is rewritten.
    real: &'static AtomicUsize,
}

/// Defines hooks, and a function that lists them. In each body, `$real` is the original.
macro_rules! hooks {
    ($list:ident, $real:ident, $abi:literal;
     $(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(mod $name {
            use super::*;

            pub static REAL: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

            #[allow(dead_code)]
            #[inline(always)]
            pub fn real() -> unsafe extern $abi fn($($kind),*) $(-> $result)? {
                // SAFETY: hooks only run once this holds the address of libc's function of this
                // name, which has this signature.
                unsafe { std::mem::transmute(REAL.load(std::sync::atomic::Ordering::Relaxed)) }
            }

            pub unsafe extern $abi fn hook($($argument: $kind),*) $(-> $result)? {
                // SAFETY: the original gets the arguments that the program meant for it.
                let $real = move || unsafe { real()($($argument),*) };
                $body
            }
        })*

        fn $list() -> Vec<super::Hook> {
            vec![$(super::Hook {
                name: const {
                    match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                        Ok(name) => name,
                        Err(_) => unreachable!(),
                    }
                },
                ours: $name::hook as *const () as usize,
                real: &$name::REAL,
            }),*]
        }
    };
}
use hooks;

/// The program has no imports to redirect, as in a static binary.
pub struct Unhookable;

struct Installed {
    hooks: Vec<Hook>,
    /// The modules that all of `hooks` have been applied to.
    applied: Option<Version>,
}

/// Taken inside the loader's lock, or alone.
static INSTALLED: Mutex<Installed> = Mutex::new(Installed {
    hooks: Vec::new(),
    applied: None,
});
static REAL_DLSYM: AtomicUsize = AtomicUsize::new(0);

/// The first hook is the one that must work. Others may name functions that this libc lacks.
fn install(mut hooks: Vec<Hook>) -> Result<(), Unhookable> {
    let essential = hooks.first().ok_or(Unhookable)?.real;
    if essential.load(Acquire) != 0 {
        return Ok(());
    }
    if loader::auxiliary(libc::AT_BASE) == 0 {
        return Err(Unhookable);
    }
    hooks.push(Hook {
        name: c"dlsym",
        ours: dlsym as *const () as usize,
        real: &REAL_DLSYM,
    });
    hooks.retain(|hook| {
        // SAFETY: the name is a C string.
        let real = unsafe { libc::dlsym(libc::RTLD_DEFAULT, hook.name.as_ptr()) };
        !real.is_null() && hook.real.swap(real.addr(), AcqRel) == 0
    });
    let mut installed = lock(&INSTALLED);
    installed.hooks.extend(hooks);
    installed.applied = None;
    drop(installed);
    patch_new_modules();
    if essential.load(Acquire) == 0 {
        Err(Unhookable)
    } else {
        Ok(())
    }
}

/// Whether anything records, so that new libraries matter.
pub static FOLLOWING: AtomicBool = AtomicBool::new(false);

/// Catches up with the libraries that were loaded or unloaded since the last call.
pub fn follow_loader() {
    if !LOADER_BUSY.load(SeqCst) {
        super::unwind::follow_loader();
        patch_new_modules();
    }
    // A library's constructor runs before its imports are hooked. Go's takes our signal there.
    if dispositions::is_wanted(SAMPLE) && !dispositions::is_ours(SAMPLE) {
        dispositions::review_all();
    }
}

/// Applies the installed hooks to whatever modules lack them. One that is still being loaded is
/// left for a later call: its constructor may be waiting for us.
fn patch_new_modules() {
    loader::visit(|first| {
        let mut installed = lock(&INSTALLED);
        if !installed.hooks.is_empty() && installed.applied != Some(first.version()) {
            let mut complete = true;
            loader::visit(|module| {
                complete &= slots::redirect(module, &installed.hooks);
                ControlFlow::Continue(())
            });
            installed.applied = complete.then_some(first.version());
        }
        ControlFlow::Break(())
    });
}

/// A program looks up a library's functions before it calls them, so this is the moment to learn
/// of the library. `dlsym` goes by its return address, which a frame of ours would change.
#[unsafe(naked)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    arch::call_then_jump!(before_dlsym)
}

extern "C" fn before_dlsym() -> usize {
    let is_own = Local::get().does_own_work();
    if !is_own && !in_forked_child() && FOLLOWING.load(Relaxed) {
        let _own = own_work();
        os::without_cancellation(|| {
            apart(follow_loader);
            // The library's constructor may have started threads.
            if worker::is_single_threaded() && apart(|| tasks::all().len() > 1) {
                worker::use_threads();
            }
        });
    }
    REAL_DLSYM.load(Acquire)
}
