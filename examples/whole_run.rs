//! One line records the whole run: `cargo run --release --example whole_run`.
//!
//! Set `PROFILED=all` to record something else without a rebuild.

use std::collections::HashMap;

use profiled::profiled;

#[profiled(cpu, mem, trace = "run.trace")]
fn main() {
    let text = generate(3_000_000);
    let counts = count(&text);
    println!("{} distinct words", counts.len());
}

#[profiled]
fn generate(words: u64) -> String {
    (0..words)
        .map(|n| format!("w{} ", n * n % 50_021))
        .collect()
}

#[profiled]
fn count(text: &str) -> HashMap<String, u32> {
    let mut counts = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_uppercase()).or_default() += 1;
    }
    counts
}
