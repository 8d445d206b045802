use audit::Event;
use backend::{Backend, Call, Client, Continuation};
use http::HeaderMap;
use model::{AuditKind, CallError, ErrorKind, Outcome};
use policy::Permit;
use protocol::json::RawObject;
use protocol::{Arguments, Method, RpcError};

use crate::access::decide;
use crate::snapshot::Snapshot;
use crate::subject::Subject;
use crate::{Answer, Caller, Gateway, RequestSpan, Scope};

#[derive(Clone, Copy)]
pub struct CallRequest<'a> {
    pub caller: &'a Caller,
    pub client: &'a Client,
    pub scope: &'a Scope,
    pub method: Method,
    /// A name, a URI or a task id within `scope`; for a completion, the JSON text of its `ref`.
    pub subject: &'a str,
    /// JSON text.
    pub arguments: Option<&'a str>,
    /// The rest of an MCP request, whose unknown members travel on.
    pub params: &'a RawObject<'a>,
    pub meta: &'a RawObject<'a>,
    /// The HTTP headers of a request that must repeat some of its arguments there.
    pub mirrored_in: Option<&'a HeaderMap>,
    pub via: Via,
    pub span: &'a RequestSpan,
}

/// How the caller asked for a tool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Via {
    Name,
    CallTool,
    CallReadTool,
}

/// A call that has passed every check.
pub(crate) struct Admitted<'a> {
    pub subject: &'a Subject<'a>,
    pub arguments: Arguments<'a>,
    backend: &'a Backend,
    permit: Permit<'a>,
    pub continuation: Option<Continuation>,
}

impl Gateway {
    /// The one call path: find, admit, record the intent, call the backend, record the outcome, keep to the budget.
    pub async fn call(&self, request: CallRequest<'_>) -> Result<Answer, CallError> {
        let snapshot = self.snapshot.load_full();
        let audit = &self.parts.audit;
        let mut event = Event::new(AuditKind::Call, request.method.as_str(), request.caller.actor());
        event.trace_id(request.span.trace_id());

        let subject = self.find(&snapshot, &request);
        let admitted = match self.admit(&snapshot, subject.as_ref(), &request, &mut event) {
            Ok(admitted) => admitted,
            Err(refusal) => {
                audit.record(event, refusal.kind.outcome(), &refusal.reason).await;
                return Err(refusal);
            }
        };
        let backend = admitted.backend;
        let receipt =
            audit.record_intent(event, backend.longest_call(request.client)).await.map_err(|cause| {
                CallError::unavailable(
                    &format!("The gateway forwards no call while {cause}"),
                    cause.to_string(),
                )
            })?;

        let mut span = self.backend_span(&request, admitted.subject);
        let reply = backend.call(&admitted.permit, &receipt, admitted.call(&request, &span)).await;
        span.conclude(&reply);

        let note = reply.as_ref().ok().and_then(Answer::note_on);
        let answer = reply.map(|reply| self.answer(reply, &admitted, &request));
        match &answer {
            Ok(Answer::Tool(result)) if result.is_error() => {
                receipt.finish(Outcome::ToolError, None, Some(result.size()))
            }
            Ok(answer) => receipt.finish(Outcome::Ok, note, answer.size()),
            Err(error) => receipt.finish(error.kind.outcome(), Some(&error.reason), None),
        }
        match answer {
            Ok(Answer::Tool(result)) => {
                Ok(Answer::Tool(self.within_budget(result, admitted.subject, &request).await))
            }
            other => other.or_else(|error| self.offer_link(error, &admitted, &request)),
        }
    }

