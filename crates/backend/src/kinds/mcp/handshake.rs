//! Opening sessions, and finding out which era and transport a server speaks.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http::{HeaderMap, Method};
use protocol::json::ObjectWriter;
use protocol::{Capabilities, Era, Revision, meta};
use tokio_util::sync::DropGuard;

use super::connection::{Connection, Shared, Wire};
use super::forgotten::refuses_requests;
use super::http::Endpoint;
use super::outgoing::own_request;
use super::process::Program;
use super::session::{ServerInfo, Session};
use crate::credential::Credential;
use crate::failure::Failure;
use crate::resilience::within;

/// Some session-era servers never answer a request that comes before `initialize`.
const DISCOVER_WAIT: Duration = Duration::from_secs(10);
/// Some programs never answer an `initialize` with a capability that they don't know.
const INITIALIZE_WAIT: Duration = Duration::from_secs(45);
/// A Streamable HTTP server may open a stream too, and never name an endpoint on it.
const ENDPOINT_WAIT: Duration = Duration::from_secs(8);
const LOG_LEVEL_WAIT: Duration = Duration::from_secs(2);
const DELETE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) enum Transport {
    Http(Arc<Endpoint>),
    Process(Arc<Program>),
}

/// How a server is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Stateless,
    Sessions,
    /// The HTTP+SSE of 2024-11-05.
    SessionsOverSse,
}

/// Opens sessions with one server.
pub(super) struct Opener {
    pub transport: Transport,
    pub shared: Arc<Shared>,
    /// Whose processes it starts. `None` for the gateway's own.
    principal: Option<String>,
}

/// A connection before its handshake. Dropping it closes the connection.
struct Opening {
    connection: Arc<Connection>,
    closer: DropGuard,
}

impl Opener {
    pub fn new(server: &str, transport: Transport) -> Self {
        Self {
            transport,
            shared: Arc::new(Shared { server: server.into(), ..Shared::default() }),
            principal: None,
        }
    }

    pub fn for_principal(&self, principal: &str) -> Self {
        Self {
            transport: self.transport.clone(),
            shared: self.shared.clone(),
            principal: Some(principal.into()),
        }
    }

    /// One whose sessions all carry this credential, and no other's.
    pub fn for_holder_of(&self, credential: &Arc<Credential>) -> Self {
        let transport = match &self.transport {
            Transport::Http(endpoint) => Transport::Http(Arc::new(endpoint.for_holder_of(credential))),
            Transport::Process(program) => Transport::Process(program.for_holder_of(credential)),
        };
        Self { transport, shared: self.shared.clone(), principal: self.principal.clone() }
    }

    /// For every session that is not one holder's own.
    pub fn present(&self, credential: &Arc<Credential>) {
        if let Transport::Http(endpoint) = &self.transport {
            endpoint.present(credential);
        }
    }

