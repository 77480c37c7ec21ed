//! Builds one workload binary on demand.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// How a program is compiled.
///
/// The release variants differ only in the flags of the final crate, so they share every compiled
/// dependency. `Debug` shares those of `cargo test` itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Build {
    /// `cargo build --release`.
    #[default]
    Release,
    /// `cargo build`.
    Debug,
    /// Release, with `debug = "line-tables-only"` for the program's own crate.
    Lines,
    /// Release, with `debug = 1` in `.dwo` files for the program's own crate.
    Split,
    /// Release, with `debug = 1` for the program's own crate, compressed by zstd.
    Zstd,
    /// Release, with fat LTO and full RELRO.
    Lto,
    /// Release, without a symbol table.
    Stripped,
    /// Release, with `panic = "abort"`, for which the dependencies are compiled again.
    Abort,
    /// As `Abort`, with no unwind tables for the program's own crate, as on Rust 1.90.
    AbortWithoutTables,
    /// Release, with libc linked statically.
    Static,
}

impl Build {
    fn flags(self) -> &'static [&'static str] {
        match self {
            Build::Release | Build::Debug | Build::Abort => &[],
            Build::Lines => &["-Cdebuginfo=line-tables-only", "-Cstrip=none"],
            Build::Split => &[
                "-Cdebuginfo=1",
                "-Cstrip=none",
                "-Csplit-debuginfo=unpacked",
            ],
            Build::Zstd => &[
                "-Cdebuginfo=1",
                "-Cstrip=none",
                "-Clink-arg=-Wl,--compress-debug-sections=zstd",
            ],
            Build::AbortWithoutTables => &["-Cforce-unwind-tables=no"],
            Build::Lto => &["-Clto=fat", "-Ccodegen-units=1", "-Crelro-level=full"],
            Build::Stripped => &["-Cstrip=symbols"],
            Build::Static => &["-Ctarget-feature=+crt-static"],
        }
    }
}

/// The root of the repository.
pub(crate) fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().nth(2).unwrap()
}

/// Cargo's target directory.
pub(crate) fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The path of an up-to-date binary. Cargo is asked once in each test process.
pub(crate) fn binary(name: &str, build: Build, features: &str) -> PathBuf {
    static FRESH: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

    let programs = target().join("programs");
    let shelf = programs.join(format!("{build:?}-{}", features.replace(['/', ','], "-")));
    let path = shelf.join(name);
    let mut fresh = FRESH.lock().unwrap_or_else(PoisonError::into_inner);
    if !fresh.contains(&path) {
        fs::create_dir_all(&shelf).unwrap();
        // Cargo puts every variant at one path, so other test processes wait until it is shelved.
        let turn = File::create(programs.join("lock")).unwrap();
        turn.lock().unwrap();
        let staged = shelf.join("staged");
        let _ = fs::remove_file(&staged);
        fs::hard_link(compile(name, build, features, &programs), &staged).unwrap();
        fs::rename(&staged, &path).unwrap();
        fresh.insert(path.clone());
    }
    path
}

fn compile(name: &str, build: Build, features: &str, programs: &Path) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo.args(["rustc", "--quiet", "--package", "programs"]);
    // `libNAME.so` is an example that is built as a library.
    let library = name
        .strip_prefix("lib")
        .and_then(|it| it.strip_suffix(".so"));
    cargo.args(library.map_or(["--bin", name], |it| ["--example", it]));
    cargo.args(["--no-default-features", "--features", features]);
    let directory = if build == Build::Debug {
        target().join("debug")
    } else {
        // With bitcode beside their machine code, the same dependencies serve the LTO build too.
        let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
        cargo.env("RUSTFLAGS", flags + " -Cembed-bitcode=yes");
        if matches!(build, Build::Abort | Build::AbortWithoutTables) {
            cargo.env("CARGO_PROFILE_RELEASE_PANIC", "abort");
        }
        cargo.arg("--release").arg("--target-dir").arg(programs);
        programs.join("release")
    };
    let output = cargo.arg("--").args(build.flags()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "`{name}` doesn't build:\n{errors}");
    directory
        .join(library.map_or("", |_| "examples"))
        .join(name)
}
