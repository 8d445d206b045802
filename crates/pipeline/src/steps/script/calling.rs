//! One call of a script, and what the script gets for it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use admission::{Runner, Ticket, cpu};
use backend::{RESET_META, SCRIPT_META};
use catalog::Scope;
use model::{CallError, ErrorFacts, ErrorKind, RECORD_META, abridge, clip};
use parking_lot::Mutex;
use protocol::Era;
use protocol::json::{ObjectWriter, on_one_line, quote};
use scripting::{Call, Reply};
use serde::de::IgnoredAny;
use serde_json::Number;
use serde_json::json;
use sessions::Client;
use telemetry::TraceContext;

use super::Job;
use super::ledger::{Called, State};
use crate::request::{Parent, Request, Via};
use crate::steps::answer::Answer;
use crate::steps::budget::{Part, Parts};
use crate::steps::inspect::GUARD_META;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const MAX_MESSAGE_BYTES: usize = 6000;

/// Tells a client how many calls its script has made.
pub(super) struct Progress {
    client: Client,
    /// JSON text.
    token: String,
    /// How many have ended, and when that was last told.
    state: Mutex<(u32, Option<Instant>)>,
}

/// It has its own ticket, so that its memory and its work count for its caller as a direct call's do.
pub(super) async fn call(
    job: Arc<Job>,
    parent: Parent,
    trace: TraceContext,
    call: Call,
    ticket: Ticket,
) -> Reply {
    // A script names a tool as `/mcp` does, wherever it runs.
    let name = match (&job.template.scope, call.tool.split_once("__")) {
        (Scope::Server(server), Some((named, own))) if named == server.as_str() => own,
        _ => call.tool.as_str(),
    };
    let request = Request {
        name: name.into(),
        arguments: Some(call.arguments.get().into()),
        parent: Some(parent),
        trace,
        ..job.template.clone()
    };
    let (mut runner, mut work) = (Runner::new(ticket.clone()), pin!(forward(&job, &request, &call)));
    let outcome = poll_fn(|context| runner.poll(work.as_mut(), context)).await;
    if let Some(progress) = &job.progress {
        progress.count(&call.tool).await;
    }
    outcome
}

async fn forward(job: &Job, request: &Request<'_>, call: &Call) -> Result<String, String> {
    let (called, is_script) = {
        let snapshot = job.path.snapshots.load();
        let found = snapshot.tool(&request.caller.principal.id, &request.scope, &request.name);
        let is_script = found.is_some_and(|(catalog, _)| {
            catalog.server.definition().is_some_and(|server| server.script.is_some())
        });
        (Called::new(call, found), is_script)
    };
    job.ledger.begin(call.id, called);
    let answer = (job.path.call)(request).await;
    let has_run = !matches!(answer, Ok(Answer::NotRun(_)));
    let result = match answer.and_then(Answer::into_tool_result) {
        Ok(result) => result,
        Err(error) => {
            let error = with_advice(job, request, error).await;
            let state = if error.was_not_sent { State::NotRun } else { State::InDoubt };
            job.ledger.end(call.id, state, Some(error.facts()));
            return Err(thrown(&error));
        }
    };
    admission::prepare_for_reply(result.size()).await;
    let (is_error, json) = (result.is_error(), result.into_json(Era::Stateless));
    let parts = Parts::of(&json);
    let meta = parts.members.object("_meta").unwrap_or_default();
    // A call that is held within a published script is held for this one too. No backend may say so.
    let facts = meta.get("toolgate/error").filter(|_| is_script);
    let facts: Option<ErrorFacts> = facts.and_then(|json| serde_json::from_str(json).ok());
    let changed_nothing =
        is_script && meta.object(SCRIPT_META).is_ok_and(|script| script.get("acted") == Some("[]"));
    let state = match (has_run && !changed_nothing, is_error) {
        (false, _) => State::NotRun,
        (true, true) => State::Failed,
        (true, false) => State::Done,
    };
    job.ledger.end(call.id, state, facts.clone());
    if call.is_raw {
        return Ok(on_one_line(&json));
    }
    if is_error {
        let mut error = facts.map_or_else(|| json!({"kind": "tool_error"}), |facts| json!(facts));
        let said = parts.get(Part::Text).or(parts.get(Part::Structured)).unwrap_or("it gave no reason");
        error["message"] =
            format!("{} failed: {}", call.tool, abridge(said, MAX_MESSAGE_BYTES, " [cut]")).into();
        error["record"] = json!(meta.string(RECORD_META));
        return Err(error.to_string());
    }
    // The value has no place for it, and it may say that this is one page of several.
    let reset = meta.string(RESET_META);
    reset.as_deref().or(parts.note.as_deref()).inspect(|note| job.ledger.note(&call.tool, note));
    meta.string(GUARD_META).inspect(|note| job.ledger.note(&call.tool, note));
    Ok(value_of(&parts))
}

