//! Single keywords of a schema: which to keep, and how to mend those that documents get wrong.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::inputs::is_legal_name;

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];
const MAX_EXAMPLE_BYTES: usize = 60;
const MAX_DEFAULT_BYTES: usize = 200;

/// What a keyword's value is.
pub(crate) enum Holds {
    Schema,
    SchemaList,
    SchemaMap,
    /// Data that a model or a validator can use.
    Data,
    /// A bound, as it should have been written. Documents put some in quotes.
    Bound(Value),
    /// Nothing of use to either, such as `xml` or an extension; or a value of the wrong type.
    Nothing,
}

pub(crate) fn holds(keyword: &str, value: &Value) -> Holds {
    let is_data = match keyword {
        "items" | "additionalProperties" | "not" | "if" | "then" | "else" | "contains" | "propertyNames"
            if value.is_object() || value.is_boolean() =>
        {
            return Holds::Schema;
        }
        "allOf" | "anyOf" | "oneOf" | "prefixItems" if value.get(0).is_some() => return Holds::SchemaList,
        "properties" | "patternProperties" | "dependentSchemas" if value.is_object() => {
            return Holds::SchemaMap;
        }
        "required" | "enum" => value.get(0).is_some(),
        "description" | "format" | "pattern" | "contentEncoding" | "contentMediaType" => {
            value.as_str().is_some_and(|text| !text.is_empty())
        }
        "minimum" | "maximum" => return bound(value, |bound| bound.is_number().then_some(bound)),
        "exclusiveMinimum" | "exclusiveMaximum" => return bound(value, Some),
        "multipleOf" => return bound(value, |factor| (factor.as_f64()? > 0.0).then_some(factor)),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            return bound(value, whole_count);
        }
        "uniqueItems" => return bound(value, |is_on| (is_on == true).then_some(is_on)),
        "deprecated" => *value == true,
        "default" => !value.is_null() && value.to_string().len() <= MAX_DEFAULT_BYTES,
        "type" | "const" => true,
        _ => false,
    };
    if is_data { Holds::Data } else { Holds::Nothing }
}

/// `usable` gets a number or a boolean.
fn bound(value: &Value, usable: fn(Value) -> Option<Value>) -> Holds {
    let plain = match value {
        Value::String(text) => serde_json::from_str(text).ok(),
        other => Some(other.clone()),
    };
    let plain = plain.filter(|plain: &Value| plain.is_number() || plain.is_boolean());
    plain.and_then(usable).map_or(Holds::Nothing, Holds::Bound)
}

/// Also one that is written as `10.0`.
fn whole_count(value: Value) -> Option<Value> {
    let whole = value.as_f64().filter(|count| (0.0..=9e18).contains(count) && count.fract() == 0.0);
    value.as_u64().or(whole.map(|count| count as u64)).map(Value::from)
}

/// Which regular expressions compile. Documents are written in many dialects.
#[derive(Debug, Default)]
pub(crate) struct Patterns(HashMap<String, bool>);

impl Patterns {
    pub fn compiles(&mut self, pattern: &str) -> bool {
        *self
            .0
            .entry(pattern.to_owned())
            .or_insert_with(|| jsonschema::validator_for(&json!({"pattern": pattern})).is_ok())
    }
}

/// Makes `schema`, converted from `source`, valid JSON Schema 2020-12 that refuses nothing the API takes.
pub(crate) fn mend(schema: &mut Map<String, Value>, source: &Value, patterns: &mut Patterns) {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = schema.get(exclusive).and_then(Value::as_bool) {
            schema.shift_remove(exclusive);
            if is_exclusive && let Some(limit) = schema.shift_remove(bound) {
                schema.insert(exclusive.into(), limit);
            }
        }
    }
    // Alternatives that only a discriminator tells apart overlap, so `oneOf` would refuse every value.
    if !schema.contains_key("anyOf")
        && let Some(alternatives) = schema.shift_remove("oneOf")
    {
        schema.insert("anyOf".into(), alternatives);
    }
    mend_type(schema);
    if schema.get("pattern").and_then(Value::as_str).is_some_and(|pattern| !patterns.compiles(pattern)) {
        schema.shift_remove("pattern");
    }
    if let Some(Value::Object(by_pattern)) = schema.get_mut("patternProperties") {
        let declared = by_pattern.len();
        by_pattern.retain(|pattern, _| patterns.compiles(pattern));
        if by_pattern.len() < declared {
            // The members that those declared would now count as undeclared.
            schema.shift_remove("additionalProperties");
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        let mut seen = std::collections::HashSet::new();
        required.retain(|name| name.as_str().is_some_and(|name| seen.insert(name.to_owned())));
    }
    move_illegal_properties(schema);
    let example = source.get("example").or(source["examples"].get(0));
    let is_telling = |example: &&Value| {
        (example.is_string() || example.is_number()) && example.to_string().len() <= MAX_EXAMPLE_BYTES
    };
    if let Some(example) =
        example.filter(is_telling).filter(|_| !schema.contains_key("enum") && !schema.contains_key("default"))
    {
        schema.insert("examples".into(), json!([example]));
    }
}

