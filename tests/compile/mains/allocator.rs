use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static USED: AtomicBool = AtomicBool::new(false);

struct Own;

unsafe impl GlobalAlloc for Own {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USED.store(true, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(declared)]
#[global_allocator]
static ALLOCATOR: profiled::Alloc<Own> = profiled::Alloc::new(Own);

#[cfg(not_needed)]
#[global_allocator]
static ALLOCATOR: Own = Own;

#[cfg_attr(named, profiled::profiled("mem:mem.pprof,rate=1,hooks=off", allocator = crate::Own))]
#[cfg_attr(declared, profiled::profiled("mem:mem.pprof,rate=1,hooks=off", allocator = false))]
#[cfg_attr(default, profiled::profiled("mem:mem.pprof,rate=1,hooks=off"))]
#[cfg_attr(not_needed, profiled::profiled(cpu))]
fn main() {
    allocates();
    print!("{}", USED.load(Relaxed));
}

fn allocates() {
    std::hint::black_box(Vec::<u8>::with_capacity(12_345));
}
