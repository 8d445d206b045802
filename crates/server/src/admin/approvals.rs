use axum::Json;
use axum::extract::State;
use control::{ApprovalView, Approver};
use model::ApprovalState;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{PathParameter, Query, RawBody};

use super::App;
use super::granted::Granted;
use crate::page::{Page, Pager, Paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_approvals))
        .routes(routes!(get_approval))
        .routes(routes!(approve))
        .routes(routes!(refuse))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// A refusal needs one, which the caller is told.
    pub reason: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ApprovalQuery {
    state: Option<ApprovalState>,
    /// True for the calls that may yet run, which are those that are `pending` or `approved`. False for the others.
    open: Option<bool>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

/// List the held calls that your roles decide on, newest first
///
/// An admin sees them all.
#[utoipa::path(get, path = "/admin/v1/approvals", tag = "approvals", params(ApprovalQuery),
    responses((status = OK, description = "A page of them, without their arguments", body = Page<ApprovalView>)))]
async fn list_approvals(
    Granted(approver): Granted<Approver>,
    State(app): State<App>,
    Query(ApprovalQuery { state, open, limit, cursor }): Query<ApprovalQuery>,
) -> Result<Json<Page<ApprovalView>>, Problem> {
    let pager = Pager::new(&app.vault, approver.caller(), "approvals", Paging { limit, cursor })?;
    let in_state = |found: ApprovalState| {
        state.is_none_or(|state| state == found) && open.is_none_or(|open| open == found.is_open())
    };
    let approvals = approver.approvals(in_state, pager.after.clone(), pager.limit + 1).await?;
    Ok(Json(pager.page(approvals, |view| view.approval.id.clone())))
}

/// Read a held call, with its exact arguments
#[utoipa::path(get, path = "/admin/v1/approvals/{id}", tag = "approvals", params(("id" = String, Path)),
    responses((status = OK, description = "It", body = ApprovalView)))]
async fn get_approval(
    Granted(approver): Granted<Approver>,
    PathParameter(id): PathParameter,
) -> Result<Json<ApprovalView>, Problem> {
    Ok(Json(approver.approval(&id).await?))
}

/// Let a held call run once, when its caller makes it again
#[utoipa::path(post, path = "/admin/v1/approvals/{id}/approve", tag = "approvals", params(("id" = String, Path)),
    request_body = Option<Verdict>, responses((status = OK, description = "It, as it now stands", body = ApprovalView)))]
async fn approve(
    Granted(approver): Granted<Approver>,
    PathParameter(id): PathParameter,
    RawBody(verdict): RawBody<Verdict>,
) -> Result<Json<ApprovalView>, Problem> {
    Ok(Json(approver.decide(&id, true, verdict.reason).await?))
}

/// Refuse a held call, or take back an approval that was not used
#[utoipa::path(post, path = "/admin/v1/approvals/{id}/refuse", tag = "approvals", params(("id" = String, Path)),
    request_body = Verdict, responses((status = OK, description = "It, as it now stands", body = ApprovalView)))]
async fn refuse(
    Granted(approver): Granted<Approver>,
    PathParameter(id): PathParameter,
    RawBody(verdict): RawBody<Verdict>,
) -> Result<Json<ApprovalView>, Problem> {
    Ok(Json(approver.decide(&id, false, verdict.reason).await?))
}
