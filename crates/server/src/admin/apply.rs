//! Many resources at once, in and out.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use control::{Applied, Batch, Edit, Editor};
use model::{Guard, Mistake, Name, Profile, ResourceKind, Resources, Role, Server, Skill};
use serde::{Deserialize, Serialize};

use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{JsonBody, Query};

use super::granted::Granted;
use super::{App, body};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(apply)).routes(routes!(export))
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApplyRequest {
    pub servers: Vec<Server>,
    pub roles: Vec<Role>,
    pub profiles: Vec<Profile>,
    pub skills: Vec<Skill>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    /// Resources to delete. With `dry_run`, this shows what deleting them would do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delete: Vec<Deletion>,
    /// The resources join this set, and are then read-only to any request that does not name it.
    pub set: Option<Name>,
    /// Delete what is in the set and not in this request.
    pub prune: bool,
    /// Take the resources out of whichever set they are in.
    pub adopt: bool,
    /// Check everything and report the changes and their impact, but make none.
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    pub kind: ResourceKind,
    pub name: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    /// Only those in this set.
    set: Option<Name>,
    /// Also those of the operator's file.
    all: Option<bool>,
}

/// Create or replace several resources, all or none
#[utoipa::path(post, path = "/admin/v1/apply", tag = "apply", request_body = ApplyRequest,
    params(("Toolgate-Commit" = Option<String>, Header), ("Toolgate-Ticket" = Option<String>, Header)),
    responses((status = OK, description = "What changed, or would", body = Applied)))]
async fn apply(
    State(app): State<App>,
    Granted(editor): Granted<Editor>,
    body: Body,
) -> Result<Response, Problem> {
    let batch = body::document(&editor, body, batch_in).await?;
    let applied = app.control.changes.apply(&editor, &batch).await?;
    Ok(body::answer(&editor, || {
        drop(batch);
        applied
    })
    .await)
}

fn batch_in(body: JsonBody) -> Result<Batch, Mistake> {
    let ApplyRequest { servers, roles, profiles, skills, guards, delete, set, prune, adopt, dry_run } =
        body.into()?;
    if prune && set.is_none() {
        return Err(Mistake::at("/prune", "name the `set` to prune"));
    }
    let resources = Resources { servers, roles, profiles, skills, guards }.checked(policy::check)?;
    let mut named: std::collections::HashSet<_> =
        resources.iter().map(|(_, resource)| (resource.kind(), resource.name().to_owned())).collect();
    let mut edits = Vec::from_iter(resources.into_iter().map(|(_, resource)| Edit::Put(resource)));
    for (index, Deletion { kind, name }) in delete.into_iter().enumerate() {
        if !named.insert((kind, name.clone())) {
            return Err(Mistake::at(format!("/delete/{index}"), format!("{kind} `{name}` is named twice")));
        }
        edits.push(Edit::Delete(kind, name));
    }
    Ok(Batch { edits, set, prune, adopt, dry_run, ..Batch::default() })
}

/// The stored resources as `apply` takes them, with secrets redacted
#[utoipa::path(get, path = "/admin/v1/export", tag = "apply", params(ExportQuery),
    responses((status = OK, description = "Those that the caller looks after", body = Resources)))]
async fn export(Granted(editor): Granted<Editor>, Query(query): Query<ExportQuery>) -> Response {
    let resources = editor.export(query.set.as_ref(), query.all.unwrap_or_default()).await;
    editor.compute(|| Json(resources).into_response()).await
}
