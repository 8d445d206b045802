use std::sync::Arc;
use std::time::Duration;

use audit::Event;
use model::{Mistake, Resource, ResourceKind, Secret, Source};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::Write;
use utoipa::ToSchema;

use super::{Admin, AdminError};
use crate::live_server::LiveServer;
use crate::{ContextReport, Defined, ServerStatus, sync};

/// How long a change waits for a new server's tools, so that they are usually there when it returns.
const FIRST_REFRESH_WAIT: Duration = Duration::from_secs(2);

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
    /// `before` and `after` show secrets redacted, so only this tells that one differs.
    pub secret_changed: bool,
}

impl Admin {
    /// By name.
    pub fn resources(&self, kind: ResourceKind) -> Vec<Arc<Defined>> {
        let configuration = self.gateway.configuration();
        configuration
            .definitions
            .values()
            .filter(|defined| defined.resource.kind() == kind)
            .cloned()
            .collect()
    }

    pub fn resource(&self, kind: ResourceKind, name: &str) -> Result<Arc<Defined>, AdminError> {
        let found = self.gateway.configuration().definitions.get(&(kind, name.to_owned())).cloned();
        found.ok_or_else(|| AdminError::NotFound(format!("{kind} `{name}`")))
    }

    pub fn server_status(&self, name: &str) -> Option<ServerStatus> {
        let status = self.gateway.configuration().servers.get(name)?.status();
        Some(ServerStatus { tokens_saved: self.gateway.savings.of_results(name), ..status })
    }

    pub fn context_report(&self) -> ContextReport {
        self.gateway.context_report()
    }

    /// A warning for each member that can match nobody. In a role that denies, that slip protects nothing.
    pub fn members_of_unknown_issuers(&self, edits: &[Edit]) -> Vec<String> {
        let roles = edits
            .iter()
            .filter_map(|edit| if let Edit::Put(resource) = edit { resource.as_role() } else { None });
        let members = roles.flat_map(|role| role.members.iter().map(move |member| (role, member)));
        let unknown = members.filter(|(_, member)| {
            member.kind().issuer().is_some_and(|name| !self.gateway.parts.authority.has_issuer(name))
        });
        unknown
            .map(|(role, member)| {
                format!(
                    "role `{}`: `{member}` matches nobody, since the gateway has no such issuer",
                    role.name
                )
            })
            .collect()
    }

    /// Makes all of the edits, with their audit records, or none.
    pub async fn apply(
        &self,
        edits: &[Edit],
        condition: &Precondition,
        dry_run: bool,
    ) -> Result<Vec<Change>, AdminError> {
        let (changes, started) = self.change(|| self.attempt(edits, condition, dry_run)).await?;
        let refreshed = async {
            for server in &started {
                server.first_refresh().await;
            }
        };
        _ = tokio::time::timeout(FIRST_REFRESH_WAIT, refreshed).await;
        Ok(changes)
    }

    async fn attempt(
        &self,
        edits: &[Edit],
        condition: &Precondition,
        dry_run: bool,
    ) -> Result<Option<(Vec<Change>, Vec<Arc<LiveServer>>)>, AdminError> {
        let (gateway, current) = (&self.gateway, self.gateway.configuration());
        let revision = current.revision + 1;
        let mut definitions = current.definitions.clone();
        let (mut changes, mut writes) = (Vec::new(), Vec::new());
        for edit in edits {
            let key = edit.key();
            let before = current.definitions.get(&key).map(Arc::as_ref);
            let after = edit.outcome(before, condition)?.map(|resource| Defined {
                resource,
                source: Source::Api,
                revision,
            });
            let change = Change::between(&key, before, after.as_ref());
            match after {
                _ if change.action == Action::Unchanged => {}
                Some(after) => {
                    writes.push(sync::seal(gateway.vault(), &after));
                    definitions.insert(key, Arc::new(after));
                }
                None => {
                    definitions.remove(&key);
                    writes.push(Write::DeleteResource { kind: key.0, name: key.1 });
                }
            }
            changes.push(change);
        }
        let next = gateway.prepare(revision, definitions).await?;
        next.check_new_servers(&current).map_err(|flaw| Mistake::at("", flaw))?;
        if dry_run || writes.is_empty() {
            return Ok(Some((changes, Vec::new())));
        }
        let records = Event::succeeded(changes.iter().filter_map(|change| self.record_of(change)));
        let committed = gateway.parts.store.commit(current.revision, &writes, &records).await?;
        Ok(committed.then(|| (changes, gateway.activate(next))))
    }

