//! Tools as TypeScript, for a model that is about to write a script.

use catalog::{ServerCatalog, Tool};
use definitions::typescript::{Comments, Types, comment, key};

/// Bound (Scripts): About the size of a tool's arguments in TypeScript. Deeper members are `any`.
const ARGUMENTS_BYTES: usize = 8 * 1024;
/// Bound (Scripts): The same for its result.
const RESULT_BYTES: usize = 3 * 1024;

/// As a member of `tools`.
pub(super) fn signature(catalog: &ServerCatalog, tool: &Tool, types: &mut Types) -> String {
    let members = tool.merged().members();
    let about = members.string("description").or_else(|| members.string("title")).unwrap_or_default();
    let about = format!("{}{about}", if tool.hints.read_only { "[read-only] " } else { "" });
    let arguments = serde_json::from_str(tool.definition.input_schema()).unwrap_or_default();
    let declared =
        tool.as_given().members().get("outputSchema").and_then(|json| serde_json::from_str(json).ok());
    let result = declared.or_else(|| tool.binding.as_ref()?.result_schema(&catalog.items.about));
    format!(
        "{}  {}(args: {}): Promise<{}>;\n",
        if about.trim().is_empty() { String::new() } else { format!("  {}\n", comment(&about)) },
        key(&tool.exposed_name),
        types.of(&arguments, Comments::OnMembers, ARGUMENTS_BYTES),
        types.of(&result.unwrap_or_default(), Comments::None, RESULT_BYTES),
    )
}

pub(super) fn declaration(signatures: &[String], types: Types) -> String {
    types.without_repeats(format!("declare const tools: {{\n{}}};", signatures.concat()))
}
