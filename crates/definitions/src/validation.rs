//! Checking a call's arguments against its tool's input schema.

mod instance;
mod patterns;

use std::collections::HashSet;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use metering::{Budget, spend};
use model::{Mistake, clip};
use protocol::json::same_but_for_case;
use protocol::{MirrorError, MirroredParameter};
use serde_json::{Map, Value};

use self::instance::{Instance, Metered, Pass};
use self::patterns::PatternKeywords;
use crate::pattern::Compiled;
use crate::schema::references::target;

const MAX_REPORTED_ERRORS: usize = 5;
/// Bound (Arguments and rules): Subschemas that apply to one value. A tool with more is skipped.
const MAX_VISITS: usize = 20_000;
/// For the patterns of keys.
const REGEX_BACKTRACK_LIMIT: usize = 100_000;
/// For all of one call's arguments.
///
/// Bound (Arguments and rules): Steps to check one call's arguments against their schema, patterns included. A step takes about a
/// nanosecond. A call that needs more is refused as `invalid_arguments`.
const MAX_STEPS: usize = 500_000_000;
/// An explanation takes this part of that again, and at most twice.
const EXPLAINING_PARTS: usize = 8;
/// Compiling takes milliseconds, and more for a large schema.
const COMPILING_STEPS: usize = 5_000_000;
const STEPS_PER_SUBSCHEMA: usize = 60;

pub struct InputSchema {
    root: Value,
    validator: Validator<Metered>,
    key_patterns: Vec<Compiled>,
    pub mirrored: Vec<MirroredParameter>,
    pub may_have_defaults: bool,
}

/// Why a schema can't check arguments.
#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Mirror(#[from] MirrorError),
    #[error("{problem} at {pointer}")]
    Invalid { problem: Box<str>, pointer: Box<str> },
    #[error("its references loop, or apply more than {MAX_VISITS} schemas to one value")]
    TooCostly,
}

/// How arguments differ from their schema. It never repeats a value.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    /// Each names a field and what was expected of it.
    #[error("{}", Vec::from_iter(.0.iter().map(|mistake| mistake.message.as_str())).join("; "))]
    Fields(Vec<Mistake>),
    #[error("they do not match the tool's input schema, and are too large or deep to say where")]
    TooLargeToExplain,
    #[error(
        "checking them against the tool's input schema takes more work than one call is allowed; send fewer or shorter values"
    )]
    TooCostly,
    #[error("`{given}` differs only by case from `{declared}`")]
    Lookalike { given: String, declared: String },
}

impl InputSchema {
    /// Of a schema that has been repaired.
    pub fn compile(json: &str) -> Result<Self, SchemaError> {
        spend(COMPILING_STEPS);
        Self::of(serde_json::from_str(json)?)
    }

    /// As the strictest clients read an output schema: `format: email` asks for an address.
    pub fn compile_with_formats(json: &str) -> Result<Self, SchemaError> {
        Self::build(serde_json::from_str(json)?, true)
    }

    pub(crate) fn of(root: Value) -> Result<Self, SchemaError> {
        Ok(Self { mirrored: MirroredParameter::all_in(&root)?, ..Self::build(root, false)? })
    }

    pub(crate) fn is_usable(root: &Value) -> bool {
        Self::build(root.clone(), false).is_ok()
    }

