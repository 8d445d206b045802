//! What every web page is sent with.

use askama::Template;
use axum::Extension;
use axum::http::StatusCode;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::response::{Html, IntoResponse, Redirect, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;

use crate::App;
use crate::links::Rendered;

/// No `form-action`: browsers apply it to the redirect that follows, which leads to an issuer or a client.
pub(crate) const SIGN_IN_POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";
pub(crate) const CONSOLE_POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'; \
     script-src 'self'; connect-src 'self'; form-action 'self'";

const STYLESHEET: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/layout.css"),
    include_str!("../assets/forms.css"),
    include_str!("../assets/data.css"),
    include_str!("../assets/narrow.css"),
);
const SCRIPT: &str = concat!(include_str!("../assets/app.js"), include_str!("../assets/try_it.js"));

/// What every form and table gets, whatever its page.
const FRAME_SCRIPT: &str = concat!(
    include_str!("../assets/drafts.js"),
    include_str!("../assets/mistakes.js"),
    include_str!("../assets/tables.js"),
);

const GUARDS: [(HeaderName, &str); 4] = [
    (X_FRAME_OPTIONS, "DENY"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, a form's `Origin` would be `null`.
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(stylesheet)).routes(routes!(script)).routes(routes!(frame_script))
}

/// One that needs no session.
pub(crate) fn page(status: StatusCode, template: &impl Template) -> Response {
    html(status, SIGN_IN_POLICY, template.render())
}

pub(crate) fn html(
    status: StatusCode,
    policy: &'static str,
    rendered: Result<String, impl std::fmt::Display>,
) -> Response {
    match rendered {
        Ok(html) => guarded(policy, (status, Extension(Rendered), Html(html))),
        Err(error) => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
    }
}

pub(crate) fn redirect(url: &str) -> Response {
    guarded(SIGN_IN_POLICY, Redirect::to(url))
}

pub(crate) fn guarded(policy: &'static str, response: impl IntoResponse) -> Response {
    (GUARDS, [(CONTENT_SECURITY_POLICY, policy)], response).into_response()
}

/// The pages' stylesheet
#[utoipa::path(get, path = "/console/style.css", tag = "pages", security(()),
    responses((status = OK, description = "The stylesheet", body = String, content_type = "text/css")))]
async fn stylesheet() -> impl IntoResponse {
    asset("text/css; charset=utf-8", STYLESHEET)
}

/// The console's script
#[utoipa::path(get, path = "/console/app.js", tag = "pages", security(()),
    responses((status = OK, description = "The script", body = String, content_type = "text/javascript")))]
async fn script() -> impl IntoResponse {
    asset("text/javascript; charset=utf-8", SCRIPT)
}

/// The script that keeps drafts, marks mistakes and labels tables
#[utoipa::path(get, path = "/console/frame.js", tag = "pages", security(()),
    responses((status = OK, description = "The script", body = String, content_type = "text/javascript")))]
async fn frame_script() -> impl IntoResponse {
    asset("text/javascript; charset=utf-8", FRAME_SCRIPT)
}

fn asset(media_type: &'static str, text: &'static str) -> impl IntoResponse {
    ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=300")], text)
}
