//! How the profiler's own frames are known in a stack, here and by `profiled symbolize`.

/// The crates whose functions are ours.
pub const CRATES: &[&str] = &[env!("CARGO_CRATE_NAME"), "profiled"];

/// Our sources, as the repository, a registry and `cargo vendor` name their folder.
pub const FOLDERS: &[&str] = &[
    "profile-runtime/src/",
    concat!(
        env!("CARGO_PKG_NAME"),
        "-",
        env!("CARGO_PKG_VERSION"),
        "/src/"
    ),
    concat!(env!("CARGO_PKG_NAME"), "/src/"),
    concat!("profiled-", env!("CARGO_PKG_VERSION"), "/src/"),
];

/// Parts of the names of those of our functions that the program's code runs inside.
pub const WRAPPERS: &[&str] = &["poll", "run_thread"];