    /// Tries the newest way first, and returns the session that worked.
    pub async fn detect(
        &self,
        capabilities: Capabilities,
        is_private: bool,
    ) -> Result<(Mode, Session), Failure> {
        let is_process = matches!(self.transport, Transport::Process(_));
        let first = self.connect(Mode::Stateless, is_private).await?;
        let failure =
            match unless_silent(&first.connection, DISCOVER_WAIT, discover(&first.connection, capabilities))
                .await
            {
                Ok(info) => {
                    return Ok((
                        Mode::Stateless,
                        first.into_session(Revision::NEWEST_STATELESS, capabilities, info),
                    ));
                }
                Err(failure) if failure.sent_nothing() || matches!(failure, Failure::RateLimited { .. }) => {
                    return Err(failure);
                }
                Err(failure) => failure,
            };
        // A process that has answered is kept, since another may take long to start.
        if let Some(first) = Some(first).filter(|_| is_process && matches!(failure, Failure::Rpc(_))) {
            let handshake = initialize(first, Revision::NEWEST_WITH_SESSIONS, capabilities);
            if let Ok(session) = within(DISCOVER_WAIT, handshake).await {
                return Ok((Mode::Sessions, session));
            }
        }
        let open = async |mode| {
            Box::pin(self.open(mode, capabilities, is_private)).await.map(|session| (mode, session))
        };
        match open(Mode::Sessions).await {
            // It may be a stateless server that was slow to wake.
            Err(refusal) if matches!(failure, Failure::TimedOut(_)) && may_be_about_revision(&refusal) => {
                match open(Mode::Stateless).await {
                    Err(_) if !is_process => open(Mode::SessionsOverSse).await.map_err(|_| refusal),
                    settled => settled,
                }
            }
            Err(refusal) if !is_process && may_be_about_transport(&refusal) => {
                open(Mode::SessionsOverSse).await.map_err(|failure| {
                    let is_likelier =
                        refusal.status().is_some_and(|status| matches!(status.as_u16(), 400 | 404 | 405))
                            && failure.status().is_none()
                            && !matches!(failure, Failure::TimedOut(_));
                    if is_likelier { failure } else { refusal }
                })
            }
            settled => settled,
        }
    }

    /// `is_private` if the session is for one principal.
    pub async fn open(
        &self,
        mode: Mode,
        capabilities: Capabilities,
        is_private: bool,
    ) -> Result<Session, Failure> {
        let opening = self.connect(mode, is_private).await?;
        if mode == Mode::Stateless {
            let info = discover(&opening.connection, capabilities).await?;
            return Ok(opening.into_session(Revision::NEWEST_STATELESS, capabilities, info));
        }
        let connection = opening.connection.clone();
        let handshake = initialize(opening, Revision::NEWEST_WITH_SESSIONS, capabilities);
        let mut outcome = match self.transport {
            Transport::Process(_) => unless_silent(&connection, INITIALIZE_WAIT, handshake).await,
            Transport::Http(_) => handshake.await,
        };
        // A server should answer with the revision that it has, but many refuse one that they don't know.
        for older in
            Revision::NEWEST_FIRST.into_iter().filter(|older| *older < Revision::NEWEST_WITH_SESSIONS)
        {
            if !outcome.as_ref().is_err_and(may_be_about_revision) {
                break;
            }
            outcome = Box::pin(initialize(self.connect(mode, is_private).await?, older, capabilities)).await;
        }
        outcome
    }

    async fn connect(&self, mode: Mode, is_private: bool) -> Result<Opening, Failure> {
        let connection = match (&self.transport, mode) {
            (Transport::Process(program), _) => program.start(&self.shared, self.principal.clone()).await?,
            (Transport::Http(endpoint), Mode::Stateless) if !is_private => {
                Connection::new(Wire::Streamable(endpoint.clone()), &self.shared, is_private)
            }
            (Transport::Http(endpoint), Mode::Stateless | Mode::Sessions) => {
                Connection::new(Wire::Streamable(endpoint.for_session().into()), &self.shared, is_private)
            }
            (Transport::Http(endpoint), Mode::SessionsOverSse) => {
                let (posts, mut messages) =
                    within(ENDPOINT_WAIT, endpoint.for_session().open_duplex()).await?;
                let connection = Connection::new(Wire::Sse(posts), &self.shared, is_private);
                let reader = connection.clone();
                tokio::spawn(connection.closed.clone().run_until_cancelled_owned(async move {
                    let ending = reader.follow(&mut messages).await;
                    reader.close(
                        ending
                            .map_or_else(|failure| failure.to_string(), |()| "its event stream ended".into()),
                    );
                }));
                connection
            }
        };
        Ok(Opening { closer: connection.closed.clone().drop_guard(), connection })
    }
}

impl Opening {
    fn into_session(self, revision: Revision, declared: Capabilities, info: ServerInfo) -> Session {
        Session::new(self.connection, self.closer, revision, declared, info)
    }
}

