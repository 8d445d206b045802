//! All that comes before a handler of the console, and what becomes of its error.

use authn::{AuthError, Caller};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use model::Door;
use pipeline::{AuthRejection, Proof};
use serde_json::json;
use utoipa::openapi::path::{HttpMethod, Operation, Paths};
use utoipa_axum::router::UtoipaMethodRouter;
use web::Problem;

use crate::cookie::{Cookie, CookiePolicy};
use crate::frame::Failure;
use crate::navigation::{self, address_of, wants_page};
use crate::notice::Notice;
use crate::visit::{Reply, Sender, Visit};
use crate::{App, respond};

type Route = UtoipaMethodRouter<App>;
/// Boxed, so that what surrounds it is compiled once.
type Handler<'a> = &'a (dyn Fn(Visit) -> BoxFuture<'static, Reply> + Sync);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Page,
    /// A part of a page, which its script fetches.
    Fragment,
    /// What a form sends.
    Action(Sender),
}

pub(crate) fn page<F: Future<Output = Reply> + Send + 'static>(
    path: &str,
    summary: &str,
    handler: fn(Visit) -> F,
) -> Route {
    route(Kind::Page, path, summary, handler)
}

pub(crate) fn fragment<F: Future<Output = Reply> + Send + 'static>(
    path: &str,
    summary: &str,
    handler: fn(Visit) -> F,
) -> Route {
    route(Kind::Fragment, path, summary, handler)
}

pub(crate) fn action<F: Future<Output = Reply> + Send + 'static>(
    sender: Sender,
    path: &str,
    summary: &str,
    handler: fn(Visit) -> F,
) -> Route {
    route(Kind::Action(sender), path, summary, handler)
}

fn route<F: Future<Output = Reply> + Send + 'static>(
    kind: Kind,
    path: &str,
    summary: &str,
    handler: fn(Visit) -> F,
) -> Route {
    let (filter, method) = match kind {
        Kind::Action(_) => (MethodFilter::POST, HttpMethod::Post),
        Kind::Page | Kind::Fragment => (MethodFilter::GET, HttpMethod::Get),
    };
    let mut paths = Paths::new();
    paths.add_path_operation(path, vec![method], operation(kind, path, summary));
    let serve = move |State(app): State<App>, request: Request| async move {
        serve(kind, app, request, &|visit| handler(visit).boxed()).await
    };
    match kind {
        Kind::Action(_) => (Vec::new(), paths, on(filter, serve).fallback(without_form)),
        Kind::Page | Kind::Fragment => (Vec::new(), paths, on(filter, serve)),
    }
}

/// A browser comes to the address of an action that has no page for its kept answer, or by a bookmark.
async fn without_form(State(app): State<App>, request: Request) -> Response {
    let refusal = |detail: &str| Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail);
    if request.method() != Method::GET || !wants_page(request.headers()) {
        return refusal("This route does not take that method.").into_response();
    }
    let explanation = "This address is where a button sends its form. Opening it does nothing.";
    serve(Kind::Page, app, request, &|_| std::future::ready(Err(refusal(explanation))).boxed()).await
}

fn operation(kind: Kind, path: &str, summary: &str) -> Operation {
    let names = path.split('/').filter_map(|step| step.strip_prefix('{')?.strip_suffix('}'));
    let parameters =
        names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let reply = |description, media_type: &str| json!({"description": description, "content": {media_type: {"schema": {"type": "string"}}}});
    let error_type = if kind == Kind::Fragment { "text/plain" } else { "text/html" };
    let operation = json!({
        "tags": ["pages"],
        "summary": summary,
        "parameters": Vec::from_iter(parameters),
        "security": [{"session": []}],
        "responses": {
            "200": reply("The page", "text/html"),
            "303": {"description": "On to another page, or to the sign-in"},
            "4XX": reply("What went wrong", error_type),
            "503": reply("What is down", error_type),
        },
    });
    serde_json::from_value(operation).expect("the literal is an operation")
}

