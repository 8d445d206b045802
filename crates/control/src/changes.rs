//! Changing resources, several at once.

mod advice;
mod hazards;
mod impact;
mod members;
mod server_risks;

use std::collections::HashSet;
use std::sync::Arc;

use audit::Event;
use authn::{Providers, uninterrupted};
use catalog::{
    Configuration, Edition, Inputs, KnownItems, LiveServer, ResourceDefinition, ReviewStatus, Snapshot,
    off_workers,
};
use model::{Membership, Mistake, Name, Resource, ResourceKind, Secret, Source};
use pipeline::SeenUsers;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::{Store, Write};
use utoipa::ToSchema;

pub use self::impact::{AccessChange, Impact, Replay};
use crate::editor::{Editor, has_moved};
use crate::error::{AdminError, some_of};
use crate::skill_versions::next_version;
use crate::writer::{ConfigWriter, stored_form};

/// Edits that are made together, or not at all.
#[derive(Debug, Default)]
pub struct Batch {
    pub edits: Vec<Edit>,
    pub condition: Precondition,
    /// What is written joins this set.
    pub set: Option<Name>,
    /// Also deletes what is in the set and not among the edits.
    pub prune: bool,
    /// Takes what is written out of the set that it is in.
    pub adopt: bool,
    pub dry_run: bool,
}

#[derive(Debug)]
pub enum Edit {
    /// The resource has passed its own checks.
    Put(Resource),
    Delete(ResourceKind, String),
}

/// HTTP's conditions on the current version of a resource.
#[derive(Debug, Default)]
pub struct Precondition {
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Delete,
    Unchanged,
}

/// What an edit does to one resource.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub kind: ResourceKind,
    pub name: String,
    pub action: Action,
    #[schema(value_type = Option<Object>)]
    pub before: Option<Value>,
    #[schema(value_type = Option<Object>)]
    pub after: Option<Value>,
    /// `before` and `after` show secrets redacted, so only this tells that one was replaced with another.
    pub secret_changed: bool,
    /// Whether the server serves nobody, or the skill's new version is not served, until an admin accepts it.
    pub needs_acceptance: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub dry_run: bool,
    pub changes: Vec<Change>,
    /// What is legal but needs attention, such as a backend that does not answer.
    pub warnings: Vec<String>,
    /// Those of the warnings that shut someone out: the caller's loss of `admin`, or a role's loss that leaves calls
    /// with no approver or a server with no owner. Also those of a server that goes offline, loses tools or settings, or
    /// is deleted while something names it.
    #[serde(default)]
    pub hazards: Vec<String>,
    /// Only for a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
}

/// What a batch would make of a configuration.
struct Plan {
    inputs: Inputs,
    changes: Vec<Change>,
    writes: Vec<Write>,
}

pub struct Changes {
    pub writer: Arc<ConfigWriter>,
    pub providers: Providers,
    pub seen: Arc<SeenUsers>,
}

impl Changes {
    /// Puts in force what other replicas have changed. If that fails, what this one has stays in use.
    pub async fn catch_up(&self) {
        if let Err(error) = self.writer.refresh().await {
            tracing::debug!(%error, "cannot catch up with the configuration");
        }
    }

    /// Makes all of the edits, with their audit records, or none.
    pub async fn apply(&self, editor: &Editor, batch: &Batch) -> Result<Applied, AdminError> {
        if batch.dry_run {
            self.writer.refresh().await?;
            return editor.noting_refusal(off_workers(self.dry_run(editor, batch)).await).await;
        }
        let outcome = self.writer.change(|| self.try_batch(editor, batch)).await;
        let (before, changes, started) = editor.noting_refusal(outcome).await?;
        futures_util::future::join_all(started.iter().map(|server| server.first_refresh())).await;
        let snapshot = editor.snapshots.load_full();
        Ok(self.report(editor, &before, &snapshot, changes, None).await)
    }

