//! A thousand small functions, each of them marked under `--cfg marked`.

use std::hint::black_box;

/// Cargo builds this again whenever the variable changes.
const _: Option<&str> = option_env!("MANY_MARKS_BUILD");

macro_rules! functions {
    ($($name:ident)*) => {
        $(
            #[cfg_attr(marked, profiled::profiled)]
            fn $name(seed: u64) -> u64 {
                std::hint::black_box(concat!(module_path!(), stringify!($name)));
                seed.rotate_left(5) ^ 0x9e37
            }
        )*

        pub fn all(seed: u64) -> u64 {
            0 $(^ std::hint::black_box::<fn(u64) -> u64>($name)(seed))*
        }
    };
}

macro_rules! modules {
    ($($name:ident)* => $inside:item) => {
        $(mod $name { $inside })*

        pub fn all(seed: u64) -> u64 {
            0 $(^ $name::all(seed))*
        }
    };
}

modules! { a b c d e f g h i j =>
    modules! { a b c d e f g h i j =>
        functions! { a b c d e f g h i j }
    }
}

fn main() {
    println!("{}", all(black_box(1)));
}
