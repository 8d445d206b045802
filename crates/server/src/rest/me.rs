//! Who a token stands for. An agent's and an admin's are never the same, so each has its route.

use authn::Audience;
use axum::Json;
use axum::extract::State;
use axum::http::request::Parts;
use discovery::Introduction;
use model::Door;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;

use super::{Agent, App};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(introduce_agent)).routes(routes!(introduce_admin))
}

/// See who you are, and your roles
#[utoipa::path(get, path = "/v1/me", tag = "roles",
    responses((status = OK, description = "You", body = Introduction)))]
async fn introduce_agent(Agent(caller, _admission): Agent, State(app): State<App>) -> Json<Introduction> {
    Json(app.directory.introduce(&caller))
}

/// See who you are, with a token for the admin API. It needs no grant
#[utoipa::path(get, path = "/admin/v1/me", tag = "roles",
    responses((status = OK, description = "You", body = Introduction)))]
async fn introduce_admin(State(app): State<App>, request: Parts) -> Result<Json<Introduction>, Problem> {
    Ok(Json(app.directory.introduce(&app.ingress.caller(&request, Audience::Admin, Door::Admin).await?)))
}
