//! Passwords in SQL, where a keyword and no `=` comes before them.

use crate::assignment::{MAX_NAME_BYTES, Style, has_prefix, past_quote, value_end};
use crate::value::{MAX_PHRASE_BYTES, password_end};
use crate::words::{LONG, is_any_of, is_url_safe, is_word_start, past_space, run, run_before};
use crate::{Findings, Kind};

/// `PASSWORD 'x'`, `PASSWORD('x')` or `PASSWORD FOR ann = 'x'`, from just after the keyword.
pub(crate) fn after_password(findings: &mut Findings<'_>, end: usize) -> Option<usize> {
    let text = findings.text;
    let next = past_space(text, end);
    let at = match text.get(next)? {
        b'(' => past_space(text, next + 1),
        _ if next == end => return None,
        _ => match past_keyword(text, next, &["for"]) {
            Some(user) => {
                let equals = past_space(
                    text,
                    user + run(text, user, MAX_NAME_BYTES, |byte| byte > b' ' && byte != b'=').len(),
                );
                (text.get(equals) == Some(&b'=')).then(|| past_space(text, equals + 1))?
            }
            None => next,
        },
    };
    literal(findings, at)
}

/// `IDENTIFIED [WITH plugin] BY 'x' [REPLACE 'y']` and its relatives. `at` is at the first keyword.
pub(crate) fn identified(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let mut next = past_keyword(text, at, &["identified"]).filter(|_| is_word_start(text, at))?;
    if let Some(plugin) = past_keyword(text, next, &["with", "via"]) {
        next = past_space(text, plugin + run(text, plugin, MAX_NAME_BYTES, |byte| byte > b' ').len());
    }
    next = past_keyword(text, next, &["by", "as", "using"])?;
    // Sentences have these words too.
    let mut earlier =
        run_before(text, at, MAX_PHRASE_BYTES, |byte| byte != b';').split(|byte| !is_url_safe(*byte));
    let is_verb = |word| is_any_of(word, &["create", "alter", "grant"]);
    if !text[at..].starts_with(b"IDENTIFIED") && !earlier.any(is_verb) {
        return None;
    }
    next = past_keyword(text, next, &["values"]).unwrap_or(next);
    let end = secret(findings, next)?;
    let old = past_keyword(text, past_space(text, past_quote(text, end).0), &["replace"]);
    Some(old.and_then(|old| secret(findings, old)).unwrap_or(end))
}

/// Past the space after it, too.
fn past_keyword(text: &[u8], at: usize, keywords: &[&str]) -> Option<usize> {
    let word = run(text, at, LONG, is_url_safe);
    is_any_of(word, keywords).then(|| past_space(text, at + word.len()))
}

/// Oracle takes one without quotes, which must then end the statement or come before a keyword.
fn secret(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    if has_prefix(text, at) || past_quote(text, at).1.is_some() {
        return literal(findings, at);
    }
    let end = value_end(findings, at..text.len(), None, Style::Tight).filter(|_| text[at - 1] == b' ')?;
    let clauses = [
        "account",
        "container",
        "default",
        "enable",
        "password",
        "profile",
        "quota",
        "replace",
        "temporary",
        "using",
        "with",
    ];
    let next = end + run(text, end, LONG, |byte| byte == b' ').len();
    let is_last = text.get(next).is_none_or(|next| b";\r\n\"'\\)".contains(next))
        || past_keyword(text, next, &clauses).is_some();
    (is_last && !is_any_of(&text[at..end], &["password", "random"]))
        .then(|| findings.add(at..end, Kind::Named))
}

fn literal(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    if text[at..].starts_with(b"$$") {
        let length = text[at + 2..].windows(2).take(MAX_PHRASE_BYTES).position(|mark| mark == b"$$")?;
        let end = value_end(findings, at + 2..at + 2 + length, None, Style::Spaced)?;
        return Some(findings.add(at + 2..end, Kind::Named));
    }
    let (mut start, quote) = past_quote(text, at + usize::from(has_prefix(text, at)));
    let mut quote = quote?;
    // Within another string, its quotes are doubled.
    if matches!(text[quote..], [b'\'', b'\'', next, ..] if next.is_ascii_alphanumeric()) {
        (start, quote) = (start + 1, quote + 1);
    }
    let mut end = value_end(findings, start..text.len(), Some(quote), Style::Tight)?;
    // A quote within it is doubled or escaped.
    while let [b'\'' | b'\\', b'\'', ..] = text[end..] {
        let further = password_end(text, end + 2, false);
        if further == end + 2 || past_quote(text, further).1.is_none() {
            break;
        }
        end = further;
    }
    Some(findings.add(start..end, Kind::Named))
}
