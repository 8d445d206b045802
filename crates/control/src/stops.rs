//! Storing locks and keys' revocations, and taking in those of other replicas. None of it waits for the
//! [`ConfigWriter`](crate::ConfigWriter), for a full pool of connections, or for a turn at heavy work.

use std::sync::Arc;

use audit::Event;
use authn::{ApiKeys, uninterrupted};
use catalog::Publisher;
use chrono::{SubsecRound, Utc};
use model::Lock;
use policy::Locks;
use store::{Counters, Stop, Store, Topic};
use vault::Vault;

pub struct Stops {
    pub(crate) store: Store,
    publisher: Arc<Publisher>,
    vault: Arc<Vault>,
    pub(crate) api_keys: Arc<ApiKeys>,
    /// What was last taken in. It is held while reading, so that an older reading never replaces a newer one.
    seen: tokio::sync::Mutex<Counters>,
}

impl Stops {
    pub fn new(store: &Store, publisher: Arc<Publisher>, vault: Arc<Vault>, api_keys: Arc<ApiKeys>) -> Self {
        Self { store: store.reserved(), publisher, vault, api_keys, seen: tokio::sync::Mutex::default() }
    }

    pub async fn follow_store(self: Arc<Self>) {
        let mut changes = self.store.follow(Topic::Revocations);
        loop {
            changes.next().await;
            // An outage is reported where the configuration is followed, but that may be busy for seconds.
            if let Err(error @ store::Error::Unreadable(_)) = self.catch_up().await {
                self.publisher.report(Err(error));
            }
        }
    }

    /// Takes in the locks and the keys, and returns the revision of the stored configuration.
    pub(crate) async fn catch_up(&self) -> Result<i64, store::Error> {
        let mut seen = self.seen.lock().await;
        let latest = self.store.counters().await?;
        if latest != *seen {
            let is_restored = latest.revision < seen.revision || latest.revocation < seen.revocation;
            self.api_keys.catch_up(&self.store, if is_restored { 0 } else { seen.revision }).await?;
            let locks: Result<Vec<Lock>, _> =
                self.store.locks().await?.iter().map(|json| serde_json::from_str(json)).collect();
            let locks = locks.map_err(|error| store::Error::Unreadable(format!("a lock: {error}")))?;
            self.publisher.set_stored_locks(Locks::new(locks));
            *seen = latest;
        }
        Ok(latest.revision)
    }

    /// The lock is in force from the start, since the database may be busy. It is lifted again if it can't be
    /// stored. Returns false if the same lock is stored already.
    pub(crate) async fn lock(self: Arc<Self>, lock: Lock, record: Event) -> Result<bool, store::Error> {
        uninterrupted(async move {
            let is_same =
                |json: &str| serde_json::from_str(json).is_ok_and(|other| is_same_lock(&lock, &other));
            let storing = async {
                let document = serde_json::json!(lock).to_string();
                if !self
                    .commit(Stop::Lock { id: &lock.id, document: &document, is_same: &is_same }, record)
                    .await?
                {
                    return self.catch_up().await.map(|_| false);
                }
                if !self.read_back().await {
                    let _seen = self.seen.lock().await;
                    self.publisher.add_stored_lock(lock.clone());
                }
                Ok(true)
            };
            self.publisher.enforcing(&lock, storing).await
        })
        .await
    }

    /// Returns false if there is no such lock.
    pub(crate) async fn unlock(&self, id: &str, record: Event) -> Result<bool, store::Error> {
        let was_there = self.commit(Stop::Unlock(id), record).await?;
        self.read_back().await;
        Ok(was_there)
    }

    /// As with a lock, the key is refused from the start.
    pub(crate) async fn revoke_key(self: Arc<Self>, id: String, record: Event) -> Result<(), store::Error> {
        uninterrupted(async move {
            let (id, at) = (id.as_str(), Utc::now().trunc_subsecs(3));
            let storing = async {
                self.commit(Stop::RevokeKey { id, at }, record).await?;
                // A reading that began before the commit must not undo this.
                let _seen = self.seen.lock().await;
                self.api_keys.note_revoked(id, at);
                Ok(())
            };
            self.api_keys.refusing(id, storing).await
        })
        .await
    }

    async fn commit(&self, stop: Stop<'_>, record: Event) -> Result<bool, store::Error> {
        self.store.commit_stop(stop, &self.vault.audit_signer().succeeded([record])).await
    }

    /// What was committed stands, so a failure here must not be reported as its refusal.
    async fn read_back(&self) -> bool {
        self.catch_up()
            .await
            .inspect_err(|error| tracing::warn!(%error, "cannot read the locks back"))
            .is_ok()
    }
}

/// Whether `new` adds nothing to a lock that stands. With another reason it is a lock of its own, so that ending one
/// incident does not lift the lock of another.
pub(crate) fn is_same_lock(new: &Lock, standing: &Lock) -> bool {
    (new.kind, &new.target) == (standing.kind, &standing.target)
        && (new.reason.is_none() || new.reason == standing.reason)
}
