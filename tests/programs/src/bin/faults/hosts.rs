//! Programs in which a careless hook deadlocks or corrupts the heap.

use std::ffi::{CString, c_void};
use std::hint::black_box;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, mem, thread};

use programs::{burn, record};

#[inline(never)]
pub fn allocator_with_a_lock() {
    let _guard = record();
    let mut blocks = Vec::with_capacity(10_000);
    while blocks.len() < 10_000 {
        blocks.push(black_box(Box::new([0u8; 1000])));
    }
}

fn load(source: &str, flags: i32) -> *mut c_void {
    let library = format!("./library-{flags}.so");
    fs::write("library.c", source).unwrap();
    let arguments = [
        "-shared",
        "-fPIC",
        "-fno-builtin",
        "library.c",
        "-o",
        &library,
    ];
    assert!(
        Command::new("cc")
            .args(arguments)
            .status()
            .unwrap()
            .success()
    );
    let name = CString::new(library).unwrap();
    // SAFETY: the name is a C string, and the library is the one just compiled.
    let handle = unsafe { libc::dlopen(name.as_ptr(), flags) };
    assert!(!handle.is_null());
    handle
}

/// The library binds to its own functions, some before the recording and some during it.
pub fn library_with_its_own_malloc() {
    const SOURCE: &str = "
        static char pool[64], *freed;
        void *malloc(unsigned long size) { return pool + 1; }
        void free(void *block) { freed = block; }
        int is_own(int frees) {
            char *block = malloc(1);
            if (frees) free(block);
            return block == pool + 1 && (!frees || freed == block);
        }";
    let functions = [libc::RTLD_LAZY, libc::RTLD_NOW].map(|binding| {
        let library = load(SOURCE, binding | libc::RTLD_DEEPBIND);
        // SAFETY: the library is open, and this is the function's type.
        unsafe {
            let function = libc::dlsym(library, c"is_own".as_ptr());
            mem::transmute::<*mut c_void, extern "C" fn(i32) -> i32>(function)
        }
    });
    assert_eq!(functions.map(|is_own| is_own(0)), [1, 1]);
    let _guard = record();
    assert_eq!(functions.map(|is_own| is_own(1)), [1, 1]);
}

/// While the loader holds its lock, one recording ends, and another starts and ends.
pub fn recording_in_a_constructor() {
    static EARLIER: Mutex<Option<profiled::Guard>> = Mutex::new(None);
    extern "C" fn constructing() {
        // Long enough for the profiler's threads to notice the library.
        thread::sleep(Duration::from_millis(1200));
        drop(EARLIER.lock().unwrap().take());
        let _guard = profiled::start("cpu:inside.pprof").unwrap();
        burn(Duration::from_millis(100));
    }
    let callback = constructing as extern "C" fn() as usize;
    let source = format!(
        "__attribute__((constructor)) static void loaded(void) {{ ((void (*)(void)){callback}ul)(); }}"
    );
    *EARLIER.lock().unwrap() = Some(record());
    load(&source, libc::RTLD_NOW);
}
