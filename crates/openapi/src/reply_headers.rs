//! The headers that an operation's responses declare.

use serde_json::Value;

use crate::Document;

/// Bound (REST APIs): Declared reply headers of one operation that are passed on. Paging headers pass in any case.
const MAX_HEADERS: usize = 64;
const MAX_NAME_BYTES: usize = 128;
/// References let every operation share one long list.
const MAX_ENTRIES: usize = 256;

/// In lower case, and without those in which the API takes a key.
pub(crate) fn declared(document: &Document, operation: &Value) -> Vec<String> {
    let members = |value| members(document, value);
    let responses =
        members(&operation["responses"]).filter_map(|(_, response)| document.resolve(response).ok());
    let mut names = Vec::new();
    for (name, _) in responses.flat_map(|response| members(&response["headers"])).take(MAX_ENTRIES) {
        if name.len() <= MAX_NAME_BYTES && !names.contains(&name.to_ascii_lowercase()) {
            names.push(name.to_ascii_lowercase());
        }
    }
    names.truncate(MAX_HEADERS);
    let schemes = [&document.root["components"]["securitySchemes"], &document.root["securityDefinitions"]];
    for (_, scheme) in schemes.into_iter().flat_map(members) {
        if let Some(key) = document.resolve(scheme).ok().and_then(|scheme| scheme["name"].as_str()) {
            names.retain(|name| !name.eq_ignore_ascii_case(key));
        }
    }
    names
}

fn members<'a>(document: &'a Document, value: &'a Value) -> impl Iterator<Item = (&'a String, &'a Value)> {
    document.resolve(value).ok().and_then(Value::as_object).into_iter().flatten().take(MAX_ENTRIES)
}
