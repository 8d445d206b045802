//! Reading a text as a person sees it: `４１１１` is `4111`, and a character of no width is not there.

use std::ops::Range;

/// The zero of Arabic, Persian, Devanagari, Bengali and Thai digits.
const ZEROS: [u32; 5] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

/// A text with ASCII in place of the characters that stand for it.
pub(crate) struct Folded<'t> {
    original: &'t str,
    pub text: String,
    /// For each change, the place just after it, here and in the original.
    ends: Vec<(usize, usize)>,
    /// Whether a character was left out, which may have joined two words.
    pub has_joins: bool,
}

impl<'t> Folded<'t> {
    /// `None` if nothing would change.
    pub fn of(original: &'t str) -> Option<Self> {
        let mut folded = Self { original, text: String::new(), ends: Vec::new(), has_joins: false };
        let mut copied = 0;
        for (at, character) in unusual_characters(original) {
            let plain = ascii_for(character);
            if plain.is_none() && !is_invisible(character) {
                continue;
            }
            folded.text.push_str(&original[copied..at]);
            folded.text.extend(plain);
            copied = at + character.len_utf8();
            folded.has_joins |= plain.is_none()
                && folded.text.ends_with(|last: char| last.is_ascii_graphic())
                && !original[copied..].starts_with(char::is_whitespace);
            folded.ends.push((folded.text.len(), copied));
        }
        (copied > 0).then(|| {
            folded.text.push_str(&original[copied..]);
            folded
        })
    }

    /// `range` is not empty. What was left out just before or after it is no part of it.
    pub fn in_original(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let earlier = &self.ends[..self.ends.partition_point(|(end, _)| *end <= at)];
            earlier.last().map_or(at, |(end, original)| original + at - end)
        };
        place(range.start)..self.original.ceil_char_boundary(place(range.end - 1) + 1)
    }
}

/// Passes over ASCII and most letters by their first byte. It gives every character that is folded or invisible.
pub(crate) fn unusual_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    static MAY_START: [bool; 256] = {
        let starts = [0xc2, 0xcd, 0xd8, 0xd9, 0xdb, 0xe0, 0xe1, 0xe2, 0xe3, 0xef, 0xf0, 0xf3];
        let (mut table, mut place) = ([false; 256], 0);
        while place < starts.len() {
            table[starts[place]] = true;
            place += 1;
        }
        table
    };
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = loop {
            let block = text.as_bytes()[from..].chunks(32).next()?;
            let may_start = |byte: &u8| MAY_START[usize::from(*byte)];
            match if block.is_ascii() { None } else { block.iter().position(may_start) } {
                Some(at) => break from + at,
                None => from += block.len(),
            }
        };
        let character = text[at..].chars().next()?;
        from = at + character.len_utf8();
        Some((at, character))
    })
}

fn ascii_for(character: char) -> Option<char> {
    let code = u32::from(character);
    match code {
        0xff01..=0xff5e => char::from_u32(code - 0xfee0),
        0xa0 | 0x2000..=0x200a | 0x202f | 0x205f | 0x3000 => Some(' '),
        0x2010..=0x2013 | 0x2212 | 0xfe63 => Some('-'),
        // Bold, double-struck and the other mathematical digits.
        0x1d7ce..=0x1d7ff => char::from_digit((code - 0x1d7ce) % 10, 10),
        0x660..=0xe59 => ZEROS.iter().find_map(|zero| char::from_digit(code.checked_sub(*zero)?, 10)),
        _ => None,
    }
}

pub(crate) fn is_invisible(character: char) -> bool {
    matches!(
        u32::from(character),
        0xad | 0x34f | 0x61c | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f
            | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f
            | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff9..=0xfffb
            | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_that_matters_is_passed_over() {
        for character in ('\0'..=char::MAX).filter(|one| ascii_for(*one).is_some() || is_invisible(*one)) {
            assert_eq!(unusual_characters(&character.to_string()).next(), Some((0, character)));
        }
    }

    #[test]
    fn a_range_maps_back_without_what_is_invisible_around_it() {
        let original = "é\u{200b}１\u{200b}2é\u{200b}!";
        let folded = Folded::of(original).unwrap();
        assert_eq!(folded.text, "é12é!");
        assert_eq!(&original[folded.in_original(2..6)], "１\u{200b}2é");
        assert_eq!(&original[folded.in_original(2..3)], "１");
    }
}
