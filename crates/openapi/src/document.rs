use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Flaw;

pub const MAX_DOCUMENT_BYTES: usize = 32 * 1024 * 1024;
const MAX_SERVER_VARIABLES: usize = 32;
const MAX_VARIABLE_LENGTH: usize = 2048;
const MAX_REFERENCE_CHAIN: usize = 32;

#[derive(Debug)]
pub struct Document {
    pub(crate) root: Value,
}

impl Document {
    /// Reads JSON or YAML.
    pub fn parse(text: &str) -> Result<Self, Flaw> {
        if text.len() > MAX_DOCUMENT_BYTES {
            return Err(Flaw::at(
                "",
                format_args!("it is larger than the limit of {MAX_DOCUMENT_BYTES} bytes"),
            ));
        }
        let text = text.trim_start_matches('\u{feff}');
        let root: Value = if text.trim_start().starts_with('{') {
            serde_json::from_str(text)
                .map_err(|error| Flaw::at("", format_args!("it is not JSON: {error}")))?
        } else {
            let options = serde_saphyr::options! {
                strict_booleans: true,
                with_snippet: false,
                budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_depth: 128 },
            };
            serde_saphyr::from_str_with_options(text, options)
                .map_err(|error| Flaw::at("", format_args!("it is not YAML: {error}")))?
        };
        // An unquoted `3.1` is a number.
        if !root["openapi"].to_string().trim_start_matches('"').starts_with('3') {
            return Err(Flaw::at("/openapi", "only OpenAPI 3 is supported"));
        }
        Ok(Self { root })
    }

    /// The first `servers` entry, with its variables at their defaults. It may be relative.
    pub fn server_url(&self) -> String {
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
        let pointer =
            reference.strip_prefix('#').ok_or_else(|| format!("`{reference}` is outside the document"))?;
        let target = self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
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
