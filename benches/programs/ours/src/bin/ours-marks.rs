//! Five thousand marked functions, under `profiled::start(spec)`.

use std::hint::black_box;

macro_rules! functions {
    ($($name:ident)*) => {
        $(
            #[profiled::profiled]
            fn $name(value: u64) -> u64 {
                workloads::calls::step(value)
            }
        )*

        pub fn list(all: &mut Vec<fn(u64) -> u64>) {
            all.extend([$($name),*]);
        }
    };
}

include!("../../../workloads/src/modules.rs");

modules! { a b c d e =>
    modules! { a b c d e f g h i j =>
        modules! { a b c d e f g h i j =>
            functions! { a b c d e f g h i j }
        }
    }
}

fn main() {
    let mut all = Vec::new();
    list(&mut all);
    workloads::under(
        || profiled::start(workloads::setting::<String>("spec").as_str()).unwrap(),
        drop,
        || workloads::sizes::functions(black_box(&all)),
    );
}
