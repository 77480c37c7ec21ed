//! Sets `cfg(recording)` where collectors are both wanted and possible, and `cfg(portable)` where
//! they are the portable ones. The targets here are those of the manifest. To test the portable
//! collectors on Linux, build with `RUSTFLAGS="--cfg profiled_portable"`.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(recording, portable, loom)");
    let cfg = |name| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_set = |name| env::var_os(name).is_some();
    let portable = match (&*cfg("OS"), &*cfg("ARCH")) {
        _ if !is_set("CARGO_FEATURE_RECORD") || cfg("POINTER_WIDTH") != "64" => return,
        ("linux", "x86_64" | "aarch64") => is_set("CARGO_CFG_PROFILED_PORTABLE"),
        ("macos", "x86_64" | "aarch64") => true,
        // With MinGW, an older std takes each thread-local from the allocator that we wrap.
        ("windows", "x86_64") if cfg("ENV") == "msvc" || rust_minor() >= Some(93) => true,
        _ => return,
    };
    println!("cargo::rustc-cfg=recording");
    if portable {
        println!("cargo::rustc-cfg=portable");
    }
}

fn rust_minor() -> Option<u32> {
    let version = Command::new(env::var_os("RUSTC")?)
        .arg("-V")
        .output()
        .ok()?;
    let version = String::from_utf8(version.stdout).ok()?;
    version.split('.').nth(1)?.parse().ok()
}
