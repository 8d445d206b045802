//! Checking a call's arguments against its tool's input schema.

use jsonschema::{PatternOptions, Validator};
use model::clip;
use percent_encoding::percent_decode_str;
use protocol::MirroredParameter;
use protocol::json::same_but_for_case;
use serde_json::Value;

const MAX_REPORTED_ERRORS: usize = 5;
const MAX_EXPLAINED_DEPTH: usize = 6;
const REGEX_BACKTRACK_LIMIT: usize = 100_000;

pub(crate) struct InputSchema {
    root: Value,
    validator: Validator,
    has_references: bool,
    pub mirrored: Vec<MirroredParameter>,
}

impl InputSchema {
    /// References that lead outside the schema, to the network or to a file, are never followed.
    pub fn compile(json: &str) -> Result<Self, String> {
        let root: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let validator = jsonschema::options()
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(REGEX_BACKTRACK_LIMIT))
            .build(&root)
            .map_err(|error| format!("{} at {}", clip(&error.to_string(), 300), error.instance_path()))?;
        Ok(Self {
            mirrored: MirroredParameter::all_in(&root)?,
            validator,
            root,
            has_references: json.contains("Ref\"") || json.contains("$ref"),
        })
    }

    /// The error names each field and what was expected of it. It never repeats a value.
    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        self.refuse_lookalikes(&self.applicable(vec![&self.root]), arguments)?;
        if self.validator.is_valid(arguments) {
            return Ok(());
        }
        // Explaining visits every branch at every level, which on a recursive schema doubles with each.
        if self.has_references && depth(arguments) > MAX_EXPLAINED_DEPTH {
            return Err(
                "they do not match the tool's input schema, and are nested too deep to say where".into()
            );
        }
        let errors = self.validator.iter_errors(arguments).take(MAX_REPORTED_ERRORS);
        Err(errors.map(|error| explain(&error)).collect::<Vec<_>>().join("; "))
    }

    /// Some backends would read `Amount` as `amount`, which validation has not seen.
    fn refuse_lookalikes(&self, schemas: &[&Value], value: &Value) -> Result<(), String> {
        let has_keys = |value: &Value| value.is_object() || value.is_array();
        match value {
            _ if schemas.is_empty() => {}
            Value::Object(members) => {
                let declared = || schemas.iter().filter_map(|schema| schema.get("properties")?.as_object());
                for (key, member) in members {
                    if !declared().any(|properties| properties.contains_key(key))
                        && let Some(twin) =
                            declared().flat_map(|all| all.keys()).find(|name| same_but_for_case(name, key))
                    {
                        return Err(format!("`{}` differs only by case from `{twin}`", clip(key, 100)));
                    }
                    if has_keys(member) {
                        let inner = schemas.iter().flat_map(|schema| match schema["properties"].get(key) {
                            Some(declared) => vec![declared],
                            None => members_of(&schema["patternProperties"])
                                .chain([&schema["additionalProperties"]])
                                .collect(),
                        });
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

    /// What a reference points at. For one by anchor or id, that may be the root or any definition.
    fn targets(&self, reference: &str) -> Vec<&Value> {
        let pointer =
            reference.strip_prefix('#').map(|pointer| percent_decode_str(pointer).decode_utf8_lossy());
        match pointer.and_then(|pointer| self.root.pointer(&pointer)) {
            Some(target) => vec![target],
            None => ["$defs", "definitions"]
                .iter()
                .flat_map(|key| members_of(&self.root[key]))
                .chain([&self.root])
                .collect(),
        }
    }

    /// `pending`, and every schema that they apply to the same value through references and combinators.
    fn applicable<'a>(&'a self, mut pending: Vec<&'a Value>) -> Vec<&'a Value> {
        let mut found: Vec<&Value> = Vec::new();
        while let Some(schema) = pending.pop() {
            match schema {
                Value::Array(schemas) => pending.extend(schemas),
                Value::Object(keywords) if !found.iter().any(|seen| std::ptr::eq(*seen, schema)) => {
                    found.push(schema);
                    for (keyword, value) in keywords {
                        match keyword.as_str() {
                            "$ref" | "$dynamicRef" => {
                                pending.extend(self.targets(value.as_str().unwrap_or_default()))
                            }
                            "allOf" | "anyOf" | "oneOf" | "if" | "then" | "else" => pending.push(value),
                            "dependentSchemas" => pending.extend(members_of(value)),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        found
    }
}

fn members_of(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().into_iter().flat_map(|members| members.values())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn explain(error: &jsonschema::ValidationError<'_>) -> String {
    use jsonschema::error::ValidationErrorKind::{AnyOf, OneOfNotValid};

    // An optional field is often `anyOf: [T, null]`, and "matches none" would not say what T is.
    if let AnyOf { context } | OneOfNotValid { context } = error.kind() {
        let first_of_each = context.iter().filter_map(|errors| errors.first()).take(MAX_REPORTED_ERRORS);
        return clip(&first_of_each.map(explain).collect::<Vec<_>>().join(", and "), 600).to_owned();
    }
    let path = error.instance_path().as_str().trim_start_matches('/');
    let field =
        if path.is_empty() { "the arguments object".to_owned() } else { format!("`{}`", clip(path, 100)) };
    let mut message = error.masked_with(field.as_str()).to_string();
    if !path.is_empty() && !message.contains(&field) {
        message = format!("in {field}, {message}");
    }
    clip(&message, 400).to_owned()
}
