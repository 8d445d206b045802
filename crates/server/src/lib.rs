//! The listener, and the routes of the APIs: MCP, REST, admin and OAuth. It mounts the console's pages beside them.

mod admin;
mod description;
mod listener;
mod mcp;
mod media;
mod oauth;
mod operations;
mod origin;
mod page;
mod ports;
mod prefix;
mod registry;
mod rest;
mod stream;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use console::{Console, Navigation, SignIn};
use model::Door;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::validate_request::ValidateRequestHeaderLayer;
use utoipa_axum::router::OpenApiRouter;
use web::{Ingress, Problem, Settings};

use crate::origin::OriginPolicy;

pub use admin::{
    AcceptRequest, AdminApi, ApplyRequest, COMMIT_HEADER, Cleared, Deletion, FollowedPage, Key, Locked,
    ProbeRequest, READ_ONLY_FIELDS, Revoked, TICKET_HEADER, Verdict,
};
pub use listener::{Certificate, CertificateError, Connections, ListenError, Listener};
pub use mcp::McpApi;
pub use oauth::{ADMIN_METADATA, OauthApi};
pub use operations::Readiness;
pub use page::Page;
pub use registry::RegistryApi;
pub use rest::{IDEMPOTENCY_KEY, RestApi, Script, Tools};

/// The state of each group of routes. A handler can reach only that of its own group.
pub struct Services {
    pub mcp: Arc<McpApi>,
    pub admin: Arc<AdminApi>,
    pub rest: Arc<RestApi>,
    pub oauth: Arc<OauthApi>,
    pub sign_in: Arc<SignIn>,
    pub console: Arc<Console>,
    pub registry: Arc<RegistryApi>,
    pub readiness: Arc<Readiness>,
}

/// Serve them with `ConnectInfo<SocketAddr>`.
pub struct Routers {
    pub public: Router,
    /// Every route.
    pub admin: Router,
}

pub fn routers(services: &Services, settings: &Settings) -> Routers {
    let origins = Arc::new(OriginPolicy::new(settings));
    let mut router = Router::from(routes(Some(services)))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "There is no such route; /openapi.json lists them.")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route does not take that method.")
        });
    if let Some(cors) = origins.cors() {
        router = router.layer(cors);
    }
    let on_panic = |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "The gateway failed.").into_response();
    let whole = router
        .layer((
            CatchPanicLayer::custom(on_panic),
            ValidateRequestHeaderLayer::custom(origin::Guard(origins)),
        ))
        .with_state(());
    let ingress = &services.admin.ingress;
    // A layer of `whole` itself would run only after the route is chosen.
    let entry = Router::new()
        .fallback_service(whole)
        .layer(from_fn_with_state(services.registry.clone(), registry::around_registry))
        .layer(from_fn_with_state(ingress.clone(), around_routing));
    let Routers { public, admin } = ports::split(entry, ingress.admin_url.clone());
    Routers {
        public: prefix::serve_under(&settings.public_url, public),
        admin: prefix::serve_under(settings.admin_url.as_ref().unwrap_or(&settings.public_url), admin),
    }
}

async fn around_routing(State(ingress): State<Arc<Ingress>>, mut request: Request, next: Next) -> Response {
    mcp::ignore_trailing_slash(&mut request);
    match Navigation::of(&ingress, &request) {
        Some(navigation) => Box::pin(navigation.answer(next.run(request).await)).await,
        None => next.run(request).await,
    }
}

/// Every route, each with its description. Without `services` it has only the descriptions, for `/openapi.json`.
fn routes(services: Option<&Services>) -> OpenApiRouter {
    let mut anonymous = group(oauth::routes(), services.map(|all| &all.oauth))
        .merge(group(console::sign_in_routes(), services.map(|all| &all.sign_in)))
        .merge(description::routes());
    if let Some(all) = services {
        anonymous = anonymous.route_layer(from_fn_with_state(all.oauth.ingress.clone(), limit_anonymous));
    }
    OpenApiRouter::with_openapi(description::frame())
        .merge(group(mcp::routes(), services.map(|all| &all.mcp)))
        .merge(group(admin::routes(), services.map(|all| &all.admin)))
        .merge(group(rest::routes(), services.map(|all| &all.rest)))
        .merge(group(registry::routes(), services.map(|all| &all.registry)))
        .merge(anonymous)
        .merge(group(console::routes(), services.map(|all| &all.console)))
        .merge(group(operations::routes(), services.map(|all| &all.readiness)))
}

fn group<S: Send + Sync + 'static>(routes: OpenApiRouter<Arc<S>>, state: Option<&Arc<S>>) -> OpenApiRouter {
    match state {
        Some(state) => routes.with_state(state.clone()),
        None => OpenApiRouter::with_openapi(routes.into_openapi()),
    }
}

/// For the routes that take no token, but for the probes and the console's assets.
async fn limit_anonymous(
    State(ingress): State<Arc<Ingress>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    ingress.admit_anonymous(ingress.anonymous.source(&head), Door::Oauth)?;
    Ok(next.run(Request::from_parts(head, body)).await)
}