async fn initialize(
    opening: Opening,
    offered: Revision,
    capabilities: Capabilities,
) -> Result<Session, Failure> {
    // The session era's own tasks are another protocol.
    let capabilities = capabilities.without(Capabilities::TASKS);
    let mut params = ObjectWriter::new();
    params.string("protocolVersion", offered.as_str());
    params.raw("capabilities", &capabilities.to_json_in(offered)).raw("clientInfo", meta::IMPLEMENTATION);
    let result =
        own_request(&opening.connection, Era::Session, "initialize", params, capabilities).result().await?;
    delete_session_at_close(&opening.connection);
    let info = ServerInfo::read(&result)?;
    let revision = match info.protocol_version.as_deref().unwrap_or_default() {
        // A draft of the first revision, which the TypeScript client still takes.
        "2024-10-07" => Revision::November2024,
        named => {
            Revision::parse(named).filter(|revision| revision.era() == Era::Session).ok_or_else(|| {
                Failure::Unusable(format!("it speaks the unknown revision `{}`", model::clip(named, 40)))
            })?
        }
    };

    let session = opening.into_session(revision, capabilities, info);
    if let Err(failure) = session
        .connection
        .send_one_way(protocol::notification("notifications/initialized", "{}"), HeaderMap::new())
        .await
    {
        // Some servers refuse every notification, and work all the same.
        let is_about_method = may_be_about_transport(&failure) && !refuses_requests(&session).await;
        if !is_about_method {
            return Err(failure);
        }
    }
    if session.connection.shared.answers_on_stream.load(Ordering::Relaxed) {
        session.open_standing_stream().await;
    }
    // Each client's own level is applied here, since clients of one principal share the session.
    if session.info.capabilities["logging"].is_object() {
        let mut params = ObjectWriter::new();
        params.string("level", "debug");
        _ = within(LOG_LEVEL_WAIT, session.request("logging/setLevel", params).result()).await;
    }
    Ok(session)
}

/// The wait begins once the server reads its messages, so a process may take long to start.
async fn unless_silent<T>(
    connection: &Connection,
    wait: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        outcome = Box::pin(work) => outcome,
        () = async { connection.reading.cancelled().await; tokio::time::sleep(wait).await } => Err(Failure::TimedOut(wait)),
    }
}

fn may_be_about_revision(failure: &Failure) -> bool {
    matches!(failure, Failure::Rpc(_) | Failure::TimedOut(_))
        || failure.status().is_some_and(|status| matches!(status.as_u16(), 400 | 406 | 422 | 500))
}

/// Whether the server is up and takes the credential, but did not take this POST.
fn may_be_about_transport(failure: &Failure) -> bool {
    match failure.status() {
        Some(status) => !failure.is_transient() && !matches!(status.as_u16(), 401 | 403 | 429),
        None => matches!(failure, Failure::Unusable(_)),
    }
}

pub(super) async fn discover(
    connection: &Arc<Connection>,
    capabilities: Capabilities,
) -> Result<ServerInfo, Failure> {
    let result =
        own_request(connection, Era::Stateless, "server/discover", ObjectWriter::new(), capabilities)
            .result()
            .await?;
    let info = ServerInfo::read(&result)?;
    if !info.supported_versions.iter().any(|version| version == Revision::NEWEST_STATELESS.as_str()) {
        return Err(Failure::Unusable("it supports no stateless revision that the gateway does".into()));
    }
    Ok(info)
}

fn delete_session_at_close(connection: &Arc<Connection>) {
    if let (Wire::Streamable(endpoint), true) = (&connection.wire, connection.has_session_id()) {
        let (connection, endpoint) = (connection.clone(), endpoint.clone());
        connection.shared.tasks.clone().spawn(async move {
            connection.closed.cancelled().await;
            let mut sent = HeaderMap::new();
            connection.identify(&mut sent);
            _ = within(DELETE_TIMEOUT, endpoint.send_one_way(Method::DELETE, String::new(), sent)).await;
        });
    }
}
