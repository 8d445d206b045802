//! The one tool that is called: its definition, its arguments and its answer.

use serde_json::{Value, json};

pub const SERVER: &str = "tracker";
/// Offers the same tool, and never answers a call.
pub const STALLED_SERVER: &str = "stalled";
pub const NAME: &str = "create_issue";
pub const ANSWER: &str = "Created issue 4711 in platform/billing";

/// wrk replaces this with a new number of the same width in each call, by which its record is found.
pub const SERIAL: u64 = 999_999_999_999;

const ARGUMENTS: &str = concat!(
    r#"{"serial":999999999999,"repository":"platform/billing","title":"Refunds round down","#,
    r#""body":"A refund of 10.05 EUR arrives as 10.04 EUR in their account.","#,
    r#""labels":["bug","payments"],"priority":"high"}"#,
);

pub fn exposed_name(server: &str) -> String {
    format!("{server}__{NAME}")
}

pub fn call_params(server: &str) -> anyhow::Result<Value> {
    const { assert!(ARGUMENTS.len() == 200, "the method fixes the size of the arguments") };
    Ok(json!({"name": exposed_name(server), "arguments": serde_json::from_str::<Value>(ARGUMENTS)?}))
}

/// Lines of prose that take about this many bytes as a JSON string.
pub fn text_of(bytes: usize) -> String {
    let line = "A refund of 10.05 EUR arrives as 10.04 EUR in their account, and nobody can say why.\n";
    line.repeat(bytes / (line.len() + 1))
}

/// The name of a server's first tool is [`NAME`].
pub fn numbered(number: usize) -> String {
    if number == 0 { NAME.into() } else { format!("{NAME}_{number}") }
}

pub fn definition(number: usize) -> Value {
    json!({"name": numbered(number), "description": "Create an issue in a repository", "inputSchema": schema()})
}

/// The same tool for a noisy caller: it takes any other argument, and has two patterns that can take long.
pub fn loose_definition() -> Value {
    let properties = json!({
        "code": {"type": "string", "pattern": r"(?=.*\d)(?=.*[A-Z])", "maxLength": 64},
        "names": {"type": "array", "items": {"type": "string", "pattern": r"^(a+)+\1b$"}},
    });
    json!({"name": NAME, "description": "Take anything", "inputSchema": {"type": "object", "properties": properties}})
}

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "serial": {"type": "integer", "minimum": 1, "description": "Makes a retry safe"},
            "repository": {"type": "string", "pattern": "^[a-z0-9-]+/[a-z0-9._-]+$"},
            "title": {"type": "string", "minLength": 1, "maxLength": 256},
            "body": {"type": "string", "maxLength": 16_000_000},
            "labels": {
                "type": "array",
                "items": {"type": "string", "maxLength": 50},
                "maxItems": 20,
                "uniqueItems": true,
            },
            "priority": {"type": "string", "enum": ["low", "normal", "high", "urgent"]},
            "assignee": {"type": "string"},
            "milestone": {"type": "integer", "minimum": 1},
        },
        "required": ["serial", "repository", "title"],
        "additionalProperties": false,
    })
}

/// An OpenAPI document with an operation like the tool for each name, at `/NAME`.
pub fn document(names: impl Iterator<Item = String>) -> String {
    let operation = |name| {
        let body = json!({"content": {"application/json": {"schema": schema()}}});
        (
            format!("/{name}"),
            json!({"post": {"operationId": name, "summary": "Create an issue", "requestBody": body}}),
        )
    };
    json!({"openapi": "3.1.0", "paths": names.map(operation).collect::<Value>()}).to_string()
}

/// `s0` and on, each with the 100 tools `tool_0` to `tool_99`.
pub fn rest_servers(count: usize, base_url: &str) -> Vec<Value> {
    let document = document((0..100).map(|number| format!("tool_{number}")));
    (0..count).map(|index| json!({"name": format!("s{index}"), "rest": {"document": document, "base_url": base_url}})).collect()
}
