//! Taking a backend's own secrets out of its reply, so that JSON stays JSON and other numbers stay as they are.

use std::ops::Range;

use memchr::memmem::Finder;
use secrets::{REDACTED, redact_bytes};
use serde::de::IgnoredAny;

/// JSON within a string is kept sound too, and so is JSON within that.
pub(super) const MAX_LEVELS_OF_STRINGS: usize = 4;
/// A longer secret is no part of another number by chance.
const MAX_NUMBER_BYTES: usize = 19;

/// `None` if `reply` repeats none of `spellings`.
pub(super) fn redact(reply: &[u8], spellings: &[Finder<'_>]) -> Option<Vec<u8>> {
    redact_within(reply, spellings, MAX_LEVELS_OF_STRINGS)
}

fn redact_within(text: &[u8], spellings: &[Finder<'_>], levels: usize) -> Option<Vec<u8>> {
    let mut found = Vec::new();
    for spelling in spellings {
        let ranges = spelling.find_iter(text).map(|start| start..start + spelling.needle().len());
        found.extend(ranges.filter(|range| !is_part_of_number(text, range)));
    }
    found.sort_by_key(|range| range.start);
    if found.is_empty() || levels == 0 || !is_json(text) {
        return redact_bytes(text, found);
    }
    let (mut out, mut copied, mut token) = (Vec::new(), 0, 0..0);
    for range in &found {
        while token.end <= range.start {
            token = token.end..token_end(text, token.end);
        }
        if range.end > token.end {
            // The secret is JSON itself, and what it repeats can't be kept.
            return redact_bytes(text, found);
        }
        if token.start >= copied {
            let string = serde_json::from_slice::<String>(&text[token.clone()]).ok();
            let shown = string.and_then(|string| redact_within(string.as_bytes(), spellings, levels - 1));
            let shown = shown.as_deref().map_or(REDACTED.into(), String::from_utf8_lossy);
            out.extend_from_slice(&text[copied..token.start]);
            out.extend_from_slice(protocol::json::quote(&shown).as_bytes());
            copied = token.end;
        }
    }
    out.extend_from_slice(&text[copied..]);
    Some(out)
}

/// An object or an array, or one on each line.
pub(super) fn is_json(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
        && serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>().all(|value| value.is_ok())
}

/// Of the string, the number or the single byte at `start` in JSON.
pub(super) fn token_end(json: &[u8], start: usize) -> usize {
    if json[start] != b'"' {
        let is_in_number = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        return start + json[start..].iter().take_while(is_in_number).count().max(1);
    }
    let mut at = start + 1;
    while let Some(byte) = json.get(at).filter(|byte| **byte != b'"') {
        at += if *byte == b'\\' { 2 } else { 1 };
    }
    json.len().min(at + 1)
}

/// Whether more digits make another number of it, as of `10000000` in `210000000`, or of `10.0.0.1` in `10.0.0.15`.
fn is_part_of_number(text: &[u8], range: &Range<usize>) -> bool {
    let secret = &text[range.clone()];
    if secret.len() > MAX_NUMBER_BYTES || !secret.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') {
        return false;
    }
    // Zeros in front, or after a decimal point, leave it the same number.
    let zeros = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes.take(MAX_NUMBER_BYTES).take_while(|byte| **byte == b'0').count()
    };
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let is_escape = |text: &[u8]| matches!(text, [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _]);
    let padding = zeros(&mut before.iter().rev());
    let starts_earlier = !(0..=padding).any(|zeros| is_escape(&before[..before.len() - zeros]))
        && matches!(before[..before.len() - padding], [.., b'0'..=b'9'] | [.., b'0'..=b'9', b'.']);
    let goes_on = match after {
        [b'.', fraction @ ..] => fraction.get(zeros(&mut fraction.iter())).is_some_and(u8::is_ascii_digit),
        _ => after.first().is_some_and(u8::is_ascii_digit),
    };
    starts_earlier || goes_on
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `#` stands for the mark.
    #[track_caller]
    fn check(secret: &str, reply: &str, expected: &str) {
        let shown = redact(reply.as_bytes(), &[Finder::new(secret)]).unwrap_or_else(|| reply.into());
        assert_eq!(String::from_utf8(shown).unwrap(), expected.replace('#', REDACTED));
    }

    #[test]
    fn another_number_stays() {
        for reply in
            [r#"{"total":210000000}"#, "[100000005,0.10000000,10000000.05,2010000000]", "sum: 100000000"]
        {
            check("10000000", reply, reply);
        }
        check("10.0.0.1", "10.0.0.15 110.0.0.1 10.0.0.1:80", "10.0.0.15 110.0.0.1 #:80");
    }

    #[test]
    fn the_number_itself_is_redacted() {
        check("10000000", "10000000\n", "#\n");
        check("10000000", r"id-10000000. a%2010000000 \u002010000000 0010000000", r"id-#. a%20# \u0020# 00#");
        check("12345678901234567890", "1123456789012345678901", "1#1");
    }

    #[test]
    fn json_stays_json() {
        for (secret, reply, expected) in [
            (
                "10000000",
                r#"{"a": 10000000, "b":[-10000000,10000000.0,1e400]}"#,
                r##"{"a": "#", "b":["#","#",1e400]}"##,
            ),
            ("10000000", "[10000000]\n[2]\n", "[\"#\"]\n[2]\n"),
            ("10000000", r#"{"text":"{\"a\":10000000}"}"#, r##"{"text":"{\"a\":\"#\"}"}"##),
            ("swordfish", r#"{"swordfish":"\\\"swordfish, swordfish\n"}"#, r##"{"#":"\\\"#, #\n"}"##),
            ("nightly-1", r#"["C:\nightly-1",1]"#, r##"["#",1]"##),
            (r#"{"k":"v"}"#, r#"{"k":"v"}"#, "#"),
        ] {
            check(secret, reply, expected);
        }
    }
}
