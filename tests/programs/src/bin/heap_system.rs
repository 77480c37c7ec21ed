//! The heap workloads, with the wrapper that the attribute on `main` installs.

#[path = "heap/workloads.rs"]
mod workloads;

#[global_allocator]
static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);

fn main() {
    workloads::run();
}
