//! Marks count and time hot functions: `cargo run --release --example hot_functions`.

use profiled::{mark, profiled};

struct Sieve {
    primes: Vec<u64>,
}

#[profiled]
impl Sieve {
    fn offer(&mut self, candidate: u64) {
        if self.is_prime(candidate) {
            self.primes.push(candidate);
        }
    }

    #[profiled(name = "trial division")]
    fn is_prime(&self, candidate: u64) -> bool {
        let mut divisors = self.primes.iter().take_while(|&&it| it * it <= candidate);
        divisors.all(|divisor| !candidate.is_multiple_of(*divisor))
    }

    #[profiled(skip)]
    fn found(&self) -> usize {
        self.primes.len()
    }
}

#[profiled(time)]
fn main() {
    let mut sieve = Sieve { primes: Vec::new() };
    (2..5_000_000).for_each(|candidate| sieve.offer(candidate));

    mark!("print");
    println!("{} primes", sieve.found());
}
