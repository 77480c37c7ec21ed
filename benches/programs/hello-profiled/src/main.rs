#[profiled::profiled(cpu)]
fn main() {
    println!("Hello, world!");
}
