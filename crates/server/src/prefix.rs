//! Serving under the path of `public_url`. Requests lose the path here and replies gain it, so routes, handlers and
//! templates are written as if the gateway had the host to itself.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::Uri;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use model::{BaseUrl, WebUrl};

const WELL_KNOWN: &str = "/.well-known/";

/// `router` must choose the route after its own layers have run. Without a path in `url`, nothing is added to it.
/// With one, each request has an `Arc<BaseUrl>` among its extensions.
pub(crate) fn serve_under(url: &WebUrl, router: Router) -> Router {
    let base = BaseUrl::new(&url.url()).expect("the address is checked with the configuration");
    match base.path() {
        "" => router,
        _ => router.layer(from_fn_with_state(Arc::new(base), translate)),
    }
}

async fn translate(State(base): State<Arc<BaseUrl>>, mut request: Request, next: Next) -> Response {
    if let Some(uri) = with_path(request.uri(), &route_of(&base, request.uri().path())) {
        *request.uri_mut() = uri;
    }
    request.extensions_mut().insert(base.clone());
    console::prefix_links(base.path(), next.run(request).await).await
}

fn route_of(base: &BaseUrl, path: &str) -> String {
    // A proxy that puts `/` in the place of `/tools` sends `//mcp`.
    let path = path.strip_prefix('/').filter(|rest| rest.starts_with('/')).unwrap_or(path);
    let route = base.route(path);
    // RFC 8414 and RFC 9728 put the name of the metadata between the host and the path.
    let Some(name_length) = route.strip_prefix(WELL_KNOWN).and_then(|rest| rest.find('/')) else {
        return if route.is_empty() { "/".into() } else { route.into() };
    };
    match route.split_at(WELL_KNOWN.len() + name_length) {
        (metadata, subject) if matches!(base.strip(subject), Some("" | "/")) => metadata.into(),
        (metadata, subject) => format!("{metadata}{}", base.route(subject)),
    }
}

/// The same address with another path.
pub(crate) fn with_path(uri: &Uri, path: &str) -> Option<Uri> {
    let mut parts = uri.clone().into_parts();
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    parts.path_and_query = Some(format!("{path}{query}").parse().ok()?);
    Uri::from_parts(parts).ok()
}
