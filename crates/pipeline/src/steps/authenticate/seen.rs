//! Each user as their latest token described them, so that an admin can ask about them by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use authn::Principal;
use chrono::{TimeDelta, Utc};
use model::Identity;
use parking_lot::Mutex;
use store::{EncryptedColumn, Store};
use vault::Vault;

const KEPT_FOR: TimeDelta = TimeDelta::days(90);
/// Of those that wait to be stored, and of those that one answer covers.
const MAX_USERS: usize = 10_000;
const MAX_ID_BYTES: usize = 512;

pub struct SeenUsers {
    store: Store,
    vault: Arc<Vault>,
    /// In order, so that two replicas take the rows' locks in the same one.
    unsaved: Mutex<BTreeMap<String, Principal>>,
    saving: tokio::sync::Mutex<()>,
}

impl SeenUsers {
    pub fn new(store: Store, vault: Arc<Vault>) -> Self {
        Self { store, vault, unsaved: Mutex::default(), saving: tokio::sync::Mutex::default() }
    }

    pub(super) fn note(&self, principal: &Principal) {
        if principal.issuer.is_some()
            && principal.is_newly_verified()
            && principal.id.len() <= MAX_ID_BYTES
            && !principal.id.contains('\0')
        {
            let mut unsaved = self.unsaved.lock();
            if unsaved.len() < MAX_USERS {
                unsaved.insert(principal.id.clone(), principal.clone());
            }
        }
    }

    /// What can't be stored is dropped: the user's next token brings it again.
    pub async fn save(&self) -> Result<(), store::Error> {
        let _saving = self.saving.lock().await;
        let unsaved = std::mem::take(&mut *self.unsaved.lock());
        let encrypt = |(id, principal): (String, Principal)| {
            let encrypted = self.vault.encrypt(EncryptedColumn::Principals, &id, &*principal);
            (id, encrypted)
        };
        self.store
            .save_principals(&Vec::from_iter(unsaved.into_iter().map(encrypt)), Utc::now() + KEPT_FOR)
            .await
    }

    /// One of them, or the latest of all.
    pub async fn load(&self, id: Option<&str>) -> Result<Vec<Identity>, store::Error> {
        self.save().await?;
        self.decrypt(&self.store.principals(id, MAX_USERS).await?)
    }

    /// Those of these ids that have been seen.
    pub async fn among(&self, ids: &[&str]) -> Result<Vec<Identity>, store::Error> {
        self.save().await?;
        self.decrypt(&self.store.principals_among(ids).await?)
    }

    fn decrypt(&self, rows: &[(String, Vec<u8>)]) -> Result<Vec<Identity>, store::Error> {
        rows.iter()
            .map(|(id, encrypted)| self.vault.decrypt(EncryptedColumn::Principals, id, encrypted))
            .collect()
    }
}
