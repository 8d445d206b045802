//! JSON's tokens. No parser of values will do here: it would lose where each one is, and refuse lone surrogates.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Literal {
    /// Within the quotes.
    pub start: usize,
    pub end: usize,
    pub has_escapes: bool,
    /// Whether JSON could start in it.
    pub has_brackets: bool,
}

impl Literal {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

#[derive(Clone, Copy)]
pub(super) enum Scalar {
    String(Literal),
    Number,
    /// `true`, `false` or `null`.
    Constant,
}

#[inline(always)]
pub(super) fn past_space(json: &[u8], mut at: usize) -> usize {
    while matches!(json.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// The scalar that starts at `at`, and where it ends.
#[inline(always)]
pub(super) fn scalar(json: &[u8], at: usize) -> Option<(Scalar, usize)> {
    match json[at..] {
        [b'"', ..] => string(json, at).map(|literal| (Scalar::String(literal), literal.end + 1)),
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some((Scalar::Constant, at + 4)),
        [b'f', b'a', b'l', b's', b'e', ..] => Some((Scalar::Constant, at + 5)),
        _ => Some((Scalar::Number, number_end(json, at)?)),
    }
}

#[inline(always)]
pub(super) fn string(json: &[u8], quote: usize) -> Option<Literal> {
    if json.get(quote) != Some(&b'"') {
        return None;
    }
    let mut literal = Literal { start: quote + 1, end: quote + 1, has_escapes: false, has_brackets: false };
    loop {
        literal.end = next_special(json, literal.end)?;
        match json[literal.end] {
            b'"' => return Some(literal),
            b'{' | b'[' => (literal.has_brackets, literal.end) = (true, literal.end + 1),
            _ => {
                (literal.has_escapes, literal.end) =
                    (true, literal.end + escape_length(&json[literal.end..])?)
            }
        }
    }
}

/// The next quote, backslash, opening bracket or control character. It looks at eight bytes at once.
#[inline(always)]
fn next_special(json: &[u8], mut at: usize) -> Option<usize> {
    while let Some(bytes) = json[at..].first_chunk() {
        let word = u64::from_le_bytes(*bytes);
        let brackets = first_equal(word | eight(b'{' - b'['), b'{');
        let found = first_less(word, b' ') | first_equal(word, b'"') | first_equal(word, b'\\') | brackets;
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    Some(at + json[at..].iter().position(|byte| matches!(byte, 0..b' ' | b'"' | b'\\' | b'{' | b'['))?)
}

fn eight(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The top bit of the first byte that is less than `limit`, and perhaps of later bytes.
fn first_less(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(eight(limit)) & !word & eight(0x80)
}

pub(super) fn first_equal(word: u64, byte: u8) -> u64 {
    first_less(word ^ eight(byte), 1)
}

#[inline(always)]
fn escape_length(json: &[u8]) -> Option<usize> {
    match json {
        [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Some(2),
        [b'\\', b'u', digits @ ..] => digits.get(..4)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        _ => None,
    }
}

#[inline(always)]
fn number_end(json: &[u8], start: usize) -> Option<usize> {
    let past_digits = |at: usize| {
        let count = json[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let mut at = start + usize::from(json.get(start) == Some(&b'-'));
    at = if json.get(at) == Some(&b'0') { at + 1 } else { past_digits(at)? };
    if json.get(at) == Some(&b'.') {
        at = past_digits(at + 1)?;
    }
    if matches!(json.get(at), Some(b'e' | b'E')) {
        at = past_digits(at + 1 + usize::from(matches!(json.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}
