use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use model::digest::sha256;
use model::{ADMIN_SERVICE, Identity, Name};
use parking_lot::RwLock;
use store::{KeyRow, Store};
use vault::{random, random_secret};

use crate::principal::Basis;
use crate::{AuthError, Principal, Revocations};

pub const MIN_ADMIN_KEY_LENGTH: usize = 32;
/// How every secret that the gateway makes begins, so that a scanner can tell one.
pub const SECRET_PREFIX: &str = "tg_";
const ADMIN_ID_PREFIX: &str = "admin-";

/// The API keys, by the hash of each. A key has 256 random bits, so a quick hash protects it.
pub struct ApiKeys {
    admin: Option<([u8; 32], Principal)>,
    keys: RwLock<Keys>,
    revocations: Arc<Revocations>,
}

#[derive(Default)]
struct Keys {
    by_hash: HashMap<[u8; 32], (KeyRow, Principal)>,
    /// The ids of those that are revoked.
    revoked: HashSet<String>,
    /// The ids of those whose revocation the database has yet to commit.
    pending: Vec<String>,
}

/// The key, which is never seen again, and what is stored of it.
pub fn generate_api_key(
    service: &Name,
    description: Option<String>,
    expires_at: DateTime<Utc>,
) -> (String, KeyRow) {
    let id = hex::encode(random::<8>());
    let key = format!("{SECRET_PREFIX}{id}_{}", random_secret());
    let row = KeyRow {
        id,
        service: service.to_string(),
        description,
        hash: sha256(&key).to_vec(),
        created_at: Utc::now().trunc_subsecs(3),
        expires_at: expires_at.trunc_subsecs(3),
        revoked_at: None,
    };
    (key, row)
}

pub fn generate_admin_key() -> String {
    format!("{SECRET_PREFIX}admin_{}", random_secret())
}

fn holder(service: &str, key_id: Option<&str>, hash: [u8; 32]) -> Principal {
    Principal::new(Identity::service(service, key_id), Basis { key: Some(hash), ..Basis::default() })
}

/// The first admin key has no id. This tells it from its successor, and is too short to check a guess against.
fn admin_id(hash: &[u8; 32]) -> String {
    format!("{ADMIN_ID_PREFIX}{}", hex::encode(&hash[..4]))
}

impl ApiKeys {
    pub fn new(admin_key: Option<&str>, revocations: Arc<Revocations>) -> Self {
        let admin = admin_key.map(sha256).map(|hash| (hash, holder(ADMIN_SERVICE, None, hash)));
        Self { admin, keys: RwLock::default(), revocations }
    }

    /// Takes in the keys that changed after the store's revision `since`; all of them, for 0.
    pub async fn catch_up(&self, store: &Store, since: i64) -> Result<(), store::Error> {
        let rows = store.keys(since).await?;
        let revoked: HashSet<_> =
            rows.iter().filter(|row| row.revoked_at.is_some()).map(|row| row.id.clone()).collect();
        let has_revoked = !revoked.is_empty();

        let entries = rows.into_iter().filter_map(|row| {
            let hash = row.hash.as_slice().try_into().ok()?;
            let principal = holder(&row.service, Some(&row.id), hash);
            Some((hash, (row, principal)))
        });
        let entries = HashMap::from_iter(entries);
        let mut keys = self.keys.write();
        if since == 0 {
            (keys.by_hash, keys.revoked) = (entries, revoked);
        } else {
            keys.by_hash.extend(entries);
            keys.revoked.extend(revoked);
        }
        drop(keys);
        if has_revoked {
            self.revocations.announce();
        }
        Ok(())
    }

    /// Refuses the key until `storing` has ended, which takes in its revocation unless it fails. Don't drop the future.
    pub async fn refusing<T>(&self, id: &str, storing: impl Future<Output = T>) -> T {
        self.keys.write().pending.push(id.to_owned());
        self.revocations.announce();
        let outcome = storing.await;
        let pending = &mut self.keys.write().pending;
        if let Some(place) = pending.iter().position(|other| other == id) {
            pending.swap_remove(place);
        }
        outcome
    }

    /// Takes in a revocation that this replica has stored.
    pub fn note_revoked(&self, id: &str, at: DateTime<Utc>) {
        let mut keys = self.keys.write();
        for (row, _) in keys.by_hash.values_mut().filter(|(row, _)| row.id == id) {
            row.revoked_at.get_or_insert(at);
        }
        keys.revoked.insert(id.to_owned());
    }

    /// The id of the key that a principal rests on, directly or through a grant.
    pub fn id_behind(&self, principal: &Principal) -> Option<String> {
        let hash = principal.key_hash()?;
        match self.admin.as_ref().is_some_and(|(admin, _)| *admin == hash) {
            true => Some(admin_id(&hash)),
            false => self.keys.read().by_hash.get(&hash).map(|(row, _)| row.id.clone()),
        }
    }

    /// The first admin key counts as revoked once it is replaced or disabled.
    pub fn is_revoked(&self, id: &str) -> bool {
        if id.starts_with(ADMIN_ID_PREFIX) {
            return self.admin.as_ref().is_none_or(|(hash, _)| admin_id(hash) != id);
        }
        let keys = self.keys.read();
        keys.revoked.contains(id) || keys.pending.iter().any(|other| other == id)
    }

    pub fn has_admin_key(&self) -> bool {
        self.admin.is_some()
    }

    pub fn matching(&self, wanted: impl Fn(&KeyRow) -> bool) -> Vec<KeyRow> {
        let keys = self.keys.read();
        keys.by_hash.values().map(|(row, _)| row).filter(|row| wanted(row)).cloned().collect()
    }

    /// `None` if the token is no key of ours.
    pub fn authenticate(&self, token: &str) -> Option<Result<Principal, AuthError>> {
        self.by_hash(&sha256(token))
    }

    /// Whether the key that someone once showed still works.
    pub fn check(&self, hash: &[u8; 32]) -> Result<(), AuthError> {
        self.by_hash(hash).unwrap_or_else(|| Err(AuthError::invalid("the API key was retired"))).map(drop)
    }

    fn by_hash(&self, hash: &[u8; 32]) -> Option<Result<Principal, AuthError>> {
        if let Some((_, admin)) = self.admin.as_ref().filter(|(admin_hash, _)| admin_hash == hash) {
            return Some(Ok(admin.clone()));
        }
        let keys = self.keys.read();
        let (row, principal) = keys.by_hash.get(hash)?;
        let refused = |why| Err(principal.refused(AuthError::invalid(format!("API key {} {why}", row.id))));
        Some(if row.revoked_at.is_some() || keys.pending.contains(&row.id) {
            refused("was revoked")
        } else if row.expires_at <= Utc::now() {
            refused("has expired")
        } else {
            Ok(principal.clone())
        })
    }
}
