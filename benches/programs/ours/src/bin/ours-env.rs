//! The workloads as a service ships them: on jemalloc, recording what `PROFILED` asks for.

#[profiled::profiled(env, allocator = tikv_jemallocator::Jemalloc)]
fn main() {
    workloads::work();
}
