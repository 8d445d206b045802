//! Seeing and deciding held calls.

mod view;

use std::sync::Arc;

use audit::Audit;
use authn::Caller;
use catalog::Snapshots;
use chrono::{SubsecRound, Utc};
use model::{ApprovalState, Item, Mistake, Name};
use pipeline::{Approval, ApprovalDecision, Withdrawals};
use serde_json::json;
use serde_json::value::RawValue;
use store::{ApprovalRow, EncryptedColumn, Store, Transition};
use vault::Vault;

pub use self::view::ApprovalView;
use crate::attempt::Attempt;
use crate::error::{AdminError, check_line};
use crate::names::NameLookup;

const ROWS_AT_A_TIME: usize = 1000;

/// A member of a role that some rule sends calls to, or an admin, who sees what waits but decides nothing.
pub struct Approver {
    pub(crate) attempt: Attempt,
    pub(crate) roles: Vec<Name>,
    pub(crate) is_admin: bool,
    pub(crate) store: Store,
    pub(crate) audit: Audit,
    pub(crate) vault: Arc<Vault>,
    pub(crate) snapshots: Snapshots,
    pub(crate) names: Arc<NameLookup>,
    pub(crate) withdrawals: Arc<Withdrawals>,
}

impl Approver {
    pub fn caller(&self) -> &Caller {
        &self.attempt.caller
    }

    /// Newest first, without their arguments.
    pub async fn approvals(
        &self,
        in_state: impl Fn(ApprovalState) -> bool,
        mut before: Option<String>,
        limit: usize,
    ) -> Result<Vec<ApprovalView>, AdminError> {
        let mut found = Vec::new();
        let only_open = ApprovalState::EACH.iter().all(|state| state.is_open() || !in_state(*state));
        loop {
            let rows = self.store.approvals(only_open, before.as_deref(), ROWS_AT_A_TIME).await?;
            for row in &rows {
                let approval = self.withdrawals.read(row)?;
                let is_wanted = in_state(approval.state) && (self.is_admin || self.is_asked(&approval));
                found.extend(is_wanted.then_some(approval));
            }
            if found.len() >= limit || rows.len() < ROWS_AT_A_TIME {
                found.truncate(limit);
                return Ok(self.views(found).await);
            }
            before = rows.last().map(|row| row.id.clone());
        }
    }

    pub async fn approval(&self, id: &str) -> Result<ApprovalView, AdminError> {
        let (approval, _, encrypted) = self.find(id).await?;
        let mut view = self.view(approval).await;
        view.arguments_erased = encrypted.is_empty();
        if self.is_asked(&view.approval) && !view.arguments_erased {
            let text = audit::for_approver(self.vault.decrypt(EncryptedColumn::Approvals, id, &encrypted)?);
            #[derive(serde::Deserialize)]
            struct WithResult {
                arguments: Box<RawValue>,
                result: Option<Box<RawValue>>,
            }
            let WithResult { arguments, result } = match view.approval.holds_result {
                true => serde_json::from_str(&text),
                false => RawValue::from_string(text).map(|arguments| WithResult { arguments, result: None }),
            }
            .map_err(store::Error::unreadable)?;
            (view.arguments, view.result) = (Some(arguments), result);
        }
        Ok(view)
    }

    /// One refusal settles it. An approval counts for each of its roles that the caller has.
    pub async fn decide(
        &self,
        id: &str,
        approved: bool,
        reason: Option<String>,
    ) -> Result<ApprovalView, AdminError> {
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        check_line("/reason", reason.as_deref())?;
        if !approved && reason.is_none() {
            return Err(Mistake::at("/reason", "say why: the caller is told").into());
        }
        // Each lost race is another's decision, and it takes only so many.
        loop {
            let (mut approval, row, _) = self.find(id).await?;
            let roles = self
                .attempt
                .noting_refusal(&self.audit, self.roles_to_decide_for(&approval, approved))
                .await?;
            let (by, time) = (self.caller().principal.id.clone(), Utc::now().trunc_subsecs(3));
            let mut detail = json!({"approval": id, "caller": approval.principal, "roles": roles});
            // One that is given is kept where it can be erased, and readers find it here too.
            if reason.is_none() {
                detail["reason"] = serde_json::Value::Null;
            }
            let (name, email) = (None, None);
            let (key, grant) = self.withdrawals.credentials_of(&self.caller().principal);
            approval.decisions.push(ApprovalDecision {
                by,
                name,
                email,
                key,
                grant,
                roles,
                approved,
                reason: reason.clone(),
                time,
            });
            approval.state = match (approved, approval.missing_roles().count()) {
                (false, _) => ApprovalState::Refused,
                (true, 0) => ApprovalState::Approved,
                (true, _) => ApprovalState::Pending,
            };
            let mut event =
                self.attempt.event(if approved { "approval.approve" } else { "approval.refuse" }, detail);
            event.server(&approval.server).tool(Item::parse(&approval.server, &approval.tool), None);
            let step = Transition {
                id,
                version: row.version,
                to: approval.state,
                summary: Some(&approval.summary()),
            };
            if self
                .store
                .advance_approval(step, &self.vault.audit_signer().decided(event, reason.as_deref()))
                .await?
            {
                return Ok(self.view(approval).await);
            }
        }
    }

    /// Why the caller can't approve it, if it can't.
    pub fn obstacle(&self, approval: &Approval) -> Option<String> {
        self.roles_to_decide_for(approval, true).err().map(|why| why.to_string())
    }

    fn is_asked(&self, approval: &Approval) -> bool {
        approval.roles.iter().any(|role| self.roles.contains(role))
    }

    async fn find(&self, id: &str) -> Result<(Approval, ApprovalRow, Vec<u8>), AdminError> {
        let missing = || AdminError::NotFound(format!("approval `{id}` for a role of yours"));
        let (row, encrypted) = self.store.approval(id).await?.ok_or_else(missing)?;
        let approval =
            Some(self.withdrawals.read(&row)?).filter(|approval| self.is_admin || self.is_asked(approval));
        Ok((approval.ok_or_else(missing)?, row, encrypted))
    }

    /// An approval that has not been used can still be taken back by a refusal.
    fn roles_to_decide_for(&self, approval: &Approval, approved: bool) -> Result<Vec<Name>, AdminError> {
        if approval.principal == self.caller().principal.id {
            return Err(AdminError::Forbidden("nobody decides on their own call".into()));
        }
        if !self.is_asked(approval) {
            return Err(AdminError::Forbidden(
                "only a member of a role that the call waits for decides on it".into(),
            ));
        }
        let open: Vec<&Name> =
            if approved { approval.missing_roles().collect() } else { approval.roles.iter().collect() };
        let roles: Vec<Name> = open.into_iter().filter(|role| self.roles.contains(role)).cloned().collect();
        match (approval.state, approved) {
            (ApprovalState::Pending, _) if roles.is_empty() => {
                Err(AdminError::Conflict("it is approved already for each role of yours".into()))
            }
            (ApprovalState::Pending, _) | (ApprovalState::Approved, false) => Ok(roles),
            (ApprovalState::Used, _) => {
                Err(AdminError::Conflict("its caller has used the approval already".into()))
            }
            (ApprovalState::Expired, _) => {
                Err(AdminError::Conflict("it has expired, so its caller must make the call again".into()))
            }
            (ApprovalState::Withdrawn, _) => Err(AdminError::Conflict(format!(
                "it was withdrawn when {}, so its caller must make the call again",
                approval.withdrawn_because.as_deref().unwrap_or_default()
            ))),
            (state, _) => Err(AdminError::Conflict(format!("it is {state} already"))),
        }
    }
}
