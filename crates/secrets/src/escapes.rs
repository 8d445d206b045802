//! Undoing the escapes of URLs, JSON and XML, behind which a secret's name and punctuation can't be seen.

use std::ops::Range;

use memchr::{memchr, memchr3, memrchr};

use crate::words::run;

/// How far from an escape a secret that it hides may start or end, apart from the rest of the line.
const REACH: usize = 1024;

/// The stretches of whole lines around the escapes of `text`. Only these are worth reading again.
pub(crate) fn stretches(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut end, mut next) = (0, next_escape(text, 0));
    std::iter::from_fn(move || {
        let (first, ..) = next?;
        let start =
            memrchr(b'\n', &text[end..first.saturating_sub(REACH).max(end)]).map_or(end, |at| end + at + 1);
        while let Some((at, ..)) = next.filter(|(at, ..)| *at == first || *at < end + REACH) {
            if at + REACH > end {
                let reach = text.len().min(at + REACH);
                end = memchr(b'\n', &text[reach..]).map_or(text.len(), |at| reach + at);
            }
            next = if end == text.len() { None } else { next_escape(text, at + 1) };
        }
        Some(start..end)
    })
}

/// Its place, the byte that it stands for, and its length.
fn next_escape(text: &[u8], mut at: usize) -> Option<(usize, u8, usize)> {
    loop {
        at += memchr3(b'%', b'\\', b'&', &text[at..])?;
        if let Some((byte, length)) = escape(&text[at..]) {
            return Some((at, byte, length));
        }
        at += 1;
    }
}

/// A text with one level of escapes undone.
pub(crate) struct Unescaped {
    pub text: Vec<u8>,
    /// For each escape, the place just after it, here and in the original.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    pub fn of(original: &[u8]) -> Self {
        let (mut text, mut ends, mut copied) = (Vec::with_capacity(original.len()), Vec::new(), 0);
        while let Some((at, byte, length)) = next_escape(original, copied) {
            text.extend_from_slice(&original[copied..at]);
            text.push(byte);
            copied = at + length;
            ends.push((text.len(), copied));
        }
        text.extend_from_slice(&original[copied..]);
        Self { text, ends }
    }

    pub fn place_in_original(&self, place: usize) -> usize {
        let earlier = &self.ends[..self.ends.partition_point(|(end, _)| *end <= place)];
        earlier.last().map_or(place, |(end, original)| original + place - end)
    }
}

/// The byte that it stands for, and its length. Only ASCII, so that no range ends within a character.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let ascii = |high: u8, low: u8| {
        u8::try_from(char::from(high).to_digit(8)? * 16 + char::from(low).to_digit(16)?).ok()
    };
    match *text {
        [b'%', high, low, ..] => Some((ascii(high, low)?, 3)),
        [b'\\', b'u', b'0', b'0', high, low, ..] => Some((ascii(high, low)?, 6)),
        [b'\\', b'/', ..] => Some((b'/', 2)),
        [b'\\', b'\\', b'\\', b'/', ..] => Some((b'/', 4)),
        [b'&', ..] => entity(text),
        _ => None,
    }
}

/// Such as `&lt;`, `&#60;` or `&#x3c;`.
fn entity(text: &[u8]) -> Option<(u8, usize)> {
    let name = run(text, 1, 8, |byte| byte.is_ascii_alphanumeric() || byte == b'#');
    let number = |digits, radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let byte = match name {
        b"lt" => b'<',
        b"gt" => b'>',
        b"amp" => b'&',
        b"quot" => b'"',
        b"apos" => b'\'',
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        _ => return None,
    };
    (byte.is_ascii() && text.get(1 + name.len()) == Some(&b';')).then_some((byte, name.len() + 2))
}