fn mend_type(schema: &mut Map<String, Value>) {
    let Some(stated) = schema.get("type") else { return };
    let words = stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice);
    let words: Vec<String> = words
        .iter()
        .map(|word| word.as_str().unwrap_or("null").to_lowercase().replace("file", "string"))
        .collect();
    let known: Vec<&str> = TYPES.into_iter().filter(|known| words.iter().any(|word| word == known)).collect();
    match known[..] {
        _ if known.len() < words.len() || known == ["null"] && !stated.is_string() || known.is_empty() => {
            schema.shift_remove("type")
        }
        [single] => schema.insert("type".into(), single.into()),
        _ => schema.insert("type".into(), json!(known)),
    };
    let has_value = |is_odd: fn(&Value) -> bool| {
        schema.get("enum").and_then(Value::as_array).is_some_and(|values| values.iter().any(is_odd))
    };
    match known[..] {
        // YAML has lost how `1.10` was spelled, and no integer equals "1": either would refuse good values.
        ["string"] if has_value(Value::is_f64) => _ = schema.shift_remove("enum"),
        ["integer" | "number" | "boolean"] if has_value(Value::is_string) => _ = schema.shift_remove("enum"),
        // YAML reads an unquoted `1` or `true` as no string.
        ["string"] if let Some(Value::Array(values)) = schema.get_mut("enum") => {
            values
                .iter_mut()
                .filter(|value| value.is_number() || value.is_boolean())
                .for_each(|value| *value = value.to_string().into());
        }
        // Model APIs refuse an array without `items`, and its `enum` is usually meant for those.
        ["array"] => {
            let values = schema.get("enum").filter(|values| !values[0].is_array()).cloned();
            let items = schema.entry("items").or_insert(json!({}));
            if let (Some(values), Value::Object(items)) = (values, items) {
                items.entry("enum").or_insert(values);
                schema.shift_remove("enum");
            }
        }
        _ => {}
    }
}

/// A nested field can't be renamed, so one whose name model APIs refuse is declared by a pattern.
fn move_illegal_properties(schema: &mut Map<String, Value>) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    let illegal: Vec<String> = properties.keys().filter(|name| !is_legal_name(name)).cloned().collect();
    let escape = |character: char| {
        if "\\^$.|?*+()[]{}".contains(character) { format!("\\{character}") } else { character.into() }
    };
    let moved: Vec<_> = illegal
        .iter()
        .filter_map(|name| {
            Some((
                format!("^{}$", name.chars().map(escape).collect::<String>()),
                properties.shift_remove(name)?,
            ))
        })
        .collect();
    if !moved.is_empty()
        && let Value::Object(by_pattern) = schema.entry("patternProperties").or_insert(json!({}))
    {
        by_pattern.extend(moved);
    }
}

pub(crate) fn allow_null(schema: &mut Map<String, Value>) {
    if ["$ref", "allOf", "anyOf", "oneOf", "const"].iter().any(|keyword| schema.contains_key(*keyword)) {
        let description = schema.shift_remove("description");
        let inner = std::mem::take(schema);
        schema.extend(description.map(|text| ("description".to_owned(), text)));
        schema.insert("anyOf".into(), json!([inner, {"type": "null"}]));
        return;
    }
    match schema.get_mut("type") {
        Some(Value::Array(types)) if !types.contains(&"null".into()) => types.push("null".into()),
        Some(single) if single.is_string() && *single != "null" => *single = json!([single, "null"]),
        _ => {}
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
}
