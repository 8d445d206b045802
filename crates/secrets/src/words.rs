//! Telling words and paths, which must stay readable, from the random text of a secret.

/// Few words are this long, and few secrets have no stretch that is.
pub(crate) const LONG: usize = 16;

/// The bytes from `start` on that fit, up to `most` of them.
pub(crate) fn run(text: &[u8], start: usize, most: usize, fits: impl Fn(u8) -> bool) -> &[u8] {
    let rest = text.get(start..).unwrap_or_default();
    let rest = &rest[..rest.len().min(most)];
    &rest[..rest.iter().position(|byte| !fits(*byte)).unwrap_or(rest.len())]
}

/// The same, backwards from `end`.
pub(crate) fn run_before(text: &[u8], end: usize, most: usize, fits: impl Fn(u8) -> bool) -> &[u8] {
    let before = &text[end.saturating_sub(most)..end];
    &before[before.iter().rposition(|byte| !fits(*byte)).map_or(0, |place| place + 1)..]
}

pub(crate) fn past_space(text: &[u8], at: usize) -> usize {
    at + run(text, at, 256, |byte| byte.is_ascii_whitespace()).len()
}

pub(crate) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub(crate) fn is_url_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub(crate) fn contains(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len()).any(|window| window == part)
}

pub(crate) fn is_any_of(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
}

fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| matches!(byte, b'-' | b'_' | b'.' | b'/' | b'~'))
}

/// `word`, `Word` or `WORD`.
fn is_word(piece: &[u8]) -> bool {
    let is_lower = || piece.iter().skip(1).all(u8::is_ascii_lowercase);
    piece.len() < LONG
        && piece.iter().all(u8::is_ascii_alphabetic)
        && (is_lower() || piece.iter().all(u8::is_ascii_uppercase))
}

/// Nothing but words, such as `drop-table` or `self.token`.
pub(crate) fn is_words(text: &[u8]) -> bool {
    pieces(text).all(is_word)
}

/// Words and numbers, such as `python3` or `bin/run.sh`.
pub(crate) fn is_file_name(text: &[u8]) -> bool {
    pieces(text).all(|piece| piece.len() < 2 * LONG && piece.split(u8::is_ascii_digit).all(is_word))
}

/// Such as `/usr/bin/python3`, and unlike base64 that happens to start with a slash.
pub(crate) fn is_path(text: &[u8]) -> bool {
    ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start.as_bytes())) && is_file_name(text)
}

/// Whether the words at `start..end` are only the first of a sentence or of a command.
pub(crate) fn starts_sentence(text: &[u8], start: usize, end: usize) -> bool {
    let blanks = run(text, end, usize::MAX, |byte| matches!(byte, b' ' | b'\t')).len();
    let goes_on = text.get(end + blanks).is_some_and(|next| !matches!(next, b'\r' | b'\n' | b'#'));
    blanks > 0 && goes_on && is_words(&text[start..end])
}

/// Also after an escape such as `\n` or `%20`, whose last letter is no part of the word.
pub(crate) fn is_word_start(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
