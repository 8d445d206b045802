//! Signing out. It needs only the cookie, so that no issuer, lock, limit or old page can stand in its way.

use askama::Template;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{HOST, ORIGIN};
use axum::http::request::Parts;
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Ingress;

use crate::cookie::{Cookie, CookiePolicy};
use crate::{App, respond, wants_page};

const IS_DELAYED: &str = "delayed";

#[derive(Template)]
#[template(path = "sign_out.html")]
struct SignOut {
    /// Whether the page asks, and does not tell.
    is_signed_in: bool,
    /// Whether the database has yet to take it.
    is_delayed: bool,
}

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(offer, sign_out))
}

/// Offer to end the session, or say that it has ended
#[utoipa::path(get, path = "/console/sign-out", tag = "pages", security(()),
    responses((status = OK, description = "The page", body = String, content_type = "text/html")))]
async fn offer(State(app): State<App>, request: Request) -> Response {
    let head = request.into_parts().0;
    let is_signed_in = CookiePolicy::of(&app.ingress, &head).read(Cookie::SESSION, &head.headers).is_some();
    show(StatusCode::OK, SignOut { is_signed_in, is_delayed: head.uri.query() == Some(IS_DELAYED) })
}

/// End the session
#[utoipa::path(post, path = "/console/sign-out", tag = "pages", security(()),
    responses(
        (status = OK, description = "It has ended", body = String, content_type = "text/html"),
        (status = SEE_OTHER, description = "It has ended, and a browser goes on to the page that says so"),
        (status = FORBIDDEN, description = "Another site sent the request", body = String, content_type = "text/html"),
    ))]
async fn sign_out(State(app): State<App>, request: Request) -> Response {
    let head = request.into_parts().0;
    if is_from_another_site(&app.ingress, &head) {
        return show(StatusCode::FORBIDDEN, SignOut { is_signed_in: true, is_delayed: false });
    }
    let (cookies, source) = (CookiePolicy::of(&app.ingress, &head), app.ingress.anonymous.source(&head));
    let is_delayed = match cookies.read(Cookie::SESSION, &head.headers) {
        Some(secret) => !app.grants.end_session(&secret, "the user signed out", source).await,
        None => false,
    };
    let response = match (wants_page(&head.headers), is_delayed) {
        (true, true) => respond::redirect(&format!("/console/sign-out?{IS_DELAYED}")),
        (true, false) => respond::redirect("/console/sign-out"),
        (false, _) => show(StatusCode::OK, SignOut { is_signed_in: false, is_delayed }),
    };
    cookies.set(Cookie::SESSION, None, response)
}

fn show(status: StatusCode, page: SignOut) -> Response {
    respond::html(status, respond::CONSOLE_POLICY, page.render())
}

/// A form's proof can't tell, since that of an old tab is for an earlier session. No page can set these headers, and a
/// browser sends `Origin` with every POST. Even `allowed_origins` count as other sites here.
fn is_from_another_site(ingress: &Ingress, request: &Parts) -> bool {
    let header = |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if let Some(site) = header("sec-fetch-site") {
        return !matches!(site, "same-origin" | "none");
    }
    let host = request.uri.authority().map(|authority| authority.as_str()).or(header(HOST.as_str()));
    header(ORIGIN.as_str()).is_some_and(|origin| {
        let is_own =
            |url: &String| url::Url::parse(url).is_ok_and(|url| url.origin().ascii_serialization() == origin);
        let is_this_host = origin.split_once("://").is_some_and(|(_, named)| Some(named) == host);
        !is_this_host && !ingress.admin_url.iter().chain([&ingress.public_url]).any(is_own)
    })
}
