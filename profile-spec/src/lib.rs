//! The spec grammar of the profiled crate, shared by its macros and its runtime.
//!
//! ```text
//! spec = recording (";" recording)*        recording = item ("," item)*
//! item = kind [":" target] | option ["=" value]
//! ```
//!
//! Text and builder calls both become a [`Config`], which is a list of items.
//! Checking it gives one [`Plan`] for each recording.
//!
//! ```
//! use profiled_spec::Kind;
//!
//! let plans = profiled_spec::parse("cpu:out.pprof,hz=1000; heap")?;
//! assert_eq!(plans[0].hz, 1000);
//! assert!(plans[1].has(Kind::Mem));
//! # Ok::<(), profiled_spec::Error>(())
//! ```
#![forbid(unsafe_code)]

mod builder;
mod combination;
mod config;
#[cfg(feature = "serde")]
mod config_file;
mod error;
pub mod escape;
mod item;
mod kind;
mod kind_info;
mod nearest;
mod option;
mod plan;
mod proxy;
mod quantity;
mod resolve;
mod target;

pub use config::{Config, is_off};
pub use error::Error;
pub use item::quote;
pub use kind::{Kind, profiles};
pub use kind_info::{Endpoint, FileInfo, KindInfo, Period, ProfileInfo, SampleType, Scrape};
pub use nearest::nearest;
pub use plan::{Keep, MemLimit, OnLimit, Output, Plan, Scope, Signal};
pub use proxy::proxy_for;
pub use quantity::{parse_duration, parse_size};
pub use target::{web_address, without_credentials};

/// The recordings that `spec` asks for, or its first mistake. An off-word gives none.
pub fn parse(spec: &str) -> Result<Vec<Plan>, Error> {
    Config::from(spec).plans()
}

/// The recordings that can run in spite of mistakes, and every mistake.
///
/// An unknown kind is skipped, and never brings on the default kinds. So is an option that has
/// nothing to act on. Any other mistake disables its own recording. [`Error::outcome`] says which.
pub fn parse_lenient(spec: &str) -> (Vec<Plan>, Vec<Error>) {
    Config::from(spec).resolve(false)
}

/// [`parse_lenient`] for the spec of `main`, which always includes [`Kind::Time`].
pub fn parse_for_main(spec: &str) -> (Vec<Plan>, Vec<Error>) {
    Config::from(spec).resolve(true)
}

/// Every word that can start an item: kinds, their aliases, `all` and the options.
pub fn names() -> Vec<&'static str> {
    let kinds = Kind::ALL.iter().flat_map(|kind| kind.names());
    let options = option::OPTIONS.iter().map(|option| option.name);
    kinds.chain(["all"]).chain(options).collect()
}
