//! Keeping the configuration in memory equal to the operator's file and the store.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use identity::Vault;
use model::{Resource, ResourceKind, Secret, Server, Source};
use store::{Sealed, Write};

use crate::configuration::Definitions;
use crate::{Defined, Gateway};

/// How soon a change made on another replica is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const SWEEP_INTERVAL: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("{0}")]
    Invalid(String),
}

impl Gateway {
    /// Replaces the resources that belong to the operator's file. On an error, nothing changes.
    pub async fn load_file(self: &Arc<Self>, resources: Vec<Resource>) -> Result<(), LoadError> {
        let _changing = self.changing.lock().await;
        self.catch_up().await?;
        let current = self.configuration();
        let mut definitions = current.definitions.clone();
        definitions.retain(|_, defined| defined.source == Source::Api);
        for resource in resources {
            let defined = Defined { resource, source: Source::File, revision: 0 };
            let (kind, name) = defined.key();
            if definitions.insert(defined.key(), Arc::new(defined)).is_some() {
                return Err(LoadError::Invalid(format!(
                    "{kind} `{name}` is in the file and also in the database: rename it, or delete the stored one"
                )));
            }
        }
        let next = self.prepare(current.revision, definitions).await?;
        next.check_new_servers(&current).map_err(LoadError::Invalid)?;
        self.activate(next);
        Ok(())
    }

    pub(crate) async fn follow_store(self: Arc<Self>) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let _changing = self.changing.lock().await;
            let outcome = self.catch_up().await;
            if let (true, Err(error)) = (self.is_in_sync.swap(outcome.is_ok(), Ordering::Relaxed), outcome) {
                tracing::error!(%error, "cannot read the configuration; the last one stays in force");
            }
        }
    }

    pub(crate) async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.results.forget_idle();
            if let Err(error) = self.parts.store.remove_expired().await {
                tracing::warn!(%error, "cannot remove what has expired");
            }
        }
    }

    /// Takes in what was committed since this replica last looked. The caller holds `changing`.
    pub(crate) async fn catch_up(self: &Arc<Self>) -> Result<(), store::Error> {
        let (store, current) = (&self.parts.store, self.configuration());
        let revision = store.revision().await?;
        if revision == current.revision {
            return Ok(());
        }
        // A lower revision means that a backup was restored.
        let since = if revision > current.revision { current.revision } else { 0 };
        self.parts.authority.catch_up(since).await?;

        let mut definitions: Definitions = current.definitions.clone();
        definitions.retain(|_, defined| defined.source == Source::File);
        for row in store.resources(since).await? {
            let key = (row.kind.parse().map_err(store::Error::Unreadable)?, row.name);
            let defined = match (row.document, current.definitions.get(&key)) {
                (Some(document), _) => {
                    let resource =
                        open(self.vault(), key.0, &document, row.sealed_secrets).map_err(|error| {
                            store::Error::Unreadable(format!("{} `{}`: {error}", key.0, key.1))
                        })?;
                    Arc::new(Defined { resource, source: Source::Api, revision: row.revision })
                }
                (None, Some(known)) => known.clone(),
                (None, None) => continue,
            };
            // Only a replica with another file can have stored a name that is in ours. The file wins.
            definitions.entry(key).or_insert(defined);
        }
        self.activate(self.prepare(revision, definitions).await?);
        Ok(())
    }
}

/// How a resource is stored: its redacted view, and beside it the sealed secrets.
pub(crate) fn seal(vault: &Vault, defined: &Defined) -> Write {
    let sealed_secrets = defined.resource.as_server().and_then(|server| {
        let values: Vec<_> = server.secrets().filter_map(|(_, secret)| secret.value()).collect();
        (!values.is_empty()).then(|| vault.seal(Sealed::Resources, &secret_owner(server), &values))
    });
    let (kind, name) = defined.key();
    Write::PutResource { kind, name, document: defined.view().to_string(), sealed_secrets }
}

fn open(
    vault: &Vault,
    kind: ResourceKind,
    document: &str,
    sealed: Option<Vec<u8>>,
) -> serde_json::Result<Resource> {
    Ok(match kind {
        ResourceKind::Role => Resource::Role(serde_json::from_str(document)?),
        ResourceKind::Profile => Resource::Profile(serde_json::from_str(document)?),
        ResourceKind::Server => {
            let mut server: Server = serde_json::from_str(document)?;
            // A secret that does not open stays redacted, which disables this server and no other.
            let opened =
                sealed.and_then(|sealed| vault.open(Sealed::Resources, &secret_owner(&server), &sealed).ok());
            for ((_, secret), value) in server.secrets_mut().zip::<Vec<String>>(opened.unwrap_or_default()) {
                *secret = Secret::Value(value.into());
            }
            Resource::Server(Box::new(server))
        }
    })
}

fn secret_owner(server: &Server) -> String {
    format!("server/{}", server.name)
}
