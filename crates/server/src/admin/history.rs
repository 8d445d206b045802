use axum::Json;
use axum::extract::State;
use control::Admin;
use model::Reading;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::Query;

use super::App;
use super::granted::Granted;
use crate::page::Page;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_history, clear_history))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    /// Such as user:corp/00u1ab or service:ci-bot.
    principal: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cleared {
    /// How many entries the history had.
    pub cleared: u64,
}

/// List the labels in a principal's history, with the calls that gave them
#[utoipa::path(get, path = "/admin/v1/history", tag = "guards", params(HistoryQuery),
    responses((status = OK, description = "All of them, newest first", body = Page<Reading>)))]
async fn list_history(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(HistoryQuery { principal }): Query<HistoryQuery>,
) -> Result<Json<Page<Reading>>, Problem> {
    Ok(Json(Page { items: app.control.history.of(&admin, &principal).await?, next_cursor: None }))
}

/// Clear another principal's history
#[utoipa::path(delete, path = "/admin/v1/history", tag = "guards", params(HistoryQuery),
    responses((status = OK, description = "It is empty", body = Cleared)))]
async fn clear_history(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(HistoryQuery { principal }): Query<HistoryQuery>,
) -> Result<Json<Cleared>, Problem> {
    Ok(Json(Cleared { cleared: app.control.history.clear_for(&admin, &principal).await? }))
}