    /// Only a dry run has an impact.
    async fn report(
        &self,
        editor: &Editor,
        before: &Configuration,
        after: &Snapshot,
        changes: Vec<Change>,
        impact: Option<Impact>,
    ) -> Applied {
        let dry_run = impact.is_some();
        let members = self.misspelt_members(editor, before, &after.configuration, &changes).await;
        let (hazards, advice) = tokio::task::block_in_place(|| {
            let hazards =
                hazards::hazards(&editor.caller().principal, before, &after.configuration, &changes);
            let [of_servers, remarks] =
                server_risks::warnings(editor, [before, &after.configuration], &changes, dry_run);
            (
                [hazards, of_servers].concat(),
                [self.advice(editor, after, &changes, dry_run), remarks].concat(),
            )
        });
        Applied { dry_run, changes, warnings: [hazards.clone(), advice, members].concat(), hazards, impact }
    }

    /// The first new restriction in a resource that nearly matches a name, for which `apply` would refuse it.
    pub fn slip_in(&self, editor: &Editor, resource: &Resource) -> Option<Mistake> {
        let configuration = editor.snapshots.configuration();
        let before = configuration.defined(resource.kind(), resource.name()).map(|defined| &defined.resource);
        KnownItems::of(&configuration).new_slip(resource, before)
    }

    /// It works on a copy of the configuration, so no change waits for it.
    async fn dry_run(&self, editor: &Editor, batch: &Batch) -> Result<Applied, AdminError> {
        let (turn, current) = (editor.trial_turn().await, editor.snapshots.configuration());
        let Plan { inputs, changes, .. } = self.plan(editor, batch, &current).await?;
        let next = self.writer.compile(inputs, current.clone(), turn.clone()).await?;
        check_compiled(&current, &next, &changes)?;
        let after = Snapshot::new(Arc::new(next));
        let drift = changes.iter().filter(|change| change.action != Action::Unchanged).count();
        editor.note("apply.dry_run", None, json!({"set": batch.set, "changes": drift})).await;
        let impact = self.impact(editor, &current, &after.configuration, &changes).await?;
        Ok(self.report(editor, &current, &after, changes, Some(impact)).await)
    }

    /// Also gives the configuration that it changed, and the servers that it started.
    async fn try_batch(
        &self,
        editor: &Editor,
        batch: &Batch,
    ) -> Result<Option<(Arc<Configuration>, Vec<Change>, Vec<Arc<LiveServer>>)>, AdminError> {
        let (writer, current) = (&self.writer, editor.snapshots.configuration());
        let Plan { inputs, changes, writes } = self.plan(editor, batch, &current).await?;
        if writes.is_empty() {
            return Ok(Some((current, changes, Vec::new())));
        }
        let next = writer.prepare(inputs).await?;
        check_compiled(&current, &next, &changes)?;
        let records = writer
            .vault
            .audit_signer()
            .succeeded(changes.iter().filter_map(|change| record_of(editor, change)));
        // As a task of its own, its thousands of statements don't each change threads.
        let (store, based_on) = (writer.store.clone(), current.inputs.revision);
        let committed = uninterrupted(async move { store.commit(based_on, &writes, &records).await }).await?;
        Ok(committed.then(|| (current, changes, writer.publisher.activate(next))))
    }

    async fn plan(
        &self,
        editor: &Editor,
        batch: &Batch,
        current: &Configuration,
    ) -> Result<Plan, AdminError> {
        let writer = &self.writer;
        let mut inputs = Inputs { revision: current.inputs.revision + 1, ..current.inputs.clone() };
        let (mut changes, mut writes) = (Vec::new(), Vec::new());
        for edit in batch.edits.iter().chain(&pruned(editor, current, batch)) {
            let key = edit.key();
            let before = current.inputs.definitions.get(&key).map(Arc::as_ref);
            let after = outcome(editor, edit, before, batch, inputs.revision)?;
            let mut change = Change::between(&key, before, after.as_ref());
            if change.action != Action::Unchanged {
                before.map_or(Ok(()), |before| editor.check_set(before, batch.set.as_ref(), batch.adopt))?;
                if has_moved(before, after.as_ref().map(|after| &after.resource)) {
                    writes.push(Write::DeleteConnections(key.1.clone()));
                }
                if key.0 == ResourceKind::Server && change.action != Action::Update {
                    inputs.pins.remove(&key.1);
                    writes.push(Write::RetirePins(key.1.clone()));
                }
                if key.0 == ResourceKind::Skill {
                    writes.extend(
                        skill_writes(&writer.store, editor, &mut inputs, &mut change, after.as_ref()).await?,
                    );
                }
                match after {
                    Some(after) => {
                        writes.push(stored_form(&writer.vault, &after));
                        Arc::make_mut(&mut inputs.definitions).insert(key, Arc::new(after));
                    }
                    None => {
                        Arc::make_mut(&mut inputs.definitions).remove(&key);
                        writes.push(Write::DeleteResource { kind: key.0, name: key.1 });
                    }
                }
            }
            changes.push(change);
        }
        editor.check_count(&current.inputs.definitions, &inputs.definitions)?;
        Ok(Plan { inputs, changes, writes })
    }
}

