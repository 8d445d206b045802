//! The one pass over a value that looks for personal data at the start of each word.

use std::ops::Range;

use super::context::Context;
use super::number::Number;
use super::{
    Detector, Found, Selection, card, count_before, count_from, email, iban, ip_address, phone, ssn,
};
use crate::document::Value;

/// As in `a@b.co`.
const SHORTEST: usize = 6;

#[inline]
pub(crate) fn find(text: &str, value: &Value<'_>, detectors: Selection, found: &mut Found) {
    if text.len() >= SHORTEST {
        find_in_words(text, value, detectors, found);
    }
}

fn find_in_words(text: &str, value: &Value<'_>, detectors: Selection, found: &mut Found) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    // Each kind has a digit, `@` or `:` among its first five bytes, or is read backwards from an `@`.
    while let Some(skipped) = bytes[at..].iter().position(|byte| matches!(byte, b'0'..=b':' | b'@')) {
        let sign = at + skipped;
        at = sign + count_from(bytes, sign, usize::MAX, |byte| byte.is_ascii_alphanumeric()).max(1);
        let is_at =
            bytes[sign] == b'@' || (bytes[..sign].ends_with(b"%") && bytes[sign..].starts_with(b"40"));
        if is_at && detectors.has(Detector::Email) {
            found.extend(email::around(text, sign).map(|range| (Detector::Email, range)));
        }
        let Some(start) = word_start(bytes, sign) else { continue };
        if let Some((detector, range)) = at_word(&Context::new(text, value, start), bytes, start, detectors) {
            at = at.max(range.end);
            found.push((detector, range));
        }
    }
}

/// Of the word that has its first digit or colon at `sign`, if that is near enough.
fn word_start(bytes: &[u8], sign: usize) -> Option<usize> {
    let mut start = sign - count_before(bytes, sign, 6, |byte| byte.is_ascii_alphabetic());
    // The last letters of `\n` and `%20` are no part of the word after them.
    start += match (bytes[..start].last(), &bytes[start..]) {
        (Some(b'\\'), [b'n' | b'r' | b't', ..]) => 1,
        (Some(b'%'), [b'2', b'0' | b'2', ..] | [b'0'..=b'3', b'A'..=b'F' | b'a'..=b'f', ..]) => 2,
        _ => 0,
    };
    (sign <= start + 4 && bytes.get(start).is_some_and(u8::is_ascii_alphanumeric)).then_some(start)
}

fn at_word(
    context: &Context<'_>,
    bytes: &[u8],
    start: usize,
    detectors: Selection,
) -> Option<(Detector, Range<usize>)> {
    let read = |detector, read: &dyn Fn() -> Option<Range<usize>>| {
        if detectors.has(detector) { Some((detector, read()?)) } else { None }
    };
    if let Some(address) = read(Detector::IpAddress, &|| ip_address::read(bytes, start, context)) {
        return Some(address);
    }
    if !bytes[start].is_ascii_digit() {
        return read(Detector::Iban, &|| iban::read(bytes, start));
    }
    let number = Number::read(bytes, start)?;
    read(Detector::CreditCard, &|| card::read(&number, context))
        .or_else(|| read(Detector::UsSsn, &|| ssn::read(&number, context)))
        .or_else(|| read(Detector::Phone, &|| phone::read(&number, context)))
}
