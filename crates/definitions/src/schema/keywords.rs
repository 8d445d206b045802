//! What each keyword takes, and how older drafts and generators spell it.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

const TYPES: [(&str, &[&str]); 7] = [
    ("string", &["str", "text"]),
    ("number", &["float", "double", "decimal"]),
    ("integer", &["int", "long"]),
    ("boolean", &["bool"]),
    ("object", &["dict", "map"]),
    ("array", &["list", "tuple"]),
    ("null", &["none"]),
];

#[derive(Clone, Copy)]
pub(crate) enum Holds {
    Schema,
    SchemaList,
    SchemaMap,
    Reference,
    Anchor,
    /// The function mends the value if it can, and says whether it is then usable.
    Data(fn(&mut Value) -> bool),
    /// `const`, `default`, or a keyword that validators pass over.
    Anything,
    /// Some client's validator fails on it, or it is written anew for the whole schema.
    Nothing,
}

pub(crate) fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contentSchema" => Holds::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::SchemaList,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::SchemaMap,
        "$ref" => Holds::Reference,
        "$anchor" => Holds::Anchor,
        "type" => Holds::Data(mend_type),
        "required" => Holds::Data(mend_names),
        "dependentRequired" => {
            Holds::Data(|value| value.as_object_mut().is_some_and(|all| all.values_mut().all(mend_names)))
        }
        "enum" => Holds::Data(|value| {
            value.as_array_mut().is_some_and(|values| !without_repeats(values).is_empty())
        }),
        "examples" => Holds::Data(|value| value.is_array()),
        "title" | "description" | "$comment" | "format" | "pattern" | "contentEncoding"
        | "contentMediaType" => Holds::Data(|value| value.is_string()),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
            Holds::Data(|value| number(value).is_some())
        }
        "multipleOf" => Holds::Data(|value| number(value).is_some_and(|factor| factor > 0.0)),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => Holds::Data(|value| {
            number(value).is_some_and(|count| (0.0..=9e18).contains(&count) && count.fract() == 0.0)
        }),
        "uniqueItems" => Holds::Data(|value| boolean(value).map(|is_on| *value = is_on.into()).is_some()),
        "deprecated" | "readOnly" | "writeOnly" => Holds::Data(|value| value.is_boolean()),
        "$schema"
        | "$id"
        | "id"
        | "$vocabulary"
        | "$async"
        | "$dynamicAnchor"
        | "$recursiveAnchor"
        | "nullable"
        | "dependencies"
        | "formatMinimum"
        | "formatMaximum"
        | "formatExclusiveMinimum"
        | "formatExclusiveMaximum" => Holds::Nothing,
        _ => Holds::Anything,
    }
}

/// Whether leaving it out lets more values in.
pub(super) fn is_constraint(keyword: &str) -> bool {
    let is_note = matches!(
        keyword,
        "examples"
            | "title"
            | "description"
            | "$comment"
            | "format"
            | "contentEncoding"
            | "contentMediaType"
            | "deprecated"
            | "readOnly"
            | "$anchor"
    );
    !is_note && !matches!(holds(keyword), Holds::Nothing)
}

/// Up to draft 7, what stands beside a `$ref` is ignored. True if a constraint did.
pub(super) fn drop_siblings(schema: &mut Map<String, Value>, is_root: bool) -> bool {
    let before = schema.len();
    if schema.get("$ref").is_some_and(Value::is_string) {
        schema.retain(|keyword, _| match keyword.as_str() {
            "$ref" | "$defs" | "definitions" => true,
            // Clients want it there.
            "type" => is_root,
            "const" | "dependencies" => false,
            _ => !is_constraint(keyword) || matches!(holds(keyword), Holds::Anything),
        });
    }
    schema.len() < before
}

