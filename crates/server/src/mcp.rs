//! The MCP door: Streamable HTTP, for clients of both eras.

mod methods;

use axum::extract::{Request, State};
use axum::http::header::{ALLOW, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use gateway::{Caller, Scope};
use identity::Audience;
use model::{Door, ServerName};
use protocol::{Message, RpcError};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{PathParameter, read_body};
use crate::problem::Problem;
use crate::{App, authenticate};

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(post_mcp, get_mcp, delete_mcp)).routes(routes!(
        post_server_mcp,
        get_server_mcp,
        delete_server_mcp
    ))
}

/// Declares one method of an MCP endpoint. All of them lead to [`serve`].
macro_rules! endpoint {
    ($method:ident, $all:ident, $one:ident, $summary:literal, $($description:tt)*) => {
        #[utoipa::path($method, path = "/mcp", tag = "mcp", summary = $summary, $($description)*)]
        async fn $all(State(app): State<App>, request: Request) -> Result<Response, Problem> {
            serve(&app, Scope::All, request).await
        }

        #[utoipa::path($method, path = "/mcp/servers/{name}", tag = "mcp", summary = $summary,
            params(("name" = ServerName, Path)), $($description)*)]
        async fn $one(State(app): State<App>, PathParameter(name): PathParameter, request: Request) -> Result<Response, Problem> {
            let name = ServerName::try_from(name).map_err(|why| Problem::new(StatusCode::NOT_FOUND, why))?;
            serve(&app, Scope::Server(name.as_str()), request).await
        }
    };
}

endpoint!(
    post,
    post_mcp,
    post_server_mcp,
    "Send one MCP message",
    request_body = Object,
    responses(
        (status = OK, description = "The JSON-RPC response", body = Object),
        (status = ACCEPTED, description = "A notification or a response was taken"),
        (
            status = BAD_REQUEST,
            description = "The message is malformed",
            content((Object = "application/json"), (Problem = "application/problem+json"))
        ),
        (
            status = NOT_FOUND,
            description = "The method or the session is unknown",
            content((Object = "application/json"), (Problem = "application/problem+json"))
        ),
    )
);
endpoint!(get, get_mcp, get_server_mcp, "Always 405: there is no standing event stream",);
endpoint!(
    delete,
    delete_mcp,
    delete_server_mcp,
    "Always 405: a session holds nothing, and expires by itself",
);

/// One HTTP request from a verified caller.
struct Exchange<'a> {
    app: &'a App,
    caller: Caller,
    scope: Scope<'a>,
    http: Parts,
}

async fn serve(app: &App, scope: Scope<'_>, request: Request) -> Result<Response, Problem> {
    let (http, body) = request.into_parts();
    let audience = match scope {
        Scope::All => Audience::AllTools,
        Scope::Server(name) => Audience::Server(name),
    };
    let caller = authenticate::caller(app, &http, audience, Door::Mcp).await?;
    if http.method != Method::POST {
        let refusal = Problem::new(StatusCode::METHOD_NOT_ALLOWED, "Send MCP messages with POST.");
        return Err(refusal.with_header(ALLOW, HeaderValue::from_static("POST")));
    }
    let media_type = http.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Send `Content-Type: application/json`.",
        ));
    }
    let body = read_body(body, app.max_request_bytes).await?;
    match Message::parse(&body) {
        Ok(Message::Request(request)) => Exchange { app, caller, scope, http }.answer(&request).await,
        Ok(Message::Notification { .. } | Message::Response(_)) => Ok(StatusCode::ACCEPTED.into_response()),
        Err(error) => Ok(refuse(&error, None)),
    }
}

fn reply(status: StatusCode, json: String) -> Response {
    (status, [(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response()
}

fn refuse(error: &RpcError, id: Option<&str>) -> Response {
    reply(error.http_status(), error.response(id))
}
