//! What grants and connections share: a summary for people, encrypted tokens, a lease for refreshing, and an end.

use std::sync::Arc;
use std::time::Duration;

use audit::Event;
use chrono::Utc;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::{Delegation, DelegationFilter, DelegationRow, Error, NewDelegation, Store};
use tokio::sync::Semaphore;
use vault::Vault;

use crate::Revocations;
use crate::revocations::REMEMBERED;

/// Longer than all of one refresh's requests can take. A replica that dies holds it up no longer.
const LEASE: Duration = Duration::from_secs(60);

/// How often a request looks for the result of another's refresh.
pub const REFRESH_POLL: Duration = Duration::from_millis(50);

/// The secret part of a grant or a connection.
pub trait Secrets: Serialize + DeserializeOwned {
    const KIND: Delegation;
    type Summary: Serialize + DeserializeOwned;
}

pub struct Stored<H: Secrets> {
    pub id: String,
    pub principal: String,
    pub summary: H::Summary,
    pub secrets: H,
    pub version: i64,
}

#[derive(Clone)]
pub struct Delegations {
    store: Store,
    vault: Arc<Vault>,
    revocations: Arc<Revocations>,
    /// Held by the one [`Delegations::find_promptly`] that uses a reserved connection.
    prompt_turn: Arc<Semaphore>,
}

impl Delegations {
    pub fn new(store: Store, vault: Arc<Vault>, revocations: Arc<Revocations>) -> Self {
        Self { store, vault, revocations, prompt_turn: Arc::new(Semaphore::new(1)) }
    }

    /// For finding what is to be revoked, which must not wait for a full pool.
    pub fn reserved(&self) -> Self {
        Self { store: self.store.reserved(), ..self.clone() }
    }

    /// Whether it ended lately. This asks no database.
    pub fn is_revoked(&self, id: &str) -> bool {
        self.revocations.has(id)
    }

    /// Resolves when it has ended, on any replica.
    pub async fn revoked(&self, id: &str) {
        let mut announcements = self.revocations.watch();
        while !self.is_revoked(id) {
            _ = announcements.changed().await;
        }
    }

    pub async fn find<H: Secrets>(&self, filter: DelegationFilter<'_>) -> Result<Option<Stored<H>>, Error> {
        let Some(row) = self.store.delegations(H::KIND, filter, 1).await?.pop() else { return Ok(None) };
        Ok(Some(Stored {
            summary: summary(&row)?,
            secrets: self.vault.decrypt(H::KIND.place(), &row.id, &row.encrypted)?,
            id: row.id,
            principal: row.principal,
            version: row.version,
        }))
    }

    /// For checking a session, whose holder may be about to sign out or to make a lock while the pool is full.
    /// Anyone can cause such a check, so only one at a time takes a reserved connection.
    pub async fn find_promptly<H: Secrets>(
        &self,
        filter: DelegationFilter<'_>,
    ) -> Result<Option<Stored<H>>, Error> {
        match self.prompt_turn.try_acquire() {
            Ok(_turn) => self.reserved().find(filter).await,
            Err(_) => self.find(filter).await,
        }
    }

    pub async fn summaries<H: Secrets>(
        &self,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<H::Summary>, Error> {
        self.store.delegations(H::KIND, filter, limit).await?.iter().map(summary).collect()
    }

    /// False if another is in its place.
    pub async fn add<H: Secrets>(
        &self,
        new: &Stored<H>,
        details: NewDelegation<'_>,
        event: Event,
    ) -> Result<bool, Error> {
        self.store
            .add_delegation(&self.row(new), &details, &self.vault.audit_signer().succeeded([event]))
            .await
    }

    /// Whether this replica alone may now refresh it. [`Delegations::renew`] ends the lease.
    pub async fn lease<H: Secrets>(&self, stored: &Stored<H>) -> Result<bool, Error> {
        self.store.lease(H::KIND, &stored.id, stored.version, Utc::now() + LEASE).await
    }

    /// False if it was revoked meanwhile.
    pub async fn renew<H: Secrets>(&self, stored: &Stored<H>) -> Result<bool, Error> {
        self.store.renew(H::KIND, &self.row(stored)).await
    }

    /// Here at once, and on other replicas when they next look.
    pub async fn end<H: Secrets>(&self, ids: Vec<String>, events: Vec<Event>) -> Result<(), Error> {
        let (Self { store, vault, revocations, .. }, kind) = (self.clone(), H::KIND);
        uninterrupted(async move {
            let records = vault.audit_signer().succeeded(events);
            revocations.revoke(&ids, store.revoke(kind, &ids, Utc::now() + REMEMBERED, &records)).await
        })
        .await
    }

    fn row<H: Secrets>(&self, stored: &Stored<H>) -> DelegationRow {
        DelegationRow {
            id: stored.id.clone(),
            principal: stored.principal.replace('\0', "\u{fffd}"),
            summary: serde_json::json!(stored.summary).to_string(),
            encrypted: self.vault.encrypt(H::KIND.place(), &stored.id, &stored.secrets),
            version: stored.version,
        }
    }
}

fn summary<S: DeserializeOwned>(row: &DelegationRow) -> Result<S, Error> {
    serde_json::from_str(&row.summary).map_err(|error| Error::Unreadable(format!("`{}`: {error}", row.id)))
}

/// Runs to its end even if the caller goes away: a refresh token that was spent must not be lost.
pub async fn uninterrupted<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    match tokio::spawn(work).await {
        Ok(outcome) => outcome,
        Err(failure) => std::panic::resume_unwind(failure.into_panic()),
    }
}
