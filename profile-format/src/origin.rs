//! Tells the user's code from the code around it, by name, source file and binary.

use crate::frames::file_name;
use crate::{Text, names};

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program's own crates.
    Own,
    /// A library that the program chose.
    Dependency,
    /// The language's standard library.
    Std,
    /// The C library and the kernel, and stand-ins such as `[unsampled]`.
    System,
}

/// What a function is to the reader of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    /// Whose code it is.
    pub origin: Origin,
    /// Whether it only allocates or locks because its caller asked it to.
    pub is_go_between: bool,
    /// Whether it is part of a runtime's machinery, which says nothing of the program.
    pub is_scaffolding: bool,
}

impl Role {
    pub(crate) fn of(name: &str, file: &str, origin: Origin) -> Self {
        Self {
            origin,
            is_go_between: is_go_between(name, origin),
            is_scaffolding: is_scaffolding(name, file, origin),
        }
    }

    /// Whether it is worth no row unless samples end in it.
    pub fn is_pass_through(self) -> bool {
        self.is_go_between || self.is_scaffolding
    }
}

const STD_CRATES: &[&str] = &["std", "core", "alloc", "test", "hashbrown", "__rustc"];
const STD_FILES: &[&str] = &["/rustc/", "/rust/deps/", "/rustlib/src/", "/include/c++/"];
const DEPENDENCY_FILES: &[&str] = &[
    "/registry/src/",
    "/git/checkouts/",
    "/vendor/",
    "/pkg/mod/",
    "/node_modules/",
];
const SYSTEM_BINARIES: &[&str] = &[
    "libc.",
    "libc-",
    "libm.",
    "libpthread",
    "libgcc",
    "ld-",
    "[",
];

/// Crates that lock or allocate for their callers, as the standard library does.
const GO_BETWEENS: &[&str] = &[
    "parking_lot",
    "parking_lot_core",
    "lock_api",
    "crossbeam_channel",
];

/// Parts of the names of functions that only start threads, or pass calls and polls along.
const SCAFFOLDING_NAMES: &[&str] = &[
    "std::rt::lang_start",
    "std::panicking::try",
    "catch_unwind",
    "AssertUnwindSafe",
    "__rust_try",
    "__rust_begin_short_backtrace",
    "core::ops::function::",
    "thread_start",
    "spawn_unchecked",
    "std::thread::lifecycle::",
    "std::thread::local::LocalKey",
    "__libc_start_",
];
const SCAFFOLDING_PREFIXES: &[&str] = &[
    "tokio::runtime::",
    "tokio::task::",
    "tokio::loom::",
    "rayon_core::",
    "rayon::iter::",
    "hyper::",
    "hyper_util::",
    "tower::",
    "tower_service::",
];
const SCAFFOLDING_ROOTS: &[&str] = &[
    "_start",
    "start_thread",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "runtime.goexit",
];
const SCAFFOLDING_FILES: &[&str] = &[
    "core/src/ops/function.rs",
    "core/src/future/future.rs",
    "core/src/panic/unwind_safe.rs",
    "std/src/thread/local.rs",
    "std/src/rt.rs",
    "std/src/panic.rs",
];

impl Origin {
    /// Whether a function is the standard library's, which takes no profile to tell.
    pub fn is_std(name: &str, file: &str) -> bool {
        Program::default().origin(name, file, "") == Origin::Std
    }

    /// The word that style sheets know it by.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Origin::Own => "own",
            Origin::Dependency => "dependency",
            Origin::Std => "std",
            Origin::System => "system",
        }
    }
}

/// What a profile's names say of its program, for the functions that have no source file.
#[derive(Default)]
pub(crate) struct Program {
    /// The crates that hold a `main` or are called as the executable is.
    own_crates: Vec<String>,
    /// Whether its names have paths, so that one without is another language's.
    is_rust: bool,
}

