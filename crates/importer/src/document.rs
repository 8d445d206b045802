//! A client's file as a value, whether it is JSON with comments or TOML.

use std::path::Path;

use serde_json::Value;

use crate::ImportError;

/// Bound (Administration): A file that `toolgate import` reads.
const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;

pub(crate) fn read(path: &Path) -> Result<Value, ImportError> {
    let text = config::read_text(path, MAX_FILE_BYTES)?;
    let is_toml = match path.extension().and_then(|ending| ending.to_str()) {
        Some("toml") => true,
        Some("json" | "jsonc") => false,
        _ => !text.trim_start().starts_with(['{', '/']) && text.contains("mcp_servers"),
    };
    let syntax = |format, line, message: &str| {
        // A parser quotes what it could not read.
        let problem = message.split(['`', '\'', '"']).next().unwrap_or_default();
        let problem = problem.trim_end().trim_end_matches(", expected").to_lowercase();
        ImportError::Syntax { path: path.into(), line, format, problem }
    };
    if is_toml {
        return toml::from_str(&text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            syntax("TOML", before.matches('\n').count() + 1, error.message())
        });
    }
    // With JSON5's escapes, `C:\Users` would lose its backslash without a word.
    let options = jsonc_parser::ParseOptions { allow_extended_string_escapes: false, ..Default::default() };
    jsonc_parser::parse_to_serde_value(&text, &options)
        .map_err(|error| syntax("JSON", error.line_display(), &error.kind().to_string()))
}

/// The value at a path such as `mcp.servers`, which settings files also write as one key.
pub(crate) fn get<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    let nested = || path.split('.').try_fold(document, |value, key| value.get(key));
    document.get(path).or_else(nested).filter(|value| !value.is_null())
}

/// A string, or a number or boolean that stands for one.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.contains('\0')),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A list of strings, or one string alone.
pub(crate) fn strings(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(scalar).collect(),
        Value::String(_) => Some(vec![scalar(value)?]),
        _ => None,
    }
}

pub(crate) fn switch(value: &Value) -> Option<bool> {
    match scalar(value)?.trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}
