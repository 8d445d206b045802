//! What the MCP registry lists: the servers and profiles that an admin has marked, each at its URL on the gateway.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use catalog::{ReviewStatus, Scope, ServerCatalog, Snapshot, Snapshots, Tool};
use chrono::{DateTime, SubsecRound, Utc};
use model::digest::of_parts;
use model::{RegistrySettings, ResourceKind, WebUrl, one_line};
use store::Store;
use tokio::sync::Mutex;

/// The registry's schema allows no more.
const MAX_DESCRIPTION_CHARACTERS: usize = 100;
/// Anyone may read the registry, so its readers share one query in this time.
const TIMES_KEPT_FOR: Duration = Duration::from_secs(1);
const DATABASE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct RegistryEntry {
    /// The name of the server or the profile.
    pub title: String,
    pub description: String,
    pub url: String,
    digest: String,
    /// Absent while the database can't tell them.
    pub published_at: Option<DateTime<Utc>>,
    pub updated_at: Option<DateTime<Utc>>,
}

/// By their names in the registry.
pub type RegistryEntries = BTreeMap<String, RegistryEntry>;

pub struct Registry {
    pub namespace: String,
    public_url: WebUrl,
    snapshots: Snapshots,
    store: Store,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// Of the snapshot that the entries are from.
    generation: Option<u64>,
    entries: Arc<RegistryEntries>,
    /// Whether the store has been told of them. It is told only of changes, or replicas whose files differ for a
    /// while would keep undoing each other's notes.
    is_noted: bool,
    times_read_at: Option<Instant>,
}

impl Registry {
    pub fn new(settings: &RegistrySettings, public_url: &WebUrl, snapshots: Snapshots, store: Store) -> Self {
        let namespace = settings.namespace(public_url);
        Self { namespace, public_url: public_url.clone(), snapshots, store, known: Mutex::default() }
    }

    /// Notes each change when it happens, whether or not anyone is reading.
    pub async fn follow_changes(self: Arc<Self>) {
        let mut changes = self.snapshots.changes();
        loop {
            self.entries().await;
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    /// The list comes from memory, so it outlasts the database. Only the times, on which replicas must agree, are stored.
    pub async fn entries(&self) -> Arc<RegistryEntries> {
        let (mut known, snapshot) = (self.known.lock().await, self.snapshots.load_full());
        if known.generation != Some(snapshot.generation) {
            let entries = self.listed_in(&snapshot);
            if !digests(&entries).eq(digests(&known.entries)) {
                *known = Known { entries: Arc::new(entries), ..Known::default() };
            }
            known.generation = Some(snapshot.generation);
        }
        let is_stale = known.times_read_at.is_none_or(|read_at| read_at.elapsed() > TIMES_KEPT_FOR);
        if is_stale && self.store.is_reachable() {
            if let Ok(Err(error)) = tokio::time::timeout(DATABASE_TIMEOUT, self.share_times(&mut known)).await
            {
                tracing::warn!(%error, "cannot read when the registry's entries changed");
            }
            known.times_read_at = Some(Instant::now());
        }
        known.entries.clone()
    }

    async fn share_times(&self, known: &mut Known) -> Result<(), store::Error> {
        if !known.is_noted {
            self.note(&known.entries).await?;
            known.is_noted = true;
        }
        let rows = self.store.registry_entries().await?;
        let entries = Arc::make_mut(&mut known.entries);
        for row in rows {
            if let Some(entry) = entries.get_mut(&row.name).filter(|entry| entry.digest == row.digest) {
                (entry.published_at, entry.updated_at) = (Some(row.published_at), Some(row.updated_at));
            }
        }
        Ok(())
    }

    async fn note(&self, entries: &RegistryEntries) -> Result<(), store::Error> {
        let rows = self.store.registry_entries().await?;
        let mut stored: HashMap<_, _> = rows.into_iter().map(|row| (row.name, row.digest)).collect();
        let now = self.store.database_time().await?.trunc_subsecs(6);
        for (name, entry) in entries {
            if stored.remove(name).as_ref() != Some(&entry.digest) {
                self.store.note_registry_entry(name, &entry.digest, now).await?;
            }
        }
        for name in stored.keys() {
            self.store.forget_registry_entry(name).await?;
        }
        Ok(())
    }

    fn listed_in(&self, snapshot: &Snapshot) -> RegistryEntries {
        let (configuration, mut entries) = (&snapshot.configuration, RegistryEntries::new());
        for catalog in snapshot.catalogs.values() {
            let defined = configuration.defined(ResourceKind::Server, catalog.name());
            let server = defined.and_then(|defined| defined.resource.as_server());
            if let Some(server) = server.filter(|server| server.registry && is_in_service(snapshot, catalog))
            {
                let scope = Scope::Server(server.name.clone());
                let entry = self.entry(catalog.name(), catalog.description.as_deref(), &scope);
                entries.insert(format!("{}/{}", self.namespace, server.name), entry);
            }
        }
        let profiles = configuration.inputs.definitions.values().filter_map(|one| one.resource.as_profile());
        for profile in profiles.filter(|profile| profile.registry) {
            let scope = Scope::Profile(profile.name.clone());
            let entry = self.entry(profile.name.as_str(), profile.description.as_deref(), &scope);
            // No server's name has a dot, so the two can't collide.
            entries.insert(format!("{}/profile.{}", self.namespace, profile.name), entry);
        }
        entries
    }

    fn entry(&self, title: &str, description: Option<&str>, scope: &Scope) -> RegistryEntry {
        let url = format!("{}{}", self.public_url.without_trailing_slash(), scope.audience().path());
        let description = short_description(title, description.unwrap_or_default());
        RegistryEntry {
            digest: hex::encode(of_parts(&[&url, &description])),
            title: title.to_owned(),
            description,
            url,
            published_at: None,
            updated_at: None,
        }
    }
}

fn digests(entries: &RegistryEntries) -> impl Iterator<Item = (&String, &String)> {
    entries.iter().map(|(name, entry)| (name, &entry.digest))
}

/// Health does not count: replicas differ on it, and an editor would turn off a server that is only briefly down.
fn is_in_service(snapshot: &Snapshot, catalog: &ServerCatalog) -> bool {
    let (locks, tools) = (&snapshot.configuration.inputs.locks, &catalog.items.tools);
    let is_locked = |tool: &Tool| locks.on(tool.target(catalog.name())).is_some();
    catalog.review_status != ReviewStatus::Pending
        && !catalog.withholds_all_tools()
        && !locks.on_server(catalog.name())
        && (tools.is_empty() || !tools.iter().all(is_locked))
}

/// Clients drop an entry that has none.
fn short_description(title: &str, written: &str) -> String {
    let line = one_line(written.trim(), 8 * MAX_DESCRIPTION_CHARACTERS);
    match line.chars().count() {
        0 => format!("The tools of {title}, through the gateway"),
        1..=MAX_DESCRIPTION_CHARACTERS => line,
        _ => line.chars().take(MAX_DESCRIPTION_CHARACTERS - 1).chain(['…']).collect(),
    }
}
