//! State that any replica must find for a while. It is encrypted, and stored under a hash of its key.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use model::digest::sha256;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::{EncryptedColumn, Error, Store};

use crate::Vault;

#[derive(Clone)]
pub struct Records {
    store: Store,
    vault: Arc<Vault>,
}

pub struct RecordKind {
    pub name: &'static str,
    pub lifetime: Duration,
    /// Past this many, the oldest of the owner that has the most make way.
    pub limit: i64,
}

pub struct Record<T> {
    pub value: T,
    id: String,
    version: i64,
}

impl RecordKind {
    fn id(&self, key: &str) -> String {
        format!("{}/{}", self.name, hex::encode(sha256(key)))
    }
}

impl Records {
    pub fn new(store: Store, vault: Arc<Vault>) -> Self {
        Self { store, vault }
    }

    /// False if the key is taken. `owner` is the principal or the network that it counts against.
    pub async fn add(
        &self,
        kind: &RecordKind,
        owner: &str,
        key: &str,
        value: &impl Serialize,
    ) -> Result<bool, Error> {
        let id = kind.id(key);
        let encrypted = self.vault.encrypt(EncryptedColumn::OauthRecords, &id, value);
        // Too few bits to tell who it is.
        let [high, low, ..] = sha256(owner);
        let owner = u16::from_be_bytes([high, low]).into();
        self.store.add_record(kind.name, &id, owner, &encrypted, Utc::now() + kind.lifetime, kind.limit).await
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        kind: &RecordKind,
        key: &str,
    ) -> Result<Option<Record<T>>, Error> {
        let id = kind.id(key);
        let Some(row) = self.store.record(&id).await? else { return Ok(None) };
        Ok(Some(Record {
            value: self.vault.decrypt(EncryptedColumn::OauthRecords, &id, &row.encrypted)?,
            id,
            version: row.version,
        }))
    }

    /// False if someone else has changed it since it was read.
    pub async fn save<T: Serialize>(&self, record: &Record<T>) -> Result<bool, Error> {
        let encrypted = self.vault.encrypt(EncryptedColumn::OauthRecords, &record.id, &record.value);
        self.store.replace_record(&record.id, record.version, &encrypted).await
    }

    /// False if someone else was first.
    pub async fn remove<T>(&self, record: &Record<T>) -> Result<bool, Error> {
        self.store.remove_record(&record.id).await
    }

    /// Takes it out of its kind's count, so that newer ones never push it out.
    pub async fn keep(&self, kind: &RecordKind, key: &str, lifetime: Duration) -> Result<(), Error> {
        self.store.keep_record(&kind.id(key), "kept", Utc::now() + lifetime).await
    }
}
