//! What everyone may see of a tool that was listed to one user: its name, and the names and types of its arguments.
//!
//! A server can write a user's own projects, folders or name into any description, choice, default or example.

use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use super::ListedTool;

const DESCRIPTION: &str = "Its description and its arguments' choices are shown once the user has connected their own account. A call gives the link for that.";

/// These say how an argument is typed, sent or recorded.
const KEPT_KEYWORDS: [&str; 10] = [
    "$schema",
    "$ref",
    "$anchor",
    "type",
    "format",
    "required",
    "writeOnly",
    "x-sensitive",
    "x-secret",
    "x-mcp-header",
];

impl ListedTool {
    /// It can still be called, which gives a user who has not connected the link for that. It never runs.
    pub fn reduce_to_outline(&mut self) -> serde_json::Result<()> {
        let whole: Value = serde_json::from_str(self.definition.get())?;
        let schema = Some(outline(&whole["inputSchema"])).filter(|schema| schema["type"].is_string());
        let mut tool = json!({
            "name": whole["name"],
            "description": DESCRIPTION,
            "inputSchema": schema.unwrap_or_else(|| json!({"type": "object"})),
        });
        for (name, hint) in whole["annotations"].as_object().into_iter().flatten() {
            if hint.is_boolean() {
                tool["annotations"][name] = hint.clone();
            }
        }
        if let Some(viewers) = whole.pointer("/_meta/ui/visibility") {
            tool["_meta"]["ui"]["visibility"] = viewers.clone();
        }
        self.definition = to_raw_value(&tool)?;
        if let Some(curated) = &mut self.curated {
            curated.input_schema = outline(&serde_json::from_str(&curated.input_schema)?).to_string();
        }
        if let Some(super::Binding::Operation(operation)) = &mut self.binding {
            operation.defaults = None;
        }
        Ok(())
    }
}

/// It accepts all that `schema` does.
fn outline(schema: &Value) -> Value {
    let mut kept = Map::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let reduced = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(members)) => {
                members.iter().map(|(name, inner)| (name, outline(inner))).collect()
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(schemas)) => schemas.iter().map(outline).collect(),
            ("items", Value::Object(_)) if schema.get("prefixItems").is_none() => outline(value),
            ("default", Value::Bool(_)) => value.clone(),
            (keyword, _) if KEPT_KEYWORDS.contains(&keyword) => value.clone(),
            _ => continue,
        };
        // Without their constants, several branches may fit.
        kept.insert(if keyword == "oneOf" { "anyOf".into() } else { keyword.clone() }, reduced);
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_the_shape_and_none_of_the_values() {
        let whole = json!({
            "type": "object", "title": "mine", "required": ["description"], "additionalProperties": false,
            "properties": {
                "description": {"type": "string", "enum": ["mine"], "default": "mine", "writeOnly": true},
                "force": {"default": true, "description": "mine"},
                "tags": {"items": {"oneOf": [{"const": "mine"}, {"$ref": "#/$defs/tag"}]}},
            },
            "$defs": {"tag": {"type": "string", "examples": ["mine"], "pattern": "mine"}},
        });
        let expected = json!({
            "type": "object", "required": ["description"],
            "properties": {
                "description": {"type": "string", "writeOnly": true},
                "force": {"default": true},
                "tags": {"items": {"anyOf": [{}, {"$ref": "#/$defs/tag"}]}},
            },
            "$defs": {"tag": {"type": "string"}},
        });
        assert_eq!(outline(&whole), expected);
    }
}
