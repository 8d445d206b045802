//! Bounds on the work that one backend may hold, so that a stalled one takes nothing from the others.

use std::sync::atomic::{AtomicUsize, Ordering};

use model::Server;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::call::Deadline;
use crate::failure::Failure;

const DEFAULT_CONCURRENT_CALLS: u16 = 256;
const DEFAULT_CONCURRENT_COMMANDS: u16 = 5;
const DEFAULT_QUEUED_CALLS: u16 = 1024;
/// Retries may add a fifth to the running calls, and this many in any case.
const MIN_RETRIES: usize = 3;

pub(crate) struct Load {
    concurrency: usize,
    running: Semaphore,
    queued: Semaphore,
    retrying: AtomicUsize,
}

pub(crate) struct Retrying<'a>(&'a AtomicUsize);

impl Load {
    pub fn new(server: &Server) -> Self {
        let concurrency = server
            .max_concurrent_calls
            .unwrap_or(if server.command.is_some() {
                DEFAULT_CONCURRENT_COMMANDS
            } else {
                DEFAULT_CONCURRENT_CALLS
            })
            .into();
        let queued = Semaphore::new(server.max_queued_calls.unwrap_or(DEFAULT_QUEUED_CALLS).into());
        Self { concurrency, running: Semaphore::new(concurrency), queued, retrying: AtomicUsize::new(0) }
    }

    pub async fn turn(&self, deadline: &Deadline) -> Result<SemaphorePermit<'_>, Failure> {
        if let Ok(turn) = self.running.try_acquire() {
            return Ok(turn);
        }
        let busy = || Failure::Busy(self.concurrency, "concurrent calls");
        let _place = self.queued.try_acquire().map_err(|_| busy())?;
        deadline.bound(async { self.running.acquire().await.map_err(|_| busy()) }).await.map_err(|_| busy())
    }

    /// A share of the retry budget, if any is left.
    pub fn retry(&self) -> Option<Retrying<'_>> {
        let budget = MIN_RETRIES.max((self.concurrency - self.running.available_permits()) / 5);
        let earlier = self.retrying.fetch_add(1, Ordering::Relaxed);
        Some(Retrying(&self.retrying)).filter(|_| earlier < budget)
    }
}

impl Drop for Retrying<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
