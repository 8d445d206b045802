//! The requests that go through the call path, and how MCP reports their errors.

use gateway::{Answer, CallRequest, RequestSpan, Via};
use model::{CallError, ErrorKind};
use opentelemetry::KeyValue;
use protocol::{Era, Method, Request, RpcError, ToolResult};
use serde_json::{Value, json};

use super::Exchange;
use super::message::Asked;

impl Exchange {
    pub(super) async fn forward(
        &self,
        method: Method,
        asked: &Asked<'_>,
        span: &mut RequestSpan,
    ) -> Result<String, RpcError> {
        let (Request { params, meta, .. }, era) = (asked.request, asked.client.revision.era());
        let (subject, arguments) = match method {
            Method::Complete => (params.get("ref").map(Into::into), params.get("argument")),
            _ => (params.string(method.subject_key()), params.get("arguments")),
        };
        let subject = subject.ok_or_else(|| {
            RpcError::invalid_params(format_args!("`{}` is missing or malformed", method.subject_key()))
        })?;
        let call = CallRequest {
            caller: &self.caller,
            client: &asked.client,
            scope: &self.scope,
            method,
            subject: &subject,
            arguments,
            params,
            meta,
            mirrored_in: (era == Era::Stateless).then_some(&self.http.headers),
            via: Via::Name,
            span,
        };
        let state = self.revealing(asked);
        let answer = self.app.gateway.serve(call, state.as_ref().map(|state| &state.revealed)).await;
        if let Some(state) = state.filter(|state| state.revealed.take_change()) {
            self.announce_tools(&state).await;
        }
        let result = match answer {
            Ok(Answer::Tool(result)) => result,
            Ok(Answer::Json(json)) => return Ok(json),
            Ok(Answer::Subscribed(_)) => return Err(RpcError::method_not_found(method.as_str())),
            // A model reads results, and does not see errors.
            Err(CallError { kind, message, protocol: None, link, .. })
                if method == Method::CallTool && kind != ErrorKind::UnknownTool =>
            {
                span.describe(|| [KeyValue::new("toolgate.error.kind", kind.as_str())]);
                ToolResult::error(&message, Some(&kind.meta(link.as_deref()).to_string()))
            }
            Err(error) => return Err(rpc_error(error, method, &subject, era)),
        };
        if result.is_error() {
            span.fail("tool_error");
        }
        Ok(result.into_json(era))
    }
}

pub(super) fn rpc_error(
    CallError { kind, message, protocol, link, .. }: CallError,
    method: Method,
    subject: &str,
    era: Era,
) -> RpcError {
    let is_resource = matches!(method, Method::ReadResource | Method::Subscribe);
    let (code, mut data) = match (protocol, kind) {
        (Some(prescribed), _) => (prescribed.code, prescribed.data),
        (None, kind) => {
            let code = match kind {
                ErrorKind::UnknownTool if is_resource && era == Era::Session => RpcError::RESOURCE_NOT_FOUND,
                ErrorKind::UnknownTool | ErrorKind::InvalidArguments => RpcError::INVALID_PARAMS,
                ErrorKind::Denied
                | ErrorKind::ConnectionRequired
                | ErrorKind::Timeout
                | ErrorKind::Unavailable
                | ErrorKind::BackendError => RpcError::INTERNAL,
            };
            (code, Some(kind.meta(link.as_deref())))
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
