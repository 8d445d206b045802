//! What the forms for servers and for roles share. Each serves a new resource, and one that the path names.

use std::sync::Arc;

use axum::http::StatusCode;
use catalog::ResourceDefinition;
use control::{Action, AdminError, Applied, Batch, Edit, Editor, Precondition};
use model::{Resource, ResourceKind};
use web::Problem;

use super::Visit;
use crate::Fields;

pub(super) async fn stored(
    visit: &Visit,
    editor: &Editor,
    kind: ResourceKind,
) -> Result<Option<Arc<ResourceDefinition>>, Problem> {
    match visit.parameter("name") {
        "" => Ok(None),
        name => Ok(Some(editor.resource(kind, name).await?)),
    }
}

/// With the version that they are of.
pub(super) fn first_fields(stored: Option<&ResourceDefinition>, fields: Option<Fields>) -> Fields {
    fields.unwrap_or_default().with("etag", stored.map(ResourceDefinition::etag).unwrap_or_default())
}

/// Never over another's change, nor over a resource of the same name.
pub(super) async fn apply(
    visit: &Visit,
    editor: &Editor,
    resource: Resource,
    dry_run: bool,
) -> Result<Applied, Problem> {
    admission::cpu::run(&visit.caller.principal.id, || policy::check(&resource)).await?;
    let is_new = visit.parameter("name").is_empty();
    let condition = match is_new {
        true => Precondition { if_match: None, if_none_match: Some("*".into()) },
        false => Precondition { if_match: Some(visit.form.get("etag").into()), if_none_match: None },
    };
    let applied = visit
        .app
        .control
        .changes
        .apply(editor, &Batch { edits: vec![Edit::Put(resource)], condition, dry_run, ..Batch::default() })
        .await;
    applied.map_err(|error| match error {
        AdminError::PreconditionFailed(label) if is_new => {
            Problem::new(StatusCode::CONFLICT, format_args!("{label} exists already; choose another name"))
        }
        AdminError::PreconditionFailed(label) => Problem::new(
            StatusCode::CONFLICT,
            format_args!("{label} has changed since you opened this form; open it again in a new tab, and redo your change there"),
        ),
        other => other.into(),
    })
}

pub(super) fn outcome(Applied { changes, warnings, .. }: &Applied) -> String {
    let said = changes.iter().map(|change| {
        let verb = match change.action {
            Action::Create => "is added",
            Action::Update => "is saved",
            Action::Delete => "is deleted",
            Action::Unchanged => "is unchanged",
        };
        format!("The {} `{}` {verb}.", change.kind, change.name)
    });
    Vec::from_iter(said.chain(warnings.iter().map(|warning| format!("Note: {warning}.")))).join(" ")
}
