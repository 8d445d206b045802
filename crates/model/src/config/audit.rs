use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::{checked_string, keywords};
use crate::{Hex, Interval, Mistake, ParseError, Secret, WebUrl, clip};

const TRACE_ID: &str = "{trace_id}";
const DEFAULT_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(300);
/// So that `90m` for `90M` does not empty the trail.
const SHORTEST_RETENTION: Duration = Duration::from_secs(86_400);

/// These settings say what the audit trail records, how long it keeps records and where it sends them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    /// In `strict` mode a call is forwarded only after its record is committed. In `buffered` mode a call is forwarded as soon as
    /// its record is queued, so a crash can lose records. The default is `strict`.
    pub mode: AuditMode,
    /// The values of these arguments are never recorded, in addition to values that look like secrets.
    #[serde(deserialize_with = "crate::or_empty")]
    pub redact: Vec<Field>,
    /// Records are kept for this long, which is at least a day. The default is for ever.
    pub retention: Option<Interval>,
    /// The arguments and results in records are kept for this long, which is at least a day. The default is as long as the
    /// record.
    pub arguments_retention: Option<Interval>,
    /// The gateway logs a signed checkpoint at this interval, even if nothing has happened. The default is `5m`.
    pub checkpoint_interval: Option<Interval>,
    #[serde(deserialize_with = "crate::or_empty")]
    pub sink: Sink,
    /// The console links from a record to its trace at this address.
    pub trace_url: Option<TraceUrl>,
}

keywords!(
    #[derive(Default)]
    AuditMode {
        /// A call is forwarded only once its record is committed.
        #[default]
        Strict = "strict",
        /// A call is forwarded once its record is queued, so a crash can lose records.
        Buffered = "buffered",
    }
);

/// The gateway pushes records and checkpoints to this collector, such as a SIEM.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sink {
    /// The collector takes records at this URL.
    pub url: Option<WebUrl>,
    /// Records are sent as JSON Lines (`jsonl`), or for Splunk's HTTP Event Collector (`splunk`). The default is `jsonl`.
    pub format: SinkFormat,
    /// The gateway sends this as a bearer token or, in the `splunk` format, as Splunk's token.
    pub token: Option<Secret>,
}

keywords!(
    #[derive(Default)]
    SinkFormat {
        #[default]
        JsonLines = "jsonl",
        /// Splunk's HTTP Event Collector.
        Splunk = "splunk",
    }
);

/// These settings say what the audit trail keeps of this server's calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerAudit {
    /// Arguments are recorded as text (`plain`), or only as a keyed digest (`digest`). The default is `plain`.
    pub arguments: Recorded,
    /// If this is true, results are recorded too. The default is `false`.
    pub results: bool,
    /// The values of these arguments are never recorded, in addition to those in the operator's `audit.redact`.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub redact: Vec<Field>,
}

keywords!(
    #[derive(Default)]
    Recorded {
        #[default]
        Plain = "plain",
        /// Only a keyed digest.
        Digest = "digest",
    }
);

checked_string!(
    /// A key at any depth, such as `ssn`, or the end of a path, such as `patient.name`. Case, `_` and `-` don't count.
    #[schema(value_type = String, examples("patient.name"))]
    Field,
    |text: &str| match text.split('.').any(|key| key.trim().is_empty() || key.contains(['*', '/', '[', ',']) || key == "$") {
        true => Err(ParseError::malformed(clip(text, 80), "a field", "write a key such as ssn, or a path such as patient.name")),
        false => Ok(()),
    }
);

checked_string!(
    /// A trace viewer's address, with `{trace_id}` in it.
    #[schema(value_type = String, examples("https://jaeger.example.com/trace/{trace_id}"))]
    TraceUrl,
    |text: &str| match (text.starts_with("https://") || text.starts_with("http://")) && text.contains(TRACE_ID) {
        true => Ok(()),
        false => Err(ParseError::unexpected(clip(text, 120), "an http or https URL with {trace_id} in it")),
    }
);

impl TraceUrl {
    pub fn of(&self, trace_id: Hex<16>) -> String {
        self.0.replace(TRACE_ID, &trace_id.to_string())
    }
}

impl AuditSettings {
    pub fn checkpoint_interval(&self) -> Duration {
        self.checkpoint_interval.as_ref().map_or(DEFAULT_CHECKPOINT_INTERVAL, Interval::duration)
    }

    pub fn check(&self) -> Result<(), Mistake> {
        for (pointer, kept) in
            [("/retention", &self.retention), ("/arguments_retention", &self.arguments_retention)]
        {
            if kept.as_ref().is_some_and(|kept| kept.duration() < SHORTEST_RETENTION) {
                return Err(Mistake::at(
                    pointer,
                    "it must be at least a day, such as 90d; `m` means minutes",
                ));
            }
        }
        match &self.sink {
            Sink { url: None, token: Some(_), .. } => Err(Mistake::at("/sink/token", "a sink needs a `url`")),
            Sink { format: SinkFormat::Splunk, token: None, .. } => {
                Err(Mistake::at("/sink/format", "Splunk needs a `url` and a `token`"))
            }
            _ => Ok(()),
        }
    }
}
