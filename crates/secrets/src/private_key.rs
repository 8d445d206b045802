//! Private keys in PEM or OpenPGP armour: whole or cut short, and whatever stands between their lines.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::words::{LONG, contains, is_base64, is_file_name, is_path, is_url_safe, is_words, run};
use crate::{Findings, Kind};

/// An RSA key of 16,384 bits takes 13 KB.
const MAX_KEY_BYTES: usize = 32 * 1024;
/// Headers such as `DEK-Info`, and whatever else is no key, stay readable. After so many lines the key is over.
const MAX_OTHER_LINES: usize = 8;

/// Few words or names are this long, and every line of a key but the last is.
const FULL_LINE: usize = 40;
/// What may stand between two lines, such as a file's name and a line's number, or headers that have those too.
const MAX_GAP_BYTES: usize = 1024;

pub(crate) fn read(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = &findings.text[..findings.text.len().min(at + MAX_KEY_BYTES)];
    let body = after_armour(text, at, b"-----BEGIN")?;
    read_block(findings, text, at, body).max(read_lines(findings, text, body))
}

/// A whole key in base64, as Kubernetes keeps one. `at` is at what may be its armour.
pub(crate) fn read_encoded(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let armour = STANDARD.decode(findings.text.get(at..at + 44)?).ok()?;
    let end = contains(&armour, b"PRIVATE KEY")
        .then(|| at + run(findings.text, at, MAX_KEY_BYTES, is_base64).len())?;
    Some(findings.add(at..end, Kind::PrivateKey))
}

/// Hides each line by itself, so that whatever is around the lines stays readable: `2\t…`, `echo '…' >> key`.
fn read_lines(findings: &mut Findings<'_>, text: &[u8], body: usize) -> Option<usize> {
    let (mut end, mut gap) = (body, None);
    while let Some(line) = next_full_line(text, end) {
        gap = Some(&text[end..line.start]);
        end = findings.add(line, Kind::PrivateKey);
    }
    // The last line may be short. It is known by standing where the others do.
    let gap = gap?;
    let Some(start) = after_similar(text, end, gap) else { return Some(end) };
    let line = run(text, start, FULL_LINE, is_base64);
    let after = start + line.len();
    let ends_key = after == text.len()
        || after_similar(text, after, gap).is_some_and(|next| text[next..].starts_with(b"-----"));
    let is_key =
        if ends_key { !is_words(line) && !is_path(line) } else { line.len() >= LONG && !is_file_name(line) };
    Some(if is_key { findings.add(start..after, Kind::PrivateKey) } else { end })
}

/// It never looks past the next armour, so no text is read for two keys.
fn next_full_line(text: &[u8], from: usize) -> Option<Range<usize>> {
    let mut at = from;
    while at < text.len().min(from + MAX_GAP_BYTES) && !text[at..].starts_with(b"-----") {
        let word = run(text, at, usize::MAX, is_base64);
        if word.len() >= FULL_LINE && word.iter().any(u8::is_ascii_uppercase) && !is_file_name(word) {
            return Some(at..at + word.len());
        }
        at += if matches!(text[at..], [b'\\', b'n' | b'r' | b't', ..]) { 2 } else { word.len().max(1) };
    }
    None
}

/// Past a repeat of `gap`, whose numbers and padding may differ.
fn after_similar(text: &[u8], mut at: usize, gap: &[u8]) -> Option<usize> {
    for part in gap.chunk_by(|a, b| (a.is_ascii_digit() && b.is_ascii_digit()) || [*a, *b] == *b"  ") {
        at += match part[0] {
            b'0'..=b'9' => run(text, at, 2 * LONG, |byte| byte.is_ascii_digit()).len(),
            b' ' => run(text, at, MAX_GAP_BYTES, |byte| byte == b' ').len(),
            byte => (text.get(at) == Some(&byte)).then_some(1)?,
        };
    }
    Some(at)
}

/// Hides the armour and the lines as one, where only line breaks part them.
fn read_block(findings: &mut Findings<'_>, text: &[u8], at: usize, mut place: usize) -> Option<usize> {
    // The stretch to hide, which starts with the armour if the key follows that at once.
    let (mut start, mut end) = (Some(at), None);
    let mut other_lines = 0;
    while other_lines < MAX_OTHER_LINES {
        place = after_break(text, place);
        if place == text.len() || text[place..].starts_with(b"-----") {
            end = end.map(|end| after_armour(text, place, b"-----END").unwrap_or(end));
            break;
        }
        if let Some(line_end) = key_line(text, place, start.is_some()) {
            (start, end, place) = (start.or(Some(place)), Some(line_end), line_end);
            continue;
        }
        if let Some((start, end)) = start.take().zip(end.take()) {
            findings.add(start..end, Kind::PrivateKey);
        }
        let ends_line = |at: &usize| matches!(text[*at], b'\n' | b'\\') || text[*at..].starts_with(b"-----");
        place = (place + 1..text.len()).find(ends_line).unwrap_or(text.len());
        other_lines += 1;
    }
    start.zip(end).map(|(start, end)| findings.add(start..end, Kind::PrivateKey))
}

fn after_armour(text: &[u8], at: usize, opening: &[u8]) -> Option<usize> {
    let label = run(text[at..].strip_prefix(opening)?, 0, 40, |byte| {
        byte.is_ascii_uppercase() || byte.is_ascii_digit() || matches!(byte, b' ' | b'+')
    });
    let end = at + opening.len() + label.len();
    // A form's encoding writes a space as `+`.
    let is_private = contains(label, b"PRIVATE KEY") || contains(label, b"PRIVATE+KEY");
    (is_private && text[end..].starts_with(b"-----")).then_some(end + 5)
}

/// Past a line break, plain or escaped, and what a comment, a quotation or a program's source puts around one.
fn after_break(text: &[u8], mut place: usize) -> usize {
    loop {
        place += match text[place..] {
            [b'\\', b'n' | b'r' | b't', ..] | [b'+' | b'/', b' ' | b'\n', ..] => 2,
            [b'/', b'/', b' ', ..] => 3,
            [b' ' | b'\t' | b'\r' | b'\n' | b'\\' | b'"' | b'\'' | b',' | b'#', ..] => 1,
            [b'>' | b'*', b' ', ..] if text[place - 1] == b'\n' => 2,
            _ => return place,
        };
    }
}

/// Where it ends. A short one counts only as the last of its line, next to the rest of the key.
fn key_line(text: &[u8], start: usize, follows_key: bool) -> Option<usize> {
    let is_in_line = |at: &usize| match text[*at..] {
        [b'-', b'-', ..] => false,
        [b'\\', b'/', ..] => true,
        [byte, ..] => is_base64(byte) || is_url_safe(byte),
        [] => false,
    };
    let end = (start..).take_while(is_in_line).count() + start;
    let line = &text[start..end];
    let is_last = text[end..].starts_with(b" -----")
        || matches!(text.get(end), None | Some(b'\r' | b'\n' | b'\\' | b'"' | b'\'' | b'-' | b'.' | 0x80..));
    let is_long_enough = if follows_key { line.len() >= LONG || is_last } else { line.len() >= FULL_LINE };
    (is_long_enough && !is_words(line) && !is_path(line)).then_some(end)
}
