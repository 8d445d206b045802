//! The work of one request, and what becomes of it when its client hangs up.

use std::pin::Pin;
use std::task::{Context, Poll};

use admission::{Runner, Ticket};
use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;

/// Dropping it cancels the work, unless it has a tracker. It then goes on there as a task, which a call that
/// keeps its connection does not pay for.
pub struct Work<F: Future<Output: Send> + Send + 'static> {
    /// Absent once it has ended, or has panicked.
    future: Option<(Pin<Box<F>>, Runner)>,
    tracker: Option<TaskTracker>,
}

impl<F: Future<Output: Send> + Send + 'static> Work<F> {
    /// The memory and the threads that it takes are counted against `ticket`.
    pub fn new(future: F, ticket: Ticket, tracker: Option<TaskTracker>) -> Self {
        Self { future: Some((Box::pin(future), Runner::new(ticket))), tracker }
    }
}

impl<F: Future<Output: Send> + Send + 'static> Future for Work<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Some((mut future, mut runner)) = self.future.take() else { return Poll::Pending };
        let state = runner.poll(future.as_mut(), context);
        self.future = state.is_pending().then_some((future, runner));
        state
    }
}

impl<F: Future<Output: Send> + Send + 'static> Drop for Work<F> {
    fn drop(&mut self) {
        if let Some((future, tracker)) = self.future.take().zip(self.tracker.take())
            && let Ok(runtime) = Handle::try_current()
        {
            tracker.spawn_on(Self { future: Some(future), tracker: None }, &runtime);
        }
    }
}
