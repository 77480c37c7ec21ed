//! The workloads changed by the one line that the README starts with.

#[profiled::profiled(cpu, mem)]
fn main() {
    workloads::work();
}
