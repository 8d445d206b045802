use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::checked::keywords;

keywords!(AuditKind { Call = "call", Admin = "admin", Auth = "auth" });

keywords!(
    /// The way by which a request came in.
    Door {
        Mcp = "mcp",
        Rest = "rest",
        Admin = "admin",
        Oauth = "oauth",
        /// No request: the gateway itself, or a command on its host.
        Host = "host",
    }
);

keywords!(Outcome {
    Ok = "ok",
    /// The tool ran and reported an error of its own.
    ToolError = "tool_error",
    Denied = "denied",
    Invalid = "invalid",
    Held = "held",
    Limited = "limited",
    /// The gateway or the backend failed.
    Failed = "failed",
    /// The caller went away.
    Cancelled = "cancelled",
    /// The call is still running.
    Pending = "pending",
    /// The gateway died during the call.
    Unknown = "unknown",
});

/// One whole event: its intent and its outcome.
#[derive(Debug, Serialize, ToSchema)]
pub struct AuditRecord {
    pub id: Uuid,
    pub time: DateTime<Utc>,
    pub kind: AuditKind,
    /// What was attempted, such as `tools/call`, `server.update` or `authenticate`.
    pub action: String,
    /// As a role's `members` writes it. Absent for a failed sign-in.
    pub principal: Option<String>,
    /// The person's, as their issuer gave them.
    pub name: Option<String>,
    pub email: Option<String>,
    pub groups: Vec<String>,
    /// The OAuth client, or `key:ID` for an API key.
    pub client: Option<String>,
    /// The address that the request came from.
    pub source: Option<String>,
    pub door: Door,
    pub server: Option<String>,
    /// As its backend names it; for a tool that does not exist, as the caller did.
    pub tool: Option<String>,
    /// The SHA-256 of the tool's definition at the time.
    pub definition_hash: Option<String>,
    /// The rule that decided, as `ROLE#NUMBER EFFECT PATTERN`.
    pub rule: Option<String>,
    /// As sent, with long values cut if they were too large. If not sound JSON, their text as a string.
    #[schema(value_type = Option<Value>)]
    pub arguments: Option<Box<RawValue>>,
    pub arguments_bytes: Option<i64>,
    pub outcome: Outcome,
    /// The true cause of a refusal or a failure, which the caller may not have been told.
    pub reason: Option<String>,
    pub duration_ms: Option<f64>,
    pub result_bytes: Option<i64>,
    pub trace_id: Option<String>,
    /// For an admin change its `name`, `before` and `after`; for failed sign-ins their `count`.
    #[schema(value_type = Option<Object>)]
    pub detail: Option<Box<RawValue>>,
}
