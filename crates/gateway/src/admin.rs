//! What admins and auditors may do. A handler gets an [`Admin`] or an [`Auditor`] only with the grant.

mod delegations;
mod keys;
mod probe;
mod resources;

use std::sync::Arc;

use audit::Event;
use model::{AuditKind, AuditRecord, Grant, Mistake, Outcome};
use serde_json::json;
use store::AuditFilter;

pub use resources::{Action, Change, Edit, Precondition};

use crate::{Caller, Gateway, Scope};

/// How often a change is planned again because another replica committed first.
const MAX_ATTEMPTS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("{principal} does not have the `{grant}` grant")]
    Forbidden { principal: String, grant: Grant },
    #[error(transparent)]
    Invalid(#[from] Mistake),
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0} is not the version that the request's precondition names; read it again")]
    PreconditionFailed(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub struct Admin {
    gateway: Arc<Gateway>,
    pub caller: Caller,
}

pub struct Auditor {
    gateway: Arc<Gateway>,
    pub caller: Caller,
}

impl Gateway {
    /// `request` says what was attempted, for the record of a refusal.
    pub async fn admin(self: &Arc<Self>, caller: Caller, request: &str) -> Result<Admin, AdminError> {
        self.require(&caller, Grant::Admin, request).await?;
        Ok(Admin { gateway: self.clone(), caller })
    }

    pub async fn auditor(self: &Arc<Self>, caller: Caller, request: &str) -> Result<Auditor, AdminError> {
        self.require(&caller, Grant::Audit, request).await?;
        Ok(Auditor { gateway: self.clone(), caller })
    }

    async fn require(&self, caller: &Caller, grant: Grant, request: &str) -> Result<(), AdminError> {
        if self.configuration().access(&caller.principal, &Scope::All).has(grant) {
            return Ok(());
        }
        let refusal = AdminError::Forbidden { principal: caller.principal.id.clone(), grant };
        let mut event = Event::new(AuditKind::Admin, "authorize", caller.actor());
        event.detail(&json!({"request": model::clip(request, 512)}));
        self.parts.audit.record(event, Outcome::Denied, &refusal.to_string()).await;
        Err(refusal)
    }
}

impl Admin {
    fn event(&self, action: &'static str) -> Event {
        Event::new(AuditKind::Admin, action, self.caller.actor())
    }

    /// Runs `attempt` on the latest configuration until it does not lose a race, which it says with `None`.
    async fn change<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AdminError>
    where
        F: Future<Output = Result<Option<T>, AdminError>>,
    {
        let _changing = self.gateway.changing.lock().await;
        for _ in 0..MAX_ATTEMPTS {
            self.gateway.catch_up().await?;
            if let Some(done) = attempt().await? {
                return Ok(done);
            }
        }
        Err(AdminError::Conflict("other changes kept coming first; try again".into()))
    }
}

impl Auditor {
    /// Newest first. All that this replica has answered so far is included.
    pub async fn records(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditRecord>, AdminError> {
        // A trail that can't be written may still be readable.
        _ = self.gateway.parts.audit.flush().await;
        Ok(self.gateway.parts.store.audit_records(filter, limit).await?)
    }
}
