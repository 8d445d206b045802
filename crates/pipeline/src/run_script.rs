//! `run_script`: a caller's own code, which has a record but no server.

use std::sync::Arc;

use catalog::Snapshot;
use model::{CallError, ErrorKind};
use protocol::json::RawObject;
use protocol::{Arguments, ToolResult};

use crate::pipeline::Pipeline;
use crate::refusal::locked;
use crate::request::Request;
use crate::steps::answer::Answer;
use crate::steps::record;
use crate::steps::script::{self, CodePrivacy, Job};

pub const RUN_SCRIPT: &str = "run_script";

/// The arguments of `run_script`.
struct Submitted {
    code: String,
    /// JSON text.
    args: Option<String>,
}

/// Runs the code in the request's arguments. Only an MCP client's result meets the budget.
pub async fn run_script(pipeline: &Arc<Pipeline>, request: &Request<'_>) -> Result<ToolResult, CallError> {
    let mut tally = pipeline.recorder.count(request, None);
    let outcome = record_and_run(pipeline, request).await;
    tally.outcome =
        outcome.as_ref().map_or_else(|error| error.kind.outcome(), |(answer, _)| answer.outcome());
    let (answer, job) = outcome?;
    let result = answer.into_tool_result()?;
    Ok(match request.mcp {
        Some(_) => pipeline.results.computed_within_budget(result, job.origin(), request).await,
        None => result,
    })
}

async fn record_and_run(
    pipeline: &Arc<Pipeline>,
    request: &Request<'_>,
) -> Result<(Answer, Arc<Job>), CallError> {
    let (snapshot, submitted) =
        (pipeline.snapshots.load_full(), Submitted::read(request.arguments.as_deref()));
    let code = submitted.as_ref().map_or("", |submitted| &submitted.code);
    let privacy = CodePrivacy::of(&snapshot, &request.caller.principal.id, code);
    let mut draft = pipeline.recorder.draft(request.method.as_str(), &snapshot, request, None);
    draft.event.tool(request.item(), None).known(true, true);
    if let Ok(Submitted { code, args }) = &submitted {
        let json = privacy.recorded(code, args.as_deref(), pipeline.recorder.audit.settings());
        draft.as_private_as(privacy.of_record());
        draft.code(json);
    }
    let admission = admit(pipeline, &snapshot, request).and_then(|timeout| Ok((timeout, submitted?)));
    let (timeout, Submitted { code, args }) = match draft.decided(admission.map_err(Into::into)) {
        Ok(admitted) => admitted,
        Err(refusal) => return Err(draft.refuse(refusal).await),
    };
    let receipt = draft.commit(timeout).await?;
    // It may run for minutes, and each of its calls takes the latest.
    drop(snapshot);
    let job = Arc::new(Job::new(pipeline.for_scripts(), request, code, args.unwrap_or_else(|| "{}".into())));
    let running = job.clone().run(receipt.id(), request.trace.clone(), timeout);
    let ending = pipeline.forwarder.cut_off.run_until_cancelled(running).await.unwrap_or_else(|| {
        let why = "The gateway was stopped, so the script was cut off.";
        Err(job.cut_off(CallError::new(ErrorKind::Unavailable, why.into(), "the gateway was stopped")))
    });
    let note = ending.as_ref().ok().and_then(|ending| ending.failure).map(Into::into);
    Ok((record::finish(receipt, ending.map(|ending| Answer::Tool(ending.result)), note)?, job))
}

/// Gives the time that the script may take.
fn admit(
    pipeline: &Pipeline,
    snapshot: &Snapshot,
    request: &Request<'_>,
) -> Result<std::time::Duration, CallError> {
    let (configuration, principal) = (&snapshot.configuration, &request.caller.principal);
    let refusal = |why: &str, reason: &str| {
        Err(CallError::new(
            ErrorKind::Denied,
            format!("{why}, so the script did not run. Retrying will not help."),
            reason,
        ))
    };
    let engines = pipeline.engines.as_ref().ok_or_else(script::turned_off)?;
    if configuration.endpoints.get(&request.scope).is_none_or(|endpoint| endpoint.scripts == Some(false)) {
        return refusal("This endpoint takes no scripts", "the endpoint has `scripts: false`");
    }
    if let Some(lock) = configuration.inputs.locks.on_caller(principal) {
        return refusal(&locked(lock), &lock.to_string());
    }
    if !configuration.gate(principal, &request.scope).access.has_a_role() {
        return refusal("You have no role here", "the caller has no role");
    }
    Ok(engines.settings().timeout())
}

impl Submitted {
    fn read(json: Option<&str>) -> Result<Self, CallError> {
        let arguments = Arguments::parse(json).map_err(CallError::invalid_arguments)?;
        let members = RawObject::parse(arguments.text()).map_err(CallError::invalid_arguments)?;
        if let Some((key, _)) = members.iter().find(|(key, _)| !["code", "args"].contains(key)) {
            let key = model::clip(key, 100);
            return Err(CallError::invalid_arguments(format!("`{key}` is neither `code` nor `args`")));
        }
        let code = members.string("code");
        let code =
            code.ok_or_else(|| CallError::invalid_arguments("`code` must be the script, as a string"))?;
        model::check_code(&code).map_err(CallError::invalid_arguments)?;
        match members.get("args").filter(|json| *json != "null") {
            Some(json) if !json.starts_with('{') => {
                Err(CallError::invalid_arguments("`args` must be an object"))
            }
            args => Ok(Self { code: code.into(), args: args.map(Into::into) }),
        }
    }
}
