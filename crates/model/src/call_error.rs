use serde_json::{Value, json};

use crate::checked::keywords;
use crate::{Item, Outcome};

keywords!(
    /// Why a call failed. It is the same on every door.
    ErrorKind {
        UnknownTool = "unknown_tool",
        Denied = "denied",
        InvalidArguments = "invalid_arguments",
        ConnectionRequired = "connection_required",
        Timeout = "timeout",
        Unavailable = "unavailable",
        BackendError = "backend_error",
    }
);

/// A call that gave no result of the tool's own.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub kind: ErrorKind,
    /// For the caller: what happened, what to do next, and whether a retry is safe.
    pub message: String,
    /// For the audit trail: the true cause, which may name hosts and rules.
    pub reason: String,
    /// Set where MCP itself prescribes an error, in place of a result.
    pub protocol: Option<Box<ProtocolCode>>,
    /// The page at which a person can lift the refusal.
    pub link: Option<String>,
}

/// The code and data of a JSON-RPC error.
#[derive(Clone, Debug)]
pub struct ProtocolCode {
    pub code: i64,
    pub data: Option<Value>,
}

impl CallError {
    pub fn new(kind: ErrorKind, message: String, reason: impl Into<String>) -> Self {
        Self { kind, message, reason: reason.into(), protocol: None, link: None }
    }

    /// The same for an item that is hidden as for one that does not exist, but for `reason`.
    pub fn unknown(item: Item<'_>, reason: impl Into<String>) -> Self {
        let (kind, name) = (item.kind.as_str(), crate::clip(item.name, 200));
        let message =
            format!("Unknown {kind}: {name}. Use one from {kind}s/list; retrying this one will not help.");
        Self::new(ErrorKind::UnknownTool, message, reason)
    }

    pub fn invalid_arguments(problem: impl Into<String>) -> Self {
        let reason = problem.into();
        let message =
            format!("Invalid arguments: {reason}. The tool did not run; correct them and call again.");
        Self::new(ErrorKind::InvalidArguments, message, reason)
    }

    pub fn connection_required(server: &str, link: String, reason: impl Into<String>) -> Self {
        let message = format!(
            "Server `{server}` needs the user's own account. Ask the user to open this link and sign in: {link} \
             The tool did not run; call it again once they have."
        );
        Self { link: Some(link), ..Self::new(ErrorKind::ConnectionRequired, message, reason) }
    }

    /// The tool was never reached.
    pub fn unavailable(what: &str, reason: impl Into<String>) -> Self {
        let message = format!("{what}. The tool did not run, so it is safe to retry later.");
        Self::new(ErrorKind::Unavailable, message, reason)
    }

    /// The request left the gateway, so nobody knows whether the tool acted.
    pub fn in_doubt(kind: ErrorKind, what: &str, reason: impl Into<String>) -> Self {
        let message =
            format!("{what}. The tool may have acted: check before retrying, unless it only reads.");
        Self::new(kind, message, reason)
    }

    pub fn with_code(self, code: i64, data: Option<Value>) -> Self {
        Self { protocol: Some(Box::new(ProtocolCode { code, data })), ..self }
    }
}

impl ErrorKind {
    /// How MCP carries it, in a result's `_meta` or an error's `data`.
    pub fn meta(self, link: Option<&str>) -> Value {
        json!({"toolgate/error": link.map_or_else(|| json!({"kind": self}), |link| json!({"kind": self, "link": link}))})
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::UnknownTool | Self::Denied | Self::ConnectionRequired => Outcome::Denied,
            Self::InvalidArguments => Outcome::Invalid,
            Self::Timeout | Self::Unavailable | Self::BackendError => Outcome::Failed,
        }
    }
}
