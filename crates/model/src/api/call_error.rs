use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::checked::keywords;
use crate::{Item, Mistake, Outcome};

keywords!(
    /// Why a call failed. It is the same on every door.
    ErrorKind {
        UnknownTool = "unknown_tool",
        Denied = "denied",
        InvalidArguments = "invalid_arguments",
        ApprovalRequired = "approval_required",
        ConnectionRequired = "connection_required",
        RateLimited = "rate_limited",
        Timeout = "timeout",
        Unavailable = "unavailable",
        BackendError = "backend_error",
    }
);

/// The key in a failed call's `_meta` that holds the id of its audit record.
pub const RECORD_META: &str = "toolgate/record";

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
    pub remedy: Option<Box<Remedy>>,
    /// The tool is known not to have run. No quota, approval or idempotency key is spent on it.
    pub was_not_sent: bool,
    /// The id of its audit record.
    pub record: Option<Uuid>,
}

/// What would lift a refusal.
#[derive(Clone, Debug)]
pub enum Remedy {
    /// The caller's user signs in at this page.
    Connect(String),
    /// Someone else approves the request with this id, at this page.
    Approve {
        id: String,
        link: String,
    },
    Wait(Duration),
    /// A token with these scopes.
    StepUp(Vec<String>),
    /// An idempotency key that no other call has had.
    NewKey,
    /// One of these names, which the caller does have.
    Instead(Vec<String>),
    /// Other values at these places of the arguments.
    Correct(Vec<Mistake>),
}

/// What a program is told of a failed call.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorFacts {
    pub kind: ErrorKind,
    /// Where the call is approved, or the account connected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    /// To ask for at the next sign-in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
    /// The servers, or the tools as `server/tool`, that may have been meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<Vec<String>>,
}

/// The code and data of a JSON-RPC error.
#[derive(Clone, Debug)]
pub struct ProtocolCode {
    pub code: i64,
    pub data: Option<Value>,
}

impl CallError {
    /// What waits for review answers as what is hidden or missing does, so this must be true of all three.
    pub const ADVICE_ON_UNKNOWN: &str =
        "Retrying will not help, unless it is waiting for an administrator's review.";

    pub fn new(kind: ErrorKind, message: String, reason: impl Into<String>) -> Self {
        Self {
            kind,
            message,
            reason: reason.into(),
            protocol: None,
            remedy: None,
            was_not_sent: false,
            record: None,
        }
    }

    /// The same for an item that is hidden as for one that does not exist, but for `reason`.
    pub fn unknown(item: Item<'_>, reason: impl Into<String>) -> Self {
        let (kind, name) = (item.kind.as_str(), crate::clip(item.name, 200));
        let message =
            format!("Unknown {kind}: {name}. Use one from {kind}s/list. {}", Self::ADVICE_ON_UNKNOWN);
        Self::new(ErrorKind::UnknownTool, message, reason)
    }

    pub fn invalid_arguments(problem: impl std::fmt::Display) -> Self {
        let reason = problem.to_string();
        let message =
            format!("Invalid arguments: {reason}. The tool did not run; correct them and call again.");
        Self::new(ErrorKind::InvalidArguments, message, reason)
    }

    pub fn connection_required(server: &str, link: String, reason: impl Into<String>) -> Self {
        let message = format!(
            "Server `{server}` needs the user's own account. The tool did not run; call it again once they have \
             signed in. Ask the user to open this link: {link}"
        );
        Self::new(ErrorKind::ConnectionRequired, message, reason)
            .not_sent()
            .with_remedy(Remedy::Connect(link))
    }

    /// The tool was never reached.
    pub fn unavailable(what: &str, reason: impl Into<String>) -> Self {
        let message = format!("{what}. The tool did not run, so it is safe to retry later.");
        Self::new(ErrorKind::Unavailable, message, reason).not_sent()
    }

    /// The request left the gateway, so nobody knows whether the tool acted.
    pub fn in_doubt(kind: ErrorKind, what: &str, reason: impl Into<String>) -> Self {
        let message =
            format!("{what}. The tool may have acted: check before retrying, unless it only reads.");
        Self::new(kind, message, reason)
    }

    pub fn not_sent(self) -> Self {
        Self { was_not_sent: true, ..self }
    }

    /// A hidden tool's answer must equal a missing one's byte for byte, so neither names its record.
    pub fn recorded_as(self, record: Uuid) -> Self {
        Self { record: Some(record).filter(|_| self.kind != ErrorKind::UnknownTool), ..self }
    }

    pub fn with_code(self, code: i64, data: Option<Value>) -> Self {
        Self { protocol: Some(Box::new(ProtocolCode { code, data })), ..self }
    }

    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(Box::new(remedy)), ..self }
    }

    /// How MCP carries it, in a result's `_meta` or an error's `data`.
    pub fn meta(&self) -> Value {
        let mut meta = json!({"toolgate/error": self.facts()});
        self.record.iter().for_each(|record| meta[RECORD_META] = json!(record));
        meta
    }

    pub fn facts(&self) -> ErrorFacts {
        let mut facts = ErrorFacts {
            kind: self.kind,
            link: None,
            approval_id: None,
            retry_after: None,
            scopes: None,
            nearest: None,
        };
        match self.remedy.as_deref().cloned() {
            None | Some(Remedy::NewKey | Remedy::Correct(_)) => {}
            Some(Remedy::Connect(link)) => facts.link = Some(link),
            Some(Remedy::Approve { id, link }) => (facts.link, facts.approval_id) = (Some(link), Some(id)),
            Some(Remedy::Wait(wait)) => facts.retry_after = Some(wait.as_secs()),
            Some(Remedy::StepUp(scopes)) => facts.scopes = Some(scopes),
            Some(Remedy::Instead(names)) => facts.nearest = Some(names),
        }
        facts
    }
}

impl ErrorKind {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::UnknownTool | Self::Denied | Self::ConnectionRequired => Outcome::Denied,
            Self::InvalidArguments => Outcome::Invalid,
            Self::ApprovalRequired => Outcome::Held,
            Self::RateLimited => Outcome::Limited,
            Self::Timeout | Self::Unavailable | Self::BackendError => Outcome::Failed,
        }
    }
}
