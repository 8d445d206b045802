//! OpenAPI's schemas to self-contained JSON Schema 2020-12.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::Document;

/// Below this depth a reference is never written out in place, which keeps a long chain off the stack.
const MAX_INLINE_DEPTH: usize = 16;

/// What a keyword's value is.
enum Holds {
    Schema,
    SchemaList,
    SchemaMap,
    /// Data that a model or a validator can use.
    Data,
    /// Nothing of use to either, such as `xml` or an extension.
    Nothing,
}

fn holds(keyword: &str, value: &Value) -> Holds {
    match keyword {
        "items"
        | "additionalProperties"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contains"
        | "propertyNames"
        | "unevaluatedProperties"
        | "unevaluatedItems"
            if value.is_object() || value.is_boolean() =>
        {
            Holds::Schema
        }
        "allOf" | "anyOf" | "oneOf" | "prefixItems" if value.is_array() => Holds::SchemaList,
        "properties" | "patternProperties" | "dependentSchemas" if value.is_object() => Holds::SchemaMap,
        "required" | "enum" if value.is_array() => Holds::Data,
        "description" | "title" | "format" | "pattern" if value.is_string() => Holds::Data,
        "type" | "const" | "default" | "deprecated" | "minimum" | "maximum" | "exclusiveMinimum"
        | "exclusiveMaximum" | "multipleOf" | "minLength" | "maxLength" | "minItems" | "maxItems"
        | "uniqueItems" | "minProperties" | "maxProperties" | "minContains" | "maxContains"
        | "dependentRequired" | "contentEncoding" | "contentMediaType" => Holds::Data,
        _ => Holds::Nothing,
    }
}

/// A schema that is used once is written in place. The rest, cycles included, go in `$defs`.
pub(crate) fn self_contained(document: &Document, root: &Value) -> Result<Value, String> {
    let mut converter =
        Converter { document, uses: count_uses(document, root)?, shared: Vec::new(), index: HashMap::new() };
    let mut schema = converter.convert(root, 0)?;
    let mut definitions = Map::new();
    while let Some((name, target)) = converter.shared.get(definitions.len()).cloned() {
        definitions.insert(name, converter.convert(target, 0)?);
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Ok(schema)
}

fn count_uses<'a>(document: &'a Document, root: &'a Value) -> Result<HashMap<&'a str, usize>, String> {
    let mut uses = HashMap::new();
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        if let Some(reference) = schema["$ref"].as_str() {
            let count = uses.entry(reference).or_insert(0);
            *count += 1;
            if *count == 1 {
                pending.push(document.target(reference)?);
            }
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match holds(keyword, value) {
                Holds::Schema => pending.push(value),
                Holds::SchemaList => pending.extend(value.as_array().into_iter().flatten()),
                Holds::SchemaMap => pending.extend(value.as_object().into_iter().flat_map(Map::values)),
                Holds::Data | Holds::Nothing => {}
            }
        }
    }
    Ok(uses)
}

struct Converter<'a> {
    document: &'a Document,
    uses: HashMap<&'a str, usize>,
    /// The entries of `$defs`, and for each reference its place among them.
    shared: Vec<(String, &'a Value)>,
    index: HashMap<&'a str, usize>,
}

impl<'a> Converter<'a> {
    fn convert(&mut self, source: &'a Value, depth: usize) -> Result<Value, String> {
        let Some(keywords) = source.as_object() else {
            return Ok(if source.is_boolean() { source.clone() } else { json!({}) });
        };
        let mut schema = match source["$ref"].as_str() {
            Some(reference) => self.referenced(reference, depth)?,
            None => Map::new(),
        };
        for (keyword, value) in keywords {
            let converted = match holds(keyword, value) {
                Holds::Schema => self.convert(value, depth + 1)?,
                Holds::SchemaList => {
                    let items = value.as_array().into_iter().flatten();
                    items.map(|item| self.convert(item, depth + 1)).collect::<Result<_, _>>()?
                }
                Holds::SchemaMap => {
                    let members = value.as_object().into_iter().flatten();
                    let converted =
                        members.map(|(name, member)| Ok((name.clone(), self.convert(member, depth + 1)?)));
                    converted.collect::<Result<_, String>>()?
                }
                Holds::Data => value.clone(),
                Holds::Nothing => continue,
            };
            schema.insert(keyword.clone(), converted);
        }
        modernize(&mut schema, source);
        Ok(schema.into())
    }

    fn referenced(&mut self, reference: &'a str, depth: usize) -> Result<Map<String, Value>, String> {
        let target = self.document.target(reference)?;
        if self.uses[reference] == 1
            && depth < MAX_INLINE_DEPTH
            && let Value::Object(inlined) = self.convert(target, depth + 1)?
        {
            return Ok(inlined);
        }
        let place = *self.index.entry(reference).or_insert_with(|| {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let mut name = last.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
            if self.shared.iter().any(|(taken, _)| *taken == name) {
                name = format!("{name}-{}", self.shared.len());
            }
            self.shared.push((name, target));
            self.shared.len() - 1
        });
        Ok(Map::from_iter([("$ref".to_owned(), format!("#/$defs/{}", self.shared[place].0).into())]))
    }
}

/// Respells what OpenAPI 3.0 says in its own way.
fn modernize(schema: &mut Map<String, Value>, source: &Value) {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = schema.get(exclusive).and_then(Value::as_bool) {
            schema.shift_remove(exclusive);
            if is_exclusive && let Some(limit) = schema.shift_remove(bound) {
                schema.insert(exclusive.into(), limit);
            }
        }
    }
    if source["nullable"] == true {
        if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_string()) {
            *kind = json!([kind, "null"]);
        }
        if let Some(values) = schema.get_mut("enum").and_then(Value::as_array_mut)
            && !values.contains(&Value::Null)
        {
            values.push(Value::Null);
        }
    }
    // A field that only replies carry is not required of a request.
    if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
        required
            .retain(|name| name.as_str().is_some_and(|name| source["properties"][name]["readOnly"] != true));
    }
}