/// JSON on one line.
fn value_of(parts: &Parts<'_>) -> String {
    match parts.get(Part::Structured) {
        Some(structure) => on_one_line(structure),
        None if !parts.media.is_empty() || parts.other_bytes > 0 => {
            on_one_line(parts.members.get("content").unwrap_or_default())
        }
        None if is_json(parts.text.trim()) => on_one_line(&parts.text),
        None => quote(&parts.text),
    }
}

/// A version such as `1.10`, or a hash such as `1234e56`, would not come back from a number.
fn is_json(text: &str) -> bool {
    let is_integer = || text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    serde_json::from_str::<IgnoredAny>(text).is_ok()
        && text.parse::<Number>().map_or(!text.starts_with(|first: char| first.is_ascii_digit()), |number| {
            is_integer() || number.to_string() == text
        })
}

/// The members of the error that the script gets.
fn thrown(error: &CallError) -> String {
    let mut members = json!(error.facts());
    members["message"] = error.message.as_str().into();
    error.record.iter().for_each(|record| members["record"] = json!(record));
    members.to_string()
}

/// A mistake comes back with what the next try needs. A hidden tool answers as a missing one.
async fn with_advice(job: &Job, request: &Request<'_>, mut error: CallError) -> CallError {
    let (snapshot, name) = (job.path.snapshots.load_full(), clip(&request.name, 200));
    match (error.kind, &request.scope) {
        (ErrorKind::UnknownTool, Scope::Server(server)) => {
            error.message = format!(
                "Unknown tool: {name}. Your token is only for server `{server}`, so its scripts can call no other."
            );
        }
        (ErrorKind::UnknownTool, scope) => {
            let nearest = cpu::run(&request.caller.principal.id, || {
                let visible = snapshot.findable_tools(&request.caller, scope);
                model::suggestions(name, visible.iter().map(|(_, tool)| tool.exposed_name.as_str()))
            });
            let guess = Some(nearest.await.join(", ")).filter(|names| !names.is_empty());
            let guess = guess.map(|names| format!(" The nearest: {names}.")).unwrap_or_default();
            error.message = format!("Unknown tool: {name}.{guess} search_tools finds others.");
        }
        (ErrorKind::InvalidArguments, scope)
            if let Some((_, tool)) = snapshot.findable_tool(&request.caller, scope, name) =>
        {
            error.message = format!("{} It is {}", error.message, tool.signature());
        }
        (ErrorKind::Denied, _)
            if request.via == Via::CallReadTool && error.message.ends_with("Use call_tool.") =>
        {
            error.message =
                format!("{name} is not marked read-only, and this script may call only tools that are.");
        }
        _ => error.message = format!("{name}: {}", error.message),
    }
    error
}

impl Progress {
    /// A caller that is no MCP client can't ask for it, and gets it whenever it takes messages.
    pub fn asked_in(request: &Request<'_>) -> Option<Self> {
        let token = request.mcp.map_or(Some("1"), |mcp| mcp.meta.get("progressToken"))?;
        (request.parent.is_none() && request.client.outbox.is_some()).then(|| Self {
            client: request.client.clone(),
            token: token.into(),
            state: Mutex::default(),
        })
    }

    async fn count(&self, tool: &str) {
        let ended = {
            let (ended, told_at) = &mut *self.state.lock();
            *ended += 1;
            if told_at.is_some_and(|at| at.elapsed() < PROGRESS_INTERVAL) {
                return;
            }
            *told_at = Some(Instant::now());
            *ended
        };
        let params = ObjectWriter::new()
            .raw("progressToken", &self.token)
            .raw("progress", &ended.to_string())
            .string("message", &format!("called {}", clip(tool, 200)))
            .finish();
        self.client.notify("notifications/progress", &params).await;
    }
}
