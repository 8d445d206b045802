use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::{HeaderMap, Method, StatusCode};
use protocol::json::ObjectWriter;
use protocol::{Capabilities, Era, Revision};
use serde_json::Value;
use tokio::sync::{OnceCell, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

use super::exchange::Exchange;
use super::line::{Line, Wire};
use super::outgoing::own_request;
use crate::lock;

/// Some servers send a stream's head only with its first event.
const STREAM_OPEN_WAIT: Duration = Duration::from_millis(500);
const STREAM_REOPEN_PAUSE: Duration = Duration::from_secs(1);

/// A line after its handshake. Dropping it closes the line.
pub(super) struct Session {
    pub line: Arc<Line>,
    pub revision: Revision,
    /// What the server was told that its client can do.
    pub declared: Capabilities,
    pub introduction: Introduction,
    pub last_used: Mutex<Instant>,
    /// How many subscriptions there are to each URI, in the session era.
    pub subscribed: Mutex<HashMap<String, usize>>,
    pub subscribing: tokio::sync::Mutex<()>,
    /// Reads the `subscriptions/listen` for changed lists, in the stateless era.
    pub listener: Mutex<Option<JoinHandle<Option<()>>>>,
    standing_stream: OnceCell<()>,
    _closer: DropGuard,
}

/// What a server says of itself.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Introduction {
    pub capabilities: Value,
    pub instructions: Option<String>,
    pub protocol_version: Option<String>,
    pub supported_versions: Vec<String>,
}

impl Session {
    pub fn new(
        line: Arc<Line>,
        closer: DropGuard,
        revision: Revision,
        declared: Capabilities,
        introduction: Introduction,
    ) -> Self {
        _ = line.revision.set(revision);
        Self {
            line,
            revision,
            declared,
            introduction,
            last_used: Mutex::new(Instant::now()),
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
        own_request(&self.line, self.era(), method, params, self.declared)
    }

    pub fn is_idle_for(&self, limit: Duration) -> bool {
        lock(&self.last_used).elapsed() >= limit
    }

    /// Keeps open the GET stream on which a session-era server sends what belongs to no request.
    pub async fn open_standing_stream(&self) {
        let opening = async || {
            if self.line.session_id.get().is_some() {
                let (opened, is_open) = oneshot::channel();
                tokio::spawn(
                    self.line
                        .closed
                        .clone()
                        .run_until_cancelled_owned(follow_standing_stream(self.line.clone(), opened)),
                );
                _ = tokio::time::timeout(STREAM_OPEN_WAIT, is_open).await;
            }
        };
        self.standing_stream.get_or_init(opening).await;
    }
}

async fn follow_standing_stream(line: Arc<Line>, opened: oneshot::Sender<()>) {
    let Wire::Streamable(endpoint) = &line.wire else { return };
    let mut opened = Some(opened);
    loop {
        let mut sent = HeaderMap::new();
        line.identify(&mut sent);
        let reply = endpoint.send(Method::GET, String::new(), sent).await;
        let is_first = opened.take().is_some();
        match reply {
            Ok(reply) => match endpoint.messages(reply).await {
                Ok(messages) => _ = line.follow(messages).await,
                Err(_) => return,
            },
            // The server has no such stream.
            Err(failure) if is_first && !failure.is_transient() => return,
            // The server has restarted, and may offer something else now.
            Err(failure)
                if matches!(failure.status(), Some(StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)) =>
            {
                line.close("the server has forgotten the session");
                return line.shared.changed.notify_one();
            }
            // The next call brings a new token, and opens a session with it.
            Err(failure) if failure.status() == Some(StatusCode::UNAUTHORIZED) => {
                return line.close("the server no longer takes the session's credential");
            }
            Err(_) => {}
        }
        tokio::time::sleep(STREAM_REOPEN_PAUSE).await;
    }
}
