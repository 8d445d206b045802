use model::{ApprovalState, Name};
use pipeline::Approval;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Approver;
use crate::names::Names;

/// A held call, as it stands for whoever reads it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ApprovalView {
    #[serde(flatten)]
    pub approval: Approval,
    /// As they would be forwarded, but for known secrets within strings. Not in lists, and only for a member of one of `roles`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    /// Only with `holds_result`, and as for `arguments`: what the caller would get.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub result: Option<Box<RawValue>>,
    /// True in place of `arguments` if they were erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub arguments_erased: bool,
    /// In quotes if the client chose it.
    pub client_name: Option<String>,
    /// The roles that it still waits for.
    pub missing_roles: Vec<Name>,
    /// If so, the call will not run on these approvals, and is held anew once it has them all.
    pub has_locked_approver: bool,
    /// Whether you made the call.
    pub is_own: bool,
    pub approved_by_you: bool,
    pub may_approve: bool,
    /// Whether you can refuse it, which takes back any approval.
    pub may_refuse: bool,
}

impl Approver {
    pub(super) async fn view(&self, approval: Approval) -> ApprovalView {
        let names = self.names.of(ids_in(&approval)).await;
        self.view_with(&names, approval)
    }

    pub(super) async fn views(&self, approvals: Vec<Approval>) -> Vec<ApprovalView> {
        let names = self.names.of(approvals.iter().flat_map(ids_in)).await;
        approvals.into_iter().map(|approval| self.view_with(&names, approval)).collect()
    }

    fn view_with(&self, names: &Names, mut approval: Approval) -> ApprovalView {
        for decision in &mut approval.decisions {
            (decision.name, decision.email) = names.of_person(&decision.by);
        }
        let (reader, waits) = (&self.caller().principal.id, approval.state == ApprovalState::Pending);
        let is_open = approval.state.is_open();
        ApprovalView {
            arguments: None,
            result: None,
            arguments_erased: false,
            client_name: approval.client.as_deref().and_then(|id| names.get(id)).map(Into::into),
            missing_roles: approval.missing_roles().filter(|_| waits).cloned().collect(),
            has_locked_approver: is_open && approval.has_locked_approver(&self.snapshots.configuration()),
            is_own: approval.principal == *reader,
            approved_by_you: approval
                .decisions
                .iter()
                .any(|decision| decision.approved && decision.by == *reader),
            may_approve: self.roles_to_decide_for(&approval, true).is_ok(),
            may_refuse: self.roles_to_decide_for(&approval, false).is_ok(),
            approval,
        }
    }
}

fn ids_in(approval: &Approval) -> Vec<String> {
    approval.decisions.iter().map(|decision| &decision.by).chain(&approval.client).cloned().collect()
}
