//! A fragment of `macro_rules!` stays one operand or one type, wherever the attribute finds it.

#[path = "../../programs/src/executor.rs"]
mod executor;

use executor::block_on;
use std::fmt::Debug;
use std::future::{Future, ready};
use std::pin::Pin;

struct Page;

#[derive(PartialEq)]
struct Point {
    x: i32,
}

macro_rules! generate {
    ($by:expr, $negative:expr, $point:expr, $closure:expr, $shown:ty, $method:item) => {
        #[cfg_attr(marked, profiled::profiled)]
        fn plain(x: i32) -> i32 {
            x * $by
        }

        #[cfg_attr(marked, profiled::profiled)]
        async fn awaited(x: i32) -> i32 {
            x * $by
        }

        #[cfg_attr(marked, profiled::profiled)]
        fn inner_attribute(x: i32) -> i32 {
            #![allow(unused_variables)]
            if $point == $point { x * $by + $negative.abs() + $closure(1) } else { 0 }
        }

        #[cfg_attr(marked, profiled::profiled)]
        fn pinned(x: i32) -> Pin<Box<dyn Future<Output = i32>>> {
            let scaled = x * $by;
            Box::pin(async move { scaled * $by })
        }

        #[cfg_attr(marked, profiled::profiled)]
        fn opaque(x: i32) -> impl Future<Output = i32> {
            let scaled = x * $by;
            ready(scaled)
        }

        #[cfg_attr(marked, profiled::profiled)]
        async fn in_types(
            (a, b): (u8, u8),
            shown: &$shown,
            array: [u8; 2 * $by],
        ) -> (&$shown, [u8; 2 * $by], impl Debug) {
            (shown, array, a + b)
        }

        #[cfg_attr(marked, profiled::profiled)]
        fn returned() -> &'static $shown {
            &7
        }

        #[cfg_attr(marked, profiled::profiled)]
        impl Page {
            const SIZE: i32 = 10 * $by;
            const ABSOLUTE: i32 = $negative.abs();
            $method
        }

        #[cfg_attr(marked, profiled::profiled)]
        mod module {
            pub static SIZE: i32 = 10 * $by;

            pub fn scaled(x: i32) -> i32 {
                x * $by
            }
        }
    };
}

macro_rules! nested {
    ($one:expr) => {
        generate!(
            1 + 2 * $one,
            -4_i32,
            Point { x: 1 },
            |x: i32| x + 1,
            dyn Debug + Send,
            fn method() -> i32 { 10 * $one }
        );
    };
}

nested!(3 - 2);

#[cfg_attr(marked, profiled::profiled(env))]
fn main() {
    println!("{}", plain(10));
    println!("{}", block_on(awaited(10)));
    println!("{}", inner_attribute(10));
    println!("{}", block_on(pinned(10)));
    println!("{}", block_on(opaque(10)));
    println!("{:?}", block_on(in_types((1, 2), &5, [0; 6])));
    println!("{:?}", returned());
    println!("{}", Page::SIZE);
    println!("{}", Page::ABSOLUTE);
    println!("{}", Page::method());
    println!("{} {}", module::SIZE, module::scaled(10));
}
