//! Linux. Under `cfg(portable)`, only [`os`] and [`rss_bytes`] are used.

#[cfg(not(portable))]
pub mod arch;
#[cfg(not(portable))]
pub mod loader;
#[cfg(not(portable))]
pub mod modules;
pub mod os;
#[cfg(not(portable))]
pub mod private_heap;
mod resident;
#[cfg(not(portable))]
pub mod spare_stack;
#[cfg(not(portable))]
pub mod stand_in;
#[cfg(not(portable))]
pub mod tasks;

pub use resident::rss_bytes;
