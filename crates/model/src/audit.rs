//! The records of the audit trail, and the filter that finds them.

pub(crate) mod filter;
pub(crate) mod finding;

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::checked::keywords;
use crate::{Finding, Hex};

keywords!(AuditKind { Call = "call", Admin = "admin", Auth = "auth" });

keywords!(
    /// The way by which a request came in.
    Door {
        Mcp = "mcp",
        Rest = "rest",
        Admin = "admin",
        Oauth = "oauth",
        Console = "console",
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

impl Outcome {
    pub fn is_error(self) -> bool {
        matches!(self, Self::ToolError | Self::Failed)
    }

    /// A held call is none, since it may yet run.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Denied | Self::Invalid | Self::Limited)
    }

    /// Whether the gateway refused or held it.
    pub fn is_stopped(self) -> bool {
        self.is_refusal() || self == Self::Held
    }
}

/// One whole event: its intent and its outcome.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditRecord {
    pub id: Uuid,
    pub time: DateTime<Utc>,
    pub kind: AuditKind,
    /// What was attempted, such as `tools/call`, `server.update` or `authenticate`.
    pub action: String,
    /// As a role's `members` writes it. For a failed sign-in, only if the credential was genuine.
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
    #[schema(value_type = Option<String>)]
    pub definition_hash: Option<Hex<32>>,
    /// The rule that decided, as `ROLE#NUMBER EFFECT PATTERN`.
    pub rule: Option<String>,
    /// Who approved the call.
    pub approvers: Vec<String>,
    /// As forwarded, with secrets redacted and long values cut. Null beside a digest if they were erased or, as
    /// `tampering` then says, deleted.
    #[schema(value_type = Option<Value>)]
    pub arguments: Option<Box<RawValue>>,
    pub arguments_bytes: Option<i64>,
    /// The SHA-256 of the salt and `arguments`. The chain covers this in their place.
    #[schema(value_type = Option<String>)]
    pub arguments_digest: Option<Hex<32>>,
    #[schema(value_type = Option<String>)]
    pub arguments_salt: Option<Hex<16>>,
    pub outcome: Outcome,
    /// The true cause of a refusal or a failure, which the caller may not have been told.
    pub reason: Option<String>,
    /// Only for a reason that may quote the arguments, and is erased with them: the SHA-256 of the salt and `reason`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub reason_digest: Option<Hex<32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub reason_salt: Option<Hex<16>>,
    pub duration_ms: Option<f64>,
    pub result_bytes: Option<i64>,
    /// The SHA-256 of the whole result.
    #[schema(value_type = Option<String>)]
    pub result_digest: Option<Hex<32>>,
    /// Only if its server records results. This and the next two are as for the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub result_copy_digest: Option<Hex<32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub result_salt: Option<Hex<16>>,
    #[schema(value_type = Option<String>)]
    pub trace_id: Option<Hex<16>>,
    /// Only for a call that a script made: the id of the script's record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Uuid>,
    /// Only if a guard found something.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Only if something in shadow mode would have acted: each such rule as `ROLE#NUMBER EFFECT PATTERN`, and each such guard as
    /// `guard:NAME ACTION`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadow: Vec<String>,
    /// For an admin change its `name`, `before` and `after`; for a record that counts events, such as failed
    /// sign-ins or a flood of refusals, their `count` and the times of the `first` and the `last`.
    #[schema(value_type = Option<Object>)]
    pub detail: Option<Box<RawValue>>,
    /// Its place in the chain. Only where records come in that order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<i64>,
    /// What the chain holds for it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub digest: Option<Hex<32>>,
    /// The fields whose stored value no gateway could have written. Each is empty or has a stand-in, except that what
    /// should be JSON is given as a string.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// Only if the record is not as it was written: what is wrong with it. Ask for it by `id` to have all of it
    /// compared with the signed chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tampering: Option<String>,
}

impl AuditRecord {
    /// With nothing but what its id tells.
    pub fn blank(id: Uuid) -> Self {
        Self {
            id,
            time: Self::time_of(id),
            kind: AuditKind::Call,
            action: String::new(),
            principal: None,
            name: None,
            email: None,
            groups: Vec::new(),
            client: None,
            source: None,
            door: Door::Host,
            server: None,
            tool: None,
            definition_hash: None,
            rule: None,
            approvers: Vec::new(),
            arguments: None,
            arguments_bytes: None,
            arguments_digest: None,
            arguments_salt: None,
            outcome: Outcome::Unknown,
            reason: None,
            reason_digest: None,
            reason_salt: None,
            duration_ms: None,
            result_bytes: None,
            result_digest: None,
            result: None,
            result_copy_digest: None,
            result_salt: None,
            trace_id: None,
            parent: None,
            findings: Vec::new(),
            shadow: Vec::new(),
            detail: None,
            sequence: None,
            digest: None,
            unreadable: Vec::new(),
            tampering: None,
        }
    }

    pub fn can_read(&self, field: &str) -> bool {
        !self.unreadable.iter().any(|unreadable| unreadable == field)
    }
    /// An id is a UUIDv7, which starts with the event's time in whole milliseconds.
    pub fn time_of(id: Uuid) -> DateTime<Utc> {
        DateTime::from_timestamp_millis((id.as_u128() >> 80) as i64).unwrap_or_default()
    }

    /// The lowest id that an event at or after `time` can have.
    pub fn first_id_at(time: DateTime<Utc>) -> Uuid {
        let rounded_up =
            time.timestamp_millis() + i64::from(!time.timestamp_subsec_nanos().is_multiple_of(1_000_000));
        Uuid::from_u128((rounded_up.clamp(0, (1 << 48) - 1) as u128) << 80)
    }

    /// Whether an approver approved or refused a call here. What they wrote may quote its arguments.
    pub fn is_decision(&self) -> bool {
        self.kind == AuditKind::Admin && matches!(&*self.action, "approval.approve" | "approval.refuse")
    }

    /// Whether an erasure would remove anything from it.
    pub fn has_contents(&self) -> bool {
        self.arguments.is_some() || self.result.is_some() || self.reason_salt.is_some()
    }

    /// A decision shows its reason in `detail` too, where it is neither stored nor hashed, so that it can be erased.
    pub fn with_reason_in_detail(mut self) -> Self {
        let whole = self.repeated_reason().and_then(|end| {
            RawValue::from_string(self.detail.as_ref()?.get().strip_suffix('}')?.to_owned() + &end).ok()
        });
        self.detail = whole.or(self.detail);
        self
    }

    /// The text of `detail` without what [`Self::with_reason_in_detail`] adds.
    pub fn lasting_detail(&self) -> Option<Cow<'_, str>> {
        let detail = self.detail.as_ref()?.get();
        let start = self.repeated_reason().and_then(|end| detail.strip_suffix(&end));
        Some(start.map_or(detail.into(), |start| format!("{start}}}").into()))
    }

    fn repeated_reason(&self) -> Option<String> {
        let reason = self.reason.as_deref().filter(|_| self.reason_digest.is_some() && self.is_decision())?;
        Some(format!(r#","reason":{}}}"#, serde_json::Value::from(reason)))
    }

    pub fn duration_us(&self) -> Option<i64> {
        self.duration_ms.map(|millis| (millis * 1000.0).round() as i64)
    }
}
