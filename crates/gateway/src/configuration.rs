//! The resources in force, from the operator's file and from the store, and what is compiled from them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use model::{Identity, Profile, Resource, ResourceKind, Source};
use policy::{Access, Policy, Selection};
use serde_json::Value;

use crate::live_server::LiveServer;
use crate::scope::Menu;
use crate::{Gateway, Scope, sha256};

pub(crate) type Definitions = BTreeMap<(ResourceKind, String), Arc<Defined>>;

#[derive(Default)]
pub(crate) struct Configuration {
    /// The store's revision that this reflects.
    pub revision: i64,
    pub definitions: Definitions,
    policy: Policy,
    /// For `/mcp` and for each profile.
    pub menus: HashMap<Scope, Menu>,
    pub servers: BTreeMap<String, Arc<LiveServer>>,
}

/// A resource, with its secrets, and where it came from.
#[derive(Debug, PartialEq)]
pub struct Defined {
    pub resource: Resource,
    pub source: Source,
    /// The store's revision that last wrote it; 0 for the file's.
    pub(crate) revision: i64,
}

impl Defined {
    pub(crate) fn key(&self) -> (ResourceKind, String) {
        (self.resource.kind(), self.resource.name().to_owned())
    }

    /// As it was written, with secrets redacted.
    pub fn view(&self) -> Value {
        serde_json::to_value(&self.resource).expect("a resource has only string keys")
    }

    /// For lists, diffs and the audit trail: a document, which can be megabytes, is shown as its digest.
    pub fn summary(&self) -> Value {
        let mut view = self.view();
        if let Some(Value::String(text)) = view.pointer_mut("/rest/document") {
            *text = format!("({} bytes, sha256 {})", text.len(), hex::encode(sha256(&[text])));
        }
        view
    }

    pub fn etag(&self) -> String {
        match self.source {
            Source::Api => format!("\"{}\"", self.revision),
            Source::File => format!("\"file-{}\"", hex::encode(&sha256(&[&self.view().to_string()])[..8])),
        }
    }
}

impl Gateway {
    /// Compiles `definitions` without putting them in force. Servers that did not change are kept as they are.
    pub(crate) async fn prepare(
        &self,
        revision: i64,
        definitions: Definitions,
    ) -> Result<Configuration, store::Error> {
        let current = self.configuration();
        let mut servers = BTreeMap::new();
        for defined in definitions.values() {
            let Some(server) = defined.resource.as_server() else { continue };
            let running = current.servers.get(server.name.as_str());
            let live = match running.filter(|running| running.runs(defined)) {
                Some(unchanged) => unchanged.clone(),
                None => Arc::new(
                    LiveServer::prepare(&self.parts, defined, server, running.map(Arc::as_ref)).await?,
                ),
            };
            servers.insert(server.name.to_string(), live);
        }
        let policy = Policy::new(definitions.values().filter_map(|defined| defined.resource.as_role()));
        let profiles = definitions.values().filter_map(|defined| defined.resource.as_profile());
        let built_in = Profile::BUILT_IN.into_iter().filter_map(|discovery| {
            Some((Scope::Profile(discovery.as_str().parse().ok()?), Menu { discovery, ..Menu::default() }))
        });
        let menus =
            profiles.map(|profile| (Scope::Profile(profile.name.clone()), profile.into())).chain(built_in);
        let menus = menus.chain([(Scope::All, Menu::from(&self.parts.discovery))]).collect();
        Ok(Configuration { revision, definitions, policy, menus, servers })
    }

    /// Puts a configuration in force, and returns the servers that it started.
    pub(crate) fn activate(self: &Arc<Self>, next: Configuration) -> Vec<Arc<LiveServer>> {
        let previous = self.configuration();
        let started: Vec<_> = next.servers_not_in(&previous).cloned().collect();
        previous.servers_not_in(&next).for_each(|server| server.stop());
        self.publish(Some(Arc::new(next)));
        started.iter().for_each(|server| server.keep_fresh(self));
        started
    }
}

impl Configuration {
    /// What a caller may do at an endpoint. A profile that was deleted under it offers nothing.
    pub fn access(&self, caller: &Identity, scope: &Scope) -> Access<'_> {
        let profile = || self.menus.get(scope).map_or(Some(Selection::NOTHING), |menu| menu.tools.as_ref());
        self.policy.access(caller).within(if let Scope::Profile(_) = scope { profile() } else { None })
    }

    pub fn definition(&self, kind: ResourceKind, name: &str) -> Option<&Resource> {
        self.definitions.get(&(kind, name.to_owned())).map(|defined| &defined.resource)
    }

    pub fn servers_not_in<'a>(&'a self, other: &Self) -> impl Iterator<Item = &'a Arc<LiveServer>> {
        let is_in_other = |server: &Arc<LiveServer>| {
            other.servers.get(server.name()).is_some_and(|twin| Arc::ptr_eq(twin, server))
        };
        self.servers.values().filter(move |server| !is_in_other(server))
    }

    /// The first server that is new since `previous` and can't work as it is defined.
    pub fn check_new_servers(&self, previous: &Self) -> Result<(), String> {
        self.servers_not_in(previous).try_for_each(|server| server.check())
    }
}
