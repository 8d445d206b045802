//! A connector for each kind of server, and the choice between them.

pub(crate) mod child;
mod command;
mod mcp;
mod rest;
mod script;

use std::sync::Arc;
use std::time::Duration;

use credentials::DiscoveredAs;
use model::{Mistake, Server, ServerKind, WebUrl};
use opentelemetry::trace::SpanBuilder;
use policy::Permit;
use protocol::{Arguments, Method};
use serde_json::Value;
use supervisor::Supervisor;

use self::child::Spawner;
use self::command::CommandConnector;
use self::mcp::McpConnector;
use self::rest::RestConnector;
use self::script::ScriptConnector;
use crate::call::{Call, Reply};
use crate::connector::Connector;
use crate::credential::Credential;
use crate::curation::CuratedListing;
use crate::error::SetupError;
use crate::failure::Failure;
use crate::listing::{About, Binding, Listing};
use crate::probe::{Probe, Step};
use crate::resilience::Deadline;

/// An enum rather than a trait object, so that a call's future is not boxed.
pub(crate) enum AnyConnector {
    Mcp(McpConnector),
    Rest(RestConnector),
    Command(CommandConnector),
    Script(ScriptConnector),
}

macro_rules! dispatch {
    ($any:ident.$($call:tt)+) => {
        match $any {
            AnyConnector::Mcp(connector) => connector.$($call)+,
            AnyConnector::Rest(connector) => connector.$($call)+,
            AnyConnector::Command(connector) => connector.$($call)+,
            AnyConnector::Script(connector) => connector.$($call)+,
        }
    };
}

/// What a connector is made of, besides the settings of its kind.
pub(crate) struct Setup<'a> {
    pub server: &'a Arc<Server>,
    /// Set if each user connects their own account.
    pub users: Option<&'a Arc<credentials::UserTokens>>,
    /// It reaches only the addresses that this server may.
    pub client: &'a egress::Client,
    /// The server's fixed credential, which may be empty.
    pub credential: &'a Arc<Credential>,
    pub spawner: &'a Spawner,
    pub supervisor: &'a Supervisor,
}

impl AnyConnector {
    /// Contacts nothing.
    pub fn new(kind: ServerKind<'_>, setup: &Setup<'_>) -> Result<Self, SetupError> {
        Ok(match kind {
            ServerKind::Mcp(settings) => Self::Mcp(McpConnector::at_url(&settings.url.exposed(), setup)?),
            ServerKind::Stdio(settings) => Self::Mcp(McpConnector::as_process(settings, setup)),
            ServerKind::Rest(settings) => Self::Rest(RestConnector::new(settings, setup)),
            ServerKind::Command(settings) => Self::Command(CommandConnector::new(settings, setup)),
            ServerKind::Script(_) => Self::Script(ScriptConnector::new(setup)),
        })
    }
}

/// The tools of a server that [is self-described](Server::is_self_described), which contacts nothing.
pub fn describe(server: &Server) -> Result<Listing, Mistake> {
    match server.kind()? {
        ServerKind::Mcp(_) | ServerKind::Stdio(_) => Ok(Listing::default()),
        ServerKind::Rest(settings) => {
            rest::import(server, settings, None).map(Into::into).map_err(|flaw| Mistake::at("/rest", flaw))
        }
        ServerKind::Command(settings) => Ok(command::describe(server, settings).into()),
        ServerKind::Script(settings) => script::describe(server, settings)
            .map(Into::into)
            .map_err(|error| Mistake::at("/script", format!("cannot check its code: {error}"))),
    }
}

// A method that is left out here would silently take its default for every kind.
#[deny(clippy::missing_trait_methods)]
impl Connector for AnyConnector {
    fn lists_with_credential(&self) -> bool {
        dispatch!(self.lists_with_credential())
    }

    async fn list(
        &self,
        discovered_as: DiscoveredAs,
        credential: &Arc<Credential>,
    ) -> Result<CuratedListing, Failure> {
        dispatch!(self.list(discovered_as, credential).await)
    }

    async fn call(
        &self,
        permit: &Permit<'_>,
        call: &Call<'_>,
        credential: &Arc<Credential>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        dispatch!(self.call(permit, call, credential, deadline).await)
    }

    async fn probe(&self, probe: &mut Probe<'_>) -> Result<(), Step> {
        dispatch!(self.probe(probe).await)
    }

    fn peer<'a>(&'a self, about: &'a About) -> Option<&'a WebUrl> {
        dispatch!(self.peer(about))
    }

    fn span(&self, method: Method, name: &str, binding: Option<&Binding>) -> SpanBuilder {
        dispatch!(self.span(method, name, binding))
    }

    fn add_defaults(&self, tool: &str, arguments: &mut Arguments<'_>) {
        dispatch!(self.add_defaults(tool, arguments))
    }

    fn sends_as_text(&self, tool: &str, binding: Option<&Binding>, argument: &str, value: &Value) -> bool {
        dispatch!(self.sends_as_text(tool, binding, argument, value))
    }

    fn start_timeout(&self) -> Duration {
        dispatch!(self.start_timeout())
    }

    async fn announced_change(&self) {
        dispatch!(self.announced_change().await)
    }

    fn retire(&self) {
        dispatch!(self.retire())
    }

    async fn close(&self) {
        dispatch!(self.close().await)
    }
}
