//! Calling a tool over plain HTTP.

use authn::Audience;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName};
use axum::response::Response;
use bytes::Bytes;
use model::{CallError, Door, ServerName};
use protocol::sse;
use sessions::Outbox;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::extract::PathParameter;
use web::{Call, Called, Problem, Recipient, ScriptCall};

use super::App;
use crate::stream::Conclusion;
use crate::{media, stream};

pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const MAX_KEY_BYTES: usize = 255;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(call_tool)).routes(routes!(run_script))
}

/// Call a tool
///
/// With `Accept: text/event-stream`, a slow call's reply is a stream of progress that ends with an event `result` or `problem`.
#[utoipa::path(post, path = "/v1/tools/{server}/{tool}", tag = "tools",
    params(
        ("server" = ServerName, Path),
        ("tool" = String, Path, description = "As its backend names it"),
        ("arguments" = Option<String>, Query, description = "With `omitted` and no body, the tool never runs. The call is refused, and recorded without arguments"),
        ("Idempotency-Key" = Option<String>, Header, description = "With it the tool runs at most once, and a repeat within a day gets the first answer"),
    ),
    request_body(content = Object, description = "The arguments"),
    responses((status = OK, description = "Whatever the tool answered, as an MCP result",
        content((Object = "application/json"), (String = "text/event-stream")))))]
async fn call_tool(
    State(app): State<App>,
    path: Result<PathParameter<(String, String)>, Problem>,
    request: Request,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let caller = app.ingress.caller(&head, Audience::AllTools, Door::Rest).await?;
    let ticket = app.ingress.load.admit(&caller, &head.headers, &body)?;
    let body = app.ingress.read_body(&ticket, &caller, Audience::AllTools, body).await?;
    let ((server, tool), unreadable) = match path {
        Ok(PathParameter(names)) => (names, None),
        Err(problem) => (names_as_sent(head.uri.path()), Some(problem)),
    };
    if unreadable.is_none()
        && head.uri.query() == Some("arguments=omitted")
        && body.as_ref().is_ok_and(|body| body.is_empty())
    {
        return Err(
            Box::pin(app.calls.refuse_without_arguments(&caller, [&server, &tool], &head.headers)).await
        );
    }
    let reading = || {
        unreadable.map_or(Ok(()), Err)?;
        if head.uri.query().is_some_and(|query| !query.is_empty()) {
            return Err(
                CallError::invalid_arguments("they go in the body, as JSON, and not in the query").into()
            );
        }
        Ok::<_, Problem>((text_of(body)?, idempotency_key(&head.headers)?))
    };
    let (body, key) = match reading() {
        Ok(read) => read,
        Err(problem) if problem.status().is_client_error() => {
            return Err(Box::pin(app.calls.record_malformed(
                &caller,
                [&server, &tool],
                &head.headers,
                problem,
            ))
            .await);
        }
        Err(problem) => return Err(problem),
    };
    let headers = head.headers;
    let (outbox, messages) = media::names_events(&headers).then(Outbox::new).unzip();
    let recipient =
        Recipient { ingress: app.ingress.clone(), caller: caller.clone(), ticket: ticket.clone() };
    let call = Call { caller, server, tool, headers, body, key, outbox, ticket };
    Ok(recipient.send(stream::respond(Box::pin(app.calls.clone().call(call)), messages).await))
}

/// The body of a request to run a script.
#[derive(utoipa::ToSchema, serde::Serialize)]
pub struct Script {
    /// The body of an async JavaScript function.
    pub code: String,
    /// What the code reads as `args`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub args: Option<Box<serde_json::value::RawValue>>,
}

/// Run a script
///
/// Each of its calls is decided and recorded as the caller's own. Closing the connection stops the script and its calls. With `Accept: text/event-stream`, the reply is a stream of progress that ends with an event `result` or `problem`.
#[utoipa::path(post, path = "/v1/scripts", tag = "tools", request_body = Script,
    responses((status = OK, description = "An MCP result, whose first text is the JSON of the script's value. It has `isError` if the script failed",
        content((Object = "application/json"), (String = "text/event-stream")))))]
async fn run_script(State(app): State<App>, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let caller = app.ingress.caller(&head, Audience::AllTools, Door::Rest).await?;
    let ticket = app.ingress.load.admit(&caller, &head.headers, &body)?;
    let body = app.ingress.read_body(&ticket, &caller, Audience::AllTools, body).await?;
    let reading = || {
        if head.headers.contains_key(IDEMPOTENCY_KEY) {
            let why = "a script takes no `Idempotency-Key`; publish it as a tool, which does";
            return Err(CallError::invalid_arguments(why).into());
        }
        text_of(body)
    };
    let body = match reading() {
        Ok(body) => body,
        Err(problem) if problem.status().is_client_error() => {
            let target = [model::NO_SERVER, pipeline::RUN_SCRIPT];
            return Err(Box::pin(app.calls.record_malformed(&caller, target, &head.headers, problem)).await);
        }
        Err(problem) => return Err(problem),
    };
    let (outbox, messages) = media::names_events(&head.headers).then(Outbox::new).unzip();
    let recipient =
        Recipient { ingress: app.ingress.clone(), caller: caller.clone(), ticket: ticket.clone() };
    let call = ScriptCall { caller, headers: head.headers, body, outbox, ticket };
    Ok(recipient.send(stream::respond(Box::pin(app.calls.clone().run_script(call)), messages).await))
}

fn text_of(body: Result<Bytes, Problem>) -> Result<String, Problem> {
    Ok(String::from_utf8(body?.into()).map_err(|_| CallError::invalid_arguments("the body is not UTF-8"))?)
}

/// The server and the tool of a path that can't be decoded, for its record.
fn names_as_sent(path: &str) -> (String, String) {
    let (rest, tool) = path.rsplit_once('/').unwrap_or_default();
    (rest.rsplit('/').next().unwrap_or_default().into(), tool.into())
}

/// The draft standard writes it in quotes, and most clients without.
fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, CallError> {
    let Some(value) = headers.get(IDEMPOTENCY_KEY) else { return Ok(None) };
    let key = value
        .to_str()
        .ok()
        .map(|key| key.trim_matches('"'))
        .filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    let problem = || {
        CallError::invalid_arguments(format!(
            "`Idempotency-Key` takes 1 to {MAX_KEY_BYTES} characters of ASCII"
        ))
    };
    key.map(|key| Some(key.to_owned())).ok_or_else(problem)
}

impl Conclusion for Called {
    fn into_event(self) -> Vec<Bytes> {
        match self.outcome {
            Ok(json) => sse::encode_pieces("result", [json.into()]),
            Err(problem) => sse::encode_pieces("problem", serde_json::to_string(&problem).map(Bytes::from)),
        }
    }
}
