//! As much of a JSON Schema as it takes to make flags or a form of it. The gateway does the validating.

use serde_json::Value;

/// References can loop.
const MAX_PARTS: usize = 64;

/// A schema with all that it refers to and chooses among.
#[derive(Clone)]
pub struct Shape<'a> {
    root: &'a Value,
    /// Each with whether it always applies, and is not one choice of several.
    parts: Vec<(&'a Value, bool)>,
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self::new(root, [root])
    }

    fn new(root: &'a Value, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut parts: Vec<_> = schemas.into_iter().map(|schema| (schema, true)).collect();
        for next in 0..MAX_PARTS {
            let Some(&(schema, applies)) = parts.get(next) else { break };
            let listed = |key| schema[key].as_array().into_iter().flatten();
            let target =
                schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
            parts.extend(target.into_iter().chain(listed("allOf")).map(|part| (part, applies)));
            parts.extend(listed("anyOf").chain(listed("oneOf")).map(|part| (part, false)));
        }
        Self { root, parts }
    }

    /// Each with whether it always applies, and is not one choice of several.
    pub fn parts(&self) -> &[(&'a Value, bool)] {
        &self.parts
    }

    /// Each part's member of this name.
    pub fn each(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |(part, _)| part.get(keyword))
    }

    pub fn choices(&self) -> impl Iterator<Item = &'a Value> {
        self.each("enum").filter_map(Value::as_array).flatten().chain(self.each("const"))
    }

    /// Those of which any value will do, besides its `choices` and null.
    pub fn types(&self) -> Vec<&'a str> {
        let free = self.parts.iter().filter(|(part, _)| part["enum"].is_null() && part["const"].is_null());
        let named = free
            .filter_map(|(part, _)| part.get("type"))
            .flat_map(|kind| kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice));
        let implied = self.each("properties").map(|_| "object").chain(self.each("items").map(|_| "array"));
        let mut types: Vec<_> = named.filter_map(Value::as_str).chain(implied).collect();
        types.retain(|kind| *kind != "null");
        types.sort_unstable();
        types.dedup();
        types
    }

    pub fn takes_null(&self) -> bool {
        let mut kinds = self
            .each("type")
            .flat_map(|kind| kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice));
        kinds.any(|kind| kind == "null")
    }

    pub fn is_base64(&self) -> bool {
        self.each("contentEncoding").any(|encoding| encoding == "base64")
            || self.each("format").any(|format| format == "byte")
    }

    pub fn names(&self) -> Vec<&'a str> {
        let mut seen = std::collections::HashSet::new();
        let all =
            self.each("properties").filter_map(Value::as_object).flat_map(|properties| properties.keys());
        all.map(String::as_str).filter(|name| seen.insert(*name)).collect()
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        let lists = self
            .parts
            .iter()
            .filter(|(_, applies)| *applies)
            .filter_map(|(part, _)| part["required"].as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    pub fn property(&self, name: &str) -> Self {
        Self::new(self.root, self.each("properties").filter_map(|properties| properties.get(name)))
    }

    pub fn item(&self) -> Self {
        Self::new(self.root, self.each("items"))
    }

    /// Of a member that it does not name. Where it has `properties` and is silent on others, another is a slip.
    pub fn other_property(&self) -> Option<Self> {
        let patterned = self
            .each("patternProperties")
            .filter_map(Value::as_object)
            .flat_map(|patterns| patterns.values());
        let stated: Vec<_> = self.each("additionalProperties").chain(patterned).collect();
        let may_have_members =
            self.types().contains(&"object") || (self.types().is_empty() && self.choices().next().is_none());
        let is_open = if stated.is_empty() {
            self.each("properties").next().is_none()
        } else {
            stated.iter().any(|schema| **schema != false)
        };
        (may_have_members && is_open).then(|| Self::new(self.root, stated))
    }
}
