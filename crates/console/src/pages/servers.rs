//! Servers, for those who look after them.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use backend::Step;
use catalog::{ResourceDefinition, ReviewStatus, ServerStatus};
use control::{Admin, AdminError, Batch, Edit, Editor};
use discovery::ToolEntry;
use model::{Lock, LockKind, ResourceKind, ServerKind, Source};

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
    /// Each with whether it is withheld.
    tools: Paged<(ToolEntry, bool)>,
    probe: Option<Vec<Step>>,
    /// Only for an admin.
    locks: Vec<Lock>,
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

    fn state(&self) -> String {
        match self.status.standing {
            _ if self.is_locked => "disabled".into(),
            ReviewStatus::Pending => "not_accepted".into(),
            _ => show::word(self.status.health),
        }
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
            Some(ServerKind::Mcp(_)) | None => "MCP",
        }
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

pub(super) async fn probe(visit: Visit) -> Reply {
    let editor = visit.editor().await?;
    let steps = visit
        .app
        .control
        .prober
        .probe(&editor, visit.parameter("name"), visit.form.given("tool"), visit.form.given("arguments"))
        .await?;
    show(&visit, &editor, Some(steps)).await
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
    for lock in locks_on(&visit, &admin, name) {
        visit.app.control.locks.unlock(&admin, &lock.id).await?;
    }
    visit.done(&page, "Enabled.")
}

pub(super) async fn delete(visit: Visit) -> Reply {
    let name = visit.parameter("name");
    let edits = vec![Edit::Delete(ResourceKind::Server, name.into())];
    visit.app.control.changes.apply(&visit.editor().await?, &Batch { edits, ..Batch::default() }).await?;
    visit.done("/console/servers", format_args!("Server `{name}` is deleted."))
}

async fn show(visit: &Visit, editor: &Editor, probe: Option<Vec<Step>>) -> Reply {
    let name = visit.parameter("name");
    let defined = editor.resource(ResourceKind::Server, name).await?;
    let tools = admission::cpu::run(&visit.caller.principal.id, || editor.tools(&defined)).await;
    let tools = Paged::of(tools, TOOLS_ON_A_PAGE, &visit.form);
    let server = managed(editor, defined).ok_or_else(|| AdminError::NotFound(format!("server `{name}`")))?;
    let locks =
        if visit.frame.is_admin() { locks_on(visit, &visit.admin().await?, name) } else { Vec::new() };
    visit.show(&Server { server, tools, probe, locks, form: &visit.form })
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
