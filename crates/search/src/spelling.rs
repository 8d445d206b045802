//! Mending one mistyped word of a query.

use std::ops::RangeInclusive;

use crate::KeywordIndex;

/// A single word has nothing around it to confirm a guess, and a long query has words to spare.
const QUERY_WORDS: RangeInclusive<usize> = 2..=16;
const WORD_LETTERS: RangeInclusive<usize> = 4..=24;
/// Shorter words are often one letter from another, as `cart` is from `card`.
const MIN_LETTERS_TO_REPLACE: usize = 6;
const MAX_SUSPECTS: usize = 3;
const MAX_GUESSES: usize = 4;
/// A word that no tool has is seldom a mistake, so a guess must make the query nearly a heading.
const MIN_LIKENESS: f32 = 0.8;

/// The query with a word that no visible tool has changed to one that a visible heading has.
pub(crate) fn respell(keywords: &KeywordIndex, query: &str, visible: &[bool]) -> Option<String> {
    let query = query.to_lowercase();
    let words: Vec<_> = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if !QUERY_WORDS.contains(&words.len()) {
        return None;
    }
    let suspects = words.iter().enumerate().filter(|(_, word)| {
        WORD_LETTERS.contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_lowercase())
            && keywords.lacks(word, visible)
    });
    let guesses = suspects
        .take(MAX_SUSPECTS)
        .flat_map(|(at, word)| one_edit_from(word).into_iter().map(move |guess| (at, guess)))
        .filter(|(_, guess)| keywords.headings.has_word(guess, visible));
    let judged = guesses.take(MAX_GUESSES).map(|(at, guess)| {
        let mut words = words.clone();
        words[at] = &guess;
        let query = words.join(" ");
        (keywords.headings.likeness(&query, visible).into_iter().fold(0.0, f32::max), query)
    });
    let (likeness, query) = judged.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= MIN_LIKENESS).then_some(query)
}

/// `word`, which is ASCII, with two letters swapped, or one added, dropped or replaced.
fn one_edit_from(word: &str) -> Vec<String> {
    let mut edits = Vec::new();
    for at in 0..=word.len() {
        let (start, rest) = word.split_at(at);
        edits.extend(('a'..='z').map(|letter| format!("{start}{letter}{rest}")));
        let Some((first, rest)) = rest.split_at_checked(1) else { break };
        edits.push(format!("{start}{rest}"));
        edits.extend(rest.split_at_checked(1).map(|(second, rest)| format!("{start}{second}{first}{rest}")));
        if word.len() >= MIN_LETTERS_TO_REPLACE {
            edits.extend(('a'..='z').map(|letter| format!("{start}{letter}{rest}")));
        }
    }
    edits.sort_unstable();
    edits.dedup();
    edits
}
