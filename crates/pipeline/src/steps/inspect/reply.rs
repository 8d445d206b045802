//! Inspecting what a backend answers, before its caller or the record gets any of it.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use backend::Reply;
use guards::{Objection, Part};
use model::{CallError, ErrorKind};
use protocol::ToolResult;
use protocol::json::RawObject;
use serde_json::{Value, json};

use super::{Masked, Watch, blocked, fit, in_words};
use crate::steps::admitted::Admitted;

/// The key in a result's `_meta` of the notice that says what guards did to the call.
pub(crate) const GUARD_META: &str = "toolgate/guards";
/// The key that says why the result has placeholders.
const MASKED_META: &str = "toolgate/masked";

pub(crate) enum Inspected {
    /// With the reason for its record, if the gateway has made it an error.
    Passed(Result<Reply, CallError>, Option<&'static str>),
    /// The JSON of a result that waits for a person.
    Held(String, Vec<Objection>),
}

impl Masked {
    pub async fn inspect_reply(&self, admitted: &Admitted<'_>, reply: Result<Reply, CallError>) -> Inspected {
        let (watch, refused) = (&self.watch, |error| Inspected::Passed(Err(error), None));
        let has_run = match &reply {
            Ok(Reply::ToolError(report, _)) => !report.did_not_run(),
            Ok(_) => true,
            Err(error) => !error.was_not_sent,
        };
        reply.as_ref().err().inspect(|error| watch.screen.note_values_in(&error.reason));
        let Some((part, json)) = content_of(&reply) else {
            return Inspected::Passed(self.with_notice(reply), None);
        };
        let verdict = watch.screen.inspect(part, &json).await;
        // The window runs from the result, however early a notice stored the labels.
        watch.stored.lock().clear();
        let remembered = watch.remember(has_run && verdict.stop().is_none()).await;
        let outcome = match &reply {
            _ if !has_run => "The tool did not run.",
            Ok(Reply::InputRequired(_) | Reply::Task(_)) => "The tool ran, and has not finished.",
            _ => "The tool ran, so calling it again repeats its effects.",
        };
        let withheld = |error: CallError| refused(CallError { was_not_sent: !has_run, ..error });
        let may_wait =
            has_run && matches!(reply, Ok(Reply::Tool(_) | Reply::ToolError(..) | Reply::Complete(_)));
        if let Some(objection) = verdict.stop().filter(|_| verdict.block.is_some() || !may_wait) {
            return withheld(blocked(objection, &format!("the {}", part.as_str()), outcome));
        }
        if let Err(error) = remembered {
            let message = format!(
                "The {} is withheld, since it can't be added to your history now. {outcome}",
                part.as_str()
            );
            return withheld(CallError::new(ErrorKind::Unavailable, message, error.to_string()));
        }
        if !verdict.holds.is_empty() {
            return Inspected::Held(verdict.masked.unwrap_or_else(|| json.into_owned()), verdict.holds);
        }
        let Some(masked) = verdict.masked else { return Inspected::Passed(self.with_notice(reply), None) };
        let is_misfit = fit::is_lost(admitted, &json, &masked).await;
        let mut reply = with_content(reply, if is_misfit { fit::as_error(&masked) } else { masked });
        if let Ok(Reply::Tool(result) | Reply::ToolError(_, result)) = &mut reply {
            result.set_meta(MASKED_META, &in_words(&verdict.masks));
        }
        Inspected::Passed(self.with_notice(reply), is_misfit.then_some(fit::REASON))
    }

    fn with_notice(&self, mut reply: Result<Reply, CallError>) -> Result<Reply, CallError> {
        let withheld = Some(self.watch.withheld.load(Ordering::Relaxed)).filter(|count| *count > 0);
        let withheld = withheld.map(|count| {
            format!(
                "Messages between you and the server that the gateway withheld during this call: {count}."
            )
        });
        let notice = Vec::from_iter(self.remark().into_iter().chain(withheld)).join(" ");
        match &mut reply {
            _ if notice.is_empty() => {}
            Ok(Reply::Tool(result) | Reply::ToolError(_, result)) => result.add_notice(GUARD_META, &notice),
            Err(error) if error.remedy.is_none() => error.message = format!("{} {notice}", error.message),
            _ => {}
        }
        reply
    }
}

impl Watch {
    /// A result that an approver has released. Guards have seen it already.
    pub async fn release(&self, json: &str, is_of_tool: bool) -> Result<Reply, CallError> {
        let what = "The approved result can't be added to your history now";
        self.remember(true).await.map_err(|error| CallError::unavailable(what, error.to_string()))?;
        Ok(if is_of_tool { Reply::Tool(tool_result(json)) } else { Reply::Complete(json.into()) })
    }
}

/// `None` if nothing in it is the backend's.
fn content_of(reply: &Result<Reply, CallError>) -> Option<(Part, Cow<'_, str>)> {
    Some(match reply {
        Ok(Reply::Tool(result) | Reply::ToolError(_, result)) => (Part::Result, result.whole()),
        Ok(Reply::Complete(json) | Reply::Task(json)) => (Part::Result, json.into()),
        Ok(Reply::InputRequired(asking)) => (Part::Question, asking.result.as_str().into()),
        Err(error)
            if matches!(error.kind, ErrorKind::BackendError | ErrorKind::RateLimited)
                || error.protocol.is_some() =>
        {
            let data = error.protocol.as_ref().and_then(|protocol| protocol.data.as_ref());
            (Part::Error, json!({"message": error.message, "data": data}).to_string().into())
        }
        Ok(Reply::Subscribed(_)) | Err(_) => return None,
    })
}

fn with_content(mut reply: Result<Reply, CallError>, masked: String) -> Result<Reply, CallError> {
    match &mut reply {
        Ok(Reply::Tool(result) | Reply::ToolError(_, result)) => *result = tool_result(&masked),
        Ok(Reply::Complete(json) | Reply::Task(json)) => *json = masked,
        Ok(Reply::InputRequired(asking)) => asking.result = masked,
        Ok(Reply::Subscribed(_)) => {}
        Err(error) => {
            let mut members: Value = serde_json::from_str(&masked).unwrap_or_default();
            error.message = members["message"].as_str().unwrap_or_default().into();
            if let Some(protocol) = &mut error.protocol {
                protocol.data = Some(members["data"].take()).filter(|data| !data.is_null());
            }
        }
    }
    reply
}

fn tool_result(json: &str) -> ToolResult {
    ToolResult::new(&RawObject::parse(json).unwrap_or_default())
}
