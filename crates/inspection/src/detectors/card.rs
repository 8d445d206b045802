//! Numbers of payment cards.
//!
//! One in ten of all numbers passes the Luhn check, so a number also needs an issuer's prefix and length, or a word
//! such as `card` before it.

use std::ops::Range;

use super::context::{Context, Cue};
use super::number::{Edge, Number, Reading};

const GROUPINGS: [&[u8]; 7] =
    [&[4, 4, 4, 4], &[4, 6, 5], &[4, 6, 4], &[4, 4, 4, 4, 3], &[4, 4, 4, 3], &[4, 4, 4, 2], &[4, 4, 4, 1]];

pub(super) fn read(number: &Number<'_>, context: &Context<'_>) -> Option<Range<usize>> {
    let is_usual = |reading: &Reading<'_>| reading.groups[0].length >= 4;
    let mut readings = number.readings().take_while(|reading| {
        reading.digits.len() >= 12 && (is_usual(reading) || context.cue() == Cue::Card)
    });
    readings.find(|reading| is_card(reading, context)).map(|reading| reading.range_of_digits())
}

fn is_card(reading: &Reading<'_>, context: &Context<'_>) -> bool {
    let digits = reading.digits;
    // Times in milliseconds, and most generated ids, start with a 1.
    let could_be_issued = matches!(digits, [b'2'..=b'6', ..] | [b'8', b'1' | b'2', ..])
        || [b"1800", b"9792"].iter().any(|start| digits.starts_with(*start));
    let is_plain = reading.groups.iter().all(|group| !matches!(group.gap, b'/' | b')'));
    if !could_be_issued || !is_plain || !passes_luhn(digits) || reading.edge() == Edge::Inside {
        return false;
    }
    let is_grouped =
        reading.separator().is_some() && GROUPINGS.iter().any(|lengths| reading.has_lengths(lengths));
    let is_bare = reading.groups.len() == 1;
    match context.cue() {
        // `4111111111111111 12/26` is a card and a date, even if the first 18 digits pass too.
        Cue::Card => is_bare || reading.groups[0].length < 12,
        _ if is_grouped => is_issued(digits) || (digits[0] == b'4' && matches!(digits.len(), 13 | 19)),
        Cue::Id => false,
        _ => is_bare && is_issued(digits) && reading.edge() < Edge::Joined,
    }
}

/// In the length that each network issues today. Older and rarer ones are too like barcodes and ids.
fn is_issued(digits: &[u8]) -> bool {
    let prefix = digits[..4].iter().fold(0, |prefix, digit| prefix * 10 + u32::from(digit - b'0'));
    let length = match prefix {
        // Visa, Mastercard and Mir.
        4000..=4999 | 5100..=5599 | 2221..=2720 | 2200..=2204 => 16,
        // American Express.
        3400..=3499 | 3700..=3799 => 15,
        // Diners Club.
        3000..=3059 | 3600..=3699 | 3800..=3999 => 14,
        // JCB, Discover, UnionPay and Troy.
        3528..=3589 | 6011 | 6440..=6599 | 6200..=6299 | 9792 => 16,
        // Maestro.
        5018 | 5020 | 5038 | 5893 | 6304 | 6759 | 6761..=6763 => 16,
        _ => return false,
    };
    digits.len() == length
}

fn passes_luhn(digits: &[u8]) -> bool {
    const DOUBLED: [u8; 10] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let values = digits.iter().rev().map(|digit| digit - b'0').enumerate();
    let sum: u8 =
        values.map(|(place, value)| if place % 2 == 1 { DOUBLED[usize::from(value)] } else { value }).sum();
    sum.is_multiple_of(10)
}
