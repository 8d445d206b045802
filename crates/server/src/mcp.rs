//! The MCP endpoints: Streamable HTTP, for clients of both eras.

mod ending;
mod forward;
mod listen;
mod message;
mod own_methods;
mod trailing_slash;

use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;

use crate::{media, stream};
use admission::{LARGE_BYTES, Ticket, cpu};
use authn::Caller;
use axum::extract::{Request, State};
use axum::http::header::ALLOW;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::Response;
use catalog::{Scope, Snapshots};
use discovery::{Lists, MetaTools, Skills};
use model::{Door, Name, ServerName};
use pipeline::{Pipeline, Subscriptions};
use protocol::json::working_bytes;
use protocol::{Era, Revision};
use sessions::{Client, Handshake, Outbox, ReplicaBus, Session, Sessions};
use telemetry::Tracing;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::extract::PathParameter;
use web::{Ingress, Problem, Recipient, Work};

pub(crate) use self::trailing_slash::ignore_trailing_slash;

/// What the MCP endpoints use.
pub struct McpApi {
    pub ingress: Arc<Ingress>,
    pub snapshots: Snapshots,
    pub tracing: Arc<Tracing>,
    pub pipeline: Arc<Pipeline>,
    pub subscriptions: Arc<Subscriptions>,
    pub sessions: Arc<Sessions>,
    pub bus: Arc<ReplicaBus>,
    pub lists: Arc<Lists>,
    pub skills: Arc<Skills>,
    pub meta_tools: MetaTools,
    pub stopping: CancellationToken,
    pub detached: TaskTracker,
}

type App = Arc<McpApi>;

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(post_mcp, get_mcp, delete_mcp))
        .routes(routes!(post_profile_mcp, get_profile_mcp, delete_profile_mcp))
        .routes(routes!(post_server_mcp, get_server_mcp, delete_server_mcp))
}

/// Declares one method of an MCP endpoint. All of them lead to [`serve`].
macro_rules! endpoint {
    ($method:ident, $all:ident, $one:ident, $some:ident, $summary:literal, $($description:tt)*) => {
        #[utoipa::path($method, path = "/mcp", tag = "mcp", summary = $summary, $($description)*)]
        async fn $all(State(app): State<App>, request: Request) -> Result<Response, Problem> {
            serve(app, Ok(Scope::All), request).await
        }

        #[utoipa::path($method, path = "/mcp/servers/{name}", tag = "mcp", summary = $summary,
            params(("name" = ServerName, Path)), $($description)*)]
        async fn $one(State(app): State<App>, name: Result<PathParameter, Problem>, request: Request) -> Result<Response, Problem> {
            serve(app, named(name).map(Scope::Server), request).await
        }

        #[utoipa::path($method, path = "/mcp/profiles/{name}", tag = "mcp", summary = $summary,
            params(("name" = Name, Path)), $($description)*)]
        async fn $some(State(app): State<App>, name: Result<PathParameter, Problem>, request: Request) -> Result<Response, Problem> {
            serve(app, named(name).map(Scope::Profile), request).await
        }
    };
}

endpoint!(
    post,
    post_mcp,
    post_server_mcp,
    post_profile_mcp,
    "Send one MCP message",
    request_body = Object,
    responses(
        (
            status = OK,
            description =
                "The JSON-RPC response, an array of them for a batch, or a stream that ends with it",
            content((Value = "application/json"), (String = "text/event-stream"))
        ),
        (status = ACCEPTED, description = "A notification or a response was taken"),
        (
            status = BAD_REQUEST,
            description = "The message is malformed",
            content((Object = "application/json"), (Problem = "application/problem+json"))
        ),
        (
            status = NOT_FOUND,
            description = "The method or the session is unknown",
            content((Object = "application/json"), (Problem = "application/problem+json"))
        ),
    )
);
endpoint!(
    get,
    get_mcp,
    get_server_mcp,
    get_profile_mcp,
    "Hear of changes, in a session",
    responses((
        status = OK,
        description = "A stream of notifications",
        body = String,
        content_type = "text/event-stream"
    ),)
);
endpoint!(
    delete,
    delete_mcp,
    delete_server_mcp,
    delete_profile_mcp,
    "Always 405: a session expires by itself",
);

/// One HTTP request from a verified caller.
struct Exchange {
    app: App,
    caller: Caller,
    scope: Scope,
    http: Parts,
    body_bytes: usize,
    /// Absent if the client takes no event stream.
    outbox: Option<Outbox>,
    ticket: Ticket,
}

