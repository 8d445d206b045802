//! Regular expressions in schemas, which are written for one language and compiled in another.

use std::iter::Peekable;
use std::str::Chars;

use jsonschema_regex::{RepeatedClass, Search};
use metering::{Pattern, PatternError};
use serde_json::json;

const MAX_COMPILED_BYTES: usize = 10 << 20;

const SYNTAX: &str = r"^$\.*+?()[]{}|/";

const OR_NOT_ASCII: &str = r"|[^\x00-\x7f]";

type Letters<'a> = Peekable<Chars<'a>>;

enum Escape {
    /// With its code point.
    Letter(u32),
    Class,
}

/// A schema's pattern, whose matching is metered.
pub(crate) enum Compiled {
    /// Such as `^.{1,100000}$`, for which an automaton would be huge.
    RepeatedClass(Box<RepeatedClass>),
    Pattern(Pattern),
}

impl Compiled {
    pub fn new(pattern: &str) -> Result<Self, PatternError> {
        let translated = jsonschema_regex::to_rust_regex(pattern).map_err(|()| PatternError::Unsupported)?;
        let compile = |text: &str| Pattern::extended(text, MAX_COMPILED_BYTES).map(Self::Pattern);
        match jsonschema_regex::search_form(pattern, &translated) {
            Some(Search::RepeatedClass(class)) => Ok(Self::RepeatedClass(Box::new(class))),
            Some(Search::Collapsed(simpler)) => compile(&simpler),
            None => compile(&translated),
        }
    }

    pub fn is_match(&self, text: &str) -> bool {
        match self {
            Self::RepeatedClass(class) => {
                metering::spend(text.len() * 2);
                class.is_match(text)
            }
            Self::Pattern(pattern) => pattern.is_match(text),
        }
    }

    /// Spends what the validator takes to match `text` with its own engine.
    pub fn spend_for_validator(&self, text: &str) {
        match self {
            Self::RepeatedClass(_) => metering::spend(10 + text.len() * 2),
            Self::Pattern(pattern) => pattern.spend_for_library(text),
        }
    }
}

/// In any dialect: draft 7 is the one that also holds a pattern to ECMAScript's syntax.
pub(crate) fn compiles(pattern: &str) -> bool {
    jsonschema::draft7::new(&json!({"pattern": pattern})).is_ok() && Compiled::new(pattern).is_ok()
}

/// Whether it keeps to the syntax that both JavaScript, with the `u` flag, and Python take. Clients and model APIs
/// compile a listed pattern with one of those, and refuse every tool if that fails.
pub(crate) fn is_portable(pattern: &str) -> bool {
    scan(&mut pattern.chars().peekable()).is_some()
}

/// `\w`, `\d` and `\b` know only ASCII in JavaScript, but all of Unicode in Python and .NET. This lets them take any
/// other character, and leaves those to the backend. `None` if the pattern has none of them.
pub(crate) fn beyond_ascii(pattern: &str) -> Option<String> {
    let widen = |text: &mut String, start: usize| {
        text.insert_str(start, "(?:");
        text.extend([OR_NOT_ASCII, ")"]);
    };
    // Of the open class, where it starts and whether it needs widening.
    let mut class: Option<(usize, bool)> = None;
    let (mut wide, mut letters) = (String::new(), pattern.chars());
    let (mut has_shorthand, mut has_boundary) = (false, false);
    while let Some(letter) = letters.next() {
        let start = wide.len();
        wide.push(letter);
        match letter {
            '\\' => {
                let kind = letters.next()?;
                wide.push(kind);
                has_shorthand |= "wWdD".contains(kind);
                match &mut class {
                    Some((start, is_narrow)) => {
                        *is_narrow |=
                            if wide[*start..].starts_with("[^") { "WD" } else { "wd" }.contains(kind);
                    }
                    None if "wd".contains(kind) => widen(&mut wide, start),
                    None => has_boundary |= "bB".contains(kind),
                }
            }
            '[' if class.is_none() => class = Some((start, false)),
            ']' => {
                class.take().into_iter().filter(|class| class.1).for_each(|class| widen(&mut wide, class.0))
            }
            _ => {}
        }
    }
    // In these places a wider class can match less, so all text that is not plain ASCII is left to the backend.
    if has_boundary || (has_shorthand && (pattern.contains("(?!") || pattern.contains("(?<!"))) {
        return Some(format!("{pattern}{OR_NOT_ASCII}"));
    }
    (wide != pattern).then_some(wide)
}

