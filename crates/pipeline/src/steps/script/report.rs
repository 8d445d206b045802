//! How a script ended, as a tool's result.

use std::time::Duration;

use backend::{LOG_META, SCRIPT_META, ScriptEnding};
use definitions::{InputSchema, Mismatch};
use model::{CallError, ErrorKind, ScriptSettings, abridge, clip};
use protocol::ToolResult;
use protocol::json::{ObjectWriter, RawObject};
use scripting::{Bound, Failure, Thrown};
use serde_json::json;
use uuid::Uuid;

use super::ledger::Ledger;

const MAX_MESSAGE_BYTES: usize = 32 * 1024;

pub(super) struct Ending<'a> {
    pub record: Uuid,
    /// To quote the line of an error from.
    pub code: Option<&'a str>,
    /// With one, its value is structured content too.
    pub output_schema: Option<&'a str>,
    pub settings: &'a ScriptSettings,
    pub timeout: Duration,
    pub ledger: &'a Ledger,
    pub log: String,
}

impl Ending<'_> {
    pub fn reply(mut self, outcome: Result<String, Failure>) -> ScriptEnding {
        let mut about = json!({"record": self.record, "calls": self.ledger.count()});
        let failure = match outcome.and_then(|value| self.checked(value)) {
            Ok(value) => {
                // As after `main().catch(console.error)`, which must not pass for a success.
                if value == "null" && self.ledger.has_failure() {
                    self.log += &format!(
                        "[A call failed, and the script returned nothing.] {}\n",
                        self.ledger.account()
                    );
                }
                let mut result = ObjectWriter::new();
                result.raw("content", &format!("[{}]", ToolResult::text_block(&value)));
                if self.output_schema.is_some() {
                    result.raw("structuredContent", &value);
                }
                let result = result.raw("_meta", &json!({SCRIPT_META: about}).to_string()).finish();
                let result = ToolResult::new(&RawObject::parse(&result).unwrap_or_default());
                return ScriptEnding { result: self.with_log(result), failure: None };
            }
            Err(failure) => failure,
        };
        (about["cause"], about["line"]) =
            (json!(failure.cause()), json!(failure.thrown().and_then(|thrown| thrown.line)));
        about["acted"] = self.ledger.acted();
        let mut meta = json!({SCRIPT_META: about});
        let of_kind = |kind| Some(CallError::new(kind, String::new(), "").facts());
        let facts = match &failure {
            Failure::Threw(thrown) => thrown.call.and_then(|id| self.ledger.refusal(id)),
            Failure::Malformed(_) => of_kind(ErrorKind::InvalidArguments),
            Failure::Exceeded(Bound::Cpu | Bound::Time) => of_kind(ErrorKind::Timeout),
            Failure::Exceeded(_) | Failure::Crashed => None,
        };
        facts.into_iter().for_each(|facts| meta["toolgate/error"] = json!(facts));
        let text = format!("{}\n{}", self.explain(&failure), self.ledger.account());
        let result = self.with_log(ToolResult::error(&text, Some(&meta.to_string())));
        ScriptEnding { result, failure: Some(failure.reason()) }
    }

    /// Clients refuse a result that does not fit its tool's schema, and would then not tell what had been done.
    fn checked(&self, value: String) -> Result<String, Failure> {
        let Some(Ok(schema)) = self.output_schema.map(InputSchema::compile) else { return Ok(value) };
        let Ok(parsed) = serde_json::from_str(&value) else { return Ok(value) };
        let problem = match schema.check(&parsed) {
            Err(fields @ Mismatch::Fields(_)) => fields.to_string(),
            Err(Mismatch::TooLargeToExplain) => "it is too large or deep to say where".into(),
            Ok(()) | Err(Mismatch::TooCostly | Mismatch::Lookalike { .. }) => return Ok(value),
        };
        let message = format!("its value does not fit the tool's `output_schema`: {problem}");
        Err(Failure::Threw(Thrown { message, line: None, call: None }))
    }

    fn with_log(&self, mut result: ToolResult) -> ToolResult {
        let log = self.log.clone() + &self.ledger.notes();
        if !log.is_empty() {
            result.add_notice(LOG_META, &format!("Log:\n{}", log.trim_end()));
        }
        result
    }

    fn explain(&self, failure: &Failure) -> String {
        let Self { settings, .. } = self;
        let why = match failure {
            Failure::Malformed(thrown) | Failure::Threw(thrown) => {
                let message = clip(&thrown.message, MAX_MESSAGE_BYTES);
                let Some(line) = thrown.line else { return format!("The script failed: {message}") };
                let source = self.code.and_then(|code| code.lines().nth(line.checked_sub(1)?));
                let source = source.map(|text| format!("\n{line} | {}", abridge(text.trim(), 200, "…")));
                return format!("The script failed at line {line}: {message}{}", source.unwrap_or_default());
            }
            Failure::Exceeded(Bound::Cpu) => {
                format!(
                    "it used more than {:?} of CPU time (`scripts.cpu`). Look for an endless loop",
                    settings.cpu()
                )
            }
            Failure::Exceeded(Bound::Time) => {
                let seconds = (self.timeout.as_secs_f64() * 10.0).round() / 10.0;
                format!(
                    "it did not end within its timeout of {seconds}s. Make calls in parallel, or do less at once"
                )
            }
            Failure::Exceeded(Bound::Memory) => format!(
                "it needed more than {} MiB of memory (`scripts.memory`). Keep less of each result",
                settings.memory_bytes() >> 20
            ),
            Failure::Exceeded(Bound::Share) => {
                "the gateway's memory for scripts ran short, and yours had the most of it. Keep less, or run fewer at once"
                    .into()
            }
            Failure::Exceeded(Bound::Calls) => {
                format!("it asked for more than {} calls (`scripts.calls`). Split the job", settings.calls)
            }
            Failure::Exceeded(Bound::Output) => format!(
                "its value is over the limit of {} bytes (`scripts.output_bytes`). Return less",
                settings.output_bytes
            ),
            Failure::Crashed => "its engine crashed. Look for code or data that is nested very deeply".into(),
        };
        format!("The script was stopped: {why}.")
    }
}
