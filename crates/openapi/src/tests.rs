mod encoding;
mod importing;
mod injection;
mod odd_values;
mod slashes;

use serde_json::{Value, json};

use crate::*;

fn import_text(text: &str) -> Import {
    let (mut import, reserved) = (Import::default(), vec![(Place::Query, "api_key".into())]);
    import.add(
        &Document::parse(text).unwrap(),
        &Options { reserved, has_base_url: false, is_wanted: &|_| true },
    );
    import
}

/// `document` needs no version unless it is Swagger.
fn import(mut document: Value) -> Import {
    if document.get("swagger").is_none() {
        document["openapi"] = json!("3.2.0");
    }
    import_text(&document.to_string())
}

fn definition(tool: &ImportedTool) -> Value {
    serde_json::from_str(tool.definition.get()).unwrap()
}

/// The tool for one POST, whose schema must compile.
fn tool(path: &str, operation: Value, schemas: Value) -> ImportedTool {
    let mut import =
        import(json!({"paths": {path: {"post": operation}}, "components": {"schemas": schemas}}));
    let tool = import.tools.pop().unwrap_or_else(|| panic!("{:?}", import.skipped));
    jsonschema::validator_for(&definition(&tool)["inputSchema"]).unwrap();
    tool
}

fn with_body(media_type: &str, media: Value) -> Value {
    json!({"requestBody": {"required": true, "content": {media_type: media}}})
}

/// The request as text: its target, its headers and its body.
fn sent(tool: &ImportedTool, arguments: impl ToString) -> String {
    let request = tool.operation.request(&arguments.to_string()).unwrap_or_else(|why| panic!("{why}"));
    let query =
        if request.query.is_empty() { String::new() } else { format!("?{}", request.query.join("&")) };
    let headers: String = request
        .headers
        .iter()
        .map(|(name, value)| format!("\n{name}: {}", value.to_str().unwrap()))
        .collect();
    format!("{}{query}{headers}\n{}", request.path, String::from_utf8_lossy(&request.body))
        .trim_end_matches('\n')
        .to_owned()
}
