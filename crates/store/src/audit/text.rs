//! Finding text as people give it: in another case, or copied from a page that lays JSON out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crate::sql::Parameters;

/// Each is one more level in the statement. Further letters match only in the case that was given.
const MAX_FOLDED_LETTERS: usize = 40;
/// Both databases refuse a long pattern, so a longer text is looked for in pieces.
const MAX_PATTERN_LETTERS: usize = 2000;
/// No later character has a case.
const LAST_CASED: char = '\u{1e943}';

/// For a [`folded`] letter, its other cases beyond ASCII.
static OTHER_CASES: LazyLock<BTreeMap<char, Vec<char>>> = LazyLock::new(|| {
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for letter in ('\u{80}'..=LAST_CASED).filter(|letter| folded(*letter) != *letter) {
        cases.entry(folded(letter)).or_default().push(letter);
    }
    cases
});

/// In SQL, whether `column` contains `text` in any case.
///
/// `lower` is trusted only with ASCII. Any other letter becomes a choice between its cases, in a pattern.
pub(super) fn contains_in_any_case(parameters: &mut Parameters, column: &str, text: &str) -> String {
    let (letters, is_postgres) = (Vec::from_iter(text.chars().map(folded)), parameters.is_postgres);
    let mut column = format!("lower({column}{})", if is_postgres { r#" COLLATE "C""# } else { "" });
    // A few are cases of an ASCII letter, as `İ` is of `i`.
    for (letter, others) in OTHER_CASES.range(..='z').filter(|(letter, _)| letters.contains(letter)) {
        column = others.iter().fold(column, |sql, other| format!("replace({sql}, '{other}', '{letter}')"));
    }
    let other_cases = |letter: &char| OTHER_CASES.get(letter).filter(|_| !letter.is_ascii());
    if letters.iter().all(|letter| other_cases(letter).is_none()) {
        let find = if is_postgres { "strpos" } else { "instr" };
        return format!("{find}({column}, {}) > 0", parameters.text(&String::from_iter(letters)));
    }
    let pattern_of = |letter: &char| match (other_cases(letter), is_postgres) {
        (Some(others), true) => {
            format!("(?:{letter}{})", String::from_iter(others.iter().flat_map(|other| ['|', *other])))
        }
        (Some(others), false) => format!("[{letter}{}]", String::from_iter(others)),
        (None, true) if letter.is_ascii_punctuation() => format!("\\{letter}"),
        (None, false) if "*?[".contains(*letter) => format!("[{letter}]"),
        (None, _) => letter.to_string(),
    };
    let tests = letters.chunks(MAX_PATTERN_LETTERS).map(|piece| {
        let pattern = String::from_iter(piece.iter().map(pattern_of));
        match is_postgres {
            true => format!("{column} ~ {}", parameters.text(&pattern)),
            false => format!("{column} GLOB {}", parameters.text(&format!("*{pattern}*"))),
        }
    });
    format!("({})", Vec::from_iter(tests).join(" AND "))
}

/// The same for all cases of a letter, as `σ` is for `Σ` and `ς`.
fn folded(letter: char) -> char {
    single(letter.to_uppercase()).unwrap_or(letter).to_lowercase().next().unwrap_or(letter)
}

/// In SQL, whether one of `columns` is `text` in any case.
///
/// What `lower` does beyond ASCII turns on the database and its locale, so the other letters of `text` are replaced
/// one by one. Most rows fail on their length, before any of that.
pub(super) fn equals_in_any_case(parameters: &mut Parameters, columns: &[&str], text: &str) -> String {
    let cases = text.chars().filter(|letter| !letter.is_ascii()).flat_map(|letter| {
        let upper = single(letter.to_uppercase()).unwrap_or(letter);
        let lower = single(upper.to_lowercase()).unwrap_or(letter);
        [(letter, lower), (upper, lower)]
    });
    let value = parameters.text(text);
    let replacements: Vec<_> = BTreeSet::from_iter(cases.filter(|(from, to)| from != to))
        .into_iter()
        .take(MAX_FOLDED_LETTERS)
        .map(|(from, to)| [from, to].map(|letter| parameters.text(&letter.to_string())))
        .collect();
    let collation = if parameters.is_postgres { r#" COLLATE "C""# } else { "" };
    let folded = |term: &str| {
        let start = format!("lower({term}{collation})");
        replacements.iter().fold(start, |sql, [from, to]| format!("replace({sql}, {from}, {to})"))
    };
    let equals = |column: &&str| {
        format!("length({column}) = length({value}) AND {} = {}", folded(column), folded(&value))
    };
    format!("({})", Vec::from_iter(columns.iter().map(equals)).join(" OR "))
}

fn single(mut letters: impl Iterator<Item = char>) -> Option<char> {
    letters.next().filter(|_| letters.next().is_none())
}

/// What stored JSON has where a reader sees `text`, which may start or end anywhere, also within a string.
pub(super) fn stored_forms(text: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(text).to_string();
    let mut forms = vec![text.to_owned()];
    let unescaped = with_plain_characters(text);
    let compact = [false, true].into_iter().filter_map(|in_string| without_layout(&unescaped, in_string));
    for form in [quoted[1..quoted.len() - 1].to_owned()].into_iter().chain(compact) {
        if !form.is_empty() && !forms.contains(&form) {
            forms.push(form);
        }
    }
    forms
}

/// Pages write invisible characters as `\uXXXX`, and records do so only for controls.
fn with_plain_characters(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(start) = rest.find('\\') {
        out.push_str(&rest[..start]);
        rest = &rest[start..];
        // One escape, or a pair of surrogates.
        let escaped = [6, 12].into_iter().filter(|_| rest.starts_with("\\u")).find_map(|length| {
            let character: char = serde_json::from_str(&format!("\"{}\"", rest.get(..length)?)).ok()?;
            (character >= ' ' && !"\"\\".contains(character)).then_some((character, length))
        });
        let kept = if rest.starts_with(r"\\") { 2 } else { 1 };
        match escaped {
            Some((character, _)) => out.push(character),
            None => out.push_str(&rest[..kept]),
        }
        rest = &rest[escaped.map_or(kept, |(_, length)| length)..];
    }
    out + rest
}

/// Without the white space between tokens. `None` if it is no piece of JSON, so that prose keeps its spaces.
fn without_layout(text: &str, mut in_string: bool) -> Option<String> {
    let (mut out, mut between, mut is_escaped) = (String::new(), String::new(), false);
    for character in text.chars() {
        if in_string {
            out.push(character);
            in_string = is_escaped || character != '"';
            is_escaped = !is_escaped && character == '\\';
        } else if "\"{}[],:".contains(character) {
            out.push_str(literal(&between)?);
            out.push(character);
            between.clear();
            in_string = character == '"';
        } else {
            between.push(character);
        }
    }
    Some(out + literal(&between)?)
}

/// A number, `true`, `false` or `null`, or a part of one.
fn literal(text: &str) -> Option<&str> {
    let text = text.trim();
    let is_number = text.chars().all(|character| character.is_ascii_digit() || "+-.eE".contains(character));
    (is_number || ["true", "false", "null"].iter().any(|word| word.contains(text))).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_piece_of_displayed_json_is_found_in_the_stored_text() {
        let stored =
            r#"{"amount":5,"to":{"name":"A \"b\", c: d\\","tags":[1.5e3,true,null,"x y"]},"none":[]}"#;
        let value: serde_json::Value = serde_json::from_str(stored).unwrap();
        let (stored, shown) = (value.to_string(), serde_json::to_string_pretty(&value).unwrap());
        let shown = shown.replace('\n', "");
        for start in (0..shown.len()).filter(|start| !shown[..*start].ends_with('\\')) {
            for piece in (start + 1..=shown.len()).map(|end| shown[start..end].trim()) {
                assert!(stored_forms(piece).iter().any(|form| stored.contains(form)), "{piece}");
            }
        }
    }

    #[test]
    fn prose_keeps_its_spaces_and_escapes_are_read() {
        for text in ["hello world", "a, b", "1 2", "note: pay"] {
            assert_eq!(stored_forms(text), [text]);
        }
        assert!(stored_forms(r"a\u200bb\udb40\udc41").contains(&"a\u{200b}b\u{e0041}".to_owned()));
        assert!(stored_forms(r"\\u200b \u0001").iter().all(|form| form.is_ascii()));
    }
}
