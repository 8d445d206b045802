//! All that comes before a handler of the console, and what becomes of its error.

use authn::{AuthError, Caller};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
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
use crate::sign_in::{Notice, Tone};
use crate::visit::{Reply, Sender, Visit};
use crate::{App, Fields, respond};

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
    (Vec::new(), paths, on(filter, serve))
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
    let caller = match signed_in(&app, &head).await {
        Ok(caller) => caller,
        Err(problem) if problem.status() == StatusCode::UNAUTHORIZED && kind == Kind::Page => {
            let next =
                Fields::default().with("next", head.uri.path_and_query().map_or("", |whole| whole.as_str()));
            return respond::redirect(&format!("/console/sign-in?{}", next.query()));
        }
        Err(problem) if kind == Kind::Fragment => return plain(&problem),
        Err(problem) => {
            let notice = Notice {
                tone: Tone::Bad,
                title: "That did not work",
                text: &problem.detail,
                way_back: None,
                offers_console: true,
            };
            return respond::page(problem.status(), &notice);
        }
    };
    let mut visit = Visit::new(app, caller, &head);
    let frame = visit.frame.clone();
    let handling = async {
        visit.read_path(&mut head).await?;
        if let Kind::Action(sender) = kind {
            visit.read_form(sender, &head, body).await?;
        }
        handler(visit).await
    };
    handling.await.unwrap_or_else(|problem| match kind {
        Kind::Fragment => plain(&problem),
        Kind::Page | Kind::Action(_) => {
            let page = Failure { status: problem.status().as_u16(), detail: &problem.detail };
            respond::html(problem.status(), respond::CONSOLE_POLICY, frame.render(&page))
        }
    })
}

async fn signed_in(app: &App, head: &axum::http::request::Parts) -> Result<Caller, Problem> {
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
