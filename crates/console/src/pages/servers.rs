//! Servers, for those who look after them.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use catalog::{ResourceDefinition, ReviewStatus, ServerState, ServerStatus};
use control::{Admin, AdminError, Batch, Edit, Editor, Probe, References};
use discovery::ToolEntry;
use model::{Lock, LockKind, ResourceKind, ServerKind, Source};

use web::Problem;

use super::{Reply, Visit};
use crate::{Fields, Paged, show};

const USAGE_PERIOD: Duration = Duration::from_secs(7 * 86_400);
const TOOLS_ON_A_PAGE: usize = 100;

struct Managed {
    defined: Arc<ResourceDefinition>,
    status: ServerStatus,
    is_locked: bool,
    /// How many of its items wait for an admin.
    waiting: usize,
}

#[derive(Template)]
#[template(path = "servers.html")]
struct Servers {
    servers: Vec<Managed>,
}

#[derive(Template)]
#[template(path = "server.html")]
struct Server<'a> {
    server: Managed,
    /// Each with what keeps it from every caller.
    tools: Paged<(ToolEntry, Option<ServerState>)>,
    probe: Option<Probe>,
    /// Only for an admin. Each with the name of who added it.
    locks: Vec<(Lock, String)>,
    references: References,
    doubt_on_owner: Option<String>,
    form: &'a Fields,
}

#[derive(Template)]
#[template(path = "usage.html")]
struct Usage {
    /// The busiest first.
    tools: Vec<control::Usage>,
}

impl Managed {
    fn name(&self) -> &str {
        self.defined.resource.name()
    }

    fn is_self_described(&self) -> bool {
        self.defined.resource.as_server().is_some_and(model::Server::is_self_described)
    }

    fn description(&self) -> Option<&str> {
        self.defined.resource.as_server()?.description.as_deref()
    }

    fn address(&self) -> Option<&str> {
        let server = self.defined.resource.as_server()?;
        server.url().map(|url| url.as_str()).or_else(|| server.kind().ok()?.document_location())
    }

    fn kind(&self) -> &'static str {
        match self.defined.resource.as_server().and_then(|server| server.kind().ok()) {
            Some(ServerKind::Rest(_)) => "REST",
            Some(ServerKind::Stdio(_)) => "MCP on stdio",
            Some(ServerKind::Command(_)) => "Commands",
            Some(ServerKind::Script(_)) => "Scripts",
            Some(ServerKind::Mcp(_)) | None => "MCP",
        }
    }
}

impl Server<'_> {
    fn question_before_deleting(&self) -> String {
        let warning = self.references.warning_for_deletion().map(show::sentence).unwrap_or_default();
        format!(
            "Delete {}, with its secrets and its users' connections? {}",
            self.server.name(),
            warning.replace('`', "")
        )
    }
}

/// Where a resource is changed, if that is not here.
pub(crate) fn kept_elsewhere(defined: &ResourceDefinition) -> Option<String> {
    match (defined.source, &defined.ownership.set) {
        (Source::File, _) => Some("It is defined in the operator's file, and is changed there.".into()),
        (Source::Api, Some(set)) => {
            Some(format!("It belongs to a set, and is changed with `toolgate apply --set {set}`."))
        }
        (Source::Api, None) => None,
    }
}

pub(super) async fn servers(visit: Visit) -> Reply {
    let editor = visit.editor().await?;
    let servers =
        editor.resources(ResourceKind::Server).into_iter().filter_map(|defined| managed(&editor, defined));
    visit.show(&Servers { servers: servers.collect() })
}

pub(super) async fn server(visit: Visit) -> Reply {
    show(&visit, &visit.editor().await?, None).await
}

pub(super) async fn probe(mut visit: Visit) -> Reply {
    let editor = visit.editor().await?;
    if let Some((field, advice)) = mistake_in_call(&visit.form) {
        visit.note_at(field, Err::<(), _>(Problem::bad_request(advice)));
        return show(&visit, &editor, None).await;
    }
    let (name, form) = (visit.parameter("name"), &visit.form);
    let probe =
        visit.app.control.prober.probe(&editor, name, form.given("tool"), form.given("arguments")).await?;
    show(&visit, &editor, Some(probe)).await
}

