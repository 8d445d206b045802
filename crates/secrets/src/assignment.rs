//! Secrets that are known by where they stand: after a name, or in a URL.

use std::ops::Range;

use crate::declarations::{is_password_at, name_above, past_block_mark, past_type};
use crate::quotes::Opens;
use crate::tokens::MAX_TOKEN_BYTES;
use crate::value::{
    MAX_PHRASE_BYTES, holds_command, is_inert, is_phrase, is_punctuation, is_reference, names_program,
    password_end,
};
use crate::words::{
    LONG, contains, is_any_of, is_path, is_url_safe, is_words, run, run_before, starts_sentence,
};
use crate::{Findings, Kind, names};

pub(crate) const MAX_NAME_BYTES: usize = 64;
const SCHEMES: [&str; 10] =
    ["bearer", "basic", "token", "apikey", "api-key", "key", "bot", "negotiate", "ntlm", "dpop"];
/// Types and constants, which follow a secret's name in a program.
const NO_VALUES: [&str; 11] =
    ["true", "false", "null", "none", "nil", "undefined", "str", "string", "required", "optional", "?"];
/// In a query these name a secret, if the value looks like one.
const QUERY_NAMES: [&str; 7] =
    ["key", "sig", "signature", "auth", "code", "x-amz-signature", "x-goog-signature"];

/// How a value is given, which says what else it could be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// `name=value` or `--name value`.
    Tight,
    /// `name: value` or `name = value`, as sentences and programs are written too.
    Spaced,
    /// `?name=value`.
    Query,
}

/// Most names are passed over by their last two letters, which is what makes a scan of JSON quick.
pub(crate) fn may_end_in_name(text: &[u8]) -> bool {
    static PAIRS: [[bool; 32]; 32] =
        names::last_pairs(&[&names::ENDINGS, &names::CARD_CODES, &QUERY_NAMES, &["_PASS", "_KEY", "_AUTH"]]);
    matches!(text, [.., first, second] if PAIRS[usize::from(first % 32)][usize::from(second % 32)])
}

pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// `at` is at a `=` or a `:`.
pub(crate) fn after_separator(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let gap = run_before(text, at, LONG, is_blank).len();
    // As in `**Password**:`, `environ["TOKEN"] =` and `user[password]=`.
    let around = match text[..at - gap] {
        [.., b'*', b'*'] => 2,
        [.., last, b']'] if text[at] == b'=' && (gap == 0 || matches!(last, b'"' | b'\'')) => 1,
        _ => 0,
    };
    let closing = around
        + run_before(text, at - gap - around, usize::MAX, |byte| matches!(byte, b'"' | b'\'' | b'\\')).len();
    let is_like_variable =
        text[at] == b'=' || text[..at - gap - closing].last().is_some_and(u8::is_ascii_uppercase);
    if !is_like_variable && !may_end_in_name(&text[..at - gap - closing]) {
        return None;
    }
    let name = run_before(text, at - gap - closing, MAX_NAME_BYTES, is_url_safe);
    if name.len() < 3 {
        return None;
    }
    let key = at - gap - closing - name.len();
    let before = text[..key].last().copied();
    let above = (name == b"value").then(|| name_above(text, key)).flatten();
    let (name, is_like_variable) = above.map_or((name, is_like_variable), |name| (name, true));
    let style = match (text[at], before) {
        (b'=', Some(b'?' | b'&')) if gap == 0 => Style::Query,
        (b'=', _) if gap == 0 => Style::Tight,
        _ => Style::Spaced,
    };
    let is_variable = |ending: &[u8]| name.ends_with(ending) && !contains(name, b"PUBLIC");
    let is_certain = names::is_secret(name) || is_variable(b"_PASS");
    let is_likely = || {
        (style == Style::Query && is_any_of(name, &QUERY_NAMES))
            || is_variable(b"_KEY")
            || is_variable(b"_AUTH")
            || name == b"_auth"
            || name == b"auth"
    };
    let is_qualified = !is_certain && is_like_variable && names::is_qualified(name);
    if !is_certain && !is_qualified && !is_likely() {
        return None;
    }
    let after = match text[at..] {
        [b':', b'=', ..] | [b'=', b'>', ..] => at + 2,
        [b':', b':', ..] | [b':', b'/', b'/', ..] | [b'=', b'=', ..] => return None,
        // A part of a longer name, such as an ARN or an image with its tag.
        [b':', next, ..] if matches!(before, Some(b':' | b'/')) && !is_blank(next) => return None,
        [b':', b'*', b'*', b' ', ..] => at + 3,
        _ => at + 1,
    };
    // In a shell, what follows `NAME= ` is a command.
    let blanks = if style == Style::Spaced { run(text, after, MAX_NAME_BYTES, is_blank).len() } else { 0 };
    let (mut value, has_colon) = (after + blanks, text[at] == b':');
    if let Some(start) = has_colon.then(|| past_type(text, value)).flatten() {
        // What is not quoted there is an expression.
        value = past_quote(text, start).1?;
    } else if let Some(start) = has_colon.then(|| past_block_mark(text, value)).flatten() {
        value = start;
    }
    let (start, quote) = past_quote(text, value + usize::from(has_prefix(text, value)));
    let is_secret = is_certain
        || ((is_qualified || is_variable(b"_AUTH")) && is_password_at(text, start))
        || (!is_qualified && looks_random(text, start));
    if !is_secret {
        return None;
    }
    if name[name.len().saturating_sub(6)..].eq_ignore_ascii_case(b"cookie")
        && let Some(end) = cookies(findings, start)
    {
        return Some(end);
    }
    let scheme = run(text, start, LONG, is_url_safe);
    let spaces = run(text, start + scheme.len(), LONG, is_blank).len();
    if spaces > 0 && is_any_of(scheme, &SCHEMES) {
        let start =
            Some(start + scheme.len() + spaces).filter(|_| style == Style::Spaced || quote.is_some())?;
        let end = value_end(findings, start..text.len(), None, Style::Spaced)?;
        return Some(findings.add(start..end, Kind::Authorization));
    }
    // In `https://token=x@host`, the host must stay readable.
    let user = run_before(text, at, MAX_PHRASE_BYTES, |byte| byte > b' ' && !b"/?#\"'".contains(&byte));
    let length = match text[..at - user.len()].ends_with(b"://") {
        true => start + run(text, start, MAX_TOKEN_BYTES, |byte| byte > b' ' && byte != b'@').len(),
        false => text.len(),
    };
    let end = value_end(findings, start..length, quote, style)?;
    // Such as `invalid token: expired`. A password may be a plain word, but these never are.
    let is_message = matches!(text[..key], [.., b'A'..=b'Z' | b'a'..=b'z', b' '])
        && is_any_of(name, &["token", "credential", "credentials", "authorization", "cookie"])
        && (style, quote) == (Style::Spaced, None)
        && is_words(&text[start..end]);
    (!is_message).then(|| findings.add(start..end, Kind::Named))
}

