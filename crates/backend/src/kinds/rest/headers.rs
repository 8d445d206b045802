//! Which headers of an API's reply a caller sees: when to retry, where the rest is, and what the document declares.

use http::HeaderMap;

use crate::credential::Credential;

const ALWAYS: [&str; 4] = ["retry-after", "link", "location", "content-range"];
/// They describe the HTTP message, which the caller does not get.
const FRAMING: [&str; 5] =
    ["content-type", "content-length", "content-encoding", "transfer-encoding", "connection"];
/// Anywhere in a name, these say that it holds a place in a list, even if it is called a token or a key.
const PLACES: [&str; 9] =
    ["page", "paging", "pagina", "cursor", "continu", "next", "scroll", "resum", "bookmark"];
/// So do these, as whole words.
const PLACE_WORDS: [&str; 6] = ["prev", "previous", "marker", "locator", "after", "before"];
const AMOUNTS: [&str; 5] = ["total", "hasmore", "truncated", "incomplete", "offset"];
const AMOUNT_WORDS: [&str; 6] = ["count", "more", "limit", "results", "records", "items"];
/// With one of these a name is about something else, as `X-Total-Time` is.
const OTHER_WORDS: [&str; 10] =
    ["time", "timezone", "duration", "speed", "cache", "rate", "ratelimit", "attempt", "nextjs", "envoy"];
const CREDENTIALS: [&str; 17] = [
    "cookie",
    "auth",
    "session",
    "secret",
    "passw",
    "credential",
    "csrf",
    "xsrf",
    "jwt",
    "bearer",
    "apikey",
    "accesskey",
    "accesstoken",
    "refreshtoken",
    "idtoken",
    "securitytoken",
    "assertion",
];
const CREDENTIAL_WORDS: [&str; 7] = ["sid", "otp", "pin", "ticket", "signature", "nonce", "pass"];

/// A line for each. `declared` is in lower case.
pub(super) fn shown(headers: &HeaderMap, declared: &[String], credential: &Credential) -> String {
    let mut lines = String::new();
    for (header, value) in headers {
        let name = header.as_str();
        if FRAMING.contains(&name) {
            continue;
        }
        let (words, joined) =
            (Vec::from_iter(name.split(['-', '_', '.'])), name.replace(['-', '_', '.'], ""));
        let has = |parts: &[&str]| parts.iter().any(|part| joined.contains(part));
        let has_word = |listed: &[&str]| words.iter().any(|word| listed.contains(word));
        let is_place = has(&PLACES) || has_word(&PLACE_WORDS);
        let is_paging = ALWAYS.contains(&name)
            || (is_place || has(&AMOUNTS) || has_word(&AMOUNT_WORDS)) && !has_word(&OTHER_WORDS);
        if !is_paging && !declared.iter().any(|known| known == name) {
            continue;
        }
        let is_token = words.iter().any(|word| word.ends_with("token") || word.ends_with("key"));
        let is_credential = has(&CREDENTIALS)
            || has_word(&CREDENTIAL_WORDS)
            || if is_token { !is_place } else { secrets::is_secret_name(name) };
        if is_credential || credential.is_sent_in(header) {
            continue;
        }
        // A link often repeats the request's query, with the credential in it.
        let value = credential.hide_in_text(value.as_bytes());
        // A cursor may look like a token, and is of no use unless it is exact.
        let value = if is_paging { value.as_str().into() } else { secrets::redact(&value) };
        lines += &format!("{}: {value}\n", capitalized(name));
    }
    lines
}

fn capitalized(name: &str) -> String {
    let mut name = name.to_owned();
    let starts = Vec::from_iter(name.match_indices('-').map(|(at, _)| at + 1).chain([0]));
    for start in starts {
        name.get_mut(start..=start).into_iter().for_each(str::make_ascii_uppercase);
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(name: &str, value: &str, is_declared: bool) -> String {
        let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
        shown(&headers, &Vec::from_iter(is_declared.then(|| name.to_lowercase())), &Credential::default())
    }

    #[test]
    fn paging_headers_pass_whole() {
        let cursor = "c".repeat(6000);
        for name in "X-Next-Token X-Total-Results X-Page X-Cursor X-Per-Page X-Wp-Totalpages X-Ms-Continuation \
            X-Ms-Continuation-Nextrowkey Opc-Next-Page Content-Range X-Has-More X-Pagination Sforce-Locator Cb-After \
            X-Result-Count X-Next-Page-Token Retry-After Link Location X-Total X-Offset X-Limit"
            .split_whitespace()
        {
            assert_eq!(lines(name, &cursor, false), format!("{name}: {cursor}\n"));
        }
    }

    #[test]
    fn others_pass_only_if_they_are_declared() {
        for name in ["Etag", "X-Rate-Limit", "X-Request-Id", "X-Total-Time", "X-Nextjs-Cache", "X-Account"] {
            assert_eq!(
                [lines(name, "1", false), lines(name, "1", true)],
                [String::new(), format!("{name}: 1\n")]
            );
        }
    }

    #[test]
    fn no_cookie_or_credential_passes() {
        for name in "Set-Cookie Set-Cookie2 Authorization WWW-Authenticate X-Auth-Token X-Api-Key X-Subject-Token \
            X-Next-Access-Token X-Next-Api-Key X-Page-Session X-CSRF-Token X-Vault-Token X-Key X-Token-V2 X-Passphrase"
            .split_whitespace()
        {
            assert_eq!(lines(name, "1", true), "", "{name}");
        }
        assert!(!lines("X-Database", "postgres://app:s3cr3tPassw0rd@db/app", true).contains("s3cr3t"));
    }
}
