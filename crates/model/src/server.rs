use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Credential, Interval, Mistake, Name, Secret, ServerName, WebUrl};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// A source of tools. It has exactly one of `mcp`, `stdio` and `rest`.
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
    pub stdio: Option<StdioBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<RestBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<Credential>,
    /// How long one call may take: 60s by default, 1h at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Interval>,
    /// How many calls may run at once on each replica: 256 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent_calls: Option<u16>,
    /// How many more may wait for their turn: 1024 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_queued_calls: Option<u16>,
    /// Tools that are safe to run twice, so that a call in doubt is sent again. `*` matches any run.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub idempotent: Vec<String>,
    /// Whether it may ask to use the agent's own model. Off by default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sampling: bool,
    /// Whether it may ask for the agent's roots. On by default, but off for `stdio`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roots: Option<bool>,
    /// Whether it keeps nothing for a caller, so that all principals may share one session or process.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shareable: bool,
    /// How long an unused session or process is kept: 30m by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout: Option<Interval>,
}

/// An MCP server on Streamable HTTP or HTTP+SSE, of any revision.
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

/// An MCP server that the gateway runs as a child process. Only in the operator's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StdioBackend {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// Its environment, besides the gateway's `PATH`, `HOME`, `LANG` and `TMPDIR`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "crate::or_empty")]
    pub env: BTreeMap<String, Secret>,
    /// The folder that it runs in. By default, the file's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// The variables whose values came from `env` or `file`, and are kept out of replies and logs.
    #[serde(skip)]
    pub hidden: Vec<String>,
}

/// The one backend that a server has.
#[derive(Clone, Copy, Debug)]
pub enum Backend<'a> {
    Mcp(&'a McpBackend),
    Stdio(&'a StdioBackend),
    Rest(&'a RestBackend),
}

impl Server {
    pub fn backend(&self) -> Result<Backend<'_>, Mistake> {
        match (&self.mcp, &self.stdio, &self.rest) {
            (Some(mcp), None, None) => Ok(Backend::Mcp(mcp)),
            (None, Some(stdio), None) => Ok(Backend::Stdio(stdio)),
            (None, None, Some(rest)) => Ok(Backend::Rest(rest)),
            _ => Err(Mistake::at(
                "",
                format!("server `{}` needs exactly one of `mcp`, `stdio` and `rest`", self.name),
            )),
        }
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, Interval::duration)
    }

    pub fn idle_timeout(&self) -> Duration {
        self.idle_timeout.as_ref().map_or(DEFAULT_IDLE_TIMEOUT, Interval::duration)
    }

    /// A process on the gateway's host would take a caller's roots for folders of that host.
    pub fn may_ask_for_roots(&self) -> bool {
        self.roots.unwrap_or(self.stdio.is_none())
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
        match self.backend()? {
            Backend::Mcp(_) => {}
            Backend::Rest(rest) => rest.check().map_err(|mistake| mistake.within("/rest"))?,
            Backend::Stdio(_) if self.credential.is_some() => {
                return Err(Mistake::at("/credential", "a process takes its secrets through `stdio.env`"));
            }
            Backend::Stdio(stdio) if stdio.command.first().is_none_or(String::is_empty) => {
                return Err(Mistake::at("/stdio/command", "name the program to run"));
            }
            Backend::Stdio(_) => {}
        }
        if self.max_concurrent_calls == Some(0) {
            return Err(Mistake::at("/max_concurrent_calls", "it must be at least 1"));
        }
        if let Some(index) =
            self.idempotent.iter().position(|pattern| pattern.starts_with(&format!("{}/", self.name)))
        {
            return Err(Mistake::at(format!("/idempotent/{index}"), "name the tool without its server"));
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
