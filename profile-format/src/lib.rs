//! The profile model and file formats of the profiled crate.
//!
//! A [`Builder`] makes a [`Profile`], and each format's module turns one into bytes or text.
//! Nothing here calls the operating system.

#![forbid(unsafe_code)]

mod builder;
pub mod escape;
pub mod folded;
pub mod frame_filter;
pub mod frames;
mod gzip;
pub mod html;
pub mod json;
pub mod marks;
mod memory;
mod model;
pub mod names;
mod origin;
pub mod places;
pub mod pprof;
pub mod protobuf;
mod script;
pub mod signature;
#[cfg(feature = "svg")]
pub mod svg;
pub mod table;
pub mod text;
pub mod timeline;
pub mod top;
pub mod units;

pub use builder::Builder;
pub use marks::MarkStats;
pub use memory::MemoryPoint;
pub use model::{
    Function, KIND, Label, LabelValue, Line, Location, Mapping, Profile, SAMPLES_AT_PEAK,
    SAMPLES_LOST, SAMPLES_TAKEN, Sample, Samples, Text, ValueType,
};
pub use origin::{Origin, Role};

/// Distinct values, numbered from 0 in the order of insertion.
pub type IndexSet<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;

/// A map whose entries are numbered from 0 in the order of insertion.
pub type IndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
