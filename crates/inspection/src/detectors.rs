//! The built-in detectors. Each reads one value at a time, in linear time.

mod card;
mod context;
mod email;
pub(crate) mod hidden_text;
mod iban;
mod ip_address;
mod number;
pub(crate) mod personal;
mod phone;
pub(crate) mod secret;
pub(crate) mod secret_lists;
mod secret_names;
mod ssn;
pub(crate) mod tables;

use std::ops::Range;

pub use model::Detector;

/// In no order. No range is empty.
pub(crate) type Found = Vec<(Detector, Range<usize>)>;

/// A set of detectors.
#[derive(Clone, Copy)]
pub(crate) struct Selection(u8);

impl Selection {
    pub fn of(detectors: &[Detector]) -> Self {
        Self(detectors.iter().fold(0, |bits, detector| bits | 1 << *detector as u8))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, detector: Detector) -> bool {
        self.0 & 1 << detector as u8 != 0
    }

    pub fn has_personal(self) -> bool {
        self.0 & !Self::of(&[Detector::Secret, Detector::HiddenText]).0 != 0
    }
}

/// How many bytes from `start` on fit, up to `most`.
fn count_from(text: &[u8], start: usize, most: usize, fits: impl Fn(u8) -> bool) -> usize {
    text.get(start..).unwrap_or_default().iter().take(most).take_while(|byte| fits(**byte)).count()
}

/// The same, backwards from `end`.
fn count_before(text: &[u8], end: usize, most: usize, fits: impl Fn(u8) -> bool) -> usize {
    text[..end].iter().rev().take(most).take_while(|byte| fits(**byte)).count()
}

/// The length of a space as a URL has it, if one is at `at`.
fn encoded_space(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b'%', b'2', b'0', ..] => Some(3),
        [b'+', ..] => Some(1),
        _ => None,
    }
}

/// `list` has spaces between its words, and is in lower case.
fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests;
