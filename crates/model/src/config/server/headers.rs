//! The headers that go with every request to a backend, beside its credential.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use utoipa::openapi::{RefOr, Schema};

use crate::reading::AS_WRITTEN;
use crate::{Credential, Mistake, Secret, Server, clip};

/// Bound (Backends): A server's fixed `headers`.
const MAX_HEADERS: usize = 64;
/// Bound (Backends): The names and values of a server's fixed `headers`, together.
const MAX_HEADERS_BYTES: usize = 32 * 1024;
/// They frame a message, belong to one hop, or carry a trace.
const GATEWAY_HEADERS: [&str; 19] = [
    "accept-encoding",
    "baggage",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "traceparent",
    "tracestate",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// A REST API may choose its version by `Accept`, but to MCP it is part of the transport.
const MCP_TRANSPORT_HEADERS: [&str; 2] = ["accept", "last-event-id"];

/// Every value is kept as a secret, since nothing tells for sure which of them are keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Headers(pub BTreeMap<String, Secret>);

impl Headers {
    /// How MCP's name for a header that repeats an argument starts.
    pub const MIRROR_PREFIX: &str = "mcp-param-";

    /// Each line is `NAME: VALUE` or `NAME=VALUE`. A value may be a reference, written as in a file.
    pub fn from_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Result<Self, Mistake> {
        let mut headers = BTreeMap::new();
        for (number, line) in (1..).zip(lines) {
            // The line is not repeated, since it may be a key that was pasted without a name.
            let (name, value) = line
                .split_once([':', '='])
                .filter(|(name, _)| name.trim().parse::<HeaderName>().is_ok())
                .ok_or_else(|| Mistake::at("/headers", format!("write header {number} as `NAME: VALUE`")))?;
            let (name, value) = (name.trim(), value.trim());
            let at = |problem: String| Mistake::at(format!("/headers/{name}"), problem);
            if headers
                .insert(name.to_owned(), value_of_line(value).map_err(|why| at(why.to_string()))?)
                .is_some()
            {
                return Err(at(format!("the header `{name}` is given twice")));
            }
        }
        Ok(Self(headers))
    }

    /// As [`Headers::from_lines`] reads them, with no value in them.
    pub fn to_lines(&self) -> String {
        let line = |(name, secret): (&String, &Secret)| match secret {
            Secret::Named(secret) => format!("{name}: {{secret: {secret}}}\n"),
            _ => format!("{name}: {{redacted: true}}\n"),
        };
        self.0.iter().map(line).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In lower case.
    pub fn names(&self) -> BTreeSet<String> {
        self.0.keys().map(|name| name.to_ascii_lowercase()).collect()
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.0.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, secret)| secret)
    }

    /// Those whose values are at hand, as they are sent.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, secret)| Some((name.as_str(), secret.value()?.trim())))
    }

    /// Of headers that have passed [`Server::check`].
    pub fn to_map(&self) -> HeaderMap {
        let header = |(name, value): (&str, &str)| {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            Some((name.parse::<HeaderName>().ok()?, value))
        };
        self.values().filter_map(header).collect()
    }

    /// Adds to `secret_headers` the names of those that are about to lose the reference that marks them as secrets.
    pub fn mark_secrets(&self, secret_headers: &mut Vec<String>, is_reference: fn(&Secret) -> bool) {
        for (name, _) in self.0.iter().filter(|(_, secret)| is_reference(secret)) {
            if !has_name(secret_headers, name) {
                secret_headers.push(name.clone());
            }
        }
    }

    /// Refuses a value that stands for a stored one, once all that could be kept have been filled in.
    pub fn check_kept(server: &Server) -> Result<(), Mistake> {
        let Some((name, _)) = server.headers.0.iter().find(|(_, secret)| **secret == Secret::Redacted) else {
            return Ok(());
        };
        let problem = format!(
            "server `{}` has no stored value of the header `{name}` for this destination: send the secret itself",
            server.name
        );
        Err(Mistake::at("", problem))
    }
}

/// Fills in each redacted value. It stays among `secret_headers`, or dropping its name there would have a backend
/// that repeats headers show it to someone who never knew it.
pub(super) fn keep_values(server: &mut Server, stored: &Server) {
    for (name, secret) in server.headers.0.iter_mut().filter(|(_, secret)| **secret == Secret::Redacted) {
        stored.headers.get(name).inspect(|kept| secret.clone_from(kept));
        if has_name(&stored.secret_headers, name) && !has_name(&server.secret_headers, name) {
            server.secret_headers.push(name.clone());
        }
    }
}

pub(super) fn check(server: &Server) -> Result<(), Mistake> {
    let Server { headers, secret_headers, .. } = server;
    if server.runs_processes() && !headers.is_empty() {
        return Err(Mistake::at(
            "/headers",
            "only an `mcp` or `rest` server has headers; a process has `env`",
        ));
    }
    let size = headers.0.iter().map(|(name, secret)| name.len() + secret.value().map_or(0, str::len));
    if headers.0.len() > MAX_HEADERS || size.sum::<usize>() > MAX_HEADERS_BYTES {
        let limit =
            format!("a server has at most {MAX_HEADERS} headers, of {MAX_HEADERS_BYTES} bytes in all");
        return Err(Mistake::at("/headers", limit));
    }
    let mut seen = BTreeMap::new();
    for (name, secret) in &headers.0 {
        let Ok(header) = name.parse::<HeaderName>() else {
            let start = start_of(name);
            let problem =
                format!("a name that starts with `{start}` is no header's name; write `NAME: VALUE`");
            return Err(Mistake::at("/headers", problem));
        };
        let twin = seen.insert(name.to_ascii_lowercase(), name);
        let value = secret.value().map(str::trim);
        let problem = match twin {
            Some(twin) => format!("is given twice, also as `{twin}`; case makes no difference"),
            None if is_gateways(header.as_str(), server) => "is the gateway's to set".into(),
            None if let Some(key) = credential_in(header.as_str(), server) => {
                format!("carries the server's `{key}`, so `headers` can't set it")
            }
            None if value.is_some_and(|value| value.contains(char::is_control)) => {
                "holds a line break or another control character".into()
            }
            None if value == Some("") && has_name(secret_headers, name) => "has an empty secret".into(),
            None => continue,
        };
        return Err(Mistake::at(format!("/headers/{name}"), format!("the header `{name}` {problem}")));
    }
    match secret_headers.iter().position(|name| headers.get(name).is_none()) {
        Some(index) => {
            Err(Mistake::at(format!("/secret_headers/{index}"), "`headers` has none of this name"))
        }
        None => Ok(()),
    }
}