impl Program {
    pub(crate) fn of(names: &[Text], executable: &str) -> Self {
        let mains = names.iter().filter_map(|name| name.strip_suffix("::main"));
        let mut own_crates: Vec<String> = mains
            .filter(|path| !path.contains(':'))
            .map(String::from)
            .collect();
        let is_rust = !own_crates.is_empty() || names.iter().any(|name| name.starts_with("core::"));
        let stem = file_name(executable).replace('-', "_");
        own_crates.extend((!stem.is_empty()).then_some(stem));
        Program {
            own_crates,
            is_rust,
        }
    }

    pub(crate) fn origin(&self, name: &str, file: &str, binary: &str) -> Origin {
        let in_file = |parts: &[&str]| parts.iter().any(|part| file.contains(part));
        let (binary, package) = (file_name(binary), package(name));
        let is_c_runtime =
            package.is_empty() && (name.starts_with('_') || (self.is_rust && name == "main"));
        if is_stand_in(name)
            || SYSTEM_BINARIES
                .iter()
                .any(|start| binary.starts_with(start))
        {
            Origin::System
        } else if is_allocator_shim(name) {
            Origin::Std
        } else if in_file(DEPENDENCY_FILES) {
            Origin::Dependency
        } else if in_file(STD_FILES) || file.starts_with("library/") || is_std(name, package, file)
        {
            Origin::Std
        } else if !file.is_empty() {
            Origin::Own
        } else if is_c_runtime {
            Origin::System
        } else if !self.is_rust || self.own_crates.iter().any(|own| own == package) {
            Origin::Own
        } else {
            Origin::Dependency
        }
    }
}

/// The compiler writes these into whichever crate declares the global allocator.
pub(crate) fn is_allocator_shim(name: &str) -> bool {
    let last = name.rsplit(':').next().unwrap_or(name);
    (last.starts_with("__rust_") || last.starts_with("__rdl_")) && last.contains("alloc")
}

fn is_stand_in(name: &str) -> bool {
    name == "<unknown>" || (name.starts_with('[') && name.ends_with(']'))
}

fn is_std(name: &str, package: &str, file: &str) -> bool {
    // Outside its standard library and `main`, a Go package's path starts with a host name.
    let is_go_std = || match name
        .split(['(', '['])
        .next()
        .and_then(|path| path.split_once('/'))
    {
        Some((first, _)) => !first.contains('.'),
        None => !name.starts_with("main."),
    };
    STD_CRATES.contains(&package)
        || name.starts_with("__rust")
        || name.starts_with("runtime.")
        || (file.ends_with(".go") && is_go_std())
}

/// The crate that a function was written in, or an empty string if its name does not tell.
///
/// For `<A as B>::f` that is `A`'s crate, unless `A` is a primitive or a standard type.
pub(crate) fn package(name: &str) -> &str {
    let Some(segments) = names::segments(name) else {
        return "";
    };
    let Some((implementor, interface)) = names::qualified(segments[0]) else {
        return if segments.len() > 1 { segments[0] } else { "" };
    };
    let first = |path| match names::segments(names::bare_type(path)).as_deref() {
        Some([first, _, ..]) => Some(*first),
        _ => None,
    };
    let chosen = first(implementor).filter(|name| !STD_CRATES.contains(name));
    chosen.or_else(|| first(interface?)).unwrap_or("core")
}

pub(crate) fn is_go_between(name: &str, origin: Origin) -> bool {
    matches!(origin, Origin::Std | Origin::System) || GO_BETWEENS.contains(&package(name))
}

fn is_scaffolding(name: &str, file: &str, origin: Origin) -> bool {
    // Under v0 a function's arguments may name any other.
    let generic = names::without_generics(name);
    origin != Origin::Own
        && (SCAFFOLDING_NAMES.iter().any(|part| generic.contains(part))
            || generic.starts_with("<core::pin::Pin as core::future::")
            || SCAFFOLDING_PREFIXES
                .iter()
                .any(|start| name.trim_start_matches('<').starts_with(start))
            || SCAFFOLDING_FILES.iter().any(|end| file.ends_with(end))
            || (origin == Origin::System && (SCAFFOLDING_ROOTS.contains(&name) || name == "main")))
}
