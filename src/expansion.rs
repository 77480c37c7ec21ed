//! What the macros expand to. None of it is public API.

use std::marker::PhantomData;
use std::sync::Once;
pub use std::{alloc::System, boxed::Box};

pub use profiled_macros::{check_spec, member};
pub use profiled_runtime::__private::*;

// No macro can see whether the program has a global allocator already. rustc's error for a second
// one repeats the name of the attribute that declared it, so this name is the advice.
pub use std::prelude::v1::global_allocator as if_the_program_has_its_own_allocator_write_allocator_eq_false;

pub use crate::{
    __profiled_allocator as allocator, __profiled_mark as mark, __profiled_site as site,
    __profiled_wrapped as wrapped,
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

/// Gives `future` back, and its type to `_shortcut`, which an `async fn` holds ahead of its wrappers.
///
/// To prove a future `Send`, rustc descends through every type that it holds, and gives up at the
/// recursion limit. By the shortcut it reaches the body's future in fewer steps, and then knows the
/// answer when it meets that type again inside the wrappers.
#[inline(always)]
pub fn with_shortcut<F>(_shortcut: &mut PhantomData<F>, future: F) -> F {
    future
}

/// Without `record`, the arguments of the statement macros are checked and never evaluated.
pub const RECORD: bool = cfg!(feature = "record");

/// Gives the arguments of `label!` their types where nothing is recorded.
pub fn check_label(_key: &str, _value: &dyn std::fmt::Display) {}

/// On a target that can't record, says so once.
#[inline(always)]
pub fn skip_recording(spec: &str) {
    static SAID: Once = Once::new();
    if RECORD {
        SAID.call_once(|| drop(start_lenient(spec)));
    }
}

/// On a target that can't record, a budget that passed unchecked would be a test that can't fail.
#[track_caller]
pub fn refuse_budget() {
    panic!("the allocation budget can't be checked on this platform; put it under `cfg_attr`");
}

/// Passes a future to a wrapper. On a target that can't record, runs `$otherwise` and leaves it bare.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_wrapped {
    ({ $($wrapper:tt)* } else { $otherwise:expr } $($future:tt)*) => {
        $crate::__private::recorded!({ $($wrapper)*($($future)*) } else {{
            let () = $otherwise;
            ::core::convert::identity($($future)*)
        }})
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
