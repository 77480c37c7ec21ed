//! Warnings and the summary go to the program's logger: `RUST_LOG=profiled=info`.

fn main() {
    env_logger::init();
    let spec = String::from("cpu,memroy");
    profiled::profile!(spec);
    ecosystem::fibonacci(32);
}
