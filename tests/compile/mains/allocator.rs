use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static USED: AtomicUsize = AtomicUsize::new(0);

/// Takes its blocks from an arena, where no hook on `malloc` sees them.
struct Own;

unsafe impl GlobalAlloc for Own {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        static mut ARENA: [u8; 1 << 30] = [0; 1 << 30];
        let size = layout.size() + layout.align();
        let start = USED.fetch_add(size, Relaxed);
        if start + size > 1 << 30 {
            return std::ptr::null_mut();
        }
        let block = unsafe { (&raw mut ARENA).cast::<u8>().add(start) };
        unsafe { block.add(block.align_offset(layout.align())) }
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[cfg(declared)]
#[global_allocator]
static ALLOCATOR: profiled::Alloc<Own> = profiled::Alloc::new(Own);

#[cfg(any(not_needed, unwrapped))]
#[global_allocator]
static ALLOCATOR: Own = Own;

#[cfg_attr(named, profiled::profiled("mem:mem.pprof,rate=1,hooks=off", allocator = crate::Own))]
#[cfg_attr(declared, profiled::profiled("mem:mem.pprof,rate=1,hooks=off", allocator = false))]
#[cfg_attr(system, profiled::profiled("mem:mem.pprof,rate=1,hooks=off", allocator = std::alloc::System))]
#[cfg_attr(hooks_off, profiled::profiled("mem:mem.pprof,rate=1,hooks=off"))]
#[cfg_attr(default, profiled::profiled("mem:mem.pprof,rate=1"))]
#[cfg_attr(unwrapped, profiled::profiled(cpu, mem, time = "time.json"))]
#[cfg_attr(not_needed, profiled::profiled(cpu))]
fn main() {
    allocates();
    print!("{}", USED.load(Relaxed) != 0);
}

#[profiled::profiled]
fn allocates() {
    std::hint::black_box(Vec::<u8>::with_capacity(12_345));
}
