//! Keeping from callers the arguments that an MCP tool repeats in a header that the server's `headers` set.

use model::{Headers, Override, Preset, Server};
use serde_json::Value;

use crate::fixed_headers::is_secret;
use crate::listing::ListedTool;

#[derive(Debug, thiserror::Error)]
pub(super) enum MirrorError {
    #[error("`{0}` stands for a header that `headers` sets, but an argument within another can't be fixed")]
    Nested(String),
    #[error("`{0}` is required, and stands for a header that holds a secret, which can't be an argument")]
    Secret(String),
}

/// A backend compares the header with the argument, so the argument gets the header's value. A secret would then be in
/// the call's record, so its argument is left out.
pub(super) fn fix(
    server: &Server,
    tool: &ListedTool,
    changes: &mut Option<Override>,
) -> Result<(), MirrorError> {
    if server.headers.is_empty() || tool.binding.is_some() {
        return Ok(());
    }
    let definition: Value = serde_json::from_str(tool.definition.get()).unwrap_or_default();
    let schema = &definition["inputSchema"];
    for (argument, property) in properties(schema) {
        if let Some(inner) = first_nested(server, property) {
            return Err(MirrorError::Nested(format!("{argument}.{inner}")));
        }
        let Some((name, value)) = header_of(server, property) else { continue };
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == argument));
        let preset = match is_secret(server, name, value) {
            true if is_required => return Err(MirrorError::Secret(argument.clone())),
            true => Preset::Hidden(true),
            false => Preset::Fixed(typed(value, property)),
        };
        changes.get_or_insert_default().arguments.insert(argument.clone(), preset);
    }
    Ok(())
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn first_nested<'a>(server: &Server, schema: &'a Value) -> Option<&'a String> {
    properties(schema).find_map(|(name, property)| {
        header_of(server, property).map(|_| name).or_else(|| first_nested(server, property))
    })
}

/// For `x-mcp-header: Tenant` that is `Mcp-Param-Tenant`, or else `Tenant`.
fn header_of<'a>(server: &'a Server, property: &Value) -> Option<(&'a str, &'a str)> {
    let declared = property["x-mcp-header"].as_str()?;
    let named = |wanted: &str| server.headers.values().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
    named(&format!("{}{declared}", Headers::MIRROR_PREFIX)).or_else(|| named(declared))
}

fn typed(value: &str, property: &Value) -> Value {
    let is_text = !matches!(property["type"].as_str(), Some("integer" | "boolean"));
    serde_json::from_str(value).ok().filter(|_| !is_text).unwrap_or_else(|| value.into())
}