    fn record_of(&self, change: &Change) -> Option<Event> {
        let mut event = self.event(match (change.kind, change.action) {
            (_, Action::Unchanged) => return None,
            (ResourceKind::Server, Action::Create) => "server.create",
            (ResourceKind::Server, Action::Update) => "server.update",
            (ResourceKind::Server, Action::Delete) => "server.delete",
            (ResourceKind::Role, Action::Create) => "role.create",
            (ResourceKind::Role, Action::Update) => "role.update",
            (ResourceKind::Role, Action::Delete) => "role.delete",
            (ResourceKind::Profile, Action::Create) => "profile.create",
            (ResourceKind::Profile, Action::Update) => "profile.update",
            (ResourceKind::Profile, Action::Delete) => "profile.delete",
        });
        if change.kind == ResourceKind::Server {
            event.server(&change.name);
        }
        let Change { name, before, after, secret_changed, .. } = change;
        event.detail(
            &json!({"name": name, "before": before, "after": after, "secret_changed": secret_changed}),
        );
        Some(event)
    }
}

impl Edit {
    fn key(&self) -> (ResourceKind, String) {
        match self {
            Self::Put(resource) => (resource.kind(), resource.name().to_owned()),
            Self::Delete(kind, name) => (*kind, name.clone()),
        }
    }

    /// The resource as it would be after this edit.
    fn outcome(
        &self,
        before: Option<&Defined>,
        condition: &Precondition,
    ) -> Result<Option<Resource>, AdminError> {
        let (kind, name) = self.key();
        let label = format!("{kind} `{name}`");
        if before.is_some_and(|before| before.source == Source::File) {
            return Err(AdminError::Conflict(format!(
                "{label} belongs to the operator's file, so it is read-only here"
            )));
        }
        if !condition.holds(before) {
            return Err(AdminError::PreconditionFailed(label));
        }
        let mut resource = match self {
            Self::Delete(..) => return before.map(|_| None).ok_or(AdminError::NotFound(label)),
            Self::Put(resource) => resource.clone(),
        };
        if let Resource::Server(server) = &mut resource {
            before
                .and_then(|before| before.resource.as_server())
                .into_iter()
                .for_each(|stored| server.keep_secrets_of(stored));
            if server.secrets().any(|(_, secret)| *secret == Secret::Redacted) {
                let problem =
                    format!("{label} has no stored secret for this destination: send the secret itself");
                return Err(Mistake::at("", problem).into());
            }
        }
        Ok(Some(resource))
    }
}

impl Precondition {
    fn holds(&self, current: Option<&Defined>) -> bool {
        let names_current = |tags: &String| {
            current
                .map(Defined::etag)
                .is_some_and(|etag| tags.split(',').map(str::trim).any(|tag| tag == "*" || tag == etag))
        };
        self.if_match.as_ref().is_none_or(names_current)
            && !self.if_none_match.as_ref().is_some_and(names_current)
    }
}

impl Change {
    fn between(
        (kind, name): &(ResourceKind, String),
        before: Option<&Defined>,
        after: Option<&Defined>,
    ) -> Self {
        let action = match (before, after) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            (Some(before), Some(after)) if before.resource == after.resource => Action::Unchanged,
            _ => Action::Update,
        };
        let [old, new] =
            [before, after].map(|side| Some(side?.resource.as_server()?.secrets().collect::<Vec<_>>()));
        Self {
            kind: *kind,
            name: name.clone(),
            action,
            before: before.map(Defined::summary),
            after: after.map(Defined::summary),
            secret_changed: action == Action::Update && old != new,
        }
    }
}