/// `{X-Key:value}` without its space is one key in YAML, and an error must not repeat the value.
fn start_of(name: &str) -> &str {
    clip(name.split([':', '=', ' ']).next().unwrap_or_default(), 80)
}

fn has_name(names: &[String], name: &str) -> bool {
    names.iter().any(|other| other.eq_ignore_ascii_case(name))
}

fn is_gateways(name: &str, server: &Server) -> bool {
    GATEWAY_HEADERS.contains(&name)
        || (name.starts_with("mcp-") && !name.starts_with(Headers::MIRROR_PREFIX))
        || (server.mcp.is_some() && MCP_TRANSPORT_HEADERS.contains(&name))
}

/// The key of the credential that is sent in this header.
fn credential_in(name: &str, server: &Server) -> Option<&'static str> {
    let is_sent_in = |credential: &Credential| {
        !matches!(credential, Credential::Query { .. })
            && credential.header_name().unwrap_or("authorization").eq_ignore_ascii_case(name)
    };
    [("credential", &server.credential), ("catalog_credential", &server.catalog_credential)]
        .into_iter()
        .find_map(|(key, credential)| credential.as_ref().is_some_and(is_sent_in).then_some(key))
}

/// Anything but a reference is the value itself, even if it is JSON.
fn value_of_line(text: &str) -> Result<Secret, crate::ParseError> {
    let unquoted = |word: &str| word.trim().trim_matches(['"', '\'']).to_owned();
    let inside = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')?.split_once(':'));
    let Some((key, word)) = inside.map(|(key, word)| (unquoted(key), unquoted(word))) else {
        return Ok(Secret::Value(text.into()));
    };
    Ok(match key.as_str() {
        "env" => Secret::Env(word),
        "file" => Secret::File(word.into()),
        "secret" => Secret::Named(word.parse()?),
        "redacted" => Secret::Redacted,
        "join" => {
            return Err(crate::ParseError::malformed("join", "for this line", "it works only in a file"));
        }
        _ => Secret::Value(text.into()),
    })
}

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let with_value = |(name, value): (String, Option<Written>)| match value {
            Some(Written(secret)) => Ok((name, secret)),
            None => Err(de::Error::custom(format_args!(
                "the header `{}` has no value; write `NAME: VALUE`, with a space after the colon",
                start_of(&name)
            ))),
        };
        BTreeMap::deserialize(deserializer)?.into_iter().map(with_value).collect::<Result<_, _>>().map(Self)
    }
}

impl utoipa::ToSchema for Headers {}

impl utoipa::PartialSchema for Headers {
    fn schema() -> RefOr<Schema> {
        let value = json!([{"$ref": "#/components/schemas/Secret"}, {"type": "number"}, {"type": "boolean"}]);
        serde_json::from_value(json!({"type": "object", "additionalProperties": {"oneOf": value}}))
            .expect("the literal is a schema")
    }
}

/// A secret that may be a number or a boolean without quotes, as in `X-Version: 2`.
struct Written(Secret);

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_WRITTEN, WrittenVisitor).map(Self)
    }
}

struct WrittenVisitor;

impl<'de> Visitor<'de> for WrittenVisitor {
    type Value = Secret;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the header's value as text, {env: NAME}, {file: PATH} or {secret: NAME}")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Secret, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Secret, E> {
        Ok(Secret::Value(text.into()))
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<Secret, E> {
        self.visit_str(&truth.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Secret, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Secret, E> {
        self.visit_str(&number.to_string())
    }

    // JSON has already made `1.1` of `1.10`.
    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Secret, E> {
        Err(E::custom("put this value in quotes"))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Secret, A::Error> {
        Secret::deserialize(MapAccessDeserializer::new(map))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_a_value_or_a_reference() {
        let text = |text: &str| Secret::Value(text.into());
        for (line, expected) in [
            ("A: b: c=d ", text("b: c=d")),
            ("A=http://b", text("http://b")),
            (r#"A: {"b": 1}"#, text(r#"{"b": 1}"#)),
            ("A: {env: KEY}", Secret::Env("KEY".into())),
            ("A:{ \"file\":'k.txt' }", Secret::File("k.txt".into())),
            ("A: {secret: crm}", Secret::Named("crm".parse().unwrap())),
        ] {
            assert_eq!(Headers::from_lines([line]).unwrap().get("a"), Some(&expected), "{line}");
        }
        for (lines, message) in [
            (["A: b", "a pasted key"], "write header 2 as `NAME: VALUE`"),
            (["A: b", "A: c"], "the header `A` is given twice"),
        ] {
            assert_eq!(Headers::from_lines(lines).unwrap_err().message, message);
        }
    }
}
