//! Hearing of what other replicas commit: at once by LISTEN, and by polling where a notice is lost or there are none.
//! The connection that listens also probes the server.

use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::sync::broadcast;
use tokio::time::{Instant, Interval, MissedTickBehavior};
use uuid::Uuid;

use crate::connect::Server;
use crate::{Error, Pool, QUERY_TIMEOUT, Store, within};

/// In the order of [`Topic`]. The migration's triggers name them too.
const CHANNELS: [&str; 4] =
    ["toolgate_configuration", "toolgate_revocations", "toolgate_sessions", "toolgate_letters"];
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A server that hangs or has vanished sounds like a quiet one, so it is asked.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// Each new start replaces the pool, which must not happen in a tight loop.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
const PENDING_NOTICES: usize = 256;

#[derive(Clone, Copy)]
pub enum Topic {
    Configuration,
    Revocations,
    Sessions,
    Messages,
}

#[derive(Debug)]
pub(crate) struct Notices([broadcast::Sender<Option<Uuid>>; CHANNELS.len()]);

pub struct Follower {
    notices: broadcast::Receiver<Option<Uuid>>,
    polls: Interval,
}

impl Default for Notices {
    fn default() -> Self {
        Self(CHANNELS.map(|_| broadcast::Sender::new(PENDING_NOTICES)))
    }
}

impl Follower {
    /// Waits until it is time to look: at the session or the address that is given, and else at everything.
    pub async fn next(&mut self) -> Option<Uuid> {
        tokio::select! {
            _ = self.polls.tick() => None,
            notice = self.notices.recv() => notice.ok().flatten(),
        }
    }
}

impl Store {
    pub fn follow(&self, topic: Topic) -> Follower {
        let mut polls = tokio::time::interval_at(Instant::now() + POLL_INTERVAL, POLL_INTERVAL);
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Follower { notices: self.notices.0[topic as usize].subscribe(), polls }
    }

    /// For as long as it runs, passes PostgreSQL's notices on to the followers, and follows a failover.
    pub async fn listen(self) {
        let Pool::Postgres(primary) = &self.pool else { return };
        let mut urls = primary.urls();
        loop {
            let earliest_end = Instant::now() + SHORTEST_WATCH;
            if let Ok(server) = primary.server().await {
                tokio::select! {
                    ended = self.relay_notices(&server) => {
                        if let Err(Error::Timeout(_)) = ended {
                            primary.doubt();
                        }
                    }
                    () = server.session.turned_read_only.notified() => primary.doubt(),
                    () = primary.moved_from(server.place) => {}
                    _ = urls.changed() => {}
                }
            }
            tokio::time::sleep_until(earliest_end).await;
            primary.find_again().await;
        }
    }

    /// Returns when its connection is of no more use.
    async fn relay_notices(&self, server: &Server) -> Result<(), Error> {
        // A listener keeps its connection, which the pool of queries can't spare.
        let own = PgPoolOptions::new().max_connections(1).acquire_timeout(PROBE_TIMEOUT);
        let own = own.connect_lazy_with((*server.pool.connect_options()).clone());
        let mut listener = PgListener::connect_with(&own).await?;
        listener.eager_reconnect(false);
        // Where it is refused, the followers still poll. A broken connection fails the first probe.
        if !server.session.is_shared {
            _ = within(QUERY_TIMEOUT, listener.listen_all(CHANNELS)).await;
        }
        loop {
            within(PROBE_TIMEOUT, server.session.check(&mut listener)).await?;
            let next_probe = Instant::now() + PROBE_INTERVAL;
            while Instant::now() < next_probe
                && let Ok(heard) = tokio::time::timeout_at(next_probe, listener.try_recv()).await
            {
                let Some(notice) = heard? else { return Ok(()) };
                if let Some(topic) = CHANNELS.iter().position(|channel| *channel == notice.channel()) {
                    _ = self.notices.0[topic].send(notice.payload().parse().ok());
                }
            }
        }
    }
}
