//! A caller's own connections to backends.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use credentials::Connection;
use model::ServerName;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{JsonBody, PathParameter, Query, read_body};

use super::{Agent, App};
use crate::page::{Page, Pager, Paging};

const MAX_BODY_BYTES: usize = 64 * 1024;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_own_connections))
        .routes(routes!(put_own_connection, delete_own_connection))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OwnSecret {
    /// Your API token at the backend.
    #[schema(format = Password)]
    secret: String,
    /// Only for a server whose `basic` has no `username`.
    username: Option<String>,
}

/// Store your own API token for a server
///
/// Only for a service with its API key, and a server with `user_secret`. It replaces the token that you stored before.
#[utoipa::path(put, path = "/v1/connections/{server}", tag = "connections", params(("server" = ServerName, Path)),
    request_body = OwnSecret,
    responses((status = OK, description = "It is stored, and sent with your calls", body = Connection)))]
async fn put_own_connection(
    Agent(caller, _admission): Agent,
    State(app): State<App>,
    PathParameter(server): PathParameter,
    body: Body,
) -> Result<Json<Connection>, Problem> {
    let body = read_body(body, MAX_BODY_BYTES).await?;
    // A parser's own message could quote the token.
    let OwnSecret { secret, username } =
        JsonBody::parse(&body).ok().and_then(|json| json.into().ok()).ok_or_else(|| {
            Problem::bad_request(
                "The body must be a JSON object with the string `secret`, and at most `username` beside it.",
            )
        })?;
    Ok(Json(app.accounts.store_own_secret(&caller, &server, &secret, username.as_deref()).await?))
}

/// List the servers at which you have connected your own account
#[utoipa::path(get, path = "/v1/connections", tag = "connections", params(Paging),
    responses((status = OK, description = "A page of connections", body = Page<Connection>)))]
async fn list_own_connections(
    Agent(caller, _admission): Agent,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Connection>>, Problem> {
    let pager = Pager::<String>::new(&app.vault, &caller, "connections", paging)?;
    let connections = app.accounts.own_connections(&caller, pager.after.as_deref(), pager.limit + 1).await?;
    Ok(Json(pager.page(connections, |connection| connection.id.clone())))
}

/// Disconnect your account at a server
#[utoipa::path(delete, path = "/v1/connections/{server}", tag = "connections", params(("server" = ServerName, Path)),
    responses((status = NO_CONTENT, description = "The gateway has forgotten its tokens")))]
async fn delete_own_connection(
    Agent(caller, _admission): Agent,
    State(app): State<App>,
    PathParameter(server): PathParameter,
) -> Result<StatusCode, Problem> {
    match app.accounts.disconnect_own(&caller, &server).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => {
            Err(Problem::new(StatusCode::NOT_FOUND, format_args!("You have no connection to `{server}`.")))
        }
    }
}
