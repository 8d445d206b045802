//! Withdrawing the held calls that rest on a revoked key or grant, or whose caller is locked.
//!
//! A revocation or a lock touches no held call, since it must wait for nothing. Whoever reads a held call works out from
//! memory whether it is withdrawn, which also catches one that was held while the revocation spread. It is stored later.

use std::sync::Arc;
use std::time::Duration;

use audit::{Actor, Event};
use authn::{ApiKeys, Principal, Revocations};
use catalog::Snapshots;
use model::{ApprovalState, AuditKind, Identity, Item};
use serde_json::json;
use store::{ApprovalRow, Error, Store, Transition};
use supervisor::Supervisor;
use vault::Vault;

use super::MAX_ATTEMPTS;
use super::held_call::Approval;

/// Far shorter than a revoked grant is remembered.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
const ROWS_AT_A_TIME: usize = 1000;

pub struct Withdrawals {
    pub store: Store,
    pub vault: Arc<Vault>,
    pub snapshots: Snapshots,
    pub api_keys: Arc<ApiKeys>,
    pub revocations: Arc<Revocations>,
}

impl Withdrawals {
    pub fn start(self, supervisor: &Supervisor) -> Arc<Self> {
        let withdrawals = Arc::new(self);
        supervisor.repeat("approval withdrawals", SAVE_INTERVAL, withdrawals.clone(), |this| async move {
            // An outage of the database is reported where the configuration is followed.
            _ = this.save_all(&this.store, |approval| this.cause(approval)).await;
        });
        withdrawals
    }

    /// The ids of the key and of the grant that a principal rests on.
    pub fn credentials_of(&self, principal: &Principal) -> (Option<String>, Option<String>) {
        (self.api_keys.id_behind(principal), principal.grant().map(Into::into))
    }

    /// The held call as it stands now, even if its withdrawal is not stored yet.
    pub fn read(&self, row: &ApprovalRow) -> Result<Approval, Error> {
        read_with(row, |approval| self.cause(approval))
    }

    /// Stores all that the locks in force have taken back, so that lifting one revives nothing.
    pub async fn before_unlocking(&self) -> Result<(), Error> {
        let cause = |approval: &Approval| {
            let is_void = || approval.has_locked_approver(&self.snapshots.configuration());
            self.cause(approval).or_else(|| is_void().then(|| "an approver was locked".into()))
        };
        self.save_all(&self.store.reserved(), cause).await
    }

    /// Stores and records a withdrawal. False if another request moved the call on first.
    pub(super) async fn save(&self, row: &ApprovalRow, approval: &Approval) -> Result<bool, Error> {
        let Approval { id, principal, server, tool, withdrawn_because, .. } = approval;
        let mut event = Event::new(AuditKind::Admin, "approval.withdraw", Actor::HOST);
        event.server(server).tool(Item::parse(server, tool), None);
        event.detail(&json!({"approval": id, "caller": principal, "cause": withdrawn_because}));
        let summary = approval.summary();
        let step = Transition { id, version: row.version, to: approval.state, summary: Some(&summary) };
        self.store.advance_approval(step, &self.vault.audit_signer().succeeded([event])).await
    }

    async fn save_all(
        &self,
        reader: &Store,
        cause: impl Fn(&Approval) -> Option<String>,
    ) -> Result<(), Error> {
        let (mut before, mut attempts) = (None, 1);
        loop {
            let rows = reader.approvals(true, before.as_deref(), ROWS_AT_A_TIME).await?;
            let mut is_saved = true;
            for row in &rows {
                // A call that can't be read can't run either.
                if let Ok(approval) = read_with(row, &cause)
                    && approval.state == ApprovalState::Withdrawn
                {
                    is_saved &= self.save(row, &approval).await?;
                }
            }
            if !is_saved && attempts < MAX_ATTEMPTS {
                attempts += 1;
            } else if rows.len() < ROWS_AT_A_TIME {
                return Ok(());
            } else {
                (before, attempts) = (rows.last().map(|row| row.id.clone()), 1);
            }
        }
    }

    fn cause(&self, approval: &Approval) -> Option<String> {
        let Approval { principal, client, key, grant, decisions, .. } = approval;
        // A call that release 0.1 stored names its key only as its client.
        let key = key.as_deref().or_else(|| client.as_deref()?.strip_prefix("key:"));
        let of_approver = || {
            let revoked =
                decisions.iter().find_map(|one| self.revoked(one.key.as_deref(), one.grant.as_deref()))?;
            Some(format!("its approver's {revoked} was revoked"))
        };
        let of_lock = || {
            let caller = Identity { id: principal.clone(), client: client.clone(), ..Identity::default() };
            let configuration = self.snapshots.configuration();
            configuration.inputs.locks.on_caller(&caller).map(|_| "its caller was locked".to_owned())
        };
        let of_caller =
            self.revoked(key, grant.as_deref()).map(|revoked| format!("its {revoked} was revoked"));
        of_caller.or_else(of_approver).or_else(of_lock)
    }

    /// Whichever of the two is revoked, in words.
    fn revoked(&self, key: Option<&str>, grant: Option<&str>) -> Option<String> {
        let key = key.filter(|id| self.api_keys.is_revoked(id)).map(|id| format!("key {id}"));
        key.or_else(|| grant.filter(|id| self.revocations.has_taken_away(id)).map(|id| format!("grant {id}")))
    }
}

fn read_with(row: &ApprovalRow, cause: impl Fn(&Approval) -> Option<String>) -> Result<Approval, Error> {
    let mut approval = Approval::read(row)?;
    if approval.state.is_open()
        && let Some(cause) = cause(&approval)
    {
        (approval.state, approval.withdrawn_because) = (ApprovalState::Withdrawn, Some(cause));
    }
    Ok(approval)
}
