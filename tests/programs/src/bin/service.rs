//! A service as it ships: nothing is recorded until `PROFILED` is set. It works until it is told to stop.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

#[profiled::profiled(env)]
fn main() {
    if std::env::args().nth(1).is_some() {
        return println!("done");
    }
    let stop = thread::spawn(programs::wait_for_test);
    request();
    programs::truth("ready", true);
    while !stop.is_finished() {
        request();
        thread::sleep(Duration::from_millis(5));
    }
}

#[profiled::profiled]
#[inline(never)]
fn request() {
    programs::burn(Duration::from_millis(1));
    black_box(Vec::<u8>::with_capacity(8 << 20));
}
