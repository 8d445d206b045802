//! JSONPath (RFC 9535) and a choice of fields.

use std::sync::LazyLock;

use protocol::json::outside_strings;
use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

/// Bound (Stored results): The `path` of a request to read a result.
const MAX_PATH_BYTES: usize = 500;
const MAX_COMMAS: usize = 3;
const MAX_FILTERS: usize = 2;
const MAX_NESTING: usize = 6;
/// Bound (Stored results): The `fields` of a request to read a result.
const MAX_FIELDS_BYTES: usize = 1000;
const MAX_VALUES: usize = 3_000_000;
const MAX_SELECTED_BYTES: usize = 64 * 1024 * 1024;
/// A double holds any number with this many.
const EXACT_DIGITS: usize = 15;
/// Begins a string that stands for a number which a double would change.
const NUMBER_MARK: &str = "\u{10fffd}#";

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"'(\\.|[^'\\])*'|"(\\.|[^"\\])*""#).expect("the literal is a pattern"));

#[derive(Debug, thiserror::Error)]
pub(super) enum SelectError {
    #[error("the limits are {MAX_PATH_BYTES} bytes for `path` and {MAX_FIELDS_BYTES} for `fields`")]
    TooLong,
    #[error(
        "`path` may have one `$`, one `..`, {MAX_COMMAS} commas, {MAX_FILTERS} filters and {MAX_NESTING} levels of brackets"
    )]
    TooComplex,
    #[error("a number in `path` has more digits than a filter can compare; find it with `grep`")]
    InexactNumber,
    #[error(
        "`path` is not a JSONPath ({0}), such as $.items[?@.state=='open'].id; for `match` and `search`, use `grep`"
    )]
    NotAPath(#[from] serde_json_path::ParseError),
    #[error("the result has no such `part`")]
    NoSuchPart,
    #[error("it has over {MAX_VALUES} values, too many to select from; use `grep` or `offset`")]
    TooManyValues,
    #[error("this part is not JSON ({0}); use `grep`, `offset` or another `part`")]
    NotJson(#[from] serde_json::Error),
    #[error("the top level has none of these `fields`; add a `path` such as $.items[*]")]
    NoSuchFields,
    #[error("what it selects is over the limit of {MAX_SELECTED_BYTES} bytes")]
    TooMuchSelected,
}

pub(super) struct Selection {
    path: Option<JsonPath>,
    has_filter: bool,
    fields: Vec<String>,
}

impl Selection {
    /// Neither parsing nor evaluating can be interrupted, so whatever could multiply their work is refused.
    pub fn new(path: Option<&str>, fields: Vec<String>) -> Result<Self, SelectError> {
        let text = path.unwrap_or("$");
        if text.len() > MAX_PATH_BYTES
            || fields.iter().map(|field| field.len() + 1).sum::<usize>() > MAX_FIELDS_BYTES
        {
            return Err(SelectError::TooLong);
        }
        let unquoted = QUOTED.replace_all(text, "''");
        let count = |part| unquoted.matches(part).count();
        let depths = unquoted.bytes().scan(0_usize, |depth, byte| {
            *depth = (*depth + usize::from(b"([".contains(&byte)))
                .saturating_sub(usize::from(b")]".contains(&byte)));
            Some(*depth)
        });
        if count("..") > 1
            || count("$") > 1
            || count(",") > MAX_COMMAS
            || count("?") > MAX_FILTERS
            || depths.max() > Some(MAX_NESTING)
        {
            return Err(SelectError::TooComplex);
        }
        if unquoted
            .split(|letter: char| !letter.is_ascii_alphanumeric() && !"-+.".contains(letter))
            .any(is_inexact)
        {
            return Err(SelectError::InexactNumber);
        }
        Ok(Self { path: path.map(JsonPath::parse).transpose()?, has_filter: count("?") > 0, fields })
    }

    /// A path gives the array of its matches. Several JSON values in a row are read as one array.
    pub fn apply(&self, text: &str) -> Result<String, SelectError> {
        let (marked, values) = mark_inexact_numbers(text);
        if values > MAX_VALUES {
            return Err(SelectError::TooManyValues);
        }
        let mut parsed: Vec<Value> =
            serde_json::Deserializer::from_str(&marked).into_iter().collect::<Result<_, _>>()?;
        let root = if parsed.len() == 1 { parsed.remove(0) } else { Value::Array(parsed) };
        let Some(path) = &self.path else {
            let projected = Some(self.project(&root).to_string()).filter(|json| json != "{}");
            return projected.map(|json| unmark(&json)).ok_or(SelectError::NoSuchFields);
        };
        let mut selected = String::from("[");
        // A filter would pass over a marked number, so it runs on a copy with doubles, which tells the places.
        let nodes = match self.has_filter && marked.len() > text.len() {
            true => {
                let copy = with_doubles(&root);
                path.query_located(&copy)
                    .locations()
                    .filter_map(|place| root.pointer(&place.to_json_pointer()))
                    .collect()
            }
            false => path.query(&root).all(),
        };
        for node in nodes {
            selected.push_str(if selected.len() > 1 { "," } else { "" });
            selected +=
                &if self.fields.is_empty() { node.to_string() } else { self.project(node).to_string() };
            if selected.len() > MAX_SELECTED_BYTES {
                return Err(SelectError::TooMuchSelected);
            }
        }
        Ok(unmark(&(selected + "]")))
    }

    /// Of an object, or of each object in an array. A field may be nested, as in `user.name`.
    fn project(&self, value: &Value) -> Value {
        let find = |field: &str| {
            value.get(field).or_else(|| field.split('.').try_fold(value, |inner, key| inner.get(key)))
        };
        match value {
            Value::Array(items) => items.iter().map(|item| self.project(item)).collect(),
            Value::Object(_) => {
                self.fields.iter().filter_map(|field| Some((field, find(field)?.clone()))).collect()
            }
            other => other.clone(),
        }
    }
}

/// Also counts the values, roughly.
fn mark_inexact_numbers(json: &str) -> (String, usize) {
    let mut values = 0;
    let marked = outside_strings(json, |between, out| {
        let is_separator = |character: char| character.is_ascii_whitespace() || ",:[]{}".contains(character);
        for piece in between.split_inclusive(is_separator) {
            let token = piece.trim_end_matches(is_separator);
            values += usize::from(piece.ends_with([',', '[', '{']));
            if is_inexact(token) {
                out.extend(["\"", NUMBER_MARK, token, "\"", &piece[token.len()..]])
            } else {
                out.push_str(piece)
            }
        }
    });
    (marked, values)
}

/// Whether it is a number that would not be written back with the same digits.
fn is_inexact(token: &str) -> bool {
    let digits = |number: &str| -> String {
        let significand = number.split(['e', 'E']).next().unwrap_or_default();
        significand.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let is_short = token.len() <= EXACT_DIGITS && !token.contains(['e', 'E']);
    !is_short
        && token.parse::<i64>().is_err()
        && token.parse::<u64>().is_err()
        && token.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && token.parse::<f64>().is_ok_and(|double| digits(&format!("{double:e}")) != digits(token))
}

fn with_doubles(value: &Value) -> Value {
    match value {
        Value::String(text)
            if let Some(Ok(double)) = text.strip_prefix(NUMBER_MARK).map(str::parse::<f64>) =>
        {
            double.clamp(f64::MIN, f64::MAX).into()
        }
        Value::Array(items) => items.iter().map(with_doubles).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key, with_doubles(member))).collect(),
        other => other.clone(),
    }
}