/// A message that quotes a widened pattern, without what the caller's own schema does not show.
pub(crate) fn as_written(message: &str) -> String {
    message.replace(OR_NOT_ASCII, "").replace(r"(?:\w)", r"\w").replace(r"(?:\d)", r"\d")
}

fn scan(letters: &mut Letters<'_>) -> Option<()> {
    // For each open group, whether it may be repeated, which a lookahead may not.
    let (mut groups, mut may_repeat) = (Vec::new(), false);
    while let Some(letter) = letters.next() {
        may_repeat = match letter {
            '\\' if letters.next_if(|next| "bB".contains(*next)).is_some() => false,
            '\\' => escape(letters).map(|_| true)?,
            '[' => class(letters).map(|()| true)?,
            '(' => {
                let kind = letters.next_if_eq(&'?').map(|_| letters.next());
                groups.push(match kind {
                    None | Some(Some(':')) => true,
                    Some(Some('=' | '!')) => false,
                    Some(_) => return None,
                });
                false
            }
            ')' => groups.pop()?,
            '*' | '+' | '?' | '{' if may_repeat => {
                if letter == '{' {
                    bounds(letters)?;
                }
                letters.next_if_eq(&'?');
                false
            }
            '*' | '+' | '?' | '{' | '}' | ']' => return None,
            '^' | '$' | '|' => false,
            _ => true,
        };
    }
    groups.is_empty().then_some(())
}

/// After `{`.
fn bounds(letters: &mut Letters<'_>) -> Option<()> {
    let text: String =
        std::iter::from_fn(|| letters.next_if(|next| next.is_ascii_digit() || *next == ',')).collect();
    let (least, most) = text.split_once(',').unwrap_or((&text, ""));
    let least: u32 = least.parse().ok()?;
    (letters.next()? == '}' && (most.is_empty() || most.parse::<u32>().ok()? >= least)).then_some(())
}

/// After `\`.
fn escape(letters: &mut Letters<'_>) -> Option<Escape> {
    let digits = match letters.next()? {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' => return Some(Escape::Class),
        'x' => 2,
        'u' => 4,
        letter if SYNTAX.contains(letter) => return Some(Escape::Letter(letter.into())),
        // In the order of their code points.
        letter => return "tnvfr".find(letter).map(|place| Escape::Letter(9 + place as u32)),
    };
    (0..digits).try_fold(0, |code, _| Some(code * 16 + letters.next()?.to_digit(16)?)).map(Escape::Letter)
}

/// After `[`.
fn class(letters: &mut Letters<'_>) -> Option<()> {
    let member = |letters: &mut Letters<'_>| match letters.next()? {
        '\\' if letters.next_if_eq(&'-').is_some() => Some(Escape::Letter('-'.into())),
        '\\' => escape(letters),
        '[' | ']' => None,
        letter => Some(Escape::Letter(letter.into())),
    };
    letters.next_if_eq(&'^');
    loop {
        let start = member(letters)?;
        let is_range = letters.next_if_eq(&'-').is_some() && letters.peek() != Some(&']');
        if is_range
            && !matches!((start, member(letters)?), (Escape::Letter(first), Escape::Letter(last)) if first <= last)
        {
            return None;
        }
        if letters.next_if_eq(&']').is_some() {
            return Some(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_portable;

    #[test]
    fn only_the_syntax_that_languages_share_is_portable() {
        for pattern in ["", r"^[\w.-]+$", r"^(?!x)[a-z\-]{2,}?(?:\.\d{1,3}|\u00e9)*\b$", r"[-\]^]\/", "é|"] {
            assert!(is_portable(pattern), "{pattern}");
        }
        let others =
            [r"^[\w-.]+$", "^[^]*$", "^{[a-z]+}$", r"\_", r"a\-b", "(?i)a", "(?P<n>a)", "(?<n>a)", r"\p{L}"];
        for pattern in others.into_iter().chain([
            r"\Aa\z",
            "a++",
            "a{,3}",
            "(?=a)*",
            "[[:alpha:]]",
            "(a",
            "*",
            "[a",
            "[z-a]",
        ]) {
            assert!(!is_portable(pattern), "{pattern}");
        }
    }
}
