mod doubts;

use std::sync::Arc;

use authn::{ApiKeys, Providers};
use chrono::{SubsecRound, Utc};
use model::{Lock, LockKind, Member, MemberKind, Mistake, ToolPattern, clip};
use pipeline::{SeenUsers, Withdrawals};
use policy::{Glob, Locks};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::KeyRow;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::editor::Admin;
use crate::error::{AdminError, check_line, did_you_mean};
use crate::explain::users_called;
use crate::stops::is_same_lock;
use crate::writer::{ConfigWriter, MAX_ATTEMPTS};

/// Bound (Administration): Locks in force.
const MAX_LOCKS: usize = 10_000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LockRequest {
    pub kind: LockKind,
    /// A server's name, a pattern such as `git/push`, a principal, or an OAuth client's or a key's id. None for `writes`.
    pub target: Option<String>,
    pub reason: Option<String>,
}

pub struct LockControl {
    pub writer: Arc<ConfigWriter>,
    pub api_keys: Arc<ApiKeys>,
    pub providers: Providers,
    pub seen: Arc<SeenUsers>,
    pub withdrawals: Arc<Withdrawals>,
}

/// A key is pasted with whatever stood around it, such as `Bearer` or quotes.
fn id_of_key_in(text: &str) -> Option<&str> {
    text.split(authn::SECRET_PREFIX).skip(1).find_map(|rest| {
        let (id, after) =
            rest.split_at(rest.find(|mark: char| !mark.is_ascii_alphanumeric()).unwrap_or(rest.len()));
        // `tg_admin_tools` may be a tool's name.
        (Locks::may_be_key_id(id) || (id == model::ADMIN_SERVICE && after.len() > 20)).then_some(id)
    })
}

impl LockControl {
    /// Oldest first.
    pub fn list(&self, admin: &Admin) -> Vec<Lock> {
        admin.snapshots.configuration().inputs.locks.all().to_vec()
    }

    /// In force here when it returns. If one on the same thing stands already, and this gives no other reason, that one
    /// is the answer.
    pub async fn lock(
        &self,
        admin: &Admin,
        kind: LockKind,
        target: Option<String>,
        reason: Option<String>,
    ) -> Result<Lock, AdminError> {
        check_line("/reason", reason.as_deref())?;
        check_line("/target", target.as_deref())?;
        if reason.as_deref().and_then(id_of_key_in).is_some() {
            return Err(AdminError::Invalid(Mistake::at(
                "/reason",
                "it holds an API key, which would be recorded",
            )));
        }
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        let (kind, target) = self.meant(kind, target.map(|target| target.trim().to_owned())).await?;
        let (id, created_by) = (Uuid::now_v7().simple().to_string(), admin.caller().principal.id.clone());
        let lock = Lock { id, kind, target, reason, created_by, created_at: Utc::now().trunc_subsecs(3) };
        let stops = &self.writer.stops;
        if self.check(admin, &lock).is_err() {
            // Another replica may just have made the key or the server, or lifted a lock.
            stops.catch_up().await?;
            match self.check(admin, &lock) {
                Err(AdminError::Invalid(_)) if self.is_on_newer_server(admin, &lock).await? => {}
                checked => checked?,
            }
        }
        for _ in 0..MAX_ATTEMPTS {
            if stops.clone().lock(lock.clone(), record(admin, "lock.create", &lock)).await? {
                return Ok(lock);
            }
            if let Some(same) = self.stored(|other| is_same_lock(&lock, other)) {
                return Ok(same);
            }
        }
        Err(AdminError::Conflict("other changes kept coming first; try again".into()))
    }

