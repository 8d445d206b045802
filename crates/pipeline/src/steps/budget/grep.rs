use std::time::{Duration, Instant};

use metering::{Outcome, Search};

/// Bound (Stored results): The `grep` of a request to read a result.
const MAX_PATTERN_BYTES: usize = 500;
const MAX_COMPILED_BYTES: usize = 512 * 1024;
const CONTEXT_BYTES: usize = 150;
/// Bound (Stored results): The time of one `grep`. The reply says where to go on.
const TIME_LIMIT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(super) enum PatternError {
    #[error("`grep` is longer than the limit of {MAX_PATTERN_BYTES} bytes")]
    TooLong,
    #[error("`grep` is over the size limit of {MAX_COMPILED_BYTES} bytes once it is compiled")]
    TooLarge,
    #[error("`grep` is not a usable regular expression: {0}")]
    Unusable(metering::PatternError),
    #[error(
        "`grep` ran out of time before it could tell whether a match starts at offset {0}. Simplify the pattern, \
         write a repeat such as `.{{0,200}}` for `.*`, or give a later `offset`"
    )]
    TooSlow(usize),
}

pub(super) fn compile(pattern: &str) -> Result<Search, PatternError> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::TooLong);
    }
    Search::new(pattern, MAX_COMPILED_BYTES).map_err(|error| match error {
        metering::PatternError::TooLarge => PatternError::TooLarge,
        other => PatternError::Unusable(other),
    })
}

/// A line for each match from `offset` on, with its place and its surroundings; and where to go on, if it stopped early.
pub(super) fn grep(
    text: &str,
    pattern: &mut Search,
    offset: usize,
    max_bytes: usize,
) -> Result<(String, Option<usize>), PatternError> {
    grep_until(text, pattern, offset, max_bytes, Instant::now() + TIME_LIMIT)
}

fn grep_until(
    text: &str,
    pattern: &mut Search,
    first: usize,
    max_bytes: usize,
    deadline: Instant,
) -> Result<(String, Option<usize>), PatternError> {
    let (mut lines, mut offset, mut shown) = (String::new(), first, 0);
    while offset < text.len() && (offset == first || Instant::now() < deadline) {
        let found = match pattern.find(text, offset, deadline) {
            Outcome::Found(found) if found.start < text.len() => found,
            Outcome::Found(_) | Outcome::NoMatch => return Ok((lines, None)),
            // Going on from the same place would never end.
            Outcome::Stopped(at) if at == first => return Err(PatternError::TooSlow(at)),
            Outcome::Stopped(at) => {
                offset = at;
                break;
            }
        };
        let at = found.start;
        // Matches within what was shown need no line of their own. One that runs past its end does.
        if lines.is_empty() || found.end > shown {
            // JSON is often one line of megabytes.
            let from = text.ceil_char_boundary(at.saturating_sub(CONTEXT_BYTES).max(shown).min(at));
            let start = text[from..at].rfind('\n').map_or(from, |index| from + index + 1);
            let to = text.floor_char_boundary(found.end.min(at + CONTEXT_BYTES) + CONTEXT_BYTES);
            shown = text[at..to].find('\n').map_or(to, |index| at + index);
            let line = format!("{start}: {}\n", &text[start..shown]);
            if lines.len() + line.len() > max_bytes && !lines.is_empty() {
                return Ok((lines, Some(at)));
            }
            lines += &line;
        }
        offset = text.ceil_char_boundary(found.end.min(shown).max(at + 1));
    }
    Ok((lines, Some(offset).filter(|offset| *offset < text.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_matching_line_comes_with_its_place_until_the_room_is_used() {
        let (text, mut pattern) = ("one\nTwo\nthree\ntwo more", compile("two").unwrap());
        assert_eq!(grep(text, &mut pattern, 0, 100).unwrap(), ("4: Two\n14: two more\n".into(), None));
        assert_eq!(grep(text, &mut pattern, 0, 8).unwrap(), ("4: Two\n".into(), Some(14)));
        assert_eq!(grep(text, &mut pattern, 14, 8).unwrap(), ("14: two more\n".into(), None));
    }

    fn places(pattern: &str, text: &str) -> Vec<usize> {
        let far_off = Instant::now() + Duration::from_secs(3600);
        let (lines, next) = grep_until(text, &mut compile(pattern).unwrap(), 0, 10_000, far_off).unwrap();
        assert_eq!(next, None);
        lines.lines().map(|line| line.split_once(':').unwrap().0.parse().unwrap()).collect()
    }

    #[test]
    fn a_match_of_any_length_is_found() {
        for between in ["y".repeat(10_000), "y".repeat(1_000_000), "é ".repeat(50_000)] {
            let text = format!("{} BEGIN {between} END {}", "x".repeat(29_999), "z".repeat(30_000));
            for pattern in ["BEGIN.*END", "begin.*?end", r"\bBEGIN\b[^!]+\bEND\b"] {
                assert_eq!(places(pattern, &text), [29_850], "{pattern}");
            }
            assert!(places("BEGIN.*NEVER", &text).is_empty());
        }
        assert_eq!(places("(?s)BEGIN.*END", &format!("a\nBEGIN{}END", "y\n".repeat(50_000))), [2]);
        assert_eq!(places("one|BEGIN.*END", &format!("one BEGIN{}END", "y".repeat(5000))), [0, 4]);
    }

    #[test]
    fn only_the_end_of_a_line_is_an_end() {
        assert!(places(r"ax*$|ax*\b", &format!("{}a{}y", "x".repeat(30_000), "x".repeat(50_000))).is_empty());
    }

    #[test]
    fn a_search_out_of_time_gets_further_or_fails() {
        let (text, mut pattern) =
            (format!("xxBEGIN{}END", "y".repeat(100_000)), compile("BEGIN.*END").unwrap());
        let mut from = |offset| grep_until(&text, &mut pattern, offset, 100, Instant::now());
        assert_eq!(from(0).unwrap(), (String::new(), Some(2)));
        assert!(matches!(from(2), Err(PatternError::TooSlow(2))));
    }
}
