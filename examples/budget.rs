//! A budget catches an allocation in a function that must make none: `cargo run --example budget`.
//!
//! The second call panics, and shows where the allocation was. The usual place for a budget is on
//! a `#[test]`.

use std::fmt::Write;

use profiled::profiled;

#[profiled(max_allocs = 0)]
fn render(id: u32, line: &mut String) {
    write!(line, "request {id}").unwrap();
}

fn main() {
    render(1, &mut String::with_capacity(64));
    println!("with room in the buffer, `render` allocates nothing");
    render(2, &mut String::new());
}
