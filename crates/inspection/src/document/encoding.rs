//! The ways in which one text is written within another, and carrying changes from the inner text to the outer.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};

use super::lexer;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    /// What is between the quotes of a valid JSON string.
    JsonString,
    /// Prose with escapes such as `\u0040`. Its other backslashes stay, since they may be those of `C:\new`.
    Prose,
    /// A JSON string with text in base64.
    Base64,
}

/// Replaces a range of a text.
pub(super) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// Where an escape is, and what it stands for.
type Escape = (Range<usize>, char);

impl Encoding {
    pub fn decode(self, written: &str) -> String {
        if self == Self::Base64 {
            return base64_bytes(written).and_then(as_text).unwrap_or_default();
        }
        let (mut text, mut copied) = (String::with_capacity(written.len()), 0);
        while let Some((range, character)) = self.next_escape(written, copied) {
            text.push_str(&written[copied..range.start]);
            text.push(character);
            copied = range.end;
        }
        text + &written[copied..]
    }

    /// The edits of `written` that make `edits`, which are in order, in its decoded text.
    pub fn carry_out(self, written: &str, decoded: &str, mut edits: Vec<Edit>) -> Vec<Edit> {
        if self == Self::Base64 {
            return vec![Edit { range: 0..written.len(), text: STANDARD.encode(apply(decoded, &edits)) }];
        }
        let (mut written_at, mut decoded_at, mut next) = (0, 0, self.next_escape(written, 0));
        let mut in_written = |place: usize| {
            while let Some((range, character)) =
                next.take_if(|(range, _)| range.start - written_at < place - decoded_at)
            {
                decoded_at += range.start - written_at + character.len_utf8();
                written_at = range.end;
                next = self.next_escape(written, written_at);
            }
            written_at + place - decoded_at
        };
        for edit in &mut edits {
            edit.range = in_written(edit.range.start)..in_written(edit.range.end);
            if edit.text.contains('"') {
                edit.text = edit.text.replace('\\', r"\\").replace('"', r#"\""#);
            }
        }
        edits
    }

    pub fn has_escapes(self, written: &str) -> bool {
        self.next_escape(written, 0).is_some()
    }

    #[inline(always)]
    fn next_escape(self, written: &str, mut from: usize) -> Option<Escape> {
        let bytes = written.as_bytes();
        loop {
            let at = from + next_backslash(&bytes[from..])?;
            let character = match (self, *bytes.get(at + 1)?) {
                (Self::Prose, _) | (_, b'u') => match self.unicode_escape(bytes, at) {
                    Some(escape) => return Some(escape),
                    None => {
                        from = at + backslashes(&bytes[at..]);
                        continue;
                    }
                },
                (_, b'b') => '\u{8}',
                (_, b'f') => '\u{c}',
                (_, b'n') => '\n',
                (_, b'r') => '\r',
                (_, b't') => '\t',
                (_, byte) => char::from(byte),
            };
            return Some((at..at + 2, character));
        }
    }

    /// A lone surrogate is read as U+FFFD.
    fn unicode_escape(self, bytes: &[u8], at: usize) -> Option<Escape> {
        let (first, end) = self.code_unit(bytes, at)?;
        let pair = || {
            let (second, end) = self.code_unit(bytes, end)?;
            Some((at..end, char::decode_utf16([first, second]).next()?.ok()?))
        };
        let single = char::from_u32(first.into()).map(|character| (at..end, character));
        single.or_else(pair).or(Some((at..end, char::REPLACEMENT_CHARACTER)))
    }

    /// In prose, each time that the text was escaped again has doubled the backslash.
    fn code_unit(self, bytes: &[u8], at: usize) -> Option<(u16, usize)> {
        let count = backslashes(&bytes[at..]);
        if count == 0 || (count > 1 && self != Self::Prose) {
            return None;
        }
        let digits = bytes[at + count..].strip_prefix(b"u")?.get(..4)?;
        let unit =
            digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?))?;
        Some((unit as u16, at + count + 5))
    }
}

/// In JSON that is inside a text they are close together, and `memchr` is slow to start.
#[inline(always)]
fn next_backslash(bytes: &[u8]) -> Option<usize> {
    let near = bytes.first_chunk().map_or(0, |near| lexer::first_equal(u64::from_le_bytes(*near), b'\\'));
    if near == 0 { memchr::memchr(b'\\', bytes) } else { Some(near.trailing_zeros() as usize / 8) }
}

fn backslashes(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| **byte == b'\\').count()
}

/// What a JSON string holds, if that is base64 in either alphabet, on one line or several.
pub(super) fn base64_bytes(written: &str) -> Option<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(written).ok().or_else(|| {
        let mut digits = Encoding::JsonString.decode(written).into_bytes();
        digits.retain(|byte| !byte.is_ascii_whitespace());
        STANDARD_PAD_INDIFFERENT.decode(&digits).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(&digits)).ok()
    })
}

/// An archive may be valid UTF-8, but it has zeros, and a mask would ruin it.
pub(super) fn as_text(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// `edits` are in order and apart.
pub(super) fn apply(text: &str, edits: &[Edit]) -> String {
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        edited.push_str(&text[copied..edit.range.start]);
        edited.push_str(&edit.text);
        copied = edit.range.end;
    }
    edited + &text[copied..]
}
