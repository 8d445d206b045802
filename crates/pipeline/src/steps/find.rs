//! Finding what a request is about.

use std::borrow::Cow;

use catalog::{Scope, ServerCatalog, Snapshot, Tool, uri};
use model::{Item, ItemKind};
use serde::{Deserialize, Serialize};
use vault::{Handle, Vault};

use crate::request::Request;

/// Bound (Requests): A resource's URI.
pub(crate) const MAX_URI_BYTES: usize = 8192;

/// An item of one server, under that server's own name for it.
pub(crate) struct Subject<'a> {
    pub catalog: &'a ServerCatalog,
    kind: ItemKind,
    name: Cow<'a, str>,
    /// Only for a call of it.
    pub tool: Option<&'a Tool>,
    /// The backend's id of the task that the request is about. The item is then the tool that began it.
    pub task_id: Option<String>,
}

/// What a task id stands for, encrypted.
#[derive(Serialize, Deserialize)]
pub(crate) struct TaskHandle {
    pub server: String,
    pub tool: String,
    pub id: String,
}

impl Subject<'_> {
    pub fn item(&self) -> Item<'_> {
        self.kind.named(&self.name)
    }
}

pub(crate) fn subject<'a>(
    snapshot: &'a Snapshot,
    vault: &Vault,
    request: &'a Request<'a>,
) -> Option<Subject<'a>> {
    let (scope, kind, name) = (&request.scope, request.kind, &*request.name);
    let subject = |catalog, name| Subject { catalog, kind, name, tool: None, task_id: None };
    match kind {
        _ if request.method.is_about_task() => {
            let task: TaskHandle =
                vault.decrypt_handle(Handle::Task, &request.caller.principal, name.as_bytes())?;
            let catalog =
                snapshot.catalogs.get(&task.server).filter(|catalog| scope.covers(catalog.name()))?;
            Some(Subject { task_id: Some(task.id), ..subject(catalog, task.tool.into()) })
        }
        ItemKind::Tool => snapshot
            .tool(&request.caller.principal.id, scope, name)
            .map(|(catalog, tool)| Subject { tool: Some(tool), ..subject(catalog, tool.name().into()) }),
        ItemKind::Prompt => snapshot.prompt(scope, name).map(|(catalog, name)| subject(catalog, name.into())),
        ItemKind::Skill => None,
        // Links and templates lead to resources that no list holds, so any URI goes to its server.
        ItemKind::Resource => {
            let (server, own) = match scope {
                Scope::All | Scope::Profile(_) => {
                    uri::split(name).map(|(server, own)| (server, own.into()))?
                }
                Scope::Server(server) => (server.clone(), Cow::Borrowed(name)),
            };
            let catalog =
                snapshot.catalogs.get(server.as_str()).filter(|catalog| catalog.items.about.has_resources)?;
            (own.len() <= MAX_URI_BYTES).then(|| subject(catalog, own))
        }
    }
}
