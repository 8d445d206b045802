//! The memory limit that a container or systemd has put on this process.

use std::fs::read_to_string;
use std::path::Path;

/// Version 1 says "no limit" with a number near the largest.
const UNLIMITED: u64 = 1 << 60;

pub fn memory_limit() -> Option<usize> {
    lowest(&read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// Each group above the process's own limits it too. In a container the top one is often all that is mounted.
fn lowest(memberships: &str, mount: &Path) -> Option<usize> {
    let hierarchies = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        match controllers {
            "" => Some((mount.to_owned(), group, "memory.max")),
            _ if controllers.split(',').any(|name| name == "memory") => {
                Some((mount.join("memory"), group, "memory.limit_in_bytes"))
            }
            _ => None,
        }
    });
    let files = hierarchies.flat_map(|(top, group, file)| {
        Path::new(group.trim_start_matches('/')).ancestors().map(move |group| top.join(group).join(file))
    });
    let limits = files.filter_map(|file| read_to_string(file).ok()?.trim().parse::<u64>().ok());
    limits.filter(|bytes| *bytes < UNLIMITED).min()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_counts() {
        for (memberships, files, expected) in [
            ("0::/", &[("memory.max", "1000\n")][..], Some(1000)),
            ("0::/", &[("memory.max", "max\n")], None),
            (
                "0::/a/b",
                &[("a/memory.max", "500"), ("a/b/memory.max", "900"), ("c/memory.max", "1")],
                Some(500),
            ),
            ("5:cpu:/x\n4:memory:/docker/1", &[("memory/memory.limit_in_bytes", "700")], Some(700)),
            ("4:memory:/", &[("memory/memory.limit_in_bytes", "9223372036854771712")], None),
        ] {
            let mount = tempfile::tempdir().unwrap();
            for (name, text) in files {
                let path = mount.path().join(name);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, text).unwrap();
            }
            assert_eq!(lowest(memberships, mount.path()), expected, "{memberships}");
        }
    }
}
