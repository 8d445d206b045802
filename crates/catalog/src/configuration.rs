//! The resources in force, from the operator's file and from the store, and what is compiled from them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::Utc;

use authn::Caller;
use model::{Identity, Name, ResourceKind};
use policy::{Policy, Selection};

use crate::definition::ResourceDefinition;
use crate::gate::Gate;
use crate::inputs::Inputs;
use crate::live_server::LiveServer;
use crate::scope::{Endpoint, Scope};
use crate::skills::{Edition, LiveSkill};

/// A copy shares all that is large.
#[derive(Clone, Default)]
pub struct Configuration {
    pub inputs: Inputs,
    pub policy: Arc<Policy>,
    /// For `/mcp` and for each profile.
    pub endpoints: Arc<HashMap<Scope, Endpoint>>,
    pub servers: BTreeMap<String, Arc<LiveServer>>,
    pub skills: BTreeMap<String, LiveSkill>,
}

impl Configuration {
    pub fn defined(&self, kind: ResourceKind, name: &str) -> Option<&Arc<ResourceDefinition>> {
        self.inputs.definitions.get(&(kind, name.to_owned()))
    }

    /// A profile that was deleted under its caller offers nothing.
    pub fn gate<'a>(&'a self, caller: &'a Identity, scope: &Scope) -> Gate<'a> {
        let profile =
            || self.endpoints.get(scope).map_or(Some(Selection::NOTHING), |endpoint| endpoint.tools.as_ref());
        let profile = if let Scope::Profile(_) = scope { profile() } else { None };
        Gate { access: self.policy.access(caller, Utc::now()).within(profile), locks: &self.inputs.locks }
    }

    /// Whether the caller has the same roles, profile and locks in both. A server's own `access` is not compared.
    pub fn treats_alike(&self, other: &Self, caller: &Identity, scope: &Scope) -> bool {
        let profile =
            if let Scope::Profile(name) = scope { Some((ResourceKind::Profile, name)) } else { None };
        let [here, there] = [self, other].map(|side| {
            let access = side.policy.access(caller, Utc::now());
            let names = access.roles().map(|role| (ResourceKind::Role, role)).chain(profile);
            Vec::from_iter(names.map(|(kind, name)| side.defined(kind, name.as_str()).map(Arc::as_ptr)))
        });
        here == there && self.inputs.locks.are_alike_for(&other.inputs.locks, caller)
    }

    /// By name.
    pub fn served_skills(&self) -> impl Iterator<Item = &Arc<Edition>> {
        self.skills.values().filter_map(|skill| skill.served.as_ref())
    }

    /// By name, each with its version. A server's own endpoint has none.
    pub fn visible_skills<'a>(
        &'a self,
        caller: &'a Caller,
        scope: &'a Scope,
    ) -> impl Iterator<Item = (&'a Arc<Edition>, Option<i64>)> {
        let gate = self.gate(&caller.principal, scope);
        let served = self.skills.values().filter_map(|skill| Some((skill.served.as_ref()?, skill.version)));
        served.filter(move |(edition, _)| scope.is_merged() && gate.reach_skill(edition.name()).is_ok())
    }

    pub fn owner(&self, kind: ResourceKind, name: &str) -> Option<Name> {
        self.defined(kind, name)?.resource.owner().cloned()
    }

    /// Set if there is no such role. That is legal, since the role may be made later.
    pub fn doubt_on_owner(&self, owner: &Name) -> Option<String> {
        if self.defined(ResourceKind::Role, owner.as_str()).is_some() {
            return None;
        }
        let roles = self.inputs.definitions.keys().filter(|(kind, _)| *kind == ResourceKind::Role);
        let nearest = model::nearest(owner.as_str(), roles.map(|(_, name)| name.as_str()));
        let guess = nearest.map(|role| format!("; the nearest is `{role}`")).unwrap_or_default();
        Some(format!("its owner `{owner}` is no role, so only admins can look after it{guess}"))
    }

    pub fn servers_not_in<'a>(&'a self, other: &Self) -> impl Iterator<Item = &'a Arc<LiveServer>> {
        let is_in_other = |server: &Arc<LiveServer>| {
            other.servers.get(server.name()).is_some_and(|twin| Arc::ptr_eq(twin, server))
        };
        self.servers.values().filter(move |server| !is_in_other(server))
    }

    /// Those whose definition is not the one in `previous`.
    pub fn written_servers<'a>(&'a self, previous: &'a Self) -> impl Iterator<Item = &'a Arc<LiveServer>> {
        let is_written = move |server: &&Arc<LiveServer>| {
            let [before, after] = [previous, self]
                .map(|side| side.defined(ResourceKind::Server, server.name()).map(Arc::as_ptr));
            before != after
        };
        self.servers.values().filter(is_written)
    }
}
