use std::future::poll_fn;

use tokio::task::block_in_place;

/// Runs work that computes for long between its waits, while another thread takes over from the runtime's worker.
/// A worker that is kept busy may be the one that watches the sockets, and then every call pauses. Each such piece of
/// work takes a thread, so the caller bounds how many there are.
pub fn off_workers<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    let mut work = Box::pin(work);
    poll_fn(move |context| block_in_place(|| work.as_mut().poll(context)))
}
