use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::IntoParams;
use uuid::Uuid;

use crate::checked::keywords;
use crate::{AuditKind, Door, Hex, Interval, Outcome, ParseError, When, clip};

// A mistyped filter is refused: ignoring it would answer a different question.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// At or after this: a time (in UTC unless it has a zone), a date, or so long ago, such as 24h
    pub since: Option<When>,
    /// Before this. A date means its start in UTC
    pub until: Option<When>,
    /// Such as user:corp/00u1ab or service:ci-bot, or a person's email address or name in either case
    pub principal: Option<String>,
    /// The server's name
    pub server: Option<String>,
    /// As its backend names it, or as SERVER/TOOL
    pub tool: Option<String>,
    /// ok, tool_error, denied, invalid, held, limited, failed, cancelled, pending or unknown; or error or refused, for all that count as such
    #[param(value_type = Option<String>)]
    pub outcome: Option<Outcomes>,
    /// call, admin or auth
    pub kind: Option<AuditKind>,
    /// Text in the arguments, in either case
    pub text: Option<String>,
    /// Arguments in JSON, or their sha256:HEX, to find where they were cut or only their digest is kept
    pub digest_of: Option<String>,
    /// Such as role.update, or role.* for all that start so
    pub action: Option<String>,
    /// The record's id. The record is also compared with the signed chain
    #[serde(default, deserialize_with = "record_id")]
    pub id: Option<Uuid>,
    /// The person's name, in either case
    pub name: Option<String>,
    /// The person's email address, in either case
    pub email: Option<String>,
    /// Such as group:corp/eng
    pub group: Option<String>,
    /// An OAuth client's id, or key:ID
    pub client: Option<String>,
    /// The caller's address
    pub source: Option<String>,
    /// mcp, rest, admin, oauth, console or host
    pub door: Option<Door>,
    /// The deciding rule, or its start and *, such as developer#*
    pub rule: Option<String>,
    /// A principal who approved the call
    pub approver: Option<String>,
    /// Of the tool's definition
    #[param(value_type = Option<String>)]
    pub definition_hash: Option<Hex<32>>,
    /// The call's trace
    #[param(value_type = Option<String>)]
    pub trace_id: Option<Hex<16>>,
    /// The id of a script's record, to find the calls that it made
    #[serde(default, deserialize_with = "record_id")]
    pub parent: Option<Uuid>,
    /// The name of a guard that found something, or * for any
    pub guard: Option<String>,
    /// The kind of thing that a guard found, such as credit_card
    pub finding: Option<String>,
    /// What would have acted but for shadow mode, such as developer#2 or guard:cards, or * for any
    pub shadow: Option<String>,
    /// The SHA-256 of the result
    #[param(value_type = Option<String>)]
    pub result_digest: Option<Hex<32>>,
    /// Text in the reason
    pub reason: Option<String>,
    /// Text in the detail
    pub detail: Option<String>,
    /// At least this long, such as 2s
    pub min_duration: Option<Interval>,
    /// With a result of at least so many bytes
    pub min_result_bytes: Option<i64>,
}

/// One outcome, or all of those that statistics count together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Outcomes {
    One(Outcome),
    Errors,
    Refusals,
}

impl Outcomes {
    pub fn each() -> impl Iterator<Item = Self> {
        Outcome::EACH.iter().copied().map(Self::One).chain([Self::Errors, Self::Refusals])
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::One(outcome) => outcome.as_str(),
            Self::Errors => "error",
            Self::Refusals => "refused",
        }
    }
}

impl From<Outcomes> for &'static str {
    fn from(outcomes: Outcomes) -> Self {
        outcomes.as_str()
    }
}

impl TryFrom<String> for Outcomes {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        Self::each().find(|one| one.as_str() == text).ok_or_else(|| {
            let words = Vec::from_iter(Self::each().map(Self::as_str)).join(", ");
            ParseError::malformed(clip(&text, 80), "an outcome", format!("write one of {words}"))
        })
    }
}

fn record_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Uuid>, D::Error> {
    let parse = |text: String| {
        let advice = "copy all 36 characters, such as 01a2c19c-98e7-700d-a66f-ebb9652676e2";
        let malformed = |_| ParseError::malformed(clip(&text, 80), "a record's id", advice);
        text.parse::<Uuid>().map_err(malformed).map_err(D::Error::custom)
    };
    Option::deserialize(deserializer)?.map(parse).transpose()
}

keywords!(GroupBy {
    Principal = "principal",
    Server = "server",
    Tool = "tool",
    Outcome = "outcome",
    Time = "time",
});

impl AuditFilter {
    pub fn is_only_by_time(&self) -> bool {
        *self == Self { since: self.since, until: self.until, ..Self::default() }
    }

    /// Admin records of this action.
    pub fn of_action(action: &str) -> Self {
        Self { kind: Some(AuditKind::Admin), action: Some(action.into()), ..Self::default() }
    }
}
