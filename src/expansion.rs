//! What the macros expand to. None of it is public API.

pub use std::{alloc::System, boxed::Box};

pub use profiled_macros::check_spec;
pub use profiled_runtime::__private::*;

// No macro can see whether the program has a global allocator already. rustc's error for a second
// one repeats the name of the attribute that declared it, so this name is the advice.
pub use std::prelude::v1::global_allocator as if_the_program_has_its_own_allocator_write_allocator_eq_false;

pub use crate::{
    __profiled_allocator as allocator, __profiled_mark as mark, __profiled_recorded as recorded,
    __profiled_site as site,
};

/// What a marked module imports.
pub mod attribute {
    pub use profiled_macros::profiled;
}

/// Calls a function's body, which must be `FnOnce` to give away what it borrows.
#[inline(always)]
pub fn run<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Gives the arguments of `label!` their types when nothing is recorded.
pub fn check_label(_key: &str, _value: &dyn std::fmt::Display) {}

/// The first block's statements with `record`. Without it, the second is checked and never run.
#[cfg(feature = "record")]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_recorded {
    ({ $($statements:tt)* } else $unused:tt) => { $($statements)* };
}

#[cfg(not(feature = "record"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_recorded {
    ($statements:tt else {}) => {};
    ($statements:tt else { $unused:expr }) => {
        if false {
            let _ = $unused;
        }
    };
}

/// The mark of the place where it is written.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_mark {
    () => {{
        struct Here;
        static MARK: $crate::__private::Mark = $crate::__private::Mark::of::<Here>();
        &MARK
    }};
    ($name:expr) => {{
        static __MARK: $crate::__private::Mark = $crate::__private::Mark::named($name);
        &__MARK
    }};
}

/// The recording that the place where it is written owns.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_site {
    ($spec:literal) => {{
        struct Here;
        static SITE: $crate::__private::Site = $crate::__private::Site::of::<Here>($spec);
        &SITE
    }};
}

/// Declares the global allocator.
#[cfg(feature = "record")]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_allocator {
    ($inner:path) => {
        #[$crate::__private::if_the_program_has_its_own_allocator_write_allocator_eq_false]
        static __ALLOCATOR: $crate::Alloc<$inner> = $crate::Alloc::new($inner);
    };
}

#[cfg(not(feature = "record"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_allocator {
    ($inner:path) => {
        #[$crate::__private::if_the_program_has_its_own_allocator_write_allocator_eq_false]
        static __ALLOCATOR: $inner = $inner;
    };
}
