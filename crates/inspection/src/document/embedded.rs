//! Telling JSON inside a text from prose that has brackets.

use std::ops::Range;

use super::lexer::{self, past_space};

/// Where the text's one string starts, if it is nothing else. Such a text was encoded twice.
pub(super) fn lone_string(text: &str) -> Option<usize> {
    let (bytes, quote) = (text.as_bytes(), past_space(text.as_bytes(), 0));
    lexer::string(bytes, quote)
        .filter(|literal| past_space(bytes, literal.end + 1) == bytes.len())
        .map(|_| quote)
}

/// The next place at which an object or an array may start, or a string that holds one, as in a line of a log.
pub(super) fn next_start(text: &str, from: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'{', b'[', bytes.get(from..)?).map(|found| from + found).find_map(|at| {
        let is_quoted = at > from && bytes[at - 1] == b'"' && !bytes[..at - 1].ends_with(b"\\");
        match (&bytes[..at], &bytes[at..]) {
            (_, [_, b'\\', b'"', ..] | [b'[', b'{', b'\\', b'"', ..]) => is_quoted.then(|| at - 1),
            (_, [b'{', ..]) => {
                matches!(bytes.get(past_space(bytes, at + 1)), Some(b'"' | b'}')).then_some(at)
            }
            // An index, as in `row["id"]`.
            ([.., last], _) if last.is_ascii_alphanumeric() || *last == b'_' => None,
            _ => Some(at),
        }
    })
}

/// Something as slight as `[1]` is taken for JSON only if it has its line to itself.
pub(super) fn fills_its_lines(text: &str, range: Range<usize>) -> bool {
    let ends_line = |byte: Option<u8>| matches!(byte, None | Some(b'\n' | b'\r'));
    let is_visible = |byte: &u8| !matches!(byte, b' ' | b'\t');
    ends_line(text[..range.start].bytes().rfind(is_visible))
        && ends_line(text[range.end..].bytes().find(is_visible))
}
