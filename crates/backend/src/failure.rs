use std::time::Duration;

use http::StatusCode;
use model::{CallError, ErrorKind, ServerName, clip};
use protocol::RpcError;

/// How a backend let us down. The text is for the operator; [`Failure::into_call_error`] has the caller's.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    BadArguments(String),
    #[error(transparent)]
    Transport(#[from] egress::Error),
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("HTTP {status}{}{detail}", if detail.is_empty() { "" } else { ": " })]
    Status { status: StatusCode, detail: String, code: Option<i64> },
    #[error(transparent)]
    Rpc(#[from] RpcError),
    #[error("{0}")]
    Unusable(String),
    /// It happened before the call itself was sent.
    #[error("while opening a session: {0}")]
    Handshake(Box<Failure>),
}

impl Failure {
    pub fn into_call_error(self, server: &ServerName) -> CallError {
        let reason = self.to_string();
        let in_doubt =
            |kind, what: &str| CallError::in_doubt(kind, &format!("Server `{server}` {what}"), &reason);
        match &self {
            Self::BadArguments(_) => CallError::invalid_arguments(reason),
            _ if self.refuses_credential() => CallError {
                kind: ErrorKind::BackendError,
                message: format!(
                    "Server `{server}` refused the gateway's credential. The tool did not run, \
                     and retrying will not help until an administrator corrects it."
                ),
                reason,
            },
            Self::Transport(egress::Error::Connect(_)) | Self::Handshake(_) => {
                CallError::unavailable(&format!("Server `{server}` can't be reached"), reason)
            }
            Self::Transport(egress::Error::Broken(_)) => {
                in_doubt(ErrorKind::Unavailable, "dropped the connection")
            }
            Self::TimedOut(limit) => {
                in_doubt(ErrorKind::Timeout, &format!("did not answer within {limit:?}"))
            }
            Self::Status { status, .. } if matches!(status.as_u16(), 502..=504) => {
                in_doubt(ErrorKind::Unavailable, &format!("is unavailable (HTTP {status})"))
            }
            Self::Transport(egress::Error::TooLarge(_))
            | Self::Status { .. }
            | Self::Rpc(_)
            | Self::Unusable(_) => in_doubt(
                ErrorKind::BackendError,
                &format!("failed: {}", clip(&reason, 2000).trim_end_matches('.')),
            ),
        }
    }

    fn refuses_credential(&self) -> bool {
        match self {
            Self::Status { status, .. } => *status == StatusCode::UNAUTHORIZED,
            Self::Handshake(cause) => cause.refuses_credential(),
            _ => false,
        }
    }
}
