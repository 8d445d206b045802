//! A small `structuredContent` that the tool's `outputSchema` still accepts, since clients refuse a reply without one.

use model::clip;
use protocol::json::{RawObject, quote};
use serde_json::value::RawValue;

use crate::arguments::InputSchema;

const ALL: usize = usize::MAX;
/// Below this, a value is kept whole or not at all. Each level reads its text once more.
const MAX_DEPTH: usize = 12;
/// From the most useful, to those that suit a `minItems` or a pattern.
const TRIALS: [Limits; 7] = [
    Limits { items: 3, keys: ALL, text: 400 },
    Limits { items: 3, keys: 30, text: 400 },
    Limits { items: 1, keys: ALL, text: 100 },
    Limits { items: 3, keys: ALL, text: ALL },
    Limits { items: 0, keys: ALL, text: 40 },
    Limits { items: 20, keys: ALL, text: 100 },
    Limits { items: ALL, keys: ALL, text: 40 },
];

#[derive(Clone, Copy)]
struct Limits {
    items: usize,
    keys: usize,
    text: usize,
}

pub(super) fn shrink(json: &str, schema: &str, max_bytes: usize) -> Option<String> {
    if json.len() <= max_bytes {
        return Some(json.to_owned());
    }
    let schema = InputSchema::compile(schema).ok()?;
    TRIALS.into_iter().find_map(|limits| {
        let mut small = String::new();
        limits.write(json, MAX_DEPTH, max_bytes, &mut small)?;
        schema.accepts(&serde_json::from_str(&small).ok()?).then_some(small)
    })
}

impl Limits {
    /// `None` as soon as it is too large.
    fn write(self, json: &str, depth: usize, max_bytes: usize, small: &mut String) -> Option<()> {
        match json.as_bytes().first().filter(|_| depth > 0) {
            Some(b'[') => {
                small.push('[');
                for (index, item) in serde_json::from_str::<Vec<&RawValue>>(json)
                    .ok()?
                    .into_iter()
                    .take(self.items)
                    .enumerate()
                {
                    small.push_str(if index == 0 { "" } else { "," });
                    self.write(item.get(), depth - 1, max_bytes, small)?;
                }
                small.push(']');
            }
            Some(b'{') => {
                small.push('{');
                for (index, (key, member)) in RawObject::parse(json).ok()?.iter().take(self.keys).enumerate()
                {
                    small.extend([if index == 0 { "" } else { "," }, &quote(key), ":"]);
                    self.write(member, depth - 1, max_bytes, small)?;
                }
                small.push('}');
            }
            Some(b'"') if json.len() > self.text => {
                small.push_str(&quote(&self.cut(&serde_json::from_str::<String>(json).ok()?)))
            }
            _ if json.len() > max_bytes => return None,
            _ => small.push_str(json),
        }
        (small.len() <= max_bytes).then_some(())
    }

    /// One long word may be base64 or a URL, which a client checks, so it gets no mark.
    fn cut(self, text: &str) -> String {
        let start = clip(text, self.text);
        [start, if start.len() < text.len() && start.contains(char::is_whitespace) { "…" } else { "" }]
            .concat()
    }
}
