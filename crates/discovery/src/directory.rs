//! A caller's servers and tools under their backends' names, a level at a time.

mod introduction;
mod openapi;

use authn::Caller;
use catalog::{CatalogItem, Health, Scope, Snapshot, Snapshots, Tool};
use model::{CallError, ErrorKind, ItemKind, Name, Remedy, ResourceKind, WebUrl, clip, one_line, tokens_in};
use protocol::List;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

pub use self::introduction::Introduction;
use crate::nearest;

const MAX_SUMMARY_BYTES: usize = 200;

pub struct Directory {
    pub snapshots: Snapshots,
    pub public_url: WebUrl,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ServerEntry {
    pub name: String,
    /// Its description in a line, or else some of its tools' names.
    pub summary: String,
    /// How many the caller may use.
    pub tools: usize,
    /// An estimate of what listing those costs in a model's context.
    pub tokens: usize,
    pub owner: Option<Name>,
    /// On the replica that answered.
    pub health: Health,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ServerTools {
    pub name: String,
    pub description: Option<String>,
    /// By name.
    pub tools: Vec<ToolEntry>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolEntry {
    pub name: String,
    pub summary: String,
    pub read_only: bool,
    pub tokens: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Described {
    pub server: String,
    pub name: String,
    /// Its name on `/mcp`.
    pub exposed_name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    /// True only if its annotations say so and are trusted.
    pub read_only: bool,
    /// An estimate of what listing it costs in a model's context.
    pub tokens: usize,
    #[schema(value_type = Object)]
    pub input_schema: Box<RawValue>,
    #[schema(value_type = Option<Object>)]
    pub output_schema: Option<Box<RawValue>>,
    #[schema(value_type = Option<Object>)]
    pub annotations: Option<Box<RawValue>>,
}

impl Directory {
    /// By name.
    pub fn servers_for(&self, caller: &Caller) -> Vec<ServerEntry> {
        let snapshot = self.snapshots.load();
        let visible = snapshot.visible_tools(caller, &Scope::All);
        visible.chunk_by(|a, b| a.0 == b.0).map(|tools| ServerEntry::new(&snapshot, tools)).collect()
    }

    pub fn tools_for(&self, caller: &Caller, server: &str) -> Result<ServerTools, CallError> {
        let snapshot = self.snapshots.load();
        let gate = snapshot.configuration.gate(&caller.principal, &Scope::All);
        let any_tool = ItemKind::Tool.named("*");
        if let Some(catalog) = snapshot.catalogs.get(server).filter(|catalog| gate.awaits(catalog, any_tool))
        {
            return Err(catalog.server.not_listed_yet());
        }
        let tools = tools_on(&snapshot, caller, server)?.into_iter().map(ToolEntry::new).collect();
        Ok(ServerTools {
            name: server.to_owned(),
            description: snapshot.catalogs[server].description.clone(),
            tools,
        })
    }

    pub fn describe(&self, caller: &Caller, server: &str, name: &str) -> Result<Described, CallError> {
        let snapshot = self.snapshots.load();
        let gate = snapshot.configuration.gate(&caller.principal, &Scope::All);
        let found = snapshot.catalogs.get(server).and_then(|catalog| {
            let catalog = catalog.seen_by(&caller.principal.id);
            catalog.items.tool(name).filter(|tool| gate.shows(catalog, CatalogItem::Tool(tool)))
        });
        let tool = found.ok_or_else(|| match snapshot.catalogs.get(server) {
            Some(catalog) if gate.awaits(catalog, ItemKind::Tool.named(name)) => {
                catalog.server.not_listed_yet()
            }
            _ => self.unknown_tool(caller, server, name),
        })?;
        let (members, raw) =
            (tool.definition.members(), |json: &str| RawValue::from_string(json.into()).ok());
        Ok(Described {
            server: server.to_owned(),
            name: name.to_owned(),
            exposed_name: tool.exposed_name.clone(),
            title: members.string("title").map(Into::into),
            description: members.string("description").map(Into::into),
            read_only: tool.hints.read_only,
            tokens: tool.tokens(),
            input_schema: raw(tool.definition.input_schema()).unwrap_or_default(),
            output_schema: members.get("outputSchema").and_then(raw),
            annotations: members.get("annotations").and_then(raw),
        })
    }

    /// The same for a hidden tool as for one that does not exist.
    pub fn unknown_tool(&self, caller: &Caller, server: &str, name: &str) -> CallError {
        let snapshot = self.snapshots.load();
        tools_on(&snapshot, caller, server).map_or_else(
            |unknown_server| unknown_server,
            |tools| {
                let names = model::suggestions(name, tools.into_iter().map(Tool::name));
                let names = names.iter().map(|name| format!("{server}/{name}")).collect();
                unknown(&format!("tool: {server}/{}", clip(name, 200)), names)
            },
        )
    }
}

/// By name. A server of which the caller may use none is unknown.
pub fn tools_on<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    server: &'a str,
) -> Result<Vec<&'a Tool>, CallError> {
    let visible = snapshot.visible(caller, &Scope::All, List::Tools, move |name| name == server);
    let mut tools: Vec<_> = visible.filter_map(|(_, offered)| offered.tool()).collect();
    tools.sort_by_key(|tool| tool.name());
    if tools.is_empty() {
        let visible = snapshot.visible_tools(caller, &Scope::All);
        let names = model::suggestions(server, visible.chunk_by(|a, b| a.0 == b.0).map(|tools| tools[0].0));
        return Err(unknown(&format!("server: {}", clip(server, 100)), names));
    }
    Ok(tools)
}

impl ToolEntry {
    pub fn new(tool: &Tool) -> Self {
        Self {
            name: tool.name().to_owned(),
            summary: tool.summary(),
            read_only: tool.hints.read_only,
            tokens: tool.tokens(),
        }
    }
}

impl ServerEntry {
    /// `tools` are some of one server's.
    pub(crate) fn new(snapshot: &Snapshot, tools: &[(&str, &Tool)]) -> Self {
        let (server, count) = (tools[0].0, tools.len());
        let examples = || {
            // From all over the list, since neighbours are about one thing.
            let names: Vec<_> =
                tools.iter().step_by(count.div_ceil(4)).map(|(_, tool)| tool.name()).collect();
            format!("such as {}", names.join(", "))
        };
        let about = snapshot.catalogs[server].description.clone().unwrap_or_else(examples);
        Self {
            name: server.to_owned(),
            summary: one_line(&about, MAX_SUMMARY_BYTES),
            tools: count,
            tokens: tokens_in(tools.iter().map(|(_, tool)| tool.listed_size()).sum()),
            owner: snapshot.configuration.owner(ResourceKind::Server, server),
            health: snapshot.catalogs[server].server.health(),
        }
    }
}

fn unknown(what: &str, names: Vec<String>) -> CallError {
    let message = format!("Unknown {what}{}. {}", nearest::remark(&names), CallError::ADVICE_ON_UNKNOWN);
    CallError::new(ErrorKind::UnknownTool, message, "").with_remedy(Remedy::Instead(names))
}
