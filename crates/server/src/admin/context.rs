use axum::Json;
use gateway::{Admin, ContextReport};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::authenticate::Granted;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(context_report))
}

/// What `/mcp` and each profile cost in tokens, what was saved, and how search is ranked
#[utoipa::path(get, path = "/admin/v1/context", tag = "profiles",
    responses((status = OK, description = "The report", body = ContextReport)))]
async fn context_report(Granted(admin): Granted<Admin>) -> Json<ContextReport> {
    Json(admin.context_report())
}
