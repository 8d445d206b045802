//! The defaults that a document declares for an operation's arguments, which rules must see.
//!
//! A tool's own schema is cut to a size that models can afford, and so may lack some. An outline is a schema with
//! only the defaults, their types, and the keywords that lead to them. Each `$ref` in it is an index into one list
//! that the tools of a server share, so a large graph of schemas is kept once.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::Document;
use crate::inputs::Inputs;
use crate::keywords::{Holds, holds};
use crate::schema::is_read_only;

/// What is known of one document's references.
#[derive(Debug, Default)]
pub(crate) struct Outlines {
    seen: HashSet<String>,
    /// For each that leads to a default, its place in the shared list.
    places: HashMap<String, usize>,
}

impl Outlines {
    /// `None` if no argument has a default anywhere within it.
    pub fn of(&mut self, document: &Document, inputs: &Inputs, shared: &mut Vec<Value>) -> Option<Value> {
        let mut references = Vec::new();
        of_inputs(document, inputs, &mut |reference| {
            references.push(reference.to_owned());
            None
        });
        self.share(document, references, shared);
        of_inputs(document, inputs, &mut |reference| self.places.get(reference).copied())
    }

    /// Outlines each schema that can be reached from `pending` and that leads to a default.
    fn share(&mut self, document: &Document, mut pending: Vec<String>, shared: &mut Vec<Value>) {
        let target = |reference: &str| document.target(reference).unwrap_or(&Value::Null);
        let (mut referrers, mut with_default) = (HashMap::<String, Vec<String>>::new(), Vec::new());
        while let Some(reference) = pending.pop() {
            if self.seen.insert(reference.clone()) {
                let own = outline(document, target(&reference), &mut |inner| {
                    referrers.entry(inner.to_owned()).or_default().push(reference.clone());
                    pending.push(inner.to_owned());
                    self.places.get(inner).copied()
                });
                with_default.extend(own.map(|_| reference));
            }
        }
        let mut added = Vec::new();
        while let Some(reference) = with_default.pop() {
            if !self.places.contains_key(&reference) {
                with_default.extend(referrers.remove(&reference).unwrap_or_default());
                self.places.insert(reference.clone(), shared.len() + added.len());
                added.push(reference);
            }
        }
        let mut place_of = |reference: &str| self.places.get(reference).copied();
        shared.extend(
            added.iter().map(|one| outline(document, target(one), &mut place_of).unwrap_or_default()),
        );
    }
}

type PlaceOf<'a> = dyn FnMut(&str) -> Option<usize> + 'a;

fn of_inputs(document: &Document, inputs: &Inputs, place_of: &mut PlaceOf<'_>) -> Option<Value> {
    let properties = members(document, inputs.properties.iter(), place_of);
    let others = inputs.others.as_ref().and_then(|others| outline(document, others, place_of));
    (properties.is_some() || others.is_some() || !inputs.defaults.is_empty()).then(
        || json!({"properties": properties, "additionalProperties": others, "default": inputs.defaults}),
    )
}

fn outline(document: &Document, schema: &Value, place_of: &mut PlaceOf<'_>) -> Option<Value> {
    let mut kept = Map::new();
    for (keyword, value) in schema.as_object()? {
        let part = match (keyword.as_str(), value) {
            ("default", _) => Some(value.clone()).filter(|default| !default.is_null()),
            ("$ref", Value::String(reference)) => place_of(reference).map(Value::from),
            _ => match holds(keyword, value) {
                Holds::Schema => outline(document, value, place_of),
                Holds::SchemaList => {
                    let all = value.as_array().into_iter().flatten();
                    let all = Vec::from_iter(all.filter_map(|one| outline(document, one, place_of)));
                    (!all.is_empty()).then(|| all.into())
                }
                Holds::SchemaMap => {
                    let all = value.as_object().into_iter().flatten();
                    members(document, all.filter(|(_, field)| !is_read_only(document, field)), place_of)
                }
                Holds::Data | Holds::Bound(_) | Holds::Nothing => None,
            },
        };
        kept.extend(part.map(|part| (keyword.clone(), part)));
    }
    if kept.contains_key("default")
        && let Some(kind) = document.resolve(schema).ok().and_then(|resolved| resolved.get("type"))
    {
        kept.insert("type".into(), kind.clone());
    }
    (!kept.is_empty()).then(|| kept.into())
}

fn members<'a>(
    document: &Document,
    schemas: impl Iterator<Item = (&'a String, &'a Value)>,
    place_of: &mut PlaceOf<'_>,
) -> Option<Value> {
    let outlines = schemas.filter_map(|(name, schema)| Some((name, outline(document, schema, place_of)?)));
    let kept = Map::from_iter(outlines.map(|(name, outline)| (name.clone(), outline)));
    (!kept.is_empty()).then(|| kept.into())
}
