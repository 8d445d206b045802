use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use control::{Admin, AdminError};
use credentials::Connection;
use oauth::OauthGrant;
use serde::{Deserialize, Serialize};
use store::DelegationFilter;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{PathParameter, Query};

use super::App;
use super::granted::Granted;
use crate::page::{Page, Pager, Paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_grants, revoke_grants))
        .routes(routes!(revoke_grant))
        .routes(routes!(list_connections, delete_connections))
        .routes(routes!(delete_connection))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// Such as `user:corp/00u1ab`. By default, everyone's.
    principal: Option<String>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Such as `user:corp/00u1ab`.
    principal: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    /// How many there were.
    pub revoked: usize,
}

/// List the grants in force: what principals have let OAuth clients do
#[utoipa::path(get, path = "/admin/v1/grants", tag = "grants", params(ListQuery),
    responses((status = OK, description = "A page of grants", body = Page<OauthGrant>)))]
async fn list_grants(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(ListQuery { principal, limit, cursor }): Query<ListQuery>,
) -> Result<Json<Page<OauthGrant>>, Problem> {
    let pager = Pager::<String>::new(&app.vault, admin.caller(), "grants", Paging { limit, cursor })?;
    let filter = DelegationFilter {
        principal: principal.as_deref(),
        after: pager.after.as_deref(),
        ..Default::default()
    };
    Ok(Json(
        pager.page(app.control.accounts.grants(&admin, filter, pager.limit + 1).await?, |grant| {
            grant.id.clone()
        }),
    ))
}

/// Revoke all of a principal's grants
///
/// Their tokens stop working, and their open streams end.
#[utoipa::path(delete, path = "/admin/v1/grants", tag = "grants", params(Whose),
    responses((status = OK, description = "They are revoked", body = Revoked)))]
async fn revoke_grants(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    Query(whose): Query<Whose>,
) -> Result<Json<Revoked>, Problem> {
    let filter = DelegationFilter { principal: Some(&whose.principal), ..Default::default() };
    Ok(Json(Revoked { revoked: app.control.accounts.revoke_grants(&admin, filter).await? }))
}

/// Revoke one grant
#[utoipa::path(delete, path = "/admin/v1/grants/{id}", tag = "grants", params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "It is revoked")))]
async fn revoke_grant(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    PathParameter(id): PathParameter,
) -> Result<StatusCode, Problem> {
    match app
        .control
        .accounts
        .revoke_grants(&admin, DelegationFilter { id: Some(&id), ..Default::default() })
        .await?
    {
        0 => Err(AdminError::NotFound(format!("grant `{id}`")).into()),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

/// List users' own accounts at backends, oldest first
#[utoipa::path(get, path = "/admin/v1/connections", tag = "connections", params(ListQuery),
    responses((status = OK, description = "A page of connections", body = Page<Connection>)))]
async fn list_connections(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(ListQuery { principal, limit, cursor }): Query<ListQuery>,
) -> Result<Json<Page<Connection>>, Problem> {
    let pager =
        Pager::<String>::new(&app.vault, admin.caller(), "all connections", Paging { limit, cursor })?;
    let filter = DelegationFilter {
        principal: principal.as_deref(),
        after: pager.after.as_deref(),
        ..Default::default()
    };
    Ok(Json(
        pager.page(app.control.accounts.connections(&admin, filter, pager.limit + 1).await?, |connection| {
            connection.id.clone()
        }),
    ))
}

/// Disconnect all of a principal's accounts
///
/// The gateway forgets their tokens for every server, and ends the processes that hold one.
#[utoipa::path(delete, path = "/admin/v1/connections", tag = "connections", params(Whose),
    responses((status = OK, description = "The gateway has forgotten their tokens", body = Revoked)))]
async fn delete_connections(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    Query(whose): Query<Whose>,
) -> Result<Json<Revoked>, Problem> {
    Ok(Json(Revoked { revoked: app.control.accounts.disconnect_all(&admin, &whose.principal).await? }))
}

/// Disconnect a user's account
#[utoipa::path(delete, path = "/admin/v1/connections/{id}", tag = "connections", params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "The gateway has forgotten its tokens")))]
async fn delete_connection(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    PathParameter(id): PathParameter,
) -> Result<StatusCode, Problem> {
    app.control.accounts.disconnect(&admin, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
