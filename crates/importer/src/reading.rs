//! From files to entries: each server once, with every restriction that any of the files puts on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use model::McpClient;
use serde_json::{Map, Value};

use crate::ImportError;
use crate::document::{self, get};
use crate::entry::Entry;
use crate::restrictions::Restriction;
use crate::source::{Machine, Source};
use crate::text::Syntax;

/// Bound (Administration): Servers in one `toolgate import`.
const MAX_SERVERS: usize = 1000;
const TABLES: [&str; 4] = ["mcpServers", "servers", "mcp.servers", "mcp_servers"];

#[derive(Default)]
pub(crate) struct Found {
    pub entries: Vec<Entry>,
    /// Those that named a server.
    pub files: Vec<PathBuf>,
    pub notes: Vec<String>,
}

/// If the files `were_found` and not named, one that is broken or has no server costs only itself.
pub(crate) fn all(sources: &[Source], were_found: bool, machine: &Machine) -> Result<Found, ImportError> {
    let (mut found, mut first_failure) = (Found::default(), None);
    for source in sources {
        match entries_in(source, machine, &mut found.notes) {
            Ok(entries) if entries.is_empty() && sources.len() == 1 && !were_found => {
                return Err(ImportError::NoServers(source.path.clone()));
            }
            Ok(entries) if entries.is_empty() => {
                found
                    .notes
                    .extend((!were_found).then(|| format!("{} names no MCP server.", source.path.display())));
            }
            Ok(entries) => {
                found.files.push(source.path.clone());
                for entry in entries {
                    match found.entries.iter_mut().find(|earlier| earlier.is_same_as(&entry)) {
                        Some(earlier) => earlier.merge(entry),
                        None => found.entries.push(entry),
                    }
                }
            }
            Err(error) if were_found => {
                found.notes.push(format!("The servers of {} are left out: {error}.", source.path.display()));
                first_failure.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
        if found.entries.len() > MAX_SERVERS {
            return Err(ImportError::TooMany(MAX_SERVERS));
        }
    }
    match sources.first().filter(|_| !were_found) {
        _ if !found.entries.is_empty() => Ok(found),
        Some(source) => Err(ImportError::NoServers(source.path.clone())),
        None => Err(first_failure.unwrap_or(ImportError::NothingFound)),
    }
}

fn entries_in(
    source: &Source,
    machine: &Machine,
    notes: &mut Vec<String>,
) -> Result<Vec<Entry>, ImportError> {
    let whole = document::read(&source.path)?;
    // A VS Code workspace keeps its settings under this key.
    let document = get(&whole, "settings").filter(|_| whole.get("folders").is_some()).unwrap_or(&whole);
    let client = source.client.or_else(|| client_of(document, &source.path));
    let inputs = get(document, "inputs").or(get(document, "mcp.inputs")).and_then(Value::as_array);

    let mut groups = vec![(source.project.clone(), servers_in(document, &source.path)?)];
    for (folder, settings) in document["projects"].as_object().into_iter().flatten() {
        groups.push((Some(folder.into()), servers_in(settings, &source.path)?));
    }
    groups.retain(|(_, servers)| !servers.is_empty());
    if groups.iter().map(|(_, servers)| servers.len()).sum::<usize>() > MAX_SERVERS {
        return Err(ImportError::TooMany(MAX_SERVERS));
    }

    let own = Restriction::all_in(document, &source.path)?;
    let mut of_settings = BTreeMap::new();
    let mut entries = Vec::new();
    for (project, servers) in groups {
        let folder = project.as_deref().unwrap_or(&machine.current);
        let paths =
            BTreeSet::from_iter(client.into_iter().flat_map(|client| machine.settings_of(client, folder)));
        for path in &paths {
            if !of_settings.contains_key(path) {
                let settings = document::read(path)?;
                let asks = get(&settings, "permissions.ask")
                    .is_some_and(|rules| rules.to_string().contains("\"mcp__"));
                notes.extend(asks.then(|| {
                    format!(
                        "`permissions.ask` in {} is not carried over; see `require_approval`.",
                        path.display()
                    )
                }));
                of_settings.insert(path.clone(), Restriction::all_in(&settings, path)?);
            }
        }
        let restrictions =
            Vec::from_iter(paths.iter().filter_map(|path| of_settings.get(path)).flatten().chain(&own));
        let syntax = Syntax {
            client,
            project: folder,
            home: machine.home.as_deref(),
            inputs: inputs.map_or(&[], Vec::as_slice),
        };
        for (name, definition) in servers {
            let mut entry = Entry::read(name, definition, &source.path, syntax, machine);
            for restriction in &restrictions {
                if let Err(why) = restriction.apply(name, definition, project.as_deref(), &mut entry.tools) {
                    entry.off = Some(why);
                }
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn servers_in<'a>(settings: &'a Value, path: &Path) -> Result<Vec<(&'a String, &'a Value)>, ImportError> {
    let mut servers = Vec::new();
    for key in TABLES {
        let misshapen = || ImportError::Shape {
            path: path.into(),
            key: key.into(),
            expected: "an object with a key for each server",
        };
        servers.extend(
            get(settings, key)
                .map(|table| table.as_object().ok_or_else(misshapen))
                .transpose()?
                .into_iter()
                .flatten(),
        );
    }
    // A plugin's file, or a part that was copied from a README, has its servers at the top.
    let is_server = |value: &Value| value["command"].is_string() || value["url"].is_string();
    if let Some(table) =
        settings.as_object().filter(|table: &&Map<_, _>| servers.is_empty() && table.values().all(is_server))
    {
        servers.extend(table);
    }
    // JSON has no comments, so people write them as keys.
    servers.retain(|(_, definition)| !definition.is_string());
    Ok(servers)
}

/// For a file whose path does not tell.
fn client_of(document: &Value, path: &Path) -> Option<McpClient> {
    let has = |key| get(document, key).is_some();
    let mut servers = document["mcpServers"].as_object().into_iter().flat_map(Map::values);
    let is_of_gemini = |server: &Value| {
        ["httpUrl", "includeTools", "excludeTools", "trust"].iter().any(|key| server.get(key).is_some())
    };
    if has("mcp_servers") {
        Some(McpClient::Codex)
    } else if has("servers") || has("mcp.servers") {
        Some(McpClient::VsCode)
    } else if servers.any(is_of_gemini) || has("mcp") || path.ends_with("settings.json") {
        Some(McpClient::Gemini)
    } else {
        has("projects").then_some(McpClient::ClaudeCode)
    }
}
