use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use protocol::json::{ObjectWriter, RawObject, items, plain};
use protocol::sse::Position;
use protocol::{Capabilities, Era, Revision};
use serde_json::Value;
use tokio::sync::{OnceCell, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

use super::connection::{Connection, Wire};
use super::exchange::Exchange;
use super::messages::Messages;
use super::outgoing::own_request;
use super::reset::Reset;
use crate::failure::Failure;

/// Some servers send a stream's head only with its first event.
const STREAM_OPEN_WAIT: Duration = Duration::from_millis(500);
const STREAM_REOPEN_PAUSE: Duration = Duration::from_secs(1);

const LONGEST_REOPEN_PAUSE: Duration = Duration::from_secs(60);

/// A connection after its handshake. Dropping it closes the connection.
pub(super) struct Session {
    pub connection: Arc<Connection>,
    pub revision: Revision,
    /// What the server was told that its client can do.
    pub declared: Capabilities,
    pub info: ServerInfo,
    pub last_used: Mutex<Instant>,
    pub reset: Reset,
    /// How many subscriptions there are to each URI, in the session era.
    pub subscribed: Mutex<HashMap<String, usize>>,
    pub subscribing: tokio::sync::Mutex<()>,
    /// Reads the `subscriptions/listen` for changed lists, in the stateless era.
    pub listener: Mutex<Option<JoinHandle<Option<()>>>>,
    standing_stream: OnceCell<()>,
    _closer: DropGuard,
}

/// What a server says of itself.
#[derive(Clone)]
pub(super) struct ServerInfo {
    pub capabilities: Value,
    pub instructions: Option<String>,
    pub protocol_version: Option<String>,
    pub supported_versions: Vec<String>,
}

impl ServerInfo {
    /// A member of the wrong type counts as absent.
    pub fn read(result: &str) -> Result<Self, Failure> {
        let members = RawObject::parse_keeping_last(result)
            .map_err(|error| Failure::Unusable(format!("its introduction is malformed: {error}")))?;
        let mut capabilities: Value =
            serde_json::from_str(members.get("capabilities").unwrap_or_default()).unwrap_or_default();
        // PHP writes an empty object as `[]`.
        for settings in capabilities.as_object_mut().into_iter().flat_map(|declared| declared.values_mut()) {
            if settings.is_array() || *settings == true {
                *settings = serde_json::json!({});
            }
        }
        Ok(Self {
            capabilities,
            instructions: members.string("instructions").map(Into::into),
            protocol_version: members.string("protocolVersion").map(Into::into),
            supported_versions: members
                .get("supportedVersions")
                .and_then(items)
                .into_iter()
                .flatten()
                .map(plain)
                .collect(),
        })
    }
}

impl Session {
    pub fn new(
        connection: Arc<Connection>,
        closer: DropGuard,
        revision: Revision,
        declared: Capabilities,
        info: ServerInfo,
    ) -> Self {
        _ = connection.revision.set(revision);
        Self {
            connection,
            revision,
            declared,
            info,
            last_used: Mutex::new(Instant::now()),
            reset: Reset::default(),
            subscribed: Mutex::default(),
            subscribing: tokio::sync::Mutex::default(),
            listener: Mutex::default(),
            standing_stream: OnceCell::new(),
            _closer: closer,
        }
    }

    pub fn era(&self) -> Era {
        self.revision.era()
    }

    pub fn request(&self, method: &'static str, params: ObjectWriter) -> Exchange {
        own_request(&self.connection, self.era(), method, params, self.declared)
    }

    /// Whether the server can tell it from the next one, and so keep something in it.
    pub fn may_have_state(&self) -> bool {
        !matches!(self.connection.wire, Wire::Streamable(_)) || self.connection.has_session_id()
    }

    pub fn note_use(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub fn is_idle_for(&self, limit: Duration) -> bool {
        self.last_used.lock().elapsed() >= limit
    }

    /// Keeps open the GET stream on which a session-era server sends what belongs to no request.
    pub async fn open_standing_stream(&self) {
        let opening = async || {
            if self.connection.has_session_id() {
                let (opened, is_open) = oneshot::channel();
                tokio::spawn(
                    self.connection
                        .closed
                        .clone()
                        .run_until_cancelled_owned(follow_standing_stream(self.connection.clone(), opened)),
                );
                _ = tokio::time::timeout(STREAM_OPEN_WAIT, is_open).await;
            }
        };
        self.standing_stream.get_or_init(opening).await;
    }
}

async fn follow_standing_stream(connection: Arc<Connection>, opened: oneshot::Sender<()>) {
    let Wire::Streamable(endpoint) = &connection.wire else { return };
    let (mut opened, mut position) = (Some(opened), Position::default());
    loop {
        let mut sent = HeaderMap::new();
        connection.identify(&mut sent);
        let reply = endpoint.open_stream(sent, position.clone()).await;
        let is_first = opened.take().is_some();
        match reply {
            Ok(events) => {
                let mut messages = Messages::of_stream(events);
                _ = connection.follow(&mut messages).await;
                position = messages.position();
            }
            // The server may have forgotten only the event.
            Err(failure) if !position.last_id.is_empty() && !failure.is_transient() => {
                position.last_id.clear();
                continue;
            }
            Err(Failure::Unusable(_)) => return,
            // The server has no such stream.
            Err(failure) if is_first && !failure.is_transient() => return,
            // The server has restarted, and may offer something else now.
            Err(failure)
                if matches!(failure.status(), Some(StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)) =>
            {
                connection.close("the server has forgotten the session");
                return connection.shared.changed.notify_one();
            }
            // The next call brings a new token, and opens a session with it.
            Err(failure) if failure.status() == Some(StatusCode::UNAUTHORIZED) => {
                return connection.close("the server no longer takes the session's credential");
            }
            Err(_) => {}
        }
        tokio::time::sleep(
            position.retry.unwrap_or_default().clamp(STREAM_REOPEN_PAUSE, LONGEST_REOPEN_PAUSE),
        )
        .await;
    }
}
