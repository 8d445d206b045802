//! Memory for what backends answer. While there is none, a reply is not read, and so waits at its backend.

use std::time::Duration;

use crate::cpu;
use crate::memory::{LARGE_BYTES, memory};
use crate::pool::{Claim, Holder, Holders};
use crate::ticket::Ticket;

/// A stream that many calls share is not held up for a message of up to this size, nor for longer than `SHARED_WAIT`.
const SHARED_FREE_BYTES: usize = 1024 * 1024;
const SHARED_WAIT: Duration = Duration::from_secs(10);
/// Reading a reply, hiding secrets in it and shaping the result each copy it.
const WORKING_COPIES: usize = 8;
/// A reply is only scanned and copied, so it can be larger than a request before that is felt.
const HEAVY_BYTES: usize = 4 * LARGE_BYTES;

/// For one reply, or for each message of one stream in turn.
pub struct ReplyRoom {
    server: Holder,
    limit: usize,
    /// What the current request has been charged for it.
    charged: usize,
    /// For a message that is read for no particular request.
    own: Option<Claim>,
}

#[derive(Debug, thiserror::Error)]
#[error("the replies to one request are over the limit of {} bytes together", batch_limit())]
pub struct RepliesTooLarge;

impl ReplyRoom {
    /// `limit` is the most that one message can have.
    pub fn new(server: Holder, limit: usize) -> Self {
        Self { server, limit, charged: 0, own: None }
    }

    /// Waits until there is memory for a message of `bytes` so far. Safe to abandon and call again.
    pub async fn make(&mut self, bytes: usize) -> Result<(), RepliesTooLarge> {
        if bytes <= self.charged.max(LARGE_BYTES) || self.own.is_some() {
            return Ok(());
        }
        Box::pin(self.wait(bytes.min(self.limit).next_multiple_of(LARGE_BYTES))).await
    }

    /// Runs `read` on a message that is whole. For a large one, that and what the request goes on to do with it are
    /// off the workers.
    pub async fn read<T>(&mut self, bytes: usize, read: impl FnOnce() -> T) -> T {
        let _own = self.own.take();
        if bytes <= HEAVY_BYTES {
            return read();
        }
        Box::pin(cpu::run_with(self.server, bytes * WORKING_COPIES, read)).await
    }

    async fn wait(&mut self, bytes: usize) -> Result<(), RepliesTooLarge> {
        let Some(ticket) = Ticket::current() else {
            if bytes > SHARED_FREE_BYTES {
                // It takes all that it may need at once, so that it waits for the results that calls still hold.
                let (pool, server) = (&memory().replies, self.server);
                let claim =
                    tokio::time::timeout(SHARED_WAIT, pool.claim_without_overdraft(server, self.limit)).await;
                self.own = Some(claim.ok().and_then(Result::ok).unwrap_or_else(|| pool.empty_claim(server)));
            }
            return Ok(());
        };
        let mut replies = ticket.0.replies.lock().await;
        let claim =
            replies.claim.get_or_insert_with(|| memory().replies.empty_claim(holders(&ticket, self.server)));
        let more = bytes.saturating_sub(self.charged);
        if claim.size() + more > batch_limit().max(2 * self.limit) {
            return Err(RepliesTooLarge);
        }
        _ = ticket.held_back(claim.grow(more)).await;
        self.charged += more;
        Ok(())
    }
}

/// For a large reply, what the current request does next is off the workers.
pub async fn prepare_for_reply(bytes: usize) {
    if bytes > HEAVY_BYTES {
        cpu::heavy(bytes * WORKING_COPIES).await;
    }
}

/// Counts a result against the current request. It may be larger than its reply, or have been read by another task.
pub async fn hold_result(server: Holder, bytes: usize) -> Result<(), RepliesTooLarge> {
    let Some(ticket) = (bytes > LARGE_BYTES).then(Ticket::current).flatten() else { return Ok(()) };
    let mut replies = ticket.0.replies.lock().await;
    fit_in_batch(replies.result_bytes, bytes)?;
    let total = replies.result_bytes + bytes;
    replies.result_bytes = total;
    let claim = replies.claim.get_or_insert_with(|| memory().replies.empty_claim(holders(&ticket, server)));
    claim.force(total.saturating_sub(claim.size()));
    Ok(())
}

/// Counts the whole answer to the current request, which the gateway may have made itself.
pub async fn hold_answer(bytes: usize) {
    let Some(ticket) = (bytes > LARGE_BYTES).then(Ticket::current).flatten() else { return };
    let mut replies = ticket.0.replies.lock().await;
    let claim = replies.claim.get_or_insert_with(|| memory().replies.empty_claim(ticket.caller()));
    claim.force(bytes.saturating_sub(claim.size()));
}

/// Whether a result of `bytes` may join the `earlier` ones of its request. The first always may.
pub fn fit_in_batch(earlier: usize, bytes: usize) -> Result<(), RepliesTooLarge> {
    if earlier == 0 || earlier + bytes <= batch_limit() { Ok(()) } else { Err(RepliesTooLarge) }
}

/// Of the results of all the calls in one batch.
pub fn batch_limit() -> usize {
    memory().limit / 8
}

/// How long the gateway has kept the current request waiting, which is not its backend's fault.
pub fn time_held_back() -> Duration {
    Ticket::current().map_or(Duration::ZERO, |ticket| ticket.0.delay.lock().total())
}

/// Counts a wait of the gateway's own in [`time_held_back`].
pub async fn held_back<T>(waiting: impl Future<Output = T>) -> T {
    match Ticket::current() {
        Some(ticket) => ticket.held_back(waiting).await,
        None => waiting.await,
    }
}

/// A caller that does not read its replies leaves some of the server's share to the server's other callers.
fn holders(ticket: &Ticket, server: Holder) -> Holders {
    ticket.caller().up_to(60).and(server)
}