    /// A key is `key:ID`, however it was named. A whole key is never stored or said back, since it is a secret.
    async fn meant(
        &self,
        kind: LockKind,
        target: Option<String>,
    ) -> Result<(LockKind, Option<String>), AdminError> {
        let wrong = |problem: String| AdminError::Invalid(Mistake::at("/target", problem));
        let is_on_caller = matches!(kind, LockKind::Principal | LockKind::Client);
        match target.as_deref().and_then(id_of_key_in) {
            Some(model::ADMIN_SERVICE) => {
                return Err(wrong("that is the first admin key; lock the principal `service:admin`".into()));
            }
            Some(id) if is_on_caller => return Ok((LockKind::Client, Some(format!("key:{id}")))),
            Some(_) => return Err(wrong("that is an API key, which is locked as a client".into())),
            None => {}
        }
        let Some(text) = target.as_deref().filter(|_| is_on_caller) else { return Ok((kind, target)) };
        let named = text.strip_prefix("key:").unwrap_or(text);
        if text.starts_with("key:") || self.has_key(|key| key.id.eq_ignore_ascii_case(named)) {
            return Ok((LockKind::Client, Some(format!("key:{}", named.to_ascii_lowercase()))));
        }
        match (kind, text.parse::<Member>()) {
            (LockKind::Client, Ok(_)) => {
                Err(wrong(format!("`{text}` is no client; a user or a service is locked as a principal")))
            }
            (LockKind::Principal, Err(_)) if !text.is_empty() => {
                let users = self.recent_users().await.unwrap_or_default();
                let ids = Vec::from_iter(
                    users_called(&users, text).iter().take(3).map(|user| format!("`{}`", user.id)),
                );
                let hint = if ids.is_empty() {
                    String::new()
                } else {
                    format!("; for {text}, write {}", ids.join(" or "))
                };
                Err(wrong(format!(
                    "a principal is user:ISSUER/SUBJECT or service:NAME, not an email or a name{hint}"
                )))
            }
            _ => Ok((kind, target)),
        }
    }

    /// Gives the lock that it lifted. Lifting one on a server waits for a change under way, since the server is started anew.
    pub async fn unlock(&self, admin: &Admin, id: &str) -> Result<Lock, AdminError> {
        let (stops, missing) = (&self.writer.stops, || AdminError::NotFound(format!("lock `{id}`")));
        stops.catch_up().await?;
        let lock = self.stored(|lock| lock.id == id).ok_or_else(missing)?;
        if matches!(lock.kind, LockKind::Principal | LockKind::Client) {
            self.withdrawals.before_unlocking().await?;
        }
        stops.unlock(id, record(admin, "lock.delete", &lock)).await?.then_some(()).ok_or_else(missing)?;
        if lock.kind == LockKind::Server
            && let Err(error) = self.writer.refresh().await
        {
            tracing::warn!(%error, "cannot yet start a server whose lock was lifted");
        }
        Ok(lock)
    }

    fn stored(&self, is_wanted: impl Fn(&Lock) -> bool) -> Option<Lock> {
        self.writer.publisher.stored_locks().all().iter().find(|lock| is_wanted(lock)).cloned()
    }

    fn check(&self, admin: &Admin, lock: &Lock) -> Result<(), AdminError> {
        if self.stored(|other| is_same_lock(lock, other)).is_some() {
            return Ok(());
        }
        if admin.snapshots.load().configuration.inputs.locks.all().len() >= MAX_LOCKS {
            return Err(AdminError::Conflict(format!("there may be at most {MAX_LOCKS} locks")));
        }
        Ok(self.check_target(admin, lock)?)
    }

    /// Whether it names a server that is stored, but that this replica has yet to compile.
    async fn is_on_newer_server(&self, admin: &Admin, lock: &Lock) -> Result<bool, store::Error> {
        let server = lock.target.as_deref().and_then(|target| match lock.kind {
            LockKind::Server => Some(target.to_owned()),
            LockKind::Tool => Some(target.parse::<ToolPattern>().ok()?.parts().0.to_owned()),
            LockKind::Principal | LockKind::Client | LockKind::Writes => None,
        });
        let Some(server) = server else { return Ok(false) };
        let revision = admin.snapshots.configuration().inputs.revision;
        // It may have been compiled since the last check.
        Ok(self.writer.stops.store.has_newer_server(&server, revision).await?
            || self.check_target(admin, lock).is_ok())
    }

    fn has_key(&self, is_wanted: impl Fn(&KeyRow) -> bool) -> bool {
        !self.api_keys.matching(is_wanted).is_empty()
    }

