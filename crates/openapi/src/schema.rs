//! OpenAPI's schemas to one small, self-contained JSON Schema for a tool.

use std::collections::{HashMap, HashSet, VecDeque};

use model::clip;
use serde_json::{Map, Value, json};

use crate::Document;
use crate::error::ImportError;
use crate::inputs::Inputs;
use crate::keywords::{Holds, Patterns, allow_null, holds, mend};

/// Once a tool's schema is about this large, further referenced schemas are reduced to their type. The
/// nearest are taken first, and the API still checks the rest.
const BUDGET_BYTES: usize = 24 * 1024;
/// A schema this small, with no reference in it, is cheaper to repeat than to refer to.
const SMALL_BYTES: usize = 120;
/// Below this depth a reference is never written out in place, which keeps a long chain off the stack.
const MAX_INLINE_DEPTH: usize = 16;
const MAX_ARGUMENT_PROSE_BYTES: usize = 1000;
const MAX_NESTED_PROSE_BYTES: usize = 200;

/// A schema that is used once is written in place. The rest, cycles included, go in `$defs`.
pub(crate) fn self_contained(
    document: &Document,
    mut inputs: Inputs,
    patterns: &mut Patterns,
) -> Result<Value, ImportError> {
    let patch_fields = inputs.patch_fields.take();
    let root = inputs.into_schema();
    let uses = survey(document, &root)?;
    let mut converter =
        Converter { document, patterns, uses, patch_fields, shared: Vec::new(), index: HashMap::new() };
    let mut schema = converter.convert(&root, 0)?;
    let mut definitions = Map::new();
    while let Some((name, target)) = converter.shared.get(definitions.len()).cloned() {
        definitions.insert(name, converter.convert(target, 2)?);
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Ok(schema)
}

#[derive(Default)]
struct Use {
    count: usize,
    is_admitted: bool,
    is_small: bool,
}

fn survey<'a>(document: &'a Document, root: &'a Value) -> Result<HashMap<&'a str, Use>, ImportError> {
    let (mut uses, mut found) = (HashMap::<&str, Use>::new(), Vec::new());
    let mut spent = weigh(document, root, &mut found);
    let mut pending = VecDeque::from(found);
    while let Some(reference) = pending.pop_front() {
        let usage = uses.entry(reference).or_default();
        usage.count += 1;
        if usage.count == 1 {
            let mut found = Vec::new();
            let target = document.target(reference)?;
            document.resolve(target)?;
            let bytes = weigh(document, target, &mut found);
            usage.is_small = bytes <= SMALL_BYTES && found.is_empty();
            usage.is_admitted = usage.is_small || spent + bytes <= BUDGET_BYTES;
            if usage.is_admitted {
                spent += bytes;
                pending.extend(found);
            }
        }
    }
    Ok(uses)
}

/// About how many bytes a schema becomes, not counting those that it refers to, which go in `references`.
fn weigh<'a>(document: &Document, schema: &'a Value, references: &mut Vec<&'a str>) -> usize {
    references.extend(schema["$ref"].as_str());
    let weights = schema.as_object().into_iter().flatten().map(|(keyword, value)| {
        let mut inner = |schema| weigh(document, schema, references);
        keyword.len()
            + 4
            + match holds(keyword, value) {
                Holds::Schema => inner(value),
                Holds::SchemaList => value.as_array().into_iter().flatten().map(inner).sum(),
                Holds::SchemaMap => {
                    writable(document, value).map(|(name, member)| name.len() + 6 + inner(member)).sum()
                }
                Holds::Data => value
                    .as_str()
                    .map_or_else(|| value.to_string().len(), |text| text.len().min(MAX_NESTED_PROSE_BYTES)),
                Holds::Bound(bound) => bound.to_string().len(),
                Holds::Nothing => 0,
            }
    });
    weights.sum()
}

/// A field that only replies carry is no part of a request.
pub(crate) fn is_read_only(document: &Document, field: &Value) -> bool {
    [field, &field["allOf"][0]].into_iter().any(|part| {
        part["readOnly"] == true || document.resolve(part).is_ok_and(|part| part["readOnly"] == true)
    })
}

fn writable<'a>(document: &Document, fields: &'a Value) -> impl Iterator<Item = (&'a String, &'a Value)> {
    fields.as_object().into_iter().flatten().filter(|(_, field)| !is_read_only(document, field))
}

struct Converter<'a> {
    document: &'a Document,
    patterns: &'a mut Patterns,
    uses: HashMap<&'a str, Use>,
    patch_fields: Option<Vec<String>>,
    /// The entries of `$defs`, and for each reference its place among them.
    shared: Vec<(String, &'a Value)>,
    index: HashMap<&'a str, usize>,
}

