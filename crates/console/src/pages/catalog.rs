//! What a person may use.

use askama::Template;
use axum::http::HeaderMap;
use discovery::{Found, FoundSkill, ServerEntry, SkillContent, ToolEntry, skills_for};

use super::{Reply, Visit};
use crate::{Paged, show};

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
#[template(path = "skill.html")]
struct Skill {
    skill: SkillContent,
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
