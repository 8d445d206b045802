//! Rates and daily quotas, which hold over all replicas.
//!
//! The store has the counts. A replica decides in memory while it has a lease on a part of a quota or a small allowance
//! of a rate, and when it knows that a limit is reached. All other calls wait for the next exchange with the store,
//! which decides them together.

mod claim;
mod counts;
mod settlement;
mod sharing;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use model::CallError;
use parking_lot::Mutex;
use policy::{Access, Limit, Target};
use tokio::sync::{Notify, oneshot};

use self::claim::{Claim, Verdict};
use self::counts::Counts;

const STORE_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Limiter {
    state: Mutex<State>,
    /// The store's last round that was read. Held while counts are exchanged, so that none is sent twice.
    round: tokio::sync::Mutex<i64>,
    wanted: Notify,
}

#[derive(Default)]
struct State {
    counts: Counts,
    /// For the next exchange. One with no claims waits only for refunds to be stored.
    waiting: Vec<Waiter>,
    /// No call waits for a store that is known to be down.
    is_store_down: bool,
}

struct Waiter {
    claims: Vec<Claim>,
    verdict: oneshot::Sender<Verdict>,
}

/// What one call was counted against.
#[derive(Default)]
pub(crate) struct Charge(Vec<Claim>);

/// Gives back what was granted to a call that stopped waiting just then.
struct Pending<'a> {
    limiter: &'a Limiter,
    claims: &'a [Claim],
    verdict: oneshot::Receiver<Verdict>,
}

impl Limiter {
    /// Counts the call against all of its limits, or against none. Only a use of the item counts against a quota.
    pub(crate) async fn charge<'a>(
        &self,
        access: &Access<'a>,
        target: Target<'_>,
        is_use: bool,
    ) -> Result<Charge, (&'a Limit, CallError)> {
        let limits = access.limits_on(target);
        if limits.is_empty() {
            return Ok(Charge::default());
        }
        let claims = Claim::all(&limits, access.caller(), target, is_use);
        let known = self.state.lock().decide(&claims);
        let verdict = match known {
            Some(verdict) => verdict,
            None => Box::pin(self.ask_store(&claims)).await,
        };
        verdict.map(|()| Charge(claims)).map_err(|refusal| refusal.explain(&limits))
    }

    /// The limit that this replica knows would refuse a use of the item. Nothing is counted.
    pub(crate) fn reached<'a>(
        &self,
        access: &Access<'a>,
        target: Target<'_>,
    ) -> Option<(&'a Limit, CallError)> {
        let limits = Some(access.limits_on(target)).filter(|limits| !limits.is_empty())?;
        let claims = Claim::all(&limits, access.caller(), target, true);
        let refusal = self.state.lock().counts.check(&claims, Instant::now()).err()?;
        Some(refusal.explain(&limits))
    }

    /// Rates are not given back: they are what slows a client that keeps trying.
    pub(crate) fn refund(&self, Charge(claims): Charge) {
        if self.state.lock().counts.refund(&claims) {
            self.wanted.notify_one();
        }
    }

    /// Resolves once the other replicas can use the refund too.
    pub(crate) async fn refund_to_all(&self, Charge(claims): Charge) {
        let is_shared_later = {
            let mut state = self.state.lock();
            state.counts.refund(&claims) && !state.is_store_down
        };
        if is_shared_later {
            _ = tokio::time::timeout(STORE_WAIT, self.enqueue(&[])).await;
        }
    }

    /// Resolves when something waits for an exchange.
    pub async fn exchange_wanted(&self) {
        self.wanted.notified().await;
    }

    /// Before a replica stops: its next exchange gives back all that it has not used.
    pub fn end_leases(&self) {
        self.state.lock().counts.end_leases();
    }

    pub fn forget_idle(&self) {
        self.state.lock().counts.forget_idle();
    }

    async fn ask_store(&self, claims: &[Claim]) -> Verdict {
        let mut pending = Pending { limiter: self, claims, verdict: self.enqueue(claims) };
        if let Ok(Ok(verdict)) = tokio::time::timeout(STORE_WAIT, &mut pending.verdict).await {
            return verdict;
        }
        drop(pending);
        let mut state = self.state.lock();
        state.is_store_down = true;
        state.counts.decide_alone(claims, Instant::now())
    }

    fn enqueue(&self, claims: &[Claim]) -> oneshot::Receiver<Verdict> {
        let (verdict, receiver) = oneshot::channel();
        self.state.lock().waiting.push(Waiter { claims: claims.to_vec(), verdict });
        self.wanted.notify_one();
        receiver
    }
}

impl State {
    /// `None` if the store must be asked.
    fn decide(&mut self, claims: &[Claim]) -> Option<Verdict> {
        match self.is_store_down {
            true => Some(self.counts.decide_alone(claims, Instant::now())),
            false => self.counts.decide(claims, Instant::now()),
        }
    }
}

impl Waiter {
    fn answer(self, verdict: Verdict, counts: &mut Counts) {
        if let Err(Ok(())) = self.verdict.send(verdict) {
            counts.refund(&self.claims);
        }
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.verdict.close();
        if let Ok(Ok(())) = self.verdict.try_recv() {
            self.limiter.refund(Charge(self.claims.to_vec()));
        }
    }
}