    /// Authorize, then validate. Whatever is learned on the way goes into `event`, also for a refusal.
    fn admit<'a>(
        &self,
        snapshot: &'a Snapshot,
        subject: Option<&'a Subject<'a>>,
        request: &CallRequest<'a>,
        event: &mut Event,
    ) -> Result<Admitted<'a>, CallError> {
        let (subject, permit) = authorize(snapshot, subject, request, event).inspect_err(|_| {
            // A stranger's megabytes are not worth parsing.
            let small = request.arguments.is_none_or(|text| text.len() <= audit::MAX_ARGUMENTS_BYTES);
            describe_arguments(
                event,
                request,
                small.then(|| Arguments::parse(request.arguments).ok()).flatten().as_ref(),
            );
        })?;
        let arguments = Arguments::parse(request.arguments);
        describe_arguments(event, request, arguments.as_ref().ok());
        let mut arguments = arguments.map_err(CallError::invalid_arguments)?;

        if let Some(schema) = subject.tool.map(|tool| tool.schema()).transpose()? {
            let mut mirrored = request
                .mirrored_in
                .into_iter()
                .flat_map(|sent| schema.mirrored.iter().map(move |parameter| (sent, parameter)));
            if let Some((_, parameter)) =
                mirrored.find(|(sent, parameter)| !parameter.agrees(sent, arguments.value()))
            {
                let problem = format!("the {} header must say what the arguments say", parameter.header);
                return Err(CallError::invalid_arguments(problem).with_code(RpcError::HEADER_MISMATCH, None));
            }
            if let Some(curated) = subject.tool.and_then(|tool| tool.curated.as_ref()) {
                curated.complete(&mut arguments).map_err(CallError::invalid_arguments)?;
                describe_arguments(event, request, Some(&arguments));
            }
            schema.check(arguments.value()).map_err(CallError::invalid_arguments)?;
        }
        let continuation = self.open_continuation(request, subject, &arguments)?;
        Ok(Admitted { subject, arguments, backend: subject.offer.server.backend()?, permit, continuation })
    }
}

fn authorize<'a>(
    snapshot: &'a Snapshot,
    subject: Option<&'a Subject<'a>>,
    request: &CallRequest<'_>,
    event: &mut Event,
) -> Result<(&'a Subject<'a>, Permit<'a>), CallError> {
    let Some(subject) = subject else {
        if let Scope::Server(server) = request.scope {
            event.server(server.as_str());
        }
        if request.method.is_about_task() {
            return Err(request.unknown("no such task"));
        }
        let (kind, name) = request.named();
        event.tool(kind.named(&name), None);
        return Err(request.unknown(&format!("no such {}", kind.as_str())));
    };
    let server = subject.offer.name();
    event.server(server).tool(subject.item(), subject.tool.map(|tool| tool.hash));

    let access = snapshot.configuration.access(&request.caller.principal, request.scope);
    let permit = decide(&access, server, subject.item()).map_err(|refusal| {
        event.rule(refusal.rule());
        request.unknown(refusal.reason())
    })?;
    event.rule(Some(permit.rule()));
    if request.via != Via::Name && subject.tool.is_some_and(|tool| tool.is_app_only) {
        return Err(request.unknown("it is for an app's page, not for a model"));
    }
    if request.via == Via::CallReadTool && !subject.tool.is_some_and(|tool| tool.is_read_only) {
        let message =
            format!("{} is not marked read-only, so it did not run. Use call_tool.", request.subject);
        return Err(CallError::new(ErrorKind::Denied, message, "call_read_tool runs only read-only tools"));
    }
    Ok((subject, permit))
}

fn describe_arguments(event: &mut Event, request: &CallRequest<'_>, parsed: Option<&Arguments<'_>>) {
    match (parsed, request.arguments) {
        (_, None) if request.method != Method::CallTool => {}
        (Some(parsed), _) => event.arguments(parsed.text(), Some(parsed.value())),
        (None, text) => event.arguments(text.unwrap_or_default(), None),
    }
}

impl Admitted<'_> {
    fn call<'a>(&'a self, request: &CallRequest<'a>, span: &RequestSpan) -> Call<'a> {
        let tool = self.subject.tool;
        Call {
            method: request.method,
            caller: &request.caller.principal,
            client: request.client,
            arguments: &self.arguments,
            params: request.params,
            meta: request.meta,
            task_id: self.subject.task_id.as_deref(),
            continuation: self.continuation.as_ref(),
            trace: span.headers(),
            about: &self.subject.offer.catalog.about,
            operation: tool.and_then(|tool| tool.operation.as_ref()),
            mirrored: tool.and_then(|tool| tool.schema().ok()).map_or(&[], |schema| &schema.mirrored),
        }
    }
}
