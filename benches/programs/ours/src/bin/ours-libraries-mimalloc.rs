//! The libraries' work on mimalloc, recording what `PROFILED` asks for.

#[profiled::profiled(env, allocator = mimalloc::MiMalloc)]
fn main() {
    libraries::work();
}
