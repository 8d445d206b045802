//! Python writes `NaN`, `Infinity` and `-Infinity` as numbers, which JSON does not have. As strings they lose nothing,
//! and every client can read them.

use std::borrow::Cow;

use protocol::json::outside_strings;
use serde_json::value::RawValue;

const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// `None` if `text` has none of them outside its strings.
pub(crate) fn quoted(text: &str) -> Option<String> {
    if !WORDS.iter().any(|word| text.contains(word)) {
        return None;
    }
    let mended = outside_strings(text, |mut rest, out| {
        while let Some(first) = rest.chars().next() {
            let word = WORDS.into_iter().find(|word| rest.starts_with(word));
            match word {
                Some(word) => out.extend(["\"", word, "\""]),
                None => out.push(first),
            }
            rest = &rest[word.map_or(first.len_utf8(), str::len)..];
        }
    });
    (mended.len() > text.len()).then_some(mended)
}

/// `text` as JSON, if it is that, or is an object or an array that only these keep from being so.
pub(crate) fn as_json(text: &str) -> Option<Cow<'_, str>> {
    match serde_json::from_str::<&RawValue>(text) {
        Ok(json) => Some(json.get().into()),
        Err(_) if !text.trim_start().starts_with(['{', '[']) => None,
        Err(_) => Some(serde_json::from_str::<&RawValue>(&quoted(text)?).ok()?.get().to_owned().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_become_strings() {
        for (text, expected) in [
            ("[NaN,Infinity, -Infinity,-1.50]\n", Some(r#"["NaN","Infinity", "-Infinity",-1.50]"#)),
            (r#"{"é \" NaN\\":NaN}"#, Some(r#"{"é \" NaN\\":"NaN"}"#)),
            (r#"["NaN"]"#, Some(r#"["NaN"]"#)),
            ("[NaNa]", None),
            ("NaN", None),
        ] {
            assert_eq!(as_json(text).as_deref(), expected, "{text}");
        }
    }
}
