//! Local items with the names that an expansion might reach for.
#![no_implicit_prelude]
#![allow(dead_code, non_upper_case_globals)]

mod core {}
mod std {}
mod profiled {}
struct Option;
struct Some;
struct None;
struct Box;
struct Here(u8);
const MARK: &str = "name";
const SITE: u8 = 0;

#[cfg_attr(marked, ::profiled::profiled(cpu, max_allocs = 1))]
async fn awaited(here: Here, (scope, argument0): (u8, u8)) -> u8 {
    #[cfg(marked)]
    ::profiled::mark!(MARK);
    #[cfg(marked)]
    ::profiled::label!(MARK, scope);
    here.0 + scope + argument0 + SITE
}

#[cfg_attr(marked, ::profiled::profiled)]
fn main() {
    #[cfg(marked)]
    ::profiled::profile!("cpu");
    let _ = Here(0);
}
