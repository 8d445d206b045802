use axum::Json;
use axum::extract::State;
use control::Admin;
use discovery::ContextReport;
use model::Period;
use serde::{Deserialize, Serialize};
use supervisor::TaskStatus;
use telemetry::Overview;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::extract::Query;
use web::{LoadReport, Problem};

use super::App;
use super::granted::Granted;
use crate::page::Page;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(context_report))
        .routes(routes!(overview))
        .routes(routes!(load))
        .routes(routes!(list_tasks))
        .routes(routes!(list_warnings))
}

/// What `/mcp` and each profile cost in tokens, what was saved, and how search is ranked
#[utoipa::path(get, path = "/admin/v1/context", tag = "profiles",
    responses((status = OK, description = "The report", body = ContextReport)))]
async fn context_report(State(app): State<App>, Granted(admin): Granted<Admin>) -> Json<ContextReport> {
    Json(app.control.reports.context_report(&admin).await)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OverviewQuery {
    /// 24h by default.
    period: Option<Period>,
}

/// Calls, errors, refusals, latency and tokens saved over time, and the busiest tools and callers
#[utoipa::path(get, path = "/admin/v1/overview", tag = "servers", params(OverviewQuery),
    responses((status = OK, description = "The figures", body = Overview)))]
async fn overview(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    Query(query): Query<OverviewQuery>,
) -> Result<Json<Overview>, Problem> {
    Ok(Json(app.control.reports.overview(&admin, query.period.unwrap_or_default()).await?))
}

/// How full the replica that answers is, and which callers have run into their share
#[utoipa::path(get, path = "/admin/v1/load", tag = "operations",
    responses((status = OK, description = "The report", body = LoadReport)))]
async fn load(State(app): State<App>, _: Granted<Admin>) -> Json<LoadReport> {
    Json(app.ingress.load.report())
}

/// The background work of the replica that answers, and whether any of it has crashed
#[utoipa::path(get, path = "/admin/v1/tasks", tag = "operations",
    responses((status = OK, description = "By name", body = Page<TaskStatus>)))]
async fn list_tasks(State(app): State<App>, Granted(admin): Granted<Admin>) -> Json<Page<TaskStatus>> {
    Json(Page { items: app.control.reports.tasks(&admin), next_cursor: None })
}

#[derive(Serialize, ToSchema)]
struct Warning {
    message: String,
}

/// The `deny` rules, approval rules, guards and limits in force that match nothing
#[utoipa::path(get, path = "/admin/v1/warnings", tag = "operations",
    responses((status = OK, description = "By resource", body = Page<Warning>)))]
async fn list_warnings(State(app): State<App>, Granted(admin): Granted<Admin>) -> Json<Page<Warning>> {
    let items = app.control.reports.warnings(&admin).await.into_iter().map(|message| Warning { message });
    Json(Page { items: items.collect(), next_cursor: None })
}