fn looks_random(text: &[u8], start: usize) -> bool {
    let start = start + if text[start..].starts_with(b"base64:") { "base64:".len() } else { 0 };
    let word = run(text, start, MAX_PHRASE_BYTES, |byte| is_url_safe(byte) || b"%+/.".contains(&byte));
    let mut parts = word.split(|byte| matches!(byte, b'-' | b'_' | b'.'));
    !is_path(word) && parts.any(|part| part.len() >= LONG && part.iter().any(u8::is_ascii_digit))
}

/// `USER:PASSWORD@`, from just after the `://`.
pub(crate) fn url_password(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let (text, start) = (findings.text, after_user(findings.text, at)?);
    let is_in_url = |at: &usize| {
        (is_inert(text, *at) || text.get(*at).is_some_and(|byte| is_punctuation(*byte)))
            && !text[*at..].starts_with(b"://")
    };
    let rest = &text[start..start + (start..start + 2048).take_while(is_in_url).count()];
    let port = run(rest, 0, 6, |byte| byte.is_ascii_digit()).len();
    if port > 0 && matches!(rest.get(port), Some(b'/' | b'?' | b'#' | b',')) {
        return None;
    }
    // The password may hold an `@` too, and so may the path.
    let first = rest.iter().position(|byte| *byte == b'@')?;
    let host = run(rest, first, usize::MAX, |byte| !b"/?#,;|".contains(&byte));
    let password = &rest[..first + host.iter().rposition(|byte| *byte == b'@')?];
    (!password.is_empty() && !is_path(password) && !is_reference(password, None) && !holds_command(password))
        .then(|| findings.add(start..start + password.len(), Kind::UrlPassword))
}

pub(crate) fn after_user(text: &[u8], at: usize) -> Option<usize> {
    let end =
        at + run(text, at, 256, |byte| is_url_safe(byte) || b".%+~@$".contains(&byte) || byte > 127).len();
    (text.get(end) == Some(&b':')).then_some(end + 1)
}

