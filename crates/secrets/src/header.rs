//! Telling a key from a setting, among the headers that someone has written down.

use crate::{find, is_secret_name, looks_like_password};

const SECRET_WORDS: [&str; 24] = [
    "apikey",
    "assertion",
    "auth",
    "authentication",
    "authorization",
    "bearer",
    "bypass",
    "cookie",
    "credential",
    "hmac",
    "jwt",
    "licence",
    "license",
    "otp",
    "pass",
    "passcode",
    "password",
    "pat",
    "pin",
    "secret",
    "session",
    "sig",
    "signature",
    "token",
];
/// At the end of any name these tell of a setting, as in `X-Auth-Type`.
const ATTRIBUTES: [&str; 9] =
    ["email", "method", "mode", "name", "scheme", "type", "user", "username", "version"];
/// At the end of a name with no secret's word in it, these tell that even a random value only identifies something.
const IDENTIFIERS: [&str; 18] = [
    "accept",
    "account",
    "agent",
    "customer",
    "database",
    "env",
    "environment",
    "features",
    "id",
    "model",
    "namespace",
    "org",
    "organisation",
    "organization",
    "project",
    "region",
    "tenant",
    "workspace",
];
/// From this length, a value with letters and digits is taken for a key even if it has separators.
const KEY_BYTES: usize = 16;
/// No ordinary word is as long.
const LONG_WORD_BYTES: usize = 20;

/// Whether the header's name or the form of its value says that the value is a secret.
pub fn header_holds_secret(name: &str, value: &str) -> bool {
    let words = words_of(name);
    let last = words.last().map_or("", String::as_str);
    if !find(value).is_empty() {
        return true;
    }
    if ATTRIBUTES.contains(&last) {
        return false;
    }
    let is_named_so = is_secret_name(name)
        || words.iter().any(|word| SECRET_WORDS.contains(&word.as_str()) || word.ends_with("key"));
    is_named_so || (!IDENTIFIERS.contains(&last) && !last.ends_with("id") && looks_like_key(value))
}

/// In lower case. `X-TenantId` has three.
fn words_of(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, character) in [' '].into_iter().chain(text.chars()).zip(text.chars()) {
        spaced.extend((previous.is_ascii_lowercase() && character.is_ascii_uppercase()).then_some(' '));
        spaced.push(character.to_ascii_lowercase());
    }
    runs_of(&spaced).map(Into::into).collect()
}

fn runs_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}

fn looks_like_key(value: &str) -> bool {
    let is_random = |run: &str| {
        let changes =
            run.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        run.len() >= LONG_WORD_BYTES
            || (run.len() >= KEY_BYTES && (words_of(run).len() > 3 || run.contains(char::is_numeric)))
            || (run.len() >= 6 && changes.count() >= 3)
    };
    let says_so = |word: &String| ["secret", "password", "token", "key"].contains(&word.as_str());
    runs_of(value).any(is_random)
        || (value.len() >= KEY_BYTES && looks_like_password(value))
        || (value.len() >= 8 && !value.contains(' ') && words_of(value).iter().any(says_so))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_told_from_a_setting() {
        for (name, value, is_secret) in [
            ("X-Tenant", "acme", false),
            ("X-Version", "2", false),
            ("Notion-Version", "2022-06-28", false),
            ("X-TenantId", "0194b5a0-7c1e-7f3a-9d42-5b6c7d8e9f01", false),
            ("X-Stage", "production", false),
            ("X-Zone", "us-east-1", false),
            ("X-Author", "platform team", false),
            ("X-Auth-Type", "oauth", false),
            ("Accept", "application/vnd.github.v3+json", false),
            ("X-Api-Key", "acme", true),
            ("Ocp-Apim-Subscription-Key", "word", true),
            ("X-Auth", "swordfish", true),
            ("X-Session-Id", "1234", true),
            ("Authorization", "Token abc", true),
            ("X-Honeycomb-Team", "d41d8cd98f00b204e9800998ecf8427e", true),
            ("X-Custom", "0194b5a0-7c1e-7f3a-9d42-5b6c7d8e9f01", true),
            ("X-Custom", "kQzTbWnLpRxVdHsY", true),
            ("X-Custom", "our-shared-secret", true),
            ("X-Tenant", concat!("ghp_", "R4nd0mT0k3nV4lu3F0rT3st1ngPurp0s3s12"), true),
        ] {
            assert_eq!(header_holds_secret(name, value), is_secret, "{name}: {value}");
        }
    }
}
