//! What a server's owner and its reviewers see of it.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use control::{Admin, Editor, Pin, Review, Usage};
use model::{Interval, ServerName};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{JsonBody, PathParameter, Query};

use super::granted::Granted;
use super::{App, body};
use crate::page::{Page, Pager, Paging};

const DEFAULT_PERIOD: Duration = Duration::from_secs(86_400);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(review_server))
        .routes(routes!(accept_server))
        .routes(routes!(server_history))
        .routes(routes!(server_usage))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptRequest {
    /// Of some or all of the items of a review.
    pub hashes: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct UsageQuery {
    /// How far back: 24h by default.
    period: Option<Interval>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

/// See what waits for an admin: a publisher's server, and new or changed definitions
#[utoipa::path(get, path = "/admin/v1/servers/{name}/review", tag = "servers", params(("name" = ServerName, Path)),
    responses((status = OK, description = "Each item, with its diff", body = Review)))]
async fn review_server(
    State(app): State<App>,
    Granted(editor): Granted<Editor>,
    PathParameter(name): PathParameter,
) -> Result<Response, Problem> {
    let review = app.control.reviews.review(&editor, &name).await?;
    Ok(body::answer(&editor, || review).await)
}

/// Accept exactly what was reviewed
///
/// If any of it has changed since, the answer is 409 and nothing is accepted.
#[utoipa::path(post, path = "/admin/v1/servers/{name}/accept", tag = "servers", params(("name" = ServerName, Path)),
    request_body = AcceptRequest, responses((status = OK, description = "What still waits", body = Review)))]
async fn accept_server(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    PathParameter(name): PathParameter,
    body: Body,
) -> Result<Json<Review>, Problem> {
    let AcceptRequest { hashes } = body::document(&admin, body, JsonBody::into).await?;
    app.control.reviews.accept(&admin, &name, &hashes).await?;
    Ok(Json(app.control.reviews.review(&admin, &name).await?))
}

/// List every version that was ever accepted, newest first
#[utoipa::path(get, path = "/admin/v1/servers/{name}/history", tag = "servers", params(("name" = ServerName, Path), Paging),
    responses((status = OK, description = "A page of them", body = Page<Pin>)))]
async fn server_history(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    PathParameter(name): PathParameter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Pin>>, Problem> {
    let pager = Pager::new(&app.vault, admin.caller(), "history", paging)?;
    Ok(Json(
        pager.page(
            app.control.reviews.pin_history(&admin, &name, pager.after, pager.limit + 1).await?,
            |pin| pin.id,
        ),
    ))
}

/// Count the calls of each tool
#[utoipa::path(get, path = "/admin/v1/servers/{name}/usage", tag = "servers", params(("name" = ServerName, Path), UsageQuery),
    responses((status = OK, description = "A page of tools, by name", body = Page<Usage>)))]
async fn server_usage(
    Granted(editor): Granted<Editor>,
    State(app): State<App>,
    PathParameter(name): PathParameter,
    Query(UsageQuery { period, limit, cursor }): Query<UsageQuery>,
) -> Result<Json<Page<Usage>>, Problem> {
    let pager = Pager::new(&app.vault, editor.caller(), "usage", Paging { limit, cursor })?;
    let usage = app
        .control
        .reports
        .usage(&editor, &name, period.map_or(DEFAULT_PERIOD, |period| period.duration()))
        .await?;
    Ok(Json(pager.page_of(usage, |usage| usage.tool.clone(), |usage| usage)))
}
