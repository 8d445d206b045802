//! The names that secrets are given.

use crate::words::{is_any_of, run_before};

/// In lower case, with no `_`, `-` or space.
pub(crate) const ENDINGS: [&str; 24] = [
    "password",
    "passwords",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "secrets",
    "secretvalue",
    "secretstring",
    "token",
    "apikey",
    "accesskey",
    "accountkey",
    "masterkey",
    "secretkey",
    "secretkeybase",
    "privatekey",
    "signingkey",
    "encryptionkey",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "connectionstring",
];
/// These count only as a whole name.
pub(crate) const CARD_CODES: [&str; 2] = ["cvv", "cvc"];
const PAGING_TOKENS: [&str; 5] =
    ["pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "progresstoken"];
const LONGEST: usize = 20;
/// After a secret's name, these name something about the secret, as in `TOKEN_URL`.
const ATTRIBUTES: [&str; 36] = [
    "account",
    "address",
    "alg",
    "algorithm",
    "arn",
    "at",
    "contract",
    "date",
    "dir",
    "endpoint",
    "env",
    "expires",
    "expiry",
    "file",
    "header",
    "host",
    "id",
    "ids",
    "in",
    "issuer",
    "label",
    "manager",
    "mint",
    "name",
    "out",
    "path",
    "policy",
    "prefix",
    "ref",
    "region",
    "symbol",
    "type",
    "uri",
    "url",
    "user",
    "version",
];

/// Whether a key, a header or a variable is named like a secret. Case, spaces, `_` and `-` make no difference.
pub fn is_secret_name(name: &str) -> bool {
    is_secret(name.as_bytes())
}

/// A quick test by the last two letters, which every name passes that [is a secret's](is_secret_name).
#[inline]
pub fn may_be_secret_name(name: &str) -> bool {
    static PAIRS: [[bool; 32]; 32] = last_pairs(&[&ENDINGS, &CARD_CODES]);
    match name.as_bytes() {
        [.., b'_' | b'-' | b' '] | [.., b'_' | b'-' | b' ', _] => true,
        [.., before, last] => PAIRS[usize::from(before % 32)][usize::from(last % 32)],
        _ => false,
    }
}

/// Which two letters, by their places in the alphabet, one of these words ends in.
pub(crate) const fn last_pairs(lists: &[&[&str]]) -> [[bool; 32]; 32] {
    let (mut pairs, mut list, mut place) = ([[false; 32]; 32], 0, 0);
    while list < lists.len() {
        if let [.., first, second] = *lists[list][place].as_bytes() {
            pairs[first as usize % 32][second as usize % 32] = true;
        }
        (list, place) = if place + 1 < lists[list].len() { (list, place + 1) } else { (list + 1, 0) };
    }
    pairs
}

/// Whether a secret's name is followed by a word or two that say which one, as in `DB_PASSWORD_PROD` or `TOKEN2`.
/// That is a weaker sign, so the value must [look like a password](crate::looks_like_password) too.
pub fn is_qualified_secret_name(name: &str) -> bool {
    is_qualified(name.as_bytes())
}

pub(crate) fn is_qualified(name: &[u8]) -> bool {
    let mut stem = &name[..name.len() - run_before(name, name.len(), 4, |byte| byte.is_ascii_digit()).len()];
    if stem.len() < name.len() && is_secret(stem) {
        return true;
    }
    for _ in 0..2 {
        let word = run_before(stem, stem.len(), LONGEST, |byte| byte.is_ascii_alphanumeric());
        let Some(rest) = stem[..stem.len() - word.len()].strip_suffix(b"_") else { return false };
        if is_any_of(word, &ATTRIBUTES) {
            return false;
        } else if is_secret(rest) {
            return true;
        }
        stem = rest;
    }
    false
}

pub(crate) fn is_secret(name: &[u8]) -> bool {
    let (mut folded, mut start) = ([b'.'; LONGEST + 1], LONGEST + 1);
    for byte in name.iter().rev().filter(|byte| !matches!(byte, b'_' | b'-' | b' ')).take(LONGEST) {
        start -= 1;
        folded[start] = byte.to_ascii_lowercase();
    }
    let ends_in = |endings: &[&str]| {
        endings.iter().any(|ending| ending.bytes().rev().zip(folded.iter().rev()).all(|(a, b)| a == *b))
    };
    (ends_in(&ENDINGS) && !ends_in(&PAGING_TOKENS)) || (folded[LONGEST - 3] == b'.' && ends_in(&CARD_CODES))
}
