//! A result that a guard holds. The tool has run, so the result is stored, and the same call fetches it once it is approved.

use std::collections::BTreeSet;

use audit::Event;
use guards::Objection;
use model::digest::of_parts;
use model::{CallError, ErrorKind};
use protocol::json::{ObjectWriter, RawObject, canonical};
use serde_json::json;
use store::EncryptedColumn;
use uuid::Uuid;

use super::{Approvals, HeldCall, MAX_ARGUMENTS_BYTES, Redeemed, outage};
use crate::refusal::remark;
use crate::steps::admitted::Admitted;
use crate::steps::history::Source;

pub(crate) struct HeldResult {
    pub json: String,
    /// Why it has placeholders, if it has.
    pub masks: Option<String>,
    /// What it adds to the history of whoever fetches it.
    pub labels: BTreeSet<Source>,
}

impl HeldResult {
    /// What is encrypted with its approval.
    fn write(&self, arguments: &str) -> String {
        let mut content = ObjectWriter::new();
        content.raw("arguments", arguments).raw("result", &self.json);
        content
            .raw("masks", &json!(self.masks).to_string())
            .raw("labels", &json!(self.labels).to_string())
            .finish()
    }

    fn read(content: &str) -> Option<Self> {
        let content = RawObject::parse(content).ok()?;
        Some(Self {
            json: content.get("result")?.into(),
            masks: content.string("masks").map(Into::into),
            labels: serde_json::from_str(content.get("labels")?).ok()?,
        })
    }
}

impl Approvals {
    /// Gives what the caller is told. The approval has the id of the call's record, so that erasing one erases the other.
    pub(crate) async fn hold_result(
        &self,
        admitted: &Admitted<'_>,
        record: Uuid,
        holds: &[Objection],
        result: &HeldResult,
    ) -> CallError {
        let Admitted { request, subject, permit, masked, .. } = admitted;
        let call = HeldCall { request, subject, permit, masked: *masked };
        let (name, arguments) = call.shown();
        let rules = Vec::from_iter(holds.iter().map(|objection| &objection.guard.rule));
        let mut approval = self.request_for(record, call, &name, &rules, holds);
        approval.holds_result = true;
        let content = result.write(&arguments);
        let obstacle = match content.len() > MAX_ARGUMENTS_BYTES {
            true => format!(
                "with its arguments it is over the limit of {MAX_ARGUMENTS_BYTES} bytes that a person can be shown"
            ),
            false => match self.hold(&approval, &fingerprint(call), &content).await {
                Ok(true) => return approval.awaited(&remark(rules.first().copied())),
                Ok(false) => "another result of the same call waits already".into(),
                Err(error) if error.kind == ErrorKind::RateLimited => error.reason,
                Err(_) => "it can't be stored now".into(),
            },
        };
        let reason =
            format!("since {}, and it can't wait for approval: {obstacle}", approval.findings.join(", and "));
        let outcome = "The tool ran, so calling it again repeats its effects.";
        CallError::new(
            ErrorKind::Denied,
            format!("Blocked the result, {reason}. {outcome}"),
            format!("blocked the result, {reason}"),
        )
    }

    /// `None` if no result of this call is held.
    pub(super) async fn release_result(
        &self,
        call: HeldCall<'_>,
        event: &mut Event,
    ) -> Result<Option<(Redeemed, HeldResult)>, CallError> {
        let Some(redeemed) = self.spend(&fingerprint(call), None, "", event).await? else { return Ok(None) };
        let id = &redeemed.ticket.id;
        let (_, encrypted) = self.store.approval(id).await.map_err(outage)?.ok_or_else(gone)?;
        let content: String =
            self.vault.decrypt(EncryptedColumn::Approvals, id, &encrypted).map_err(|_| gone())?;
        Ok(Some((redeemed, HeldResult::read(&content).ok_or_else(gone)?)))
    }
}

fn fingerprint(HeldCall { request, subject, permit, .. }: HeldCall<'_>) -> String {
    let (item, arguments) = (subject.item().to_string(), canonical(permit.arguments().text()));
    let (caller, task) = (&request.caller.principal.id, subject.task_id.as_deref().unwrap_or_default());
    hex::encode(of_parts(&[
        "result",
        caller,
        subject.catalog.name(),
        request.method.as_str(),
        &item,
        task,
        &arguments,
    ]))
}

fn gone() -> CallError {
    CallError::unavailable(
        "The approved result can't be read",
        "the held result was erased or can't be decrypted",
    )
}
