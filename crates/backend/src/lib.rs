//! The backends: MCP servers and REST APIs.

mod credential;
mod failure;
mod listing;
mod mcp;
mod rest;

use std::sync::Arc;
use std::time::Duration;

use audit::Receipt;
use egress::{Egress, Trust};
use http::HeaderMap;
use model::{CallError, Identity, Server, ServerName};
use openapi::Operation;
use policy::Permit;
use protocol::json::RawObject;
use protocol::{Arguments, MirroredParameter, ToolResult};

pub use listing::{About, ListedTool, Listing, Skipped};
pub use rest::import_inline_document;

use crate::credential::Credential;
use crate::failure::Failure;

const MAX_REPLY_BYTES: usize = 32 * 1024 * 1024;
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Backend {
    name: ServerName,
    timeout: Duration,
    kind: Kind,
}

enum Kind {
    Mcp(mcp::McpBackend),
    Rest(Box<rest::RestBackend>),
}

/// One call of the tool that a [`Permit`] names.
pub struct Call<'a> {
    pub caller: &'a Identity,
    pub arguments: &'a Arguments<'a>,
    /// The rest of an MCP request, whose unknown members travel on.
    pub params: &'a RawObject<'a>,
    pub meta: &'a RawObject<'a>,
    /// `traceparent` and `tracestate`.
    pub trace: HeaderMap,
    pub about: &'a About,
    pub operation: Option<&'a Operation>,
    pub mirrored: &'a [MirroredParameter],
}

impl Backend {
    pub fn new(server: &Server, trust: Trust, egress: &Egress) -> Result<Self, String> {
        let credential = Arc::new(Credential::new(server.credential.as_ref())?);
        let kind = match server.backend().map_err(|mistake| mistake.message)? {
            model::Backend::Mcp(mcp) => {
                Kind::Mcp(mcp::McpBackend::new(&mcp.url, credential, egress.client(trust))?)
            }
            model::Backend::Rest(_) => {
                Kind::Rest(rest::RestBackend::new(server, credential, trust, egress).into())
            }
        };
        Ok(Self { name: server.name.clone(), timeout: server.timeout(), kind })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Asks what the backend offers now. The error is for the operator.
    pub async fn discover(&self) -> Result<Listing, String> {
        let discovery = async {
            match &self.kind {
                Kind::Mcp(mcp) => mcp.discover().await,
                Kind::Rest(rest) => rest.discover().await,
            }
        };
        within(DISCOVERY_TIMEOUT, discovery).await.map_err(|failure| failure.to_string())
    }

    /// The only way to run a tool. It takes proof that the call is allowed, and proof that it is recorded.
    pub async fn call(
        &self,
        permit: &Permit<'_>,
        _: &Receipt,
        call: Call<'_>,
    ) -> Result<ToolResult, CallError> {
        debug_assert_eq!(permit.server(), self.name.as_str());
        let calling = async {
            match &self.kind {
                Kind::Mcp(mcp) => mcp.call(permit.tool(), call).await,
                Kind::Rest(rest) => rest.call(call).await,
            }
        };
        within(self.timeout, calling).await.map_err(|failure| failure.into_call_error(&self.name))
    }

    /// Ends the sessions that nobody has used lately.
    pub fn close_idle_sessions(&self) {
        if let Kind::Mcp(mcp) = &self.kind {
            mcp.close_idle_sessions();
        }
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(Failure::TimedOut(limit)))
}

/// `type/subtype` of a reply, in lower case.
fn media_type(headers: &HeaderMap) -> String {
    let declared = headers.get(http::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    declared.and_then(|value| value.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase()
}
