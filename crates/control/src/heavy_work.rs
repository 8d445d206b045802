//! Bounds on admin work that can take seconds. Changes themselves are bounded by being made one at a time.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// In each queue. A caller has one at most, so nobody can keep the others waiting.
///
/// Bound (Administration): Dry runs and previews of REST APIs at once. Each caller has one turn at a time, and the rest wait.
///
/// Bound (Administration): Large admin bodies, exports and reviews being worked on at once. Each caller has one turn at a time,
/// and the rest wait.
const TURNS: usize = 2;

/// The queues are apart, so that no dry run holds up the reading of a real change.
#[derive(Default)]
pub struct HeavyWork {
    /// Dry runs and previews.
    pub(crate) trials: Queue,
    /// Reading large bodies, exports, reviews and reports.
    pub(crate) documents: Queue,
    /// They also wait for searches of the audit trail.
    pub(crate) access_reviews: Queue,
}

pub(crate) struct Queue {
    all: Arc<Semaphore>,
    callers: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// It lasts until its last copy is dropped.
#[derive(Clone)]
pub(crate) struct Turn {
    _permits: Arc<[Option<OwnedSemaphorePermit>; 2]>,
}

impl Default for Queue {
    fn default() -> Self {
        Self { all: Arc::new(Semaphore::new(TURNS)), callers: Mutex::default() }
    }
}

impl Queue {
    pub async fn turn(&self, caller: &str) -> Turn {
        let own = self.line_of(caller).acquire_owned().await.ok();
        Turn { _permits: Arc::new([own, self.all.clone().acquire_owned().await.ok()]) }
    }

    fn line_of(&self, caller: &str) -> Arc<Semaphore> {
        let mut callers = self.callers.lock();
        callers.retain(|_, line| line.strong_count() > 0);
        callers.get(caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            let line = Arc::new(Semaphore::new(1));
            callers.insert(caller.to_owned(), Arc::downgrade(&line));
            line
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_caller_has_one_turn_and_leaves_the_rest_to_others() {
        let queue = Queue::default();
        let first = queue.turn("a").now_or_never().unwrap();
        assert!(queue.turn("a").now_or_never().is_none());
        let _second = queue.turn("b").now_or_never().unwrap();
        assert!(queue.turn("c").now_or_never().is_none());
        drop(first);
        assert!(queue.turn("c").now_or_never().is_some());
    }
}
