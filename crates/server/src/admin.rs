//! The admin API.

mod audit;
mod context;
mod delegations;
mod keys;
mod probe;
mod resources;

use utoipa_axum::router::OpenApiRouter;

pub use delegations::Revoked;
pub use keys::{Key, KeyRequest};
pub use probe::{Probe, ProbeRequest};
pub use resources::{Applied, ApplyRequest};

use crate::App;

pub(crate) fn routes() -> OpenApiRouter<App> {
    resources::routes()
        .merge(probe::routes())
        .merge(keys::routes())
        .merge(delegations::routes())
        .merge(context::routes())
        .merge(audit::routes())
}
