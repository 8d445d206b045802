use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Flaw;

pub const MAX_DOCUMENT_BYTES: usize = 32 * 1024 * 1024;
/// Stops an alias bomb early. A scalar is one event, and a list or a map two.
const MAX_ANCHORED_EVENTS: usize = 200_000;
const MAX_SERVER_VARIABLES: usize = 32;
const MAX_VARIABLE_LENGTH: usize = 2048;
const MAX_REFERENCE_CHAIN: usize = 256;

#[derive(Debug)]
pub struct Document {
    pub(crate) root: Value,
}

/// Reads JSON or YAML. Keys are sorted, so that their order in the file changes nothing.
pub(crate) fn parse_text(text: &str) -> Result<Value, Flaw> {
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(Flaw::at("", format_args!("it is larger than the limit of {MAX_DOCUMENT_BYTES} bytes")));
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut root: Value = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map_err(|error| Flaw::at("", format_args!("it is not JSON: {error}")))?
    } else {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            strict_indentation: false,
            with_snippet: false,
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
            non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
            budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_depth: 128, max_recorded_anchor_events: MAX_ANCHORED_EVENTS, enforce_alias_anchor_ratio: false },
        };
        serde_saphyr::from_str_with_options(text, options).map_err(|error| match error.budget_breach() {
            Some(limit) => {
                Flaw::at("", format_args!("with its aliases expanded it is over a limit: {limit:?}"))
            }
            None => Flaw::at("", format_args!("it is not usable YAML: {error}")),
        })?
    };
    root.sort_all_objects();
    Ok(root)
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, Flaw> {
        let root = parse_text(text)?;
        // An unquoted `3.1` is a number.
        let is_version =
            |key: &str, major: char| root[key].to_string().trim_start_matches('"').starts_with(major);
        if !is_version("openapi", '3') && !is_version("swagger", '2') {
            return Err(Flaw::at("/openapi", "it says neither `openapi: 3.x` nor `swagger: 2.0`"));
        }
        Ok(Self { root })
    }

    pub(crate) fn is_swagger(&self) -> bool {
        self.root.get("swagger").is_some()
    }

    /// The first `servers` entry, with its variables at their defaults. It may be relative.
    pub fn server_url(&self) -> String {
        if self.is_swagger() {
            return crate::swagger::server_url(&self.root);
        }
        let server = &self.root["servers"][0];
        let mut pieces = server["url"].as_str().unwrap_or("/").split('{');
        let mut url = pieces.next().unwrap_or_default().to_owned();
        // In one pass, so that a default which names another variable can't multiply.
        for (name, rest) in pieces.take(MAX_SERVER_VARIABLES).filter_map(|piece| piece.split_once('}')) {
            let default = &server["variables"][name]["default"];
            url.extend(
                default.as_str().map_or(default.to_string(), str::to_owned).chars().take(MAX_VARIABLE_LENGTH),
            );
            url.push_str(rest);
        }
        url
    }

    /// What one `$ref` points at.
    pub(crate) fn target(&self, reference: &str) -> Result<&Value, String> {
        let pointer = reference.strip_prefix('#').ok_or_else(|| {
            format!(
                "`{reference}` is outside the document, and is no JSON or YAML file that was read with it"
            )
        })?;
        // A whole section may itself be a reference, as `components: {schemas: {$ref: schemas.yaml}}` is.
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        let target = self.root.pointer(&pointer).or_else(|| {
            let (section, name) = pointer.split_at(pointer.rfind('/')?);
            self.root.pointer(self.root.pointer(section)?["$ref"].as_str()?.strip_prefix('#')?)?.pointer(name)
        });
        target.ok_or_else(|| format!("`{reference}` points at nothing"))
    }

    /// Follows references until a value that is not one.
    pub(crate) fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("references form a loop, or a chain of more than {MAX_REFERENCE_CHAIN}"))
    }
}
