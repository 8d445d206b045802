//! What session-era clients have asked for since `initialize`. It is in the store, and each replica that has met the
//! session follows it there.

mod revealing;
mod stream;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use authn::Principal;
use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use protocol::{Capabilities, LogLevel, Revision};
use serde::{Deserialize, Serialize};
use store::{SessionRow, Store, Topic};
use supervisor::Supervisor;
use uuid::Uuid;
use vault::{Handle, Vault};

use self::stream::Listening;
pub use self::stream::{Feed, MAX_SUBSCRIPTIONS, PENDING_UPDATES, SessionEvent, SessionStream, Subscription};

/// How often a change is made again because another replica stored one first.
const MAX_ATTEMPTS: usize = 20;
const SWEEP_INTERVAL: Duration = Duration::from_secs(120);
const SESSION_LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// Bound (Connections and sessions): Clients' sessions in memory. The sessions of the principal that has the most make way, and
/// are read from the database again when needed.
const MAX_IN_MEMORY: usize = 50_000;
/// Choosing takes a look at all of them, so many go at a time.
const EVICTED_AT_ONCE: usize = MAX_IN_MEMORY / 10;
/// Bound (Connections and sessions): Sessions stored for one principal.
const MAX_STORED_FOR_A_PRINCIPAL: i64 = 10_000;
/// Bound (Connections and sessions): The time that an idle session stays in memory.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// For a session that has asked for nothing, and so loses nothing.
///
/// Bound (Connections and sessions): The time that an idle session stays in memory if it has asked for nothing.
const BRIEF: Duration = Duration::from_secs(60);
/// Covers a slow commit, and the difference between replicas' clocks.
const POLL_OVERLAP: TimeDelta = TimeDelta::seconds(10);

pub struct Sessions {
    store: Store,
    vault: Arc<Vault>,
    /// A request does not wait for a database that is known to be down.
    is_database_up: Box<dyn Fn() -> bool + Send + Sync>,
    known: Mutex<HashMap<Uuid, Arc<Session>>>,
}

/// What `initialize` settled. The session id is this, encrypted, so any replica can continue the session.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Handshake(pub Uuid, pub Revision, pub Capabilities);

pub struct Session {
    id: Uuid,
    principal: Box<str>,
    known: Mutex<Known>,
    /// Most sessions never listen, and so stay small.
    listening: OnceLock<Box<Listening>>,
}

struct Known {
    /// None until the store has been asked.
    version: Option<i64>,
    state: SessionState,
    /// How often each revealed tool was called on this replica.
    calls: HashMap<String, u32>,
    last_used: Instant,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SessionState {
    log_level: Option<LogLevel>,
    subscriptions: BTreeSet<String>,
    /// The tools that it has found, and that its list therefore shows. Oldest first.
    revealed: Vec<String>,
    /// The event stream that it opened last.
    stream: Option<Uuid>,
}

impl SessionState {
    /// A stream matters only to the one before it, which hears of it at once.
    fn are_lasting(&self) -> bool {
        *self != Self { stream: self.stream, ..Self::default() }
    }
}

impl Sessions {
    pub fn start(
        store: Store,
        vault: Arc<Vault>,
        is_database_up: impl Fn() -> bool + Send + Sync + 'static,
        supervisor: &Supervisor,
    ) -> Arc<Self> {
        let sessions = Arc::new(Self {
            store,
            vault,
            is_database_up: Box::new(is_database_up),
            known: Mutex::default(),
        });
        supervisor.spawn("session changes", sessions.clone(), Self::follow_store);
        supervisor.repeat("idle sessions", SWEEP_INTERVAL, sessions.clone(), |sessions| async move {
            sessions.forget_idle()
        });
        sessions
    }

    /// The `Mcp-Session-Id` of a new session, which the store need not be asked about.
    pub fn begin(&self, holder: &Principal, revision: Revision, capabilities: Capabilities) -> String {
        let session = self.of(Uuid::now_v7(), holder);
        session.known.lock().version = Some(0);
        let handshake = Handshake(session.id, revision, capabilities);
        self.vault.encrypt_handle(Handle::Session, holder, SESSION_LIFETIME, &handshake)
    }

    /// `None` if the id has expired or is not this principal's.
    pub fn handshake(&self, holder: &Principal, session_id: &[u8]) -> Option<Handshake> {
        self.vault.decrypt_handle(Handle::Session, holder, session_id)
    }

    /// Asks the store only when this replica first meets it.
    pub async fn get(&self, id: Uuid, holder: &Principal) -> Arc<Session> {
        let session = self.of(id, holder);
        let is_new = {
            let mut known = session.known.lock();
            known.last_used = Instant::now();
            known.version.is_none()
        };
        if is_new {
            Box::pin(self.refresh_session(&session)).await;
        }
        session
    }