/// The field, and what to do about it.
fn mistake_in_call(form: &Fields) -> Option<(&'static str, &'static str)> {
    let arguments = form.given("arguments")?;
    if form.given("tool").is_none() {
        return Some(("tool", "Name the tool that these arguments are for."));
    }
    let is_object =
        arguments.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(arguments).is_ok();
    (!is_object).then_some(("arguments", "Write the arguments as one JSON object, such as `{\"limit\": 5}`."))
}

pub(super) async fn usage(visit: Visit) -> Reply {
    let mut tools = visit
        .app
        .control
        .reports
        .usage(&visit.editor().await?, visit.parameter("name"), USAGE_PERIOD)
        .await?;
    tools.sort_by_key(|tool| Reverse(tool.calls));
    visit.show(&Usage { tools })
}

/// The switch is a lock on the server, so it outlives any change of its definition.
pub(super) async fn switch(visit: Visit) -> Reply {
    let (admin, name) = (visit.admin().await?, visit.parameter("name"));
    admin.resource(ResourceKind::Server, name).await?;
    let page = format!("/console/servers/{name}");
    if visit.form.get("to") == "disabled" {
        visit.app.control.locks.lock(&admin, LockKind::Server, Some(name.into()), None).await?;
        return visit.done(&page, "Disabled. Its running calls are stopped, and nobody can call it.");
    }
    let (locks, mut lifted) = (&visit.app.control.locks, Vec::new());
    for lock in locks_on(&visit, &admin, name) {
        lifted.push(locks.unlock(&admin, &lock.id).await?);
    }
    let reasons =
        lifted.iter().filter_map(|lock| Some(format!("the lock for “{}” is lifted", lock.reason.as_ref()?)));
    let others = lifted.first().and_then(|lock| control::still_locked(lock, &locks.list(&admin)));
    let notes = String::from_iter(reasons.chain(others).map(|note| format!(" {}", show::sentence(note))));
    visit.done(&page, format_args!("Enabled.{notes}"))
}

pub(super) async fn delete(visit: Visit) -> Reply {
    let name = visit.parameter("name");
    let edits = vec![Edit::Delete(ResourceKind::Server, name.into())];
    let batch = Batch { edits, ..Batch::default() };
    let applied = visit.app.control.changes.apply(&visit.editor().await?, &batch).await?;
    let notes =
        String::from_iter(applied.warnings.iter().map(|warning| format!(" {}", show::sentence(warning))));
    visit.done("/console/servers", format_args!("Server `{name}` is deleted.{notes}"))
}

async fn show(visit: &Visit, editor: &Editor, probe: Option<Probe>) -> Reply {
    let name = visit.parameter("name");
    let defined = editor.resource(ResourceKind::Server, name).await?;
    let gather = || {
        let doubt_on_owner = defined.resource.owner().and_then(|owner| editor.doubt_on_owner(owner));
        (editor.tools(&defined), editor.references(name), doubt_on_owner)
    };
    let (tools, references, doubt_on_owner) = admission::cpu::run(&visit.caller.principal.id, gather).await;
    let tools = Paged::of(tools, TOOLS_ON_A_PAGE, &visit.form);
    let server = managed(editor, defined).ok_or_else(|| AdminError::NotFound(format!("server `{name}`")))?;
    let locks =
        if visit.frame.is_admin() { locks_on(visit, &visit.admin().await?, name) } else { Vec::new() };
    let names = visit.names(locks.iter().map(|lock| &lock.created_by)).await;
    let locks = locks.iter().map(|lock| (lock.clone(), names.of(&lock.created_by).to_string())).collect();
    visit.show(&Server { server, tools, probe, locks, references, doubt_on_owner, form: &visit.form })
}

fn locks_on(visit: &Visit, admin: &Admin, server: &str) -> Vec<Lock> {
    visit
        .app
        .control
        .locks
        .list(admin)
        .into_iter()
        .filter(|lock| lock.kind == LockKind::Server && lock.target.as_deref() == Some(server))
        .collect()
}

fn managed(editor: &Editor, defined: Arc<ResourceDefinition>) -> Option<Managed> {
    Some(Managed {
        status: editor.status(&defined)?,
        is_locked: editor.is_locked(&defined),
        waiting: editor.count_waiting(&defined),
        defined,
    })
}
