//! Putting the operator's file in force, and recording what changed in it, as changes through the API are.

use std::collections::BTreeMap;
use std::sync::Arc;

use audit::{Actor, Audit, Event};
use catalog::{Definitions, Inputs, Ownership, ResourceDefinition, UnusableServer};
use model::{AuditKind, NamedSecret, Outcome, Resource, ResourceKind, Source};
use serde_json::{Value, json};
use store::Write;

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
}

pub struct OperatorFile {
    pub writer: Arc<ConfigWriter>,
    pub audit: Audit,
}

impl OperatorFile {
    /// Replaces the file's resources and named secrets. On an error, nothing changes. It waits for no backend.
    /// It computes for long, so it is for the main thread and not for a worker.
    pub async fn load(
        &self,
        resources: Vec<Resource>,
        secrets: &[NamedSecret],
        occasion: Occasion,
    ) -> Result<(), LoadError> {
        let (writer, changing) = (&self.writer, self.writer.changing.lock().await);
        writer.catch_up().await?;
        let current = writer.snapshots().configuration();
        let mut inputs = Inputs { secrets: secrets.into(), ..current.inputs.clone() };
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
            if definitions.insert(defined.key(), Arc::new(defined)).is_some() {
                return Err(LoadError::NameTaken(kind, name));
            }
        }
        let next = writer.prepare(inputs).await?;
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
        writer.publisher.activate(next);
        writer.catch_up_after_change().await;
        drop(changing);
        if let Err(error) = number_skills_of_file(writer).await {
            tracing::error!(%error, "cannot store the versions of the file's skills; the next reload tries again");
        }
        Ok(())
    }
    /// For a reload that was asked for, whether or not it changed anything.
    pub async fn record_reload(&self, refusal: Option<&str>) {
        let outcome = if refusal.is_some() { Outcome::Invalid } else { Outcome::Ok };
        let event = Event::new(AuditKind::Admin, "file.reload", Actor::HOST);
        self.audit.record(event, outcome, refusal.unwrap_or("the file is in force")).await;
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
