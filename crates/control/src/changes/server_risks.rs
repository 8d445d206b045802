//! What a change takes from a server's callers, or from its definition, so that it can be said beforehand.

use std::collections::HashSet;

use catalog::{Configuration, ResourceDefinition, ReviewStatus, ServerCatalog, Tool, off_workers};
use model::{Credential, Resource, ResourceKind, Server};
use serde_json::Value;

use super::{Action, Batch, Change, Changes, Edit, Plan, check_compiled};
use crate::editor::{Editor, has_moved};
use crate::error::{AdminError, some_of};

/// Leaving one of these out takes nothing away unnoticed, or has a warning of its own.
const PLAIN_SETTINGS: [&str; 8] =
    ["description", "owner", "include", "pin", "mcp", "rest", "script", "overrides"];

/// A server on one side of a change.
struct Side<'a> {
    defined: &'a ResourceDefinition,
    server: &'a Server,
    catalog: ServerCatalog,
}

impl Changes {
    /// What saving this server would interrupt or drop, apart from tools that it no longer has. It contacts no backend.
    pub async fn risks(&self, editor: &Editor, server: Server) -> Result<Vec<String>, AdminError> {
        let name = server.name.to_string();
        let batch = Batch { edits: vec![Edit::Put(Resource::Server(server.into()))], ..Batch::default() };
        self.writer.refresh().await?;
        let trial = async {
            let (turn, current) = (editor.trial_turn().await, editor.snapshots.configuration());
            let Plan { inputs, changes, .. } = self.plan(editor, &batch, &current).await?;
            let next = self.writer.compile(inputs, current.clone(), turn.clone()).await?;
            check_compiled(&current, &next, &changes)?;
            let sides = Side::of(&current, &name).zip(Side::of(&next, &name));
            Ok(sides.map(|(before, after)| forecast(&before, &after)).unwrap_or_default())
        };
        editor.noting_refusal(off_workers(trial).await).await
    }
}

/// The warnings worth asking about first, and then the others.
pub(super) fn warnings(
    editor: &Editor,
    [before, after]: [&Configuration; 2],
    changes: &[Change],
    is_dry_run: bool,
) -> [Vec<String>; 2] {
    let (mut hazards, mut remarks) = (Vec::new(), Vec::new());
    for Change { kind, name, action, .. } in changes {
        let labelled = |text: String| format!("{kind} `{name}`: {text}");
        remarks.extend(after.owner(*kind, name).and_then(|owner| after.doubt_on_owner(&owner)).map(labelled));
        match (kind, action) {
            (ResourceKind::Server, Action::Delete) => {
                hazards.extend(editor.references(name).warning_for_deletion().map(labelled));
            }
            (ResourceKind::Server, Action::Update) => {
                let Some((before, after)) = Side::of(before, name).zip(Side::of(after, name)) else {
                    continue;
                };
                // Once the change is made, the server's state says these things.
                if is_dry_run {
                    hazards.extend(forecast(&before, &after).into_iter().map(labelled));
                    remarks.extend(newly_skipped(&before, &after).into_iter().map(labelled));
                }
                hazards.extend(lost_tools(editor, &before, &after).map(labelled));
            }
            _ => {}
        }
    }
    [hazards, remarks]
}

impl<'a> Side<'a> {
    fn of(configuration: &'a Configuration, name: &str) -> Option<Self> {
        let defined = configuration.defined(ResourceKind::Server, name)?;
        let catalog = ServerCatalog::new(configuration.servers.get(name)?, &configuration.inputs)?;
        Some(Self { defined, server: defined.resource.as_server()?, catalog })
    }

    fn is_pending(&self) -> bool {
        self.catalog.review_status == ReviewStatus::Pending
    }

    fn withholds(&self, tool: &Tool) -> bool {
        self.catalog.withholds(Some(&tool.hash))
    }

    /// The names of its tools that are withheld here and not on the other side.
    fn withheld_unlike(&self, other: &Side<'_>) -> Vec<String> {
        let is_served =
            |tool: &Tool| other.catalog.items.tool(tool.name()).is_some_and(|twin| !other.withholds(twin));
        let tools = self.catalog.items.tools.iter().filter(|tool| self.withholds(tool) && is_served(tool));
        tools.map(|tool| format!("`{}`", tool.name())).collect()
    }
}

