//! A server's definition. All that depends on its kind is decided in [`ServerKind`].

mod curation;
pub(crate) mod headers;
mod kind;
mod mcp_url;
mod process;
mod rest;
mod sandbox;
mod script;
mod secrets;
mod user_dir;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

pub use self::curation::{Override, Preset, Selector};
use self::headers::Headers;
pub use self::kind::{ServerKind, ServerKindMut};
pub use self::mcp_url::McpUrl;
pub use self::process::{CommandBackend, CommandTool, Piece, Stdin, StdioBackend};
pub use self::rest::{Endpoint, RestBackend};
pub use self::sandbox::{
    MemorySize, NoSandbox, SandboxMethod, SandboxSettings, SandboxStatus, StrictSandbox,
};
pub use self::script::{CodeError, ScriptBackend, ScriptTool, check_code};
pub use self::user_dir::{USER_DIR, value_of_variable, with_user_dir};
pub use self::variables::{escape_variables, push_variable};
use crate::{
    Budget, ClientCertificate, Credential, Interval, Limit, Mistake, Name, ServerAudit, ServerName, Share,
    WebUrl,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// A server is a source of tools. It has exactly one of `mcp`, `stdio`, `rest`, `command` and `script`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// Rules, records and the names of the server's tools use this name.
    pub name: ServerName,
    /// This text tells people and agents what the server is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// This role is responsible for the server. If the role has the `publish` grant, its members may change the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<McpBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdio: Option<StdioBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<RestBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandBackend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<ScriptBackend>,
    /// The processes of `stdio` and `command` run in a sandbox that hides the gateway's data, file and secrets, and other users'
    /// folders. Keys make it stricter, and the value `off` runs them without it. The default is the sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxSettings>,
    /// If this list is set, the gateway offers only the tools that one of its entries selects. The default is all tools.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub include: Option<Vec<Selector>>,
    /// The gateway does not offer the tools that these entries select, even if `include` selects them.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub exclude: Vec<Selector>,
    /// Each entry changes how one tool is offered. The entry's key is the backend's name for the tool.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "crate::or_empty")]
    pub overrides: BTreeMap<String, Override>,
    /// The gateway presents this credential to the backend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<Credential>,
    /// The gateway lists the tools with this fixed credential, for a server whose `credential` is each caller's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalog_credential: Option<Credential>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_certificate: Option<ClientCertificate>,
    /// The gateway sends these headers with every request to an `mcp` or `rest` backend, beside any credential.
    #[serde(default, skip_serializing_if = "Headers::is_empty", deserialize_with = "crate::or_empty")]
    pub headers: Headers,
    /// The values of these `headers` are kept out of replies, however ordinary they look. A header whose value comes from `env`
    /// or `file` is added to this list for you.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub secret_headers: Vec<String>,
    /// One call may take this long, queueing and retries included. The value is at most `1h`. The default is `60s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Interval>,
    /// A caller of `/mcp` gets at most this many bytes of a result at once. The default is `results.budget`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_budget: Option<Budget>,
    /// Each replica runs this many calls to the server at once. If you set 32 or more, one caller may have seven eighths of them.
    /// If you set nothing, one caller may have all 256, and up to 35 more are kept for other callers. The default is 256, or 5
    /// for `command`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent_calls: Option<u16>,
    /// This many more calls may wait for their turn. When the queue is full, the caller with the most calls in it gets
    /// `unavailable`. The default is `1024`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_queued_calls: Option<u16>,
    /// These tools are safe to run twice, so the gateway may send a call again when its outcome is in doubt. A `*` matches any
    /// characters, as in `get_*`. A tool's own hint does not count.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub idempotent: Vec<String>,
    /// If this is true, the server may ask to use the agent's own model. The default is `false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sampling: bool,
    /// If this is true, the server may ask for the agent's roots. A process would mistake the roots for folders on the gateway's
    /// host. The default is `true`, or `false` for `stdio`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roots: Option<bool>,
    /// Set this if the server keeps no state for a caller. All principals then share one session or process, instead of each
    /// having their own. The default is `false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shareable: bool,
    /// The gateway ends a principal's session or process after it has been unused for this long. A shared session or process
    /// stays. The default is `30m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout: Option<Interval>,
    /// If this is true, a new or changed tool is withheld until an admin accepts it. The default is `true` only on a publisher's
    /// server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<bool>,
    /// If this is true, the MCP registry lists the server. Only an admin may set it. The default is `false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub registry: bool,
    /// A caller who gets a result from the server has these labels in `history.labels`, such as `private` or `untrusted`. Only an
    /// admin may set them.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub labels: Vec<Name>,
    /// These entries let members use the server, in addition to the callers whom roles allow.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub access: Vec<Share>,
    /// These rates and quotas apply to all calls to the server.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub limits: Vec<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<ServerAudit>,
}

/// The backend is an MCP server on Streamable HTTP or HTTP+SSE, of any protocol revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct McpBackend {
    /// The server's MCP endpoint is at this URL.
    pub url: McpUrl,
}

