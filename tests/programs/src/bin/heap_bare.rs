//! The heap workloads, in a program that declares no allocator.

#[path = "heap/workloads.rs"]
mod workloads;

fn main() {
    workloads::run();
}
