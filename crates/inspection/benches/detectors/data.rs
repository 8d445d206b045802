//! Reading the public data.

use std::fs::{self, File};
use std::io::read_to_string;
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::Outcome;

pub struct LabelledText {
    pub text: String,
    /// Each one's label and value.
    pub spans: Vec<(String, String)>,
}

pub fn labelled_texts(folder: &Path) -> Outcome<Vec<LabelledText>> {
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let read = |line| {
        let row: Value = serde_json::from_str(line)?;
        let spans = row["spans"].as_array().into_iter().flatten();
        let spans = spans.map(|span| (string(&span["kind"]), string(&span["value"]))).collect();
        Ok(LabelledText { text: string(&row["text"]), spans })
    };
    fs::read_to_string(folder.join("personal-data/texts.jsonl"))?.lines().map(read).collect()
}

pub fn api_descriptions(folder: &Path) -> Outcome<Vec<Value>> {
    let mut paths =
        fs::read_dir(folder.join("openapi"))?.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "gz"));
    paths.sort();
    paths.iter().map(|path| parse(&read_to_string(GzDecoder::new(File::open(path)?))?)).collect()
}

fn parse(text: &str) -> Outcome<Value> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        strict_indentation: false,
        null_as_string: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, enforce_alias_anchor_ratio: false },
    };
    Ok(serde_json::from_str(text).or_else(|_| serde_saphyr::from_str_with_options(text, options))?)
}

/// Calls `visit` with each member at any depth, and the key of the object that it is in.
pub fn each_member<'v>(
    value: &'v Value,
    outer: &'v str,
    visit: &mut impl FnMut(&'v str, &'v str, &'v Value),
) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| each_member(item, outer, visit)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            visit(outer, key, member);
            each_member(member, key, visit);
        }),
        _ => {}
    }
}
