//! International bank account numbers.

use std::ops::Range;

use super::encoded_space;

/// The countries of the IBAN registry, by the length of their numbers.
const COUNTRIES: [(usize, &str); 18] = [
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FK FO GL NL SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
    (25, "LY PT ST"),
    (26, "IS TR"),
    (27, "BI DJ FR GR IT MC MR SM"),
    (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

/// By the places of a country's two letters in the alphabet.
static LENGTHS: [[u8; 32]; 32] = {
    let (mut table, mut row) = ([[0; 32]; 32], 0);
    while row < COUNTRIES.len() {
        let (length, mut codes) = (COUNTRIES[row].0, COUNTRIES[row].1.as_bytes());
        while let [first, second, rest @ ..] = codes {
            table[*first as usize % 32][*second as usize % 32] = length as u8;
            codes = if let [_, rest @ ..] = rest { rest } else { rest };
        }
        row += 1;
    }
    table
};

pub(super) fn read(text: &[u8], start: usize) -> Option<Range<usize>> {
    let head @ [first, second, b'0'..=b'9', b'0'..=b'9'] = text.get(start..start + 4)? else { return None };
    let length = LENGTHS[usize::from(first % 32)][usize::from(second % 32)];
    let is_in_uuid =
        matches!(text[..start], [.., a, b, c, b'-'] if [a, b, c].iter().all(u8::is_ascii_hexdigit));
    if length == 0 || !second.is_ascii_alphabetic() || is_in_uuid {
        return None;
    }
    let is_separator = |byte: &u8| matches!(byte, b' ' | b'-' | b'.');
    let (mut at, mut remainder) = (start + 4, 0);
    // A UUID has its first dash later.
    let is_grouped = text.get(at).is_some_and(is_separator);
    for _ in 4..length {
        let is_gap = text.get(at).is_some_and(|byte| is_separator(byte) && (is_grouped || *byte == b' '));
        at += encoded_space(text, at).unwrap_or(usize::from(is_gap));
        remainder = append(remainder, text.get(at)?)?;
        at += 1;
    }
    let is_whole = !text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    (is_whole && head.iter().try_fold(remainder, append)? == 1).then_some(start..at)
}

/// Modulo 97. A letter counts as the two digits from 10 to 35.
fn append(remainder: u32, byte: &u8) -> Option<u32> {
    let value = char::from(*byte).to_digit(36)?;
    Some((remainder * if value < 10 { 10 } else { 100 } + value) % 97)
}
