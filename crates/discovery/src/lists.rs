//! What the four lists show. For tools, that depends on the endpoint's discovery mode.

mod cost;

use std::sync::Arc;

use authn::Caller;
use bytes::Bytes;
use catalog::{CatalogItem, Endpoint, Gate, Scope, Snapshot, Snapshots, Tool};
use model::{Discovery, DiscoverySettings, tokens_in};
use pipeline::Results;
use protocol::json::ObjectWriter;
use protocol::{Era, List, private_result};
use telemetry::Savings;

pub use self::cost::{ContextReport, EndpointCost};
use crate::meta_tools::MetaTool;
use crate::role_cache::RoleCache;
use crate::skills::skill_resources;

/// Deciding on more items than this takes too long for a worker of the runtime.
pub(crate) const FEW_ITEMS: usize = 500;

pub struct Lists {
    snapshots: Snapshots,
    results: Arc<Results>,
    savings: Arc<Savings>,
    settings: DiscoverySettings,
    /// Whether the gateway can run any.
    has_scripts: bool,
    written: RoleCache<(Scope, Era), WrittenList>,
}

/// A list of tools as it is sent.
#[derive(Clone)]
struct WrittenList {
    result: Bytes,
    /// On an endpoint with a discovery mode.
    bytes_saved: Option<usize>,
}

/// A merged endpoint's list of tools, before it is written.
struct ToolList<'a> {
    /// Never `auto`.
    pub mode: Discovery,
    /// The JSON of each.
    meta_tools: Vec<String>,
    tools: Vec<&'a Tool>,
    /// What listing every visible tool would take.
    pub whole_size: usize,
}

impl Lists {
    pub fn new(
        snapshots: Snapshots,
        results: Arc<Results>,
        savings: Arc<Savings>,
        settings: DiscoverySettings,
        has_scripts: bool,
    ) -> Self {
        Self {
            snapshots,
            results,
            savings,
            settings,
            has_scripts,
            written: RoleCache::new(|list| list.result.len()),
        }
    }

    /// A server's own instructions, on its own endpoint, for a caller who may use it.
    pub fn instructions(&self, caller: &Caller, scope: &Scope) -> Option<String> {
        let (Scope::Server(name), snapshot) = (scope, self.snapshots.load()) else { return None };
        List::ALL.into_iter().find_map(|list| snapshot.visible(caller, scope, list, |_| true).next())?;
        let catalog = snapshot.catalogs.get(name.as_str())?;
        catalog
            .items
            .about
            .instructions
            .clone()
            .filter(|_| !catalog.withholds(catalog.items.instructions_hash.as_ref()))
    }
    /// The result that lists what the caller may use. A server that it may not use looks exactly like one that
    /// does not exist: empty.
    pub async fn list(
        &self,
        caller: &Caller,
        scope: &Scope,
        list: List,
        era: Era,
        revealed: &[String],
    ) -> Bytes {
        let snapshot = self.snapshots.load_full();
        if list != List::Tools {
            let write = || {
                let skills = (list == List::Resources)
                    .then(|| skill_resources(&snapshot.configuration, caller, scope));
                let visible = snapshot.visible(caller, scope, list, |_| true).map(|(_, offered)| offered);
                list_result(list, &skills.unwrap_or_default(), visible, scope, era)
            };
            return write_list(&snapshot, caller, scope, list, write).await;
        }
        let gate = snapshot.configuration.gate(&caller.principal, scope);
        let deciding_roles = gate
            .deciding_roles()
            .filter(|_| revealed.is_empty() && !snapshot.has_own_lists(&caller.principal.id));
        let key = deciding_roles.map(|roles| (roles.clone(), (scope.clone(), era)));
        let written = match key.as_ref().and_then(|key| self.written.get(&snapshot, key)) {
            Some(written) => written,
            None => {
                let write = || self.write_tools(&snapshot, gate, scope, era, revealed);
                let write_once = || match key {
                    Some((roles, key)) => self.written.get_or_make(&snapshot, roles, key, write),
                    None => write(),
                };
                write_list(&snapshot, caller, scope, list, write_once).await
            }
        };
        if let Some(bytes) = written.bytes_saved {
            self.savings.count_list(scope.audience().path(), bytes);
        }
        written.result
    }

