//! One server's connector, with all that protects it and its callers.

mod awaited_lists;
mod calling;
mod discovery;
mod personal_lists;

use std::sync::Arc;
use std::time::Duration;

use credentials::{Broker, UserTokens};
use egress::{Egress, Trust};
use model::{Server, WebUrl};
use opentelemetry::KeyValue;
use opentelemetry::trace::SpanBuilder;
use policy::Glob;
use protocol::{Arguments, Method};
use sandbox::Sandbox;
use serde_json::Value;
use supervisor::Supervisor;

use self::awaited_lists::AwaitedLists;
pub use self::discovery::DiscoveryError;
pub use self::personal_lists::PersonalLister;
use crate::connector::Connector;
use crate::error::SetupError;
use crate::kinds::child::Spawner;
use crate::kinds::{AnyConnector, Setup};
use crate::listing::{About, Binding};
use crate::resilience::{Breaker, Credentials, Incident, Load};

pub struct Backend {
    server: Arc<Server>,
    timeout: Duration,
    idempotent: Vec<Glob>,
    load: Load,
    breaker: Breaker,
    credentials: Credentials,
    awaited_lists: AwaitedLists,
    spawner: Spawner,
    connector: AnyConnector,
}

impl Backend {
    /// Contacts nothing.
    pub fn new(
        server: &Server,
        trust: Trust,
        egress: &Egress,
        broker: &Broker,
        sandbox: &Arc<Sandbox>,
        supervisor: &Supervisor,
    ) -> Result<Self, SetupError> {
        if let Some((key, _)) = server.secrets().find(|(_, secret)| secret.value().is_none()) {
            return Err(SetupError::UndecryptableSecret(key));
        }
        let client = &match &server.client_certificate {
            Some(pair) => {
                let [cert, key] = [&pair.cert, &pair.key].map(|secret| secret.value().unwrap_or_default());
                egress.client_with_certificate(trust, cert, key).map_err(SetupError::ClientCertificate)?
            }
            None => egress.client(trust).clone(),
        };
        let credentials = Credentials::new(server, trust, client, broker)?;
        let kind = server.kind().map_err(SetupError::Definition)?;
        if server.runs_processes() && trust != Trust::Operator {
            return Err(SetupError::OperatorOnly);
        }
        let shared = Arc::new(server.clone());
        let spawner = Spawner::new(&shared, sandbox);
        let setup = Setup {
            server: &shared,
            users: credentials.users(),
            client,
            credential: &credentials.fixed,
            spawner: &spawner,
            supervisor,
        };
        Ok(Self {
            connector: AnyConnector::new(kind, &setup)?,
            spawner,
            server: shared,
            timeout: server.timeout(),
            idempotent: server.idempotent.iter().map(|pattern| Glob::new(pattern)).collect(),
            load: Load::new(
                server.name.as_str(),
                server.max_concurrent_calls,
                kind.default_concurrency(),
                server.max_queued_calls,
            ),
            breaker: Breaker::default(),
            awaited_lists: AwaitedLists::default(),
            credentials,
        })
    }

    /// `None` if it runs no processes.
    pub fn sandbox_status(&self) -> Option<model::SandboxStatus> {
        self.spawner.status()
    }

    /// Set if each user connects their own account.
    pub fn users(&self) -> Option<&Arc<UserTokens>> {
        self.credentials.users()
    }

    /// Adds the defaults that the gateway itself applies for this backend, so that rules and the record see them.
    pub fn add_defaults(&self, tool: &str, arguments: &mut Arguments<'_>) {
        self.connector.add_defaults(tool, arguments);
    }

    /// Whether the argument goes to the server as words and not as JSON, as in a query or on a command line.
    pub fn sends_as_text(
        &self,
        tool: &str,
        binding: Option<&Binding>,
        argument: &str,
        value: &Value,
    ) -> bool {
        self.connector.sends_as_text(tool, binding, argument, value)
    }

    /// The span of a call of the item `name`.
    pub fn span(&self, method: Method, name: &str, binding: Option<&Binding>) -> SpanBuilder {
        self.connector.span(method, name, binding)
    }

    /// What a sampled span says of the server.
    pub fn span_attributes(&self, about: &About) -> impl Iterator<Item = KeyValue> + use<> {
        let url = self.connector.peer(about).map(WebUrl::url);
        let attributes = [
            Some(KeyValue::new("network.transport", if url.is_some() { "tcp" } else { "pipe" })),
            Some(KeyValue::new("toolgate.server", self.server.name.to_string())),
            about.revision.map(|revision| KeyValue::new("mcp.protocol.version", revision.as_str())),
            url.as_ref().and_then(|url| Some(KeyValue::new("server.address", url.host_str()?.to_owned()))),
            url.and_then(|url| Some(KeyValue::new("server.port", i64::from(url.port_or_known_default()?)))),
        ];
        attributes.into_iter().flatten()
    }

    /// The last call that the backend failed, and whether calls are being refused because of it.
    pub fn incident(&self) -> Option<Incident> {
        self.breaker.incident()
    }

    /// Call it before this takes the place of `old`, so that each keeps the other's secrets out of its replies. A server
    /// that has moved is told nothing, or it could test its guesses of the old secret.
    pub fn succeed(&self, old: &Self) {
        let [ours, theirs] = [&self.server, &old.server];
        if ours.destination() == theirs.destination() {
            let is_same = ours.secrets().eq(theirs.secrets())
                && ours.hidden_values().eq(theirs.hidden_values())
                && crate::fixed_headers::secrets_of(ours) == crate::fixed_headers::secrets_of(theirs);
            self.credentials.fixed.succeed(&old.credentials.fixed, !is_same);
        }
    }

    /// Ends subscriptions, so that they move to the backend that replaces this one. Running calls go on.
    pub fn retire(&self) {
        self.connector.retire();
    }

    /// Ends every session and process, and waits a moment for them.
    pub async fn close(&self) {
        self.connector.close().await;
    }
}
