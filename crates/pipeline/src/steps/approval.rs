//! Calls that wait for a person: holding one, and letting it run once when it comes again.

mod announce;
mod held_call;
mod held_result;
mod redeemed;
mod withdrawals;

use std::borrow::Cow;
use std::sync::Arc;

use audit::Event;
use catalog::Snapshots;
use chrono::{SubsecRound, Utc};
use guards::Objection;
use model::digest::of_parts;
use model::{ApprovalSettings, ApprovalState, CallError, ErrorKind, Name, Remedy, WebUrl};
use policy::{Permit, Rule};
use protocol::json::canonical;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{ApprovalRow, AuditBatch, EncryptedColumn, Store, Transition};
use tokio::sync::Notify;
use uuid::Uuid;
use vault::Vault;

pub use self::held_call::{Approval, ApprovalDecision};
pub(crate) use self::held_result::HeldResult;
pub(crate) use self::redeemed::Redeemed;
pub use self::withdrawals::Withdrawals;
use crate::refusal::remark;
use crate::request::Request;
use crate::steps::find::Subject;
use crate::steps::history::Histories;
use crate::steps::inspect::Masked;

/// Nobody can review more.
const MAX_ARGUMENTS_BYTES: usize = 1024 * 1024;
const MAX_PENDING_OF_A_PRINCIPAL: i64 = 100;
/// Each lost race means that another request moved the approval on, and it has few steps.
const MAX_ATTEMPTS: usize = 10;

/// An approval that a call has used. If the server asks a question, it travels encrypted for the next round, and
/// its version lets that round run once too.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ticket {
    id: String,
    fingerprint: String,
    version: i64,
    approvers: Vec<String>,
    is_first_round: bool,
}

/// A call that the rules allow.
#[derive(Clone, Copy)]
pub(crate) struct HeldCall<'a> {
    pub request: &'a Request<'a>,
    pub subject: &'a Subject<'a>,
    pub permit: &'a Permit<'a>,
    pub masked: Option<&'a Masked>,
}

impl HeldCall<'_> {
    /// The item's name as anyone may see it, and the JSON that only its approvers may. What a guard found in a URI is among the latter.
    fn shown(&self) -> (Cow<'_, str>, Cow<'_, str>) {
        let name = self.subject.item().name;
        match self.masked.and_then(|masked| masked.hidden_uri(self.subject)) {
            Some(hidden) => (hidden.into(), json!({"uri": secrets::redact(name)}).to_string().into()),
            None => (name.into(), self.permit.arguments().text().into()),
        }
    }
}

pub struct Approvals {
    store: Store,
    vault: Arc<Vault>,
    snapshots: Snapshots,
    withdrawals: Arc<Withdrawals>,
    histories: Arc<Histories>,
    settings: ApprovalSettings,
    /// Where approvers open the links.
    console_url: WebUrl,
    /// Signals that a call was held.
    held: Arc<Notify>,
}

impl Approvals {
    pub fn new(
        store: Store,
        vault: Arc<Vault>,
        snapshots: Snapshots,
        withdrawals: Arc<Withdrawals>,
        histories: Arc<Histories>,
        settings: ApprovalSettings,
        console_url: WebUrl,
    ) -> Self {
        Self { store, vault, snapshots, withdrawals, histories, settings, console_url, held: Arc::default() }
    }

    /// Gives the approval that the call spends, if it needs one. One that needs it and has none yet is held. If the approval is
    /// for the same call's earlier result, that result comes with it.
    pub(crate) async fn redeem(
        &self,
        call: HeldCall<'_>,
        from_last_round: Option<Ticket>,
        event: &mut Event,
    ) -> Result<(Option<Redeemed>, Option<Box<HeldResult>>), CallError> {
        if call.masked.is_some_and(|masked| masked.watch.may_hold_result())
            && let Some((approval, result)) = Box::pin(self.release_result(call, event)).await?
        {
            return Ok((Some(approval), Some(result.into())));
        }
        if !call.request.method.may_ask() || call.permit.approvals().is_empty() {
            return Ok((None, None));
        }
        Ok((Some(Box::pin(self.redeem_or_hold(call, from_last_round, event)).await?), None))
    }

