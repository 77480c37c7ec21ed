//! Starts and finishes a recording by hand: `cargo run --release --example guard`.

use profiled::{Config, Kind};

fn main() -> Result<(), profiled::Error> {
    let guard = profiled::start(Config::new().output(Kind::Cpu, "guard.pprof").hz(1000))?;
    let longest = (1..1_000_000).max_by_key(|&start| collatz_steps(start));
    guard.finish()?;
    println!("the longest chain starts at {longest:?}");
    Ok(())
}

fn collatz_steps(start: u64) -> usize {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count()
}
