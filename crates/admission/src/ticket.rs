//! What one admitted request holds, and polling it so that the code within can add to that.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::cpu::{Mode, Turn, in_mode};
use crate::memory::{call_cost, memory};
use crate::pool::{Claim, Holder, QueueFull};

/// About 230 small requests, or 20 of 64 KiB.
const MANY_REQUESTS_BYTES: usize = 4 * 1024 * 1024;

thread_local! {
    static CURRENT: RefCell<Option<Ticket>> = const { RefCell::new(None) };
}

/// Its claims are given back when the last clone is dropped, so one goes with a large reply until that is sent.
#[derive(Clone)]
pub struct Ticket(pub(crate) Arc<State>);

pub(crate) struct State {
    pub caller: Holder,
    /// Whether its caller had so many requests that each takes turns for all of its work.
    is_one_of_many: AtomicBool,
    pub claims: Mutex<Vec<Claim>>,
    /// One for all the replies of a batch, which would otherwise wait for each other.
    pub replies: tokio::sync::Mutex<Replies>,
    pub delay: Mutex<Delay>,
}

#[derive(Default)]
pub(crate) struct Replies {
    pub claim: Option<Claim>,
    pub result_bytes: usize,
}

/// How long the gateway has kept a request waiting for memory or a thread.
#[derive(Default)]
pub(crate) struct Delay {
    past: Duration,
    since: Option<Instant>,
}

/// Polls the work of one request.
pub struct Runner {
    ticket: Ticket,
    turn: Option<Pin<Box<dyn Future<Output = Turn> + Send>>>,
}

impl Ticket {
    pub fn new(caller: Holder) -> Self {
        let (is_one_of_many, claims, replies, delay) = Default::default();
        Self(Arc::new(State { caller, is_one_of_many, claims, replies, delay }))
    }

    /// For a call with this much text that the gateway makes on a caller's behalf. It waits for memory.
    pub async fn for_inner_call(caller: Holder, text_bytes: usize) -> Result<Self, QueueFull> {
        let ticket = Self::new(caller);
        ticket
            .hold(memory().requests.claim_without_overdraft(caller.up_to(85), call_cost(text_bytes)).await?);
        ticket.make_way_if_one_of_many();
        Ok(ticket)
    }

    /// A caller can have so many requests that they would keep the workers from everyone else's.
    pub fn make_way_if_one_of_many(&self) {
        if memory().requests.held_by(self.caller()) > MANY_REQUESTS_BYTES {
            self.0.is_one_of_many.store(true, Ordering::Relaxed);
        }
    }

    pub fn caller(&self) -> Holder {
        self.0.caller
    }

    pub fn hold(&self, claim: Claim) {
        self.0.claims.lock().push(claim);
    }

    /// Gives back so much of each claim that [`Self::hold`] was given.
    pub fn release(&self, amount: usize) {
        let parts = Vec::from_iter(self.0.claims.lock().iter_mut().map(|claim| claim.split_off(amount)));
        drop(parts);
    }

    pub(crate) fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub(crate) async fn held_back<T>(&self, waiting: impl Future<Output = T>) -> T {
        struct Stop<'a>(&'a Mutex<Delay>);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                let mut delay = self.0.lock();
                *delay = Delay { past: delay.total(), since: None };
            }
        }
        self.0.delay.lock().since.get_or_insert_with(Instant::now);
        let _stop = Stop(&self.0.delay);
        waiting.await
    }
}

impl Delay {
    pub fn total(&self) -> Duration {
        self.past + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Runner {
    pub fn new(ticket: Ticket) -> Self {
        Self { ticket, turn: None }
    }

    /// After [`crate::cpu::heavy`], the next poll waits for a turn, and runs off the workers.
    pub fn poll<F: Future>(&mut self, work: Pin<&mut F>, context: &mut Context<'_>) -> Poll<F::Output> {
        struct Restore(Option<Ticket>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        if self.turn.is_none() && self.ticket.0.is_one_of_many.load(Ordering::Relaxed) {
            self.turn = Some(Box::pin(Turn::on_worker(self.ticket.caller())));
        }
        let turn = match &mut self.turn {
            Some(waiting) => Some(ready!(waiting.as_mut().poll(context))),
            None => None,
        };
        let _outer = Restore(CURRENT.replace(Some(self.ticket.clone())));
        let (state, wanted) = match turn {
            Some(turn) => turn.run(|| work.poll(context)),
            None => in_mode(Mode::Light(None), || work.poll(context)),
        };
        self.turn = wanted.map(|bytes| {
            let ticket = self.ticket.clone();
            Box::pin(async move { ticket.held_back(Turn::wait(ticket.caller(), bytes)).await }) as _
        });
        state
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::mpsc;

    use super::*;
    use crate::cpu;

    #[tokio::test(flavor = "multi_thread")]
    async fn the_parts_of_one_request_never_wait_for_each_others_turn() {
        let busy = Turn::wait(Holder::new("batch"), 0).await;
        let mut work = pin!(async { tokio::join!(cpu::run("batch", || 1), cpu::heavy(1)).0 });
        let mut runner = Runner::new(Ticket::new(Holder::new("batch")));
        let request = std::future::poll_fn(|context| runner.poll(work.as_mut(), context));
        let freeing = async {
            tokio::task::yield_now().await;
            drop(busy);
        };
        assert_eq!(tokio::join!(request, freeing).0, 1);
    }

    /// The one worker runs the task that lets the heavy work end, so that work can't be on it.
    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn heavy_work_leaves_the_workers_free() {
        let request = tokio::spawn(async {
            let mut work = pin!(async {
                cpu::heavy(1024).await;
                let (sender, receiver) = mpsc::sync_channel(1);
                tokio::spawn(async move { sender.send(()) });
                cpu::run("caller", move || receiver.recv_timeout(Duration::from_secs(60))).await
            });
            let mut runner = Runner::new(Ticket::new(Holder::new("caller")));
            std::future::poll_fn(|context| runner.poll(work.as_mut(), context)).await
        });
        assert_eq!(request.await.unwrap(), Ok(()));
    }
}
