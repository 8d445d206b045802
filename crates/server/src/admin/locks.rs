use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use control::{Admin, LockRequest};
use model::Lock;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{PathParameter, Query};

use super::granted::Granted;
use super::{App, body};
use crate::page::{Page, Pager, Paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_locks, create_lock)).routes(routes!(delete_lock))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Locked {
    #[serde(flatten)]
    pub lock: Lock,
    /// Why it may stop nothing.
    pub warning: Option<String>,
}

/// List the locks in force, oldest first
#[utoipa::path(get, path = "/admin/v1/locks", tag = "locks", params(Paging),
    responses((status = OK, description = "A page of locks", body = Page<Lock>)))]
async fn list_locks(
    Granted(admin): Granted<Admin>,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Lock>>, Problem> {
    let pager = Pager::new(&app.vault, admin.caller(), "locks", paging)?;
    Ok(Json(pager.page_of(app.control.locks.list(&admin), |lock| lock.id.clone(), |lock| lock)))
}

/// Stop a server, a tool, a principal, a client or all writes, running calls included
#[utoipa::path(post, path = "/admin/v1/locks", tag = "locks", request_body = LockRequest,
    responses((status = CREATED, description = "The lock, or one on the same thing that stood already, if this gave no other reason", body = Locked)))]
async fn create_lock(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    body: Body,
) -> Result<(StatusCode, Json<Locked>), Problem> {
    let LockRequest { kind, target, reason } = body::small(&admin, body).await?;
    let lock = app.control.locks.lock(&admin, kind, target, reason).await?;
    Ok((StatusCode::CREATED, Json(Locked { warning: app.control.locks.doubt_on(&admin, &lock).await, lock })))
}

/// Lift a lock
#[utoipa::path(delete, path = "/admin/v1/locks/{id}", tag = "locks", params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "Lifted")))]
async fn delete_lock(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    PathParameter(id): PathParameter,
) -> Result<StatusCode, Problem> {
    app.control.locks.unlock(&admin, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
