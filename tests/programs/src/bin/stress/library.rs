//! The trials that go through `library.c`.

use std::ffi::{CStr, c_void};
use std::process::Command;
use std::sync::{OnceLock, RwLock};
use std::{fs, mem};

/// Read by whoever may hold one of the loader's locks, which a forked child would inherit held.
pub static LOADER: RwLock<()> = RwLock::new(());

/// Copies of the library: one that stays, and others that come and go at each other's addresses.
const STAYING: &CStr = c"./staying.so";
const PASSING: [(&CStr, i32); 3] = [
    (c"./lazy.so", libc::RTLD_LAZY),
    (c"./eager.so", libc::RTLD_NOW),
    (c"./global.so", libc::RTLD_LAZY | libc::RTLD_GLOBAL),
];

type Function = extern "C" fn(u64, extern "C" fn(u64) -> u64) -> u64;

pub fn build() {
    fs::write("library.c", include_str!("library.c")).unwrap();
    for (level, name) in PASSING.iter().map(|it| it.0).chain([STAYING]).enumerate() {
        let mut cc = Command::new("cc");
        cc.args([
            &format!("-O{level}"),
            "-shared",
            "-fPIC",
            "-pthread",
            "-Wl,-Bsymbolic",
        ]);
        let path = name.to_str().unwrap();
        cc.args(["library.c", "-o", path]);
        assert!(cc.status().unwrap().success());
        // ThreadSanitizer counts mapping a file as a write, and after `munmap` still remembers a last,
        // partial page. A library that is loaded there next would seem to race with it.
        let file = fs::File::options().write(true).open(path).unwrap();
        let whole_pages = file.metadata().unwrap().len().next_multiple_of(4096);
        file.set_len(whole_pages).unwrap();
    }
}

#[profiled::profiled]
extern "C" fn callback(input: u64) -> u64 {
    let text = input.to_string().repeat(input as usize % 500);
    crate::trials::digest(input, text.as_bytes())
}

struct Library(*mut c_void);

impl Library {
    fn open(name: &CStr, flags: i32) -> Self {
        let _loader = LOADER.read();
        // SAFETY: the library's constructor only allocates and computes.
        let handle = unsafe { libc::dlopen(name.as_ptr(), flags) };
        assert!(!handle.is_null());
        Self(handle)
    }

    fn call(&self, name: &CStr, input: u64) -> u64 {
        // SAFETY: the library is open, and all its exported functions have this type.
        let function = unsafe {
            mem::transmute::<*mut c_void, Option<Function>>(libc::dlsym(self.0, name.as_ptr()))
        };
        function.unwrap()(input, callback)
    }
}

// SAFETY: a handle is good on any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Drop for Library {
    fn drop(&mut self) {
        let _loader = LOADER.read();
        // SAFETY: the handle is open, and no call through it is under way.
        assert_eq!(unsafe { libc::dlclose(self.0) }, 0);
    }
}

fn staying() -> &'static Library {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    LIBRARY.get_or_init(|| Library::open(STAYING, libc::RTLD_LAZY))
}

pub fn loading(input: u64) -> u64 {
    PASSING.iter().fold(input, |state, &(name, flags)| {
        Library::open(name, flags).call(c"plain", state)
    })
}

pub fn foreign_stacks(input: u64) -> u64 {
    staying().call(c"on_foreign_stacks", input)
}

pub fn handlers(input: u64) -> u64 {
    staying().call(c"in_signal_handlers", input)
}

pub fn odd_threads(input: u64) -> u64 {
    staying().call(c"with_odd_threads", input)
}
