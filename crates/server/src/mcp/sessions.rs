//! Sessions with clients of the `initialize` era.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::{HeaderValue, StatusCode};
use gateway::{Revealed, Subscription};
use identity::Handle;
use protocol::{Capabilities, LogLevel, Revision, headers};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Exchange;
use super::message::Asked;
use crate::problem::Problem;

const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const MAX_STATES: usize = 50_000;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
pub(super) const PENDING_UPDATES: usize = 128;

/// What `initialize` settled. The session id is this, sealed, so any replica can continue the session.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Session(pub Uuid, pub Revision, pub Capabilities);

/// What a client has asked for since, which only this process knows.
pub(super) struct SessionState {
    wishes: Mutex<Wishes>,
    /// For its subscriptions, which outlive the request that made them.
    pub token: watch::Sender<String>,
    /// The URIs of subscribed resources that have changed.
    pub updated: mpsc::Sender<String>,
    pub updates: tokio::sync::Mutex<mpsc::Receiver<String>>,
    pub revealed: Revealed,
    /// Tells its event stream that `revealed` has changed.
    pub tools_changed: Notify,
}

pub(super) struct Wishes {
    pub log_level: Option<LogLevel>,
    pub subscriptions: HashMap<String, Subscription>,
    /// Ends the session's event stream.
    pub stream: CancellationToken,
    last_used: Instant,
}

pub(super) struct SessionStates(Cache<Uuid, Arc<SessionState>>);

impl Exchange {
    pub(super) fn seal_session(&self, session: Session) -> Option<HeaderValue> {
        self.app
            .gateway
            .vault()
            .seal_handle(Handle::Session, &self.caller.principal, LIFETIME, &session)
            .try_into()
            .ok()
    }

    /// The session's state, if found tools join its list. Without a session, a list may not depend on earlier calls.
    pub(super) fn revealing(&self, asked: &Asked<'_>) -> Option<Arc<SessionState>> {
        let session = asked.session.filter(|_| self.app.gateway.reveals(&self.scope))?;
        Some(self.app.mcp.sessions.of(session)).inspect(|state| drop(state.wishes()))
    }

    /// On the session's event stream if one is open here, and else ahead of this request's result.
    pub(super) async fn announce_tools(&self, state: &SessionState) {
        let has_stream = state.updates.try_lock().is_err();
        match &self.outbox {
            Some(outbox) if !has_stream => {
                outbox.send(protocol::notification("notifications/tools/list_changed", "{}")).await
            }
            _ => state.tools_changed.notify_one(),
        }
    }

    /// A client may also do without one, as a script that skips `initialize` does.
    pub(super) fn session(&self) -> Result<Option<Session>, Problem> {
        let open = |id: &HeaderValue| {
            let session =
                self.app.gateway.vault().open_handle(Handle::Session, &self.caller.principal, id.as_bytes());
            session.ok_or_else(|| {
                Problem::new(
                    StatusCode::NOT_FOUND,
                    "This session is unknown or has expired; initialize again.",
                )
            })
        };
        self.http.headers.get(headers::SESSION_ID).map(open).transpose()
    }
}

impl SessionStates {
    /// Clients rarely say goodbye, so a state with no stream and no request for a while is forgotten.
    pub fn start() -> Arc<Self> {
        let states = Arc::new(Self(Cache::new(MAX_STATES)));
        let swept = states.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                swept.0.retain(|_, state| {
                    Arc::strong_count(state) > 1 || state.lock().last_used.elapsed() < IDLE_TIMEOUT
                });
            }
        });
        states
    }

    pub fn log_level(&self, session: Session) -> Option<LogLevel> {
        self.0.get(&session.0)?.wishes().log_level
    }

    pub fn of(&self, session: Session) -> Arc<SessionState> {
        let Ok(state) = self.0.get_or_insert_with(&session.0, || {
            Ok::<_, std::convert::Infallible>(Arc::new(SessionState::new()))
        });
        state
    }
}

impl SessionState {
    fn new() -> Self {
        let (updated, updates) = mpsc::channel(PENDING_UPDATES);
        let wishes = Wishes {
            log_level: None,
            subscriptions: HashMap::new(),
            stream: CancellationToken::new(),
            last_used: Instant::now(),
        };
        Self {
            wishes: Mutex::new(wishes),
            token: watch::Sender::default(),
            updated,
            updates: updates.into(),
            revealed: Revealed::default(),
            tools_changed: Notify::new(),
        }
    }

    pub fn wishes(&self) -> MutexGuard<'_, Wishes> {
        let mut wishes = self.lock();
        wishes.last_used = Instant::now();
        wishes
    }

    fn lock(&self) -> MutexGuard<'_, Wishes> {
        self.wishes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
