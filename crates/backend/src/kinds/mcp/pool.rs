//! The sessions with one server. Two principals share none, unless the server is declared shareable.

mod table;

use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use credentials::UserTokens;
use futures_util::FutureExt;
use model::{Identity, Server};
use protocol::Capabilities;

use supervisor::Supervisor;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::table::{Table, Variant};
use super::forgotten::{Sign, close_if_forgotten, close_if_locked_out, sign_in};
use super::handshake::{Mode, Opener, Transport};
use super::process::{MAX_PROCESSES, START_TIMEOUT};
use super::session::Session;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::resilience::within;

/// Bound (Backends): Callers' sessions with one server. The session that has been idle longest makes way.
const MAX_SESSIONS: usize = 10_000;
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Pool {
    pub opener: Opener,
    /// The gateway declares all that it may, since some servers list a tool only for a client that can use it.
    pub catalog_capabilities: Capabilities,
    is_shareable: bool,
    /// Whether each caller has a credential of their own.
    is_personal: bool,
    /// Set if that comes from a connection, which can end.
    users: Option<Arc<UserTokens>>,
    call_timeout: Duration,
    /// How the server speaks, and the session in which the gateway lists what it offers.
    own: ArcSwapOption<(Mode, Arc<Session>)>,
    detecting: tokio::sync::Mutex<()>,
    by_holder: Table,
    /// Ends the sweep of idle sessions when the pool is dropped.
    _sweeping: DropGuard,
}

impl Pool {
    pub fn start(
        server: &Server,
        opener: Opener,
        allowed: Capabilities,
        users: Option<&Arc<UserTokens>>,
        supervisor: &Supervisor,
    ) -> Arc<Self> {
        let dropped = CancellationToken::new();
        let pool = Arc::new(Self {
            by_holder: match opener.transport {
                Transport::Http(_) => Table::new(&server.name, MAX_SESSIONS, "sessions"),
                Transport::Process(_) => Table::new(&server.name, MAX_PROCESSES, "processes"),
            },
            _sweeping: dropped.clone().drop_guard(),
            opener,
            catalog_capabilities: allowed,
            is_shareable: server.shareable,
            is_personal: server.credential.as_ref().is_some_and(model::Credential::is_personal),
            users: users.cloned(),
            call_timeout: server.timeout(),
            own: ArcSwapOption::empty(),
            detecting: tokio::sync::Mutex::default(),
        });
        let idle_timeout = server.idle_timeout();
        supervisor.spawn(
            format!("idle sessions of {}", server.name),
            (Arc::downgrade(&pool), dropped),
            move |(pool, dropped)| async move {
                dropped.run_until_cancelled(sweep(pool, idle_timeout)).await;
            },
        );
        pool
    }

    /// The gateway's own session, opened again if it has ended.
    pub async fn own(&self) -> Result<Arc<(Mode, Arc<Session>)>, Failure> {
        let open = || self.own.load_full().filter(|own| !own.1.connection.closed.is_cancelled());
        if let Some(own) = open() {
            return Ok(own);
        }
        let _detecting = self.detecting.lock().await;
        if let Some(own) = open() {
            return Ok(own);
        }
        let known = self.own.load_full().map(|own| own.0);
        let (mode, session) = Box::pin(async {
            match known {
                Some(mode)
                    if let Ok(session) = self.opener.open(mode, self.catalog_capabilities, false).await =>
                {
                    Ok((mode, session))
                }
                _ => self.opener.detect(self.catalog_capabilities, false).await,
            }
        })
        .await?;
        if known != Some(mode) {
            self.by_holder.clear();
        }
        let own = Arc::new((mode, Arc::new(session)));
        self.own.store(Some(own.clone()));
        Ok(own)
    }

    /// The session for a principal whose client has these capabilities, opened once however many ask.
    pub async fn session(
        self: &Arc<Self>,
        caller: &Identity,
        capabilities: Capabilities,
        credential: &Arc<Credential>,
    ) -> Result<Arc<Session>, Failure> {
        if self.is_personal && !self.is_process() {
            return self.personal_session(caller, capabilities, credential).boxed().await;
        }
        self.opener.present(credential);
        if !self.is_process() {
            return self.find_or_open(&caller.id, capabilities).await;
        }
        // A process goes on starting after its call has timed out, or one that is slower than that would never run.
        let (pool, principal, credential) = (self.clone(), caller.id.clone(), credential.clone());
        let mut starting = async move {
            if !pool.is_personal {
                return pool.find_or_open(&principal, capabilities).await;
            }
            // All of a user's clients share the process.
            let user = Identity { id: principal, ..Identity::default() };
            pool.personal_session(&user, capabilities, &credential).await
        }
        .boxed();
        if let Some(running) = (&mut starting).now_or_never() {
            return running;
        }
        let closed = self.opener.shared.closed.clone();
        let started = tokio::spawn(closed.run_until_cancelled_owned(within(START_TIMEOUT, starting))).await;
        started.ok().flatten().unwrap_or_else(|| Err(Failure::broken("the server was closed")))
    }

