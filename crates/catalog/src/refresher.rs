//! Listing each server again in the background, and putting what it offers in force.

use std::sync::Arc;
use std::time::Duration;

use backend::{DiscoveredAs, Listing, PersonalLister, Skipped};
use futures_util::future::BoxFuture;
use model::digest::{Digest, sha256};
use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Meter};
use store::Store;
use supervisor::Supervisor;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use crate::items::Items;
use crate::live_server::{Cause, ListError, LiveServer, vetted};
use crate::off_workers::off_workers;
use crate::publisher::{Publisher, Snapshots};
use crate::status::Health;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// Announcements come in bursts, which one refresh serves.
const ANNOUNCEMENT_PAUSE: Duration = Duration::from_millis(100);

/// What a server offered until now, and what it is about to.
pub struct CatalogChange {
    pub server: String,
    pub previous: Arc<Items>,
    pub next: Arc<Items>,
}

/// Sees each change before it is in force, and can stop it.
pub type Inspector = Box<dyn Fn(CatalogChange) -> BoxFuture<'static, Result<(), Cause>> + Send + Sync>;

pub struct Refresher {
    publisher: Arc<Publisher>,
    store: Store,
    interval: Duration,
    inspect: Inspector,
    /// More threads than cores would repair schemas no sooner, and each keeps a heap of its own.
    cores: Semaphore,
}

impl Refresher {
    /// Gives each server a task of its own, for as long as it is in force.
    pub fn start(
        publisher: Arc<Publisher>,
        store: Store,
        interval: Duration,
        inspect: Inspector,
        supervisor: &Supervisor,
    ) {
        let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        let refresher = Arc::new(Self { publisher, store, interval, inspect, cores });
        supervisor.spawn(
            "new servers",
            (refresher, supervisor.clone()),
            |(refresher, supervisor)| async move {
                let snapshots = refresher.publisher.snapshots();
                let mut changes = snapshots.changes();
                loop {
                    for server in
                        snapshots.configuration().servers.values().filter(|server| server.claim_refreshing())
                    {
                        let state = (refresher.clone(), server.clone());
                        supervisor.spawn(
                            format!("catalog of {}", server.name()),
                            state,
                            |(refresher, server)| async move {
                                server.stopped.run_until_cancelled(refresher.keep_fresh(&server)).await;
                            },
                        );
                    }
                    _ = changes.changed().await;
                }
            },
        );
    }

    async fn keep_fresh(&self, server: &LiveServer) {
        if server.is_locked {
            return server.report(Err(ListError::Locked));
        }
        let (mut stored_digest, mut retry, mut personal) = (None, FIRST_RETRY, None);
        loop {
            let outcome = self.refresh(server, &mut stored_digest, &mut personal).await;
            let is_final = outcome.is_ok() && server.is_self_described();
            let pause = if outcome.is_ok() { Duration::MAX } else { retry };
            retry = if outcome.is_ok() { FIRST_RETRY } else { (retry * 2).min(LONGEST_RETRY) };
            server.report(outcome);
            let (Ok(backend), false) = (server.backend(), is_final) else { return };
            let change = async {
                match &mut personal {
                    Some(lister) => lister.due(backend).await,
                    None => backend.announced_change().await,
                }
            };
            if tokio::time::timeout(pause.min(self.interval), change).await.is_ok() {
                tokio::time::sleep(ANNOUNCEMENT_PAUSE).await;
            }
        }
    }

    /// `stored` is the digest of what the backend offered when its catalog was last stored.
    /// `personal` is set while the server lists only to its users.
    async fn refresh(
        &self,
        server: &LiveServer,
        stored: &mut Option<Digest>,
        personal: &mut Option<PersonalLister>,
    ) -> Result<(), ListError> {
        if let Some(listing) = server.take_imported() {
            // A document's tools are in force from the start, so they are news only if no catalog was stored.
            return self.put_in_force(server, &listing, Arc::default()).await;
        }
        let mut offered = server.discover().await?;
        match server.backend() {
            Ok(backend) if offered.about.listed_by == DiscoveredAs::Nobody => {
                let previous = self.stored_listing(server).await?;
                offered = personal.get_or_insert_default().update(backend, offered, previous).await?;
            }
            _ => *personal = None,
        }
        let digest = Some(self.compute(|| serde_json::to_vec(&offered).map(sha256)).await?);
        if digest != *stored {
            let core = self.cores.acquire().await;
            let listing = vetted(offered).await?;
            drop(core);
            // If storing it fails, the old one is not what is in force either.
            *stored = None;
            self.put_in_force(server, &listing, server.items()).await?;
            *stored = digest;
        }
        Ok(())
    }

    /// With the users' lists that any replica has fetched.
    async fn stored_listing(&self, server: &LiveServer) -> Result<Listing, ListError> {
        let stored = self.store.catalog(server.name(), &server.fingerprint).await?.unwrap_or_default();
        let mut listing: Listing = self.compute(|| serde_json::from_str(&stored).unwrap_or_default()).await;
        // An outline can't be reviewed, so one that is withheld must not outlast the lists that it was made from.
        let snapshot = self.publisher.snapshots().load();
        if snapshot.catalogs.get(server.name()).is_some_and(|catalog| catalog.withholds_all_tools()) {
            listing = Listing { personal: listing.personal, ..Listing::default() };
        }
        Ok(listing)
    }

    async fn compute<T>(&self, work: impl FnOnce() -> T) -> T {
        let _core = self.cores.acquire().await;
        block_in_place(work)
    }

    async fn put_in_force(
        &self,
        server: &LiveServer,
        listing: &str,
        previous: Arc<Items>,
    ) -> Result<(), ListError> {
        let (name, next) = (server.name(), self.compute(|| server.read(listing)).await?);
        let change = CatalogChange { server: name.to_owned(), previous, next: next.clone() };
        off_workers((self.inspect)(change)).await.map_err(ListError::NotPinned)?;
        server.items.store(next.clone());
        self.compute(|| self.publisher.publish(None)).await;
        tracing::info!(server = name, tools = next.tools.len(), "catalog loaded");
        for Skipped { name: tool, reason } in &next.skipped {
            tracing::warn!(server = name, tool, reason, "tool skipped");
        }
        Ok(self.store.save_catalog(name, &server.fingerprint, listing).await?)
    }
}

pub fn observe_health(meter: &Meter, snapshots: Snapshots) {
    let states = [
        (Health::Starting, "starting"),
        (Health::Up, "up"),
        (Health::Degraded, "degraded"),
        (Health::Down, "down"),
    ];
    let observe = move |gauge: &dyn AsyncInstrument<u64>| {
        for server in snapshots.configuration().servers.values() {
            let (name, now) = (KeyValue::new("toolgate.server", server.name().to_owned()), server.health());
            for (health, label) in states {
                gauge.observe(
                    (health == now).into(),
                    &[name.clone(), KeyValue::new("toolgate.health", label)],
                );
            }
        }
    };
    let about = "1 for the state that this replica finds a server in.";
    meter
        .u64_observable_gauge("toolgate.backend.health")
        .with_description(about)
        .with_callback(observe)
        .build();
}
