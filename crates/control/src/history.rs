//! Seeing and clearing what callers have read.

use std::sync::Arc;

use audit::{Audit, Event};
use authn::Caller;
use model::{AuditKind, Door, Member, MemberKind, Mistake, Outcome, Reading};
use pipeline::Histories;
use serde_json::json;

use crate::editor::Admin;
use crate::error::AdminError;

pub struct HistoryControl {
    pub histories: Arc<Histories>,
    pub audit: Audit,
}

impl HistoryControl {
    pub async fn own(&self, caller: &Caller) -> Result<Vec<Reading>, store::Error> {
        self.histories.current(&caller.principal.id).await
    }

    pub async fn of(&self, _: &Admin, principal: &str) -> Result<Vec<Reading>, AdminError> {
        Ok(self.histories.current(checked(principal)?).await?)
    }

    /// An agent holds its user's token, so only a session of the console will do. It also holds its service's key, which
    /// opens one.
    pub async fn clear_own(&self, caller: &Caller) -> Result<u64, AdminError> {
        if caller.actor().door != Door::Console || !caller.principal.id.starts_with("user:") {
            return Err(AdminError::Forbidden(ONLY_IN_THE_CONSOLE.into()));
        }
        let mut event = Event::new(AuditKind::Admin, ACTION, caller.actor());
        event.detail(&self.detail(&caller.principal.id).await?);
        self.clear(event, &caller.principal.id).await
    }

    pub async fn clear_for(&self, admin: &Admin, principal: &str) -> Result<u64, AdminError> {
        if checked(principal)? == admin.caller().principal.id {
            return admin.noting_refusal(self.clear_own(admin.caller()).await).await;
        }
        self.clear(admin.attempt.event(ACTION, self.detail(principal).await?), principal).await
    }

    async fn detail(&self, principal: &str) -> Result<serde_json::Value, store::Error> {
        let readings = self.histories.current(principal).await?;
        let labels = std::collections::BTreeSet::from_iter(readings.into_iter().map(|reading| reading.label));
        Ok(json!({"principal": principal, "labels": labels}))
    }

    /// Gives how many entries it ended. It lifts restrictions, so its record comes first.
    async fn clear(&self, event: Event, principal: &str) -> Result<u64, AdminError> {
        let recorded = self.audit.try_record(event, Outcome::Ok, "the history is cleared").await;
        recorded.map_err(|why| AdminError::Unavailable(format!("no history is cleared while {why}")))?;
        Ok(self.histories.store.end_readings(principal).await?)
    }
}

const ACTION: &str = "history.clear";
const ONLY_IN_THE_CONSOLE: &str = "a token or a key can't clear its own history, since an agent may hold it; people use My access in the console, and an admin clears a service's";

fn checked(principal: &str) -> Result<&str, Mistake> {
    match principal.parse::<Member>().as_ref().map(Member::kind) {
        Ok(MemberKind::User { .. } | MemberKind::Service) => Ok(principal),
        _ => Err(Mistake::at(
            "/principal",
            "write a user's or a service's id, such as user:corp/00u1ab or service:ci-bot",
        )),
    }
}
