//! Calling a tool with no MCP around it, as the REST API and the console do.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;

use admission::Ticket;
use authn::{Audience, Caller};
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName};
use axum::response::{IntoResponse, Response};
use catalog::Scope;
use discovery::Directory;
use model::{CallError, ErrorKind, Mistake, NO_SERVER, Remedy, ServerName};
use pipeline::{Answer, Idempotency, KeyedAnswer, Pipeline, RUN_SCRIPT};
use protocol::{Era, Method, Revision};
use sessions::{Client, Outbox};
use telemetry::{RequestSpan, TraceParent, Tracing};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{Ingress, Problem, Work};

const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub struct HttpCalls {
    pub ingress: Arc<Ingress>,
    pub pipeline: Arc<Pipeline>,
    pub idempotency: Idempotency,
    pub directory: Arc<Directory>,
    pub tracing: Arc<Tracing>,
    /// Where a call goes on after its caller has hung up.
    pub detached: TaskTracker,
}

pub struct Call {
    pub caller: Caller,
    pub server: String,
    pub tool: String,
    pub headers: HeaderMap,
    pub body: String,
    /// With an idempotency key, the call runs at most once.
    pub key: Option<String>,
    /// Absent if the client takes no event stream.
    pub outbox: Option<Outbox>,
    pub ticket: Ticket,
}

/// A call of `run_script`.
pub struct ScriptCall {
    pub caller: Caller,
    pub headers: HeaderMap,
    /// A JSON object with `code`, and perhaps `args`.
    pub body: String,
    pub outbox: Option<Outbox>,
    pub ticket: Ticket,
}

pub struct Called {
    /// The JSON of the tool's result.
    pub outcome: Result<String, Problem>,
    pub is_repeat: bool,
    /// Where the arguments don't fit the tool's schema.
    pub mistakes: Vec<Mistake>,
    pub trace_id: [u8; 16],
}

impl HttpCalls {
    pub async fn call(self: Arc<Self>, call: Call) -> Called {
        // Cancelled once nobody waits for the answer.
        let gone = CancellationToken::new();
        let _waiting = gone.clone().drop_guard();
        // A dropped connection must not stop a tool half-way through its write.
        let (ticket, detached) = (call.ticket.clone(), self.detached.clone());
        Work::new(async move { self.run(call, Some(gone)).await }, ticket, Some(detached)).await
    }

    /// Hanging up is the only way to cancel it, so that stops it.
    pub async fn run_script(
        self: Arc<Self>,
        ScriptCall { caller, headers, body, outbox, ticket }: ScriptCall,
    ) -> Called {
        let (server, tool) = (NO_SERVER.into(), RUN_SCRIPT.into());
        let call = Call { caller, server, tool, headers, body, key: None, outbox, ticket: ticket.clone() };
        Work::new(async move { self.run(call, None).await }, ticket, None).await
    }

    /// Records a call that is refused for its form, and adds the record's id to the refusal.
    pub async fn record_malformed(
        &self,
        caller: &Caller,
        [server, tool]: [&str; 2],
        headers: &HeaderMap,
        mut problem: Problem,
    ) -> Problem {
        let span = self.span(headers, Method::CallTool.as_str(), tool);
        let call = request_for(caller, server, tool, &span);
        problem.record = self.pipeline.record_malformed(call.method.as_str(), &call, &problem.detail).await;
        problem
    }

    /// See [`Pipeline::refuse_without_arguments`].
    pub async fn refuse_without_arguments(
        &self,
        caller: &Caller,
        [server, tool]: [&str; 2],
        headers: &HeaderMap,
    ) -> Problem {
        let mut span = self.span(headers, Method::CallTool.as_str(), tool);
        let refusal = self.pipeline.refuse_without_arguments(&request_for(caller, server, tool, &span)).await;
        span.fail(refusal.kind.as_str());
        self.problem_of_call(caller, [server, tool], refusal)
    }

    fn problem_of_call(&self, caller: &Caller, [server, tool]: [&str; 2], error: CallError) -> Problem {
        match error.kind {
            ErrorKind::UnknownTool => self.directory.unknown_tool(caller, server, tool).into(),
            _ => self.problem(error),
        }
    }

