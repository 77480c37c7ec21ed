#[global_allocator]
static OWN: std::alloc::System = std::alloc::System;

#[profiled::profiled(mem, allocator = std::alloc::System)]
fn main() {}
