use axum::Json;
use axum::extract::State;
use axum::response::Response;
use control::{Admin, Explanation, Question, Reach};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{Query, RawBody};

use super::granted::Granted;
use super::{App, body};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(explain)).routes(routes!(who_can))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ToolQuery {
    /// Left out for a skill.
    #[serde(default)]
    server: String,
    /// As rules name it.
    tool: String,
}

/// Say what a call would get, and by which rule
#[utoipa::path(post, path = "/admin/v1/explain", tag = "roles", request_body = Question,
    responses((status = OK, description = "The decision", body = Explanation)))]
async fn explain(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    RawBody(question): RawBody<Question>,
) -> Result<Json<Explanation>, Problem> {
    Ok(Json(app.control.explainer.explain(&admin, &question).await?))
}

/// Say who can reach a tool
#[utoipa::path(get, path = "/admin/v1/who-can", tag = "roles", params(ToolQuery),
    responses((status = OK, description = "Who, and the rules", body = Reach)))]
async fn who_can(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    Query(query): Query<ToolQuery>,
) -> Result<Response, Problem> {
    let reach = app.control.explainer.who_can(&admin, &query.server, &query.tool).await?;
    Ok(body::answer(&admin, || reach).await)
}