async fn serve(kind: Kind, app: App, request: Request, handler: Handler<'_>) -> Response {
    let (mut head, body) = request.into_parts();
    let is_browser = wants_page(&head.headers);
    if kind == Kind::Fragment && is_browser {
        let page = head.uri.path().rsplit_once('/').map_or("/console", |(page, _)| page);
        return respond::redirect(&format!("{page}?{}", head.uri.query().unwrap_or_default()));
    }
    let form_page = (matches!(kind, Kind::Action(_)) && is_browser).then(|| navigation::page_of_form(&head));
    let caller = match (signed_in(&app, &head).await, &form_page) {
        (Ok(caller), _) => caller,
        (Err(_), Some(page)) => {
            web::extract::discard(body);
            return navigation::back_unsent(page);
        }
        (Err(problem), None) => return turn_away(kind, &head, &problem),
    };
    let mut visit = Visit::new(app.clone(), caller, &head);
    let frame = visit.frame.clone();
    let handling = async {
        if kind == Kind::Page
            && let Some(page) = visit.kept_page().await?
        {
            return Ok(page);
        }
        // The page that says what was done must show it, also if another replica did it.
        if visit.frame.said.is_some() {
            visit.app.control.changes.catch_up().await;
        }
        visit.read_path(&mut head).await?;
        if let Kind::Action(sender) = kind
            && !visit.read_form(sender, &head, body).await?
        {
            let stale = "This form has expired or is not from your session, so nothing was done. Open its page again.";
            return form_page
                .as_deref()
                .map(navigation::back_unsent)
                .ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, stale));
        }
        handler(visit).await
    };
    let response = handling.await.unwrap_or_else(|problem| match kind {
        Kind::Fragment => plain(&problem),
        Kind::Page | Kind::Action(_) => {
            let form = form_page.as_deref();
            let page = Failure { status: problem.status().as_u16(), detail: &problem.detail, form };
            respond::html(problem.status(), respond::CONSOLE_POLICY, frame.render(&page))
        }
    });
    match form_page {
        Some(_) => app.kept_pages.keep(&frame.reader(), head.uri.path(), response).await,
        None => response,
    }
}

/// For someone who is not signed in, is locked, or can't be checked.
fn turn_away(kind: Kind, head: &Parts, problem: &Problem) -> Response {
    let (address, is_signed_out) = (address_of(&head.uri), problem.status() == StatusCode::UNAUTHORIZED);
    let notice = Notice::bad("That did not work", &problem.detail);
    let notice = match kind {
        Kind::Fragment => return plain(problem),
        Kind::Page if is_signed_out => return respond::redirect(&navigation::sign_in_link(address)),
        Kind::Page => notice.leading("Try again", address),
        Kind::Action(_) => notice.or_console("/console"),
    };
    respond::page(problem.status(), &Notice { offers_sign_out: !is_signed_out, ..notice })
}

async fn signed_in(app: &App, head: &Parts) -> Result<Caller, Problem> {
    let ended = || {
        Problem::new(
            StatusCode::UNAUTHORIZED,
            "You are not signed in, so nothing was done. Sign in, and try again.",
        )
    };
    let (secret, source) = (
        CookiePolicy::of(&app.ingress, head).read(Cookie::SESSION, &head.headers).ok_or_else(ended)?,
        app.ingress.anonymous.source(head),
    );
    app.ingress.authenticator.authenticate(Proof::Cookie(&secret), source, Door::Console).await.map_err(
        |rejection| match rejection {
            AuthRejection::Locked(locked) => locked.into(),
            AuthRejection::Unverified(AuthError::Unavailable(why)) => Problem::unavailable(format_args!(
                "Your session can't be checked: {why}. Try again in a moment."
            )),
            AuthRejection::Unverified(_) => {
                app.ingress.admit_anonymous(source, Door::Console).err().unwrap_or_else(ended)
            }
        },
    )
}

fn plain(problem: &Problem) -> Response {
    respond::guarded(respond::CONSOLE_POLICY, (problem.status(), problem.detail.clone()))
}
