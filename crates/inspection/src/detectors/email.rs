//! Email addresses.

use std::ops::Range;

use super::{count_before, is_listed};

const MOST_CHARACTERS: usize = 256;
/// As in `logo@2x.png` and `getty@tty1.service`. None of them is a top-level domain.
const FILE_ENDINGS: &str = "avif css gif html ico jpeg jpg js json mjs patch pdf png service socket svg tgz timer ts \
    txt webp yaml yml";

/// `sign` is at an `@`, or at the `40` of `%40`.
pub(super) fn around(text: &str, sign: usize) -> Option<Range<usize>> {
    let (at, after) = if text.as_bytes()[sign] == b'@' { (sign, sign + 1) } else { (sign - 1, sign + 2) };
    let end = after + domain_length(&text[after..])?;
    let start = local_start(text, at)?;
    let is_call = text[end..].starts_with('(');
    let is_login = text[..start].ends_with("ssh ") || text[..start].ends_with("sftp ");
    (!is_call && !is_login && &text[start..at] != "git" && !is_in_authority(text, start))
        .then_some(start..end)
}

/// Scripts that put no spaces between words are left out, or an address would take in its whole sentence.
fn is_letter_or_digit(character: char) -> bool {
    matches!(character, '\0'..'\u{800}' | '\u{1e00}'..'\u{1f00}') && character.is_alphanumeric()
}

fn local_start(text: &str, at: usize) -> Option<usize> {
    let fits =
        |character: char| is_letter_or_digit(character) || matches!(character, '.' | '_' | '+' | '-' | '\'');
    let before = text[..at].char_indices().rev().take(MOST_CHARACTERS);
    let (mut start, _) = before.take_while(|(_, character)| fits(*character)).last()?;
    start += match (text.as_bytes()[..start].last(), &text.as_bytes()[start..at]) {
        (Some(b'\\'), [b'n' | b'r' | b't', _, ..]) => 1,
        (Some(b'%'), [b'0'..=b'7', second, _, ..]) if second.is_ascii_hexdigit() => 2,
        _ => 0,
    };
    let local = text[start..at].rsplit("..").next()?.trim_start_matches(['.', '+', '-', '\'']);
    (!local.is_empty()).then(|| at - local.len())
}

fn domain_length(rest: &str) -> Option<usize> {
    let fits = |character: &char| is_letter_or_digit(*character) || matches!(character, '.' | '-');
    let length = rest.chars().take(MOST_CHARACTERS).take_while(fits).map(char::len_utf8).sum();
    let domain = rest[..length].split("..").next()?.trim_end_matches(['.', '-']);
    let (name, last) = domain.rsplit_once('.')?;
    // What follows a dash, as in `ann@example.com--Ann`, is no part of it.
    let top = if last.starts_with("xn--") { last } else { last.split('-').next()? };
    let is_top = top.starts_with("xn--") || (top.chars().count() > 1 && top.chars().all(char::is_alphabetic));
    // As in `react@19.0.0-rc.next`.
    let is_version = domain.split('.').take(2).all(|label| label.bytes().all(|byte| byte.is_ascii_digit()));
    (is_top && !name.is_empty() && !is_version && !is_listed(top, FILE_ENDINGS))
        .then_some(name.len() + 1 + top.len())
}

/// Whether it is a user or a password, and a host, as in `postgres://app:secret@db.example.com`.
fn is_in_authority(text: &str, start: usize) -> bool {
    let bytes = text.as_bytes();
    let user = count_before(bytes, start, MOST_CHARACTERS, |byte| byte > b' ' && !b"/?#,;\"".contains(&byte));
    bytes[..start - user].ends_with(b"://")
}
