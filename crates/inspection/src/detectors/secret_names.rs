//! Whether a value is a secret, if all that says so is its name.
//!
//! The `secrets` crate serves records, where hiding too much costs little. A guard that hid a page's token would break
//! the next call, so these rules ask for more.

use super::{count_before, is_listed};
use crate::placeholders::placeholder_length;

/// Before `token`, these say that it marks a place in a list or tells requests apart.
const NOT_CREDENTIALS: &str = "after before change completion continuation continue cursor deduplication delta \
    idempotency iterator lock marker more next offset page pagination paging prev previous request resume \
    resumption scroll seek skip start starting sync task";
/// Before `token` or `secret`, these say that it is a credential.
const CREDENTIALS: &str = "access api app auth bearer bot client consumer id jwt oauth private refresh session shared \
    signing webhook";
/// What is written where a secret is not.
const STAND_INS: &str = "bool boolean disabled empty enabled false filtered hidden masked missing n/a nil no none null \
    number optional read redacted required str string text true undefined unknown unset write yes";
/// A message or a description has one of these, and a passphrase seldom does.
const SENTENCE_WORDS: &str = "a an and are be by can cannot can't does for from has if in incorrect invalid is must not \
    of or required should that the this to too was with you your";
const MAX_NAME_BYTES: usize = 64;

/// How much a name says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name {
    /// Such as `password` or `api_key`. Nearly any value is a secret.
    Sure,
    /// Such as `token` or `credentials`, which also name coins, words and references. The value must look random.
    Likely,
    /// Such as `STRIPE_KEY`. The value must be long, too.
    Possible,
    CardCode,
    /// Such as `next_page_token`.
    Cursor,
}

impl Name {
    /// `None` if it says nothing about secrets.
    pub fn of(name: &str) -> Option<Self> {
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..];
        if !secrets::is_secret_name(name) {
            return Self::of_variable(name);
        }
        let mut words = words_from_end(name);
        let last = words.next()?;
        // The password in it is found by its own name, and the host stays readable.
        if name.to_ascii_lowercase().contains("connection") && is_listed(last, "string connectionstring") {
            return None;
        }
        let ends_in = |ending: &str| {
            last.len() >= ending.len() && last[last.len() - ending.len()..].eq_ignore_ascii_case(ending)
        };
        let Some(ending) = ["token", "secret"].into_iter().find(|ending| ends_in(ending)) else {
            return Some(match last {
                _ if is_listed(last, "cvv cvc") => Self::CardCode,
                _ if is_listed(last, "authorization cookie credential credentials secrets") => Self::Likely,
                _ => Self::Sure,
            });
        };
        // `accesstoken` is one word.
        let joined = Some(&last[..last.len() - ending.len()]).filter(|start| !start.is_empty());
        let mut before = joined.into_iter().chain(words).take(2).peekable();
        Some(match before.peek().copied() {
            Some(word) if is_listed(word, CREDENTIALS) => Self::Sure,
            _ if ending == "token" && before.any(|word| is_listed(word, NOT_CREDENTIALS)) => Self::Cursor,
            _ => Self::Likely,
        })
    }

    fn of_variable(name: &str) -> Option<Self> {
        match name {
            _ if name.ends_with("_PASS") => Some(Self::Sure),
            _ if name.ends_with("_AUTH") => Some(Self::Likely),
            _ if name.ends_with("_KEY") || name == "auth" => {
                (!name.contains("PUBLIC")).then_some(Self::Possible)
            }
            _ if is_like_variable(name) && secrets::is_qualified_secret_name(name) => Some(Self::Likely),
            _ => None,
        }
    }

    pub fn fits(self, value: &str) -> bool {
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        match self {
            Self::Cursor => false,
            Self::CardCode => is_number && matches!(value.len(), 3 | 4),
            _ if !(4..=secrets::MAX_TOKEN_BYTES).contains(&value.len()) || is_stand_in(value) => false,
            Self::Sure if value.contains(char::is_whitespace) => is_passphrase(value),
            Self::Sure => !names_itself(value),
            _ if value.contains(char::is_whitespace) || value.starts_with("0x") || is_words(value) => false,
            _ if value.starts_with('/') && value.matches('/').count() > 3 => false,
            Self::Likely => value.len() >= if is_number { 16 } else { 6 },
            Self::Possible => {
                let is_random =
                    |part: &str| part.len() >= 16 && part.contains(|one: char| one.is_ascii_digit());
                !is_number && value.split(['-', '_', '.']).any(is_random)
            }
        }
    }
}

