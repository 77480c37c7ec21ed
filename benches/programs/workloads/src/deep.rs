//! A stack of 30 different functions. Recursion would flatter an unwinder that caches by address.

use std::hint::black_box;

macro_rules! chain {
    ($last:ident) => {
        #[inline(never)]
        fn $last(work: &mut dyn FnMut()) {
            work();
            black_box(work);
        }
    };
    ($name:ident $next:ident $($rest:ident)*) => {
        #[inline(never)]
        fn $name(work: &mut dyn FnMut()) {
            $next(work);
            black_box(work); // Rules out a tail call.
        }
        chain!($next $($rest)*);
    };
}

chain!(f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16 f17 f18 f19 f20 f21 f22 f23 f24 f25 f26 f27 f28 f29 f30);

/// Calls `work` 30 frames below the caller.
pub fn deep(mut work: impl FnMut()) {
    f1(&mut work);
}
