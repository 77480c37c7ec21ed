//! How much memory the process's cgroup uses and may use, under either version of cgroups.

use std::path::{Path, PathBuf};

use crate::sys::descriptor::read_text;

#[derive(Default)]
pub(super) struct CgroupMemory {
    pub used: Option<u64>,
    /// The tightest limit of the cgroup and those above it.
    pub limit: Option<u64>,
}

impl CgroupMemory {
    pub(super) fn now() -> Self {
        let membership = read_text("/proc/self/cgroup").unwrap_or_default();
        Self::read(&membership, Path::new("/sys/fs/cgroup"))
    }

    fn read(membership: &str, mount: &Path) -> Self {
        let group = |controller: &str| {
            membership.lines().find_map(|line| {
                let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
                controllers
                    .split(',')
                    .any(|it| it == controller)
                    .then(|| PathBuf::from(group))
            })
        };
        let (mount, group, used, limit) = match (group("memory"), group("")) {
            (Some(group), _) => (
                mount.join("memory"),
                group,
                "memory.usage_in_bytes",
                "memory.limit_in_bytes",
            ),
            (None, Some(group)) => (mount.to_owned(), group, "memory.current", "memory.max"),
            (None, None) => return Self::default(),
        };
        // A container often sees its own cgroup mounted at the top, so missing levels are skipped.
        let values = |file: &str| -> Vec<u64> {
            let number = |level| {
                read_text(mount.join(level).join(file))
                    .ok()?
                    .trim()
                    .parse()
                    .ok()
            };
            group.ancestors().filter_map(number).collect()
        };
        // Version 1 spells "no limit" as a number near 2^63.
        let limit = values(limit).into_iter().min().filter(|&it| it < 1 << 60);
        Self {
            used: values(used).first().copied(),
            limit,
        }
    }
}

/// The memory that the process may use: its cgroup's limit, or else the machine's.
pub(super) fn available() -> Option<u64> {
    let machine = || {
        let info = read_text("/proc/meminfo").ok()?;
        let total = info
            .lines()
            .find_map(|line| line.strip_prefix("MemTotal:"))?;
        Some(total.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    };
    CgroupMemory::now().limit.or_else(machine)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read(membership: &str, files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let mount = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let memory = CgroupMemory::read(membership, mount.path());
        (memory.used, memory.limit)
    }

    #[test]
    fn a_parents_limit_counts() {
        let files = [
            ("a/b/memory.current", "10\n"),
            ("a/b/memory.max", "max\n"),
            ("a/memory.current", "30\n"),
            ("a/memory.max", "50\n"),
        ];
        assert_eq!(read("0::/a/b\n", &files), (Some(10), Some(50)));
    }

    #[test]
    fn version_one_in_a_container() {
        let files = [
            ("memory/memory.usage_in_bytes", "10\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        assert_eq!(
            read("5:cpu,memory:/docker/1\n0::/\n", &files),
            (Some(10), None)
        );
        assert_eq!(read("", &files), (None, None));
    }
}
