//! The admin API.

mod audit;
mod keys;
mod page;
mod resources;

use utoipa_axum::router::OpenApiRouter;

pub use keys::{Key, KeyRequest};
pub use page::Page;
pub use resources::{Applied, ApplyRequest};

use crate::App;

pub(crate) fn routes() -> OpenApiRouter<App> {
    resources::routes().merge(keys::routes()).merge(audit::routes())
}