/// A quick test, which every name passes for which [`Name::of`] gives anything.
#[inline]
pub(super) fn may_say_something(name: &str) -> bool {
    secrets::may_be_secret_name(name) || is_like_variable(name) || name == "auth"
}

#[inline]
fn is_like_variable(name: &str) -> bool {
    matches!(name.as_bytes(), [.., b'A'..=b'Z' | b'_', b'A'..=b'Z' | b'0'..=b'9'])
}

/// Whether what stands under this name marks a place in a list, even if it has the form of a JWT.
pub(super) fn is_cursor(name: &str) -> bool {
    let mut words = words_from_end(name);
    match words.next() {
        Some(last) if is_listed(last, "token") => words.take(2).any(|word| is_listed(word, NOT_CREDENTIALS)),
        last => last
            .is_some_and(|last| is_listed(last, "after before continuation continue cursor marker offset")),
    }
}

/// The name that a value at `at` is given in prose, as in `name: "…"`, `--name …` or `<name>…`.
pub(super) fn name_before(text: &str, at: usize) -> &str {
    let bytes = text.as_bytes();
    let end = at - count_before(bytes, at, 16, |byte| b" \t\"'\\:=>]*,".contains(&byte));
    let length = count_before(bytes, end, MAX_NAME_BYTES, |byte| {
        byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
    });
    &text[end - length..end]
}

/// Of `nextPageToken` or `NEXT_PAGE_TOKEN`: token, page, next.
fn words_from_end(name: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut end) = (name.as_bytes(), name.len());
    std::iter::from_fn(move || {
        end -= count_before(bytes, end, MAX_NAME_BYTES, |byte| !byte.is_ascii_alphabetic());
        let lower = count_before(bytes, end, MAX_NAME_BYTES, |byte| byte.is_ascii_lowercase());
        let most = if lower > 0 { 1 } else { MAX_NAME_BYTES };
        let start = end - lower - count_before(bytes, end - lower, most, |byte| byte.is_ascii_uppercase());
        name.get(start..std::mem::replace(&mut end, start)).filter(|word| !word.is_empty())
    })
}

/// Such as `********`, `${TOKEN}`, `<your key>`, a path or a placeholder.
pub(super) fn is_stand_in(value: &str) -> bool {
    let has_no_text =
        value.chars().all(|character| matches!(character, '*' | 'x' | 'X' | '•' | '.' | '-' | '_' | '#'));
    has_no_text
        || value.contains("****")
        || value.starts_with("#/")
        || placeholder_length(value.as_bytes()).is_some()
        || is_listed(value, STAND_INS)
        || secrets::only_refers_to_secret(value)
}

/// Words in any of the ways in which programs join them, and short numbers: `USDC`, `tls-cert-2`, `args.apiKey`.
pub(super) fn is_words(value: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|one: char| one.is_ascii_digit());
        let is_name = letters.len() == part.len() && words_from_end(letters).count() * 3 <= letters.len() + 2;
        letters.bytes().all(|byte| byte.is_ascii_alphabetic())
            && words_from_end(letters).all(|word| word.len() < 16)
            && (is_name || (letters.len() <= 1 && part.len() <= 4))
    };
    value.split(['-', '_', '.', '/', ':', ',']).all(is_word)
}

/// Such as `password=password`, `api_key=config.api_key` or the label `"Password"`.
fn names_itself(value: &str) -> bool {
    let is_code = value.contains(['.', '_']) || value.eq_ignore_ascii_case("password");
    is_code && is_words(value) && secrets::is_secret_name(value)
}

fn is_passphrase(value: &str) -> bool {
    let is_of_sentence = |word: &str| {
        let word = word.trim_matches(|one: char| one.is_ascii_punctuation());
        is_listed(word, SENTENCE_WORDS) || is_listed(word, "key password secret token")
    };
    value.len() <= 256 && !value.contains('\n') && !value.split_whitespace().any(is_of_sentence)
}
