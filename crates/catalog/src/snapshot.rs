//! Catalog and policy at one moment. The hot path reads this and nothing else.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::sync::Arc;

use authn::Caller;
use credentials::UserTokens;
use model::{CallError, Item, ItemKind};
use policy::Locks;
use protocol::List;
use tokio::runtime::Handle;

use crate::configuration::Configuration;
use crate::definition::ReviewStatus;
use crate::gate::Gate;
use crate::items::CatalogItem;
use crate::scope::Scope;
use crate::server_catalog::ServerCatalog;
use crate::tool::Tool;
use crate::uri;

#[derive(Default)]
pub struct Snapshot {
    pub configuration: Arc<Configuration>,
    pub catalogs: BTreeMap<String, Arc<ServerCatalog>>,
    /// Counts the snapshots that this replica has put in force. It is 0 for one that is only planned.
    pub generation: u64,
    tools: Arc<Places>,
    prompts: Arc<Places>,
}

/// From each name on `/mcp` to a place in a catalog.
type Places = HashMap<String, (Arc<ServerCatalog>, usize)>;

/// The last to hold a snapshot is often a call, which must not be the one to free ten thousand roles.
impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Ok(runtime) = Handle::try_current() {
            let Self { configuration, catalogs, tools, prompts, .. } = self;
            let parts = (take(configuration), take(catalogs), take(tools), take(prompts));
            runtime.spawn_blocking(move || drop(parts));
        }
    }
}

impl Snapshot {
    pub fn new(configuration: Arc<Configuration>) -> Self {
        let (mut catalogs, mut tools, mut prompts) = (BTreeMap::new(), Places::new(), Places::new());
        for catalog in configuration
            .servers
            .values()
            .filter_map(|server| ServerCatalog::new(server, &configuration.inputs))
            .map(Arc::new)
        {
            let places = || (0..).map(|index| (catalog.clone(), index));
            tools.extend(catalog.items.tools.iter().map(|tool| tool.exposed_name.clone()).zip(places()));
            prompts
                .extend(catalog.items.prompts.iter().map(|prompt| prompt.exposed_key.clone()).zip(places()));
            catalogs.insert(catalog.name().to_owned(), catalog.clone());
        }
        Self { configuration, catalogs, generation: 0, tools: tools.into(), prompts: prompts.into() }
    }

    /// Its time does not grow with the number of tools or roles.
    pub(crate) fn with_locks(&self, locks: Arc<Locks>, generation: u64) -> Self {
        let mut configuration = self.configuration.clone();
        if !Arc::ptr_eq(&configuration.inputs.locks, &locks) {
            Arc::make_mut(&mut configuration).inputs.locks = locks;
        }
        let (catalogs, tools, prompts) = (self.catalogs.clone(), self.tools.clone(), self.prompts.clone());
        Self { configuration, catalogs, generation, tools, prompts }
    }

    /// Whether the server is there, but has not said what it offers.
    pub fn is_unlisted(&self, server: &str) -> bool {
        self.catalogs.get(server).is_some_and(|catalog| {
            List::ALL.into_iter().all(|list| catalog.items.each(list).next().is_none())
                && !catalog.server.definition().is_some_and(model::Server::is_self_described)
        })
    }

    /// The server that a name at this endpoint belongs to, with the name's own part, whether or not it is listed.
    pub fn server_meant(
        &self,
        scope: &Scope,
        kind: ItemKind,
        name: &str,
    ) -> Option<(&ServerCatalog, String)> {
        let (server, own) = match (scope, kind) {
            (Scope::Server(server), _) => (server.clone(), name.to_owned()),
            (_, ItemKind::Resource) => uri::split(name).map(|(server, own)| (server, own.to_string()))?,
            _ => name
                .split_once("__")
                .and_then(|(server, own)| Some((server.parse().ok()?, own.to_owned())))?,
        };
        Some((self.catalogs.get(server.as_str())?, own))
    }

    /// Whether any server has given this principal a list of its own, so that its roles don't decide what it sees.
    pub fn has_own_lists(&self, principal: &str) -> bool {
        self.catalogs.values().any(|catalog| catalog.own(principal).is_some())
    }

    /// The id of the connection with which a server listed this principal's own tools.
    pub fn listed_for(&self, server: &str, principal: &str) -> Option<&str> {
        self.catalogs.get(server)?.items.personal.connection_of(principal)
    }

    /// Each server's catalog and each of its users' lists, beside the catalog that it belongs to.
    pub fn all_lists(&self) -> impl Iterator<Item = (&Arc<ServerCatalog>, &Arc<ServerCatalog>)> {
        self.catalogs.values().flat_map(|shared| {
            std::iter::once(shared).chain(&shared.personal).map(move |list| (list, shared))
        })
    }

