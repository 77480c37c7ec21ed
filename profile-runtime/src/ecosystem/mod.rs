//! What the optional cargo features add for other crates.

#[cfg(feature = "criterion")]
mod benchmarks;
#[cfg(feature = "tracing")]
mod layer;
#[cfg(feature = "axum")]
mod router;

#[cfg(feature = "criterion")]
pub use benchmarks::CriterionProfiler;
#[cfg(feature = "tracing")]
pub use layer::Layer;
#[cfg(feature = "axum")]
pub use router::router;