    /// In an incident, a mistyped lock that stops nothing is worse than none.
    fn check_target(&self, admin: &Admin, lock: &Lock) -> Result<(), Mistake> {
        let (snapshot, wrong) = (admin.snapshots.load(), |problem: &str| Mistake::at("/target", problem));
        let target = match (lock.kind, lock.target.as_deref().filter(|target| !target.is_empty())) {
            (LockKind::Writes, _) => {
                return lock
                    .target
                    .is_none()
                    .then_some(())
                    .ok_or_else(|| wrong("a lock on `writes` has no target"));
            }
            (kind, None) => return Err(wrong(&format!("name the {kind}"))),
            (_, Some(target)) => target,
        };
        let target_is =
            |what: &str, hint: String| format!("there is no {what} `{}`{hint}", clip(target, 200));
        let problem = match lock.kind {
            LockKind::Server => (!snapshot.catalogs.contains_key(target)).then(|| {
                target_is("server", did_you_mean(target, snapshot.catalogs.keys().map(String::as_str)))
            }),
            LockKind::Tool => {
                let known = catalog::KnownItems::of(&snapshot.configuration);
                let pattern = target.parse::<ToolPattern>().map_err(|why| wrong(&why.to_string()))?;
                (!known.may_match(&pattern))
                    .then(|| target_is("tool", known.hint_on(&pattern).unwrap_or_default()))
            }
            LockKind::Principal => match target.parse::<Member>().as_ref().map(Member::kind) {
                Ok(MemberKind::User { issuer }) if !self.providers.has(issuer) => {
                    let guess =
                        did_you_mean(issuer, self.providers.all().iter().map(|provider| provider.name()));
                    Some(target_is("principal", format!(", since there is no issuer `{issuer}`{guess}")))
                }
                Ok(MemberKind::User { .. } | MemberKind::Service) => None,
                _ => return Err(wrong("a principal is user:ISSUER/SUBJECT or service:NAME")),
            },
            LockKind::Client | LockKind::Writes => {
                let unknown_key = target.strip_prefix("key:").filter(|id| !self.has_key(|key| key.id == *id));
                unknown_key.map(|_| target_is("client", ", since no key has that id".into()))
            }
        };
        if Locks::new(vec![lock.clone()]).on_caller(&admin.caller().principal).is_some() {
            return Err(wrong("that would lock you out, and you could not lift it; ask another admin"));
        }
        problem.map_or(Ok(()), |problem| Err(wrong(&problem)))
    }
}

/// A sentence on the other locks that go on stopping some of what a lifted one stopped.
pub fn still_locked(lifted: &Lock, standing: &[Lock]) -> Option<String> {
    let server_of = |lock: &Lock| match lock.kind {
        LockKind::Server => lock.target.clone(),
        LockKind::Tool => Some(lock.target.as_ref()?.split_once('/')?.0.to_owned()),
        LockKind::Writes => Some("*".to_owned()),
        LockKind::Principal | LockKind::Client => None,
    };
    let overlaps = |other: &&Lock| match (server_of(lifted), server_of(other)) {
        (Some(one), Some(another)) if lifted.kind != other.kind => {
            Glob::new(&one).matches(&another) || Glob::new(&another).matches(&one)
        }
        _ => (lifted.kind, &lifted.target) == (other.kind, &other.target),
    };
    let describe = |lock: &Lock| {
        let target = lock.target.as_ref().map(|target| format!(" `{target}`")).unwrap_or_default();
        let reason = lock.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("{}{target}{reason}", lock.kind)
    };
    let others =
        Vec::from_iter(standing.iter().filter(|other| other.id != lifted.id).filter(overlaps).map(describe));
    (!others.is_empty()).then(|| format!("other locks still stand, on {}", others.join(", ")))
}

fn record(admin: &Admin, action: &'static str, lock: &Lock) -> audit::Event {
    admin.attempt.event(
        action,
        json!({"name": lock.id, "kind": lock.kind, "target": lock.target, "reason": lock.reason}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_whatever_stands_around_it() {
        for (text, id) in [
            ("Bearer tg_0123456789abcdef_secret", Some("0123456789abcdef")),
            ("\"tg_0123456789abcdef\"", Some("0123456789abcdef")),
            ("tg_admin_0123456789abcdef0123456789abcdef", Some("admin")),
            ("chat/tg_admin_tools", None),
            ("tg_send", None),
        ] {
            assert_eq!(id_of_key_in(text), id, "{text}");
        }
    }
}
