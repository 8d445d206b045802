//! A document's text to its value. One value that its format forbids costs only that value.

use std::borrow::Cow;
use std::sync::LazyLock;

use model::Untyped;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::{Flaw, MAX_DOCUMENT_BYTES};

/// Stops an alias bomb early. A scalar is one event, and a list or a map two.
///
/// Bound (REST APIs): Parser events under a document's YAML anchors, with aliases expanded.
const MAX_ANCHORED_EVENTS: usize = 200_000;
/// YAML is read again after each line that is mended, within both of these.
const MAX_MENDED_LINES: usize = 200;
const MAX_REREAD_BYTES: usize = 2 * MAX_DOCUMENT_BYTES;

/// Reads JSON or YAML. Keys are sorted, so that their order in the file changes nothing.
pub(crate) fn parse_text(text: &str) -> Result<Value, Flaw> {
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(Flaw::at("", format_args!("it is larger than the limit of {MAX_DOCUMENT_BYTES} bytes")));
    }
    let text = text.trim_start_matches('\u{feff}');
    let is_json = ["{", "//", "/*"].iter().any(|start| text.trim_start().starts_with(start));
    let mut root = if is_json { parse_json(text) } else { parse_yaml(text) }?;
    root.sort_all_objects();
    Ok(root)
}

fn parse_json(text: &str) -> Result<Value, Flaw> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&mend_json(text))).or_else(|error| {
        // YAML may start with a brace too.
        read_yaml(text).map_err(|_| Flaw::at("", format_args!("it is not JSON: {error}")))
    })
}

fn pattern(literal: &str) -> Regex {
    Regex::new(literal).expect("the literal is a pattern")
}

/// Python writes `Infinity` and `NaN`, JavaScript half of a surrogate pair, and people comments and last commas.
fn mend_json(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let comment = r"//[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/";
        pattern(&format!(
            r#"(?s)"(?:[^"\\]|\\.)*"|{comment}|,(?:\s|//[^\n]*\n)*[\]}}]|[-+]?Infinity|NaN|-?[0-9][-+.eE0-9]*"#
        ))
    });
    TOKEN.replace_all(text, |token: &Captures<'_>| {
        let token = &token[0];
        // Later errors keep their lines.
        let line_breaks = || token.matches('\n').collect::<String>();
        match token.as_bytes()[0] {
            b'"' => mend_string(token).into_owned(),
            b'/' => line_breaks() + " ",
            b',' => line_breaks() + &token[token.len() - 1..],
            _ if token.parse().is_ok_and(|number: f64| !number.is_finite()) => "null".into(),
            _ => token.into(),
        }
    })
}

fn mend_string(string: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let (high, low) = (r"\\u[dD][89abAB][[:xdigit:]]{2}", r"\\u[dD][c-fC-F][[:xdigit:]]{2}");
        pattern(&format!(r#"{high}{low}|({high}|{low})|\\u[[:xdigit:]]{{4}}|\\["\\/bfnrt]|([\\\x00-\x1f])"#))
    });
    ESCAPE.replace_all(string, |escape: &Captures<'_>| match (escape.get(1), escape.get(2)) {
        (Some(_half_of_a_pair), _) => char::REPLACEMENT_CHARACTER.into(),
        (_, Some(unescaped)) => format!("\\u{:04x}", unescaped.as_str().as_bytes()[0]),
        _ => escape[0].to_owned(),
    })
}

fn read_yaml(text: &str) -> Result<Value, Box<serde_saphyr::Error>> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        strict_indentation: false,
        with_snippet: false,
        null_as_string: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_depth: 128, max_recorded_anchor_events: MAX_ANCHORED_EVENTS, enforce_alias_anchor_ratio: false },
    };
    Ok(serde_saphyr::from_str_with_options(text, options).map(|Untyped(root)| root)?)
}

fn parse_yaml(text: &str) -> Result<Value, Flaw> {
    static UNPRINTABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[\p{Cc}\u{fffe}\u{ffff}--[\t\r\n\u{85}]]"));
    let mut error = match read_yaml(text) {
        Ok(root) => return Ok(root),
        Err(error) => error,
    };
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_MENDED_LINES.min(MAX_REREAD_BYTES / text.len().max(1)) {
        if let Some(limit) = error.budget_breach() {
            return Err(Flaw::at(
                "",
                format_args!("with its aliases expanded it is over a limit: {limit:?}"),
            ));
        }
        let mended = match UNPRINTABLE.replace_all(&text, " ") {
            Cow::Owned(printable) => Some(printable),
            Cow::Borrowed(_) => error.location().and_then(|place| mend_line(&text, place.line() as usize)),
        };
        let Some(mended) = mended else { break };
        match read_yaml(&mended) {
            Ok(root) => return Ok(root),
            Err(next) => (error, text) = (next, mended.into()),
        }
    }
    Err(Flaw::at("", format_args!("it is not usable YAML: {error}")))
}

/// Drops a tag that does not fit its value, or quotes prose and sample values such as `Note: this` and `{{id}}`.
/// The document's structure is never guessed at.
fn mend_line(text: &str, number: usize) -> Option<String> {
    static TAGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\s*(?:- +)*(?:[^\s:]+: +)?)!\S+"));
    static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(\s*(?:- +)*(?:description|summary|title|example|default|pattern|x-[\w-]+): +)([^\s|>].*?)\s*$",
        )
    });
    let mut lines: Vec<&str> = text.split('\n').collect();
    let line = lines.get_mut(number.checked_sub(1)?)?;
    let mended = match ANNOTATION.captures(line) {
        _ if TAGGED.is_match(line) => TAGGED.replace(line, "$1").into_owned(),
        Some(parts) if serde_json::from_str::<String>(&parts[2]).is_err() => {
            let unquoted = |quote| parts[2].strip_prefix(quote)?.strip_suffix(quote);
            format!("{}{}", &parts[1], Value::from(unquoted('"').or(unquoted('\'')).unwrap_or(&parts[2])))
        }
        _ => return None,
    };
    *line = &mended;
    Some(lines.join("\n"))
}
