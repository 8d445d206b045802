//! Undoing the escapes of URLs, JSON and XML, behind which a secret's name and punctuation can't be seen.

use crate::words::run;

/// A text with one level of escapes undone.
pub(crate) struct Unescaped {
    pub text: Vec<u8>,
    /// For each escape, the place just after it, here and in the original.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if it has no escape.
    pub fn of(original: &[u8]) -> Option<Self> {
        let (mut text, mut ends, mut copied, mut at) = (Vec::new(), Vec::new(), 0, 0);
        while let Some(skipped) = original[at..].iter().position(|byte| matches!(byte, b'%' | b'\\' | b'&')) {
            at += skipped;
            let Some((byte, length)) = escape(&original[at..]) else {
                at += 1;
                continue;
            };
            text.extend_from_slice(&original[copied..at]);
            text.push(byte);
            at += length;
            copied = at;
            ends.push((text.len(), at));
        }
        (copied > 0).then(|| {
            text.extend_from_slice(&original[copied..]);
            Self { text, ends }
        })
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
