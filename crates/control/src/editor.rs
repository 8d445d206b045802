//! An admin or a publisher, and the resources that it may see.

mod publishing;
mod references;

use std::ops::Deref;
use std::sync::Arc;

use audit::Audit;
use authn::Caller;
use catalog::{
    ResourceDefinition, ReviewStatus, ServerState, ServerStatus, SkillStatus, Snapshot, Snapshots, Tool,
};
use discovery::ToolEntry;
use model::{Name, Outcome, ResourceKind, Source};
use serde_json::{Map, Value, json};
use telemetry::Savings;

pub(crate) use self::publishing::has_moved;
pub use self::references::References;
use crate::attempt::Attempt;
use crate::error::AdminError;
use crate::heavy_work::{HeavyWork, Turn};

/// An admin, or a publisher, who looks after only the servers and skills that its roles own.
pub struct Editor {
    pub(crate) attempt: Attempt,
    /// Absent for an admin.
    pub(crate) owners: Option<Vec<Name>>,
    pub(crate) snapshots: Snapshots,
    pub(crate) audit: Audit,
    pub(crate) savings: Arc<Savings>,
    pub(crate) heavy_work: Arc<HeavyWork>,
}

pub struct Admin(pub(crate) Editor);

impl Admin {
    /// A change of its own may have taken the grant from it.
    pub fn is_still_admin(&self) -> bool {
        let configuration = self.snapshots.configuration();
        configuration.gate(&self.caller().principal, &catalog::Scope::All).access.has(model::Grant::Admin)
    }
}

impl Deref for Admin {
    type Target = Editor;

    fn deref(&self) -> &Editor {
        &self.0
    }
}

impl Editor {
    pub fn caller(&self) -> &Caller {
        &self.attempt.caller
    }

    /// The roles that it publishes for. `None` for an admin.
    pub fn owners(&self) -> Option<&[Name]> {
        self.owners.as_deref()
    }

