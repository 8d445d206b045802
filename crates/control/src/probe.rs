use std::sync::Arc;

use authn::{Caller, uninterrupted};
use backend::{Incident, Layer, Step, StepResult};
use catalog::{Preview, ResourceDefinition, ReviewStatus, Scope, Tool};
use egress::Trust;
use model::{
    Credential, ErrorKind, Mistake, ResourceKind, Secret, Server, ServerKind, ServerName, Source, clip,
};
use pipeline::{Answer, Pipeline, Request};
use protocol::{Era, Method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use telemetry::Tracing;
use utoipa::ToSchema;

use crate::editor::Editor;
use crate::error::AdminError;
use crate::writer::ConfigWriter;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Probe {
    /// Whether no step failed. Some may not have been checked.
    pub ok: bool,
    /// In order, up to the first that failed.
    pub steps: Vec<Step>,
    /// If no call was made: a read-only tool that needs no arguments and that the caller may use, to probe again with.
    pub suggested_tool: Option<String>,
}

pub struct Prober {
    pub writer: Arc<ConfigWriter>,
    pub pipeline: Arc<Pipeline>,
    pub tracing: Arc<Tracing>,
}

impl Prober {
    /// Tries a server layer by layer, ending with a call of `tool` if one is named. That call is the
    /// caller's own: it needs a role, and leaves a record.
    pub async fn probe(
        &self,
        editor: &Editor,
        server: &str,
        tool: Option<&str>,
        arguments: Option<&str>,
    ) -> Result<Probe, AdminError> {
        let missing = || AdminError::NotFound(format!("server `{server}`"));
        editor.resource(ResourceKind::Server, server).await?;
        let is_closed =
            editor.snapshots.configuration().servers.get(server).is_some_and(|live| live.is_closed_by_lock());
        if is_closed {
            self.writer.refresh().await?;
        }
        let configuration = editor.snapshots.configuration();
        if editor.owners.is_some() && configuration.inputs.locks.on_server(server) {
            return Err(editor
                .attempt
                .refuse(&editor.audit, format!("server `{server}` is locked, so only an admin may probe it"))
                .await);
        }
        let live = configuration.servers.get(server).ok_or_else(missing)?;
        editor.note("server.probe", Some(server), json!({"name": server})).await;
        let mut steps = match live.backend() {
            Ok(backend) => backend.probe(&live.items().about).await,
            Err(flaw) => {
                vec![Step::failed(Layer::Credential, flaw.reason, "Write the server's definition again.")]
            }
        };
        let (name, mut suggested_tool) = (server.parse::<ServerName>().map_err(|_| missing())?, None);
        match tool {
            _ if steps.iter().any(|step| !step.ok) => {}
            Some(tool) => {
                let call = self.try_call(editor.caller(), name, tool, arguments).await;
                if let Some(step) = steps.iter_mut().find(|step| {
                    call.ok && step.layer == Layer::Credential && step.result == StepResult::NotChecked
                }) {
                    *step =
                        Step::passed(Layer::Credential, format_args!("the call of `{tool}` was not refused"));
                }
                steps.push(call);
            }
            None => {
                let credential = live.definition().and_then(|server| server.credential.as_ref());
                let incident = live.backend().ok().and_then(|backend| backend.incident());
                end_without_call(&mut steps, incident, credential);
                suggested_tool = editor.compute(|| harmless_tool(editor, name)).await;
            }
        }
        Ok(Probe { ok: steps.iter().all(|step| step.ok), steps, suggested_tool })
    }

    /// Lists what a server would offer, and stores nothing. It has passed its own checks.
    pub async fn preview(&self, editor: &Editor, mut server: Server) -> Result<Preview, AdminError> {
        let factory = &self.writer.compiler.servers;
        let configuration = editor.snapshots.configuration();
        // As a change would, it keeps the secrets of a stored server that the caller may probe.
        let stored = configuration
            .defined(ResourceKind::Server, server.name.as_str())
            .map(Arc::as_ref)
            .filter(|stored| {
                stored.source == Source::Api
                    && editor.check_owner(stored).is_ok()
                    && !(editor.owners.is_some() && editor.is_locked(stored))
            });
        stored
            .and_then(|stored| stored.resource.as_server())
            .inspect(|stored| server.keep_secrets_of(stored));
        editor.noting_refusal(editor.check_server(&mut server, stored)).await?;
        model::Headers::check_kept(&server)?;
        if server.secrets().any(|(_, secret)| *secret == Secret::Redacted) {
            return Err(unusable("no secret is stored for this destination: send the secret itself"));
        }
        // A publisher gets no further than the stored server does: to the very address that an admin has accepted.
        let is_accepted = |stored: &ResourceDefinition| {
            stored.ownership.review_status != ReviewStatus::Pending
                && stored.resource.as_server().is_some_and(|stored| {
                    stored.destination() == server.destination()
                        && stored.headers.names() == server.headers.names()
                })
        };
        let trust = if editor.owners.is_none() || stored.is_some_and(is_accepted) {
            Trust::Api
        } else {
            Trust::Unreviewed
        };
        let server = server.with_named_secrets(&configuration.inputs.secrets)?;
        // The gateway contacts a host of the caller's choosing, so that is on record.
        let detail = match server.kind()? {
            ServerKind::Mcp(mcp) => json!({"mcp": mcp, "openapi": null}),
            ServerKind::Rest(rest) => json!({"mcp": null, "openapi": rest.openapi}),
            ServerKind::Stdio(_) | ServerKind::Command(_) | ServerKind::Script(_) => {
                json!({"mcp": null, "openapi": null})
            }
        };
        editor.note("server.preview", Some(server.name.as_str()), detail).await;

        let backend = factory.backend(&server, trust).map_err(unusable)?;
        let listing = match server.rest {
            // An import can't be interrupted, so the turn is kept to its end.
            Some(_) => {
                let turn = editor.trial_turn().await;
                uninterrupted(async move { (backend.discover().await, turn) }).await.0
            }
            None => backend.discover().await,
        };
        let listing = listing.map_err(unusable)?;
        Ok(editor.compute(|| Preview::of(&server, listing, factory.tool_name_length)).await)
    }

    async fn try_call(
        &self,
        caller: &Caller,
        server: ServerName,
        tool: &str,
        arguments: Option<&str>,
    ) -> Step {
        let span = self.tracing.server_span(Method::CallTool.as_str(), Some(tool), None, None);
        let request = Request::new(caller, Scope::Server(server), Method::CallTool, tool, span.context());
        match self.pipeline.call(&Request { arguments: arguments.map(Into::into), ..request }).await {
            Ok(Answer::Tool(result) | Answer::NotRun(result)) if result.is_error() => {
                let result: Value = serde_json::from_str(&result.into_json(Era::Session)).unwrap_or_default();
                let said = clip(result["content"][0]["text"].as_str().unwrap_or("no text"), 300);
                let advice =
                    "The server was reached. Check the arguments or, for HTTP 401 and 403, its `credential`.";
                Step::failed(Layer::Call, format_args!("the tool reported an error: {said}"), advice)
            }
            Ok(answer) => Step::passed(
                Layer::Call,
                format_args!("`{tool}` answered with {} bytes", answer.text().unwrap_or_default().len()),
            ),
            Err(error) => {
                let advice = match error.kind {
                    ErrorKind::UnknownTool => {
                        "Check the tool's name, that it is accepted, and that a rule allows it to you: a grant gives no tool."
                    }
                    ErrorKind::Denied => {
                        "Check the rules and the locks, and that your token is from the issuer that `credential` needs."
                    }
                    ErrorKind::ConnectionRequired => {
                        "Open the link, connect your own account, and probe again."
                    }
                    ErrorKind::ApprovalRequired => "Have the call approved, and probe again.",
                    ErrorKind::RateLimited => "Wait, and probe again.",
                    ErrorKind::InvalidArguments => "Give arguments that the tool's schema accepts.",
                    ErrorKind::Timeout => "Raise the server's `timeout`, or look at the backend's own log.",
                    ErrorKind::Unavailable | ErrorKind::BackendError => "Look at the backend's own log.",
                };
                Step::failed(Layer::Call, error.message, advice)
            }
        }
    }
}

/// Says that no call was made, and what the latest real one has shown.
fn end_without_call(steps: &mut Vec<Step>, incident: Option<Incident>, credential: Option<&Credential>) {
    let Some(Incident { time, error, is_unauthorized, .. }) = incident.filter(|incident| incident.is_ongoing)
    else {
        return steps.push(Step::new(Layer::Call, StepResult::NotChecked, "no tool was called"));
    };
    let latest = format!("the latest call, at {}, failed: {error}", time.format("%FT%TZ"));
    let is_refused = is_unauthorized && !credential.is_some_and(Credential::is_personal);
    match steps.iter().position(|step| is_refused && step.layer == Layer::Credential) {
        Some(place) => {
            steps.truncate(place);
            steps.push(Step::refused_credential(latest));
        }
        None => steps.push(Step::new(
            Layer::Call,
            StepResult::NotChecked,
            format_args!("no tool was called, and {latest}"),
        )),
    }
}

/// It is only ever offered: a tool that calls itself read-only may still act.
fn harmless_tool(editor: &Editor, server: ServerName) -> Option<String> {
    let needs_nothing = |tool: &Tool| {
        serde_json::from_str::<Value>(tool.definition.input_schema())
            .is_ok_and(|schema| schema["required"].as_array().is_none_or(Vec::is_empty))
    };
    let (snapshot, scope) = (editor.snapshots.load(), Scope::Server(server));
    let tools = snapshot.visible_tools(editor.caller(), &scope);
    tools
        .into_iter()
        .find(|(_, tool)| tool.hints.read_only && needs_nothing(tool))
        .map(|(_, tool)| tool.name().into())
}

fn unusable(why: impl std::fmt::Display) -> AdminError {
    Mistake::at("", why).into()
}