    fn write_tools(
        &self,
        snapshot: &Snapshot,
        gate: Gate<'_>,
        scope: &Scope,
        era: Era,
        revealed: &[String],
    ) -> WrittenList {
        let tools = snapshot.tools_through(gate, scope);
        let Some(endpoint) = snapshot.configuration.endpoints.get(scope) else {
            let result = list_result(
                List::Tools,
                &[],
                tools.iter().map(|(_, tool)| CatalogItem::Tool(tool)),
                scope,
                era,
            );
            return WrittenList { result, bytes_saved: None };
        };
        let chosen = self.choose(snapshot, endpoint, &tools, revealed);
        WrittenList {
            bytes_saved: Some(chosen.whole_size.saturating_sub(chosen.size())),
            result: list_result(
                List::Tools,
                &chosen.meta_tools,
                chosen.tools.into_iter().map(CatalogItem::Tool),
                scope,
                era,
            ),
        }
    }

    /// Whether what a session finds at this endpoint joins its list.
    pub fn reveals(&self, scope: &Scope) -> bool {
        self.snapshots
            .load()
            .configuration
            .endpoints
            .get(scope)
            .is_some_and(|endpoint| endpoint.discovery == Discovery::Reveal)
    }

    fn choose<'a>(
        &self,
        snapshot: &Snapshot,
        endpoint: &Endpoint,
        visible: &[(&str, &'a Tool)],
        revealed: &[String],
    ) -> ToolList<'a> {
        let (whole_size, limits) = (visible.iter().map(|(_, tool)| tool.listed_size()).sum(), &self.settings);
        let mode = match endpoint.discovery {
            Discovery::Auto
                if visible.len() <= limits.max_tools && tokens_in(whole_size) <= limits.max_tokens =>
            {
                Discovery::Full
            }
            Discovery::Auto => Discovery::Search,
            chosen => chosen,
        };
        let is_listed = |(server, tool): &&(&str, &Tool)| {
            mode == Discovery::Full
                || endpoint.pinned.covers(server, tool.item())
                || revealed.contains(&tool.exposed_name)
        };
        let offers_scripts =
            self.has_scripts && !visible.is_empty() && endpoint.scripts.unwrap_or(mode != Discovery::Full);
        let is_offered = |meta_tool: &MetaTool| match meta_tool {
            MetaTool::RunScript => offers_scripts,
            MetaTool::Describe if offers_scripts => true,
            MetaTool::ReadResult
                if offers_scripts && self.results.budget_of(endpoint.result_budget).bytes().is_some() =>
            {
                true
            }
            MetaTool::ReadResult => visible.iter().any(|(server, tool)| {
                self.results.budget(endpoint.result_budget, &snapshot.catalogs[*server], tool).is_some()
            }),
            MetaTool::Describe if mode == Discovery::Full => visible.iter().any(|(_, tool)| tool.is_abridged),
            _ => mode != Discovery::Full,
        };
        ToolList {
            meta_tools: MetaTool::ALL
                .into_iter()
                .filter(is_offered)
                .map(|meta_tool| meta_tool.definition(visible))
                .collect(),
            tools: visible.iter().filter(is_listed).map(|(_, tool)| *tool).collect(),
            mode,
            whole_size,
        }
    }
}

impl ToolList<'_> {
    pub fn size(&self) -> usize {
        self.meta_tools.iter().map(String::len).chain(self.tools.iter().map(|tool| tool.listed_size())).sum()
    }
}

/// Every change has each list written again, so a long one is written off the workers.
async fn write_list<T>(
    snapshot: &Snapshot,
    caller: &Caller,
    scope: &Scope,
    list: List,
    write: impl FnOnce() -> T,
) -> T {
    let is_long = {
        let catalogs = snapshot.catalogs.values().filter(|catalog| scope.covers(catalog.name()));
        catalogs.flat_map(|catalog| catalog.items.each(list)).nth(FEW_ITEMS).is_some()
    };
    if is_long { Box::pin(admission::cpu::run(&caller.principal.id, write)).await } else { write() }
}

fn list_result<'a>(
    list: List,
    own: &[String],
    offered: impl Iterator<Item = CatalogItem<'a>>,
    scope: &Scope,
    era: Era,
) -> Bytes {
    let mut json = String::from("[");
    for offered in offered {
        offered.write(&mut json, scope.is_merged(), era);
        json.push(',');
    }
    own.iter().for_each(|definition| json.extend([definition, ","]));
    json.truncate(json.trim_end_matches(',').len());
    json.push(']');
    Bytes::from(
        private_result(ObjectWriter::new().raw(list.member(), &json), era).into_bytes().into_boxed_slice(),
    )
}
