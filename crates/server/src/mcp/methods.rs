use std::time::Duration;

use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use gateway::{CallRequest, RequestSpan, TraceParent};
use identity::Handle;
use model::{CallError, ErrorKind};
use opentelemetry::KeyValue;
use protocol::json::ObjectWriter;
use protocol::{Dialect, Era, Request, Revision, RpcError, ToolResult, headers, meta};
use serde_json::json;

use super::{Exchange, refuse, reply};
use crate::problem::Problem;

const SESSION_LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const CAPABILITIES: &str = r#"{"tools":{}}"#;

impl Exchange<'_> {
    pub(super) async fn answer(&self, request: &Request<'_>) -> Result<Response, Problem> {
        let revision = match protocol::dialect(request, &self.http.headers) {
            Ok(Dialect::Stateless(revision)) => revision,
            Ok(Dialect::Session(_)) if request.method == "initialize" => {
                Revision::agreed_at_initialize(&request.params.string("protocolVersion").unwrap_or_default())
            }
            Ok(Dialect::Session(named)) => self.session_revision()?.or(named).unwrap_or(Revision::March2025),
            Err(error) => return Ok(refuse(&error, Some(request.id))),
        };
        let era = revision.era();
        let tool = request.params.string("name").filter(|_| request.method == "tools/call");
        let mut span = self.span(request, tool.as_deref(), revision);

        let outcome = match (request.method.as_ref(), era, &tool) {
            ("tools/call", _, Some(tool)) => self.call_tool(tool, request, era, &mut span).await,
            ("tools/call", _, None) => Err(RpcError::invalid_params("`name` must be a string")),
            ("tools/list", ..) => self.list_tools(request, era),
            ("server/discover", Era::Stateless, _) => Ok(self.discover()),
            ("initialize", Era::Session, _) => return Ok(self.initialize(request, revision)),
            ("ping", Era::Session, _) => Ok("{}".to_owned()),
            (method, ..) => Err(RpcError::method_not_found(method)),
        };
        Ok(match outcome {
            Ok(result) => reply(StatusCode::OK, protocol::success(request.id, &result)),
            Err(error) => {
                span.fail(&error.code.to_string());
                span.describe(|| [KeyValue::new("rpc.response.status_code", error.code.to_string())]);
                // In the session era a 404 would mean that the session is gone.
                let is_in_band = era == Era::Session || error.code != RpcError::METHOD_NOT_FOUND;
                reply(
                    if is_in_band { StatusCode::OK } else { error.http_status() },
                    error.response(Some(request.id)),
                )
            }
        })
    }

    async fn call_tool(
        &self,
        name: &str,
        request: &Request<'_>,
        era: Era,
        span: &mut RequestSpan,
    ) -> Result<String, RpcError> {
        let Request { params, meta, .. } = request;
        let arguments = params.get("arguments");
        let call =
            CallRequest { caller: &self.caller, scope: self.scope, name, arguments, params, meta, span };
        let result = match self.app.gateway.call(call).await {
            Ok(result) => {
                if result.is_error() {
                    span.fail("tool_error");
                }
                result
            }
            Err(CallError { kind: ErrorKind::UnknownTool, message, .. }) => {
                let data = json!({"toolgate/error": {"kind": ErrorKind::UnknownTool}});
                return Err(RpcError::new(RpcError::INVALID_PARAMS, message).with_data(data));
            }
            Err(CallError { kind, message, .. }) => {
                span.fail("tool_error");
                span.describe(|| [KeyValue::new("toolgate.error.kind", kind.as_str())]);
                ToolResult::error(&message, Some(&json!({"toolgate/error": {"kind": kind}}).to_string()))
            }
        };
        Ok(result.into_json(era))
    }

    /// Always one page, since some clients never ask for the next.
    fn list_tools(&self, request: &Request<'_>, era: Era) -> Result<String, RpcError> {
        if request.params.string("cursor").is_some_and(|cursor| !cursor.is_empty()) {
            return Err(RpcError::invalid_params("this list has one page, so no cursor is valid"));
        }
        let mut result = ObjectWriter::new();
        result.raw("tools", &self.app.gateway.list_tools(&self.caller, self.scope, era));
        Ok(if era == Era::Stateless { private_result(result) } else { result.finish() })
    }

    fn discover(&self) -> String {
        let mut result = self.introduction();
        result.raw("supportedVersions", &json!(Revision::NEWEST_FIRST).to_string());
        private_result(result)
    }

    /// The session is a sealed handle, so any replica can continue it and none has to remember it.
    fn initialize(&self, request: &Request<'_>, revision: Revision) -> Response {
        let mut result = self.introduction();
        result.string("protocolVersion", revision.as_str()).raw("serverInfo", meta::IMPLEMENTATION);
        let mut response = reply(StatusCode::OK, protocol::success(request.id, &result.finish()));
        let session = self.app.gateway.vault().seal_handle(
            Handle::Session,
            &self.caller.principal,
            SESSION_LIFETIME,
            &revision,
        );
        response.headers_mut().extend(HeaderValue::try_from(session).map(|id| (headers::SESSION_ID, id)));
        response
    }

    fn introduction(&self) -> ObjectWriter {
        let mut result = ObjectWriter::new();
        result.raw("capabilities", CAPABILITIES);
        if let Some(instructions) = self.app.gateway.instructions(&self.caller, self.scope) {
            result.string("instructions", &instructions);
        }
        result
    }

    fn session_revision(&self) -> Result<Option<Revision>, Problem> {
        let Some(id) = self.http.headers.get(headers::SESSION_ID) else { return Ok(None) };
        let revision =
            self.app.gateway.vault().open_handle(Handle::Session, &self.caller.principal, id.as_bytes());
        let unknown = || {
            Problem::new(StatusCode::NOT_FOUND, "This session is unknown or has expired; initialize again.")
        };
        revision.map(Some).ok_or_else(unknown)
    }

    fn span(&self, request: &Request<'_>, tool: Option<&str>, revision: Revision) -> RequestSpan {
        let in_meta = TraceParent::read(|field| request.meta.string(field));
        let in_headers = TraceParent::read(|field| self.http.headers.get(field)?.to_str().ok());
        let mut span = self.app.gateway.server_span(&request.method, tool, in_meta, in_headers);
        span.describe(|| {
            [
                KeyValue::new("mcp.protocol.version", revision.as_str()),
                KeyValue::new("jsonrpc.request.id", request.id.trim_matches('"').to_owned()),
                KeyValue::new("client.address", self.caller.source.to_string()),
                KeyValue::new("network.protocol.name", "http"),
            ]
        });
        span
    }
}

/// Finishes a stateless result that depends on the caller's roles, which can change at any time.
fn private_result(mut result: ObjectWriter) -> String {
    let introduced = ObjectWriter::new().raw(meta::SERVER_INFO, meta::IMPLEMENTATION).finish();
    result.string("resultType", "complete").raw("ttlMs", "0").string("cacheScope", "private");
    result.raw("_meta", &introduced).finish()
}
