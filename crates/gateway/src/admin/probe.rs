use backend::{Backend, Client, Layer, Step};
use egress::Trust;
use model::{ErrorKind, Mistake, Outcome, Server, ServerName, clip};
use protocol::json::RawObject;
use protocol::{Era, Method};
use serde_json::{Value, json};

use super::{Admin, AdminError};
use crate::{Answer, CallRequest, Preview, Scope, Via};

impl Admin {
    /// Tries a server layer by layer, ending with a call of `tool` if one is named. That call is the
    /// caller's own: it needs a role, and leaves a record.
    pub async fn probe(
        &self,
        server: &str,
        tool: Option<&str>,
        arguments: Option<&str>,
    ) -> Result<Vec<Step>, AdminError> {
        let missing = || AdminError::NotFound(format!("server `{server}`"));
        let live = self.gateway.configuration().servers.get(server).cloned().ok_or_else(missing)?;
        let mut steps = match live.backend() {
            Ok(backend) => backend.probe(&live.catalog().about).await,
            Err(flaw) => {
                vec![Step::failed(Layer::Credential, flaw.reason, "Write the server's definition again.")]
            }
        };
        if let Some(tool) = tool.filter(|_| steps.iter().all(|step| step.ok)) {
            steps.push(self.try_call(server.parse().map_err(|_| missing())?, tool, arguments).await);
        }
        Ok(steps)
    }

    /// Lists what a server would offer, and stores nothing. It has passed its own checks.
    pub async fn preview(&self, server: Server) -> Result<Preview, AdminError> {
        let (parts, unusable) = (&self.gateway.parts, |why: String| AdminError::from(Mistake::at("", why)));
        // The gateway contacts a host of the caller's choosing, so that is on record.
        let mut event = self.event("server.preview");
        event
            .server(server.name.as_str())
            .detail(&json!({"mcp": server.mcp, "openapi": server.rest.as_ref().map(|rest| &rest.openapi)}));
        parts.audit.record(event, Outcome::Ok, "nothing was stored").await;

        let listing = Backend::new(&server, Trust::Api, &parts.egress, &parts.authority)
            .map_err(unusable)?
            .discover()
            .await
            .map_err(unusable)?;
        let name_length = parts.tool_name_length;
        tokio::task::spawn_blocking(move || Preview::of(&server, listing, name_length))
            .await
            .map_err(|panic| unusable(panic.to_string()))
    }

    async fn try_call(&self, server: ServerName, tool: &str, arguments: Option<&str>) -> Step {
        let (nothing, span) = (
            RawObject::default(),
            self.gateway.server_span(Method::CallTool.as_str(), Some(tool), None, None),
        );
        let request = CallRequest {
            caller: &self.caller,
            client: &Client::PLAIN,
            scope: &Scope::Server(server),
            method: Method::CallTool,
            subject: tool,
            arguments,
            params: &nothing,
            meta: &nothing,
            mirrored_in: None,
            via: Via::Name,
            span: &span,
        };
        match self.gateway.call(request).await {
            Ok(Answer::Tool(result)) if result.is_error() => {
                let result: Value = serde_json::from_str(&result.into_json(Era::Session)).unwrap_or_default();
                let said = clip(result["content"][0]["text"].as_str().unwrap_or("no text"), 300);
                let advice =
                    "The server was reached. Check the arguments or, for HTTP 401 and 403, its `credential`.";
                Step::failed(Layer::Call, format_args!("the tool reported an error: {said}"), advice)
            }
            Ok(answer) => Step::passed(
                Layer::Call,
                format_args!("`{tool}` answered with {} bytes", answer.size().unwrap_or_default()),
            ),
            Err(error) => {
                let advice = match error.kind {
                    ErrorKind::UnknownTool => {
                        "Check the tool's name, and that a role allows it to you: being an admin grants no tool."
                    }
                    ErrorKind::Denied => {
                        "Probe with a token from the issuer that the server's `credential` needs."
                    }
                    ErrorKind::ConnectionRequired => {
                        "Open the link, connect your own account, and probe again."
                    }
                    ErrorKind::InvalidArguments => "Give arguments that the tool's schema accepts.",
                    ErrorKind::Timeout => "Raise the server's `timeout`, or look at the backend's own log.",
                    ErrorKind::Unavailable | ErrorKind::BackendError => "Look at the backend's own log.",
                };
                Step::failed(Layer::Call, error.message, advice)
            }
        }
    }
}