/// Those whom a role, or a server's or a skill's `access`, names.
fn memberships(resource: &Resource) -> Vec<&Membership> {
    match resource {
        Resource::Role(role) => role.members.iter().collect(),
        Resource::Server(server) => server.access.iter().flat_map(|share| &share.members).collect(),
        Resource::Skill(skill) => skill.access.iter().collect(),
        Resource::Profile(_) | Resource::Guard(_) => Vec::new(),
    }
}

fn check_compiled(current: &Configuration, next: &Configuration, changes: &[Change]) -> Result<(), Mistake> {
    next.written_servers(current)
        .try_for_each(|server| server.check())
        .map_err(|flaw| Mistake::at("", flaw.to_string()))?;
    let known = KnownItems::of(next);
    for Change { kind, name, .. } in changes.iter().filter(|change| change.action != Action::Unchanged) {
        let [before, after] =
            [current, next].map(|side| side.defined(*kind, name).map(|defined| &defined.resource));
        if let Some(slip) = after.and_then(|after| known.new_slip(after, before)) {
            return Err(Mistake::at("", format!("{kind} `{name}`: {}", slip.message)));
        }
    }
    Ok(())
}

/// Two teams may have chosen one name for their sets, so each prunes only its own.
fn pruned(editor: &Editor, current: &Configuration, batch: &Batch) -> Vec<Edit> {
    let written: HashSet<_> = batch.edits.iter().map(Edit::key).collect();
    let is_left = |defined: &&Arc<ResourceDefinition>| {
        batch.prune
            && batch.set.is_some()
            && defined.ownership.set == batch.set
            && defined.ownership.is_admins_set == editor.owners.is_none()
            && editor.check_owner(defined).is_ok()
    };
    let left = current.inputs.definitions.values().filter(is_left).map(|defined| defined.key());
    left.filter(|key| !written.contains(key)).map(|(kind, name)| Edit::Delete(kind, name)).collect()
}

/// The resource as it would be after the edit.
fn outcome(
    editor: &Editor,
    edit: &Edit,
    before: Option<&ResourceDefinition>,
    batch: &Batch,
    revision: i64,
) -> Result<Option<ResourceDefinition>, AdminError> {
    let (kind, name) = edit.key();
    let label = format!("{kind} `{name}`");
    before.map_or(Ok(()), |before| editor.check_owner(before))?;
    if before.is_some_and(|before| before.source == Source::File) {
        return Err(AdminError::Conflict(format!(
            "{label} belongs to the operator's file, so it is read-only here"
        )));
    }
    if !batch.condition.holds(before) {
        return Err(AdminError::PreconditionFailed(label));
    }
    let mut resource = match edit {
        Edit::Delete(..) => return before.map(|_| None).ok_or(AdminError::NotFound(label)),
        Edit::Put(resource) => resource.clone(),
    };
    if let (Resource::Server(server), Some(stored)) =
        (&mut resource, before.and_then(|before| before.resource.as_server()))
    {
        server.keep_secrets_of(stored);
    }
    editor.check_written(&mut resource, before)?;
    resource.as_server().map_or(Ok(()), model::Headers::check_kept)?;
    if resource
        .as_server()
        .is_some_and(|server| server.secrets().any(|(_, secret)| *secret == Secret::Redacted))
    {
        let problem = format!("{label} has no stored secret for this destination: send the secret itself");
        return Err(Mistake::at("", problem).into());
    }
    Ok(Some(ResourceDefinition {
        ownership: editor.ownership_after(before, &resource, batch.set.as_ref(), batch.adopt),
        resource,
        source: Source::Api,
        revision,
    }))
}

