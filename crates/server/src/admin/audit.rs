use axum::Json;
use axum::extract::State;
use chrono::{DateTime, Utc};
use gateway::Auditor;
use model::{AuditKind, AuditRecord, Outcome};
use serde::Deserialize;
use store::AuditFilter;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::authenticate::Granted;
use crate::extract::Query;
use crate::page::{Page, Pager, Paging};
use crate::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(query_audit))
}

// A mistyped filter is refused: ignoring it would answer a different question.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    /// Such as `user:corp/00u1ab` or `service:ci-bot`.
    principal: Option<String>,
    server: Option<String>,
    /// As its backend names it.
    tool: Option<String>,
    outcome: Option<Outcome>,
    kind: Option<AuditKind>,
    /// At or after this time.
    #[param(format = DateTime)]
    since: Option<String>,
    /// Before this time.
    #[param(format = DateTime)]
    until: Option<String>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

/// Query the audit trail, newest first
///
/// Needs the `audit` grant.
#[utoipa::path(get, path = "/admin/v1/audit", tag = "audit", params(AuditQuery),
    responses((status = OK, description = "A page of records", body = Page<AuditRecord>)))]
async fn query_audit(
    Granted(auditor): Granted<Auditor>,
    State(app): State<App>,
    Query(query): Query<AuditQuery>,
) -> Result<Json<Page<AuditRecord>>, Problem> {
    let AuditQuery { principal, server, tool, outcome, kind, since, until, limit, cursor } = query;
    let pager = Pager::new(&app, &auditor.caller, "audit", Paging { limit, cursor })?;
    let (since, until) = (time("since", since)?, time("until", until)?);
    let filter = AuditFilter { principal, server, tool, outcome, kind, since, until, before: pager.after };
    let records = auditor.records(&filter, pager.limit + 1).await?;
    Ok(Json(pager.page(records, |record| record.id)))
}

fn time(name: &str, text: Option<String>) -> Result<Option<DateTime<Utc>>, Problem> {
    let parsed = text.map(|text| text.parse()).transpose();
    parsed.map_err(|_| {
        Problem::bad_request(format_args!(
            "`{name}` must be a time such as 2026-01-31T09:00:00Z; write `+` as %2B."
        ))
    })
}