    async fn redeem_or_hold(
        &self,
        held: HeldCall<'_>,
        from_last_round: Option<Ticket>,
        event: &mut Event,
    ) -> Result<Redeemed, CallError> {
        let HeldCall { request, subject, permit, masked } = held;
        let holds = masked.map_or(&[][..], |masked| &masked.holds);
        let (rule, arguments) = (permit.approvals()[0], permit.arguments().text());
        event.rule(Some(&*rule.label));
        if arguments.len() > MAX_ARGUMENTS_BYTES {
            return Err(CallError::invalid_arguments(format!(
                "a call that needs approval may have at most {MAX_ARGUMENTS_BYTES} bytes of them"
            )));
        }
        let caller = &request.caller.principal;
        let (name, content) = held.shown();
        let mut wanted = self.request_for(Uuid::now_v7(), held, &name, permit.approvals(), holds);
        let call = json!([
            wanted.principal,
            wanted.server,
            request.method.as_str(),
            subject.item().to_string(),
            wanted.definition_hash,
            wanted.roles,
            subject.catalog.server.definition().map(model::Server::destination)
        ]);
        let fingerprint = hex::encode(of_parts(&[&call.to_string(), &canonical(arguments)]));

        let mut ticket = from_last_round.filter(|ticket| ticket.fingerprint == fingerprint);
        let unchecked = |why| format!(", since the policy's condition could not be checked ({why})");
        let why = permit.unchecked().map_or_else(|| remark(Some(rule)), unchecked);
        for _ in 0..MAX_ATTEMPTS {
            if let Some(redeemed) = self.spend(&fingerprint, ticket.take(), &why, event).await? {
                return Ok(redeemed);
            }
            wanted.history = self.histories.causes(caller, permit.approvals()).await.map_err(outage)?;
            self.hold(&wanted, &fingerprint, &content).await?;
            event.never_counted();
        }
        Err(contention())
    }

    /// `None` if no approval is open for it. One that waits or was refused is the error, and `why` ends that one's first sentence.
    async fn spend(
        &self,
        fingerprint: &str,
        mut ticket: Option<Ticket>,
        why: &str,
        event: &mut Event,
    ) -> Result<Option<Redeemed>, CallError> {
        let store = &self.store;
        for _ in 0..MAX_ATTEMPTS {
            if let Some(ticket) = ticket.take()
                && let Some(redeemed) = Redeemed::spend(store.clone(), ticket).await.map_err(outage)?
            {
                event.approvers(&redeemed.ticket.approvers).detail(&json!({"approval": redeemed.ticket.id}));
                return Ok(Some(redeemed));
            }
            let Some(row) = store.open_approval(fingerprint).await.map_err(outage)? else { return Ok(None) };
            let approval = self.withdrawals.read(&row).map_err(outage)?;
            event.detail(&json!({"approval": approval.id}));
            match approval.state {
                ApprovalState::Pending => return Err(approval.awaited(why)),
                ApprovalState::Refused => return Err(approval.refusal()),
                ApprovalState::Approved if approval.has_locked_approver(&self.snapshots.configuration()) => {
                    advance(store, &row.id, row.version, ApprovalState::Expired).await.map_err(outage)?;
                }
                ApprovalState::Approved => {
                    let approvers = approval.decisions.into_iter().map(|decision| decision.by).collect();
                    ticket = Some(Ticket {
                        id: row.id,
                        fingerprint: row.fingerprint,
                        version: row.version,
                        approvers,
                        is_first_round: true,
                    });
                }
                ApprovalState::Withdrawn => {
                    _ = self.withdrawals.save(&row, &approval).await.map_err(outage)?
                }
                state => _ = advance(store, &row.id, row.version, state).await.map_err(outage)?,
            }
        }
        Err(contention())
    }

    fn request_for(
        &self,
        id: Uuid,
        HeldCall { request, subject, .. }: HeldCall<'_>,
        name: &str,
        rules: &[&Rule],
        holds: &[Objection],
    ) -> Approval {
        let caller = &request.caller.principal;
        let (key, grant) = self.withdrawals.credentials_of(caller);
        let mut roles: Vec<Name> = rules.iter().filter_map(|rule| rule.by.clone()).collect();
        roles.sort();
        roles.dedup();
        let mut labels = Vec::from_iter(rules.iter().map(|rule| rule.label.to_string()));
        labels.dedup();
        let (id, created_at) = (id.simple().to_string(), Utc::now().trunc_subsecs(3));
        Approval {
            link: format!("{}/console/approvals/{id}", self.console_url.without_trailing_slash()),
            id,
            state: ApprovalState::Pending,
            principal: caller.id.clone(),
            name: caller.name.clone(),
            email: caller.email.clone(),
            client: caller.client.clone(),
            key,
            grant,
            server: subject.catalog.name().to_owned(),
            tool: subject.item().kind.named(&secrets::redact(name)).to_string(),
            definition_hash: subject
                .catalog
                .items
                .find(subject.item())
                .map(|offered| hex::encode(offered.hash())),
            roles,
            rules: labels,
            findings: holds.iter().map(|objection| objection.said.clone()).collect(),
            history: Vec::new(),
            holds_result: false,
            decisions: Vec::new(),
            withdrawn_because: None,
            created_at,
            expires_at: created_at + self.settings.lifetime(),
        }
    }

