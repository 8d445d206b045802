//! From a caller to the proof of what it may administer. A refusal is recorded.

use std::sync::Arc;

use audit::Audit;
use authn::ApiKeys;
use catalog::{Scope, Snapshots};
use model::{Grant, Name};
use pipeline::Withdrawals;
use store::Store;
use telemetry::Savings;
use vault::Vault;

use crate::approver::Approver;
use crate::attempt::Attempt;
use crate::auditor::Auditor;
use crate::editor::{Admin, Editor};
use crate::error::AdminError;
use crate::heavy_work::HeavyWork;
use crate::names::NameLookup;

pub struct AdminGate {
    pub snapshots: Snapshots,
    pub store: Store,
    pub audit: Audit,
    pub vault: Arc<Vault>,
    pub savings: Arc<Savings>,
    pub names: Arc<NameLookup>,
    pub api_keys: Arc<ApiKeys>,
    pub withdrawals: Arc<Withdrawals>,
    /// Held while the audit trail is verified.
    pub verifying: Arc<tokio::sync::Mutex<()>>,
    pub heavy_work: Arc<HeavyWork>,
}

impl AdminGate {
    pub async fn admin(&self, attempt: Attempt) -> Result<Admin, AdminError> {
        self.require(&attempt, Grant::Admin).await?;
        Ok(Admin(self.editor_for(attempt, None)))
    }

    pub async fn editor(&self, attempt: Attempt) -> Result<Editor, AdminError> {
        let configuration = self.snapshots.configuration();
        let access = configuration.gate(&attempt.caller.principal, &Scope::All).access;
        let owners =
            (!access.has(Grant::Admin)).then(|| Vec::from_iter(access.roles_with(Grant::Publish).cloned()));
        if owners.as_ref().is_some_and(Vec::is_empty) {
            let why =
                format!("{} has neither the `admin` nor the `publish` grant", attempt.caller.principal.id);
            return Err(attempt.refuse(&self.audit, why).await);
        }
        Ok(self.editor_for(attempt, owners))
    }

    pub async fn approver(&self, attempt: Attempt) -> Result<Approver, AdminError> {
        let configuration = self.snapshots.configuration();
        let access = configuration.gate(&attempt.caller.principal, &Scope::All).access;
        let (roles, is_admin) = (Vec::from_iter(access.roles().cloned()), access.has(Grant::Admin));
        if !is_admin && !roles.iter().any(|role| configuration.policy.is_approver(role)) {
            let why = format!("{} has no role that approves calls", attempt.caller.principal.id);
            return Err(attempt.refuse(&self.audit, why).await);
        }
        let (store, audit, vault) = (self.store.clone(), self.audit.clone(), self.vault.clone());
        let (snapshots, names) = (self.snapshots.clone(), self.names.clone());
        let withdrawals = self.withdrawals.clone();
        Ok(Approver { attempt, roles, is_admin, store, audit, vault, snapshots, names, withdrawals })
    }

    pub async fn auditor(&self, attempt: Attempt) -> Result<Auditor, AdminError> {
        self.require(&attempt, Grant::Audit).await?;
        let (store, audit, audit_signer) =
            (self.store.clone(), self.audit.clone(), self.vault.audit_signer().clone());
        Ok(Auditor {
            attempt,
            store,
            audit,
            audit_signer,
            snapshots: self.snapshots.clone(),
            has_admin_key: self.api_keys.has_admin_key(),
            verifying: self.verifying.clone(),
            heavy_work: self.heavy_work.clone(),
        })
    }

    fn editor_for(&self, attempt: Attempt, owners: Option<Vec<Name>>) -> Editor {
        let (snapshots, audit, savings) = (self.snapshots.clone(), self.audit.clone(), self.savings.clone());
        Editor { attempt, owners, snapshots, audit, savings, heavy_work: self.heavy_work.clone() }
    }

    async fn require(&self, attempt: &Attempt, grant: Grant) -> Result<(), AdminError> {
        let principal = &attempt.caller.principal;
        if self.snapshots.configuration().gate(principal, &Scope::All).access.has(grant) {
            return Ok(());
        }
        Err(attempt.refuse(&self.audit, format!("{} does not have the `{grant}` grant", principal.id)).await)
    }
}