    /// References that lead outside the schema, to the network or to a file, are never followed.
    fn build(root: Value, checks_formats: bool) -> Result<Self, SchemaError> {
        let patterns = PatternKeywords::default();
        let options = jsonschema::options_for::<Metered>()
            .with_keyword("pattern", move |schema, pattern, _| patterns.make(schema, pattern))
            .offline()
            .should_validate_formats(checks_formats)
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(REGEX_BACKTRACK_LIMIT));
        let validator = options.build(&root).map_err(|error| SchemaError::Invalid {
            problem: clip(&error.to_string(), 300).into(),
            pointer: error.instance_path().to_string().into(),
        })?;
        let (key_patterns, may_have_defaults) = (patterns::of_keys(&root)?, has_default(&root));
        let schema = Self { mirrored: Vec::new(), may_have_defaults, validator, key_patterns, root };
        let mut referable = ["$defs", "definitions", "properties"]
            .iter()
            .flat_map(|key| members_of(&schema.root[key]))
            .chain([&schema.root]);
        if !referable.all(|part| schema.is_affordable(part)) {
            return Err(SchemaError::TooCostly);
        }
        drop(referable);
        Ok(schema)
    }

    pub(crate) fn root(&self) -> &Value {
        &self.root
    }

    pub fn check(&self, arguments: &Value) -> Result<(), Mismatch> {
        self.check_within(MAX_STEPS, arguments)
    }

    fn check_within(&self, steps: usize, arguments: &Value) -> Result<(), Mismatch> {
        let pass = |skips_patterns| Pass { key_patterns: &self.key_patterns, skips_patterns };
        let verdict = Budget::new(steps).run(|| {
            self.refuse_lookalikes(&self.applicable(vec![&self.root]), arguments)?;
            Ok(self.validator.is_valid(Instance::root(arguments, &pass(false))))
        });
        let explained = |skips_patterns: bool| {
            let explaining = || {
                let pass = pass(skips_patterns);
                let errors = self.validator.iter_errors(Instance::root(arguments, &pass));
                // Under a `not` or a `oneOf`, a skipped pattern makes errors that are none.
                let errors = errors.filter(|error| !skips_patterns || is_about_form(error));
                let mistake = |error: ValidationError<'_>| Mistake {
                    pointer: place_of(&error),
                    message: explain(&error),
                };
                Vec::from_iter(errors.take(MAX_REPORTED_ERRORS).map(mistake))
            };
            let fields = Budget::new(steps / EXPLAINING_PARTS).run(explaining).ok();
            fields.filter(|fields| !fields.is_empty()).map(Mismatch::Fields)
        };
        match verdict.ok().transpose()? {
            Some(true) => Ok(()),
            Some(false) => {
                Err(explained(false).or_else(|| explained(true)).unwrap_or(Mismatch::TooLargeToExplain))
            }
            None => Err(explained(true).unwrap_or(Mismatch::TooCostly)),
        }
    }

    /// Some backends would read `Amount` as `amount`, which validation has not seen.
    fn refuse_lookalikes(&self, schemas: &[&Value], value: &Value) -> Result<(), Mismatch> {
        let has_keys = |value: &Value| value.is_object() || value.is_array();
        match value {
            _ if schemas.is_empty() => {}
            Value::Object(members) => {
                let declared = || schemas.iter().filter_map(|schema| schema.get("properties")?.as_object());
                for (key, member) in members {
                    spend(schemas.len() * (STEPS_PER_SUBSCHEMA + key.len() / 2));
                    let is_twin = |name: &&String| {
                        spend(if name.is_ascii() && key.is_ascii() { 6 } else { 60 } + key.len() / 16);
                        same_but_for_case(name, key)
                    };
                    if !declared().any(|properties| properties.contains_key(key))
                        && let Some(twin) = declared().flat_map(|all| all.keys()).find(is_twin)
                    {
                        return Err(Mismatch::Lookalike {
                            given: clip(key, 100).into(),
                            declared: twin.clone(),
                        });
                    }
                    if has_keys(member) {
                        let inner = schemas.iter().flat_map(|schema| of_member(schema, key));
                        self.refuse_lookalikes(&self.applicable(inner.collect()), member)?;
                    }
                }
            }
            Value::Array(items) if items.iter().any(has_keys) => {
                let inner =
                    schemas.iter().flat_map(|schema| ["items", "prefixItems"].map(|key| &schema[key]));
                let inner = self.applicable(inner.collect());
                items.iter().try_for_each(|item| self.refuse_lookalikes(&inner, item))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the subschemas that `schema` applies to one value stay within the limit.
    fn is_affordable(&self, schema: &Value) -> bool {
        let mut pending = vec![schema];
        for _ in 0..MAX_VISITS {
            match pending.pop() {
                None => return true,
                Some(Value::Array(schemas)) => pending.extend(schemas),
                Some(Value::Object(keywords)) => {
                    pending.extend(self.alongside(keywords).into_iter().chain(keywords.get("not")))
                }
                Some(_) => {}
            }
            if pending.len() > MAX_VISITS {
                break;
            }
        }
        false
    }

    /// The schemas, and lists of them, that these keywords apply to the same value.
    fn alongside<'a>(&'a self, keywords: &'a Map<String, Value>) -> Vec<&'a Value> {
        let mut schemas = Vec::new();
        for (keyword, value) in keywords {
            match keyword.as_str() {
                "$ref" => schemas.extend(target(&self.root, value.as_str().unwrap_or_default())),
                "allOf" | "anyOf" | "oneOf" | "if" | "then" | "else" => schemas.push(value),
                "dependentSchemas" => schemas.extend(members_of(value)),
                _ => {}
            }
        }
        schemas
    }

    /// `pending`, and every schema that they apply to the same value through references and combinators.
    pub(crate) fn applicable<'a>(&'a self, pending: Vec<&'a Value>) -> Vec<&'a Value> {
        self.applicable_with(pending, &[])
    }

    /// As [`Self::applicable`], where a `$ref` that is a number is an index into `shared`.
    pub(crate) fn applicable_with<'a>(
        &'a self,
        mut pending: Vec<&'a Value>,
        shared: &'a [Value],
    ) -> Vec<&'a Value> {
        /// Nearly always there are only a few, for which a set would be slower.
        const FEW: usize = 16;
        let (mut found, mut later) = (Vec::<&Value>::new(), HashSet::new());
        while let Some(schema) = pending.pop() {
            spend(STEPS_PER_SUBSCHEMA / 2);
            match schema {
                Value::Array(schemas) => pending.extend(schemas),
                Value::Object(keywords)
                    if !found.iter().take(FEW).any(|seen| std::ptr::eq(*seen, schema))
                        && (found.len() < FEW || later.insert(std::ptr::from_ref(schema))) =>
                {
                    let reference = &schema["$ref"];
                    spend(
                        STEPS_PER_SUBSCHEMA
                            + keywords.len() * 4
                            + reference.as_str().map_or(0, str::len) * 10,
                    );
                    found.push(schema);
                    pending.extend(self.alongside(keywords));
                    pending.extend(reference.as_u64().and_then(|index| shared.get(index as usize)));
                }
                _ => {}
            }
        }
        found
    }
}

