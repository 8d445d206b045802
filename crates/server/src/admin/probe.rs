use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use catalog::Preview;
use control::{Editor, Probe};
use model::Server;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{JsonBody, PathParameter, RawBody};

use super::granted::Granted;
use super::{App, body};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(probe_server)).routes(routes!(preview_server))
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbeRequest {
    /// A tool to call last, as the backend names it. The call needs a role, and is audited.
    pub tool: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
}

/// Try a server layer by layer, and say which one broke
#[utoipa::path(post, path = "/admin/v1/servers/{name}/probe", tag = "servers", params(("name" = model::ServerName, Path)),
    request_body = Option<ProbeRequest>, responses((status = OK, description = "What was tried", body = Probe)))]
async fn probe_server(
    State(app): State<App>,
    Granted(editor): Granted<Editor>,
    PathParameter(name): PathParameter,
    RawBody(ProbeRequest { tool, arguments }): RawBody<ProbeRequest>,
) -> Result<Json<Probe>, Problem> {
    let arguments = arguments.as_deref().map(RawValue::get);
    Ok(Json(app.control.prober.probe(&editor, &name, tool.as_deref(), arguments).await?))
}

/// List the tools that a server would have, and store nothing
#[utoipa::path(post, path = "/admin/v1/preview", tag = "servers", request_body = Server,
    responses((status = OK, description = "Its tools, and what would be skipped", body = Preview)))]
async fn preview_server(
    State(app): State<App>,
    Granted(editor): Granted<Editor>,
    body: Body,
) -> Result<Response, Problem> {
    let checked = |body: JsonBody| body.into::<Server>().and_then(|server| server.check().map(|()| server));
    let preview = app.control.prober.preview(&editor, body::document(&editor, body, checked).await?).await?;
    Ok(body::answer(&editor, || preview).await)
}
