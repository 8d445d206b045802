//! A tool's page: its form, and the result of a call.

use std::time::Instant;

use admission::cpu;
use askama::Template;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use chrono::Utc;
use discovery::Described;
use model::ErrorKind;
use protocol::inputs::Shape;
use serde_json::Value;
use uuid::Uuid;
use web::{Call, Called, Problem};

use super::{Reply, Visit};
use crate::kept_pages::{ShownTool, unkept};
use crate::try_it::{Answer, FieldError, Input, JSON_BOX, Refusal, Sending, Trial, file_of, inputs};
use crate::{Fields, respond, show};

const NOT_KEPT: &str = "That result is no longer kept, or is not yours. The tool has not been called again.";

#[derive(Template)]
#[template(path = "tool.html")]
struct Tool<'a> {
    tool: &'a Described,
    inputs: Vec<Input<'a>>,
    /// Whether it takes arguments that have no field.
    takes_more: bool,
    form: &'a Fields,
    errors: &'a [FieldError],
    /// Tells one sending of the form from the next, so that a form which arrives twice calls the tool once.
    nonce: String,
    shown: Option<Shown<'a>>,
}

struct Shown<'a> {
    trial: &'a Trial,
    outcome: Result<Answer, &'a Refusal>,
    /// Where the whole result is, if it is kept.
    download: Option<String>,
}

impl Tool<'_> {
    fn error(&self, field: &str) -> Option<String> {
        let own = self.errors.iter().filter(|error| error.field == field);
        Some(Vec::from_iter(own.map(|error| error.message.as_str())).join("; "))
            .filter(|text| !text.is_empty())
    }

    fn has_secrets(&self) -> bool {
        self.inputs.iter().any(Input::is_secret)
    }

    fn shows_json(&self) -> bool {
        matches!(self.form.get("send"), "json" | "fill") || Sending::has_own_json(self.form)
    }

    /// What a box that follows the fields could not take from them.
    fn json_lacks(&self) -> String {
        let unread = Vec::from_iter(self.errors.iter().map(|error| error.message.replace('`', "")));
        let is_partial =
            self.shown.is_none() && self.form.get("send") != "json" && !Sending::has_own_json(self.form);
        match is_partial && !unread.is_empty() {
            true => show::sentence(format_args!("This lacks a part of the form: {}", unread.join("; "))),
            false => String::new(),
        }
    }
}

pub(super) async fn tool(mut visit: Visit) -> Reply {
    let (tool, schema) = described(&visit)?;
    let handle = visit.form.given("result").map(String::from);
    if let Some(handle) = handle {
        match kept(&visit, &handle).await {
            Ok(mut trial) => {
                visit.form = std::mem::take(&mut trial.form).into_iter().collect();
                visit.frame.is_answer = true;
                return show_trial(&visit, &tool, &schema, &trial, Some(&handle)).await;
            }
            Err(problem) => _ = visit.note(Err::<(), _>(problem)),
        }
    }
    // A link must not fill in arguments for its reader to send.
    visit.form = Sending::of(&inputs(&schema), &Fields::default()).form;
    show_tool(&visit, &tool, &schema, &[], None)
}

pub(super) async fn call(mut visit: Visit) -> Reply {
    let (tool, schema) = match described(&visit) {
        Ok(found) => found,
        Err(problem) => {
            // It is called all the same, so that the attempt is on record.
            let of_box = Sending::of(&[], &visit.form);
            if !matches!(visit.form.get("send"), "fill" | "follow")
                && problem.status() == StatusCode::NOT_FOUND
            {
                _ = call_once(&visit, of_box.arguments.as_deref().unwrap_or("{}")).await;
            }
            return Err(problem);
        }
    };
    let Sending { form, arguments, errors } = Sending::of(&inputs(&schema), &visit.form);
    visit.form = form;
    let Some(arguments) = arguments else {
        if !errors.is_empty() && visit.form.get("send") != "follow" {
            let all = all_of(&errors);
            visit.note(Err::<(), _>(Problem::bad_request(format_args!("The tool was not called: {all}"))));
        }
        return show_tool(&visit, &tool, &schema, &errors, None);
    };

    let (time, started) = (Utc::now(), Instant::now());
    let called = call_once(&visit, &arguments).await;
    let Some(Called { outcome, is_repeat, mistakes, trace_id }) = visit.note(called) else {
        return show_tool(&visit, &tool, &schema, &[], None);
    };
    let errors = Sending::place(&inputs(&schema), &visit.form, &mistakes);
    let refusal = |problem: Problem| Refusal {
        message: if errors.is_empty() {
            problem.detail
        } else {
            format!("The tool did not run: {}.", all_of(&errors))
        },
        facts: problem.facts.map(|facts| *facts),
    };
    let secrets = Vec::from_iter(inputs(&schema).iter().filter(|input| input.is_secret()).map(Input::name));
    let (form, arguments) = match secrets.is_empty() {
        true => (visit.form.pairs().to_vec(), arguments),
        false => {
            let hidden = Vec::from_iter(secrets.iter().map(String::as_str).chain(["json", "json_start"]));
            (
                visit.form.without(&hidden).pairs().to_vec(),
                "They are not kept, since this tool takes a secret.".into(),
            )
        }
    };
    let trial = Trial {
        target: target(&visit),
        form,
        arguments,
        time,
        duration_ms: started.elapsed().as_secs_f64() * 1000.0,
        is_repeat,
        outcome: outcome.map_err(refusal),
        errors,
    };
    // The result gets an address of its own, so that reloading it or coming back to it calls nothing.
    match visit.app.calls.pipeline.results.keep(&visit.caller.principal, trace_id, trial.size(), &trial).await
    {
        Some(handle) => Ok(respond::redirect(&format!("{}?result={handle}#result", visit.frame.path))),
        None => show_trial(&visit, &tool, &schema, &trial, None).await.map(unkept),
    }
}

