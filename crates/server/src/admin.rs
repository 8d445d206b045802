//! The admin API.

mod audit;
mod keys;
mod page;
mod probe;
mod resources;

use utoipa_axum::router::OpenApiRouter;

pub use keys::{Key, KeyRequest};
pub use page::Page;
pub use probe::{Probe, ProbeRequest};
pub use resources::{Applied, ApplyRequest};

use crate::App;

pub(crate) fn routes() -> OpenApiRouter<App> {
    resources::routes().merge(probe::routes()).merge(keys::routes()).merge(audit::routes())
}
