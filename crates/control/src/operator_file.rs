//! Putting the operator's file in force, and recording what changed in it, as changes through the API are.

mod records;

use std::collections::BTreeMap;
use std::sync::Arc;

use audit::{Actor, Audit, Event};
use authn::Providers;
use catalog::{Configuration, Definitions, Inputs, Ownership, ResourceDefinition, UnusableServer};
use model::{AuditKind, Issuer, NamedSecret, Resource, ResourceKind, Source};
use serde_json::{Value, json};
use store::Write;

pub use self::records::{FileChange, RotatedFile};
use crate::skill_versions::number_skills_of_file;
use crate::writer::{ConfigWriter, MAX_ATTEMPTS};

/// Each resource's summary, by kind and name.
type Described = BTreeMap<ResourceKind, BTreeMap<String, Value>>;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Unusable(#[from] UnusableServer),
    #[error("{0} `{1}` is in the file and also in the database: rename it, or delete the stored one")]
    NameTaken(ResourceKind, String),
    #[error("other changes kept coming first; try again")]
    Contended,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Start,
    Reload,
    /// Only the values of secrets are new. The database has none of them, so nothing is stored, and a replica that has
    /// yet to see them can undo nothing.
    Rotation,
}

/// The part of the file that is compiled.
pub struct FileContent<'a> {
    pub resources: Vec<Resource>,
    pub secrets: &'a [NamedSecret],
    pub issuers: &'a [Issuer],
}

pub struct OperatorFile {
    pub writer: Arc<ConfigWriter>,
    pub providers: Providers,
    pub audit: Audit,
}

impl OperatorFile {
    /// Replaces the file's resources, named secrets and issuers. On an error, nothing changes. It waits for no backend
    /// and no issuer. It computes for long, so it is not for a worker.
    pub async fn load(
        &self,
        FileContent { resources, secrets, issuers }: FileContent<'_>,
        occasion: Occasion,
    ) -> Result<Vec<FileChange>, LoadError> {
        let (writer, changing) = (&self.writer, self.writer.changing.lock().await);
        let is_rotation = occasion == Occasion::Rotation;
        if !is_rotation {
            writer.catch_up().await?;
        }
        let current = writer.snapshots().configuration();
        let mut inputs =
            Inputs { secrets: secrets.into(), issuers: issuers.into(), ..current.inputs.clone() };
        let definitions = Arc::make_mut(&mut inputs.definitions);
        definitions.retain(|_, defined| defined.source == Source::Api);
        for resource in resources {
            let defined = ResourceDefinition {
                resource,
                source: Source::File,
                ownership: Ownership::default(),
                revision: 0,
            };
            let (kind, name) = defined.key();
            // What is kept is not compiled again, and no client is told of a change.
            let kept = current.defined(kind, &name).filter(|known| is_rotation && ***known == defined);
            if definitions.insert(defined.key(), kept.cloned().unwrap_or_else(|| defined.into())).is_some() {
                return Err(LoadError::NameTaken(kind, name));
            }
        }
        let next = writer.prepare(inputs).await?;
        let changes = records::changes_between(&current.inputs, &next.inputs);
        if is_rotation {
            // A stored server may name the secret too. Half of a new pair must not take it down.
            let works_now =
                |name: &str| current.servers.get(name).is_some_and(|server| server.check().is_ok());
            next.servers_not_in(&current)
                .filter(|server| works_now(server.name()))
                .try_for_each(|server| server.check())?;
            self.activate(next);
            return Ok(changes);
        }
        // An unusable document must not keep the other servers from starting, nor then block every reload.
        let may_be_down = |name: &str| {
            occasion == Occasion::Start
                || current.servers.get(name).is_some_and(|server| server.has_unusable_document)
        };
        next.written_servers(&current)
            .filter(|server| !(server.has_unusable_document && may_be_down(server.name())))
            .try_for_each(|server| server.check())?;
        // Recorded first: nothing is in force that the trail does not have.
        self.record_file(&next.inputs.definitions).await?;
        self.activate(next);
        writer.catch_up_after_change().await;
        drop(changing);
        if let Err(error) = number_skills_of_file(writer).await {
            tracing::error!(%error, "cannot store the versions of the file's skills; the next reload tries again");
        }
        Ok(changes)
    }

    /// The roles come first, so that a new issuer's users never meet the old ones.
    fn activate(&self, next: Configuration) {
        let issuers = next.inputs.issuers.clone();
        self.writer.publisher.activate(next);
        self.providers.replace(&issuers);
    }

    /// The comparison is with what was last recorded, so an edit while no gateway ran is recorded too, and once.
    async fn record_file(&self, definitions: &Definitions) -> Result<(), LoadError> {
        let (store, mut now) = (&self.writer.store, Described::new());
        for ((kind, name), defined) in
            definitions.iter().filter(|(_, defined)| defined.source == Source::File)
        {
            now.entry(*kind).or_default().insert(name.clone(), defined.summary());
        }
        for _ in 0..MAX_ATTEMPTS {
            let revision = store.revision().await?;
            let recorded = store.file_resources().await?.map(|json| serde_json::from_str(&json)).transpose();
            let recorded =
                recorded.map_err(|error| store::Error::Unreadable(error.to_string()))?.unwrap_or_default();
            let records = self.writer.vault.audit_signer().succeeded(changes(&recorded, &now));
            if records.is_empty()
                || store.commit(revision, &[Write::NoteFile(json!(now).to_string())], &records).await?
            {
                return Ok(());
            }
        }
        Err(LoadError::Contended)
    }
}

fn changes(before: &Described, after: &Described) -> Vec<Event> {
    let mut sides: BTreeMap<_, [Option<&Value>; 2]> = BTreeMap::new();
    for (side, described) in [before, after].into_iter().enumerate() {
        for (kind, resources) in described {
            resources
                .iter()
                .for_each(|(name, summary)| sides.entry((kind, name)).or_default()[side] = Some(summary));
        }
    }
    let record = |((kind, name), [before, after]): ((&ResourceKind, &String), [Option<&Value>; 2])| {
        let verb = match (before, after) {
            _ if before == after => return None,
            (None, _) => "create",
            (_, None) => "delete",
            _ => "update",
        };
        let mut event = Event::new(AuditKind::Admin, &format!("{kind}.{verb}"), Actor::HOST);
        event.detail(&json!({"name": name, "before": before, "after": after, "source": Source::File}));
        if *kind == ResourceKind::Server {
            event.server(name);
        }
        Some(event)
    };
    sides.into_iter().filter_map(record).collect()
}
