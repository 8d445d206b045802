use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Interval, Mistake, Name, Secret, ServerName, WebUrl};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// A source of tools. It has exactly one of `mcp` and `rest`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub name: ServerName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The role that answers for this server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<McpBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<RestBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<Credential>,
    /// How long one call may take: 60s by default, 1h at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Interval>,
}

/// An MCP server on Streamable HTTP, of any revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct McpBackend {
    pub url: WebUrl,
}

/// A REST API. It has exactly one of `openapi` and `document`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RestBackend {
    /// The URL of the OpenAPI document or, only in files, its path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openapi: Option<String>,
    /// The text of the OpenAPI document, in JSON or YAML.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// Where requests go. By default, the document's first `servers` entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<WebUrl>,
}

/// What the gateway presents to the backend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Credential {
    Bearer(Secret),
    Basic { username: String, password: Secret },
    Header { name: String, value: Secret },
    Query { name: String, value: Secret },
}

/// The one backend that a server has.
#[derive(Clone, Copy, Debug)]
pub enum Backend<'a> {
    Mcp(&'a McpBackend),
    Rest(&'a RestBackend),
}

impl Server {
    pub fn backend(&self) -> Result<Backend<'_>, Mistake> {
        match (&self.mcp, &self.rest) {
            (Some(mcp), None) => Ok(Backend::Mcp(mcp)),
            (None, Some(rest)) => Ok(Backend::Rest(rest)),
            _ => {
                Err(Mistake::at("", format!("server `{}` needs exactly one of `mcp` and `rest`", self.name)))
            }
        }
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, Interval::duration)
    }

    pub fn secret(&self) -> Option<&Secret> {
        self.credential.as_ref().map(Credential::secret)
    }

    pub fn secret_mut(&mut self) -> Option<&mut Secret> {
        self.credential.as_mut().map(|credential| match credential {
            Credential::Bearer(secret)
            | Credential::Basic { password: secret, .. }
            | Credential::Header { value: secret, .. }
            | Credential::Query { value: secret, .. } => secret,
        })
    }

    /// Whether both would send their secret to the same place in the same way.
    pub fn same_destination(&self, other: &Self) -> bool {
        let placement = |server: &Self| serde_json::to_value(&server.credential).ok();
        let same_address = match (&self.rest, &other.rest) {
            (Some(ours), Some(theirs)) if ours.base_url.is_some() => ours.base_url == theirs.base_url,
            (ours, theirs) => ours == theirs && self.mcp == other.mcp,
        };
        same_address && placement(self) == placement(other)
    }

    /// Checks a server whose references to the host (`env`, `file`, paths) have been resolved.
    pub fn check(&self) -> Result<(), Mistake> {
        if let Backend::Rest(rest) = self.backend()? {
            rest.check().map_err(|mistake| mistake.within("/rest"))?;
        }
        if let Some(credential) = &self.credential {
            credential.check().map_err(|message| Mistake::at("/credential", message))?;
        }
        if self.timeout() > LONGEST_TIMEOUT {
            return Err(Mistake::at("/timeout", "a timeout is at most 1h"));
        }
        Ok(())
    }
}

impl RestBackend {
    /// `openapi`, if it is a path.
    pub fn document_path(&self) -> Option<&str> {
        self.openapi.as_deref().filter(|location| !location.contains("://"))
    }

    /// `openapi`, if it is a URL.
    pub fn document_url(&self) -> Option<WebUrl> {
        self.openapi.as_deref()?.parse().ok()
    }

    fn check(&self) -> Result<(), Mistake> {
        if self.base_url.as_ref().is_some_and(|base| base.url().query().is_some()) {
            return Err(Mistake::at(
                "/base_url",
                "a base URL has no query; for a key, use `credential.query`",
            ));
        }
        match (&self.openapi, &self.document) {
            (None, Some(_)) => Ok(()),
            (Some(_), None) if self.document_path().is_some() => Err(Mistake::at(
                "/openapi",
                "a path is honoured only in a file; give a URL, or the text itself as `document`",
            )),
            (Some(url), None) => url.parse::<WebUrl>().map(drop).map_err(|why| Mistake::at("/openapi", why)),
            _ => Err(Mistake::at("", "give exactly one of `openapi` and `document`")),
        }
    }
}

impl Credential {
    pub fn secret(&self) -> &Secret {
        match self {
            Self::Bearer(secret)
            | Self::Basic { password: secret, .. }
            | Self::Header { value: secret, .. }
            | Self::Query { value: secret, .. } => secret,
        }
    }

    fn check(&self) -> Result<(), String> {
        let is_basic = matches!(self, Self::Basic { .. });
        match (self.secret(), self.secret().value()) {
            (Secret::Env(_) | Secret::File(_), _) => {
                return Err("`env` and `file` are honoured only in a file; send the value itself".into());
            }
            (_, Some("")) if !is_basic => return Err("the secret is empty".into()),
            (_, Some(value)) if value.contains(char::is_control) => {
                return Err("the secret holds a line break or another control character".into());
            }
            _ => {}
        }
        match self {
            Self::Basic { username, .. } if username.contains(':') => Err("a user name has no `:`".into()),
            Self::Header { name, .. } => match name.parse::<http::HeaderName>() {
                Ok(name) if FRAMING_HEADERS.contains(&name.as_str()) => {
                    Err(format!("the `{name}` header is the gateway's to set"))
                }
                Ok(_) => Ok(()),
                Err(_) => Err(format!("`{name}` is not a header name")),
            },
            Self::Query { name, .. } if name.is_empty() => Err("the parameter's name is empty".into()),
            _ => Ok(()),
        }
    }
}

const FRAMING_HEADERS: [&str; 5] =
    ["host", "connection", "content-length", "content-type", "transfer-encoding"];
