//! The requests that the gateway answers by itself.

use axum::http::StatusCode;
use bytes::Bytes;
use discovery::SkillMethod;
use protocol::json::ObjectWriter;
use protocol::{
    Capabilities, Era, List, LogLevel, Method, Request, Revision, RpcError, meta, private_result,
};
use serde_json::json;
use sessions::Session;
use telemetry::RequestSpan;
use web::Problem;

use super::ending::Ending;
use super::forward::Failure;
use super::{Asked, Exchange};

impl Exchange {
    pub(super) fn discover(&self) -> String {
        let mut result = self.introduction(Era::Stateless);
        result.raw("supportedVersions", &json!(Revision::NEWEST_FIRST).to_string());
        private_result(&mut result, Era::Stateless)
    }

    pub(super) fn initialize(&self, request: &Request<'_>) -> Ending {
        let revision =
            Revision::agreed_at_initialize(&request.params.string("protocolVersion").unwrap_or_default());
        let _span = self.span(request, revision);
        let capabilities = Capabilities::from_json(request.params.get("capabilities").unwrap_or_default());
        let mut result = self.introduction(Era::Session);
        result.string("protocolVersion", revision.as_str()).raw("serverInfo", meta::IMPLEMENTATION);
        let session = self.app.sessions.begin(&self.caller.principal, revision, capabilities).try_into().ok();
        Ending::Reply {
            status: StatusCode::OK,
            json: protocol::success(request.id, &result.finish()),
            header: session.map(|id| (protocol::headers::SESSION_ID, id)),
        }
    }

    pub(super) async fn list(&self, list: List, asked: &Asked<'_>) -> Result<Bytes, RpcError> {
        asked.refuse_cursor()?;
        let mut revealed = Vec::new();
        if let Some(session) = self.revealing(asked).filter(|_| list == List::Tools) {
            Box::pin(self.app.sessions.refresh_session(session)).await;
            revealed = session.revealed();
        }
        Ok(self.app.lists.list(&self.caller, &self.scope, list, asked.client.revision.era(), &revealed).await)
    }

    pub(super) async fn set_log_level(&self, asked: &Asked<'_>) -> Result<String, RpcError> {
        let level = asked.request.params.get("level").and_then(LogLevel::from_json);
        let level =
            level.ok_or_else(|| RpcError::invalid_params("`level` must be a log level, such as \"info\""))?;
        self.app
            .sessions
            .set_log_level(asked.require_session()?, &self.caller.principal, level)
            .await
            .map_err(not_stored)?;
        Ok("{}".into())
    }

    /// The capabilities are the gateway's own on every endpoint, so they tell nothing of a hidden server,
    /// and stay true when servers come and go during a session.
    fn introduction(&self, era: Era) -> ObjectWriter {
        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
            "extensions": {"io.modelcontextprotocol/ui": {}},
        });
        if era == Era::Stateless {
            capabilities["extensions"]["io.modelcontextprotocol/tasks"] = json!({});
        }
        if self.scope.is_merged() {
            capabilities["extensions"][SkillMethod::EXTENSION] = json!({"directoryRead": true});
        }
        let mut result = ObjectWriter::new();
        result.raw("capabilities", &capabilities.to_string());
        if let Some(instructions) = self.app.lists.instructions(&self.caller, &self.scope) {
            result.string("instructions", &instructions);
        }
        result
    }

    pub(super) async fn skills(
        &self,
        method: SkillMethod,
        asked: &Asked<'_>,
        span: &RequestSpan,
    ) -> Result<String, Failure> {
        asked.refuse_cursor()?;
        let (uri, era) =
            (asked.request.params.string("uri").unwrap_or_default(), asked.client.revision.era());
        let served =
            self.app.skills.serve_skills(&self.caller, &self.scope, method, &uri, span.context()).await;
        let (member, value) =
            served.map_err(|error| Failure::of_call(error, Method::ReadResource, &uri, era))?;
        Ok(private_result(ObjectWriter::new().raw(member, &value.to_string()), era))
    }
}

impl Asked<'_> {
    /// Every list has one page, since some clients never ask for the next.
    pub(super) fn refuse_cursor(&self) -> Result<(), RpcError> {
        match self.request.params.string("cursor").is_some_and(|cursor| !cursor.is_empty()) {
            true => Err(RpcError::invalid_params("this list has one page, so no cursor is valid")),
            false => Ok(()),
        }
    }

    pub(super) fn require_session(&self) -> Result<&Session, RpcError> {
        self.session
            .as_deref()
            .ok_or_else(|| RpcError::invalid_request("this needs a session; send `initialize` first"))
    }
}

pub(super) fn not_stored(error: store::Error) -> RpcError {
    RpcError::new(RpcError::INTERNAL, Problem::from(error).detail)
}
