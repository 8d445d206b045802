//! Held calls, and deciding on them.

use askama::Template;
use axum::http::StatusCode;
use control::{AdminError, ApprovalView, Approver};
use model::{ApprovalState, Name};
use uuid::Uuid;
use web::Problem;

use super::{Reply, Visit};
use crate::{Fields, show};

const ON_A_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Inbox {
    calls: Vec<ApprovalView>,
    /// Whether those that can no longer run are listed too.
    shows_all: bool,
    /// The id to go on from.
    older: Option<String>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct HeldCall<'a> {
    held: ApprovalView,
    /// Why the reader can't approve it.
    obstacle: Option<String>,
    form: &'a Fields,
}

/// For someone who may not see the call, such as its own caller. It is the same whether there is one or not.
#[derive(Template)]
#[template(path = "approval_elsewhere.html")]
struct ForAnother {
    link: String,
}

impl HeldCall<'_> {
    /// Each rule's place in words, with what it says.
    fn rules(&self) -> Vec<String> {
        let in_words = |label: &str| {
            if let Some(guard) = label.strip_prefix("guard:") {
                return Some(format!("The guard `{}`", guard.split(' ').next()?));
            }
            let (place, pattern) = label.split_once(" require_approval ")?;
            let (role, number) = place.split_once('#')?;
            Some(format!("Rule {number} of the role `{role}`, for `{pattern}`"))
        };
        self.held
            .approval
            .rules
            .iter()
            .map(|label| in_words(label).unwrap_or_else(|| label.clone()))
            .collect()
    }
}

pub(super) async fn inbox(visit: Visit) -> Reply {
    let shows_all = visit.form.get("show") == "all";
    let before =
        visit.form.given("before").and_then(|id| Uuid::try_parse(id).ok()).map(|id| id.simple().to_string());
    let in_state = |state: ApprovalState| shows_all || state.is_open();
    let mut calls = visit.approver().await?.approvals(in_state, before, ON_A_PAGE + 1).await?;
    let older = (calls.len() > ON_A_PAGE).then(|| calls[ON_A_PAGE - 1].approval.id.clone());
    calls.truncate(ON_A_PAGE);
    visit.show(&Inbox { calls, shows_all, older })
}

pub(super) async fn held_call(visit: Visit) -> Reply {
    match visit.approver().await {
        Ok(approver) => show(&visit, &approver).await,
        Err(refusal) => for_another(&visit, refusal.status()),
    }
}

pub(super) async fn decide(mut visit: Visit) -> Reply {
    let (approver, is_approved) = (visit.approver().await?, visit.form.get("decision") == "approve");
    let decided =
        approver.decide(&id(&visit)?, is_approved, visit.form.given("reason").map(Into::into)).await;
    let Some(held) = visit.note(decided) else {
        return show(&visit, &approver).await.map(crate::kept_pages::unkept);
    };
    let said = match held.approval.state {
        ApprovalState::Refused => "Refused. Its caller is told your reason.".into(),
        _ if held.has_locked_approver => {
            "Your approval is noted, but another approver has been locked.".into()
        }
        ApprovalState::Approved if held.approval.holds_result => {
            "Approved. Its caller gets the result when it makes the call again.".into()
        }
        ApprovalState::Approved => "Approved. The call runs when its caller makes it again.".into(),
        _ => {
            let roles = Vec::from_iter(held.missing_roles.iter().map(Name::as_str));
            format!("Approved for your roles. It still waits for {}.", roles.join(" and "))
        }
    };
    visit.done(&visit.frame.path, said)
}

async fn show(visit: &Visit, approver: &Approver) -> Reply {
    let held = match approver.approval(&id(visit)?).await {
        Err(AdminError::NotFound(_)) => return for_another(visit, StatusCode::NOT_FOUND),
        found => found?,
    };
    visit.show(&HeldCall { obstacle: approver.obstacle(&held.approval), held, form: &visit.form })
}

fn for_another(visit: &Visit, status: StatusCode) -> Reply {
    visit.show_as(
        status,
        &ForAnother {
            link: format!(
                "{}/console/approvals/{}",
                visit.app.ingress.admin_url.as_ref().unwrap_or(&visit.app.ingress.public_url),
                id(visit)?
            ),
        },
    )
}

fn id(visit: &Visit) -> Result<String, Problem> {
    let id = Uuid::try_parse(visit.parameter("id")).map(|id| id.simple().to_string());
    id.map_err(|_| Problem::new(StatusCode::NOT_FOUND, "That is no approval's link."))
}
