//! Measuring an engine from outside, where nothing that it runs can interfere.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use admission::Holder;

use crate::engines::Engines;
use crate::failure::Bound;
use crate::shares::Share;
use crate::system::{self, Usage};

const INTERVAL: Duration = Duration::from_millis(20);

/// A script that has computed for less takes no turns.
const FREE_CPU: Duration = Duration::from_millis(50);

/// For the engine itself, and the lines that it reads and writes. QuickJS counts neither.
const OVERHEAD_BYTES: usize = 96 * 1024 * 1024;

/// What a script and the scripts that it calls have used together.
#[derive(Default)]
pub struct Spent {
    pub(crate) calls: AtomicU32,
    cpu_micros: AtomicU64,
}

pub(crate) struct Watch<'a> {
    engines: &'a Engines,
    process: u32,
    caller: Holder,
    memory: Share,
    spent: &'a Spent,
    cpu: Duration,
}

impl<'a> Watch<'a> {
    pub fn new(engines: &'a Engines, process: u32, caller: Holder, memory: Share, spent: &'a Spent) -> Self {
        Self { engines, process, caller, memory, spent, cpu: Duration::ZERO }
    }

    /// Meanwhile, scripts that compute for long take turns by caller, so that one caller's many don't crowd out another's one.
    pub async fn until_exceeded(&mut self) -> Bound {
        let (cores, holder, mut turn) = (&self.engines.cores, self.caller.up_to(100), None);
        loop {
            tokio::time::sleep(INTERVAL).await;
            drop(turn.take());
            if self.memory.is_evicted() {
                return Bound::Share;
            }
            let Some(usage) = system::usage(self.process) else { continue };
            if let Some(bound) = self.charge(&usage) {
                return bound;
            }
            if !self.memory.try_grow(usage.memory_bytes) {
                system::pause(self.process);
                if !self.engines.shares.grow(&mut self.memory, usage.memory_bytes).await {
                    return Bound::Share;
                }
                system::resume(self.process);
            }
            if usage.is_running && usage.cpu > FREE_CPU {
                turn = cores.try_claim(holder, 1);
                if turn.is_none() {
                    system::pause(self.process);
                    turn = cores.claim(holder, 1).await.ok();
                    system::resume(self.process);
                }
            }
        }
    }

    /// Counts what it has used since it was last measured, and tells if that was too much.
    pub fn finish(mut self) -> Option<Bound> {
        self.charge(&system::usage(self.process)?)
    }

    fn charge(&mut self, usage: &Usage) -> Option<Bound> {
        let more = usage.cpu.saturating_sub(std::mem::replace(&mut self.cpu, usage.cpu));
        self.engines.metrics.iter().for_each(|metrics| metrics.add_cpu(more));
        let earlier = self.spent.cpu_micros.fetch_add(more.as_micros() as u64, Ordering::Relaxed);
        if Duration::from_micros(earlier) + more > self.engines.settings.cpu() {
            return Some(Bound::Cpu);
        }
        (usage.memory_bytes > self.engines.limits.memory_bytes + OVERHEAD_BYTES).then_some(Bound::Memory)
    }
}
