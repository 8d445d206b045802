//! No message here repeats a value from a client's file, since any value may be a secret.

use std::path::PathBuf;

use config::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot tell which folder this is: {0}")]
    NoFolder(std::io::Error),
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("{}:{line}: this is not {format}: {problem}", .path.display())]
    Syntax { path: PathBuf, line: usize, format: &'static str, problem: String },
    #[error("{}: `{key}` must be {expected}", .path.display())]
    Shape { path: PathBuf, key: String, expected: &'static str },
    #[error("{} names no MCP server under `mcpServers`, `servers`, `mcp.servers` or `mcp_servers`", .0.display())]
    NoServers(PathBuf),
    #[error(
        "found no MCP server of Claude Code, Claude Desktop, Cursor, VS Code, Codex or Gemini CLI here or in your home \
         folder; name the file to import"
    )]
    NothingFound,
    #[error("there are more than {0} servers to import")]
    TooMany(usize),
}

/// Why one server is left out.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Omission {
    #[error("it is disabled in {}", .0.display())]
    Disabled(PathBuf),
    #[error("it is not among the servers that {} allows", .0.display())]
    NotAllowed(PathBuf),
    #[error("its list of allowed tools leaves none")]
    NoTools,
    #[error("it has neither a `command` nor a `url`")]
    NoBackend,
    #[error("its `{key}` must be {expected}")]
    Shape { key: String, expected: &'static str },
    #[error("the gateway speaks stdio, Streamable HTTP and SSE, and this server has another `type`")]
    Transport,
    #[error("it leads to a Toolgate gateway")]
    Gateway,
    #[error("it runs in its client's sandbox, whose rules must be written again under `sandbox`")]
    Sandboxed,
    #[error("its `cwd` needs the variable {0}; set it, and import again")]
    UnknownFolder(String),
    #[error("it would be given {0}, which is the gateway's own variable")]
    GatewayVariable(String),
    #[error("{0}")]
    Invalid(model::Mistake),
}
