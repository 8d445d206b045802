//! The operator's own regular expressions.

use std::ops::Range;
use std::sync::Arc;

use regex_automata::Input;
use regex_automata::meta::{Config, Regex};

/// Bound (Guards): The text of one pattern.
const MAX_PATTERN_BYTES: usize = 4096;
/// Bound (Guards): One pattern, once it is compiled.
const MAX_COMPILED_BYTES: usize = 2 * 1024 * 1024;
/// Bound (Guards): Patterns of one guard.
const MAX_PATTERNS: usize = 100;
/// Bound (Guards): How far a pattern looks past a match for a longer one, after its first 16 matches in one value. A
/// match that is still growing there is followed to its end.
const LOOKAHEAD_BYTES: usize = 512;
const UNBOUNDED_SEARCHES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the pattern `{name}` {flaw}")]
pub struct PatternError {
    /// Its place in the list.
    pub index: usize,
    pub name: String,
    pub flaw: PatternFlaw,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternFlaw {
    #[error("is not a valid regular expression: {0}")]
    Syntax(String),
    #[error(
        "can match the empty text, so it would find something everywhere; use `+` in place of `*` or `?`"
    )]
    MatchesEmpty,
    #[error(
        "has the control character {0:?}, which YAML and JSON make of an escape in double quotes; use single quotes in YAML, or double the backslash"
    )]
    ControlCharacter(char),
    #[error(
        "has a doubled backslash before a class, as in `\\\\d`; write one, or `[\\\\]` if you mean a backslash"
    )]
    DoubledBackslash,
    #[error("is written between slashes; leave them out, and start with `(?i)` to ignore case")]
    Delimited,
    #[error("is longer than {MAX_PATTERN_BYTES} bytes; split it into several")]
    TooLong,
    #[error("is too large once compiled; repeat less, or write `[A-Za-z0-9_]` in place of `\\w`")]
    TooLarge,
    #[error("is one too many, since a guard can have {MAX_PATTERNS}")]
    TooMany,
}

pub(crate) struct Pattern {
    pub name: Arc<str>,
    regex: Regex,
    /// The group named `value`.
    group: Option<usize>,
}

pub(crate) fn compile(patterns: &[(&str, &str)]) -> Result<Vec<Pattern>, PatternError> {
    let compile = |(index, (name, expression)): (usize, &(&str, &str))| {
        let pattern =
            if index < MAX_PATTERNS { Pattern::new(name, expression) } else { Err(PatternFlaw::TooMany) };
        pattern.map_err(|flaw| PatternError { index, name: (*name).into(), flaw })
    };
    patterns.iter().enumerate().map(compile).collect()
}

/// These are valid expressions that would never find what their author means.
fn slip_in(expression: &str) -> Option<PatternFlaw> {
    if let Some(control) =
        expression.chars().find(|one| one.is_control() && !matches!(one, '\t' | '\n' | '\r'))
    {
        return Some(PatternFlaw::ControlCharacter(control));
    }
    let is_doubled = |window: &[u8]| matches!(window, [b'\\', b'\\', b'd' | b's' | b'w', b'{' | b'+' | b'*']);
    if expression.as_bytes().windows(4).any(is_doubled) || expression.ends_with(r"\\b") {
        return Some(PatternFlaw::DoubledBackslash);
    }
    let (inside, flags) = expression.strip_prefix('/')?.split_once('/')?;
    (!inside.is_empty() && ["i", "g", "gi", "ig", "gm", "gim"].contains(&flags))
        .then_some(PatternFlaw::Delimited)
}