    /// Runs what may take seconds off the runtime's workers, when it is this caller's turn.
    pub async fn compute<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.heavy_work.documents.turn(&self.caller().principal.id).await;
        tokio::task::block_in_place(work)
    }

    /// For a dry run or a preview.
    pub(crate) async fn trial_turn(&self) -> Turn {
        self.heavy_work.trials.turn(&self.caller().principal.id).await
    }

    /// For a request that changes nothing, but that an auditor would want to know of.
    pub(crate) async fn note(&self, action: &'static str, server: Option<&str>, detail: Value) {
        let mut event = self.attempt.event(action, detail);
        server.inspect(|server| _ = event.server(server));
        self.audit.record(event, Outcome::Ok, "nothing was changed").await;
    }

    /// Passes the outcome on, and records it if it is a refusal.
    pub(crate) async fn noting_refusal<T>(&self, outcome: Result<T, AdminError>) -> Result<T, AdminError> {
        self.attempt.noting_refusal(&self.audit, outcome).await
    }
    /// Those that the caller looks after, by name.
    pub fn resources(&self, kind: ResourceKind) -> Vec<Arc<ResourceDefinition>> {
        let configuration = self.snapshots.configuration();
        let all = configuration.inputs.definitions.values();
        all.filter(|defined| defined.resource.kind() == kind && self.check_owner(defined).is_ok())
            .cloned()
            .collect()
    }

    pub async fn resource(
        &self,
        kind: ResourceKind,
        name: &str,
    ) -> Result<Arc<ResourceDefinition>, AdminError> {
        let found = self.snapshots.configuration().defined(kind, name).cloned();
        let found = found.ok_or_else(|| AdminError::NotFound(format!("{kind} `{name}`")))?;
        self.noting_refusal(self.check_owner(&found)).await.map(|()| found)
    }

    /// `None` if it is no server.
    pub fn status(&self, defined: &ResourceDefinition) -> Option<ServerStatus> {
        let snapshot = self.snapshots.load();
        let catalog = snapshot.catalogs.get(defined.resource.as_server()?.name.as_str())?;
        let status = catalog.server.status();
        let locked_tools =
            catalog.items.tools.iter().filter(|tool| is_tool_locked(&snapshot, catalog.name(), tool)).count();
        let is_locked = self.is_locked(defined) || (locked_tools > 0 && locked_tools == status.tools);
        Some(ServerStatus {
            locked_tools,
            state: ServerState::of(
                status.health,
                catalog.review_status,
                is_locked,
                catalog.withholds_all_tools(),
            ),
            standing: catalog.review_status,
            pinned: defined.is_pinned(),
            withheld: catalog.items.pinned_hashes().filter(|hash| catalog.withholds(Some(hash))).count(),
            tokens_saved: self.savings.of_results(catalog.name()),
            ..status
        })
    }

    /// All of a server's, by name, each with what keeps it from every caller. The caller may have none of them to call.
    pub fn tools(&self, defined: &ResourceDefinition) -> Vec<(ToolEntry, Option<ServerState>)> {
        let snapshot = self.snapshots.load();
        let Some(catalog) = snapshot.catalogs.get(defined.resource.name()) else { return Vec::new() };
        let obstacle = |tool: &Tool| match catalog.withholds(Some(&tool.hash)) {
            true => Some(ServerState::Withheld),
            false => is_tool_locked(&snapshot, catalog.name(), tool).then_some(ServerState::Disabled),
        };
        let mut tools =
            Vec::from_iter(catalog.items.tools.iter().map(|tool| (ToolEntry::new(tool), obstacle(tool))));
        tools.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        tools
    }

    pub fn is_locked(&self, defined: &ResourceDefinition) -> bool {
        self.snapshots.configuration().inputs.locks.on_server(defined.resource.name())
    }

    /// Set if there is no such role.
    pub fn doubt_on_owner(&self, owner: &Name) -> Option<String> {
        self.snapshots.configuration().doubt_on_owner(owner)
    }

    /// `None` if it is no skill.
    pub fn skill_status(&self, defined: &ResourceDefinition) -> Option<SkillStatus> {
        let configuration = self.snapshots.configuration();
        let skill = configuration.skills.get(defined.resource.as_skill()?.name.as_str())?;
        Some(SkillStatus {
            description: skill.written.frontmatter.description.clone(),
            version: skill.version,
            pinned: defined.is_pinned(),
            waiting: skill.is_waiting(),
        })
    }

    /// How many items the review of a server or a skill would have.
    pub fn count_waiting(&self, defined: &ResourceDefinition) -> usize {
        let Some((server, status)) = defined.resource.as_server().zip(self.status(defined)) else {
            return self.skill_status(defined).is_some_and(|status| status.waiting).into();
        };
        let snapshot = self.snapshots.load();
        let served =
            snapshot.catalogs.get(server.name.as_str()).and_then(|catalog| catalog.description.as_ref());
        status.withheld
            + usize::from(status.standing == ReviewStatus::Pending)
            + usize::from(served != server.description.as_ref())
    }

    /// As `apply` takes them, with secrets redacted.
    pub async fn export(&self, set: Option<&Name>, with_file: bool) -> Map<String, Value> {
        self.note("export", None, json!({"set": set})).await;
        let is_wanted = |defined: &&Arc<ResourceDefinition>| {
            (with_file || defined.source == Source::Api)
                && set.is_none_or(|set| defined.ownership.set.as_ref() == Some(set))
        };
        let views =
            |kind| self.resources(kind).iter().filter(is_wanted).map(|defined| defined.view()).collect();
        self.compute(|| ResourceKind::EACH.iter().map(|kind| (format!("{kind}s"), views(*kind))).collect())
            .await
    }
}

fn is_tool_locked(snapshot: &Snapshot, server: &str, tool: &Tool) -> bool {
    snapshot.configuration.inputs.locks.on(tool.target(server)).is_some()
}