impl Exchange {
    /// A client may also do without a session, as a script that skips `initialize` does.
    fn session(&self) -> Result<Option<Handshake>, Problem> {
        let unknown = || {
            Problem::new(StatusCode::NOT_FOUND, "This session is unknown or has expired; initialize again.")
        };
        let open = |id: &HeaderValue| {
            self.app.sessions.handshake(&self.caller.principal, id.as_bytes()).ok_or_else(unknown)
        };
        self.http.headers.get(protocol::headers::SESSION_ID).map(open).transpose()
    }

    /// The session's state, if found tools join its list. Without a session, a list may not depend on earlier calls.
    fn revealing<'a>(&self, asked: &'a Asked<'_>) -> Option<&'a Session> {
        asked.session.as_deref().filter(|_| self.app.lists.reveals(&self.scope))
    }
}

/// One request, with all that is known of the client that sent it.
struct Asked<'a> {
    request: &'a protocol::Request<'a>,
    client: Client,
    session: Option<Arc<Session>>,
}

fn named<T: TryFrom<String, Error: Display>>(name: Result<PathParameter, Problem>) -> Result<T, Problem> {
    T::try_from(name?.0).map_err(|why| Problem::new(StatusCode::NOT_FOUND, why))
}

/// A message to an endpoint that does not exist is still read, so that a verified caller's call leaves a record.
async fn serve(app: App, scope: Result<Scope, Problem>, request: Request) -> Result<Response, Problem> {
    let (mut http, body) = request.into_parts();
    let (scope, missing) = scope.map_or_else(|problem| (Scope::All, Some(problem)), |scope| (scope, None));
    let caller = match app.ingress.caller(&http, scope.audience(), Door::Mcp).await {
        Ok(caller) => caller,
        Err(refusal) => return Err(missing.unwrap_or(refusal)),
    };
    let ticket = app.ingress.load.admit(&caller, &http.headers, &body)?;
    let missing = missing.or_else(|| {
        let is_served = app.snapshots.load().serves(&scope);
        (!is_served).then(|| Problem::new(StatusCode::NOT_FOUND, "There is no such profile."))
    });
    let header = |name| http.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let (takes_events, is_json) = (media::allows_events(&http.headers), media::is_json(&http.headers));
    let is_post = http.method == Method::POST;
    let (mut body, refusal) = match http.method {
        Method::POST => match app.ingress.read_body(&ticket, &caller, scope.audience(), body).await? {
            Ok(body) if is_json => (Some(body), None),
            Ok(body) => {
                let advice = "Send `Content-Type: application/json`.";
                (Some(body), Some(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice)))
            }
            Err(problem) if problem.status().is_client_error() => (None, Some(problem)),
            Err(problem) => return Err(problem),
        },
        _ if let Some(problem) = missing => return Err(problem),
        Method::GET if takes_events && http.headers.contains_key(protocol::headers::SESSION_ID) => {
            (None, None)
        }
        _ => {
            let refusal = Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "Send MCP messages with POST. GET is for a session's events.",
            );
            return Err(refusal.with_header(ALLOW, HeaderValue::from_static("POST, GET")));
        }
    };
    // Only 2026-07-28 takes a closed connection for a cancellation.
    let revision = header(protocol::headers::PROTOCOL_VERSION).and_then(Revision::parse);
    let outlives_connection = is_post && revision.is_none_or(|revision| revision.era() == Era::Session);
    let tracker = outlives_connection.then(|| app.detached.clone());
    listen::detach_if_standing(&mut http, &mut body);
    let (outbox, messages) = Outbox::new();
    let outbox = takes_events.then_some(outbox);
    let recipient =
        Recipient { ingress: app.ingress.clone(), caller: caller.clone(), ticket: ticket.clone() };
    let body_bytes = body.as_ref().map_or(0, |body| body.len());
    let exchange = Exchange { app, caller, scope, http, body_bytes, outbox, ticket: ticket.clone() };
    let work = async move {
        if let Some(large) = body.as_ref().filter(|body| body.len() > LARGE_BYTES) {
            cpu::heavy(working_bytes(large)).await;
        }
        if let Some(problem) = missing.or(refusal) {
            return Err(Box::pin(exchange.recorded(&body.unwrap_or_default(), problem)).await);
        }
        let answering = async {
            match body {
                Some(body) => exchange.take_body(&body).await,
                None => Box::pin(exchange.follow_session()).await,
            }
        };
        // `select!` makes room for each future twice, so here and further in it gets the large ones by reference.
        tokio::select! {
            biased;
            ending = pin!(answering) => ending,
            refusal = exchange.app.ingress.revocation(&exchange.caller, exchange.scope.audience()) => Err(refusal),
        }
    };
    Ok(recipient
        .send(stream::respond(Work::new(work, ticket, tracker), takes_events.then_some(messages)).await))
}
