//! The libraries' work on glibc's allocator, recording what `PROFILED` asks for.

#[profiled::profiled(env)]
fn main() {
    libraries::work();
}
