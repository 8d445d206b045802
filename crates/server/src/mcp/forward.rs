//! The requests that go through the call path, and how MCP reports their errors.

use std::borrow::Cow;
use std::collections::HashMap;

use model::{CallError, ErrorKind, ItemKind, Remedy};
use pipeline::{Answer, McpParts};
use protocol::json::RawObject;
use protocol::{Era, Method, Request, RpcError, ToolResult};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use telemetry::RequestSpan;
use uuid::Uuid;

use super::{Asked, Exchange};

/// How a request that has no result ends.
pub(super) enum Failure {
    Rpc(RpcError),
    /// A call that could not take the call path, and so has no record yet.
    Malformed(RpcError),
    /// With HTTP's own challenge for these scopes, which is what makes a client sign in again.
    StepUp(RpcError, Vec<String>),
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        Self::Rpc(error)
    }
}

impl Failure {
    pub fn of_call(error: CallError, method: Method, subject: &str, era: Era) -> Self {
        match error.remedy.as_deref().cloned() {
            Some(Remedy::StepUp(scopes)) => Self::StepUp(rpc_error(error, method, subject, era), scopes),
            _ => Self::Rpc(rpc_error(error, method, subject, era)),
        }
    }
}

impl Exchange {
    pub(super) async fn forward(
        &self,
        method: Method,
        asked: &Asked<'_>,
        span: &mut RequestSpan,
    ) -> Result<String, Failure> {
        let (Request { params, meta, .. }, era) = (asked.request, asked.client.revision.era());
        let (subject, arguments) = match method {
            Method::Complete => (params.get("ref").map(Into::into), params.get("argument")),
            _ => (params.string(method.subject_key()), params.get("arguments")),
        };
        let subject = subject.ok_or_else(|| {
            Failure::Malformed(RpcError::invalid_params(format_args!(
                "`{}` is missing or malformed",
                method.subject_key()
            )))
        })?;
        let mirrored_in = (era == Era::Stateless).then_some(&self.http.headers);
        let mut call = pipeline::Request {
            client: asked.client.clone(),
            arguments: arguments.map(Into::into),
            mcp: Some(McpParts { params, meta, mirrored_in }),
            ..pipeline::Request::new(&self.caller, self.scope.clone(), method, &*subject, span.context())
        };
        if method == Method::Complete {
            (call.kind, call.name) = completed_item(&subject);
        }
        let revealing = self.revealing(asked).map(|session| (session, session.revealed()));
        let answer = self.app.meta_tools.serve(&call, revealing.as_ref().map(|(session, _)| *session)).await;
        // An event stream that is open here tells of it by itself.
        let has_news = revealing
            .is_some_and(|(session, before)| session.revealed() != before && !session.has_stream_here());
        if let Some(outbox) = self.outbox.as_ref().filter(|_| has_news) {
            outbox.send(protocol::notification("notifications/tools/list_changed", "{}")).await;
        }
        if let Err(error) = &answer {
            span.fail_as(error.kind);
        }
        let result = match answer {
            Ok(Answer::Tool(result) | Answer::NotRun(result)) => result,
            Ok(Answer::Json(json)) => return Ok(json),
            Ok(Answer::Subscribed(_)) => return Err(RpcError::method_not_found(method.as_str()).into()),
            // A model reads results, and does not see errors.
            Err(error) if method == Method::CallTool && is_for_the_model(&error) => {
                ToolResult::error(&error.message, Some(&error.meta().to_string()))
            }
            Err(error) => return Err(Failure::of_call(error, method, &subject, era)),
        };
        if result.is_error() {
            span.fail("tool_error");
        }
        Ok(result.into_json(era))
    }

    /// Records a message that is refused for its form, if it is a call or may have been one.
    /// `None` for a message that is plainly no call, such as a list.
    pub(super) async fn record_malformed(&self, message: &[u8], problem: &str) -> Option<Uuid> {
        let text =
            |members: &Members<'_>, key: &str| serde_json::from_str::<String>(members.get(key)?.get()).ok();
        let envelope: Members<'_> = serde_json::from_slice(message).unwrap_or_default();
        let method = match text(&envelope, "method") {
            Some(name) => Some(Method::parse(&name)?),
            None => None,
        };
        let params = envelope.get("params").and_then(|json| serde_json::from_str(json.get()).ok());
        let params: Members<'_> = params.unwrap_or_default();
        let subject = method.and_then(|method| text(&params, method.subject_key()));
        let action = method.map_or("unreadable", Method::as_str);
        let span = self.app.tracing.server_span(action, None, None, None);
        let (method, name) = (method.unwrap_or(Method::CallTool), subject.unwrap_or_default());
        let call = pipeline::Request {
            arguments: params.get("arguments").map(|json| json.get().into()),
            ..pipeline::Request::new(&self.caller, self.scope.clone(), method, name, span.context())
        };
        self.app.pipeline.record_malformed(action, &call, problem).await
    }
}

/// `reference` is the JSON text of a completion's `ref`.
fn completed_item(reference: &str) -> (ItemKind, Cow<'_, str>) {
    let reference = RawObject::parse(reference).unwrap_or_default();
    match reference.string("type").as_deref() {
        Some("ref/resource") => (ItemKind::Resource, reference.string("uri").unwrap_or_default()),
        _ => (ItemKind::Prompt, reference.string("name").unwrap_or_default()),
    }
}

fn is_for_the_model(error: &CallError) -> bool {
    error.protocol.is_none()
        && error.kind != ErrorKind::UnknownTool
        && !matches!(error.remedy.as_deref(), Some(Remedy::StepUp(_)))
}

fn rpc_error(error: CallError, method: Method, subject: &str, era: Era) -> RpcError {
    let (meta, CallError { kind, message, protocol, .. }) = (error.meta(), error);
    let is_resource = matches!(method, Method::ReadResource | Method::Subscribe);
    let (code, mut data) = match (protocol, kind) {
        (Some(prescribed), _) => (prescribed.code, prescribed.data),
        (None, kind) => {
            let code = match kind {
                ErrorKind::UnknownTool if is_resource && era == Era::Session => RpcError::RESOURCE_NOT_FOUND,
                ErrorKind::UnknownTool | ErrorKind::InvalidArguments => RpcError::INVALID_PARAMS,
                ErrorKind::Denied
                | ErrorKind::ApprovalRequired
                | ErrorKind::ConnectionRequired
                | ErrorKind::RateLimited
                | ErrorKind::Timeout
                | ErrorKind::Unavailable
                | ErrorKind::BackendError => RpcError::INTERNAL,
            };
            (code, Some(meta))
        }
    };
    if is_resource
        && matches!(code, RpcError::RESOURCE_NOT_FOUND | RpcError::INVALID_PARAMS)
        && let Value::Object(members) = data.get_or_insert(json!({}))
    {
        members.insert("uri".into(), model::clip(subject, 8192).into());
    }
    RpcError { code, message, data: data.map(Box::new) }
}

/// A key that is given twice counts once, so that a message which is refused for that can still be described.
type Members<'a> = HashMap<String, &'a RawValue>;
