//! Each function is called once.

#[path = "../../programs/src/executor.rs"]
mod executor;

use std::future::ready;
use std::pin::Pin;

use executor::block_on;
use profiled::profiled;

type Boxed = Pin<Box<dyn Future<Output = u8>>>;

macro_rules! bail {
    ($future:expr) => {
        return $future
    };
}

macro_rules! same {
    ($type:ty) => {
        $type
    };
}

struct Table;

#[profiled]
impl Table {
    #[cfg_attr(all(), profiled(skip))]
    fn skipped() {}

    #[cfg_attr(any(), profiled(skip))]
    fn not_skipped() {}

    #[cfg_attr(all(), profiled)]
    fn marked_twice() {}

    #[cfg_attr(all(), inline, cfg_attr(all(), profiled(name = "renamed")))]
    fn named() {}

    fn braces() -> same! {u8} {
        1
    }

    fn handler() -> impl Fn() -> Boxed {
        || Box::pin(async { 1 })
    }

    fn leaves_early(early: bool) -> Pin<Box<dyn Future<Output = u8>>> {
        if early {
            bail!(Box::pin(ready(0)))
        }
        Box::pin(async { 1 })
    }
}

#[profiled(time = "time.json")]
fn main() {
    Table::skipped();
    Table::not_skipped();
    Table::marked_twice();
    Table::named();
    Table::braces();
    let handler = Table::handler();
    for future in [handler(), handler(), Table::leaves_early(true)] {
        block_on(future);
    }
}
