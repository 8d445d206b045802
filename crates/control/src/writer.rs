//! The only writer of configuration. It makes changes one at a time, and keeps what is in force equal to the store.

use std::sync::Arc;

use audit::Event;
use authn::{SigningKeys, uninterrupted};
use catalog::{Compiler, Configuration, Inputs, Publisher, ResourceDefinition, Snapshots, off_workers};
use futures_util::future::BoxFuture;
use model::{Resource, ResourceKind, Secret, Server, Source};
use store::{EncryptedColumn, Store, Topic, Write};
use tokio::sync::Semaphore;
use vault::Vault;

use crate::error::AdminError;
use crate::stops::Stops;

/// How often a change is planned again because another replica committed first.
pub(crate) const MAX_ATTEMPTS: usize = 20;

pub struct ConfigWriter {
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) publisher: Arc<Publisher>,
    pub(crate) store: Store,
    pub(crate) vault: Arc<Vault>,
    pub(crate) stops: Arc<Stops>,
    /// They change with the same revision.
    signing_keys: Arc<SigningKeys>,
    /// Held for the whole of a change.
    pub(crate) changing: tokio::sync::Mutex<()>,
    /// Held by the compilation of a change, which outlasts that change if its client hangs up.
    compiling: Arc<Semaphore>,
}

impl ConfigWriter {
    pub fn new(
        compiler: Compiler,
        publisher: Arc<Publisher>,
        store: Store,
        vault: Arc<Vault>,
        stops: Arc<Stops>,
        signing_keys: Arc<SigningKeys>,
    ) -> Self {
        Self {
            compiler: Arc::new(compiler),
            publisher,
            store,
            vault,
            stops,
            signing_keys,
            changing: tokio::sync::Mutex::default(),
            compiling: Arc::new(Semaphore::new(1)),
        }
    }

    pub(crate) fn snapshots(&self) -> &Snapshots {
        self.publisher.snapshots()
    }

    /// Takes in other replicas' changes, and replaces the servers on which a lock has come or gone.
    pub async fn follow_store(self: Arc<Self>) {
        let mut changes = self.store.follow(Topic::Configuration);
        loop {
            tokio::select! {
                _ = changes.next() => {}
                () = self.publisher.outdated() => {}
            }
            let _changing = self.changing.lock().await;
            self.publisher.report(self.catch_up().await);
        }
    }

    /// Takes in all that was committed so far. It waits for a change under way only if something is missing.
    pub(crate) async fn refresh(&self) -> Result<(), store::Error> {
        if self.lags_behind(self.stops.catch_up().await?) {
            let _changing = self.changing.lock().await;
            self.catch_up().await?;
        }
        Ok(())
    }

    fn lags_behind(&self, revision: i64) -> bool {
        revision != self.snapshots().configuration().inputs.revision || self.publisher.is_outdated()
    }

    /// Compiles the inputs of a change without putting them in force.
    pub(crate) async fn prepare(&self, inputs: Inputs) -> Result<Configuration, store::Error> {
        let turn = self.compiling.clone().acquire_owned().await;
        self.compile(inputs, self.snapshots().configuration(), turn).await
    }

    /// An import can't be interrupted, so `turn` is kept to the end even if nobody waits for that any more.
    pub(crate) async fn compile(
        &self,
        inputs: Inputs,
        current: Arc<Configuration>,
        turn: impl Send + 'static,
    ) -> Result<Configuration, store::Error> {
        let (compiler, inputs) =
            (self.compiler.clone(), Inputs { locks: self.publisher.stored_locks(), ..inputs });
        uninterrupted(off_workers(async move {
            let _turn = turn;
            compiler.compile(inputs, &current).await
        }))
        .await
    }

    /// Runs `attempt` on the latest configuration until it does not lose a race, which it says with `None`.
    pub(crate) async fn change<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AdminError>
    where
        F: Future<Output = Result<Option<T>, AdminError>>,
    {
        let _changing = self.changing.lock().await;
        for _ in 0..MAX_ATTEMPTS {
            self.catch_up().await?;
            if let Some(done) = off_workers(attempt()).await? {
                return Ok(done);
            }
        }
        Err(AdminError::Conflict("other changes kept coming first; try again".into()))
    }

    /// Within a [`ConfigWriter::change`]: commits the writes with their record, and puts them in force here.
    pub(crate) async fn commit(&self, writes: &[Write], record: Event) -> Result<Option<()>, AdminError> {
        let based_on = self.snapshots().configuration().inputs.revision;
        let committed =
            self.store.commit(based_on, writes, &self.vault.audit_signer().succeeded([record])).await?;
        self.catch_up_after_change().await;
        Ok(committed.then_some(()))
    }