pub(super) async fn download(visit: Visit) -> Reply {
    described(&visit)?;
    let missing = || Problem::new(StatusCode::NOT_FOUND, "The result has no such part.");
    let result = kept(&visit, visit.parameter("id")).await?.outcome.map_err(|_| missing())?;
    let (name, media_type, bytes) = match visit.form.given("block") {
        None => ("result.json".to_owned(), "application/json", result.into_bytes()),
        Some(number) => {
            let number = number.parse().map_err(|_| missing())?;
            let file = cpu::run(&visit.caller.principal.id, || file_of(&result, number)).await;
            let (ending, bytes) = file.ok_or_else(missing)?;
            (format!("result-{number}.{ending}"), "application/octet-stream", bytes)
        }
    };
    let headers = [
        (CONTENT_TYPE, media_type.to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok(respond::guarded(respond::CONSOLE_POLICY, (headers, bytes)))
}

async fn call_once(visit: &Visit, arguments: &str) -> Result<Called, Problem> {
    let names = target(visit);
    let key = format!("{} {names:?} {arguments}", visit.form.get("nonce"));
    let [server, tool] = names;
    let call = Call {
        caller: visit.caller.clone(),
        server,
        tool,
        headers: HeaderMap::new(),
        body: arguments.into(),
        key: Some(key),
        outbox: None,
        ticket: visit.app.ingress.load.admit(&visit.caller, &HeaderMap::new(), &Body::empty())?,
    };
    Ok(visit.app.calls.clone().call(call).await)
}

fn all_of(errors: &[FieldError]) -> String {
    Vec::from_iter(errors.iter().map(|error| error.message.as_str())).join("; ")
}

fn target(visit: &Visit) -> [String; 2] {
    ["server", "tool"].map(|name| visit.parameter(name).to_owned())
}

/// Only at its own tool's address, where the reader's access to that tool is checked.
async fn kept(visit: &Visit, handle: &str) -> Result<Trial, Problem> {
    let trial: Option<Trial> = visit.app.calls.pipeline.results.kept(&visit.caller.principal, handle).await?;
    trial
        .filter(|trial| trial.target == target(visit))
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, NOT_KEPT))
}

fn described(visit: &Visit) -> Result<(Described, Value), Problem> {
    let tool =
        visit.app.directory.describe(&visit.caller, visit.parameter("server"), visit.parameter("tool"))?;
    let schema = serde_json::from_str(tool.input_schema.get()).unwrap_or_default();
    Ok((tool, schema))
}

async fn show_trial(
    visit: &Visit,
    tool: &Described,
    schema: &Value,
    trial: &Trial,
    handle: Option<&str>,
) -> Reply {
    let download = handle.map(|handle| format!("{}/results/{handle}", visit.frame.path));
    let showing = || {
        let outcome = trial.outcome.as_ref().map(|json| Answer::new(json, handle.is_some()));
        show_tool(visit, tool, schema, &trial.errors, Some(Shown { trial, outcome, download }))
    };
    cpu::run(&visit.caller.principal.id, showing).await
}

fn show_tool<'a>(
    visit: &'a Visit,
    tool: &'a Described,
    schema: &'a Value,
    errors: &'a [FieldError],
    shown: Option<Shown<'a>>,
) -> Reply {
    let has_secrets = inputs(schema).iter().any(Input::is_secret);
    let mut page = visit.show(&Tool {
        tool,
        inputs: inputs(schema),
        takes_more: Shape::of(schema).other_property().is_some(),
        form: &visit.form,
        errors,
        nonce: Uuid::now_v7().to_string(),
        shown,
    })?;
    page.extensions_mut().insert(ShownTool(target(visit)));
    Ok(if has_secrets { unkept(page) } else { page })
}
