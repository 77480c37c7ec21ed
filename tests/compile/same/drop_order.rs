#[path = "../../programs/src/executor.rs"]
mod executor;

use executor::{block_on, poll};

pub struct Loud(&'static str);

impl Loud {
    fn len(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Loud {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

#[cfg_attr(marked, profiled::profiled)]
mod functions {
    use super::{Loud, executor::pause};
    use std::future::{Future, ready};

    pub fn plain(a: Loud, _: Loud, (_c, _): (Loud, Loud)) -> usize {
        let _local = Loud("local");
        Loud("temporary").len() + a.len()
    }

    pub fn opens_with_an_item(_a: Loud) -> usize {
        const ONE: usize = 1;
        let _local = Loud("local");
        Loud("temporary").len() + ONE
    }

    pub async fn variables(a: Loud, _: Loud, _unused: Loud, d: Loud, e: (Loud, Loud)) -> usize {
        let _local = Loud("local");
        let length = a.len() + e.1.len();
        pause().await;
        if length == 0 {
            drop(d);
        }
        Loud("temporary").len()
    }

    pub async fn patterns(a: Loud, (_b, _): (Loud, Loud), _: Loud, (_, f): (Loud, Loud), g: Loud) {
        pause().await;
        println!("{}", a.len() + f.len() + g.len());
    }

    pub fn returns_a_future(_a: Loud, b: Loud) -> impl Future<Output = usize> {
        let _local = Loud("local");
        ready(Loud("temporary").len() + b.len())
    }

    pub fn may_return(a: Loud, _b: Loud, (_c, _): (Loud, Loud)) -> impl Future<Output = usize> {
        let _local = Loud("local");
        if a.len() == 0 {
            drop(a);
            return ready(0);
        }
        ready(Loud("temporary").len())
    }

    impl Loud {
        pub async fn method(self, other: Loud) {
            pause().await;
            println!("{}", self.len() + other.len());
        }
    }
}

/// Runs one future to its end, drops one half way, and drops one that was never polled.
fn each_ending<F: std::future::Future>(start: impl Fn() -> F) {
    for polls in [2, 1, 0] {
        let mut future = Box::pin(start());
        for _ in 0..polls {
            println!("ready: {}", poll(future.as_mut()).is_ready());
        }
        println!("after {} polls", polls);
    }
}

#[cfg_attr(marked, profiled::profiled(env))]
fn main() {
    use functions::*;
    let [a, b, c, d, e, f, g] = ["a", "b", "c", "d", "e", "f", "g"].map(|name| move || Loud(name));

    plain(a(), b(), (c(), d()));
    opens_with_an_item(a());
    each_ending(|| variables(a(), b(), c(), d(), (e(), f())));
    each_ending(|| patterns(a(), (b(), c()), d(), (e(), f()), g()));
    each_ending(|| a().method(b()));
    block_on(may_return(a(), b(), (c(), d())));
    block_on(returns_a_future(a(), b()));
}
