//! A gateway's address, which may have a path, as in `https://apps.example.com/tools`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::{ParseError, WebUrl, clip};

/// The first segment of each of the gateway's routes, apart from `mcp`.
const FIRST_SEGMENTS: [&str; 9] =
    [".well-known", "admin", "console", "healthz", "oauth", "openapi.json", "readyz", "v0.1", "v1"];
/// These mean nothing special in a page, a header, a cookie or a shell, so a path can be written into any of them.
const PUNCTUATION: &str = "-._~@+:";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'@')
    .remove(b'+')
    .remove(b':');

/// It has one spelling, since OAuth compares addresses as text: a lower-case host, no default port, no final slash, and
/// percent-encoding only where it is needed.
#[derive(Clone, Debug)]
pub struct BaseUrl {
    url: WebUrl,
    path: String,
}

impl BaseUrl {
    pub fn new(url: &Url) -> Result<Self, ParseError> {
        let refuse = |why: String| ParseError::malformed(clip(url.as_str(), 120), "a gateway's address", why);
        if url.query().is_some() {
            return Err(refuse("it may not have a ?query".into()));
        }
        let mut path = String::new();
        for segment in url.path().trim_end_matches('/').split('/').skip(1) {
            let is_plain = |letter: char| {
                letter.is_ascii_alphanumeric()
                    || !letter.is_ascii()
                    || letter == ' '
                    || PUNCTUATION.contains(letter)
            };
            let text = percent_decode_str(segment).decode_utf8().unwrap_or_default();
            if text.is_empty() || !text.chars().all(is_plain) {
                return Err(refuse(format!(
                    "each part of its path needs letters, digits or any of {PUNCTUATION}"
                )));
            }
            path.push('/');
            path.extend(utf8_percent_encode(&text, ENCODED));
        }
        // Under `/admin`, `/admin/v1/me` could be either of two routes. Under `/mcp`, no route can be taken for another.
        if Self::is_route(&path) && path != "/mcp" {
            return Err(refuse(format!(
                "{path} is among the gateway's own routes; leave the path out, or choose another, such as /tools"
            )));
        }
        Ok(Self { url: format!("{}{path}", url.origin().ascii_serialization()).parse()?, path })
    }

    /// Whether a path starts as one of the gateway's routes does.
    pub fn is_route(path: &str) -> bool {
        let mut segments = path.split('/').skip(1);
        match segments.next().unwrap_or_default() {
            "mcp" => matches!(segments.next(), None | Some("" | "servers" | "profiles")),
            first => FIRST_SEGMENTS.contains(&first),
        }
    }

    pub fn url(&self) -> &WebUrl {
        &self.url
    }

    /// Such as `/tools`, or empty.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The rest of a path that starts with this one's segments, however it encodes them.
    pub fn strip<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.path.split('/').skip(1).try_fold(path, |rest, segment| {
            let rest = rest.strip_prefix('/')?;
            let (first, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            percent_decode_str(first).eq(percent_decode_str(segment)).then_some(rest)
        })
    }

    /// The route that a path stands for, whether or not a proxy has taken this one's path off it.
    pub fn route<'a>(&self, path: &'a str) -> &'a str {
        self.strip(path).filter(|_| !Self::is_route(path)).unwrap_or(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base(path: &str) -> Result<BaseUrl, ParseError> {
        BaseUrl::new(&Url::parse(&format!("https://Apps.example:443{path}")).unwrap())
    }

    #[test]
    fn an_address_has_one_spelling() {
        for (written, path) in [
            ("", ""),
            ("/", ""),
            ("/Tools//", "/Tools"),
            ("/api/v1/mcp/", "/api/v1/mcp"),
            ("/mcp", "/mcp"),
            ("/mcp/gateway", "/mcp/gateway"),
            ("/administration", "/administration"),
            ("/a/../%7eb/%40c", "/~b/@c"),
            ("/geräte", "/ger%C3%A4te"),
            ("/ger%c3%a4te/a%20b", "/ger%C3%A4te/a%20b"),
        ] {
            assert_eq!(base(written).unwrap().url().as_str(), format!("https://apps.example{path}"));
        }
    }

    #[test]
    fn a_path_that_is_unsafe_or_could_be_a_route_is_refused() {
        for (problem, paths) in [
            ("?query", &["?a=b", "/tools?"][..]),
            (
                "needs letters",
                &["//tools", "/a//b", "/a%2Fb", "/a;b", "/a'b", "/a%22", "/a%0A", "/%ff", "/50%"],
            ),
            ("own routes", &["/admin", "/%61dmin/x", "/console/", "/v1", "/oauth", "/mcp/servers/git"]),
        ] {
            for path in paths {
                assert!(base(path).unwrap_err().to_string().contains(problem), "{path}");
            }
        }
    }

    #[test]
    fn a_route_is_found_with_the_path_and_without() {
        for (prefix, sent, route) in [
            ("/tools", "/tools/mcp", "/mcp"),
            ("/tools", "/mcp", "/mcp"),
            ("/tools", "/tools", ""),
            ("/tools", "/toolsmcp", "/toolsmcp"),
            ("/a/b", "/a/mcp", "/a/mcp"),
            ("/geräte", "/ger%c3%a4te/v1/a%2Fb", "/v1/a%2Fb"),
            ("/mcp", "/mcp", "/mcp"),
            ("/mcp", "/mcp/mcp", "/mcp"),
            ("/mcp", "/mcp/console", "/console"),
            ("/mcp", "/mcp/servers/console", "/mcp/servers/console"),
            ("/mcp", "/mcp/mcp/profiles/mcp", "/mcp/profiles/mcp"),
        ] {
            assert_eq!(base(prefix).unwrap().route(sent), route, "{sent} under {prefix}");
        }
    }
}