impl Pattern {
    fn new(name: &str, expression: &str) -> Result<Self, PatternFlaw> {
        // YAML ends a block after `|` or `>` with one.
        let expression = expression.trim_end_matches(['\n', '\r']);
        if let Some(slip) = slip_in(expression) {
            return Err(slip);
        }
        if expression.len() > MAX_PATTERN_BYTES {
            return Err(PatternFlaw::TooLong);
        }
        let parsed = regex_syntax::parse(expression).map_err(|error| {
            let at = |span: &regex_syntax::ast::Span| expression[..span.start.offset].chars().count() + 1;
            PatternFlaw::Syntax(match &error {
                regex_syntax::Error::Parse(error) => {
                    format!("{}, at character {}", error.kind(), at(error.span()))
                }
                regex_syntax::Error::Translate(error) => {
                    format!("{}, at character {}", error.kind(), at(error.span()))
                }
                other => other.to_string(),
            })
        })?;
        if parsed.properties().minimum_len() == Some(0) {
            return Err(PatternFlaw::MatchesEmpty);
        }
        let config = Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES));
        let regex = Regex::builder().configure(config).build_from_hir(&parsed).map_err(|error| {
            error
                .size_limit()
                .map_or_else(|| PatternFlaw::Syntax(error.to_string()), |_| PatternFlaw::TooLarge)
        })?;
        let group = regex.group_info().to_index(regex_automata::PatternID::ZERO, "value");
        Ok(Self { name: name.into(), regex, group })
    }

    pub fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        let (mut from, mut searches) = (0, 0);
        while let Some(whole) = self.next_match(text, from, searches < UNBOUNDED_SEARCHES) {
            (from, searches) = (whole.end, searches + 1);
            let Some(group) = self.group else {
                found.push(whole);
                continue;
            };
            let mut captures = self.regex.create_captures();
            self.regex.search_captures(&Input::new(text).range(whole), &mut captures);
            found
                .extend(captures.get_group(group).map(|span| span.range()).filter(|range| !range.is_empty()));
        }
    }

    /// One search is linear, but `a.*z|a` reads to the end of the text for every `a`. Bounding how far the later
    /// searches read keeps all of them together linear.
    fn next_match(&self, text: &str, from: usize, is_unbounded: bool) -> Option<Range<usize>> {
        let input = Input::new(text).range(from..);
        if is_unbounded {
            return Some(self.regex.search(&input)?.range());
        }
        let earliest = self.regex.search_half(&input.clone().earliest(true))?.offset();
        let mut reach = LOOKAHEAD_BYTES;
        loop {
            let end = text.ceil_char_boundary(earliest + reach);
            let whole = self.regex.search(&input.clone().range(from..end))?.range();
            if end == text.len() || whole.end < earliest + reach / 2 {
                return Some(whole);
            }
            reach *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find<'t>(expression: &str, text: &'t str) -> Vec<&'t str> {
        let mut found = Vec::new();
        Pattern::new("p", expression).unwrap().find(text, &mut found);
        found.into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn only_the_group_named_value_is_the_match() {
        assert_eq!(find(r"\bbadge (?<value>\d+)|never", "badge 12, xbadge 3, never, badge 45"), ["12", "45"]);
    }

    #[test]
    fn a_block_of_yaml_and_a_path_are_taken_as_they_are_meant() {
        assert_eq!(find("falcon\n", "a falcon."), ["falcon"]);
        assert_eq!(find(r"/etc/|C:\\data", r"/etc/x C:\data"), ["/etc/", r"C:\data"]);
    }

    #[test]
    fn a_refusal_names_the_pattern_and_the_reason() {
        for (expression, reason) in [
            ("a(", "unclosed group, at character 2"),
            ("(?=a)b", "look-around"),
            ("\u{8}falcon\u{8}", "use single quotes"),
            (r"\\bfalcon\\b", "doubled backslash"),
            (r"EMP-\\d{4}", "doubled backslash"),
            ("/falcon/i", "between slashes"),
            ("a*", "empty text"),
            (r"\b", "empty text"),
            (&"a".repeat(5000), "longer than"),
            ("(a{1000}){1000}", "too large"),
        ] {
            let error = compile(&[("good", "a"), ("bad", expression)]).err().unwrap();
            assert_eq!(error.index, 1);
            assert!(error.to_string().starts_with("the pattern `bad` "));
            assert!(error.to_string().contains(reason), "{error}");
        }
        assert_eq!(compile(&[("p", "a"); 101]).err().unwrap().flaw, PatternFlaw::TooMany);
    }

    #[test]
    fn a_long_match_is_whole_after_many_others() {
        let long = format!("k{}", "é".repeat(5000));
        assert_eq!(find("ké+", &format!("{}{long} .", "ké ".repeat(40)))[40], long);
    }

    /// With no bound on each search, this would not end.
    #[test]
    fn a_pattern_that_reads_far_past_each_match_stays_linear() {
        assert_eq!(find("a[^z]*z|a", &format!("a{}", " ".repeat(199)).repeat(10_000)).len(), 10_000);
    }
}
