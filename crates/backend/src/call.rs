//! What goes into a backend call, and what comes out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use authn::Principal;
use chrono::{DateTime, Utc};
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use http::HeaderMap;
use model::CallError;
use protocol::json::RawObject;
use protocol::{Method, MirroredParameter, RpcError, ToolResult};
use serde::{Deserialize, Serialize};
use sessions::{Client, ReplicaBus};
use uuid::Uuid;

use crate::failure::Report;
use crate::listing::{About, Binding};

/// The circumstances of one call. What is called, and with which arguments, is in its `Permit`.
pub struct Call<'a> {
    pub method: Method,
    pub caller: &'a Principal,
    pub client: &'a Client,
    pub bus: &'a Arc<ReplicaBus>,
    /// The rest of an MCP request, whose unknown members travel on.
    pub params: &'a RawObject<'a>,
    pub meta: &'a RawObject<'a>,
    /// The backend's own id of the task that the request is about.
    pub task_id: Option<&'a str>,
    pub continuation: Option<&'a Continuation>,
    /// `traceparent` and `tracestate`.
    pub trace: HeaderMap,
    pub about: &'a About,
    /// The id of the connection whose own list of tools the call was decided on.
    pub listed_for: Option<&'a str>,
    pub binding: Option<&'a Binding>,
    pub mirrored: &'a [MirroredParameter],
    /// Set if the tool is a script.
    pub script: Option<&'a RunScript<'a>>,
    /// Set just before the request leaves, so that a call which is cut off earlier is known not to have run.
    pub is_sent: &'a AtomicBool,
}

/// Runs the call's script within a time. The error says why it did not begin.
pub type RunScript<'a> = dyn Fn(Duration) -> BoxFuture<'static, Result<ScriptEnding, CallError>> + Sync + 'a;

pub struct ScriptEnding {
    pub result: ToolResult,
    /// Why the result is an error, in words that quote nothing of the script's.
    pub failure: Option<&'static str>,
}

pub enum Reply {
    Tool(ToolResult),
    /// The error of a REST API, a command or a script, as a tool's result.
    ToolError(Report, ToolResult),
    /// The JSON text of any other complete result.
    Complete(String),
    /// Only for a stateless client.
    InputRequired(InputRequired),
    /// The JSON text of a result that announces a task.
    Task(String),
    Subscribed(Updates),
}

/// A subscription to one resource. Dropping it unsubscribes.
pub struct Updates(BoxStream<'static, String>);

impl Updates {
    pub(crate) fn new(uris: impl Stream<Item = String> + Send + 'static) -> Self {
        Self(uris.fuse().boxed())
    }

    /// The URI of the resource, or of a part of it, when it changes. `None` once the backend's side has ended.
    pub async fn next(&mut self) -> Option<String> {
        self.0.next().await
    }
}

pub struct InputRequired {
    /// A JSON object: the result without its `requestState`.
    pub result: String,
    pub continuation: Option<Continuation>,
}

/// What the client's next round must bring back. It never leaves the gateway unencrypted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Continuation {
    /// A stateless backend's own `requestState`.
    State(String),
    /// A session-era backend's call, held open by the replica that began it.
    Parked(Uuid),
    /// When the gateway itself asked the user to connect. The answer is none of the backend's business.
    Connecting(DateTime<Utc>),
}

impl Call<'_> {
    pub(crate) fn note_sent(&self) {
        self.is_sent.store(true, Ordering::Relaxed);
    }

    pub(crate) async fn ask(&self, id: String, method: &str, params: &str) -> Result<String, RpcError> {
        self.client.ask(self.bus, self.caller, id, method, params).await
    }

    /// When the user was given a link, if they have agreed to open it.
    pub(crate) fn gone_to_connect(&self) -> Option<DateTime<Utc>> {
        let Some(Continuation::Connecting(asked_at)) = self.continuation else { return None };
        let answers: serde_json::Value = serde_json::from_str(self.params.get("inputResponses")?).ok()?;
        answers.as_object()?.values().any(|answer| answer["action"] == "accept").then_some(*asked_at)
    }
}