impl Server {
    /// An error only for a server that fails [`Server::check`].
    pub fn kind(&self) -> Result<ServerKind<'_>, Mistake> {
        let declared = [
            self.mcp.as_ref().map(ServerKind::Mcp),
            self.stdio.as_ref().map(ServerKind::Stdio),
            self.rest.as_ref().map(ServerKind::Rest),
            self.command.as_ref().map(ServerKind::Command),
            self.script.as_ref().map(ServerKind::Script),
        ];
        let mut declared = declared.into_iter().flatten();
        match (declared.next(), declared.next()) {
            (Some(kind), None) => Ok(kind),
            _ => Err(Mistake::at(
                "",
                format!(
                    "server `{}` needs exactly one of `mcp`, `stdio`, `rest`, `command` and `script`",
                    self.name
                ),
            )),
        }
    }

    pub fn kind_mut(&mut self) -> Option<ServerKindMut<'_>> {
        match self.kind().ok()? {
            ServerKind::Mcp(_) => self.mcp.as_mut().map(ServerKindMut::Mcp),
            ServerKind::Stdio(_) => self.stdio.as_mut().map(ServerKindMut::Stdio),
            ServerKind::Rest(_) => self.rest.as_mut().map(ServerKindMut::Rest),
            ServerKind::Command(_) => self.command.as_mut().map(ServerKindMut::Command),
            ServerKind::Script(_) => self.script.as_mut().map(ServerKindMut::Script),
        }
    }

    /// What it connects to, and as whom. Servers with equal sources offer the same tools, before curation.
    pub fn source(&self) -> Vec<Value> {
        let mut source = self.kind().map(ServerKind::as_fingerprinted).unwrap_or_default();
        source
            .push(self.user_secret().map_or_else(|| json!(self.credential), |own| json!(own.without_help())));
        source.extend((!self.headers.is_empty()).then(|| json!(self.headers.names())));
        source
    }

    /// All that decides which tools it has. Stored catalogs are found by the digest of this text, so it must not change.
    pub fn fingerprint_text(&self) -> String {
        let curation = [json!(self.include), json!(self.exclude), json!(self.overrides)];
        Value::from_iter(curation.into_iter().chain(self.source())).to_string()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, Interval::duration)
    }

    /// Whether its definition alone says which tools it has, so that listing them takes no I/O.
    pub fn is_self_described(&self) -> bool {
        self.kind().is_ok_and(ServerKind::is_self_described)
    }

    pub fn runs_processes(&self) -> bool {
        self.kind().is_ok_and(|kind| kind.environment().is_some())
    }

    /// Whether it runs processes, and they must be confined.
    pub fn is_sandboxed(&self) -> bool {
        self.runs_processes() && !matches!(self.sandbox, Some(SandboxSettings::Off(_)))
    }

    /// What it asks of the sandbox beyond the default, which may be nothing.
    pub fn strict_sandbox(&self) -> StrictSandbox {
        self.sandbox.as_ref().and_then(SandboxSettings::strict).cloned().unwrap_or_default()
    }

    pub fn uses_user_dir(&self) -> bool {
        self.stdio.iter().any(StdioBackend::uses_user_dir)
            || self.command.iter().any(CommandBackend::uses_user_dir)
    }

    fn check_sandbox(&self) -> Result<(), Mistake> {
        if self.sandbox.is_some() && !self.runs_processes() {
            return Err(Mistake::at("/sandbox", "only a `stdio` or `command` server has a sandbox"));
        }
        if self.strict_sandbox().processes == Some(0) {
            return Err(Mistake::at("/sandbox/processes", "it must be at least 1, for the program itself"));
        }
        if self.shareable && self.uses_user_dir() {
            return Err(Mistake::at(
                "/shareable",
                "callers who share a process can't each have a `{user_dir}`",
            ));
        }
        Ok(())
    }

    /// The secrets in a process's environment.
    pub fn hidden_values(&self) -> impl Iterator<Item = &str> {
        let environment = self.kind().ok().and_then(ServerKind::environment);
        environment
            .into_iter()
            .flat_map(|of| of.hidden.iter().filter_map(|name| of.variables.get(name)))
            .flat_map(crate::Secret::hidden_parts)
    }

    /// The folder that its processes run in.
    pub fn working_folder(&self) -> Option<&Path> {
        self.kind().ok()?.environment()?.folder
    }

    pub fn idle_timeout(&self) -> Duration {
        self.idle_timeout.as_ref().map_or(DEFAULT_IDLE_TIMEOUT, Interval::duration)
    }

    pub fn may_ask_for_roots(&self) -> bool {
        // A process on the gateway's host would take a caller's roots for folders of that host.
        self.roots.unwrap_or_else(|| !self.runs_processes())
    }

    pub fn result_budget(&self, tool: &str) -> Option<Budget> {
        self.overrides.get(tool).and_then(|changes| changes.result_budget).or(self.result_budget)
    }

    /// Its own labels, and those of each override that has some.
    pub fn labelling(&self) -> (&[Name], Vec<(&String, &[Name])>) {
        let labelled = self.overrides.iter().filter(|(_, changes)| !changes.labels.is_empty());
        (&self.labels, labelled.map(|(tool, changes)| (tool, changes.labels.as_slice())).collect())
    }

    /// Where its calls go, if its definition says so.
    pub fn url(&self) -> Option<&WebUrl> {
        self.kind().ok()?.url()
    }

    /// Checks a server whose references to the host (`env`, `file`, paths) have been resolved.
    pub fn check(&self) -> Result<(), Mistake> {
        let kind = self.kind()?;
        kind.check().map_err(|mistake| mistake.within(format_args!("/{}", kind.key())))?;
        self.check_sandbox()?;
        self.check_curation(kind)?;
        if self.max_concurrent_calls == Some(0) {
            return Err(Mistake::at("/max_concurrent_calls", "it must be at least 1"));
        }
        if let Some(index) =
            self.idempotent.iter().position(|pattern| pattern.starts_with(&format!("{}/", self.name)))
        {
            return Err(Mistake::at(format!("/idempotent/{index}"), "name the tool without its server"));
        }
        self.check_credentials()?;
        Share::check_all(&self.access, &self.name).map_err(|mistake| mistake.within("/access"))?;
        Limit::check_all(&self.limits, Some(&self.name))?;
        if self.timeout() > LONGEST_TIMEOUT {
            return Err(Mistake::at("/timeout", "a timeout is at most 1h"));
        }
        Ok(())
    }
}
