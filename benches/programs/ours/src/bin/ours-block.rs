//! The workloads in a block that `profile!` records.

fn main() {
    profiled::profile!("cpu,mem");
    workloads::work();
}