    /// The change stands, so a failure here must not be reported as its refusal. `follow_store` tries again.
    pub(crate) async fn catch_up_after_change(&self) {
        if let Err(error) = self.catch_up().await {
            tracing::warn!(%error, "cannot read the configuration back after a change");
        }
    }

    /// Takes in what was committed since this replica last looked. The caller holds `changing`.
    /// It is boxed, or the compiler would prove all of it `Send` again for each route.
    pub(crate) fn catch_up(&self) -> BoxFuture<'_, Result<(), store::Error>> {
        Box::pin(async {
            let revision = self.stops.catch_up().await?;
            if self.lags_behind(revision) { off_workers(self.read_changes(revision)).await } else { Ok(()) }
        })
    }

    async fn read_changes(&self, revision: i64) -> Result<(), store::Error> {
        let (store, current) = (&self.store, self.snapshots().configuration());
        let current = &current.inputs;
        // A lower revision means that a backup was restored.
        let since = if revision >= current.revision { current.revision } else { 0 };
        self.vault.follow(store).await?;
        self.signing_keys.load().await?;

        let mut inputs = current.clone();
        inputs.revision = revision;
        let definitions = Arc::make_mut(&mut inputs.definitions);
        definitions.retain(|_, defined| defined.source == Source::File);
        for row in store.resources(since).await? {
            let key = (row.kind.parse().map_err(store::Error::unreadable)?, row.name);
            let unreadable = |error| store::Error::Unreadable(format!("{} `{}`: {error}", key.0, key.1));
            let defined = match (row.document, current.definitions.get(&key)) {
                (Some(document), _) => Arc::new(ResourceDefinition {
                    resource: from_stored_form(&self.vault, key.0, &document, row.encrypted_secrets)
                        .map_err(unreadable)?,
                    source: Source::Api,
                    ownership: serde_json::from_str(&row.ownership).map_err(unreadable)?,
                    revision: row.revision,
                }),
                (None, Some(known)) => known.clone(),
                (None, None) => continue,
            };
            // Only a replica with another file can have stored a name that is in ours. The file wins.
            definitions.entry(key).or_insert(defined);
        }
        inputs.pins.retain(|_, _| since > 0);
        for (server, hashes) in store.pinned_hashes(since).await? {
            inputs.pins.insert(
                server,
                Arc::new(hashes.into_iter().filter_map(|hash| hash.try_into().ok()).collect()),
            );
        }
        let versions = store.current_skill_versions().await?;
        inputs.skill_versions =
            versions.into_iter().map(|version| (version.skill.clone(), version)).collect();
        self.publisher.activate(self.prepare(inputs).await?);
        Ok(())
    }
}

/// How a resource is stored: its redacted view, and beside it the encrypted secrets.
pub(crate) fn stored_form(vault: &Vault, defined: &ResourceDefinition) -> Write {
    let encrypted_secrets = defined.resource.as_server().and_then(|server| {
        let values: Vec<_> = server.secrets().filter_map(|(_, secret)| secret.value()).collect();
        (!values.is_empty())
            .then(|| vault.encrypt(EncryptedColumn::Resources, &secret_owner(server), &values))
    });
    let (kind, name) = defined.key();
    Write::PutResource {
        kind,
        name,
        document: defined.view().to_string(),
        encrypted_secrets,
        ownership: serde_json::json!(defined.ownership).to_string(),
    }
}

fn from_stored_form(
    vault: &Vault,
    kind: ResourceKind,
    document: &str,
    encrypted: Option<Vec<u8>>,
) -> serde_json::Result<Resource> {
    Ok(match kind {
        ResourceKind::Role => Resource::Role(serde_json::from_str(document)?),
        ResourceKind::Profile => Resource::Profile(serde_json::from_str(document)?),
        ResourceKind::Skill => Resource::Skill(serde_json::from_str(document)?),
        ResourceKind::Guard => Resource::Guard(serde_json::from_str(document)?),
        ResourceKind::Server => {
            let mut server: Server = serde_json::from_str(document)?;
            // A secret that does not decrypt stays redacted, which disables this server and no other.
            let decrypted = encrypted.and_then(|encrypted| {
                vault.decrypt(EncryptedColumn::Resources, &secret_owner(&server), &encrypted).ok()
            });
            let redacted = server.secrets_mut().filter(|(_, secret)| **secret == Secret::Redacted);
            for ((_, secret), value) in redacted.zip::<Vec<String>>(decrypted.unwrap_or_default()) {
                *secret = Secret::Value(value.into());
            }
            Resource::Server(Box::new(server))
        }
    })
}

fn secret_owner(server: &Server) -> String {
    format!("server/{}", server.name)
}