    /// Takes in what another replica has only just stored. While the database is down, what is known must do.
    pub async fn refresh_session(&self, session: &Session) {
        if (self.is_database_up)() {
            _ = self.read_session(session).await;
        }
    }

    pub async fn set_log_level(
        &self,
        session: &Session,
        holder: &Principal,
        level: LogLevel,
    ) -> Result<(), store::Error> {
        self.change_session(session, holder, |state| state.log_level = Some(level)).await
    }

    async fn read_session(&self, session: &Session) -> Result<(), store::Error> {
        let Some(SessionRow { version, state, .. }) = self.store.session(session.id).await? else {
            session.known.lock().version.get_or_insert(0);
            return Ok(());
        };
        let state =
            serde_json::from_str(&state).map_err(|error| store::Error::Unreadable(error.to_string()))?;
        session.adopt(version, state);
        Ok(())
    }

    async fn change_session(
        &self,
        session: &Session,
        holder: &Principal,
        edit: impl Fn(&mut SessionState),
    ) -> Result<(), store::Error> {
        let store = &self.store;
        for _ in 0..MAX_ATTEMPTS {
            let (based_on, mut state) = {
                let known = session.known.lock();
                (known.version.unwrap_or_default(), known.state.clone())
            };
            edit(&mut state);
            let is_lasting = state.are_lasting();
            let row = SessionRow {
                version: Utc::now().timestamp_micros().max(based_on + 1),
                state: serde_json::json!(state).to_string(),
                expires_at: Utc::now() + if is_lasting { SESSION_LIFETIME } else { BRIEF },
            };
            if store.put_session(session.id, &holder.id, based_on, &row).await? {
                session.adopt(row.version, state);
                return if is_lasting || based_on == 0 {
                    store.keep_sessions(&holder.id, MAX_STORED_FOR_A_PRINCIPAL).await
                } else {
                    Ok(())
                };
            }
            self.read_session(session).await?;
        }
        Err(store::Error::Refused("other changes to the session kept coming first"))
    }

    /// An outage of the database is reported where the configuration is followed.
    async fn follow_store(self: Arc<Self>) {
        let (mut notices, mut polled_at) = (self.store.follow(Topic::Sessions), Utc::now());
        loop {
            let (notice, now) = (notices.next().await, Utc::now());
            let changed = match notice {
                Some(id) => vec![(id, i64::MAX)],
                None if self.known.lock().is_empty() => {
                    polled_at = now;
                    continue;
                }
                None => {
                    let changed = self.store.sessions_changed(polled_at - POLL_OVERLAP).await;
                    changed.inspect(|_| polled_at = now).unwrap_or_default()
                }
            };
            for (id, version) in changed {
                let session = self.known.lock().get(&id).cloned();
                if let Some(session) = session.filter(|session| session.known.lock().version < Some(version))
                {
                    _ = self.read_session(&session).await;
                }
            }
        }
    }
    /// Clients rarely say goodbye, so one with no stream and no request for a while is left to the store.
    fn forget_idle(&self) {
        self.known.lock().retain(|_, session| {
            let known = session.known.lock();
            let timeout = if known.state.are_lasting() { IDLE_TIMEOUT } else { BRIEF };
            Arc::strong_count(session) > 1 || known.last_used.elapsed() < timeout
        });
    }

    fn of(&self, id: Uuid, holder: &Principal) -> Arc<Session> {
        let mut all = self.known.lock();
        if all.len() >= MAX_IN_MEMORY && !all.contains_key(&id) {
            let unused = all.values().filter(|session| Arc::strong_count(session) == 1);
            let unused =
                unused.map(|session| (session.id, &*session.principal, session.known.lock().last_used));
            for id in admission::to_evict(unused, EVICTED_AT_ONCE) {
                all.remove(&id);
            }
        }
        let known = || Known {
            version: None,
            state: SessionState::default(),
            calls: HashMap::new(),
            last_used: Instant::now(),
        };
        all.entry(id)
            .or_insert_with(|| {
                Arc::new(Session {
                    id,
                    principal: holder.id.as_str().into(),
                    known: known().into(),
                    listening: OnceLock::new(),
                })
            })
            .clone()
    }
}

impl Session {
    pub fn log_level(&self) -> Option<LogLevel> {
        self.known.lock().state.log_level
    }

    fn adopt(&self, version: i64, state: SessionState) {
        let mut known = self.known.lock();
        if known.version < Some(version) {
            self.listening.get().inspect(|listening| listening.follow(&known.state, &state));
            known.calls.retain(|name, _| state.revealed.contains(name));
            (known.version, known.state) = (Some(version), state);
        }
    }
}