    /// As this principal sees it.
    pub fn tool(&self, principal: &str, scope: &Scope, name: &str) -> Option<(&ServerCatalog, &Tool)> {
        let server = match scope {
            Scope::All | Scope::Profile(_) => name.split_once("__").map(|(server, _)| server),
            Scope::Server(server) => Some(server.as_str()),
        };
        if let Some(own) = server.and_then(|server| self.catalogs.get(server)?.own(principal)) {
            let is_named =
                |tool: &&Tool| name == if scope.is_merged() { &tool.exposed_name } else { tool.name() };
            return own.items.tools.iter().find(is_named).map(|tool| (own, tool));
        }
        match scope {
            Scope::All | Scope::Profile(_) => {
                self.tools.get(name).map(|(catalog, index)| (&**catalog, &catalog.items.tools[*index]))
            }
            Scope::Server(server) => self
                .catalogs
                .get(server.as_str())
                .and_then(|catalog| Some((&**catalog, catalog.items.tool(name)?))),
        }
    }

    /// With the server's own name for it.
    pub fn prompt(&self, scope: &Scope, name: &str) -> Option<(&ServerCatalog, &str)> {
        let (catalog, prompt) = match scope {
            Scope::All | Scope::Profile(_) => {
                self.prompts.get(name).map(|(catalog, index)| (catalog, &catalog.items.prompts[*index]))?
            }
            Scope::Server(server) => {
                let catalog = self.catalogs.get(server.as_str())?;
                (catalog, catalog.items.prompts.iter().find(|prompt| prompt.entry.key() == name)?)
            }
        };
        Some((catalog, prompt.entry.key()))
    }

    /// What the caller may use of one list, on the servers that `is_wanted`, each with its server.
    pub fn visible<'a>(
        &'a self,
        caller: &'a Caller,
        scope: &'a Scope,
        list: List,
        is_wanted: impl Fn(&str) -> bool + 'a,
    ) -> Box<dyn Iterator<Item = (&'a str, CatalogItem<'a>)> + 'a> {
        self.visible_through(self.configuration.gate(&caller.principal, scope), scope, list, is_wanted)
    }

    pub fn visible_through<'a>(
        &'a self,
        gate: Gate<'a>,
        scope: &'a Scope,
        list: List,
        is_wanted: impl Fn(&str) -> bool + 'a,
    ) -> Box<dyn Iterator<Item = (&'a str, CatalogItem<'a>)> + 'a> {
        let principal = gate.access.caller().id.clone();
        let catalogs = self
            .catalogs
            .values()
            .map(move |catalog| catalog.seen_by(&principal))
            .filter(move |catalog| scope.covers(catalog.name()) && is_wanted(catalog.name()));
        let all =
            catalogs.flat_map(move |catalog| catalog.items.each(list).map(move |offered| (catalog, offered)));
        Box::new(
            all.filter(move |(catalog, offered)| gate.shows(catalog, *offered))
                .map(|(catalog, offered)| (catalog.name(), offered)),
        )
    }

    pub fn visible_tools<'a>(&'a self, caller: &'a Caller, scope: &'a Scope) -> Vec<(&'a str, &'a Tool)> {
        self.tools_through(self.configuration.gate(&caller.principal, scope), scope)
    }

    pub fn tools_through<'a>(&'a self, gate: Gate<'a>, scope: &'a Scope) -> Vec<(&'a str, &'a Tool)> {
        let visible = self.visible_through(gate, scope, List::Tools, |_| true);
        visible.filter_map(|(server, offered)| Some((server, offered.tool()?))).collect()
    }

    /// Those that the meta-tools offer.
    pub fn findable_tools<'a>(&'a self, caller: &'a Caller, scope: &'a Scope) -> Vec<(&'a str, &'a Tool)> {
        self.visible_tools(caller, scope).into_iter().filter(|(_, tool)| !tool.is_app_only).collect()
    }

    /// One of them, by its name at the endpoint.
    pub fn findable_tool(&self, caller: &Caller, scope: &Scope, name: &str) -> Option<(&str, &Tool)> {
        let ((catalog, tool), gate) = (
            self.tool(&caller.principal.id, scope, name)?,
            self.configuration.gate(&caller.principal, scope),
        );
        (!tool.is_app_only && gate.shows(catalog, CatalogItem::Tool(tool))).then_some((catalog.name(), tool))
    }
    /// False for a profile that does not exist.
    pub fn serves(&self, scope: &Scope) -> bool {
        !matches!(scope, Scope::Profile(_)) || self.configuration.endpoints.contains_key(scope)
    }

    /// Set if each user connects their own account to this server.
    pub fn user_tokens(&self, server: &str) -> Option<Arc<UserTokens>> {
        let catalog =
            self.catalogs.get(server).filter(|catalog| catalog.review_status != ReviewStatus::Pending)?;
        catalog.server.backend().ok()?.users().cloned()
    }

    /// The other names by which an item can be restricted.
    pub fn aliases(&self, server: &str, item: Item<'_>) -> &[String] {
        let tool = self.catalogs.get(server).and_then(|catalog| catalog.items.find(item)?.tool());
        tool.map_or(&[], |tool| &tool.aliases)
    }

    /// The answer for a tool that is missing only because its server has never been reached, if the caller could use it.
    pub fn awaited_tool(&self, caller: &Caller, scope: &Scope, name: &str) -> Option<CallError> {
        let (catalog, own_name) = self.server_meant(scope, ItemKind::Tool, name)?;
        let gate = self.configuration.gate(&caller.principal, scope);
        gate.awaits(catalog, ItemKind::Tool.named(&own_name)).then(|| catalog.server.not_listed_yet())
    }
}
