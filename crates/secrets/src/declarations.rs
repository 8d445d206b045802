//! The ways in which programs, settings and notes give a name its secret, other than right after a `=` or a `:`.

use crate::assignment::{MAX_NAME_BYTES, Style, is_blank, past_quote, value_end};
use crate::value::{MAX_PHRASE_BYTES, looks_like_password};
use crate::words::{LONG, is_any_of, is_url_safe, run, run_before};
use crate::{Findings, Kind, names};

/// Whether the word at `start` is unlike any that a sentence or a command would have there.
pub(crate) fn is_password_at(text: &[u8], start: usize) -> bool {
    let word = run(text, start, MAX_PHRASE_BYTES, |byte| byte > b' ' && !b"\"'\\;&,".contains(&byte));
    str::from_utf8(word).is_ok_and(looks_like_password)
}

/// Where the value starts, if what is at `at` is a type, as in `password: str = …`.
pub(crate) fn past_type(text: &[u8], at: usize) -> Option<usize> {
    let written =
        run(text, at, MAX_NAME_BYTES, |byte| byte.is_ascii_alphabetic() || b"_&[]<>|?.' ".contains(&byte));
    let name = str::from_utf8(written.strip_suffix(b" ")?).ok()?.trim_start_matches("&'static ");
    let is_type = name.split(" | ").all(|one| !one.is_empty() && !one.contains(' '));
    (is_type && text[at + written.len()..].starts_with(b"= ")).then_some(at + written.len() + 2)
}

/// Where the value starts, if YAML's `|` or `>` is at `at` and a password is on the next line.
pub(crate) fn past_block_mark(text: &[u8], at: usize) -> Option<usize> {
    text.get(at).filter(|mark| matches!(mark, b'|' | b'>'))?;
    let end = at + 1 + run(text, at + 1, 3, |byte| b"-+\r".contains(&byte)).len();
    let start = end + 1 + run(text, end + 1, MAX_NAME_BYTES, is_blank).len();
    (text.get(end) == Some(&b'\n') && start > end + 1 && is_password_at(text, start)).then_some(start)
}

/// The `NAME` of `name: NAME` on the line before the key that starts at `key`, as Kubernetes lists variables.
pub(crate) fn name_above(text: &[u8], key: usize) -> Option<&[u8]> {
    let is_padding = |byte: u8| byte.is_ascii_whitespace() || b"\"'".contains(&byte);
    let end = key - run_before(text, key, MAX_NAME_BYTES, is_padding).len();
    let name = run_before(text, end, MAX_NAME_BYTES, is_url_safe);
    let colon = end - name.len() - run_before(text, end - name.len(), LONG, is_padding).len();
    text[..colon].ends_with(b"name:").then_some(name)
}

/// `define('DB_PASSWORD', '…')`, from just after the first quote.
pub(crate) fn in_call(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let name = run(text, at, MAX_NAME_BYTES, is_url_safe);
    let comma = at + name.len() + 1;
    if text.get(comma) != Some(&b',') || text[comma - 1] != text[at - 1] || !names::is_secret(name) {
        return None;
    }
    let (start, quote) = past_quote(text, comma + 1 + run(text, comma + 1, LONG, is_blank).len());
    let end = value_end(findings, start..text.len(), Some(quote?), Style::Tight)?;
    is_password_at(text, start).then(|| findings.add(start..end, Kind::Named))
}

/// A Dockerfile's `ENV NAME …`, from the name.
pub(crate) fn after_env(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let name =
        Some(run(findings.text, at, MAX_NAME_BYTES, is_url_safe)).filter(|name| names::is_secret(name))?;
    after_blank(findings, at + name.len())
}

/// A setting such as Redis's `requirepass …`, from just after its name.
pub(crate) fn after_blank(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let blanks = Some(run(text, at, LONG, is_blank).len()).filter(|blanks| *blanks > 0)?;
    let (start, quote) = past_quote(text, at + blanks);
    text.get(start).filter(|first| **first != b'=')?;
    let end = value_end(findings, start..text.len(), quote, Style::Spaced)?;
    Some(findings.add(start..end, Kind::Named))
}

/// `the password is …`, or `password …` as in `.netrc`, from just after the word.
pub(crate) fn in_sentence(findings: &mut Findings<'_>, end: usize) -> Option<usize> {
    let text = findings.text;
    text.get(end).filter(|next| is_blank(**next))?;
    let verb = run(text, end + 1, 4, |byte| byte > b' ');
    let gap = if is_any_of(verb, &["is", "is:", "was"]) { end + 1 + verb.len() } else { end };
    let start = past_quote(text, gap + run(text, gap, LONG, is_blank).len()).0;
    // Such as `PBKDF2-SHA256`, a link or another setting.
    let is_compound =
        run(text, start, MAX_PHRASE_BYTES, |byte| byte > b' ').iter().any(|byte| b"-/=:(".contains(byte));
    (is_password_at(text, start) && !is_compound).then(|| after_blank(findings, gap))?
}
