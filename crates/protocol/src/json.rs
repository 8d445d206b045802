//! Reading and writing JSON without changing it.

mod layout;
mod raw_object;
mod raw_tree;
mod rewrite;
mod strict;
mod writer;

use serde_json::value::RawValue;

pub use layout::{canonical, indented};
pub use raw_object::RawObject;
pub use raw_tree::{RawNode, RawTree};
pub use rewrite::{EACH, rewrite, rewrite_string};
pub use strict::{MAX_DEPTH, parse_strict, working_bytes};
pub use writer::ObjectWriter;

/// Whether a reader that ignores case could take one key for the other. Going through upper case also
/// catches `ſ` for `s` and the Kelvin sign for `k`, as Go's decoder does.
pub fn same_but_for_case(a: &str, b: &str) -> bool {
    fn fold(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
    }
    if a.is_ascii() && b.is_ascii() {
        return a != b && a.eq_ignore_ascii_case(b);
    }
    a != b && fold(a).eq(fold(b))
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn duplicate_key<E: serde::de::Error>(key: &str) -> E {
    E::custom(format_args!("duplicate key `{}`", &key[..key.floor_char_boundary(100)]))
}

/// A string's content, and the JSON of anything else.
pub fn plain(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}

/// The items of an array that are not null.
pub fn items(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).filter(|item| *item != "null").collect())
}

/// For framings that a line break would end. In JSON it is only ever white space.
pub fn on_one_line(json: &str) -> String {
    json.replace(['\r', '\n'], " ")
}

/// The same JSON without the white space between its tokens.
pub fn compact(json: &str) -> String {
    outside_strings(json, |between, out| out.extend(between.split_ascii_whitespace()))
}

/// Copies the strings of `json` as they are, and lets `write` copy or change each stretch between them.
pub fn outside_strings(json: &str, mut write: impl FnMut(&str, &mut String)) -> String {
    let (mut out, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find('"') {
        write(&rest[..start], &mut out);
        let mut is_escaped = false;
        let is_end = |byte: u8| {
            let was_escaped = is_escaped;
            is_escaped = byte == b'\\' && !was_escaped;
            byte == b'"' && !was_escaped
        };
        let end = rest[start + 1..].bytes().position(is_end).map_or(rest.len(), |length| start + length + 2);
        out.push_str(&rest[start..end]);
        rest = &rest[end..];
    }
    write(rest, &mut out);
    out
}
