//! Guards, and what is in shadow mode.

mod form;

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use catalog::ResourceDefinition;
use control::{Applied, Batch, Edit, Enforcement, Precondition, ShadowEntry};
use model::{Detector, Direction, Guard, GuardAction, Mode, Passage, Resource, ResourceKind};
use web::extract::JsonBody;

use super::{Reply, Visit, editing};
use crate::{Fields, Paged, show};

const ON_A_PAGE: usize = 200;
const DAYS: u64 = 7;
/// Of each entry in shadow mode, before the rest are folded away.
const LISTED_CALLERS: usize = 5;

#[derive(Template)]
#[template(path = "guards.html")]
struct Guards {
    guards: Paged<Arc<ResourceDefinition>>,
}

#[derive(Template)]
#[template(path = "guard.html")]
struct GuardForm<'a> {
    /// Absent for a new one.
    stored: Option<&'a ResourceDefinition>,
    form: &'a Fields,
    /// What saving would do.
    preview: Option<Applied>,
}

#[derive(Template)]
#[template(path = "shadow.html")]
struct Shadow {
    entries: Vec<ShadowEntry>,
    may_read_records: bool,
}

impl GuardForm<'_> {
    fn elsewhere(&self) -> Option<String> {
        self.stored.and_then(super::servers::kept_elsewhere)
    }
}

fn page_of(entry: &ShadowEntry) -> String {
    match entry.id.strip_prefix("guard:") {
        Some(name) => format!("/console/guards/{name}"),
        None => format!("/console/roles/{}", entry.id.split('#').next().unwrap_or_default()),
    }
}

pub(super) async fn guards(visit: Visit) -> Reply {
    let guards = Paged::of(visit.admin().await?.resources(ResourceKind::Guard), ON_A_PAGE, &visit.form);
    visit.show(&Guards { guards })
}

pub(super) async fn form(visit: Visit) -> Reply {
    let stored = editing::stored(&visit, &*visit.admin().await?, ResourceKind::Guard).await?;
    let fields = stored
        .as_ref()
        .and_then(|stored| stored.resource.as_guard())
        .map_or_else(form::blank, form::fields_of);
    let form = editing::first_fields(stored.as_deref(), Some(fields));
    visit.show(&GuardForm { stored: stored.as_deref(), form: &form, preview: None })
}

pub(super) async fn submit(mut visit: Visit) -> Reply {
    let admin = visit.admin().await?;
    let stored = editing::stored(&visit, &admin, ResourceKind::Guard).await?;
    let written = form::written(&visit.form, stored.as_ref().and_then(|stored| stored.resource.as_guard()));
    let saves = visit.form.get("step") == "save";
    let applying = async {
        let guard = Resource::Guard(JsonBody(written).into::<Guard>()?.into());
        editing::apply(&visit, &admin, guard, !saves).await
    };
    let applied = applying.await;
    match visit.note(applied) {
        Some(applied) if saves => visit.done("/console/guards", editing::outcome(&applied)),
        preview => visit.show(&GuardForm { stored: stored.as_deref(), form: &visit.form, preview }),
    }
}

pub(super) async fn delete(visit: Visit) -> Reply {
    let batch = Batch {
        edits: vec![Edit::Delete(ResourceKind::Guard, visit.parameter("name").into())],
        condition: Precondition { if_match: Some(visit.form.get("etag").into()), if_none_match: None },
        ..Batch::default()
    };
    let applied = visit.app.control.changes.apply(&*visit.admin().await?, &batch).await?;
    visit.done("/console/guards", editing::outcome(&applied))
}

pub(super) async fn shadow(visit: Visit) -> Reply {
    let entries =
        visit.app.control.shadow.report(&visit.admin().await?, Duration::from_secs(DAYS * 86_400)).await?;
    visit.show(&Shadow { entries, may_read_records: visit.frame.audits() })
}

pub(super) async fn enforce(visit: Visit) -> Reply {
    let (control, id) = (&visit.app.control, visit.form.get("id"));
    let enforcement = Enforcement { id: id.into(), etag: Some(visit.form.get("etag").into()) };
    let applied = control.shadow.enforce(&visit.admin().await?, &control.changes, enforcement).await?;
    visit.done("/console/shadow", format_args!("`{id}` is enforced. {}", editing::outcome(&applied)))
}
