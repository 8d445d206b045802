//! The snapshot in force: the one handle that replaces it, and the many that read it.

use std::sync::Arc;

use arc_swap::{ArcSwap, ArcSwapOption, Guard};
use model::Lock;
use parking_lot::Mutex;
use policy::Locks;
use tokio::sync::{Notify, watch};
use tokio::task::block_in_place;

use crate::configuration::Configuration;
use crate::inputs::Inputs;
use crate::live_server::LiveServer;
use crate::locks_in_force::LocksInForce;
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub struct Snapshots(Arc<Shared>);

struct Shared {
    current: ArcSwap<Snapshot>,
    published: watch::Sender<()>,
    /// Why the last look at the stored configuration failed.
    failure: ArcSwapOption<store::Error>,
}

pub struct Publisher {
    snapshots: Snapshots,
    /// Held while a snapshot is built from the current one, so that no update is lost.
    building: Mutex<()>,
    /// Held only for the moment in which a snapshot gets the latest locks and is swapped in.
    locks: Mutex<LocksInForce>,
    outdated: Notify,
}

impl Snapshots {
    /// For a short look. One that is kept across a wait comes from [`Self::load_full`].
    pub fn load(&self) -> Guard<Arc<Snapshot>> {
        self.0.current.load()
    }

    pub fn load_full(&self) -> Arc<Snapshot> {
        self.0.current.load_full()
    }

    pub fn configuration(&self) -> Arc<Configuration> {
        self.load().configuration.clone()
    }

    /// Signals each new snapshot.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.published.subscribe()
    }

    /// Resolves once `find` finds something in the snapshot in force.
    pub async fn until<T>(&self, find: impl Fn(&Snapshot) -> Option<T>) -> T {
        let mut changes = self.changes();
        loop {
            if let Some(found) = find(&self.load()) {
                return found;
            }
            _ = changes.changed().await;
        }
    }

    /// Whether the last look at the stored configuration succeeded.
    pub fn is_current(&self) -> bool {
        self.0.failure.load().is_none()
    }

    /// While the database is down nothing changes, so the last configuration holds. But a change that this replica
    /// can't read may be a revocation, so it must then accept nobody.
    pub fn has_missed_a_change(&self) -> bool {
        matches!(self.0.failure.load().as_deref(), Some(store::Error::Unreadable(_)))
    }
}

impl Publisher {
    /// It begins with no resources.
    pub fn new(inputs: Inputs) -> Self {
        let first = Snapshot::new(Arc::new(Configuration { inputs, ..Configuration::default() }));
        let shared = Shared {
            current: ArcSwap::from_pointee(first),
            published: watch::Sender::new(()),
            failure: ArcSwapOption::empty(),
        };
        Self {
            snapshots: Snapshots(Arc::new(shared)),
            building: Mutex::default(),
            locks: Mutex::default(),
            outdated: Notify::new(),
        }
    }

    pub fn snapshots(&self) -> &Snapshots {
        &self.snapshots
    }

    /// Puts a configuration in force, and returns the servers that are new in it.
    pub fn activate(&self, next: Configuration) -> Vec<Arc<LiveServer>> {
        let (previous, next) = (self.snapshots.configuration(), Arc::new(next));
        for server in next.servers_not_in(&previous) {
            if let (Ok(new), Some(Ok(old))) =
                (server.backend(), previous.servers.get(server.name()).map(|old| old.backend()))
            {
                new.succeed(old);
            }
        }
        self.publish(Some(next.clone()));
        for server in previous.servers_not_in(&next) {
            server.stop();
            if next.inputs.locks.on_server(server.name()) {
                let server = server.clone();
                tokio::spawn(async move { server.close().await });
            }
        }
        next.servers_not_in(&previous).cloned().collect()
    }

    pub fn stored_locks(&self) -> Arc<Locks> {
        self.locks.lock().stored.clone()
    }

    /// Puts the locks in force at once, whatever is being compiled.
    pub fn set_stored_locks(&self, stored: Locks) {
        self.change_locks(|locks| locks.stored = Arc::new(stored));
    }

    /// Takes in a lock that this replica has stored, where reading it back has failed.
    pub fn add_stored_lock(&self, lock: Lock) {
        self.change_locks(|locks| {
            let others = locks.stored.all().iter().filter(|other| other.id != lock.id).cloned();
            locks.stored = Arc::new(Locks::new(others.chain([lock.clone()]).collect()));
        });
    }

    /// Keeps the lock in force until `storing` has ended, which takes it in unless it fails. Don't drop the future.
    pub async fn enforcing<T>(&self, lock: &Lock, storing: impl Future<Output = T>) -> T {
        self.change_locks(|locks| locks.pending.push(lock.clone()));
        let outcome = storing.await;
        self.change_locks(|locks| locks.pending.retain(|other| other.id != lock.id));
        outcome
    }

    fn change_locks(&self, change: impl FnOnce(&mut LocksInForce)) {
        let mut locks = self.locks.lock();
        change(&mut locks);
        self.swap(&mut locks, &self.snapshots.load_full());
    }

    /// Whether a lock on a server has come or gone since the configuration was compiled.
    pub fn is_outdated(&self) -> bool {
        let locks = self.stored_locks();
        !self.snapshots.load().configuration.servers.values().all(|server| server.fits(&locks))
    }

    /// Resolves when that may have become so.
    pub async fn outdated(&self) {
        self.outdated.notified().await;
    }

    /// How the latest look at the stored configuration ended.
    pub fn report(&self, outcome: Result<(), store::Error>) {
        let (snapshots, failure) = (&self.snapshots, &self.snapshots.0.failure);
        let Err(error) = outcome else { return failure.store(None) };
        let is_worse = !snapshots.has_missed_a_change() && matches!(error, store::Error::Unreadable(_));
        if is_worse || snapshots.is_current() {
            tracing::error!(%error, "cannot read the configuration");
            failure.store(Some(Arc::new(error)));
        }
    }

    /// Ends every backend's sessions and processes.
    pub async fn close_backends(&self) {
        let configuration = self.snapshots.configuration();
        futures_util::future::join_all(configuration.servers.values().map(|server| server.close())).await;
    }

    /// Swaps in a snapshot with every server's latest catalog, and with `configuration` if that changed.
    pub fn publish(&self, configuration: Option<Arc<Configuration>>) {
        block_in_place(|| {
            let _building = self.building.lock();
            let next = Snapshot::new(configuration.unwrap_or_else(|| self.snapshots.configuration()));
            self.swap(&mut self.locks.lock(), &next);
        });
    }

    /// The one place where a snapshot comes into force, so none can lack a lock.
    fn swap(&self, locks: &mut LocksInForce, next: &Snapshot) {
        let (current, servers) = (self.snapshots.load_full(), &next.configuration.servers);
        let to_close =
            Vec::from_iter(servers.values().filter(|server| server.yield_to(&locks.stored)).cloned());
        let in_force =
            locks.update(|name| servers.get(name).is_some_and(|server| server.is_closed_by_lock()));
        if !(std::ptr::eq(next, &*current) && Arc::ptr_eq(&in_force, &current.configuration.inputs.locks)) {
            self.snapshots.0.current.store(Arc::new(next.with_locks(in_force, current.generation + 1)));
            self.snapshots.0.published.send_replace(());
        }
        for server in to_close {
            tokio::spawn(async move { server.close().await });
        }
        if !servers.values().all(|server| server.fits(&locks.stored)) {
            self.outdated.notify_one();
        }
    }
}
