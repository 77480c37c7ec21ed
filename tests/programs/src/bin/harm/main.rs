//! Runs a scenario with nothing but a bare attribute on `main`.

mod scenarios;

#[profiled::profiled]
fn main() {
    scenarios::run();
}
