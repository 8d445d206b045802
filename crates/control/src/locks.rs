use std::sync::Arc;
use std::time::Duration;

use authn::{ApiKeys, Providers};
use chrono::{SubsecRound, Utc};
use model::{Lock, LockKind, Member, MemberKind, Mistake, ToolPattern, clip};
use pipeline::SeenUsers;
use policy::Locks;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::KeyRow;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::editor::Admin;
use crate::error::{AdminError, check_line};
use crate::stops::is_same_lock;
use crate::writer::{ConfigWriter, MAX_ATTEMPTS};

const MAX_LOCKS: usize = 10_000;
/// The lock stands by then, and its answer must not wait for a busy database.
const DOUBT_WAIT: Duration = Duration::from_millis(500);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LockRequest {
    pub kind: LockKind,
    /// A server's name, a pattern such as `git/push`, a principal, or an OAuth client's id. None for `writes`.
    pub target: Option<String>,
    pub reason: Option<String>,
}

pub struct LockControl {
    pub writer: Arc<ConfigWriter>,
    pub api_keys: Arc<ApiKeys>,
    pub providers: Providers,
    pub seen: Arc<SeenUsers>,
}

impl LockControl {
    /// Oldest first.
    pub fn list(&self, admin: &Admin) -> Vec<Lock> {
        admin.snapshots.configuration().inputs.locks.all().to_vec()
    }

    /// In force here when it returns. If the same lock stands already, that one is the answer.
    pub async fn lock(
        &self,
        admin: &Admin,
        kind: LockKind,
        target: Option<String>,
        reason: Option<String>,
    ) -> Result<Lock, AdminError> {
        check_line("/reason", reason.as_deref())?;
        check_line("/target", target.as_deref())?;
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

    /// Lifting a lock on a server waits for a change under way, since the server is started anew.
    pub async fn unlock(&self, admin: &Admin, id: &str) -> Result<(), AdminError> {
        let (stops, missing) = (&self.writer.stops, || AdminError::NotFound(format!("lock `{id}`")));
        stops.catch_up().await?;
        let lock = self.stored(|lock| lock.id == id).ok_or_else(missing)?;
        stops.unlock(id, record(admin, "lock.delete", &lock)).await?.then_some(()).ok_or_else(missing)?;
        if lock.kind == LockKind::Server
            && let Err(error) = self.writer.refresh().await
        {
            tracing::warn!(%error, "cannot yet start a server whose lock was lifted");
        }
        Ok(())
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

    /// A caller may be locked before it first comes, so one that nobody has seen is only a doubt.
    pub async fn doubt_on(&self, _: &Admin, lock: &Lock) -> Option<String> {
        let target = lock
            .target
            .as_deref()
            .filter(|_| [LockKind::Principal, LockKind::Client].contains(&lock.kind))?;
        if target.starts_with("key:")
            || self.has_key(|key| target.strip_prefix("service:") == Some(&key.service))
        {
            return None;
        }
        let loading =
            catalog::off_workers(self.seen.load((lock.kind == LockKind::Principal).then_some(target)));
        let Ok(Ok(users)) = tokio::time::timeout(DOUBT_WAIT, loading).await else {
            return Some(format!("the database is busy, so `{target}` was not compared with recent tokens"));
        };
        let clients = [target.to_owned(), model::Identity::mark_unverified(target)];
        let is_known = users
            .iter()
            .any(|user| user.id == target || user.client.as_ref().is_some_and(|id| clients.contains(id)));
        (!is_known)
            .then(|| format!("no key or recent token is of `{target}`; compare it with an audit record's"))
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
        let exists = match lock.kind {
            LockKind::Server => snapshot.catalogs.contains_key(target),
            LockKind::Tool => catalog::KnownItems::of(&snapshot.configuration)
                .may_match(&target.parse::<ToolPattern>().map_err(|why| wrong(&why.to_string()))?),
            LockKind::Principal => match target.parse::<Member>().as_ref().map(Member::kind) {
                Ok(MemberKind::User { issuer }) => self.providers.has(issuer),
                Ok(MemberKind::Service) => true,
                _ => return Err(wrong("a principal is user:ISSUER/SUBJECT or service:NAME")),
            },
            LockKind::Client | LockKind::Writes => {
                target.strip_prefix("key:").is_none_or(|id| self.has_key(|key| key.id == id))
            }
        };
        if Locks::new(vec![lock.clone()]).on_caller(&admin.caller().principal).is_some() {
            return Err(wrong("that would lock you out, and you could not lift it; ask another admin"));
        }
        exists
            .then_some(())
            .ok_or_else(|| wrong(&format!("there is no {} `{}`", lock.kind, clip(target, 200))))
    }
}

fn record(admin: &Admin, action: &'static str, lock: &Lock) -> audit::Event {
    admin.attempt.event(
        action,
        json!({"name": lock.id, "kind": lock.kind, "target": lock.target, "reason": lock.reason}),
    )
}
