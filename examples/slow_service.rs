//! A service that is slow while its CPU is idle.
//!
//! ```text
//! cargo run --release --example slow_service
//! ```
//!
//! `cpu` finds next to nothing. `block` shows the workers waiting in `quote`, `lock` blames
//! `refresh_prices` for it, and `wall` shows why: it holds the lock through `fetch_prices`.
//! Add `-- --fixed` to fetch first and lock afterwards, and compare.

use std::collections::HashMap;
use std::sync::RwLock;
use std::thread;
use std::time::{Duration, Instant};

use profiled::profiled;

type Prices = HashMap<u32, u64>;

const PRODUCTS: u32 = 1000;

#[profiled(cpu, lock, block, wall)]
fn main() {
    let fixed = std::env::args().any(|arg| arg == "--fixed");
    let prices = RwLock::new(fetch_prices());
    let closing = Instant::now() + Duration::from_secs(2);

    let served: u32 = thread::scope(|scope| {
        let workers = [(); 4].map(|()| scope.spawn(|| serve(&prices, closing)));
        while Instant::now() < closing {
            refresh_prices(&prices, fixed);
            thread::sleep(Duration::from_millis(20));
        }
        workers.into_iter().map(|it| it.join().unwrap()).sum()
    });
    println!("served {served} requests");
}

fn serve(prices: &RwLock<Prices>, closing: Instant) -> u32 {
    let mut served = 0;
    while Instant::now() < closing {
        // Stands for the wait for the next request.
        thread::sleep(Duration::from_millis(1));
        served += u32::from(quote(prices, served % PRODUCTS).is_some());
    }
    served
}

// A release build without line tables shows only the functions that were not inlined.
#[inline(never)]
fn quote(prices: &RwLock<Prices>, product: u32) -> Option<u64> {
    prices.read().unwrap().get(&product).copied()
}

#[inline(never)]
fn refresh_prices(prices: &RwLock<Prices>, fixed: bool) {
    let fetched = fixed.then(fetch_prices);
    let mut prices = prices.write().unwrap();
    *prices = fetched.unwrap_or_else(fetch_prices);
}

#[inline(never)]
fn fetch_prices() -> Prices {
    // Stands for a call to another service.
    thread::sleep(Duration::from_millis(80));
    (0..PRODUCTS).map(|id| (id, u64::from(id) * 7)).collect()
}
