//! The workloads under `dhat`, which keeps ten frames of every allocation.

#[global_allocator]
static ALLOCATOR: dhat::Alloc = dhat::Alloc;

fn main() {
    // Forgetting the profiler skips its report, which is not what is measured.
    workloads::under(dhat::Profiler::new_heap, std::mem::forget, workloads::work);
}
