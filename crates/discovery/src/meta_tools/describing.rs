//! `describe_tools`, and what is said of a name that the caller does not have.

use catalog::is_skill_uri;
use definitions::typescript::Types;
use model::{CallError, ErrorKind, clip};
use pipeline::Request;
use protocol::json::compact;
use protocol::{Era, ToolResult};
use serde::Deserialize;
use sessions::Session;

use super::{MetaTool, MetaTools, signatures, text_result};
use crate::nearest;

pub(super) const MAX_NAMES: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Describe {
    #[serde(alias = "name")]
    names: Names,
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    TypeScript,
}

/// Models often send one name bare.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of tool names")]
enum Names {
    Bare(String),
    Several(Vec<String>),
}

impl MetaTools {
    /// A JSON array of the definitions or a TypeScript declaration, and then a line for each name that has none.
    pub(super) async fn describe_tools(
        &self,
        asked: Describe,
        request: &Request<'_>,
        revealing: Option<&Session>,
    ) -> Result<ToolResult, CallError> {
        let names = match asked.names {
            Names::Bare(name) => vec![name],
            Names::Several(names) => names,
        };
        if !(1..=MAX_NAMES).contains(&names.len()) {
            return Err(CallError::invalid_arguments(format!("`names` takes from 1 to {MAX_NAMES} names")));
        }
        let (snapshot, budget) = (
            self.snapshots.load_full(),
            self.results.budget_at(&request.scope).bytes().unwrap_or(usize::MAX),
        );
        let (mut known, mut definitions, mut remarks, mut first) =
            (Vec::new(), Vec::<String>::new(), Vec::new(), None);
        let (is_typescript, mut types) = (asked.format == Some(Format::TypeScript), Types::default());
        let mut unavailable = None;
        if let [name] = names.as_slice()
            && is_skill_uri(name)
        {
            return self.open_skill(name, budget, request).await;
        }
        for name in &names {
            let Some((server, tool)) = snapshot.findable_tool(&request.caller, &request.scope, name) else {
                let awaited = snapshot.awaited_tool(&request.caller, &request.scope, name);
                remarks.push(
                    awaited
                        .as_ref()
                        .map_or_else(|| self.no_such_tool(name, request), |error| error.message.clone()),
                );
                unavailable = unavailable.or(awaited);
                continue;
            };
            let written = match snapshot.tool(&request.caller.principal.id, &request.scope, name) {
                Some((catalog, _)) if is_typescript => {
                    admission::cpu::run(&request.caller.principal.id, || {
                        signatures::signature(catalog, tool, &mut types)
                    })
                    .await
                }
                _ => {
                    let mut json = String::new();
                    tool.merged().write(&mut json, name, Era::Stateless);
                    compact(&json)
                }
            };
            // Half, since quoting it as text inflates it.
            if first.is_some()
                && definitions.iter().chain([&written]).map(String::len).sum::<usize>() > budget / 2
            {
                remarks.push(format!("{name} does not fit here; describe it alone."));
            } else if !known.contains(&name.as_str()) {
                definitions.push(written);
                known.push(name.as_str());
                first = first.or(Some((server, tool)));
            }
        }
        let Some((server, tool)) = first else {
            let said = remarks.join("\n");
            return Ok(match unavailable {
                Some(error) => ToolResult::error(&said, Some(&error.meta().to_string())),
                None => told_to_model(&said),
            });
        };
        self.sessions.reveal(revealing, &request.caller.principal, &known).await;
        let whole = if is_typescript {
            signatures::declaration(&definitions, types)
        } else {
            format!("[{}]", definitions.join(","))
        };
        let blocks: Vec<_> =
            [whole].into_iter().chain(remarks).map(|text| ToolResult::text_block(&text)).collect();
        Ok(self
            .results
            .described_within_budget(ToolResult::success(&blocks.join(","), None), server, tool, request)
            .await)
    }

    /// For a client that knows nothing of skills.
    async fn open_skill(
        &self,
        uri: &str,
        budget: usize,
        request: &Request<'_>,
    ) -> Result<ToolResult, CallError> {
        match self.skills.skill_text(&request.caller, &request.scope, uri, budget, &request.trace).await {
            Ok(text) => Ok(text_result(&text)),
            Err(error) if error.kind == ErrorKind::UnknownTool => Ok(told_to_model(&error.message)),
            Err(error) => Err(error),
        }
    }

    /// The same for a hidden tool as for one that does not exist.
    pub(super) fn no_such_tool(&self, name: &str, request: &Request<'_>) -> String {
        if MetaTool::ALL.iter().any(|meta_tool| meta_tool.name() == name) {
            return format!("{name} is a tool of its own; call it directly.");
        }
        if is_skill_uri(name) {
            return format!("{} is a skill; give it alone to describe_tools.", clip(name, 300));
        }
        let snapshot = self.snapshots.load();
        let visible = snapshot.findable_tools(&request.caller, &request.scope);
        let known = nearest::remark(&model::suggestions(
            name,
            visible.iter().map(|(_, tool)| tool.exposed_name.as_str()),
        ));
        format!("Unknown tool: {}{known}. search_tools finds others.", clip(name, 200))
    }
}

/// The meta-tool itself exists, so this is a result that the model reads, not an error of the protocol.
pub(super) fn told_to_model(message: &str) -> ToolResult {
    let meta = CallError::new(ErrorKind::UnknownTool, String::new(), "").meta();
    ToolResult::error(message, Some(&meta.to_string()))
}
