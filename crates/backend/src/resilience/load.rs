//! Bounds on the work that one backend may hold, so that a stalled one takes nothing from the others, and one of its
//! callers does not take it from the rest.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use admission::{Claim, Holder, LARGE_BYTES, Pool, call_cost, memory};
use tokio::time::Instant;

use super::deadline::Deadline;
use crate::failure::Failure;

const DEFAULT_QUEUED_CALLS: u16 = 1024;
/// With fewer slots than this, none is kept free for other callers, who only take turns.
const FEW_SLOTS: usize = 32;
/// On top of the default of 256, so that one caller's share is just that, and others still get in.
const SPARE_SLOTS: usize = 35;
/// Retries may add a fifth to the running calls, and this many in any case.
const MIN_RETRIES: usize = 3;
/// A server that ends no call for this long is not worth holding more memory for.
const STALL: Duration = Duration::from_secs(2);
/// So few calls of this size fit that even a healthy server seldom ends one.
const HUGE_BYTES: usize = 1024 * 1024;

pub(crate) struct Load {
    server: Holder,
    concurrency: usize,
    running: Pool,
    ended: AtomicUsize,
    retrying: AtomicUsize,
}

pub(crate) struct Slot<'a> {
    ended: &'a AtomicUsize,
    _claim: Claim,
}

pub(crate) struct Retrying<'a>(&'a AtomicUsize);

impl Load {
    /// `max_running` is what the server's definition sets, and `default_running` what its kind has otherwise.
    pub fn new(
        server: &str,
        max_running: Option<u16>,
        default_running: u16,
        max_queued: Option<u16>,
    ) -> Self {
        let (server, concurrency) =
            (Holder::new(server), usize::from(max_running.unwrap_or(default_running)));
        let spare = if max_running.is_none() && concurrency >= FEW_SLOTS { SPARE_SLOTS } else { 0 };
        let running =
            Pool::new(concurrency + spare).with_queue(max_queued.unwrap_or(DEFAULT_QUEUED_CALLS).into());
        Self { server, concurrency, running, ended: AtomicUsize::new(0), retrying: AtomicUsize::new(0) }
    }

    /// Memory for a call of `bytes` while it waits for the server. It fails too if the queue has no place for it.
    pub async fn admit(&self, caller: &str, bytes: usize, timeout: Duration) -> Result<Claim, Failure> {
        if self.running.is_full_for(self.holder(caller)) {
            return Err(self.busy());
        }
        let holders = Holder::new(caller).at(self.server).up_to(60).and(self.server.up_to(80));
        let mut claim = memory().calls.empty_claim(holders);
        if claim.try_grow(call_cost(bytes))
            || (bytes > LARGE_BYTES && Box::pin(self.wait_for_memory(&mut claim, bytes, timeout)).await)
        {
            return Ok(claim);
        }
        let mebibytes = memory().calls.held_by(self.server) >> 20;
        Err(Failure::Busy(mebibytes, "MiB for unanswered calls, its share of `memory_limit_bytes`"))
    }

    /// A slot among the running calls, after a wait in the queue if there is none.
    pub async fn acquire(&self, caller: &str, deadline: &Deadline) -> Result<Slot<'_>, Failure> {
        let mut claim = self.running.empty_claim(self.holder(caller));
        if !claim.try_grow(1) {
            let waiting = Box::pin(deadline.bound(async { Ok(claim.grow(1).await) }));
            waiting.await.ok().and_then(Result::ok).ok_or_else(|| self.busy())?;
        }
        Ok(Slot { ended: &self.ended, _claim: claim })
    }

    /// A share of the retry budget, if any is left.
    pub fn retry(&self) -> Option<Retrying<'_>> {
        let budget = MIN_RETRIES.max(self.running.used() / 5);
        let earlier = self.retrying.fetch_add(1, Ordering::Relaxed);
        Some(Retrying(&self.retrying)).filter(|_| earlier < budget)
    }

    async fn wait_for_memory(&self, claim: &mut Claim, bytes: usize, timeout: Duration) -> bool {
        let stalled = async {
            let until = Instant::now() + timeout;
            while Instant::now() < until {
                let ended = self.ended.load(Ordering::Relaxed);
                tokio::time::sleep(STALL).await;
                if bytes < HUGE_BYTES && ended == self.ended.load(Ordering::Relaxed) {
                    break;
                }
            }
        };
        tokio::select! {
            granted = claim.grow(call_cost(bytes)) => granted.is_ok(),
            () = stalled => false,
        }
    }

    fn holder(&self, caller: &str) -> Holder {
        Holder::new(caller).up_to(if self.concurrency < FEW_SLOTS { 100 } else { 88 })
    }

    fn busy(&self) -> Failure {
        Failure::Busy(self.concurrency, "concurrent calls")
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.ended.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Retrying<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_that_has_all_the_slots_that_it_may_leaves_some_unless_there_are_few() {
        for (set, default, alone, has_spare) in [
            (None, 256, 256, true),
            (Some(256), 256, 225, true),
            (Some(8), 256, 8, false),
            (None, 5, 5, false),
        ] {
            let load = Load::new("s", set, default, None);
            let held = Vec::from_iter(std::iter::from_fn(|| load.running.try_claim(load.holder("noisy"), 1)));
            let other = load.running.try_claim(load.holder("quiet"), 1);
            assert_eq!((held.len(), other.is_some()), (alone, has_spare), "{set:?}");
        }
    }
}
