//! The admin API.

mod apply;
mod approvals;
mod audit;
mod body;
mod delegations;
mod explain;
mod granted;
mod history;
mod keys;
mod locks;
mod probe;
mod reports;
mod resources;
mod review;
mod shadow;
mod skills;

use std::sync::Arc;

use control::AdminServices;
use utoipa_axum::router::OpenApiRouter;
use vault::Vault;
use web::Ingress;

pub use apply::{ApplyRequest, Deletion};
pub use approvals::Verdict;
pub use audit::FollowedPage;
pub use delegations::Revoked;
pub use granted::{COMMIT_HEADER, TICKET_HEADER};
pub use history::Cleared;
pub use keys::Key;
pub use locks::Locked;
pub use probe::ProbeRequest;
pub use resources::READ_ONLY_FIELDS;
pub use review::AcceptRequest;

/// What the routes under `/admin/v1` use.
pub struct AdminApi {
    pub ingress: Arc<Ingress>,
    pub vault: Arc<Vault>,
    pub control: Arc<AdminServices>,
}

type App = Arc<AdminApi>;

pub(crate) fn routes() -> OpenApiRouter<App> {
    resources::routes()
        .merge(apply::routes())
        .merge(probe::routes())
        .merge(review::routes())
        .merge(skills::routes())
        .merge(explain::routes())
        .merge(shadow::routes())
        .merge(history::routes())
        .merge(locks::routes())
        .merge(approvals::routes())
        .merge(keys::routes())
        .merge(delegations::routes())
        .merge(reports::routes())
        .merge(audit::routes())
}