impl<'a> Converter<'a> {
    fn convert(&mut self, source: &'a Value, depth: usize) -> Result<Value, ImportError> {
        let Some(keywords) = source.as_object() else {
            return Ok(if source.is_boolean() { source.clone() } else { json!({}) });
        };
        let mut schema = match source["$ref"].as_str() {
            Some(reference) => self.referenced(reference, depth)?,
            None => Map::new(),
        };
        for (keyword, value) in keywords {
            let converted = match holds(keyword, value) {
                // A schema that has lost a constraint would refuse more in these places.
                Holds::Schema if keyword == "not" && !self.stays_whole(value) => continue,
                Holds::Schema
                    if matches!(keyword.as_str(), "if" | "then" | "else")
                        && !self.stays_whole(&source["if"]) =>
                {
                    continue;
                }
                Holds::Schema => self.convert(value, depth + 1)?,
                Holds::SchemaList => value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|item| self.convert(item, depth + 1))
                    .collect::<Result<_, _>>()?,
                Holds::SchemaMap => self.fields(value, depth)?,
                Holds::Data if keyword == "description" => {
                    shortened(value.as_str().unwrap_or_default(), depth).into()
                }
                Holds::Data if keyword == "required" && depth > 0 => self.required(source),
                Holds::Data => value.clone(),
                Holds::Bound(bound) => bound,
                Holds::Nothing => continue,
            };
            if converted != json!([]) {
                schema.insert(keyword.clone(), converted);
            }
        }
        for part in schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(Value::Array(required)) = part.get_mut("required") {
                required.retain(|name| !self.declares_read_only(source, name));
            }
        }
        mend(&mut schema, source, self.patterns);
        if source["nullable"] == true || source["x-nullable"] == true {
            allow_null(&mut schema);
        }
        Ok(schema.into())
    }

    /// Whether converting it reduces no reference and drops no pattern.
    fn stays_whole(&mut self, schema: &'a Value) -> bool {
        let (mut pending, mut seen) = (vec![schema], HashSet::new());
        while let Some(schema) = pending.pop() {
            if let Some(reference) = schema["$ref"].as_str().filter(|reference| seen.insert(*reference)) {
                if !self.uses.get(reference).is_some_and(|usage| usage.is_admitted) {
                    return false;
                }
                pending.extend(self.document.target(reference).ok());
            }
            if schema["pattern"].as_str().is_some_and(|pattern| !self.patterns.compiles(pattern)) {
                return false;
            }
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                match (holds(keyword, value), value) {
                    (Holds::Schema, _) => pending.push(value),
                    (Holds::SchemaList, Value::Array(all)) => pending.extend(all),
                    (Holds::SchemaMap, Value::Object(all)) => pending.extend(all.values()),
                    _ => {}
                }
            }
        }
        true
    }

    fn fields(&mut self, fields: &'a Value, depth: usize) -> Result<Value, ImportError> {
        let mut converted = Map::new();
        for (name, field) in fields.as_object().into_iter().flatten() {
            // A parameter is an input, whatever the schema that it borrows says.
            if depth == 0 || !is_read_only(self.document, field) {
                let mut field = self.convert(field, depth + 1)?;
                if let (Value::Object(field), Some(patched)) = (&mut field, &self.patch_fields)
                    && (depth > 0 || patched.contains(name))
                {
                    allow_null(field);
                }
                converted.insert(name.clone(), field);
            }
        }
        Ok(converted.into())
    }

    fn required(&self, source: &Value) -> Value {
        let is_needed = |name: &&Value| self.patch_fields.is_none() && !self.declares_read_only(source, name);
        source["required"].as_array().into_iter().flatten().filter(is_needed).cloned().collect()
    }

    /// One part of an `allOf` may require a field that another declares.
    fn declares_read_only(&self, source: &Value, name: &Value) -> bool {
        let mut parts = source["allOf"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|part| self.document.resolve(part).ok())
            .chain([source]);
        parts.any(|part| is_read_only(self.document, &part["properties"][name.as_str().unwrap_or_default()]))
    }

    fn referenced(&mut self, reference: &'a str, depth: usize) -> Result<Map<String, Value>, ImportError> {
        let target = self.document.target(reference)?;
        let Some(usage) = self.uses.get(reference).filter(|usage| usage.is_admitted) else {
            let target = self.document.resolve(target)?;
            let kind = target.get("type").filter(|_| target["nullable"] != true);
            return Ok(kind.map(|kind| ("type".to_owned(), kind.clone())).into_iter().collect());
        };
        if (usage.is_small || (usage.count == 1 && depth < MAX_INLINE_DEPTH))
            && let Value::Object(inlined) = self.convert(target, depth + 1)?
        {
            return Ok(inlined);
        }
        let place = *self.index.entry(reference).or_insert_with(|| {
            let last = reference.rsplit(['/', '.']).next().unwrap_or_default();
            let mut name = last.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
            if name.is_empty() || self.shared.iter().any(|(taken, _)| *taken == name) {
                name = format!("{name}-{}", self.shared.len());
            }
            self.shared.push((name, target));
            self.shared.len() - 1
        });
        Ok(Map::from_iter([("$ref".to_owned(), format!("#/$defs/{}", self.shared[place].0).into())]))
    }
}

/// Cut at the end of a sentence where there is one.
fn shortened(prose: &str, depth: usize) -> String {
    let prose = prose.trim().replace("\r\n", "\n");
    let start = clip(&prose, if depth <= 1 { MAX_ARGUMENT_PROSE_BYTES } else { MAX_NESTED_PROSE_BYTES });
    match start.rfind(". ").max(start.rfind(".\n")) {
        _ if start.len() == prose.len() => prose,
        Some(end) => start[..=end].to_owned(),
        None => format!("{start}…"),
    }
}
