use std::borrow::Cow;
use std::sync::Arc;

use admission::{LARGE_BYTES, cpu};
use authn::Caller;
use catalog::Scope;
use http::HeaderMap;
use model::{CallError, ErrorKind, Item, ItemKind};
use protocol::json::{RawObject, working_bytes};
use protocol::{Capabilities, Method, RpcError};
use sessions::Client;
use telemetry::TraceContext;
use uuid::Uuid;

use crate::steps::history::LabelsGiven;

/// One use of a tool, a prompt or a resource. It may own its text, and so outlive whatever it was read from.
#[derive(Clone)]
pub struct Request<'a> {
    pub caller: Caller,
    pub scope: Scope,
    pub client: Client,
    pub trace: TraceContext,
    pub method: Method,
    pub kind: ItemKind,
    /// A name, a URI or a task id, as the caller knows it within `scope`.
    pub name: Cow<'a, str>,
    /// JSON text.
    pub arguments: Option<Cow<'a, str>>,
    pub via: Via,
    /// Absent unless it came over MCP.
    pub mcp: Option<McpParts<'a>>,
    /// Absent unless a script made it.
    pub parent: Option<Parent>,
    /// Set by whoever keeps the answer, to give its labels out with it again.
    pub labels_given: Option<Arc<LabelsGiven>>,
}

/// A running script, as its calls know it.
#[derive(Clone)]
pub struct Parent {
    pub(crate) record: Uuid,
    /// 1 for one that no script called.
    pub(crate) depth: u8,
    pub(crate) spent: Arc<scripting::Spent>,
    /// Its calls share them, so that a script can compare two masked values.
    pub(crate) placeholders: Arc<parking_lot::Mutex<guards::Placeholders>>,
    /// The caller's history when the outermost script began, if that is known.
    pub(crate) labels_before: Option<Arc<[String]>>,
}

/// What only an MCP client sends.
#[derive(Clone, Copy)]
pub struct McpParts<'a> {
    /// Their unknown members travel on to the backend.
    pub params: &'a RawObject<'a>,
    pub meta: &'a RawObject<'a>,
    /// The HTTP headers of a request that must repeat some of its arguments there.
    pub mirrored_in: Option<&'a HeaderMap>,
}

/// How the caller asked for a tool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Via {
    Name,
    CallTool,
    CallReadTool,
}

impl<'a> Request<'a> {
    /// With no arguments, from a client that takes a result and nothing else.
    pub fn new(
        caller: &Caller,
        scope: Scope,
        method: Method,
        name: impl Into<Cow<'a, str>>,
        trace: &TraceContext,
    ) -> Self {
        let kind = match method {
            Method::GetPrompt | Method::Complete => ItemKind::Prompt,
            Method::ReadResource | Method::Subscribe => ItemKind::Resource,
            Method::CallTool | Method::GetTask | Method::UpdateTask | Method::CancelTask => ItemKind::Tool,
        };
        let (caller, trace, name) = (caller.clone(), trace.clone(), name.into());
        Self {
            caller,
            scope,
            client: Client::PLAIN,
            trace,
            method,
            kind,
            name,
            arguments: None,
            via: Via::Name,
            mcp: None,
            parent: None,
            labels_given: None,
        }
    }

    /// A clone that copies none of its text.
    pub(crate) fn borrowed(&self) -> Request<'_> {
        Request {
            caller: self.caller.clone(),
            scope: self.scope.clone(),
            client: self.client.clone(),
            trace: self.trace.clone(),
            name: Cow::Borrowed(&self.name),
            arguments: self.arguments.as_deref().map(Cow::Borrowed),
            parent: self.parent.clone(),
            labels_given: self.labels_given.clone(),
            ..*self
        }
    }

    /// If its arguments are large, what follows until the next wait has memory for their tree, and is off the workers.
    pub async fn prepare_to_parse(&self) {
        if let Some(text) = self.arguments.as_deref().filter(|text| text.len() > LARGE_BYTES) {
            cpu::heavy(working_bytes(text.as_bytes())).await;
        }
    }

    /// What the caller asked for, in the caller's words.
    pub(crate) fn item(&self) -> Item<'_> {
        self.kind.named(&self.name)
    }

    /// The same answer whether the item is missing or hidden.
    pub(crate) fn unknown(&self, reason: &str) -> CallError {
        if !self.method.is_about_task() {
            return CallError::unknown(self.item(), reason);
        }
        let missing = RpcError::missing_capability(Capabilities::TASKS);
        match self.client.capabilities.has_any(Capabilities::TASKS) {
            true => CallError::new(
                ErrorKind::UnknownTool,
                "Unknown task: it has expired, or is not yours.".into(),
                reason,
            ),
            false => CallError::new(ErrorKind::UnknownTool, missing.message, reason)
                .with_code(missing.code, missing.data.map(|data| *data)),
        }
    }
}
