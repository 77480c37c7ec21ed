//! The macros that are written as statements, and last to the end of their block.

/// Records from this statement to the end of the enclosing block.
///
/// With no argument it records `cpu,mem`. See [the specs](crate#specs) for the rest.
///
/// ```no_run
/// # fn load() {}
/// # fn solve() {}
/// load();
/// profiled::profile!("cpu:solve.pprof");
/// solve();
/// ```
///
/// A literal is checked at compile time, and its call site owns one recording for all the times
/// that it runs, on any thread: in a loop it costs nanoseconds a pass and writes one set of files.
///
/// Any other string starts a new recording each time. A mistake in it is printed, and what makes
/// sense of it still runs; use [`start`](crate::start) to get the mistake as an error.
///
/// ```no_run
/// let spec = std::env::args().nth(1).unwrap_or_default();
/// profiled::profile!(spec);
/// ```
#[macro_export]
macro_rules! profile {
    () => {
        $crate::profile!("");
    };
    ($spec:literal $(,)?) => {
        $crate::__private::check_spec!($spec);
        $crate::__private::recorded! {
            { let _entry = $crate::__private::site!($spec).enter(); }
            else { $crate::__private::skip_recording($spec); }
        }
    };
    ($spec:expr $(,)?) => {
        $crate::__private::recorded! {
            { let _guard = $crate::__private::start_lenient(::core::convert::AsRef::<str>::as_ref(&$spec)); }
            else {
                if $crate::__private::RECORD {
                    let _guard = $crate::__private::start_lenient(::core::convert::AsRef::<str>::as_ref(&$spec));
                }
            }
        }
    };
}

/// Marks the rest of the enclosing block, as [`#[profiled]`](crate::profiled) marks a function.
///
/// The name is a constant string. Without one, it is the path of the enclosing function.
///
/// ```
/// fn checksum(text: &str) -> usize {
///     let words: Vec<_> = {
///         profiled::mark!("split");
///         text.split(' ').collect()
///     };
///     profiled::mark!("sum");
///     words.iter().map(|word| word.len()).sum()
/// }
/// # assert_eq!(checksum("a bc"), 3);
/// ```
///
/// It may be held across an `.await` inside a `#[profiled]` async function or a
/// [`labeled`](crate::Labeled::labeled) future, which put it away between polls.
#[macro_export]
macro_rules! mark {
    ($($name:expr $(,)?)?) => {
        $crate::__private::recorded! {
            {
                let mut scope = $crate::__private::Block::new();
                scope.mark($crate::__private::mark!($($name)?));
            } else { $(const { let _: &'static str = $name; };)? }
        }
    };
}

/// Puts a label on this thread's CPU and heap samples for the rest of the enclosing block.
///
/// The key is a `&str`, and the value is anything that implements `Display`. The value is
/// borrowed. `pprof -tagfocus tenant=acme` then shows one tenant.
///
/// ```
/// fn serve(tenant: &str) {
///     profiled::label!("tenant", tenant);
///     // ...
/// }
/// # serve("acme");
/// ```
///
/// It may be held across an `.await` inside a `#[profiled]` async function or a
/// [`labeled`](crate::Labeled::labeled) future, which put it away between polls.
#[macro_export]
macro_rules! label {
    ($key:expr, $value:expr $(,)?) => {
        $crate::__private::recorded! {
            {
                let mut scope = $crate::__private::Block::new();
                scope.label($key, &$value);
            } else {
                if $crate::__private::RECORD {
                    $crate::__private::check_label($key, &$value);
                }
            }
        }
    };
}
