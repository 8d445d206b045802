//! What an entry point keeps of a call in order to show it again. It has a stored result's lifetime and quota, and is
//! erased with the call's record as one is.

use admission::{Holder, cpu};
use chrono::Utc;
use model::Identity;
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;
use vault::Handle;

use super::{Results, WORKING_COPIES};

impl Results {
    /// Gives its handle, unless it can't be stored. `bytes` is about its size.
    pub async fn keep(
        &self,
        holder: &Identity,
        trace_id: [u8; 16],
        bytes: usize,
        value: &(impl Serialize + Sync),
    ) -> Option<String> {
        let handle = Uuid::now_v7().simple().to_string();
        let encrypt = || self.vault.encrypt_held(Handle::Result, holder, &context(&handle), value);
        let encrypted = cpu::run_with(Holder::new(&holder.id), bytes * WORKING_COPIES, encrypt).await;
        let (expires_at, quota) = (Utc::now() + self.settings.lifetime(), self.settings.quota);
        if encrypted.len() > quota as usize {
            return None;
        }
        let stored =
            self.store.add_result(&handle, &holder.id, trace_id, &encrypted, expires_at, quota.into()).await;
        stored.inspect_err(|error| tracing::warn!(%error, "cannot keep a result")).ok().map(|()| handle)
    }

    /// `None` whether it is someone else's, has expired or never was.
    pub async fn kept<T: DeserializeOwned>(
        &self,
        holder: &Identity,
        handle: &str,
    ) -> Result<Option<T>, store::Error> {
        if Uuid::try_parse(handle).is_err() || !self.store.has_result(handle, &holder.id).await? {
            return Ok(None);
        }
        let _reader = self.readers.claim(Holder::new(&holder.id), 1).await.ok();
        let Some(encrypted) = self.store.encrypted_result(handle).await? else { return Ok(None) };
        let decrypt = || self.vault.decrypt_held(Handle::Result, holder, &context(handle), &encrypted);
        Ok(cpu::run_with(Holder::new(&holder.id), encrypted.len() * WORKING_COPIES, decrypt).await)
    }
}

/// Not the handle alone, so that `read_result` can't open it.
fn context(handle: &str) -> String {
    format!("kept {handle}")
}
