//! Inspecting what a backend answers, before its caller or the record gets any of it.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use backend::Reply;
use guards::{Objection, Part};
use model::{CallError, ErrorKind};
use protocol::json::RawObject;
use protocol::{Method, ToolResult};
use serde_json::{Value, json};

use super::{Masked, blocked, fit, in_words};
use crate::steps::admitted::Admitted;
use crate::steps::approval::HeldResult;

/// The key in a result's `_meta` of the notice that says what guards did to the call.
pub(crate) const GUARD_META: &str = "toolgate/guards";
/// The key that says why the result has placeholders.
const MASKED_META: &str = "toolgate/masked";

pub(crate) enum Inspected {
    /// With the reason for its record, if the gateway has made it an error.
    Passed(Result<Reply, CallError>, Option<&'static str>),
    Held(HeldResult, Vec<Objection>),
}

impl Masked {
    pub async fn inspect_reply(&self, admitted: &Admitted<'_>, reply: Result<Reply, CallError>) -> Inspected {
        let (watch, refused) = (&self.watch, |error| Inspected::Passed(Err(error), None));
        let has_run = match &reply {
            Ok(Reply::ToolError(report, _)) => !report.did_not_run(),
            Ok(_) => true,
            Err(error) => !error.was_not_sent,
        };
        let Some((part, json)) = content_of(&reply) else {
            return Inspected::Passed(self.passed(reply), None);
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
            let masks = verdict.masked.is_some().then(|| in_words(&verdict.masks));
            let json = verdict.masked.unwrap_or_else(|| json.into_owned());
            return Inspected::Held(HeldResult { json, masks, labels: watch.sources(true) }, verdict.holds);
        }
        let Some(masked) = verdict.masked else { return Inspected::Passed(self.passed(reply), None) };
        let is_misfit = fit::is_lost(admitted, Some(&json), &masked).await;
        self.passed_masked(reply, masked, &in_words(&verdict.masks), is_misfit)
    }

    /// A result that an approver has released.
    pub async fn release(&self, admitted: &Admitted<'_>, held: &HeldResult) -> Inspected {
        let (watch, refused) =
            (&self.watch, |error: CallError| Inspected::Passed(Err(error.not_sent()), None));
        let verdict = watch.screen.inspect_released(&held.json).await;
        if let Some(objection) = &verdict.block {
            return refused(blocked(objection, "the approved result", "The tool did not run again."));
        }
        if let Err(error) = watch.store(&held.labels | &watch.sources(true)).await {
            let what = "The approved result can't be added to your history now";
            return refused(CallError::unavailable(what, error.to_string()));
        }
        let reply = Ok(match admitted.request.method {
            Method::CallTool => Reply::Tool(tool_result(&held.json)),
            _ => Reply::Complete(held.json.clone()),
        });
        let newer = verdict.masked.is_some().then(|| in_words(&verdict.masks));
        let masks = Vec::from_iter(held.masks.iter().cloned().chain(newer)).join(", and ");
        if masks.is_empty() {
            return Inspected::Passed(self.passed(reply), None);
        }
        let masked = verdict.masked.unwrap_or_else(|| held.json.clone());
        let is_misfit = fit::is_lost(admitted, None, &masked).await;
        self.passed_masked(reply, masked, &masks, is_misfit)
    }

    fn passed_masked(
        &self,
        reply: Result<Reply, CallError>,
        masked: String,
        masks: &str,
        is_misfit: bool,
    ) -> Inspected {
        let mut reply = with_content(reply, if is_misfit { fit::as_error(&masked) } else { masked });
        if let Ok(Reply::Tool(result) | Reply::ToolError(_, result)) = &mut reply {
            result.set_meta(MASKED_META, masks);
        }
        Inspected::Passed(self.passed(reply), is_misfit.then_some(fit::REASON))
    }

    /// With a notice of what the guards did, and without what they found in the reason for its record.
    fn passed(&self, mut reply: Result<Reply, CallError>) -> Result<Reply, CallError> {
        if let Err(error) = &mut reply
            && let Some(hidden) = self.watch.screen.hidden_in(&error.reason)
        {
            error.reason = hidden;
        }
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
