//! A program that declares its allocator wraps it there.

use tikv_jemallocator::Jemalloc;

#[global_allocator]
static ALLOCATOR: profiled::Alloc<Jemalloc> = profiled::Alloc::new(Jemalloc);

#[profiled::profiled(all, mem = "mem.pprof", rate = 1, allocator = false)]
fn main() {
    ecosystem::allocate_in_parallel();
}
