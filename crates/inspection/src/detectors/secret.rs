//! Secrets within one value: those that the `secrets` crate finds in it, and the whole of it if its key says so.

use std::ops::Range;

use secrets::{Kind, Secret};

use super::secret_names::{self, Name, is_cursor, is_stand_in, is_words, name_before};
use super::{Detector, Found, count_from, is_listed};
use crate::document::Value;
use crate::placeholders::placeholder_length;

/// A card's code. No secret with a form of its own is as short.
const SHORTEST: usize = 3;

#[inline(always)]
pub(crate) fn find(text: &str, value: &Value<'_>, found: &mut Found) {
    if text.len() < SHORTEST {
        return;
    }
    if secrets::may_hold_secret(text) {
        find_within(text, value, found);
    }
    if let Some(name) = value.name()
        && secret_names::may_say_something(name)
    {
        find_by_key(text, name, found);
    }
}

fn find_within(text: &str, value: &Value<'_>, found: &mut Found) {
    for Secret { range, kind } in secrets::find(text) {
        let name = name_before(text, range.start);
        let range = if kind == Kind::Named { whole_password(text, range) } else { range };
        let is_secret = match kind {
            Kind::Token(_) | Kind::PrivateKey => true,
            Kind::Jwt if range.start == 0 => !value.name().is_some_and(is_cursor),
            Kind::Jwt => !is_cursor(name),
            _ if placeholder_length(&text.as_bytes()[range.start..]).is_some() => false,
            Kind::Named => is_named_secret(name, &text[range.clone()]),
            Kind::Authorization | Kind::UrlPassword => !is_stand_in(&text[range.clone()]),
        };
        if is_secret {
            found.push((Detector::Secret, range));
        }
    }
}

/// The `secrets` crate stops at a sign that a shell would act on, and half a mask would look safe. This goes on to the
/// end of the word, unless a command or another setting follows.
fn whole_password(text: &str, found: Range<usize>) -> Range<usize> {
    let (bytes, mut end) = (text.as_bytes(), found.end);
    while end - found.start < 128 && bytes.get(end).is_some_and(|sign| b"&;|()[]{}".contains(sign)) {
        let is_in_piece = |byte: u8| byte.is_ascii_graphic() && !b"&;|()[]{}<>,\"'`\\".contains(&byte);
        let piece = &text[end + 1..][..count_from(bytes, end + 1, 128, is_in_piece)];
        let is_word = match piece.as_bytes() {
            [first, second] => first.is_ascii_lowercase() && second.is_ascii_lowercase(),
            [first, _, _, ..] => !first.is_ascii_digit() && is_words(piece),
            _ => false,
        };
        if is_word || piece.trim_matches('.').is_empty() || piece.contains(['=', '/', ':']) {
            break;
        }
        end += 1 + piece.len();
    }
    if end > found.end && secrets::looks_like_password(&text[found.start..end]) {
        found.start..end
    } else {
        found
    }
}

/// Of what the `secrets` crate has found after `name`. Where the name says nothing, a flag or a statement did.
pub(super) fn is_named_secret(name: &str, value: &str) -> bool {
    Name::of(name).map_or_else(|| value.len() >= SHORTEST && !is_stand_in(value), |name| name.fits(value))
}

fn find_by_key(text: &str, key: &str, found: &mut Found) {
    let Some(name) = Name::of(key) else { return };
    let (name, secret) = match text.trim().split_once(' ') {
        Some((scheme, rest)) if is_listed(scheme, "apikey basic bearer bot token") && !rest.contains(' ') => {
            (if name == Name::Likely && !is_listed(scheme, "token") { Name::Sure } else { name }, rest)
        }
        _ => (name, text.trim()),
    };
    // Cookies are a list, in which spaces follow the semicolons.
    let is_cookies = name == Name::Likely
        && is_listed(key, "cookie set-cookie")
        && secret.split(';').next().is_some_and(|first| first.contains('=') && name.fits(first));
    if is_cookies || name.fits(secret) {
        let end = text.trim_end().len();
        found.push((Detector::Secret, end - secret.len()..end));
    }
}
