//! An MCP server, of any revision and on any transport.
//!
//! A `Connection` carries messages, a `Session` is a connection after its handshake, and the `Pool` keeps one session
//! for each principal. `relay` runs a call on one, and translates between the client's era and the server's.

mod connection;
mod cookies;
mod discovery;
mod exchange;
mod follow;
mod forgotten;
mod handshake;
mod http;
mod incoming;
mod messages;
mod outgoing;
mod pool;
mod probe;
mod process;
mod relay;
mod reply;
mod reset;
mod results;
mod rounds;
mod session;
mod stderr;
mod subscription;

use std::sync::Arc;
use std::time::Duration;

use credentials::DiscoveredAs;
use model::{Server, StdioBackend, WebUrl};
use policy::Permit;
use protocol::{Capabilities, Method};
use tokio_util::sync::CancellationToken;

use self::follow::{Relay, parked};
use self::handshake::{Opener, Transport};
use self::http::Endpoint;
use self::pool::Pool;
use self::process::{Program, START_TIMEOUT};
use self::session::Session;
use self::subscription::Subscription;
use super::Setup;
use crate::call::{Call, Continuation, Reply};
use crate::connector::Connector;
use crate::credential::Credential;
use crate::curation::{CuratedListing, Curation};
use crate::error::SetupError;
use crate::failure::Failure;
use crate::listing::About;
use crate::probe::{Probe, Step};
use crate::resilience::Deadline;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);
/// Stands for a user's token in the process that only lists. Many programs exit if the variable is not set at all.
const NO_TOKEN: &str = "not-connected";

pub(crate) struct McpConnector {
    server: Arc<Server>,
    pool: Arc<Pool>,
    relay: Relay,
    retired: CancellationToken,
}

impl Connector for McpConnector {
    fn lists_with_credential(&self) -> bool {
        true
    }

    async fn list(
        &self,
        discovered_as: DiscoveredAs,
        credential: &Arc<Credential>,
    ) -> Result<CuratedListing, Failure> {
        let listing = if discovered_as == DiscoveredAs::User {
            Box::pin(self.discover_tools_once(credential)).await?
        } else {
            Box::pin(self.discover(credential)).await?
        };
        Ok(Curation::new(&self.server).finish(listing))
    }

    async fn call(
        &self,
        permit: &Permit<'_>,
        call: &Call<'_>,
        credential: &Arc<Credential>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        if let Some(Continuation::Parked(id)) = call.continuation {
            call.note_sent();
            return Box::pin(parked::resume(*id, call, deadline)).await;
        }
        let capabilities = call.client.capabilities.within(self.relay.allowed);
        let mut may_recover = true;
        loop {
            let (session, failure) =
                match deadline.bound(self.pool.session(call.caller, capabilities, credential)).await {
                    Err(cause) => (None, Failure::Handshake(Box::new(cause))),
                    Ok(session) => match self.run(&session, permit, call, deadline).await {
                        Err(failure) => (Some(session), failure),
                        done => return done,
                    },
                };
            let recover =
                async || Ok(Box::pin(self.pool.recover(session.as_ref(), credential, &failure)).await);
            if !(std::mem::take(&mut may_recover) && deadline.bound(recover()).await.unwrap_or(false)) {
                return Err(failure);
            }
        }
    }

    async fn probe(&self, probe: &mut Probe<'_>) -> Result<(), Step> {
        self.try_handshake(probe).await
    }

    fn peer<'a>(&'a self, _: &'a About) -> Option<&'a WebUrl> {
        self.endpoint().map(|endpoint| &endpoint.url)
    }

    fn start_timeout(&self) -> Duration {
        self.endpoint().map_or(START_TIMEOUT, |_| Duration::ZERO)
    }

    async fn announced_change(&self) {
        self.pool.opener.shared.changed.notified().await;
    }

    fn retire(&self) {
        self.retired.cancel();
    }

    async fn close(&self) {
        let shared = &self.pool.opener.shared;
        shared.closed.cancel();
        shared.tasks.close();
        _ = tokio::time::timeout(CLOSE_TIMEOUT, shared.tasks.wait()).await;
    }
}

impl McpConnector {
    pub fn at_url(url: &WebUrl, setup: &Setup<'_>) -> Result<Self, SetupError> {
        let endpoint = Endpoint::new(
            url,
            admission::Holder::new(setup.server.name.as_str()),
            setup.credential.clone(),
            setup.client,
        )?;
        Ok(Self::new(Transport::Http(endpoint.into()), setup))
    }

    pub fn as_process(settings: &StdioBackend, setup: &Setup<'_>) -> Self {
        let mut program =
            Program::new(&setup.server.name, settings, setup.spawner.clone(), setup.credential.clone());
        if let Some(variable) = setup.server.user_secret().and_then(|own| own.env.as_deref()) {
            let for_listing = setup.server.catalog_credential.as_ref().and_then(|own| own.secret()?.value());
            program = program.with_token(variable, for_listing.unwrap_or(NO_TOKEN));
        }
        Self::new(Transport::Process(program.into()), setup)
    }

    fn new(transport: Transport, &Setup { server, users, supervisor, .. }: &Setup<'_>) -> Self {
        let unless = |is_allowed, capability| if is_allowed { Capabilities::NONE } else { capability };
        let allowed = Capabilities::ALL
            .without(unless(server.sampling, Capabilities::SAMPLING))
            .without(unless(server.may_ask_for_roots(), Capabilities::ROOTS));
        let pool =
            Pool::start(server, Opener::new(server.name.as_str(), transport), allowed, users, supervisor);
        Self { server: server.clone(), pool, relay: Relay::new(allowed), retired: CancellationToken::new() }
    }

    /// `None` for a process.
    fn endpoint(&self) -> Option<&Endpoint> {
        match &self.pool.opener.transport {
            Transport::Http(endpoint) => Some(endpoint),
            Transport::Process(_) => None,
        }
    }

    async fn run(
        &self,
        session: &Arc<Session>,
        permit: &Permit<'_>,
        call: &Call<'_>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        call.note_sent();
        if call.method == Method::Subscribe {
            let opening =
                Box::pin(Subscription::open(session, &call.caller.id, permit.item().name, &self.retired));
            return Ok(Reply::Subscribed(deadline.bound(opening).await?.into_updates()));
        }
        let mut outcome = self.relay(session, permit, call, deadline).await;
        session.note_use();
        session.reset.tell(&self.server.name, &mut outcome);
        outcome
    }
}