fn unmark(json: &str) -> String {
    let opening = format!("\"{NUMBER_MARK}");
    let mut pieces = json.split(&opening);
    pieces
        .next()
        .into_iter()
        .map(str::to_owned)
        .chain(pieces.map(|piece| piece.replacen('"', "", 1)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_keeps_every_digit() {
        let text = r#"{"items":[{"id":123456789012345678901,"n":1,"user":{"name":"a"}},{"id":2,"n":2}]}"#;
        for (path, fields, expected) in [
            ("$.items[?@.n==1].id", &[][..], "[123456789012345678901]"),
            ("$.items[?@.id>2].n", &[], "[1]"),
            ("$.items[*]", &["n", "user.name"], r#"[{"n":1,"user.name":"a"},{"n":2}]"#),
        ] {
            let selection =
                Selection::new(Some(path), fields.iter().map(|field| field.to_string()).collect());
            assert_eq!(selection.unwrap().apply(text).unwrap(), expected);
        }
    }

    #[test]
    fn a_path_that_could_multiply_the_work_is_refused() {
        assert!(matches!(Selection::new(Some("$..*..*"), Vec::new()), Err(SelectError::TooComplex)));
        assert!(Selection::new(Some("$['..']['..']"), Vec::new()).is_ok());
    }
}
