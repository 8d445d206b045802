//! The URL of an MCP server. The operator's file may take it, or parts of it, from variables and secret files.

use std::fmt;
use std::ops::Deref;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;
use url::Url;

use crate::{Credential, Formula, Mistake, Secret, WebUrl};

/// Stands for a URL whose references are not read, as with `check --skip-secrets`.
const UNKNOWN: &str = "https://unknown.invalid/";

/// It derefs to what may be shown, which is only the origin if the URL holds a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct McpUrl {
    shown: WebUrl,
    /// Set if the URL is a reference, or holds a secret.
    whole: Option<Secret>,
}

impl McpUrl {
    /// Where requests go.
    pub fn exposed(&self) -> WebUrl {
        let whole = self.whole.as_ref().and_then(|whole| whole.value()?.parse().ok());
        whole.unwrap_or_else(|| self.shown.clone())
    }

    pub fn hidden_parts(&self) -> Vec<&str> {
        self.whole.iter().flat_map(Secret::hidden_parts).collect()
    }

    /// For a URL that holds a secret, what a rotation leaves as it is, up to the query.
    pub fn without_secrets(&self) -> Option<String> {
        self.whole.as_ref()?.without_hidden_parts().split('?').next().map(Into::into)
    }

    /// What [`Self::resolve`] needs the value of.
    pub fn reference(&self) -> Option<Secret> {
        self.whole.clone()
    }

    /// Takes what the reference came to. If that has a `user:password@`, gives it as a credential.
    pub fn resolve(&mut self, revealed: &Secret) -> Result<Option<Credential>, Mistake> {
        self.whole = None;
        let Some(text) = revealed.value() else { return Ok(None) };
        // No message here repeats the value.
        let unusable = || Mistake::at("/url", "what this refers to is not an http:// or https:// URL");
        let mut url = Url::parse(text).map_err(|_| unusable())?;
        let mut hidden = Vec::from_iter(revealed.hidden_parts().into_iter().map(str::to_owned));
        let login = [url.username(), url.password().unwrap_or_default()]
            .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        _ = (url.set_username(""), url.set_password(None), url.set_fragment(None));
        self.shown = url.as_str().parse().map_err(|_| unusable())?;
        if !hidden.is_empty() {
            // A server repeats a path more often than a whole URL, and a key is seldom a short word.
            let pieces = url[url::Position::BeforePath..].split(['/', '?', '&', '=']);
            let keys = pieces
                .filter(|piece| piece.len() >= 16 || (piece.len() >= 8 && piece.contains(char::is_numeric)));
            hidden.extend(Vec::from_iter(
                keys.filter(|key| hidden.iter().any(|part| part.contains(key))).map(Into::into),
            ));
            self.shown =
                format!("{}/", url.origin().ascii_serialization()).parse().map_err(|_| unusable())?;
            let hidden = hidden.into_iter().map(Into::into).collect();
            self.whole = Some(Secret::Composed { value: url.as_str().into(), hidden });
        }
        Ok(login.iter().any(|part| !part.is_empty()).then(|| Credential::Header {
            name: "Authorization".into(),
            value: Secret::Value(format!("Basic {}", STANDARD.encode(login.join(":"))).into()),
        }))
    }

    pub(super) fn check(&self) -> Result<(), Mistake> {
        match &self.whole {
            Some(whole) if whole.value().is_none() => Err(Mistake::at(
                "/url",
                "only the gateway's own file can have a reference or a secret in a URL; send the URL itself, and any secret as `credential`",
            )),
            _ => Ok(()),
        }
    }
}

impl Deref for McpUrl {
    type Target = WebUrl;

    fn deref(&self) -> &WebUrl {
        &self.shown
    }
}

impl Serialize for McpUrl {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.whole {
            None => self.shown.serialize(serializer),
            Some(_) => json!({"join": [self.shown, Secret::Redacted]}).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for McpUrl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UrlVisitor)
    }
}

struct UrlVisitor;

impl<'de> Visitor<'de> for UrlVisitor {
    type Value = McpUrl;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a URL")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<McpUrl, E> {
        Ok(McpUrl { shown: text.parse().map_err(E::custom)?, whole: None })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<McpUrl, A::Error> {
        let whole = Secret::deserialize(MapAccessDeserializer::new(map))?;
        // As the admin API shows it.
        let origin = match &whole {
            Secret::Formula(formula)
                if let Formula::Join { join } = &**formula
                    && let [origin, Secret::Redacted] = join.as_slice() =>
            {
                origin.value()
            }
            _ => None,
        };
        Ok(McpUrl {
            shown: origin.unwrap_or(UNKNOWN).parse().map_err(de::Error::custom)?,
            whole: Some(whole),
        })
    }
}

impl utoipa::ToSchema for McpUrl {}

impl utoipa::PartialSchema for McpUrl {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        let reference = json!({"allOf": [{"$ref": "#/components/schemas/Secret"}, {"type": "object"}]});
        serde_json::from_value(json!({
            "description": "An `http` or `https` URL. The operator's file may also refer to one, as it does to a secret.",
            "oneOf": [{"type": "string", "pattern": "^https?://", "examples": ["https://tools.example.com/mcp"]}, reference],
        }))
        .expect("the literal is a schema")
    }
}
