//! A small `structuredContent` that the tool's `outputSchema` still accepts, since clients refuse a reply without one.

use model::clip;
use protocol::json::{ObjectWriter, RawObject, compact, outside_strings, quote};
use serde_json::value::RawValue;

use crate::arguments::InputSchema;

const ALL: usize = usize::MAX;
/// Below this, a value is kept whole or not at all. Each level reads its text once more.
const MAX_DEPTH: usize = 12;
/// How many strings are tried as the place for the notice.
const MAX_HOSTS: usize = 12;
/// From the most useful, to those that suit a `minItems` or a pattern.
const TRIALS: [Limits; 9] = [
    Limits { items: 3, keys: ALL, text: 400 },
    Limits { items: 3, keys: 30, text: 400 },
    Limits { items: 1, keys: ALL, text: 100 },
    Limits { items: 3, keys: ALL, text: ALL },
    Limits { items: 1, keys: 5, text: 40 },
    Limits { items: 0, keys: ALL, text: 40 },
    Limits { items: 20, keys: ALL, text: 100 },
    Limits { items: ALL, keys: ALL, text: 40 },
    Limits { items: 0, keys: 1, text: 0 },
];

#[derive(Clone, Copy)]
struct Limits {
    items: usize,
    keys: usize,
    text: usize,
}

/// Some clients show a model this and nothing else, so it must carry the `notice` that it is a sample.
pub(super) fn shrink(json: &str, schema: &str, notice: &str, max_bytes: usize) -> Option<String> {
    let schema = InputSchema::compile_with_formats(schema).ok()?;
    TRIALS.into_iter().find_map(|limits| {
        let mut small = String::new();
        limits.write(json, MAX_DEPTH, max_bytes, &mut small)?;
        let fits = |sample: &String| serde_json::from_str(sample).is_ok_and(|sample| schema.accepts(&sample));
        let as_member = RawObject::parse(&small).ok().map(|members| {
            ObjectWriter::new()
                .string("toolgate/result", notice)
                .copy(&members, &["toolgate/result"])
                .finish()
        });
        as_member
            .into_iter()
            .chain((0..MAX_HOSTS).filter_map(|host| within_string(&small, host, notice)))
            .find(fits)
    })
}

/// With the notice at the start of one string value, for a schema that allows no further member. `json` is compact.
fn within_string(json: &str, host: usize, notice: &str) -> Option<String> {
    // Where each stretch between strings ends, and whether the string before it was a key.
    let mut stretches = Vec::new();
    outside_strings(json, |between, written| {
        written.push_str(between);
        stretches.push((written.len(), between.starts_with(':')));
    });
    let opening_quote = stretches.windows(2).filter(|pair| !pair[1].1).nth(host)?[0].0;
    let quoted = quote(&format!("[{notice}] "));
    Some([&json[..opening_quote], &quoted[..quoted.len() - 1], &json[opening_quote + 1..]].concat())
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
            _ => small.push_str(&compact(json)),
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
