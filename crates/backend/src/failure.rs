//! The ways in which an attempt at a backend fails, and what each means for retries and the breaker.

mod call_error;

use std::process::ExitStatus;
use std::time::Duration;

use credentials::TokenError;
use http::StatusCode;
use protocol::{RpcError, ToolResult};

/// The statuses that judge a request by its address and its headers. Others, such as 400, can follow a tool's work.
const BEFORE_ANY_TOOL: [u16; 12] = [301, 307, 308, 401, 405, 406, 407, 411, 414, 415, 429, 431];

/// How a backend let us down. The text is for the operator; [`Failure::into_call_error`] has the caller's.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    BadArguments(String),
    #[error("it is at its limit of {0} {1}")]
    Busy(usize, &'static str),
    #[error("its circuit breaker is open")]
    BreakerOpen(Duration),
    #[error(transparent)]
    Transport(#[from] egress::Error),
    #[error(transparent)]
    Token(#[from] TokenError),
    /// A child process could not be started.
    #[error("{0}")]
    Spawn(String),
    /// Its standard error may quote a call's arguments, so only [`Failure::in_full`] shows that.
    #[error("its process ended ({status})")]
    ProcessEnded { status: String, stderr: String },
    #[error("its process keeps exiting; the next start is in {}s", pause.as_secs())]
    KeepsExiting { pause: Duration, stderr: String },
    /// `said` is the backend's own text, which is for the caller alone.
    #[error("HTTP 429 Too Many Requests")]
    RateLimited { wait: Option<Duration>, said: String },
    #[error("HTTP 403 Forbidden: the token needs {}", name_scopes(scopes))]
    NeedsScopes { scopes: Vec<String>, said: String },
    /// The user can grant them at this link.
    #[error("HTTP 403 Forbidden: the user's token needs {}", name_scopes(scopes))]
    NeedsConsent { scopes: Vec<String>, link: String },
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the client did not answer the server's question in time")]
    Unanswered,
    #[error("the call that these answers belong to is over, or the replica that held it has stopped")]
    NotParked,
    #[error("HTTP {status}{}{detail}", if detail.is_empty() { "" } else { ": " })]
    Status { status: StatusCode, detail: String, error: Option<RpcError> },
    /// The caller gets this as the tool's own error.
    #[error("{0}")]
    Reported(Report, Box<ToolResult>),
    #[error(transparent)]
    Rpc(#[from] RpcError),
    #[error("{0}")]
    Unusable(String),
    /// The gateway did not begin a script, and has said why in the caller's words.
    #[error("{}", .0.reason)]
    Refused(Box<model::CallError>),
    /// It happened before the call itself was sent.
    #[error("while connecting: {0}")]
    Handshake(Box<Failure>),
}

/// How a REST API, a command or a script said that it failed. It quotes nothing that either wrote.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Report {
    #[error("HTTP {0}")]
    Status(StatusCode),
    /// So the tool did not run.
    #[error("HTTP 401 Unauthorized: it refused the gateway's credential")]
    CredentialRefused,
    #[error("{}", .0.code().map_or_else(|| .0.to_string(), |code| format!("exit code {code}")))]
    Exit(ExitStatus),
    #[error("{0}")]
    Script(&'static str),
}

impl Report {
    /// Whether the API turned the request away before its tool saw it.
    pub fn did_not_run(self) -> bool {
        match self {
            Self::Status(status) => BEFORE_ANY_TOOL.contains(&status.as_u16()),
            Self::CredentialRefused => true,
            Self::Exit(_) | Self::Script(_) => false,
        }
    }
}

impl Failure {
    pub fn broken(cause: impl ToString) -> Self {
        egress::Error::Broken(cause.to_string()).into()
    }

    pub fn unusable(cause: impl ToString) -> Self {
        Self::Unusable(cause.to_string())
    }

    pub fn bad_arguments(cause: impl ToString) -> Self {
        Self::BadArguments(cause.to_string())
    }

    pub fn no_token_in_time() -> Self {
        TokenError::Unavailable("none came within the call's timeout".into()).into()
    }

    /// Whether the backend is down or overloaded, as opposed to refusing this request.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Transport(error) => !matches!(error, egress::Error::TooLarge(_)),
            Self::Spawn(_) | Self::ProcessEnded { .. } | Self::KeepsExiting { .. } => true,
            Self::Status { status, .. } | Self::Reported(Report::Status(status), _) => {
                matches!(status.as_u16(), 502..=504)
            }
            Self::Handshake(cause) => cause.is_transient(),
            _ => false,
        }
    }

    pub fn sent_nothing(&self) -> bool {
        matches!(
            self,
            Self::Transport(egress::Error::Connect(..))
                | Self::Spawn(_)
                | Self::KeepsExiting { .. }
                | Self::Busy(..)
                | Self::Token(_)
                | Self::Handshake(_)
        )
    }

    /// Nothing was sent, or the backend turned the request away before its tool saw it.
    pub fn did_not_run(&self) -> bool {
        self.sent_nothing()
            || self.status().is_some_and(|status| BEFORE_ANY_TOOL.contains(&status.as_u16()))
            || matches!(self, Self::NeedsScopes { .. } | Self::NeedsConsent { .. })
            || self.rpc_error().is_some_and(|error| error.code == RpcError::URL_ELICITATION_REQUIRED)
            || matches!(self, Self::BadArguments(_) | Self::BreakerOpen(_) | Self::Refused(_))
            || matches!(self, Self::Reported(report, _) if report.did_not_run())
    }

    /// What `status` shows of it, which leaves out a backend's own words since they may quote the arguments.
    /// `None` if the caller's request was at fault, as with a 404.
    pub fn symptom(&self) -> Option<String> {
        match self.cause() {
            Self::Status { status, .. } | Self::Reported(Report::Status(status), _) => {
                let is_backends =
                    !status.is_client_error() || matches!(status.as_u16(), 401 | 403 | 407 | 429);
                (is_backends || self.sent_nothing()).then(|| format!("HTTP {status}"))
            }
            Self::Rpc(error) => (error.code == RpcError::INTERNAL || self.sent_nothing())
                .then(|| format!("JSON-RPC error {}", error.code)),
            Self::Unanswered | Self::NeedsConsent { .. } => None,
            _ => Some(self.in_full()),
        }
    }

    /// For `status` and `probe`: with the end of a process's standard error.
    pub fn in_full(&self) -> String {
        match self.cause() {
            Self::ProcessEnded { stderr, .. } | Self::KeepsExiting { stderr, .. } if !stderr.is_empty() => {
                format!("{self}; its standard error ended with:\n{stderr}")
            }
            _ => self.to_string(),
        }
    }

    pub fn cause(&self) -> &Self {
        if let Self::Handshake(cause) = self { cause } else { self }
    }

    pub fn status(&self) -> Option<StatusCode> {
        match self.cause() {
            Self::Status { status, .. } => Some(*status),
            Self::RateLimited { .. } => Some(StatusCode::TOO_MANY_REQUESTS),
            Self::NeedsScopes { .. } => Some(StatusCode::FORBIDDEN),
            _ => None,
        }
    }

    pub fn is_unauthorized(&self) -> bool {
        self.status() == Some(StatusCode::UNAUTHORIZED)
            || matches!(
                self,
                Self::Reported(Report::CredentialRefused | Report::Status(StatusCode::UNAUTHORIZED), _)
            )
    }

    /// The backend's own JSON-RPC error for this request.
    pub fn rpc_error(&self) -> Option<&RpcError> {
        match self {
            Self::Rpc(error) | Self::Status { error: Some(error), .. } => Some(error),
            _ => None,
        }
    }

    pub fn is_unknown_method(&self) -> bool {
        self.rpc_error().is_some_and(|error| error.code == RpcError::METHOD_NOT_FOUND)
    }
}

fn name_scopes(scopes: &[String]) -> String {
    if scopes.is_empty() { "a wider scope".into() } else { format!("the scope `{}`", scopes.join(" ")) }
}