fn forecast(before: &Side<'_>, after: &Side<'_>) -> Vec<String> {
    let is_moved = has_moved(Some(before.defined), Some(&after.defined.resource));
    let has_connections =
        matches!(before.server.credential, Some(Credential::UserOauth(_) | Credential::UserSecret(_)));
    let disconnected =
        (is_moved && has_connections).then(|| "every user would have to connect their account again".into());
    let dropped = dropped_settings(before.server, after.server);
    let dropped =
        (!dropped.is_empty()).then(|| format!("it would lose what is set in {}", some_of(&dropped)));
    let all = [interruption(before, after, is_moved), unpinning(before, after), disconnected, dropped];
    all.into_iter().flatten().collect()
}

fn interruption(before: &Side<'_>, after: &Side<'_>, is_moved: bool) -> Option<String> {
    let offline = |cause: &str, what: &str| {
        Some(format!(
            "it would go offline, since {cause}, and would serve nobody until an admin accepts {what}"
        ))
    };
    let [old, new] = [before.server, after.server]
        .map(|server| server.kind().ok().map(|kind| (kind.url(), kind.document_location())));
    let withheld = after.withheld_unlike(before);
    let is_all = after.catalog.withholds_all_tools() || !after.catalog.items.is_listed;
    match after.is_pending() {
        _ if before.is_pending() => None,
        true if old != new => offline("its address changes", "it again"),
        true if is_moved => offline("the kind of its credential changes", "it again"),
        true if before.server.headers.names() != after.server.headers.names() => {
            offline("it gains or loses a header", "it again")
        }
        true => offline("an admin declared it and this is its owner's first change", "it"),
        false if is_all && after.defined.is_pinned() && !before.defined.is_pinned() => {
            offline("it becomes pinned", "its tools")
        }
        false if withheld.is_empty() => None,
        false => {
            Some(format!("these tools would be offline until an admin accepts them: {}", some_of(&withheld)))
        }
    }
}

fn unpinning(before: &Side<'_>, after: &Side<'_>) -> Option<String> {
    if !before.defined.is_pinned() || after.defined.is_pinned() {
        return None;
    }
    let mut text =
        "it would no longer be pinned, so whatever its backend lists would reach models with no review"
            .to_owned();
    let waiting = before.withheld_unlike(after);
    if !waiting.is_empty() {
        text += &format!(", beginning with {}", some_of(&waiting));
    }
    if !after.defined.trusts_annotations() {
        text += "; none of its tools would count as read-only any more";
    }
    Some(text)
}

fn dropped_settings(before: &Server, after: &Server) -> Vec<String> {
    // A document can be megabytes.
    let [old, new] = [before, after].map(|server| serde_json::json!(Server { rest: None, ..server.clone() }));
    let keys = old.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    let mut dropped = Vec::from_iter(
        keys.filter(|key| !PLAIN_SETTINGS.contains(key) && new[*key] == Value::Null).map(String::from),
    );
    let has_settings = before.credential.as_ref().is_some_and(|credential| !credential.is_fixed());
    let [old_way, new_way] =
        [before, after].map(|server| server.user_secret().map(model::UserSecret::without_help));
    let is_only_help = old_way.is_some() && old_way == new_way;
    let is_replaced = after.credential.is_some() && old["credential"] != new["credential"] && !is_only_help;
    let endpoints = |server: &Server| server.rest.as_ref().map_or(0, |rest| rest.endpoints.len());
    dropped.extend((has_settings && is_replaced).then(|| "credential".into()));
    dropped.extend((endpoints(before) > 0 && endpoints(after) == 0).then(|| "rest.endpoints".into()));
    let overridden = before.overrides.keys().filter(|tool| !after.overrides.contains_key(*tool));
    dropped.extend(overridden.map(|tool| format!("overrides.{tool}")));
    dropped.iter().map(|key| format!("`{key}`")).collect()
}

fn newly_skipped(before: &Side<'_>, after: &Side<'_>) -> Vec<String> {
    let known: HashSet<_> = before.catalog.items.skipped.iter().map(|tool| &tool.name).collect();
    let skipped = after.catalog.items.skipped.iter().filter(|tool| !known.contains(&tool.name));
    skipped.map(|tool| format!("`{}` would be skipped: {}", tool.name, tool.reason)).collect()
}

fn lost_tools(editor: &Editor, before: &Side<'_>, after: &Side<'_>) -> Option<String> {
    let (old, new) = (&before.catalog.items, &after.catalog.items);
    let lost = old.tools.iter().map(Tool::name).filter(|name| new.is_listed && new.tool(name).is_none());
    let known: HashSet<_> = old.known_names().collect();
    let gained = new.known_names().filter(|name| !known.contains(name));
    editor.loss_of_tools(after.catalog.name(), &Vec::from_iter(lost), &Vec::from_iter(gained))
}
