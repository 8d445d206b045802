//! The REST API under `/v1`: tools and skills over plain HTTP, with an agent's token.

mod calls;
mod connections;
mod me;
mod skills;
mod tools;

use std::sync::Arc;

use admission::Ticket;
use authn::{Audience, Caller};
use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use catalog::Snapshots;
use control::Accounts;
use discovery::{Directory, Skills, ToolSearch};
use model::Door;
use utoipa_axum::router::OpenApiRouter;
use vault::Vault;
use web::{HttpCalls, Ingress, Problem};

pub use self::calls::{IDEMPOTENCY_KEY, Script};
pub use self::tools::Tools;

/// What the routes under `/v1` use.
pub struct RestApi {
    pub ingress: Arc<Ingress>,
    pub vault: Arc<Vault>,
    pub snapshots: Snapshots,
    pub directory: Arc<Directory>,
    pub search: Arc<ToolSearch>,
    pub skills: Arc<Skills>,
    pub accounts: Arc<Accounts>,
    pub calls: Arc<HttpCalls>,
}

type App = Arc<RestApi>;

pub(crate) fn routes() -> OpenApiRouter<App> {
    tools::routes()
        .merge(calls::routes())
        .merge(skills::routes())
        .merge(me::routes())
        .merge(connections::routes())
}

/// A caller of `/v1`, which takes an agent's token, with its place among the requests.
struct Agent(Caller, Ticket);

impl FromRequestParts<App> for Agent {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = app.ingress.caller(request, Audience::AllTools, Door::Rest).await?;
        app.ingress.load.admit(&caller, &request.headers, &Body::empty()).map(|ticket| Self(caller, ticket))
    }
}
