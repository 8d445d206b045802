//! Addresses of hosts, in IPv4 and IPv6. Loopback, multicast and masks point to nobody, and pass.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use super::context::{Context, Cue};
use super::count_from;

const LONGEST_V6: usize = 45;

pub(super) fn read(text: &[u8], start: usize, context: &Context<'_>) -> Option<Range<usize>> {
    let length = count_from(text, start, 5, |byte| byte.is_ascii_hexdigit());
    match (length, text.get(start + length)?) {
        (1..=3, b'.') => v4(text, start, context),
        (4, b':') => v6(text, start),
        _ => None,
    }
}

fn v4(text: &[u8], start: usize, context: &Context<'_>) -> Option<Range<usize>> {
    let is_in_version = match text[..start] {
        [.., b'0'..=b'9', b'.'] | [.., b'=' | b'>' | b'<' | b'~', b'='] | [.., b'^'] => true,
        // As in `zlib-1.2.3.4`.
        [.., b'A'..=b'Z' | b'a'..=b'z', b'-' | b'_'] => text.get(start + 1) == Some(&b'.'),
        _ => false,
    };
    if is_in_version {
        return None;
    }
    let mut end = start + count_from(text, start, 4, |byte| byte.is_ascii_digit());
    for _ in 0..3 {
        end += 1
            + (text.get(end) == Some(&b'.'))
                .then(|| count_from(text, end + 1, 4, |byte| byte.is_ascii_digit()))?;
    }
    let address: Ipv4Addr = str::from_utf8(&text[start..end]).ok()?.parse().ok()?;
    let is_small = address.octets().iter().all(|octet| *octet < 10);
    let goes_on = match text[end..] {
        [b'.', b'0'..=b'9', ..] => true,
        [b'-' | b'+', b'A'..=b'Z' | b'a'..=b'z', ..] => is_small,
        [next, ..] => next.is_ascii_alphanumeric(),
        [] => false,
    };
    let is_host = match address.octets() {
        // A network, or a version such as a browser's `120.0.0.0`.
        [0 | 127 | 224.., ..] | [.., 0, 0] => false,
        [.., 0] => !is_small,
        _ => true,
    };
    (!goes_on && is_host && context.cue() != Cue::Version).then_some(start..end)
}

fn v6(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut end =
        start + count_from(text, start, LONGEST_V6, |byte| byte.is_ascii_hexdigit() || byte == b':');
    if text.get(end).is_some_and(u8::is_ascii_alphanumeric) {
        return None;
    }
    end -= usize::from(text[end - 1] == b':' && text[end - 2] != b':');
    let address: Ipv6Addr = str::from_utf8(&text[start..end]).ok()?.parse().ok()?;
    let is_host = match address.segments() {
        [.., 0, 0, 0, 0] => false,
        // Not a slice, as in `rows[2000::2]`.
        [0x2000..=0x3fff, second, ..] => second != 0 || text[start + 5] != b':',
        [first, ..] => matches!(first, 0xfc00..=0xfdff | 0xfe80),
    };
    is_host.then_some(start..end)
}