/// Rewrites the forms of earlier drafts and of OpenAPI 3.0. True if there was a tuple.
pub(super) fn modernize(schema: &mut Map<String, Value>, is_root: bool) -> bool {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = schema.get(exclusive).and_then(boolean) {
            schema.shift_remove(exclusive);
            if is_exclusive {
                rename(schema, bound, exclusive);
            }
        }
    }
    for dynamic in ["$dynamicRef", "$recursiveRef"] {
        rename(schema, dynamic, "$ref");
    }
    if schema.get("nullable") == Some(&Value::Bool(true)) {
        allow_null(schema, is_root);
    }
    if let Some(Value::Object(dependencies)) = schema.shift_remove("dependencies") {
        for (name, needs) in dependencies {
            let needs = if needs.is_array() { json!({"required": needs}) } else { needs };
            if let Value::Array(all) = schema.entry("allOf").or_insert(json!([])) {
                all.push(json!({"anyOf": [{"not": {"type": "object", "required": [name]}}, needs]}));
            }
        }
    }
    let is_tuple = schema.get("items").and_then(Value::as_array).is_some_and(|items| !items.is_empty());
    if is_tuple {
        rename(schema, "items", "prefixItems");
        rename(schema, "additionalItems", "items");
    }
    is_tuple
}

/// A subschema that accepts more can make the schema around it accept less, which must not happen.
pub(super) fn allow_for_loosened(schema: &mut Map<String, Value>, keyword: &str) {
    // What the subschema no longer declares would count as unevaluated.
    if matches!(keyword, "$ref" | "allOf" | "anyOf" | "oneOf" | "if" | "then" | "else" | "dependentSchemas") {
        schema.retain(|keyword, _| !matches!(keyword.as_str(), "unevaluatedProperties" | "unevaluatedItems"));
    }
    let leaving: &[&str] = match keyword {
        "not" => &["not"],
        "if" => &["if", "then", "else"],
        "contains" => &["maxContains"],
        "oneOf" if schema.contains_key("anyOf") => &["oneOf"],
        "oneOf" => return rename(schema, "oneOf", "anyOf"),
        "properties" if !schema.contains_key(keyword) => &["additionalProperties", "unevaluatedProperties"],
        _ => &[],
    };
    schema.retain(|keyword, _| !leaving.contains(&keyword.as_str()));
}

/// Adds a sentence to its description.
pub(crate) fn remark(schema: &mut Map<String, Value>, sentence: &str) {
    let earlier = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let text = format!("{earlier}\n{sentence}").trim_start().to_owned();
    schema.insert("description".into(), text.into());
}

pub(super) fn is_anchor(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
}

fn rename(schema: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = schema.shift_remove(from) {
        schema.insert(to.into(), value);
    }
}

fn allow_null(schema: &mut Map<String, Value>, is_root: bool) {
    // The root is an object, and an alternative there would hide its required arguments from models.
    if !is_root {
        let others = ["$ref", "allOf", "oneOf", "const"].map(|keyword| schema.shift_remove_entry(keyword));
        let (others, only_null) = (Map::from_iter(others.into_iter().flatten()), json!({"type": "null"}));
        let either = (!others.is_empty()).then(|| json!([others, only_null]));
        if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
            alternatives.push(only_null);
            schema.extend(either.map(|either| ("allOf".into(), json!([{"anyOf": either}]))));
        } else {
            schema.extend(either.map(|either| ("anyOf".into(), either)));
        }
    }
    match schema.get_mut("type") {
        Some(Value::Array(types)) => types.push("null".into()),
        Some(single) => *single = json!([single, "null"]),
        None => {}
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.push(Value::Null);
    }
}

/// Takes one that is written as a string, too.
fn number(value: &mut Value) -> Option<f64> {
    if let Some(Ok(number)) = value.as_str().map(|text| text.trim().parse()) {
        *value = Value::Number(number);
    }
    value.as_f64()
}

/// Takes one that is written as a string, too.
fn boolean(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.trim().parse().ok())
}

fn without_repeats(values: &mut Vec<Value>) -> &[Value] {
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.to_string()));
    values
}

fn mend_names(value: &mut Value) -> bool {
    let Value::Array(names) = value else { return false };
    names.retain(Value::is_string);
    without_repeats(names);
    true
}

fn mend_type(value: &mut Value) -> bool {
    let standard = |word: &Value| {
        let word = if word.is_null() { "null".into() } else { word.as_str()?.to_lowercase() };
        let known = TYPES.iter().find(|(name, others)| *name == word || others.contains(&word.as_str()));
        known.map(|(name, _)| Value::from(*name))
    };
    let mended = match &*value {
        Value::Array(words) if !words.is_empty() => {
            let names: Option<Vec<_>> = words.iter().map(standard).collect();
            names.map(|mut names| without_repeats(&mut names).into())
        }
        word => standard(word),
    };
    mended.map(|mended| *value = mended).is_some()
}
