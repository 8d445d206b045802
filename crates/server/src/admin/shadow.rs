use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use control::{Admin, Applied, Enforcement, ShadowEntry};
use model::Interval;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::Query;

use super::granted::Granted;
use super::{App, body};
use crate::page::Page;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_shadow)).routes(routes!(enforce))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ShadowQuery {
    /// How far back to count. 7d by default.
    period: Option<Interval>,
}

/// List the rules and guards in shadow mode, with the calls on which each would have acted
#[utoipa::path(get, path = "/admin/v1/shadow", tag = "guards", params(ShadowQuery),
    responses((status = OK, description = "All of them", body = Page<ShadowEntry>)))]
async fn list_shadow(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(ShadowQuery { period }): Query<ShadowQuery>,
) -> Result<Json<Page<ShadowEntry>>, Problem> {
    let period = period.as_ref().map_or(Duration::from_secs(7 * 86_400), Interval::duration);
    Ok(Json(Page { items: app.control.shadow.report(&admin, period).await?, next_cursor: None }))
}

/// Take a rule or a guard out of shadow mode
#[utoipa::path(post, path = "/admin/v1/shadow/enforce", tag = "guards", request_body = Enforcement,
    responses((status = OK, description = "What changed", body = Applied)))]
async fn enforce(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    body: Body,
) -> Result<Json<Applied>, Problem> {
    let enforcement = body::small(&admin, body).await?;
    Ok(Json(app.control.shadow.enforce(&admin, &app.control.changes, enforcement).await?))
}
