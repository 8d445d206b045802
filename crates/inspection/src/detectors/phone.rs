//! Phone numbers. They have no checksum, so a number needs a form that only they have, or a word that says so.

use std::ops::Range;

use super::context::{Context, Cue, has_phone_label_after};
use super::count_from;
use super::number::{Edge, Number, Reading, edge_at_start_of};

/// With the country's code.
const MOST_DIGITS: usize = 15;
const MOST_NATIONAL_DIGITS: usize = 12;

pub(super) fn read(number: &Number<'_>, context: &Context<'_>) -> Option<Range<usize>> {
    let candidate = |reading| Candidate::new(number, reading);
    let by_form = match number.has_plus {
        true => number.readings().filter_map(candidate).find(|one| one.is_international(context)),
        false => {
            let short = number.readings().filter(|reading| matches!(reading.groups.len(), 3 | 4));
            short.filter_map(candidate).find(|one| one.is_north_american(context))
        }
    };
    // Within a table of numbers, only the form can tell.
    if by_form.is_some() || number.edge_before() == Edge::BesideNumber {
        return by_form.map(|one| one.range);
    }
    number.readings().filter_map(candidate).find(|one| one.is_phone_here(context)).map(|one| one.range)
}

struct Candidate<'n> {
    number: &'n Number<'n>,
    reading: Reading<'n>,
    /// With its extension.
    range: Range<usize>,
    edge: Edge,
}

impl<'n> Candidate<'n> {
    fn new(number: &'n Number<'n>, reading: Reading<'n>) -> Option<Self> {
        if reading.digits.len() > MOST_DIGITS || starts_with_date(&reading) {
            return None;
        }
        let mut range = reading.range();
        let after = match extension_end(number.text, range.end) {
            Some(end) => {
                range.end = end;
                edge_at_start_of(&number.text[end..])
            }
            None => reading.edge_after(),
        };
        (after != Edge::Inside).then(|| Self {
            number,
            reading,
            range,
            edge: after.max(number.edge_before()),
        })
    }

    /// After a `+`, which also starts a gain, a coordinate or a line of a diff.
    fn is_international(&self, context: &Context<'_>) -> bool {
        let Reading { digits, groups, .. } = self.reading;
        let has_length = match digits[0] {
            b'0' => false,
            b'1' | b'7' => digits.len() == 11,
            _ => digits.len() >= if groups.len() > 2 { 8 } else { 10 },
        };
        let is_amount =
            self.is_decimal() || self.is_ip_address() || (self.is_in_thousands() && digits.ends_with(b"000"));
        has_length && !self.has_second_number() && (!is_amount || context.cue() == Cue::Phone)
    }

    /// Such as `(415) 555-0123`, `415.555.0123` or `1-415-555-0123`.
    fn is_north_american(&self, context: &Context<'_>) -> bool {
        let Reading { digits, groups, .. } = self.reading;
        let prefix = match (digits, groups[0].length) {
            ([b'1', ..], 1) => 1,
            ([b'0', b'0', b'1', ..], 3) => 3,
            _ => 0,
        };
        let [area, exchange, line] = groups[usize::from(prefix > 0)..] else { return false };
        if [area.length, exchange.length, line.length] != [3, 3, 4] || digits[prefix] < b'2' {
            return false;
        }
        match (exchange.gap, line.gap) {
            (b')', _) | (b'-' | b' ' | b'/', b'-') | (b'.', b'.') => self.edge < Edge::Joined,
            (b' ', b' ') => self.edge == Edge::Free && digits[prefix + 3] >= b'2' && context.cue() != Cue::Id,
            _ => false,
        }
    }

    /// Such as `020 7946 0958`, `0044 20 7946 0958` or `(11) 4233-6306`.
    fn is_national(&self) -> bool {
        let Reading { digits, groups, .. } = self.reading;
        let has_form = match digits {
            _ if groups.len() < 2 || groups.iter().any(|group| group.length < 2) => false,
            [b'0', b'0', b'1'..=b'9', ..] => digits.len() >= 12 && groups.len() > 2 && groups[1].gap == b' ',
            [b'0', b'1'..=b'9', ..] => matches!(digits.len(), 10 | 11) && groups[0].length <= 5,
            _ => matches!(digits.len(), 10 | 11) && groups.len() == 3 && groups[1].gap == b')',
        };
        has_form && self.edge == Edge::Free && !self.is_decimal() && !self.is_ip_address()
    }

    fn is_phone_here(&self, context: &Context<'_>) -> bool {
        let Reading { digits, groups, .. } = self.reading;
        let is_abroad = self.number.has_plus || digits.starts_with(b"00") || groups.len() == 1;
        let is_too_long = digits.len() > MOST_NATIONAL_DIGITS && !is_abroad && self.edge != Edge::Free;
        if is_too_long
            || self.has_second_number()
            || (self.is_decimal() && !self.reading.has_lengths(&[3, 4]))
        {
            return false;
        }
        let could_be_dialled = || match (digits, groups) {
            ([b'0' | b'2'..=b'9', ..], [_]) => matches!(digits.len(), 10 | 11),
            (_, [first, _, ..]) => first.length > 1 && !self.is_ip_address() && !self.is_decimal(),
            _ => false,
        };
        match context.cue() {
            Cue::Phone => true,
            Cue::MaybePhone if self.edge < Edge::Joined && could_be_dialled() => true,
            Cue::Id | Cue::Version | Cue::Card | Cue::Ssn => false,
            _ => {
                self.is_national()
                    || (has_phone_label_after(self.number.text, self.range.end)
                        && self.number.edge_before() < Edge::Joined
                        && could_be_dialled())
            }
        }
    }

    /// Whether it goes on after a group that is a whole number already.
    fn has_second_number(&self) -> bool {
        self.reading.groups.iter().rev().skip(1).any(|group| group.length >= 9)
    }

    fn is_decimal(&self) -> bool {
        self.reading.groups.len() == 2 && self.reading.separator() == Some(b'.')
    }

    fn is_ip_address(&self) -> bool {
        let groups = self.reading.groups;
        groups.len() == 4
            && self.reading.separator() == Some(b'.')
            && groups.iter().all(|group| group.length <= 3)
    }

    fn is_in_thousands(&self) -> bool {
        self.reading.separator().is_some() && self.reading.groups[1..].iter().all(|group| group.length == 3)
    }
}

fn starts_with_date(reading: &Reading<'_>) -> bool {
    let [first, second, third, ..] = reading.groups else { return false };
    let is_year = |at: u8| matches!(reading.digits[usize::from(at)..], [b'1', b'9', ..] | [b'2', b'0', ..]);
    let has_year = match [first.length, second.length, third.length] {
        [4, 1 | 2, 1 | 2] => is_year(0),
        [1 | 2, 1 | 2, 4] => is_year(first.length + second.length),
        _ => false,
    };
    has_year && second.gap == third.gap && second.gap != b' '
}

/// Past `x123` or ` ext. 123`.
fn extension_end(text: &[u8], end: usize) -> Option<usize> {
    let word = end + count_from(text, end, 1, |byte| byte == b' ');
    let digits = match text[word..] {
        [b'x', ..] => word + 1,
        [b'e' | b'E', b'x', b't', ..] => {
            word + 3 + count_from(text, word + 3, 2, |byte| matches!(byte, b'.' | b' '))
        }
        _ => return None,
    };
    let length = count_from(text, digits, 6, |byte| byte.is_ascii_digit());
    (length > 0).then_some(digits + length)
}
