//! `pattern` and `patternProperties`, within the budget.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jsonschema::json::Node;
use jsonschema::{Keyword, ValidationError};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::SchemaError;
use super::instance::{Instance, Metered};
use crate::pattern::Compiled;

/// Makes the `pattern` keywords of one schema, which often repeats a pattern.
#[derive(Default)]
pub(super) struct PatternKeywords(Mutex<HashMap<String, Arc<Compiled>>>);

struct PatternKeyword {
    text: String,
    compiled: Arc<Compiled>,
    /// The `maxLength` beside it.
    longest: Option<u64>,
}

impl PatternKeywords {
    pub fn make(
        &self,
        schema: &Map<String, Value>,
        pattern: &Value,
    ) -> Result<Box<dyn for<'i> Keyword<'i, Metered>>, ValidationError<'static>> {
        let unusable = || ValidationError::custom(format!("{pattern} is not a usable regular expression"));
        let (text, mut known) = (pattern.as_str().ok_or_else(unusable)?.to_owned(), self.0.lock());
        let compiled = match known.get(&text) {
            Some(compiled) => compiled.clone(),
            None => Arc::new(Compiled::new(&text).map_err(|_| unusable())?),
        };
        known.insert(text.clone(), compiled.clone());
        Ok(Box::new(PatternKeyword {
            text,
            compiled,
            longest: schema.get("maxLength").and_then(Value::as_u64),
        }))
    }
}

impl<'i> Keyword<'i, Metered> for PatternKeyword {
    fn validate(&self, instance: Instance<'i>) -> Result<(), ValidationError<'i>> {
        match self.is_valid(instance) {
            true => Ok(()),
            false => Err(ValidationError::custom(format!(r#"does not match "{}""#, self.text))),
        }
    }

    /// A string that is too long fails its schema anyway, so it is not matched.
    fn is_valid(&self, instance: Instance<'i>) -> bool {
        instance.pass.skips_patterns
            || self.longest.is_some_and(|most| instance.string_length_within(0, most) == Some(false))
            || instance.as_string().is_none_or(|text| self.compiled.is_match(&text))
    }
}

/// The patterns of every `patternProperties`, wherever a reference might lead.
pub(super) fn of_keys(root: &Value) -> Result<Vec<Compiled>, SchemaError> {
    let (mut pending, mut patterns) = (vec![root], BTreeSet::new());
    while let Some(value) = pending.pop() {
        patterns.extend(value["patternProperties"].as_object().into_iter().flat_map(Map::keys));
        pending.extend(value.as_object().into_iter().flat_map(Map::values));
        pending.extend(value.as_array().into_iter().flatten());
    }
    let compile = |pattern: &String| match Compiled::new(pattern) {
        Ok(compiled) => Some(Ok(compiled)),
        // It is within a value, such as an example, or else the validator would have refused the schema.
        Err(_) if jsonschema::validator_for(&json!({"pattern": pattern})).is_err() => None,
        Err(why) => Some(Err(SchemaError::Invalid {
            problem: why.to_string().into(),
            pointer: "patternProperties".into(),
        })),
    };
    patterns.into_iter().filter_map(compile).collect()
}
