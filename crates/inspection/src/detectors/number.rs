//! A number as people write it: groups of digits with spaces, dashes, dots or brackets between them.

use std::ops::Range;

use super::{count_before, count_from, encoded_space};

/// Of a local phone number, and of a card's.
const FEWEST_DIGITS: usize = 7;
const MOST_DIGITS: usize = 19;

#[derive(Clone, Copy, Default)]
pub(super) struct Group {
    pub length: u8,
    /// The sign before it, or a space if there are only spaces, or `)` after brackets. Zero for the first.
    pub gap: u8,
    /// From the number's start.
    end: u8,
    is_bracketed: bool,
}

/// As many groups as could be part of one number.
pub(super) struct Number<'t> {
    pub text: &'t [u8],
    /// Of its first digit.
    start: usize,
    pub has_plus: bool,
    /// The bytes of `+` and `(` that it starts with.
    lead: usize,
    digits: [u8; MOST_DIGITS],
    groups: [Group; MOST_DIGITS],
    count: usize,
}

/// What is next to a number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edge {
    Free,
    /// A space, and then another number.
    BesideNumber,
    /// A sign such as `-` or `/` joins it to a word, as in an identifier or a path.
    Joined,
    /// It is only a part of a word or of a longer number.
    Inside,
}

/// The first groups of a number.
#[derive(Clone, Copy)]
pub(super) struct Reading<'n> {
    number: &'n Number<'n>,
    /// In ASCII.
    pub digits: &'n [u8],
    pub groups: &'n [Group],
}

impl<'t> Number<'t> {
    /// `None` if it is too short to be anything.
    pub fn read(text: &'t [u8], start: usize) -> Option<Self> {
        if let [.., b'0'..=b'9', b'.' | b'-'] = text[..start] {
            return None;
        }
        let (digits, groups) = ([0; MOST_DIGITS], [Group::default(); MOST_DIGITS]);
        let mut number = Self { text, start, has_plus: false, lead: 0, digits, groups, count: 0 };
        let (mut at, mut gap, mut total, mut is_open) = (start, 0, 0, text[..start].ends_with(b"("));
        is_open |= text[..start].ends_with(b"(+");
        loop {
            let length = count_from(text, at, MOST_DIGITS + 1, |byte| byte.is_ascii_digit());
            if total + length > MOST_DIGITS {
                break;
            }
            let (end, next) = (at + length, gap_at(text, at + length));
            let is_bracketed = is_open && next.is_some_and(|(_, sign, _)| sign == b')');
            // Such as the start of `(24 hours)`.
            if is_open && number.count > 0 && !is_bracketed {
                break;
            }
            number.digits[total..total + length].copy_from_slice(&text[at..end]);
            number.groups[number.count] =
                Group { length: length as u8, gap, end: (end - start) as u8, is_bracketed };
            (total, number.count) = (total + length, number.count + 1);
            match next {
                // Another number follows a whole one, as in `+44 20 7946 0958 / 020 7946 0958`.
                Some((length, sign, _))
                    if total >= 9 && sign != gap && (sign == b'/' || (sign, length) == (b'-', 3)) =>
                {
                    break;
                }
                Some((length, sign, opens)) if sign != b')' || is_bracketed => {
                    (at, gap, is_open) = (end + length, sign, opens);
                }
                _ => break,
            }
        }
        (total >= FEWEST_DIGITS).then(|| number.with_lead())
    }

    fn with_lead(mut self) -> Self {
        let before = &self.text[..self.start];
        (self.lead, self.has_plus) = match (before, self.groups[0].is_bracketed) {
            ([.., b'(', b'+'] | [.., b'+', b'('], true) => (2, true),
            (_, true) => (1, false),
            // An exponent, a time zone or base64.
            ([.., last, b'+'], _) if last.is_ascii_alphanumeric() => (0, false),
            ([.., b'+'], _) => (1, true),
            ([.., b'%', b'2', b'B' | b'b'], _) => (3, true),
            _ => (0, false),
        };
        self
    }

