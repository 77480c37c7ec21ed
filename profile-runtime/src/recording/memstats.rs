//! A line of memory totals: for people on stderr, or as JSON Lines in a file.

use profiled_format::json::{self, Object};
use profiled_format::units;

use super::cgroup::CgroupMemory;
use crate::collect::HeapTotals;
use crate::sink::file::{OpenFile, Target, unix_time};
use crate::sys::rss_bytes;
use crate::{Error, say};

/// Where the lines go. One file takes those of every period.
pub(super) struct Memstats {
    /// `None` is stderr.
    pub target: Option<Target>,
    file: Option<OpenFile>,
}

impl Memstats {
    pub(super) fn new(target: Option<Target>) -> Self {
        Self { target, file: None }
    }

    pub(super) fn write_line(&mut self, heap: &HeapTotals) -> Result<(), Error> {
        let (rss, cgroup) = (rss_bytes(), CgroupMemory::now());
        let Some(target) = &mut self.target else {
            say::warn(format_args!("{}", text(heap, rss, &cgroup)));
            return Ok(());
        };
        let destination = target.destination()?;
        // A log rotator, or whoever deleted the directory, may have taken the file away.
        let file = match self.file.take_if(|file| file.is_at(destination.path())) {
            Some(file) => file,
            None => destination.open().map_err(|cause| target.failure(&cause))?,
        };
        self.file
            .insert(file)
            .append_whole(json(heap, rss, &cgroup).as_bytes())
            .map_err(|cause| target.failure(&cause))
    }
}

fn text(heap: &HeapTotals, rss: Option<u64>, cgroup: &CgroupMemory) -> String {
    let [live, peak] =
        [heap.live, heap.peak].map(|it| units::bytes(it.bytes) + &units::basis(it.few_samples));
    let total = units::bytes(heap.total_bytes);
    let [allocs, frees] = [heap.allocs, heap.frees].map(units::count);
    let mut line = format!(
        "memstats: live {live}, peak {peak}, total {total}, {allocs} allocs, {frees} frees"
    );
    for (label, bytes) in [
        (", RSS", rss),
        (", cgroup", cgroup.used),
        (", limit", cgroup.limit),
    ] {
        line.extend(bytes.map(|bytes| format!("{label} {}", units::bytes(bytes))));
    }
    line
}

fn json(heap: &HeapTotals, rss: Option<u64>, cgroup: &CgroupMemory) -> String {
    let fields = Object(vec![
        ("time", (unix_time().as_millis() as f64 / 1000.0).into()),
        ("live_bytes", heap.live.bytes.into()),
        ("peak_bytes", heap.peak.bytes.into()),
        ("total_bytes", heap.total_bytes.into()),
        ("allocs", heap.allocs.into()),
        ("frees", heap.frees.into()),
        ("rss_bytes", rss.into()),
        ("cgroup_bytes", cgroup.used.into()),
        ("cgroup_limit_bytes", cgroup.limit.into()),
    ]);
    json::compact(&fields) + "\n"
}
