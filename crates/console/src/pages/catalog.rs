//! What a person may use.

use std::time::Instant;

use askama::Template;
use axum::http::HeaderMap;
use discovery::{Described, Found, FoundSkill, ServerEntry, SkillContent, ToolEntry, skills_for};
use model::ErrorKind;
use serde_json::Value;
use uuid::Uuid;
use web::{Call, Problem};

use super::{Reply, Visit};
use crate::try_it::{Answer, Input, Refusal, Trial};
use crate::{Fields, Paged, show, try_it};

const HITS: usize = 30;
const TOOLS_ON_A_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "catalog.html")]
struct Catalog<'a> {
    words: Option<&'a str>,
    /// The one that is searched.
    within: Option<&'a str>,
    tools: Vec<Found>,
    servers: Vec<ServerEntry>,
    skills: Vec<FoundSkill>,
}

#[derive(Template)]
#[template(path = "catalog_server.html")]
struct Server {
    server: ServerEntry,
    description: Option<String>,
    tools: Paged<ToolEntry>,
}

#[derive(Template)]
#[template(path = "tool.html")]
struct Tool<'a> {
    tool: &'a Described,
    inputs: &'a [Input<'a>],
    form: &'a Fields,
    /// Tells one sending of the form from the next, so that reloading the page does not call the tool again.
    nonce: String,
    trial: Option<Trial>,
}

#[derive(Template)]
#[template(path = "skill.html")]
struct Skill {
    skill: SkillContent,
}

impl Tool<'_> {
    fn json(&self) -> String {
        let sent =
            self.trial.as_ref().map_or("{}".into(), |trial| protocol::json::indented(&trial.arguments));
        self.form.given("json").map_or(sent, Into::into)
    }
}

pub(super) async fn catalog(visit: Visit) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let (words, within) = (visit.form.given("q"), visit.form.given("server"));
    let mut servers = app.directory.servers_for(caller);
    let (tools, skills) = match words {
        Some(words) => {
            servers.retain(|server| within.is_none() && server.name.contains(&words.to_lowercase()));
            app.search.search_with_skills(caller, words, within, HITS).await
        }
        None => (Vec::new(), skills_for(&app.snapshots.configuration(), caller)),
    };
    visit.show(&Catalog { words, within: words.and(within), tools, servers, skills })
}

pub(super) async fn server(visit: Visit) -> Reply {
    let (app, name) = (&visit.app, visit.parameter("server"));
    let listed = app.directory.tools_for(&visit.caller, name)?;
    let entry = app.directory.servers_for(&visit.caller).into_iter().find(|server| server.name == name);
    let server = entry.ok_or_else(|| app.directory.unknown_tool(&visit.caller, name, ""))?;
    visit.show(&Server {
        server,
        description: listed.description,
        tools: Paged::of(listed.tools, TOOLS_ON_A_PAGE, &visit.form),
    })
}

pub(super) async fn skill(visit: Visit) -> Reply {
    let name = visit.parameter("name");
    let span = visit.app.calls.span(&HeaderMap::new(), "skills/read", name);
    visit.show(&Skill { skill: visit.app.skills.skill_for(&visit.caller, name, span.context()).await? })
}

pub(super) async fn tool(mut visit: Visit) -> Reply {
    // A link must not fill in arguments for its reader to send.
    visit.form = Default::default();
    let (tool, schema) = described(&visit)?;
    show_tool(&visit, &tool, &schema, None)
}

pub(super) async fn call(mut visit: Visit) -> Reply {
    // A tool that can't be described is called all the same, so that the attempt is on record.
    let found = described(&visit);
    let schema = found.as_ref().map_or(&Value::Null, |(_, schema)| schema);
    let arguments = try_it::arguments(&try_it::inputs(schema), &visit.form).map_err(Problem::bad_request);
    let trial = match visit.note(arguments) {
        Some(arguments) => Some(try_once(&visit, arguments).await),
        None => None,
    };
    let (tool, schema) = found?;
    show_tool(&visit, &tool, &schema, trial)
}

async fn try_once(visit: &Visit, arguments: String) -> Trial {
    let (names, started) = (["server", "tool"].map(|name| visit.parameter(name).to_owned()), Instant::now());
    let key = format!("{} {names:?} {arguments}", visit.form.get("nonce"));
    let [server, tool] = names;
    let calling = async {
        let call = Call {
            caller: visit.caller.clone(),
            server,
            tool,
            headers: HeaderMap::new(),
            body: arguments.clone(),
            key: Some(key),
            outbox: None,
            ticket: visit.app.ingress.load.admit(
                &visit.caller,
                &HeaderMap::new(),
                &axum::body::Body::empty(),
            )?,
        };
        visit.app.calls.clone().call(call).await.outcome
    };
    let outcome = calling.await;
    let refusal =
        |problem: Problem| Refusal { message: problem.detail, facts: problem.facts.map(|facts| *facts) };
    let duration_ms = outcome.is_ok().then(|| started.elapsed().as_secs_f64() * 1000.0);
    Trial { arguments, duration_ms, outcome: outcome.map(|json| Answer::new(&json)).map_err(refusal) }
}

fn described(visit: &Visit) -> Result<(Described, Value), Problem> {
    let tool =
        visit.app.directory.describe(&visit.caller, visit.parameter("server"), visit.parameter("tool"))?;
    let schema = serde_json::from_str(tool.input_schema.get()).unwrap_or_default();
    Ok((tool, schema))
}

fn show_tool(visit: &Visit, tool: &Described, schema: &Value, trial: Option<Trial>) -> Reply {
    visit.show(&Tool {
        tool,
        inputs: &try_it::inputs(schema),
        form: &visit.form,
        nonce: Uuid::now_v7().to_string(),
        trial,
    })
}
