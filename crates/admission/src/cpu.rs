//! Work that would hold up the other requests of its thread. It runs off the runtime's workers, a few pieces at a time,
//! and callers take turns.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::LazyLock;
use std::task::Poll;

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::memory::memory;
use crate::pool::{Claim, Holder, Pool};

/// At least two, so that one caller never has them all.
static THREADS: LazyLock<Pool> = LazyLock::new(|| Pool::new(cores().max(2)));
static WORKERS: LazyLock<Pool> = LazyLock::new(|| Pool::new(cores()));

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Unmanaged) };
}

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// No request is being polled.
    Unmanaged,
    /// On a worker, with the memory that the request has asked to go on with, if it has.
    Light(Option<usize>),
    /// Off the workers, with this much memory, and the more that has been asked for.
    Heavy(usize, Option<usize>),
}

/// A thread, and memory to work in.
pub(crate) struct Turn {
    /// Absent for a turn on a worker.
    bytes: Option<usize>,
    _claims: [Option<Claim>; 2],
}

/// Runs `work` in `holder`'s turn. It is for pieces of up to a few hundred milliseconds.
pub async fn run<T>(holder: &str, work: impl FnOnce() -> T) -> T {
    run_with(Holder::new(holder), 0, work).await
}

/// The same for work that needs `bytes` of memory while it runs.
pub async fn run_with<T>(holder: Holder, bytes: usize, work: impl FnOnce() -> T) -> T {
    if let Mode::Unmanaged = MODE.get() {
        return Turn::wait(holder, bytes).await.run(work).0;
    }
    // Only a request's `Runner` waits for its turn. A part of it that did so too could be given the only thread while the
    // `Runner`, which is waiting, does not poll it.
    heavy(bytes).await;
    work()
}

/// What the current request does from here until it next waits is large, and needs `bytes` of memory for that long.
/// Outside a request it does nothing.
pub async fn heavy(bytes: usize) {
    std::future::poll_fn(|context| {
        let wanted = |earlier: Option<usize>| earlier.max(Some(bytes));
        match MODE.get() {
            Mode::Unmanaged => return Poll::Ready(()),
            Mode::Heavy(granted, _) if granted >= bytes => return Poll::Ready(()),
            Mode::Heavy(granted, earlier) => MODE.set(Mode::Heavy(granted, wanted(earlier))),
            Mode::Light(earlier) => MODE.set(Mode::Light(wanted(earlier))),
        }
        // The request's `Runner` sees the wish, and polls again once it has a turn.
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

/// Also gives the memory that `work` asked for with [`heavy`], and did not have.
pub(crate) fn in_mode<T>(mode: Mode, work: impl FnOnce() -> T) -> (T, Option<usize>) {
    struct Restore(Mode);
    impl Drop for Restore {
        fn drop(&mut self) {
            MODE.set(self.0);
        }
    }
    let _outer = Restore(MODE.replace(mode));
    let result = work();
    match MODE.get() {
        Mode::Unmanaged => (result, None),
        Mode::Light(wanted) | Mode::Heavy(_, wanted) => (result, wanted),
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl Turn {
    /// Memory comes first, so that no thread stands idle while its holder waits for some.
    pub async fn wait(holder: Holder, bytes: usize) -> Self {
        let memory = memory().work.claim(holder, bytes).await.ok();
        Self { bytes: Some(bytes), _claims: [memory, THREADS.claim(holder, 1).await.ok()] }
    }

    /// The runtime serves tasks in the order in which they wake, so a thousand of one caller's would all come before
    /// another's one. Here they wait apart, and before each the runtime looks for other work.
    pub async fn on_worker(holder: Holder) -> Self {
        let claim = WORKERS.claim(holder.up_to(100), 1).await.ok();
        tokio::task::yield_now().await;
        Self { bytes: None, _claims: [None, claim] }
    }

    pub fn run<T>(self, work: impl FnOnce() -> T) -> (T, Option<usize>) {
        let Some(bytes) = self.bytes else { return in_mode(Mode::Light(None), work) };
        let work = || in_mode(Mode::Heavy(bytes, None), work);
        match Handle::current().runtime_flavor() {
            RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
            _ => work(),
        }
    }
}