    fn is_process(&self) -> bool {
        matches!(self.opener.transport, Transport::Process(_))
    }

    async fn find_or_open(
        &self,
        principal: &str,
        capabilities: Capabilities,
    ) -> Result<Arc<Session>, Failure> {
        let (own, is_process) = (self.own().await?, self.is_process());
        let capabilities = match own.0 {
            // Every request stands alone, so there is nothing to share.
            Mode::Stateless if !is_process => return Ok(own.1.clone()),
            _ if self.is_shareable => return Ok(own.1.clone()),
            Mode::Stateless => Capabilities::NONE,
            _ => capabilities.without(Capabilities::TASKS),
        };
        let opening =
            || async { self.opener.for_principal(principal).open(own.0, capabilities, true).await }.boxed();
        self.kept(principal, Variant { account: String::new(), capabilities }, opening).await
    }

    /// The gateway's own session may be refused for want of a credential, so nothing here rests on it. An
    /// assertion names the caller's client, and a new connection may be another account, so each has its own.
    async fn personal_session(
        &self,
        caller: &Identity,
        capabilities: Capabilities,
        credential: &Arc<Credential>,
    ) -> Result<Arc<Session>, Failure> {
        let connection = credential.token.as_ref().and_then(|token| token.connection());
        let account = serde_json::json!([caller.client, connection]).to_string();
        let capabilities = capabilities.without(Capabilities::TASKS);
        let opener = || self.opener.for_holder_of(credential).for_principal(&caller.id);
        let opening = || {
            async {
                let session = opener().detect(capabilities, true).await?.1;
                connection.inspect(|id| self.end_with_connection(&session, id));
                Ok(session)
            }
            .boxed()
        };
        let session = self.kept(&caller.id, Variant { account, capabilities }, opening).await?;
        session.connection.endpoint().into_iter().for_each(|endpoint| endpoint.present(credential));
        Ok(session)
    }

    /// A session holds its token, and so must not outlive the user's connection. A process could use the token by
    /// itself, so it ends at once. Over HTTP, the calls that are running may finish.
    fn end_with_connection(&self, session: &Session, id: &str) {
        let Some(ended) = self.users.as_ref().map(|users| users.ended(id)) else { return };
        let grace = if self.is_process() { Duration::ZERO } else { self.call_timeout };
        let connection = session.connection.clone();
        tokio::spawn(connection.closed.clone().run_until_cancelled_owned(async move {
            ended.await;
            tokio::time::sleep(grace).await;
            connection.close("the user's token was replaced or removed");
        }));
    }

    async fn kept<F: Future<Output = Result<Session, Failure>>>(
        &self,
        principal: &str,
        variant: Variant,
        open: impl FnOnce() -> F,
    ) -> Result<Arc<Session>, Failure> {
        let may_be_asked = variant.capabilities.has_any(Capabilities::QUESTIONS);
        let opening = async {
            let session = open().await?;
            if may_be_asked {
                session.open_standing_stream().await;
            }
            Ok(session)
        };
        self.by_holder.get_or_open(principal, variant, opening).await
    }

    /// Whether a request that failed was turned away unread, and can now go on another session: the server
    /// has restarted and forgotten ours, or has been replaced by one of the other era.
    pub async fn recover(
        &self,
        session: Option<&Arc<Session>>,
        credential: &Arc<Credential>,
        failure: &Failure,
    ) -> bool {
        let (stale, sign) = (self.own.load_full().filter(|_| !self.is_personal), sign_in(failure));
        let Some(session) = session else {
            let may_be_replaced = sign == Some(Sign::Unread) || matches!(failure.cause(), Failure::Rpc(_));
            let Some(stale) = stale.filter(|_| may_be_replaced) else { return false };
            close_if_forgotten(&stale.1, None).await;
            return self.own().await.is_ok_and(|own| own.0 != stale.0);
        };
        // A process has one session for as long as it lives.
        if self.is_process() {
            return false;
        }
        if sign.is_none() {
            let another =
                async { Ok(self.opener.for_holder_of(credential).detect(session.declared, false).await?.1) };
            return close_if_locked_out(session, failure, another.boxed()).await;
        }
        if !close_if_forgotten(session, Some(failure)).await {
            return false;
        }
        if let Some(stale) = stale {
            close_if_forgotten(&stale.1, None).await;
        }
        sign == Some(Sign::Unread)
    }
}

/// Ends the sessions that nobody uses, for as long as the pool lives.
async fn sweep(pool: Weak<Pool>, idle_timeout: Duration) {
    loop {
        tokio::time::sleep(LONGEST_SWEEP_INTERVAL.min(idle_timeout / 2)).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.by_holder.end_idle(idle_timeout);
    }
}
