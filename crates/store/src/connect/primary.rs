//! Following the primary through restarts and failovers.

use std::fmt::{self, Debug};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;

use super::server::{NoServer, Place, Server, addresses};
use super::url::PostgresUrl;

/// How long a query waits for a server to be found, which is enough to ride out a quick restart.
const SERVER_WAIT: Duration = Duration::from_secs(2);
const SEARCH_PAUSE: Duration = Duration::from_millis(250);
const LOOKUP_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) struct Primary {
    url: watch::Sender<Arc<PostgresUrl>>,
    state: watch::Sender<State>,
    /// The server has missed a probe, and is being looked for.
    is_in_doubt: AtomicBool,
}

#[derive(Clone)]
enum State {
    Found(Arc<Server>),
    Lost { last: Place, cause: Arc<NoServer> },
}

impl Debug for Primary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.url())
    }
}

impl Primary {
    pub(super) async fn find(url: PostgresUrl) -> Result<Self, NoServer> {
        let url = url.with_files_read();
        let state = watch::Sender::new(State::Found(Server::find(&url, None).await?.into()));
        Ok(Self { url: watch::Sender::new(url.into()), state, is_in_doubt: false.into() })
    }

    fn url(&self) -> Arc<PostgresUrl> {
        self.url.borrow().clone()
    }

    /// Takes other credentials for the same hosts, if a server accepts them.
    pub(super) async fn replace_url(&self, url: PostgresUrl) -> Result<(), NoServer> {
        let url = PostgresUrl { needs_writes: self.url().needs_writes, ..url }.with_files_read();
        let last = match &*self.state.borrow() {
            State::Found(server) => server.place,
            State::Lost { last, .. } => *last,
        };
        Server::find(&url, Some(last)).await?;
        self.url.send_replace(url.into());
        Ok(())
    }

    /// Signals each new URL, which needs a new pool.
    pub fn urls(&self) -> watch::Receiver<Arc<PostgresUrl>> {
        self.url.subscribe()
    }

    pub async fn server(&self) -> Result<Arc<Server>, sqlx::Error> {
        let mut states = self.state.subscribe();
        let finding = async { states.wait_for(|state| matches!(state, State::Found(_))).await.map(drop) };
        _ = tokio::time::timeout(SERVER_WAIT, finding).await;
        match &*states.borrow() {
            State::Found(server) => Ok(server.clone()),
            State::Lost { cause, .. } => Err(io::Error::new(ErrorKind::NotConnected, cause.clone()).into()),
        }
    }

    pub fn is_reachable(&self) -> bool {
        !self.is_in_doubt.load(Ordering::Relaxed) && matches!(*self.state.borrow(), State::Found(_))
    }

    pub fn doubt(&self) {
        self.is_in_doubt.store(true, Ordering::Relaxed);
    }

    /// Resolves once the host's name no longer leads to `place`.
    pub async fn moved_from(&self, place: Place) {
        loop {
            tokio::time::sleep(LOOKUP_INTERVAL).await;
            if addresses(&self.url().hosts[place.host]).await.is_ok_and(|all| !all.contains(&place.address)) {
                return;
            }
        }
    }

    /// Looks until a server will do, and starts a new pool for it.
    pub async fn find_again(&self) {
        loop {
            let (last, before) = match &*self.state.borrow() {
                State::Found(server) => (server.place, Some(server.lost.clone())),
                State::Lost { last, .. } => (*last, None),
            };
            match Server::find(&self.url(), Some(last)).await {
                Ok(mut server) => {
                    match before {
                        // It was a hiccup, so the queries that are running may finish.
                        Some(lost) if server.place.host == last.host => server.lost = lost,
                        before => {
                            before.inspect(|lost| lost.cancel());
                            tracing::info!(host = %self.url().hosts[server.place.host], "found the database");
                        }
                    }
                    self.state.send_replace(State::Found(server.into()));
                    return self.is_in_doubt.store(false, Ordering::Relaxed);
                }
                Err(cause) => {
                    if let Some(lost) = before {
                        tracing::error!(%cause, "lost the database, and will keep looking for it");
                        lost.cancel();
                    }
                    self.state.send_replace(State::Lost { last, cause: cause.into() });
                }
            }
            tokio::time::sleep(SEARCH_PAUSE).await;
        }
    }
}
