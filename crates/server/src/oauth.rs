//! The OAuth door: endpoints for clients, and pages for their users' browsers.

mod browser;
mod clients;

use utoipa_axum::router::OpenApiRouter;

use crate::App;

const MAX_BODY_BYTES: usize = 64 * 1024;

pub(crate) fn routes() -> OpenApiRouter<App> {
    clients::routes().merge(browser::routes())
}
