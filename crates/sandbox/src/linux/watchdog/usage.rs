//! What `/proc` says of processes: their groups, threads and memory.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Pid;

/// Some container runtimes don't say which process is the newest.
const LONGEST_UNREAD: Duration = Duration::from_millis(200);

/// All of the machine's processes.
#[derive(Default)]
pub struct ProcessTable {
    /// By process and the inode of its folder, which tells it from a later one with the same id.
    groups: HashMap<(Pid, u64), Option<Pid>>,
    members: HashMap<Pid, Vec<Pid>>,
    /// The id of the machine's newest process when the table was read.
    read: Option<(String, Instant)>,
}

pub struct Usage {
    folder: PathBuf,
    pub threads: u64,
    /// Memory that it has touched and that no file backs, in RAM or in swap.
    pub bytes: u64,
}

impl ProcessTable {
    /// It costs one small read, unless a process has started. It stops at the first group that has more processes
    /// than its bound, since a fork bomb would grow while the rest is read.
    pub fn update(&mut self, bounds: &HashMap<Pid, u32>) {
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let newest = load.rsplit(' ').next().unwrap_or_default();
        if self.read.as_ref().is_some_and(|(known, at)| known == newest && at.elapsed() < LONGEST_UNREAD) {
            return;
        }
        let Ok(entries) = fs::read_dir("/proc") else { return };
        self.read = Some((newest.into(), Instant::now()));
        let known = std::mem::take(&mut self.groups);
        self.members.clear();
        for entry in entries.flatten() {
            let Some(id) = entry.file_name().to_str().and_then(pid) else { continue };
            let key = (id, entry.ino());
            // A watched process can't change its group, so each is read once.
            let Some(group) = known.get(&key).copied().or_else(|| read_group(&entry.path())) else {
                continue;
            };
            self.groups.insert(key, group);
            if let Some(group) = group.filter(|group| *group != id) {
                let beside_leader = self.members.entry(group).or_default();
                beside_leader.push(id);
                if bounds.get(&group).is_some_and(|most| beside_leader.len() >= *most as usize) {
                    self.groups.extend(known);
                    self.read = None;
                    return;
                }
            }
        }
    }

    /// The leader counts even if it was read before it had its group.
    pub fn members_of(&self, leader: Pid) -> Vec<Pid> {
        self.members.get(&leader).into_iter().flatten().copied().chain([leader]).collect()
    }
}

fn pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|number| *number > 0)?)
}

/// The inner `None` is for one of the kernel's threads, which has no group.
fn read_group(folder: &Path) -> Option<Option<Pid>> {
    // Before this comes the program's name, which may hold any byte.
    read(&folder.join("stat"))?.rsplit_once(") ")?.1.split(' ').nth(2).map(pid)
}

impl Usage {
    /// `None` if it has ended.
    pub fn of(process: Pid) -> Option<Self> {
        let folder = PathBuf::from(format!("/proc/{}", process.as_raw_nonzero()));
        // A process lives on after its first thread has ended, and then only the others show its memory.
        let of_threads =
            || folder.join("task").read_dir().ok()?.find_map(|task| Self::read(task.ok()?.path()));
        Self::read(folder.clone()).or_else(of_threads)
    }

    fn read(folder: PathBuf) -> Option<Self> {
        let status = read(&folder.join("status"))?;
        let bytes = kibibytes(&status, ["RssAnon:", "RssShmem:", "VmSwap:"])? * 1024;
        Some(Self { folder, threads: field(&status, "Threads:")?, bytes })
    }

    /// Slower to find, but a page that a parent shares with its children counts once among them.
    pub fn share_of_bytes(&self) -> u64 {
        let shares = read(&self.folder.join("smaps_rollup"));
        let share = shares.and_then(|text| kibibytes(&text, ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]));
        share.map_or(self.bytes, |share| share * 1024)
    }
}

fn read(file: &Path) -> Option<String> {
    fs::read(file).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn kibibytes(text: &str, names: [&str; 3]) -> Option<u64> {
    names.into_iter().map(|name| field(text, name)).sum()
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