fn record_of(editor: &Editor, change: &Change) -> Option<Event> {
    let verb = match change.action {
        Action::Unchanged => return None,
        Action::Create => "create",
        Action::Update => "update",
        Action::Delete => "delete",
    };
    let Change { name, before, after, secret_changed, needs_acceptance, .. } = change;
    let detail = json!({"name": name, "before": before, "after": after, "secret_changed": secret_changed, "needs_acceptance": needs_acceptance});
    let mut event = editor.attempt.event(&format!("{}.{verb}", change.kind), detail);
    if change.kind == ResourceKind::Server {
        event.server(name);
    }
    Some(event)
}

/// What goes with a change of a skill. Unless it is pinned, other files are a new version at once.
async fn skill_writes(
    store: &Store,
    editor: &Editor,
    inputs: &mut Inputs,
    change: &mut Change,
    after: Option<&ResourceDefinition>,
) -> Result<Vec<Write>, AdminError> {
    let mut writes = Vec::new();
    if change.action != Action::Update {
        inputs.skill_versions.remove(&change.name);
        writes.push(Write::RetireSkill(change.name.clone()));
    }
    let Some((after, skill)) = after.and_then(|after| Some((after, after.resource.as_skill()?))) else {
        return Ok(writes);
    };
    let edition = Edition::new(skill.files.clone())?;
    let is_new_version =
        inputs.skill_versions.get(&change.name).is_none_or(|current| current.digest != edition.digest);
    change.needs_acceptance = is_new_version && after.is_pinned();
    if is_new_version && !after.is_pinned() {
        let version = next_version(store, &edition, Some(&editor.caller().principal.id)).await?;
        inputs.skill_versions.insert(change.name.clone(), version.row);
        writes.extend(version.writes);
    }
    Ok(writes)
}

impl Edit {
    fn key(&self) -> (ResourceKind, String) {
        match self {
            Self::Put(resource) => (resource.kind(), resource.name().to_owned()),
            Self::Delete(kind, name) => (*kind, name.clone()),
        }
    }
}

impl Precondition {
    fn holds(&self, current: Option<&ResourceDefinition>) -> bool {
        let names_current = |tags: &String| {
            current
                .map(ResourceDefinition::etag)
                .is_some_and(|etag| tags.split(',').map(str::trim).any(|tag| tag == "*" || tag == etag))
        };
        self.if_match.as_ref().is_none_or(names_current)
            && !self.if_none_match.as_ref().is_some_and(names_current)
    }
}

impl Change {
    fn between(
        (kind, name): &(ResourceKind, String),
        before: Option<&ResourceDefinition>,
        after: Option<&ResourceDefinition>,
    ) -> Self {
        let action = match (before, after) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            (Some(before), Some(after))
                if before.resource == after.resource && before.ownership == after.ownership =>
            {
                Action::Unchanged
            }
            _ => Action::Update,
        };
        let [old, new] =
            [before, after].map(|side| Some(side?.resource.as_server()?.secrets().collect::<Vec<_>>()));
        Self {
            kind: *kind,
            name: name.clone(),
            action,
            before: before.map(ResourceDefinition::summary),
            after: after.map(ResourceDefinition::summary),
            secret_changed: old.zip(new).is_some_and(|(old, new)| {
                // A certificate and its key are under one key.
                new.iter().any(|(key, secret)| {
                    let mut earlier =
                        old.iter().filter(|(same, _)| same.eq_ignore_ascii_case(key)).peekable();
                    earlier.peek().is_some() && earlier.all(|(_, earlier)| earlier != secret)
                })
            }),
            needs_acceptance: after
                .is_some_and(|after| after.ownership.review_status == ReviewStatus::Pending),
        }
    }
}
