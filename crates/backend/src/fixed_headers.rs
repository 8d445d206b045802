//! A server's fixed `headers`: which of them hold secrets, and putting them on a request.

use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};
use model::{Headers, Server};

/// A shorter cookie is more likely a preference, such as `theme=dark`, than a secret.
const MIN_SECRET_COOKIE_BYTES: usize = 8;

#[derive(Default)]
pub(crate) struct FixedHeaders(HeaderMap);

impl FixedHeaders {
    pub fn new(server: &Server) -> Self {
        let mut headers = server.headers.to_map();
        for (name, value) in &mut headers {
            if name.as_str().starts_with(Headers::MIRROR_PREFIX) {
                *value = protocol::headers::encode(&String::from_utf8_lossy(value.as_bytes()));
            }
        }
        Self(headers)
    }

    /// Each replaces a header of its name. Cookies that a call's arguments have set stay, unless a fixed one has the name.
    pub fn add_to(&self, sent: &mut HeaderMap) {
        for (name, value) in &self.0 {
            let merged =
                sent.get(name).filter(|_| name == COOKIE).and_then(|others| with_cookies(value, others));
            sent.insert(name, merged.unwrap_or_else(|| value.clone()));
        }
    }
}

fn with_cookies(fixed: &HeaderValue, others: &HeaderValue) -> Option<HeaderValue> {
    let [fixed, others] = [fixed, others].map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut line = fixed.trim_end_matches([';', ' ']).to_owned();
    for (name, value) in cookies_in(&others) {
        if cookies_in(&fixed).all(|(own, _)| !own.eq_ignore_ascii_case(name)) {
            line += &format!("; {name}={value}");
        }
    }
    let mut line = HeaderValue::try_from(line).ok()?;
    line.set_sensitive(true);
    Some(line)
}

fn cookies_in(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.split(';').filter_map(|pair| pair.split_once('=')).map(|(name, value)| (name.trim(), value.trim()))
}

/// Those of a fixed `Cookie` header.
pub(crate) fn cookie_names(server: &Server) -> impl Iterator<Item = &str> {
    let line = server.headers.get(COOKIE.as_str()).and_then(model::Secret::value);
    cookies_in(line.unwrap_or_default()).map(|(name, _)| name)
}

pub(crate) fn is_secret(server: &Server, name: &str, value: &str) -> bool {
    let is_joined_from_secret = matches!(server.headers.get(name), Some(model::Secret::Composed { hidden, .. }) if !hidden.is_empty());
    is_joined_from_secret
        || server.secret_headers.iter().any(|marked| marked.eq_ignore_ascii_case(name))
        || secrets::header_holds_secret(name, value)
}

/// What must stay out of replies, each with the name that it is sent under.
pub(crate) fn secrets_of(server: &Server) -> Vec<(&str, &str)> {
    // A header, a credential or the URL may be joined from secrets, which a backend can repeat one by one.
    let joined = server.secrets().filter(|(_, secret)| matches!(secret, model::Secret::Composed { .. }));
    let parts = joined.flat_map(|(_, secret)| secret.hidden_parts());
    let parts = parts.chain(server.mcp.iter().flat_map(|mcp| mcp.url.hidden_parts()));
    let mut found = Vec::from_iter(parts.map(|part| ("secret", part)));
    for (name, value) in server.headers.values().filter(|(name, value)| is_secret(server, name, value)) {
        found.push((name, value));
        if name.eq_ignore_ascii_case(COOKIE.as_str()) {
            found.extend(cookies_in(value).filter(|(_, value)| value.len() >= MIN_SECRET_COOKIE_BYTES));
        } else {
            // In `Bearer abc123`, the part after the scheme is the secret.
            found.extend(value.split_once(' ').map(|(_, token)| (name, token.trim())));
        }
    }
    found
}

/// What the values of its headers add to [`Server::fingerprint_text`], since another tenant may have other tools. It is
/// empty without headers, and holds no secret, so that a new key keeps the catalog.
pub fn fingerprint_of_headers(server: &Server) -> String {
    let plain = server.headers.values().filter(|(name, value)| !is_secret(server, name, value));
    let lines = plain.map(|(name, value)| format!("\n{name}: {value}"));
    lines.chain(cookie_names(server).map(|name| format!("\n{name}="))).collect()
}
