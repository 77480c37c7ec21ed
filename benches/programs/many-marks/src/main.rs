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

        pub fn list(all: &mut Vec<fn(u64) -> u64>) {
            all.extend([$($name),*]);
        }
    };
}

include!("../../workloads/src/modules.rs");

modules! { a b c d e f g h i j =>
    modules! { a b c d e f g h i j =>
        functions! { a b c d e f g h i j }
    }
}

fn main() {
    let mut all = Vec::new();
    list(&mut all);
    println!("{}", black_box(all).iter().fold(1, |seed, it| it(seed)));
}
