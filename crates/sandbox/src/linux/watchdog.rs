//! Measures process groups, and kills one that exceeds its bound on memory or processes.
//!
//! The kernel's own limits don't serve. Control groups are read-only in containers, the limit on processes counts
//! all of a system user's together and spares root, and the limit on memory counts what Node only reserves.

mod usage;

use std::io;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;

use self::usage::{ProcessTable, Usage};
use crate::{CannotConfine, Exceeded, Restrictions};

const TICK: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// About as fast as a process can fill memory. A group is measured again before it could reach its bound.
const BYTES_A_SECOND: f64 = 4e9;
/// Bound (Backends): Threads of a process and all that it started, with `sandbox.processes`. With more, it is killed.
const MAX_THREADS: u64 = 2048;
const MAX_ARRIVALS: usize = 4096;

/// Its thread starts with the first group, and ends when this is dropped.
#[derive(Default)]
pub struct Watchdog(Mutex<Option<SyncSender<Weak<Group>>>>);

/// It is watched for as long as it is held.
pub struct Group {
    id: Pid,
    max_memory_bytes: Option<u64>,
    max_processes: Option<u32>,
    exceeded: OnceLock<Exceeded>,
}

struct Watched {
    group: Weak<Group>,
    measure_at: Instant,
    was_over: bool,
}

pub fn check_support(wanted: &Restrictions) -> Result<(), CannotConfine> {
    match is_bounded(wanted) && Usage::of(rustix::process::getpid()).is_none() {
        true => {
            Err(CannotConfine("`memory` and `processes` take a /proc that shows what processes use".into()))
        }
        false => Ok(()),
    }
}

fn is_bounded(wanted: &Restrictions) -> bool {
    wanted.max_memory_bytes.is_some() || wanted.max_processes.is_some()
}

impl Watchdog {
    /// `None` if there is no bound to keep.
    pub fn watch(&self, leader: &Child, wanted: &Restrictions) -> io::Result<Option<Arc<Group>>> {
        if !is_bounded(wanted) {
            return Ok(None);
        }
        let id =
            leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::NotFound)?;
        let Restrictions { max_memory_bytes, max_processes, .. } = *wanted;
        let group = Arc::new(Group { id, max_memory_bytes, max_processes, exceeded: OnceLock::new() });
        let mut running = self.0.lock();
        let arrivals = match &mut *running {
            Some(arrivals) => arrivals,
            None => {
                let (arrivals, arrived) = sync_channel(MAX_ARRIVALS);
                std::thread::Builder::new().name("sandbox bounds".into()).spawn(move || run(&arrived))?;
                running.insert(arrivals)
            }
        };
        arrivals.try_send(Arc::downgrade(&group)).map_err(io::Error::other)?;
        Ok(Some(group))
    }
}

impl Group {
    pub fn exceeded(&self) -> Option<Exceeded> {
        self.exceeded.get().copied()
    }
}

fn run(arrived: &Receiver<Weak<Group>>) {
    let (mut all, mut table) = (Vec::new(), ProcessTable::default());
    let watched = |group| Watched { group, measure_at: Instant::now(), was_over: false };
    while let Ok(first) = arrived.recv() {
        all.push(watched(first));
        while !all.is_empty() {
            all.extend(arrived.try_iter().map(watched));
            let groups = all.iter().filter_map(|one| one.group.upgrade());
            table.update(&groups.filter_map(|group| Some((group.id, group.max_processes?))).collect());
            all.retain_mut(|one| {
                let Some(group) = one.group.upgrade() else { return false };
                let Some(exceeded) = one.check(&group, &table.members_of(group.id)) else { return true };
                _ = group.exceeded.set(exceeded);
                // The kernel lets no member fork past this signal.
                _ = kill_process_group(group.id, Signal::KILL);
                false
            });
            std::thread::sleep(TICK);
        }
    }
}

impl Watched {
    fn check(&mut self, group: &Group, members: &[Pid]) -> Option<Exceeded> {
        if group.max_processes.is_some_and(|most| members.len() > most as usize) {
            return Some(Exceeded::Processes);
        }
        if Instant::now() < self.measure_at {
            return None;
        }
        let usages = Vec::from_iter(members.iter().filter_map(|member| Usage::of(*member)));
        if group.max_processes.is_some()
            && usages.iter().map(|usage| usage.threads).sum::<u64>() > MAX_THREADS
        {
            return Some(Exceeded::Threads);
        }
        let most = group.max_memory_bytes.unwrap_or(u64::MAX);
        let mut used: u64 = usages.iter().map(|usage| usage.bytes).sum();
        if used > most && usages.len() > 1 {
            used = usages.iter().map(Usage::share_of_bytes).sum();
        }
        // For an instant, a child that is being started seems to have all of its parent's memory.
        let was_over = std::mem::replace(&mut self.was_over, used > most);
        if used > most && (was_over || usages.len() == 1) {
            return Some(Exceeded::Memory);
        }
        let pause = (most.saturating_sub(used) as f64 / BYTES_A_SECOND).min(LONGEST_PAUSE.as_secs_f64());
        self.measure_at = Instant::now() + Duration::from_secs_f64(pause);
        None
    }
}