    /// False, with nothing done, if another request for the same call came first.
    async fn hold(&self, approval: &Approval, fingerprint: &str, arguments: &str) -> Result<bool, CallError> {
        let (store, principal) = (&self.store, approval.principal.replace('\0', "\u{fffd}"));
        if store.count_pending_approvals(&principal).await.map_err(outage)? >= MAX_PENDING_OF_A_PRINCIPAL {
            let reason =
                format!("{MAX_PENDING_OF_A_PRINCIPAL} calls wait for approval already, which is the limit");
            let message = format!(
                "This call needs approval, but {reason}. The tool did not run; retry once some are decided."
            );
            return Err(CallError::new(ErrorKind::RateLimited, message, reason));
        }
        let row = ApprovalRow {
            id: approval.id.clone(),
            fingerprint: fingerprint.to_owned(),
            principal,
            state: approval.state.to_string(),
            version: 0,
            summary: approval.summary(),
            expires_at: approval.expires_at,
        };
        let encrypted = self.vault.encrypt(EncryptedColumn::Approvals, &row.id, &arguments);
        let announce_at = self.settings.webhook.url.as_ref().map(|_| approval.created_at);
        let is_added = store.add_approval(&row, &encrypted, announce_at).await.map_err(outage)?;
        self.held.notify_one();
        Ok(is_added)
    }
}

/// False if another request moved it on first.
async fn advance(store: &Store, id: &str, version: i64, to: ApprovalState) -> Result<bool, store::Error> {
    store.advance_approval(Transition { id, version, to, summary: None }, &AuditBatch::default()).await
}

impl Ticket {
    /// Erasing a call changes its approval's fingerprint, which voids the ticket.
    fn key(&self) -> (&str, &str) {
        (&self.id, &self.fingerprint)
    }
}

impl Approval {
    fn awaited(&self, remark: &str) -> CallError {
        let roles = self.missing_roles().map(|role| format!("`{role}`")).collect::<Vec<_>>().join(" and ");
        let found = Some(self.findings.join(", and ")).filter(|found| !found.is_empty());
        let found = found.map(|found| format!(", since {found}")).unwrap_or_default();
        let (what, outcome, gain) = match self.holds_result {
            true => (
                "This call's result",
                "The tool ran, and will not run again while its result waits.",
                " to get it",
            ),
            false => ("This call", "The tool did not run.", ""),
        };
        // The link comes last, so that no word or full stop is taken for a part of it.
        let message = format!(
            "{what} waits for approval by {roles}{found}{remark}. {outcome} Once it is approved, make the same \
             call with the same arguments{gain}, before {}. Give the user this link to pass on: {}",
            self.expires_at.format("%FT%TZ"),
            self.link,
        );
        let reason = format!("{} waits for {roles}", if self.holds_result { "its result" } else { "it" });
        let error = CallError::new(ErrorKind::ApprovalRequired, message, reason);
        error.with_remedy(Remedy::Approve { id: self.id.clone(), link: self.link.clone() })
    }

    fn refusal(&self) -> CallError {
        let last = self.decisions.last();
        let why =
            last.and_then(|decision| decision.reason.as_deref()).unwrap_or_default().trim_end_matches('.');
        let message = match self.holds_result {
            true => format!(
                "An approver refused this call's result: {why}. The tool ran once, and retrying will not help."
            ),
            false => format!(
                "An approver refused this call: {why}. The tool did not run, and retrying will not help."
            ),
        };
        CallError::new(
            ErrorKind::Denied,
            message,
            format!("{} refused it", last.map_or("", |decision| &decision.by)),
        )
    }
}

fn contention() -> CallError {
    CallError::unavailable("Too many requests are making this same call", "its approval kept changing")
}

fn outage(error: store::Error) -> CallError {
    CallError::unavailable("This call needs approval, which can't be looked up now", error.to_string())
}
