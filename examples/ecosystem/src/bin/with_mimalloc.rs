//! The attribute wraps the allocator that it is given.

#[profiled::profiled(mem = "mem.pprof", rate = 1, allocator = mimalloc::MiMalloc)]
fn main() {
    ecosystem::allocate_in_parallel();
}
