//! Std's collections, compiled anew for each of hundreds of types, as in a large program.

macro_rules! one_type {
    () => {
        use std::collections::{BTreeMap, HashMap};

        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        struct Key(u64, String);

        fn work(items: u64) -> u64 {
            let keys = (0..items).map(|n| Key(n * 7919 % 1000, n.to_string()));
            let mut keys: Vec<_> = keys.collect();
            keys.sort();
            let mut tree: BTreeMap<_, _> = keys.iter().cloned().zip(0..).collect();
            let table: HashMap<_, _> = keys.iter().cloned().zip(0..).collect();
            for key in &keys {
                tree.remove(key);
                tree.insert(key.clone(), table[key]);
            }
            format!("{tree:?}").len() as u64
        }

        pub fn list(all: &mut Vec<fn(u64) -> u64>) {
            all.push(work);
        }
    };
}

include!("../../workloads/src/modules.rs");

modules! { a b c d =>
    modules! { a b c d e f g h i j =>
        modules! { a b c d e f g h i j =>
            one_type! {}
        }
    }
}

/// Works on `items` values of each type.
pub fn work(items: u64) {
    let mut all = Vec::new();
    list(&mut all);
    for work in all {
        std::hint::black_box(work(items));
    }
}
