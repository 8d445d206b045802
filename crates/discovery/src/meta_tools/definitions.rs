//! Every word here is paid for in each conversation.

use catalog::Tool;
use serde_json::json;

use super::MetaTool;
use super::describing::MAX_NAMES;

const MAX_SERVER_NAMES_BYTES: usize = 600;

impl MetaTool {
    /// Its JSON, for a caller who may use these tools, which are grouped by server.
    pub fn definition(self, visible: &[(&str, &Tool)]) -> String {
        let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
        let texts = json!({"type": "array", "items": text});
        // Some providers take an object with no word on its members for one that must be empty.
        let call = json!({"name": text, "arguments": {"type": "object", "additionalProperties": true}});
        let (description, properties, required): (String, _, &[&str]) = match self {
            Self::Search => (
                format!(
                    "Find a tool by describing the task. Search before saying that something can't be done. \
                     Give only `server` to browse it, or nothing for an index. {}",
                    overview(visible)
                ),
                json!({"query": text, "server": text, "limit": number, "offset": number}),
                &[],
            ),
            Self::Describe => (
                format!("Get up to {MAX_NAMES} tools' whole descriptions and schemas. Format typescript has result types too."),
                json!({"names": texts, "format": {"type": "string", "enum": ["json", "typescript"]}}),
                &["names"],
            ),
            Self::RunScript => (
                "Do a job of many calls in one: run JavaScript that calls tools, and get only what it returns. `code` is the body of an \
                 async function, such as `const all = await tools.server__tool({page: 1}); return all.length`. A call gives the tool's \
                 structured content, or its text (parsed if JSON), or throws an error with `kind`. Promise.all and console.log work; \
                 fetch and import don't. A failure undoes no call. First get the tools' types from describe_tools; if a result is \
                 `any`, look at one before relying on its shape."
                    .into(),
                json!({"code": text}),
                &["code"],
            ),
            Self::Call => ("Call a tool that search_tools found.".into(), call, &["name"]),
            Self::CallRead => ("Call a tool marked [read-only]. Prefer this to call_tool.".into(), call, &["name"]),
            Self::ReadResult => (
                "Read a stored result: page by byte `offset`, `grep` by regular expression, or get the array of matches of a JSONPath `path`, cut to `fields`.".into(),
                json!({
                    "handle": text,
                    "offset": number,
                    "limit": number,
                    "grep": text,
                    "path": text,
                    "fields": texts,
                    "part": {"type": "string", "enum": ["text", "structured", "raw"]},
                }),
                &["handle"],
            ),
        };
        let schema = json!({"type": "object", "properties": properties, "required": required});
        let hints = json!({"readOnlyHint": !matches!(self, Self::Call | Self::RunScript)});
        json!({"name": self.name(), "description": description, "inputSchema": schema, "annotations": hints})
            .to_string()
    }
}

/// The largest servers, as far as there is room.
fn overview(visible: &[(&str, &Tool)]) -> String {
    let mut servers: Vec<_> = visible.chunk_by(|a, b| a.0 == b.0).collect();
    servers.sort_by_key(|tools| std::cmp::Reverse(tools.len()));
    let mut room = MAX_SERVER_NAMES_BYTES;
    let fits = |name: &&str| room.checked_sub(name.len() + 2).map(|rest| room = rest).is_some();
    let mut named: Vec<&str> = servers.iter().map(|tools| tools[0].0).take_while(fits).collect();
    named.sort_unstable();
    match (named.len(), servers.len() - named.len()) {
        (0, _) => "You have no tools now.".into(),
        (_, 0) => format!("{} tools on: {}.", visible.len(), named.join(", ")),
        (_, more) => format!("{} tools on: {} and {more} more servers.", visible.len(), named.join(", ")),
    }
}
