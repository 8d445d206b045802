//! Which locks a snapshot has. They are kept apart from the configuration, so that a new one is in force without a
//! compilation, and a compilation that began earlier can't lose it.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Lock, LockKind};
use policy::Locks;

#[derive(Default)]
pub(crate) struct LocksInForce {
    pub stored: Arc<Locks>,
    /// Those that the database has yet to commit.
    pub pending: Vec<Lock>,
    published: Arc<Locks>,
}

impl LocksInForce {
    /// A lifted lock stays on a server that it has closed, until a new one has taken that server's place.
    /// The answer is the same `Arc` for as long as the locks are the same.
    pub fn update(&mut self, is_closed: impl Fn(&str) -> bool) -> Arc<Locks> {
        let is_kept = |lock: &&Lock| {
            lock.kind == LockKind::Server
                && lock
                    .target
                    .as_deref()
                    .is_some_and(|server| is_closed(server) && !self.stored.on_server(server))
        };
        let kept = self.published.all().iter().filter(is_kept);
        let all = self.stored.all().iter().chain(&self.pending).chain(kept);
        let by_id = BTreeMap::from_iter(all.map(|lock| (&lock.id, lock)));
        if by_id.keys().copied().ne(self.published.all().iter().map(|lock| &lock.id)) {
            self.published = Arc::new(Locks::new(by_id.into_values().cloned().collect()));
        }
        self.published.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_holds_from_before_it_is_stored_until_its_server_is_open_again() {
        let lock = Lock {
            id: "1".into(),
            kind: LockKind::Server,
            target: Some("s".into()),
            reason: None,
            created_by: "service:admin".into(),
            created_at: chrono::Utc::now(),
        };
        let mut locks = LocksInForce { pending: vec![lock.clone()], ..LocksInForce::default() };
        let first = locks.update(|_| false);
        assert!(first.on_server("s"));

        locks.stored = Arc::new(Locks::new(vec![lock]));
        assert!(Arc::ptr_eq(&first, &locks.update(|_| false)));

        (locks.stored, locks.pending) = Default::default();
        assert!(locks.update(|_| true).on_server("s"));
        assert!(locks.update(|_| false).all().is_empty());
    }
}
