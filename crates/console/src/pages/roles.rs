//! Roles, and the pages that change and delete one.

mod form;

use std::sync::Arc;

use askama::Template;
use catalog::ResourceDefinition;
use control::{Admin, Applied, Batch, Edit, Names, Precondition};
use model::{Effect, Grant, Mistake, Resource, ResourceKind, Role};
use serde_json::Value;

use web::extract::JsonBody;

use super::{Reply, Visit, editing};
use crate::fields::lines;
use crate::{Fields, Paged, show};

const ON_A_PAGE: usize = 200;
/// Of each role, in the list.
const LISTED_MEMBERS: usize = 3;
/// Of each list in a change's effect.
const NAMED: usize = 12;
const LISTED_PRINCIPALS: usize = 100;

#[derive(Template)]
#[template(path = "roles.html")]
struct Roles {
    roles: Paged<Arc<ResourceDefinition>>,
    names: Names,
}

#[derive(Template)]
#[template(path = "role.html")]
struct RoleForm<'a> {
    /// Absent for a new one.
    stored: Option<&'a ResourceDefinition>,
    form: &'a Fields,
    /// The users among its members whose names are known, each with that name.
    people: Vec<(&'a str, String)>,
    plan: Option<Plan>,
}

#[derive(Template)]
#[template(path = "role_delete.html")]
struct Deletion<'a> {
    name: &'a str,
    plan: Plan,
}

/// What saving or deleting would do.
struct Plan {
    /// The role in JSON, or the version to delete. Only what was previewed is done.
    previewed: String,
    applied: Applied,
}

impl RoleForm<'_> {
    /// With a blank one at the end.
    fn rules(&self) -> Vec<Fields> {
        form::rules_in(self.form).into_iter().chain([Fields::default()]).collect()
    }

    fn elsewhere(&self) -> Option<String> {
        self.stored.and_then(super::servers::kept_elsewhere)
    }

    fn limits(&self) -> Option<String> {
        Some(show::block(&self.stored?.view().get("limits")?.to_string()))
    }
}

impl Plan {
    fn diff(&self) -> String {
        let text = |side: &Option<Value>| side.as_ref().map(|json| format!("{json:#}\n")).unwrap_or_default();
        self.applied
            .changes
            .iter()
            .map(|change| control::diff(&text(&change.before), &text(&change.after)))
            .collect()
    }

    /// The warnings that are no hazards, and the notes on the effect.
    fn notes(&self) -> Vec<&String> {
        let Applied { warnings, hazards, impact, .. } = &self.applied;
        let others = warnings.iter().filter(|warning| !hazards.contains(warning));
        others.chain(impact.iter().flat_map(|impact| &impact.notes)).collect()
    }
}

fn purpose(grant: &Grant) -> &'static str {
    match grant {
        Grant::Admin => "Read and change everything but the audit trail",
        Grant::Publish => "Publish servers and skills that this role owns",
        Grant::Audit => "Read the audit trail",
    }
}

/// The class of the badge of a statement about someone's access.
fn tone(verb: &str) -> &'static str {
    match verb {
        "gains" | "is given" => "good",
        "loses" | "no longer has" => "bad",
        _ => "warn",
    }
}

pub(super) async fn roles(visit: Visit) -> Reply {
    let roles = Paged::of(visit.admin().await?.resources(ResourceKind::Role), ON_A_PAGE, &visit.form);
    let listed = roles.items.iter().filter_map(|defined| defined.resource.as_role());
    let members = listed.flat_map(|role| role.members.iter().take(LISTED_MEMBERS));
    let ids = Vec::from_iter(members.map(|membership| membership.member().as_str()));
    let names = visit.names(ids).await;
    visit.show(&Roles { roles, names })
}

pub(super) async fn form(visit: Visit) -> Reply {
    let stored = editing::stored(&visit, &*visit.admin().await?, ResourceKind::Role).await?;
    let fields = stored.as_ref().and_then(|stored| stored.resource.as_role()).map(form::fields_of);
    show_form(&visit, stored.as_deref(), &editing::first_fields(stored.as_deref(), fields), None).await
}

async fn show_form(
    visit: &Visit,
    stored: Option<&ResourceDefinition>,
    form: &Fields,
    plan: Option<Plan>,
) -> Reply {
    let users = lines(form.get("members")).filter(|line| line.starts_with("user:"));
    let users = Vec::from_iter(users.map(|line| line.rsplit_once(" until ").map_or(line, |(id, _)| id)));
    let names = visit.names(users.clone()).await;
    let people = users.into_iter().filter_map(|id| Some((id, names.get(id)?.to_owned()))).collect();
    visit.show(&RoleForm { stored, form, people, plan })
}

/// Saves the role only if its effect has been shown, and else shows it.
pub(super) async fn submit(mut visit: Visit) -> Reply {
    let admin = visit.admin().await?;
    let stored = editing::stored(&visit, &admin, ResourceKind::Role).await?;
    let written = form::written(&visit.form, stored.as_ref().and_then(|stored| stored.resource.as_role()));
    let (previewed, mut plan) = (written.to_string(), None);
    let role = read(&visit, &admin, written).await;
    if let Some(role) = visit.note(role) {
        let (page, wants_saved) =
            (format!("/console/roles/{}", role.name()), visit.form.get("step") == "save");
        let saves = wants_saved && visit.form.get("previewed") == previewed;
        let applied = editing::apply(&visit, &admin, role, !saves).await;
        match visit.note(applied) {
            Some(applied) if saves => return done(&visit, &admin, &page, &applied),
            Some(mut applied) => {
                applied.warnings.extend(form::unused_in(&visit.form));
                plan = Some(Plan { previewed, applied });
            }
            None => {}
        }
        if wants_saved && plan.is_some() {
            visit.frame.problem =
                Some("Not saved yet: the role has changed since its preview. This is its effect now".into());
        }
    }
    show_form(&visit, stored.as_deref(), &visit.form, plan).await
}

/// A mistake points at its field.
async fn read(visit: &Visit, admin: &Admin, written: Value) -> Result<Resource, Mistake> {
    form::check_filled(&visit.form)?;
    let role = Resource::Role(JsonBody(written).into::<Role>()?);
    match admission::cpu::run(&visit.caller.principal.id, || visit.app.control.changes.slip_in(admin, &role))
        .await
    {
        Some(Mistake { pointer, message }) => {
            // The pointer says which rule it is.
            Err(Mistake::at(
                pointer,
                message.split_once(": ").map_or(message.as_str(), |(_, problem)| problem),
            ))
        }
        None => Ok(role),
    }
}

/// Deletes the role only if the effect of that has been shown for this version of it, and else shows it.
pub(super) async fn delete(visit: Visit) -> Reply {
    let (admin, name) = (visit.admin().await?, visit.parameter("name"));
    let version = admin.resource(ResourceKind::Role, name).await?.etag();
    let batch = Batch {
        edits: vec![Edit::Delete(ResourceKind::Role, name.into())],
        condition: Precondition { if_match: Some(version.clone()), if_none_match: None },
        dry_run: visit.form.get("previewed") != version,
        ..Batch::default()
    };
    let applied = visit.app.control.changes.apply(&admin, &batch).await?;
    if batch.dry_run {
        return visit.show(&Deletion { name, plan: Plan { previewed: version, applied } });
    }
    done(&visit, &admin, "/console/roles", &applied)
}

/// Someone who has given up `admin` can't see the roles any more.
fn done(visit: &Visit, admin: &Admin, page: &str, applied: &Applied) -> Reply {
    visit.done(if admin.is_still_admin() { page } else { "/console/me" }, editing::outcome(applied))
}