    pub fn span(&self, headers: &HeaderMap, method: &str, subject: &str) -> RequestSpan {
        let parent = TraceParent::read(|field| headers.get(field)?.to_str().ok());
        self.tracing.server_span(method, Some(subject), None, parent)
    }

    /// With HTTP's own challenge if another token would help.
    pub fn problem(&self, error: CallError) -> Problem {
        let challenge = match error.remedy.as_deref() {
            Some(Remedy::StepUp(scopes)) => self.ingress.step_up(Audience::AllTools, scopes),
            _ => None,
        };
        challenge.into_iter().fold(error.into(), |problem: Problem, challenge| {
            problem.with_header(WWW_AUTHENTICATE, challenge)
        })
    }

    /// `gone` is absent for a script.
    async fn run(&self, call: Call, gone: Option<CancellationToken>) -> Called {
        let mut span = self.span(&call.headers, Method::CallTool.as_str(), &call.tool);
        let trace_id = span.context().id().to_bytes();
        let KeyedAnswer { outcome, is_repeat } = tokio::select! {
            biased;
            answer = pin!(self.forward(&call, &span, gone.as_ref())) => answer,
            refusal = self.ingress.revocation(&call.caller, Audience::AllTools) => {
                return Called { outcome: Err(refusal), is_repeat: false, mistakes: Vec::new(), trace_id };
            }
        };
        match &outcome {
            Ok(result) if result.is_error() => span.fail("tool_error"),
            Ok(_) => {}
            Err(error) => span.fail(error.kind.as_str()),
        }
        let mistakes = match outcome.as_ref().err().and_then(|error| error.remedy.as_deref()) {
            Some(Remedy::Correct(mistakes)) => mistakes.clone(),
            _ => Vec::new(),
        };
        let outcome = outcome
            .map(|result| result.into_json(Era::Stateless))
            .map_err(|error| self.problem_of_call(&call.caller, [&call.server, &call.tool], error));
        admission::hold_answer(outcome.as_ref().map_or(0, String::len)).await;
        Called { outcome, is_repeat, mistakes, trace_id }
    }

    async fn forward(
        &self,
        call: &Call,
        span: &RequestSpan,
        gone: Option<&CancellationToken>,
    ) -> KeyedAnswer {
        // For a client of this era the gateway plays a server's rounds itself.
        let client =
            Client { revision: Revision::NEWEST_WITH_SESSIONS, outbox: call.outbox.clone(), ..Client::PLAIN };
        let arguments = Some(call.body.trim_start_matches('\u{feff}').trim_ascii())
            .filter(|text| !text.is_empty())
            .map(Cow::from);
        let request = &pipeline::Request {
            client,
            arguments,
            ..request_for(&call.caller, &call.server, &call.tool, span)
        };
        request.prepare_to_parse().await;
        let Some(gone) = gone else {
            let request = pipeline::Request { scope: Scope::All, name: RUN_SCRIPT.into(), ..request.clone() };
            let outcome = Box::pin(pipeline::run_script(&self.pipeline, &request)).await;
            return KeyedAnswer { outcome, is_repeat: false };
        };
        match &call.key {
            Some(key) => Box::pin(self.idempotency.call(request, key, gone)).await,
            None => KeyedAnswer {
                outcome: self.pipeline.call(request).await.and_then(Answer::into_tool_result),
                is_repeat: false,
            },
        }
    }
}

/// What no server can be named is looked for where no tool can have its name, and so leaves a record too.
fn request_for<'a>(
    caller: &Caller,
    server: &str,
    tool: &'a str,
    span: &RequestSpan,
) -> pipeline::Request<'a> {
    let (scope, name) = match server.parse::<ServerName>() {
        Ok(server) => (Scope::Server(server), Cow::from(tool)),
        Err(_) => (Scope::All, format!("{server}/{tool}").into()),
    };
    pipeline::Request::new(caller, scope, Method::CallTool, name, span.context())
}

impl IntoResponse for Called {
    fn into_response(self) -> Response {
        let reply = self.outcome.map(|json| ([(CONTENT_TYPE, "application/json")], json));
        (self.is_repeat.then_some([(REPLAYED, "true")]), reply).into_response()
    }
}