/// The schemas that may apply to an object's member `key`.
pub(crate) fn of_member<'a>(schema: &'a Value, key: &str) -> Vec<&'a Value> {
    match schema["properties"].get(key) {
        Some(declared) => vec![declared],
        None => members_of(&schema["patternProperties"]).chain([&schema["additionalProperties"]]).collect(),
    }
}

fn has_default(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.contains_key("default") || members.values().any(has_default),
        Value::Array(items) => items.iter().any(has_default),
        _ => false,
    }
}

fn members_of(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().into_iter().flat_map(|members| members.values())
}

/// Whether it is about a size, a type or a missing member, whatever the strings hold.
fn is_about_form(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().all(|errors| errors.first().is_some_and(is_about_form))
        }
        Kind::PropertyNames { error } => is_about_form(error),
        Kind::MaxLength { .. } | Kind::MaxItems { .. } | Kind::MaxProperties { .. } => true,
        Kind::MinLength { .. } | Kind::MinItems { .. } | Kind::MinProperties { .. } => true,
        kind => matches!(kind, Kind::Type { .. } | Kind::Required { .. } | Kind::AdditionalProperties { .. }),
    }
}

/// The JSON Pointer of the value that is wrong or missing. Of several alternatives, the one that got furthest counts.
fn place_of(error: &ValidationError<'_>) -> String {
    let path = clip(error.instance_path().as_str(), 500);
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let first_of_each = context.iter().filter_map(|errors| errors.first()).take(MAX_REPORTED_ERRORS);
            first_of_each.map(place_of).max_by_key(String::len).unwrap_or_else(|| path.into())
        }
        Kind::Required { property } => {
            format!("{path}/{}", property.as_str().unwrap_or_default().replace('~', "~0").replace('/', "~1"))
        }
        _ => path.into(),
    }
}

fn explain(error: &ValidationError<'_>) -> String {
    // An optional field is often `anyOf: [T, null]`, and "matches none" would not say what T is.
    if let Kind::AnyOf { context } | Kind::OneOfNotValid { context } = error.kind() {
        let first_of_each = context.iter().filter_map(|errors| errors.first()).take(MAX_REPORTED_ERRORS);
        return clip(&first_of_each.map(explain).collect::<Vec<_>>().join(", and "), 600).to_owned();
    }
    let path = error.instance_path().as_str().trim_start_matches('/');
    let field =
        if path.is_empty() { "the arguments object".to_owned() } else { format!("`{}`", clip(path, 100)) };
    let mut message = crate::pattern::as_written(&match error.kind() {
        Kind::Custom { message, .. } => format!("{field} {message}"),
        Kind::PropertyNames { error } if let Kind::Custom { message, .. } = error.kind() => {
            format!("{} {message}", clip(&error.instance().to_string(), 100))
        }
        _ => error.masked_with(field.as_str()).to_string(),
    });
    if !path.is_empty() && !message.contains(&field) {
        message = format!("in {field}, {message}");
    }
    clip(&message, 400).to_owned()
}

#[cfg(test)]
mod tests;
