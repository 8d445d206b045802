//! The types of what operations answer, for those who write scripts. They are neither listed nor checked.
//!
//! Each schema is kept once for a whole server, as JSON text with only its type in it. A `$ref` is `#/$defs/N`, where N
//! is an index into that list.

use std::collections::{HashMap, VecDeque};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use crate::Document;

const REFERENCE: &str = "#/$defs/";
const MAX_ENUM_VALUES: usize = 16;
/// Of one result. The nearest are taken first.
const MAX_ASSEMBLED: usize = 200;

/// The index of each schema of one document that has been kept, by its address.
#[derive(Debug, Default)]
pub(crate) struct ResultTypes(HashMap<usize, usize>);

struct Reducer<'a, 'r> {
    document: &'a Document,
    places: &'r mut HashMap<usize, usize>,
    shared: &'r mut Vec<Box<RawValue>>,
    pending: Vec<(usize, &'a Value)>,
}

impl ResultTypes {
    /// The index of the schema of the operation's first success that is JSON.
    pub fn of(
        &mut self,
        document: &Document,
        operation: &Value,
        shared: &mut Vec<Box<RawValue>>,
    ) -> Option<usize> {
        let responses = document.resolve(&operation["responses"]).ok()?.as_object()?;
        let successes = responses.iter().take(32).filter(|(status, _)| status.starts_with('2'));
        let schema = successes
            .map(|(_, response)| response)
            .chain(responses.get("default").filter(|_| responses.len() == 1))
            .find_map(|response| {
                let response = document.resolve(response).ok()?;
                let is_json = |media_type: &str| media_type.contains("json") || media_type == "*/*";
                let mut bodies = response["content"].as_object().into_iter().flatten().take(32);
                bodies
                    .find(|(media_type, _)| is_json(media_type))
                    .map_or(response, |(_, body)| body)
                    .get("schema")
            })?;
        let mut reducer = Reducer { document, places: &mut self.0, shared, pending: Vec::new() };
        let root = reducer.place_of(schema);
        while let Some((place, schema)) = reducer.pending.pop() {
            reducer.shared[place] = to_raw_value(&reducer.reduce(schema)).unwrap_or_default();
        }
        root
    }
}

impl<'a> Reducer<'a, '_> {
    fn place_of(&mut self, schema: &'a Value) -> Option<usize> {
        let schema = self.document.resolve(schema).ok()?;
        Some(*self.places.entry(std::ptr::from_ref(schema).addr()).or_insert_with(|| {
            self.pending.push((self.shared.len(), schema));
            self.shared.push(Box::default());
            self.shared.len() - 1
        }))
    }

    fn reduce(&mut self, schema: &'a Value) -> Value {
        let mut kept = Map::new();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let reduced = match (keyword.as_str(), value) {
                ("$ref", _) => json!(self.place_of(schema).map(|place| format!("{REFERENCE}{place}"))),
                ("type" | "required" | "nullable" | "const", _) => value.clone(),
                ("enum", Value::Array(values)) if values.len() <= MAX_ENUM_VALUES => value.clone(),
                ("items" | "additionalProperties", Value::Object(_)) => self.reduce(value),
                ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => {
                    parts.iter().map(|part| self.reduce(part)).collect()
                }
                ("properties", Value::Object(members)) => {
                    let answered = members.iter().filter(|(_, member)| member["writeOnly"] != true);
                    Map::from_iter(answered.map(|(name, member)| (name.clone(), self.reduce(member)))).into()
                }
                _ => continue,
            };
            kept.insert(keyword.clone(), reduced);
        }
        kept.into()
    }
}

/// The schema at `root`, with those that it refers to under `$defs`.
pub fn assemble_result(shared: &[Box<RawValue>], root: usize) -> Value {
    let (mut definitions, mut pending) = (Map::new(), VecDeque::from([root]));
    while let Some(place) = pending.pop_front().filter(|_| definitions.len() < MAX_ASSEMBLED) {
        if let Some(json) = shared.get(place).filter(|_| !definitions.contains_key(&place.to_string())) {
            let after_references = json.get().split(REFERENCE).skip(1);
            pending.extend(after_references.filter_map(|rest| rest.split('"').next()?.parse::<usize>().ok()));
            definitions.insert(place.to_string(), serde_json::from_str(json.get()).unwrap_or_default());
        }
    }
    json!({"$ref": format!("{REFERENCE}{root}"), "$defs": definitions})
}
