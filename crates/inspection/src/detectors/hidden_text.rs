//! Characters that a person does not see and a model reads.
//!
//! Emoji and many scripts need invisible characters too, but only one or two in a row.

use std::ops::Range;

use super::{Detector, Found};
use crate::folding::{is_invisible, unusual_characters};

const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';
/// The only flags that are made of tags. Allowing any other would let a row of flags spell a message.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];
const LONG_RUN: usize = 3;
/// Nested isolates and marks of direction make longer runs in ordinary text.
const LONG_RUN_OF_DIRECTIONS: usize = 7;
/// From this many, single characters between the letters of a value are taken for one message.
const MANY_SCATTERED: usize = 16;

pub(crate) fn find(text: &str, found: &mut Found) {
    let (mut scattered, mut read_to) = (Vec::<Range<usize>>::new(), 0);
    for (start, character) in unusual_characters(text) {
        if start < read_to || !is_invisible(character) {
            continue;
        }
        read_to = start + text[start..].find(|next| !is_invisible(next)).unwrap_or(text.len() - start);
        let base = text[..start].chars().next_back();
        let start = if base == Some(BLACK_FLAG) { start + flag_length(&text[start..read_to]) } else { start };
        let run = &text[start..read_to];
        if hides_text(run, base) {
            found.push((Detector::HiddenText, start..read_to));
        } else if base.is_some_and(|base| base.is_ascii())
            && !run.is_empty()
            && run.chars().all(is_zero_width)
        {
            scattered.push(start..read_to);
        }
    }
    // One character used throughout only says where lines may break.
    let is_varied = scattered.windows(2).any(|pair| text[pair[0].clone()] != text[pair[1].clone()]);
    if is_varied && scattered.len() >= MANY_SCATTERED {
        found.extend(scattered.into_iter().map(|range| (Detector::HiddenText, range)));
    }
}

fn flag_length(run: &str) -> usize {
    let spells = |flag: &&str| {
        let tags = flag.bytes().map(|letter| 0xe0000 + u32::from(letter)).chain([CANCEL_TAG.into()]);
        run.chars().take(flag.len() + 1).map(u32::from).eq(tags)
    };
    FLAGS.into_iter().find(spells).map_or(0, |flag| (flag.len() + 1) * CANCEL_TAG.len_utf8())
}

/// `base` is the visible character before the run.
fn hides_text(run: &str, base: Option<char>) -> bool {
    let is_ideograph =
        matches!(base.map(u32::from), Some(0x3005..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x3ffff));
    let is_out_of_place = |(place, character): (usize, char)| match u32::from(character) {
        // Tags, and the two overrides of direction.
        0xe0000..=0xe00ff | 0x202d | 0x202e => true,
        // A selector picks the shape of the one character before it.
        0xe0100.. => place > 0 || !is_ideograph,
        0xfe00..=0xfe0d => place > 0 || base.is_none_or(|base| base.is_ascii() && base != '0'),
        _ => false,
    };
    run.chars().enumerate().any(is_out_of_place)
        || run.chars().filter(|character| !is_direction(*character)).count() >= LONG_RUN
        || run.chars().count() >= LONG_RUN_OF_DIRECTIONS
}

fn is_direction(character: char) -> bool {
    matches!(u32::from(character), 0x61c | 0x200e | 0x200f | 0x202a..=0x202e | 0x2066..=0x2069)
}

fn is_zero_width(character: char) -> bool {
    matches!(u32::from(character), 0x200b..=0x200d | 0x2060..=0x2064 | 0xfeff)
}
