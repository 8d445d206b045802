//! Social Security numbers of the United States.

use std::ops::Range;

use super::context::{Context, Cue};
use super::number::{Edge, Number};

pub(super) fn read(number: &Number<'_>, context: &Context<'_>) -> Option<Range<usize>> {
    let reading = number.readings().find(|reading| reading.digits.len() == 9)?;
    let (area, group, serial) = (&reading.digits[..3], &reading.digits[3..5], &reading.digits[5..]);
    if matches!(area, b"000" | b"666" | [b'9', ..]) || group == b"00" || serial == b"0000" || number.has_plus
    {
        return None;
    }
    let is_grouped = reading.has_lengths(&[3, 2, 4]);
    let is_ssn = match (reading.separator(), reading.edge()) {
        (_, Edge::Inside) => false,
        (Some(b'-'), Edge::Free | Edge::BesideNumber) | (Some(b' ' | b'.'), Edge::Free) if is_grouped => true,
        _ => context.cue() == Cue::Ssn,
    };
    is_ssn.then(|| reading.range_of_digits())
}
