//! Any text gives plans or one-line errors, and reads back the same from its `Display`.

#![no_main]

use profiled_spec::{Config, parse, parse_for_main, parse_lenient};

libfuzzer_sys::fuzz_target!(|spec: &str| {
    let (plans, errors) = parse_lenient(spec);
    let strict = parse(spec);
    assert_eq!(strict, errors.first().cloned().map_or(Ok(plans), Err));
    for error in errors.iter().chain(&parse_for_main(spec).1) {
        assert!(spec.is_char_boundary(error.offset()));
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
    }
    let shown = Config::from(spec).to_string();
    // `Display` leaves out the credentials in a URL.
    if strict.is_ok() && !spec.contains('@') {
        assert_eq!(parse(&shown), strict, "{shown:?}");
    }
});
