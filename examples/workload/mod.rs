//! Something for the service examples to do: two threads that index words under one lock.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use profiled::profiled;

/// Works until Enter is pressed, or stdin ends.
pub fn run_until_enter() {
    println!("working; press Enter to stop");
    let (index, stop) = (Mutex::default(), AtomicBool::new(false));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !stop.load(Ordering::Relaxed) {
                    index_batch(&index);
                    thread::sleep(Duration::from_millis(2));
                }
            });
        }
        let _ = io::stdin().read_line(&mut String::new());
        stop.store(true, Ordering::Relaxed);
    });
}

#[profiled]
#[inline(never)]
fn index_batch(index: &Mutex<BTreeMap<String, u64>>) {
    let mut index = index.lock().unwrap();
    for word in 0..10_000 {
        *index.entry(format!("{word:>64}")).or_default() += 1;
    }
}
