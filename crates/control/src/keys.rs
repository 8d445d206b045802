use std::sync::Arc;
use std::time::Duration;

use authn::ApiKeys;
use chrono::Utc;
use model::{ADMIN_SERVICE, Interval, Mistake, Name};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{KeyRow, Write};
use utoipa::ToSchema;

use crate::editor::Admin;
use crate::error::{AdminError, check_line};
use crate::writer::ConfigWriter;

const DEFAULT_LIFETIME: Duration = Duration::from_secs(90 * 86_400);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRequest {
    /// Roles name the key's holder `service:NAME`.
    pub service: Name,
    pub description: Option<String>,
    /// 90d by default.
    pub expires_in: Option<Interval>,
}

pub struct Keys {
    pub writer: Arc<ConfigWriter>,
    pub api_keys: Arc<ApiKeys>,
}

impl Keys {
    /// Every key, revoked and expired ones too, oldest first.
    pub fn list(&self, _: &Admin) -> Vec<KeyRow> {
        let mut keys = self.api_keys.matching(|_| true);
        keys.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        keys
    }

    /// Whether a lock on the key, or on its service, stops it.
    pub fn is_locked(&self, admin: &Admin, key: &KeyRow) -> bool {
        let holder = model::Identity::service(&key.service, Some(&key.id));
        admin.snapshots.configuration().inputs.locks.on_caller(&holder).is_some()
    }

    /// Whether a role, or a server's or a skill's `access`, names the key's service.
    pub fn has_a_role(&self, admin: &Admin, key: &KeyRow) -> bool {
        let holder = model::Identity::service(&key.service, Some(&key.id));
        admin.snapshots.configuration().gate(&holder, &catalog::Scope::All).access.has_a_role()
    }

    /// Returns the key itself, which is not stored.
    pub async fn create(
        &self,
        admin: &Admin,
        KeyRequest { service, description, expires_in }: KeyRequest,
    ) -> Result<(String, KeyRow), AdminError> {
        if service.as_str() == ADMIN_SERVICE {
            return Err(Mistake::at("/service", "`admin` is reserved for the first admin key").into());
        }
        check_line("/description", description.as_deref())?;
        let expires_at = Utc::now() + expires_in.map_or(DEFAULT_LIFETIME, |lifetime| lifetime.duration());
        let (key, row) = authn::generate_api_key(&service, description, expires_at);
        let writes = [Write::AddKey(row.clone())];
        self.writer.change(|| self.writer.commit(&writes, record(admin, "key.create", &row))).await?;
        Ok((key, row))
    }

    pub async fn revoke(&self, admin: &Admin, id: &str) -> Result<(), AdminError> {
        let (stops, find) = (&self.writer.stops, || self.api_keys.matching(|key| key.id == id).pop());
        if find().is_none() {
            // Another replica may just have made it.
            stops.catch_up().await?;
        }
        let key = find().ok_or_else(|| AdminError::NotFound(format!("key `{id}`")))?;
        Ok(stops.clone().revoke_key(key.id.clone(), record(admin, "key.revoke", &key)).await?)
    }
}

fn record(admin: &Admin, action: &'static str, key: &KeyRow) -> audit::Event {
    admin.attempt.event(action, json!({"name": key.id, "service": key.service, "expires_at": key.expires_at}))
}
