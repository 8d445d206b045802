use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use model::LONGEST_ACCESS_TOKEN_LIFETIME;
use parking_lot::RwLock;
use store::Store;
use tokio::sync::watch;

/// Longer than any replica keeps a copy of a grant or a connection.
pub(crate) const REMEMBERED: Duration =
    LONGEST_ACCESS_TOKEN_LIFETIME.saturating_add(Duration::from_secs(3600));

/// The grants and connections that ended lately, so that a copy in memory can be trusted without a query.
#[derive(Default)]
pub struct Revocations {
    ids: RwLock<Ids>,
    /// The number of the latest that was read from the store.
    seen: AtomicI64,
    announced: watch::Sender<()>,
}

#[derive(Default)]
struct Ids {
    stored: HashMap<String, Instant>,
    /// Those whose revocation the database has yet to commit.
    pending: Vec<Arc<HashSet<String>>>,
}

impl Ids {
    fn has(&self, id: &str) -> bool {
        self.stored.contains_key(id) || self.pending.iter().any(|some| some.contains(id))
    }
}

impl Revocations {
    /// An entry to store together with the id of a grant, to say that its holder only signed out.
    pub fn sign_out_of(grant: &str) -> String {
        format!("signed-out:{grant}")
    }

    /// Whether the grant ended lately, and not by a sign-out, which casts no doubt on what was done with it.
    pub fn has_taken_away(&self, grant: &str) -> bool {
        let ids = self.ids.read();
        ids.has(grant) && !ids.has(&Self::sign_out_of(grant))
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.ids.read().has(id)
    }

    /// Refuses these from now on, and for good once `storing` has succeeded. Don't drop the future.
    pub(crate) async fn revoke(
        &self,
        ids: &[String],
        storing: impl Future<Output = Result<(), store::Error>>,
    ) -> Result<(), store::Error> {
        let pending = Arc::new(HashSet::from_iter(ids.iter().cloned()));
        self.ids.write().pending.push(pending.clone());
        self.announce();
        let outcome = storing.await.map(|()| self.add(ids.to_vec()));
        self.ids.write().pending.retain(|other| !Arc::ptr_eq(other, &pending));
        outcome
    }

    fn add(&self, ids: Vec<String>) {
        if !ids.is_empty() {
            let entries = ids.into_iter().map(|id| (id, Instant::now()));
            self.ids.write().stored.extend(entries);
            self.announce();
        }
    }

    pub(crate) async fn catch_up(&self, store: &Store) -> Result<(), store::Error> {
        let (latest, ids) = store.revocations(self.seen.load(Ordering::Relaxed)).await?;
        self.add(ids);
        self.seen.store(latest, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) fn forget_old(&self) {
        self.ids.write().stored.retain(|_, heard| heard.elapsed() < REMEMBERED);
    }

    /// Has every open stream check whether its own key or grant was revoked.
    pub(crate) fn announce(&self) {
        self.announced.send_replace(());
    }

    pub(crate) fn watch(&self) -> watch::Receiver<()> {
        self.announced.subscribe()
    }
}
