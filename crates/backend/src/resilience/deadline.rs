use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, Sleep};

use crate::failure::Failure;

/// How long a call may wait for a person's answers, beyond its server's timeout.
pub(crate) const ANSWER_WAIT: Duration = Duration::from_secs(600);

/// How much longer a call may take because the gateway had no memory or thread for it.
const MAX_HELD_BACK: Duration = Duration::from_secs(300);

/// When a call must end. Time spent waiting for the client's answers, or for the gateway itself, is not held against
/// the backend.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub timeout: Duration,
    at: Instant,
    latest: Instant,
    held_back_before: Duration,
}

pin_project_lite::pin_project! {
    struct Bounded<F> {
        #[pin]
        work: F,
        #[pin]
        timer: Sleep,
        deadline: Deadline,
    }
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        let at = Instant::now() + timeout;
        Self { timeout, at, latest: at + ANSWER_WAIT, held_back_before: admission::time_held_back() }
    }

    /// Not an `async fn`, which would make room for `work` twice.
    pub fn bound<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> impl Future<Output = Result<T, Failure>> {
        // A timer only fires while the work waits, and a backend can keep it from ever waiting.
        if self.has_passed() {
            return std::future::ready(Err(self.expired())).left_future();
        }
        Bounded { work, timer: tokio::time::sleep_until(self.at), deadline: *self }.right_future()
    }

    fn has_passed(&self) -> bool {
        let now = Instant::now();
        now >= self.at && now >= self.extended()
    }

    fn extended(&self) -> Instant {
        self.at + admission::time_held_back().saturating_sub(self.held_back_before).min(MAX_HELD_BACK)
    }

    fn expired(&self) -> Failure {
        if self.at == self.latest { Failure::Unanswered } else { Failure::TimedOut(self.timeout) }
    }

    pub fn remaining(&self) -> Duration {
        self.at.saturating_duration_since(Instant::now())
    }

    pub fn allows(&self, pause: Duration) -> bool {
        Instant::now() + pause < self.at
    }

    pub fn await_client(&mut self) {
        self.at = self.latest;
    }

    pub fn await_backend(&mut self) {
        self.at = self.latest.min(Instant::now() + self.timeout);
    }
}

impl<T, F: Future<Output = Result<T, Failure>>> Future for Bounded<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        if let Poll::Ready(outcome) = this.work.poll(context) {
            return Poll::Ready(outcome);
        }
        // The work may have used up the task's budget, and the timer would then never say that it has fired.
        while pin!(unconstrained(this.timer.as_mut())).poll(context).is_ready() {
            if this.deadline.has_passed() {
                return Poll::Ready(Err(this.deadline.expired()));
            }
            this.timer.as_mut().reset(this.deadline.extended());
        }

        Poll::Pending
    }
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    Deadline::after(limit).bound(work).await
}
