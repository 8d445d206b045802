//! Why a lock that stands may stop nothing. A caller may be locked before it first comes, and a tool before its server
//! has listed it, so these are only doubts.

use std::time::Duration;

use catalog::KnownItems;
use chrono::Utc;
use model::{Identity, Lock, LockKind, ToolPattern};
use policy::Locks;

use super::LockControl;
use crate::editor::Admin;
use crate::error::did_you_mean;
use crate::explain::users_called;

/// The lock stands by then, and its answer must not wait for a busy database.
const DOUBT_WAIT: Duration = Duration::from_millis(500);

impl LockControl {
    pub async fn doubt_on(&self, admin: &Admin, lock: &Lock) -> Option<String> {
        self.doubts_on(admin, std::slice::from_ref(lock)).await.pop()?
    }

    /// One for each lock, in order.
    pub async fn doubts_on(&self, admin: &Admin, locks: &[Lock]) -> Vec<Option<String>> {
        let users = self.users_for(locks).await;
        let configuration = admin.snapshots.configuration();
        let doubt = |lock: &Lock| {
            let target = lock.target.as_deref()?;
            match lock.kind {
                LockKind::Server => (!configuration.servers.contains_key(target))
                    .then(|| format!("there is no server `{target}` today")),
                LockKind::Tool => {
                    let (known, pattern) =
                        (KnownItems::of(&configuration), target.parse::<ToolPattern>().ok()?);
                    let why = if known.may_match(&pattern) {
                        ", but not every server has listed its own"
                    } else {
                        ""
                    };
                    (!known.matches(&pattern)).then(|| format!("`{target}` matches no known tool{why}"))
                }
                LockKind::Principal | LockKind::Client => {
                    self.doubt_on_caller(lock.kind, target, users.as_deref())
                }
                LockKind::Writes => None,
            }
        };
        tokio::task::block_in_place(|| locks.iter().map(doubt).collect())
    }

    /// Those that the locks are on. Reading all takes long, so that is done only to look for a client or for what was meant.
    async fn users_for(&self, locks: &[Lock]) -> Option<Vec<Identity>> {
        let on_callers =
            locks.iter().filter(|lock| matches!(lock.kind, LockKind::Principal | LockKind::Client));
        let targets = on_callers.filter_map(|lock| lock.target.as_deref());
        let ids = Vec::from_iter(
            targets.filter(|target| !target.starts_with("key:") && !target.starts_with("service:")),
        );
        if ids.is_empty() {
            return Some(Vec::new());
        }
        let mut users = tokio::time::timeout(DOUBT_WAIT, self.seen.among(&ids)).await.ok()?.ok()?;
        if !ids.iter().all(|id| users.iter().any(|user| user.id == *id)) {
            users.extend(self.recent_users().await?);
        }
        Some(users)
    }

    /// `None` if the database is busy.
    pub(super) async fn recent_users(&self) -> Option<Vec<Identity>> {
        tokio::time::timeout(DOUBT_WAIT, catalog::off_workers(self.seen.load(None))).await.ok()?.ok()
    }

    fn doubt_on_caller(&self, kind: LockKind, target: &str, users: Option<&[Identity]>) -> Option<String> {
        let id = target.strip_prefix("key:").unwrap_or(target);
        if let Some(key) = self.api_keys.matching(|key| key.id == id).pop() {
            return (key.revoked_at.is_some() || key.expires_at <= Utc::now())
                .then(|| format!("key `{id}` is revoked or has expired already"));
        }
        let unknown = format!("no key or recent token belongs to `{target}`");
        if let Some(service) = target.strip_prefix("service:") {
            let keys = self.api_keys.matching(|_| true);
            let mut services = keys.iter().map(|key| key.service.as_str());
            let guess = did_you_mean(service, services.clone());
            return (service != model::ADMIN_SERVICE && !services.any(|own| own == service))
                .then(|| unknown + &guess);
        }
        let Some(users) = users else {
            return Some(format!("the database is busy, so `{target}` was not compared with recent tokens"));
        };
        let known = users.iter().filter_map(|user| match kind {
            LockKind::Principal => Some(user.id.as_str()),
            _ => user.unverified_client().or(user.client.as_deref()),
        });
        if known.clone().any(|id| id == target)
            || users.iter().any(|user| user.client.as_deref() == Some(target))
        {
            return None;
        }
        let subject = target.split_once('/').map_or(target, |(_, subject)| subject);
        let hint = match users_called(users, subject).first() {
            Some(user) => format!("; to stop {subject}, lock the principal `{}`", user.id),
            None if self.has_key(|key| key.service == target) => {
                format!("; to stop that service's keys, lock the principal `service:{target}`")
            }
            None if Locks::may_be_key_id(target) => "; no key has that id".into(),
            None if kind == LockKind::Client => {
                Some(did_you_mean(target, known)).filter(|guess| !guess.is_empty()).unwrap_or(
                    "; a client is locked by its id, as audit records show it, and not by its name".into(),
                )
            }
            None => "; compare it with an audit record's principal".into(),
        };
        Some(unknown + &hint)
    }
}
