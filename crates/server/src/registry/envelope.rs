//! What every request to the registry passes: who may read it, CORS, and the registry's own form for errors.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL,
    CONTENT_LENGTH, CONTENT_TYPE, ORIGIN,
};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use opentelemetry::KeyValue;
use serde_json::Value;
use web::Problem;

use super::documents::RegistryError;
use super::{App, RegistryApi};

const ROOT: &str = "/v0.1/";
const MAX_PROBLEM_BYTES: usize = 64 * 1024;

/// It runs before a route is chosen, and before the check of `Origin`.
pub(crate) async fn around_registry(State(app): State<App>, request: Request, next: Next) -> Response {
    let Some(registry) = app.registry.as_ref().filter(|_| request.uri().path().starts_with(ROOT)) else {
        return next.run(request).await;
    };
    let (mut head, body) = request.into_parts();
    // An editor's page has an origin that no operator could list, and no cookie or token counts here.
    head.headers.remove(ORIGIN);
    if let Some(uri) = with_slash_escaped(&head.uri, &registry.namespace) {
        head.uri = uri;
    }
    let response = match admit(&app, &head) {
        Err(refusal) => refusal.into_response(),
        Ok(()) if head.method == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        Ok(()) => Box::pin(next.run(Request::from_parts(head, body))).await,
    };
    let status = KeyValue::new("http.response.status_code", i64::from(response.status().as_u16()));
    app.requests.iter().for_each(|requests| requests.add(1, std::slice::from_ref(&status)));
    let headers = [
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (ACCESS_CONTROL_ALLOW_METHODS, "GET, OPTIONS"),
        (ACCESS_CONTROL_ALLOW_HEADERS, "Authorization, Content-Type"),
        // A shared cache would outlast a lock, and would serve those who are not among `readers`.
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, Box::pin(in_registrys_form(response)).await).into_response()
}

fn admit(app: &RegistryApi, request: &Parts) -> Result<(), Problem> {
    let source = app.limiter.source(request);
    if app.readers.as_ref().is_some_and(|all| !all.iter().any(|range| range.network().contains(&source))) {
        let detail = format_args!("The address {source} is not among the gateway's `registry.readers`.");
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    app.limiter.admit(source)?;
    if ![Method::GET, Method::HEAD, Method::OPTIONS].contains(&request.method) {
        let detail =
            "This registry is read-only. An admin lists a server or a profile with `registry: true`.";
        return Err(Problem::new(StatusCode::NOT_IMPLEMENTED, detail));
    }
    Ok(())
}

/// A proxy that rewrites the path, as nginx does to strip a prefix, also decodes the `%2F` in a name.
fn with_slash_escaped(uri: &Uri, namespace: &str) -> Option<Uri> {
    let start = format!("{ROOT}servers/{namespace}");
    let rest = uri.path_and_query()?.as_str().strip_prefix(&start)?.strip_prefix('/')?;
    let mut parts = uri.clone().into_parts();
    parts.path_and_query = Some(format!("{start}%2F{rest}").parse().ok()?);
    Uri::from_parts(parts).ok()
}

async fn in_registrys_form(response: Response) -> Response {
    if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "application/problem+json") {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let problem = axum::body::to_bytes(body, MAX_PROBLEM_BYTES).await.unwrap_or_default();
    let problem: Value = serde_json::from_slice(&problem).unwrap_or_default();
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(CONTENT_LENGTH);
    let error = problem["detail"].as_str().unwrap_or_default().to_owned();
    (head, Json(RegistryError { error })).into_response()
}