/// The values of `a=1; b=2`.
fn cookies(findings: &mut Findings<'_>, mut at: usize) -> Option<usize> {
    let (text, mut last) = (findings.text, None);
    loop {
        let name = run(text, at, MAX_NAME_BYTES, |byte| is_url_safe(byte) || byte == b'.');
        let start = at + name.len() + 1;
        if name.is_empty() || text.get(start - 1) != Some(&b'=') {
            return last;
        }
        let end = password_end(text, start, false);
        let is_attribute = is_any_of(name, &["path", "domain", "expires", "max-age", "samesite"]);
        if end > start && !is_attribute && !is_path(&text[start..end]) {
            findings.add(start..end, Kind::Named);
        }
        last = Some(end);
        if text.get(end) != Some(&b';') {
            return last;
        }
        at = end + 1 + run(text, end + 1, 1, is_blank).len();
    }
}

/// A quote's place.
type Quote = Option<usize>;

/// Past an opening quote, however often that was escaped.
pub(crate) fn past_quote(text: &[u8], at: usize) -> (usize, Quote) {
    let quote = at + run(text, at, usize::MAX, |byte| byte == b'\\').len();
    match text.get(quote) {
        Some(b'"' | b'\'') => (quote + 1, Some(quote)),
        _ => (at, None),
    }
}

/// Whether a letter comes before the quote, as in SQL's `N'x'` and `E'x'`.
pub(crate) fn has_prefix(text: &[u8], at: usize) -> bool {
    matches!(text[at..], [b'N' | b'n' | b'E' | b'e', b'\'', next, ..] if next > b' ')
}

pub(crate) fn is_no_value(value: &[u8]) -> bool {
    is_any_of(value, &NO_VALUES) || is_any_of(value, &SCHEMES)
}

/// The end of a word that reaches to its closing quote. Punctuation means nothing in there.
fn quoted_word_end(text: &[u8], start: usize, quote: u8, opens: Opens) -> Option<usize> {
    let is_in_word = |byte| match byte {
        b'"' | b'\'' | b'\\' => opens == Opens::String && byte != quote,
        _ => byte > b' ',
    };
    let word = run(text, start, MAX_PHRASE_BYTES, is_in_word);
    let (after, closing) = past_quote(text, start + word.len());
    let is_closed = closing.is_some_and(|closing| text[closing] == quote)
        && text.get(after).is_none_or(|next| !next.is_ascii_alphanumeric() && !b"\"'".contains(next));
    (is_closed && !word.is_empty() && !names_program(word)).then_some(start + word.len())
}

/// The end of the value that starts `within` and can't reach past it. `None` if that is no secret.
pub(crate) fn value_end(
    findings: &Findings<'_>,
    within: Range<usize>,
    opening: Quote,
    style: Style,
) -> Option<usize> {
    let (text, start) = (&findings.text[..within.end], within.start);
    let quote = opening.map(|opening| text[opening]);
    if is_reference(&text[start..], quote) {
        return None;
    }
    let is_in_parameter = |byte| byte > b' ' && !b"&#;|\"'".contains(&byte);
    let reach = match style {
        Style::Query => start + run(text, start, MAX_TOKEN_BYTES + 4, is_in_parameter).len(),
        Style::Tight | Style::Spaced => text.len(),
    };
    let mut end = password_end(&text[..reach], start, false);
    if let Some(opening) = opening.filter(|opening| text.get(end).is_some_and(|next| *next != text[*opening]))
        && findings.opens(opening) != Opens::Nothing
    {
        end = quoted_word_end(text, start, text[opening], findings.opens(opening))
            .unwrap_or_else(|| password_end(&text[..reach], start, true));
    }
    if let Some(quote) = quote.filter(|_| text.get(end) == Some(&b' ')) {
        // A passphrase, unless this quote closes a string and what follows is the rest of a statement.
        let phrase = run(text, start, MAX_PHRASE_BYTES, |byte| !b"\"'\\".contains(&byte));
        let is_closed =
            past_quote(text, start + phrase.len()).1.is_some_and(|closing| text[closing] == quote);
        let is_plain =
            str::from_utf8(phrase).is_ok_and(|words| is_phrase(words) && !words.contains(['=', '&']));
        if is_closed && is_plain && end > start && !phrase.ends_with(b" ") {
            return Some(start + phrase.len());
        }
    }
    let value = &text[start..end];
    // Such as `read_token()`, `self.token` or `example.com`.
    let is_dotted =
        style == Style::Spaced && quote.is_none() && value.contains(&b'.') && !value.ends_with(b".");
    let is_name = (is_dotted || matches!(text.get(end), Some(b'(' | b'['))) && is_words(value);
    let is_sentence = (style == Style::Spaced || quote.is_some()) && starts_sentence(text, start, end);
    let is_constant = quote.is_none() && is_no_value(value);
    (!value.is_empty() && !is_name && !is_sentence && !is_constant && !is_path(value)).then_some(end)
}
