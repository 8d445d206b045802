use crate::Outcome;
use crate::checked::keywords;

keywords!(
    /// Why a call failed. It is the same on every door.
    ErrorKind {
        UnknownTool = "unknown_tool",
        InvalidArguments = "invalid_arguments",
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
}

impl CallError {
    /// The same for a tool that is hidden as for one that does not exist, but for `reason`.
    pub fn unknown_tool(name: &str, reason: impl Into<String>) -> Self {
        let message = format!(
            "Unknown tool: {}. Use a name from tools/list; retrying this one will not help.",
            crate::clip(name, 200)
        );
        Self { kind: ErrorKind::UnknownTool, message, reason: reason.into() }
    }

    pub fn invalid_arguments(problem: impl Into<String>) -> Self {
        let reason = problem.into();
        let message =
            format!("Invalid arguments: {reason}. The tool did not run; correct them and call again.");
        Self { kind: ErrorKind::InvalidArguments, message, reason }
    }

    /// The tool was never reached.
    pub fn unavailable(what: &str, reason: impl Into<String>) -> Self {
        let message = format!("{what}. The tool did not run, so it is safe to retry later.");
        Self { kind: ErrorKind::Unavailable, message, reason: reason.into() }
    }

    /// The request left the gateway, so nobody knows whether the tool acted.
    pub fn in_doubt(kind: ErrorKind, what: &str, reason: impl Into<String>) -> Self {
        let message =
            format!("{what}. The tool may have acted: check before retrying, unless it only reads.");
        Self { kind, message, reason: reason.into() }
    }
}

impl ErrorKind {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::UnknownTool => Outcome::Denied,
            Self::InvalidArguments => Outcome::Invalid,
            Self::Timeout | Self::Unavailable | Self::BackendError => Outcome::Failed,
        }
    }
}
