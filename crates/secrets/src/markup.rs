//! Secrets in XML: the text of `<password>`, or the value of a setting that is named so.

use crate::assignment::{MAX_NAME_BYTES, Style, is_no_value, may_end_in_name, past_quote, value_end};
use crate::tokens::MAX_TOKEN_BYTES;
use crate::value::{MAX_PHRASE_BYTES, holds_command, is_phrase, is_reference, names_program};
use crate::words::{is_path, is_url_safe, is_words, past_space, run};
use crate::{Findings, Kind, names};

const MAX_ATTRIBUTES_BYTES: usize = 512;
const CDATA: &[u8] = b"<![CDATA[";
/// The elements that hold a setting's name and then its value.
const PAIRS: [(&[u8], &[u8]); 2] = [(b"</name>", b"<value>"), (b"</key>", b"<string>")];

/// `at` is at a `<`.
pub(crate) fn element(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let name = name_at(text, at + 1);
    let after = at + 1 + name.len();
    if is_secret(name) {
        return content(findings, after + attributes(text, after).len(), name);
    }
    let (closing, opening) = PAIRS.iter().find(|(closing, _)| closing[2..closing.len() - 1] == *name)?;
    let setting = Some(name_at(text, after + 1)).filter(|setting| is_secret(setting))?;
    let end = after + 1 + setting.len();
    let next = text[end..].starts_with(closing).then(|| past_space(text, end + closing.len()))?;
    text[next..].starts_with(opening).then(|| content(findings, next + opening.len() - 1, b""))?
}

/// `<add key="Password" value="…"/>` or `<entry name="password">…</entry>`, from just after the first `=`.
pub(crate) fn setting(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let (start, quote) = past_quote(text, at);
    let name = quote.map(|_| name_at(text, start)).filter(|name| is_secret(name))?;
    let (after, closing) = past_quote(text, start + name.len());
    let rest = closing.map(|_| attributes(text, after))?;
    let Some(place) = rest.windows(6).position(|word| word == b"value=") else {
        return content(findings, after + rest.len(), b"");
    };
    let (start, quote) = past_quote(text, after + place + 6);
    let end = value_end(findings, start..text.len(), Some(quote?), Style::Tight)?;
    Some(findings.add(start..end, Kind::Named))
}

fn name_at(text: &[u8], at: usize) -> &[u8] {
    run(text, at, MAX_NAME_BYTES, |byte| is_url_safe(byte) || matches!(byte, b':' | b'.'))
}

fn is_secret(name: &[u8]) -> bool {
    may_end_in_name(name) && names::is_secret(name)
}

fn attributes(text: &[u8], at: usize) -> &[u8] {
    run(text, at, MAX_ATTRIBUTES_BYTES, |byte| !matches!(byte, b'<' | b'>'))
}

/// `at` is at the `>` of the opening tag. Without a closing tag, `<password>` is a placeholder or a type.
fn content(findings: &mut Findings<'_>, at: usize, name: &[u8]) -> Option<usize> {
    let text = findings.text;
    if text.get(at) != Some(&b'>') || text[at - 1] == b'/' {
        return None;
    }
    let mut start = past_space(text, at + 1);
    let (value, after) = if text[start..].starts_with(CDATA) {
        start += CDATA.len();
        let length = text[start..].windows(3).take(MAX_PHRASE_BYTES).position(|mark| mark == b"]]>")?;
        (&text[start..start + length], past_space(text, start + length + 3))
    } else {
        let value =
            run(text, start, MAX_TOKEN_BYTES, |byte| byte != b'<' && (byte != b'>' || !name.is_empty()));
        (value.trim_ascii_end(), start + value.len())
    };
    if !text[after..].strip_prefix(b"</")?.starts_with(name) {
        return None;
    }
    if value.is_empty() || is_no_value(value) || is_path(value) || is_reference(value, Some(b'\'')) {
        return None;
    }
    let words = str::from_utf8(value).ok()?;
    // Such as `reboot`, on a line of its own.
    if text[at..start].contains(&b'\n') && is_words(value) && !is_phrase(words) {
        return None;
    }
    let end = match is_only_a_secret(words) {
        true => start + value.len(),
        false => value_end(findings, start..start + value.len(), None, Style::Spaced)?,
    };
    Some(findings.add(start..end, Kind::Named))
}

/// Tags don't keep a shell from running what is between them.
fn is_only_a_secret(value: &str) -> bool {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "_"), ("&apos;", "_"), ("&amp;", "&")];
    let plain = entities.iter().fold(value.to_owned(), |text, (entity, sign)| text.replace(entity, sign));
    let is_whole = !plain.contains(char::is_whitespace) || is_phrase(&plain);
    is_whole && !names_program(plain.as_bytes()) && !holds_command(plain.as_bytes())
}
