use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use chrono::{DateTime, Utc};
use control::{Admin, KeyRequest};
use serde::{Deserialize, Serialize};
use store::KeyRow;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{PathParameter, Query};

use super::granted::Granted;
use super::{App, body};
use crate::page::{Page, Pager, Paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_keys, create_key)).routes(routes!(revoke_key))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: String,
    /// Only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub service: String,
    pub description: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// Whether a lock on it, or on its service, stops it.
    #[serde(default)]
    pub locked: bool,
}

impl Key {
    fn new(app: &App, admin: &Admin, row: KeyRow) -> Self {
        let locked = app.control.keys.is_locked(admin, &row);
        let KeyRow { id, service, description, created_at, expires_at, revoked_at, .. } = row;
        Self { id, key: None, service, description, created_at, expires_at, revoked_at, locked }
    }
}

/// List API keys, oldest first
#[utoipa::path(get, path = "/admin/v1/keys", tag = "keys", params(Paging),
    responses((status = OK, description = "A page of keys", body = Page<Key>)))]
async fn list_keys(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Key>>, Problem> {
    let pager = Pager::new(&app.vault, admin.caller(), "keys", paging)?;
    Ok(Json(pager.page_of(
        app.control.keys.list(&admin),
        |key| (key.created_at, key.id.clone()),
        |row| Key::new(&app, &admin, row),
    )))
}

/// Make an API key for a service
#[utoipa::path(post, path = "/admin/v1/keys", tag = "keys", request_body = KeyRequest,
    responses((status = CREATED, description = "The key, shown this once", body = Key)))]
async fn create_key(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    body: Body,
) -> Result<impl IntoResponse, Problem> {
    let (key, row) = app.control.keys.create(&admin, body::small(&admin, body).await?).await?;
    Ok((
        StatusCode::CREATED,
        [(CACHE_CONTROL, "no-store")],
        Json(Key { key: Some(key), ..Key::new(&app, &admin, row) }),
    ))
}

/// Revoke an API key
#[utoipa::path(delete, path = "/admin/v1/keys/{id}", tag = "keys", params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "It no longer works")))]
async fn revoke_key(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    PathParameter(id): PathParameter,
) -> Result<StatusCode, Problem> {
    app.control.keys.revoke(&admin, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
