//! Arguments that reach their backend as words and not as JSON: in a path, a query, a header, a form or a command
//! line. Words can't tell some values apart that a rule can.

use metering::spend;
use protocol::json::RawNode;
use serde_json::Value;

use crate::validation::{InputSchema, of_member};

/// Whether an argument, with this value, is sent as words.
pub type IsText<'a> = &'a dyn Fn(&str, &Value) -> bool;

#[derive(Debug, thiserror::Error)]
#[error("`{argument}` has no declared type and is sent as text, so rules can't check {what} there")]
pub struct Ambiguous {
    argument: String,
    what: &'static str,
}

/// The arguments without each `null`, empty list and empty object, of which nothing is sent. `None` if they have none.
pub fn without_unsent(arguments: &Value, is_text: IsText<'_>) -> Option<Value> {
    let members = arguments.as_object()?;
    let loses = |name: &str, value: &Value| has_unsent(value) && is_text(name, value);
    let kept = members.iter().filter_map(|(name, value)| {
        Some((name.clone(), if loses(name, value) { sent(value)? } else { value.clone() }))
    });
    members.iter().any(|(name, value)| loses(name, value)).then(|| kept.collect())
}

/// Where no type is declared, `["prod"]` would be sent just as `"prod"` is, and `"true"` just as `true` is.
pub fn refuse_ambiguous(
    schema: &InputSchema,
    arguments: &Value,
    is_text: IsText<'_>,
) -> Result<(), Ambiguous> {
    let roots = std::cell::LazyCell::new(|| schema.applicable(vec![schema.root()]));
    for (name, value) in arguments.as_object().into_iter().flatten() {
        let what = match value {
            Value::Array(_) => "a list",
            // Exploded, its member is sent under the argument's own name.
            Value::Object(members) if members.contains_key(name) => "an object",
            Value::String(word) if word == "true" || word == "false" => "a boolean in quotes",
            _ => continue,
        };
        let declares_type = |part: &&Value| {
            ["type", "enum", "const", "items", "prefixItems", "properties"]
                .iter()
                .any(|key| part.get(key).is_some())
                || std::mem::discriminant(&part["default"]) == std::mem::discriminant(value)
        };
        let own = roots.iter().flat_map(|root| of_member(root, name));
        if is_text(name, value) && !schema.applicable(own.collect()).iter().any(declares_type) {
            return Err(Ambiguous { argument: model::clip(name, 100).into(), what });
        }
    }
    Ok(())
}

/// Whether it has no word to send. Many servers apply a default to `env=` as they do to no `env`.
pub(crate) fn is_blank(value: RawNode<'_, '_>) -> bool {
    spend(30);
    if let Some(mut items) = value.items() {
        return items.all(is_blank);
    }
    let Some(members) = value.members() else { return matches!(value.text(), "null" | r#""""#) };
    spend(members.len() * 60);
    members.into_iter().all(|(_, member)| is_blank(member))
}

fn has_unsent(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty() || items.contains(&Value::Null),
        Value::Object(members) => members.is_empty() || members.values().any(has_unsent),
        other => other.is_null(),
    }
}

fn sent(value: &Value) -> Option<Value> {
    let kept = match value {
        Value::Array(items) => items.iter().filter(|item| !item.is_null()).cloned().collect(),
        Value::Object(members) => {
            members.iter().filter_map(|(key, member)| Some((key.clone(), sent(member)?))).collect()
        }
        other => other.clone(),
    };
    let is_empty =
        kept.as_array().is_some_and(Vec::is_empty) || kept.as_object().is_some_and(|all| all.is_empty());
    (!is_empty && !kept.is_null()).then_some(kept)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const IS_TEXT: IsText<'static> = &|name, _| name != "json";

    #[test]
    fn what_is_not_sent_is_left_out() {
        for (given, expected) in [
            (json!({"a": "", "b": [0], "json": []}), None),
            (json!({"a": null, "b": [], "c": {"d": [null]}, "json": null}), Some(json!({"json": null}))),
            (json!({"a": [null, 1], "b": {"c": [], "d": 1}}), Some(json!({"a": [1], "b": {"d": 1}}))),
        ] {
            assert_eq!(without_unsent(&given, IS_TEXT), expected);
        }
    }

    #[test]
    fn only_a_declared_type_tells_a_list_from_its_item() {
        let schema = json!({
            "properties": {"env": {}, "json": {}, "tags": {"$ref": "#/$defs/tags"}},
            "$defs": {"tags": {"type": "array"}},
        });
        let schema = InputSchema::compile(&schema.to_string()).unwrap();
        for (given, is_taken) in [
            (json!({"env": "prod", "tags": ["a"], "json": ["a"]}), true),
            (json!({"env": ["prod"]}), false),
            (json!({"env": {"env": "prod"}}), false),
            (json!({"env": "true"}), false),
        ] {
            assert_eq!(refuse_ambiguous(&schema, &given, IS_TEXT).is_ok(), is_taken, "{given}");
        }
    }
}
