use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use aws_lc_rs::digest::{SHA256, digest};
use chrono::{DateTime, SubsecRound, Utc};
use model::{ADMIN_SERVICE, Identity, Name};
use store::KeyRow;

use crate::{AuthError, Principal, random};

pub const MIN_ADMIN_KEY_LENGTH: usize = 32;

/// The API keys, by the hash of each. A key has 256 random bits, so a quick hash protects it.
pub struct ApiKeys {
    admin: Option<(Vec<u8>, Principal)>,
    by_hash: RwLock<HashMap<Vec<u8>, (KeyRow, Principal)>>,
}

/// The key, which is never seen again, and what is stored of it.
pub fn generate_api_key(
    service: &Name,
    description: Option<String>,
    expires_at: DateTime<Utc>,
) -> (String, KeyRow) {
    let id = hex::encode(random::<8>());
    let key = format!("tg_{id}_{}", hex::encode(random::<32>()));
    let row = KeyRow {
        id,
        service: service.to_string(),
        description,
        hash: hash(&key),
        created_at: Utc::now().trunc_subsecs(3),
        expires_at: expires_at.trunc_subsecs(3),
        revoked_at: None,
    };
    (key, row)
}

pub fn generate_admin_key() -> String {
    format!("tg_admin_{}", hex::encode(random::<32>()))
}

fn hash(key: &str) -> Vec<u8> {
    digest(&SHA256, key.as_bytes()).as_ref().to_vec()
}

impl ApiKeys {
    pub(crate) fn new(admin_key: Option<&str>) -> Self {
        let admin =
            admin_key.map(|key| (hash(key), Principal(Arc::new(Identity::service(ADMIN_SERVICE, None)))));
        Self { admin, by_hash: RwLock::default() }
    }

    /// Takes in keys that were made or revoked.
    pub fn update(&self, rows: Vec<KeyRow>) {
        let entries = rows.into_iter().map(|row| {
            let principal = Principal(Arc::new(Identity::service(&row.service, Some(&row.id))));
            (row.hash.clone(), (row, principal))
        });
        self.by_hash.write().unwrap_or_else(PoisonError::into_inner).extend(entries);
    }

    pub fn forget_all(&self) {
        self.by_hash.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn matching(&self, wanted: impl Fn(&KeyRow) -> bool) -> Vec<KeyRow> {
        let by_hash = self.by_hash.read().unwrap_or_else(PoisonError::into_inner);
        by_hash.values().map(|(row, _)| row).filter(|row| wanted(row)).cloned().collect()
    }

    /// `None` if the token is no key of ours.
    pub(crate) fn authenticate(&self, token: &str) -> Option<Result<Principal, AuthError>> {
        let hash = hash(token);
        if let Some((_, admin)) = self.admin.as_ref().filter(|(admin_hash, _)| *admin_hash == hash) {
            return Some(Ok(admin.clone()));
        }
        let by_hash = self.by_hash.read().unwrap_or_else(PoisonError::into_inner);
        let (row, principal) = by_hash.get(&hash)?;
        Some(match row.revoked_at {
            Some(_) => Err(AuthError::invalid(format!("API key {} was revoked", row.id))),
            None if row.expires_at <= Utc::now() => {
                Err(AuthError::invalid(format!("API key {} has expired", row.id)))
            }
            None => Ok(principal.clone()),
        })
    }
}