    pub fn edge_before(&self) -> Edge {
        let before = &self.text[..self.start - self.lead];
        match before {
            _ if self.has_plus => Edge::Free,
            [.., b'0'..=b'9', b' '] => Edge::BesideNumber,
            [.., b'_' | b'+'] | [.., b'0'..=b'9', b':'] => Edge::Joined,
            [.., last, b'-' | b'/' | b'.'] if last.is_ascii_alphanumeric() => Edge::Joined,
            // A fraction with no zero before it.
            [.., b'.'] if count_before(before, before.len(), 2, |byte| byte == b'.') == 1 => Edge::Joined,
            _ => Edge::Free,
        }
    }

    /// The longest first. A number may be followed by another, as a card's is by its date.
    pub fn readings(&self) -> impl Iterator<Item = Reading<'_>> {
        let mut total =
            self.groups[..self.count].iter().map(|group| usize::from(group.length)).sum::<usize>();
        let reading = move |count: usize| {
            let reading =
                Reading { number: self, digits: &self.digits[..total], groups: &self.groups[..count] };
            total -= usize::from(self.groups[count - 1].length);
            reading
        };
        let readings =
            (1..=self.count).rev().map(reading).take_while(|one| one.digits.len() >= FEWEST_DIGITS);
        readings.filter(|one| !one.groups[one.groups.len() - 1].is_bracketed)
    }
}

/// The length of the gap at `at` if a digit follows it, its sign, and whether it opens a bracket.
fn gap_at(text: &[u8], at: usize) -> Option<(usize, u8, bool)> {
    if let Some(length) = encoded_space(text, at) {
        // A `+` is also in sums and before time zones, so it stays a sign of its own.
        let (sign, fewest) = if length == 1 { (b'+', 3) } else { (b' ', 1) };
        let digits = count_from(text, at + length, fewest, |byte| byte.is_ascii_digit());
        return (digits == fewest).then_some((length, sign, false));
    }
    let length = count_from(text, at, 4, |byte| matches!(byte, b' ' | b'-' | b'.' | b'/' | b'(' | b')'));
    text.get(at + length).filter(|next| next.is_ascii_digit())?;
    let sign = match text[at..at + length] {
        [b' '] | [b' ', b' '] | [b'('] | [b' ', b'('] => b' ',
        [b'-'] | [b' ', b'-', b' '] | [b'-', b'('] => b'-',
        [b'/'] | [b' ', b'/', b' '] => b'/',
        [b'.'] => b'.',
        [b')'] | [b')', b' ' | b'-' | b'.'] => b')',
        _ => return None,
    };
    Some((length, sign, text[at + length - 1] == b'('))
}

impl Reading<'_> {
    /// Without a `+` or a `(` before it.
    pub fn range_of_digits(&self) -> Range<usize> {
        let start = self.number.start;
        start..start + usize::from(self.groups[self.groups.len() - 1].end)
    }

    pub fn range(&self) -> Range<usize> {
        self.number.start - self.number.lead..self.range_of_digits().end
    }

    pub fn has_lengths(&self, lengths: &[u8]) -> bool {
        self.groups.iter().map(|group| &group.length).eq(lengths)
    }

    /// The sign between its groups, if it has several and the sign is always the same.
    pub fn separator(&self) -> Option<u8> {
        let gap = self.groups.get(1)?.gap;
        self.groups[2..].iter().all(|group| group.gap == gap).then_some(gap)
    }

    pub fn edge_after(&self) -> Edge {
        let end = self.range_of_digits().end;
        match &self.number.text[end..] {
            // A whole number that has passed through floating point.
            [b'.', b'0', rest @ ..] if self.groups.len() == 1 => edge_at_start_of(rest),
            rest => edge_at_start_of(rest),
        }
    }

    /// The worse of its two edges.
    pub fn edge(&self) -> Edge {
        self.number.edge_before().max(self.edge_after())
    }
}

pub(super) fn edge_at_start_of(rest: &[u8]) -> Edge {
    match rest {
        [next, ..] if next.is_ascii_alphanumeric() => Edge::Inside,
        [b'.' | b'-', b'0'..=b'9', ..] => Edge::Inside,
        [b'_', ..] | [b'-', b'A'..=b'Z' | b'a'..=b'z', ..] => Edge::Joined,
        [b' ' | b':' | b'/', b'0'..=b'9', ..] => Edge::BesideNumber,
        _ => Edge::Free,
    }
}
