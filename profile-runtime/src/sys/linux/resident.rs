//! How much of the process is in memory.

use std::io::Read;

use super::os::page_size;
use crate::sys::unix::descriptor::Descriptor;

/// The process's resident memory.
pub fn rss_bytes() -> Option<u64> {
    // Into a buffer on the stack, as `mem_limit` asks from inside the allocator.
    let (file, mut text) = (Descriptor::reading("/proc/self/statm").ok()?, [0; 160]);
    let length = file.get().ok()?.read(&mut text).ok()?;
    let pages = str::from_utf8(&text[..length]).ok()?;
    Some(pages.split(' ').nth(1)?.parse::<u64>().ok()? * page_size())
}
