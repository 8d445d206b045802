//! Servers, roles, profiles, skills and guards: one set of operations, described once for each kind.

use axum::Json;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::header::{ETAG, IF_MATCH, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use catalog::ResourceDefinition;
use control::{Action, Admin, Applied, Batch, Edit, Editor, Precondition};
use model::{
    Guard, Mistake, Name, Profile, Resource, ResourceKind, Role, Server, ServerName, Skill, SkillName,
};
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{JsonBody, PathParameter, Query};

use super::granted::Granted;
use super::{App, body};
use crate::page::{Page, Pager, Paging};

pub const READ_ONLY_FIELDS: [&str; 4] = ["source", "set", "status", "warnings"];

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_servers))
        .routes(routes!(get_server, put_server, delete_server))
        .routes(routes!(list_roles))
        .routes(routes!(get_role, put_role, delete_role))
        .routes(routes!(list_profiles))
        .routes(routes!(get_profile, put_profile, delete_profile))
        .routes(routes!(list_skills))
        .routes(routes!(get_skill, put_skill, delete_skill))
        .routes(routes!(list_guards))
        .routes(routes!(get_guard, put_guard, delete_guard))
}

macro_rules! resource_routes {
    ($kind:ident, $holder:ident, $name:ident, $tag:literal, $all:literal, $one:literal, $list:ident, $get:ident, $put:ident, $delete:ident) => {
        /// List the resources of this kind, by name
        #[utoipa::path(get, path = $all, tag = $tag, params(Paging),
            responses((status = OK, description = "A page of them", body = Page<$kind>)))]
        async fn $list(Granted(editor): Granted<$holder>, State(app): State<App>, Query(paging): Query<Paging>) -> Result<Response, Problem> {
            list(&editor, &app, ResourceKind::$kind, paging).await
        }

        /// Read the named resource
        #[utoipa::path(get, path = $one, tag = $tag, params(("name" = $name, Path)),
            responses((status = OK, description = "It, with secrets redacted", body = $kind, headers(("ETag" = String)))))]
        async fn $get(Granted(editor): Granted<$holder>, PathParameter(name): PathParameter) -> Result<Response, Problem> {
            read(&editor, ResourceKind::$kind, &name, &[]).await
        }

        /// Create or replace the named resource
        #[utoipa::path(put, path = $one, tag = $tag, request_body = $kind,
            params(("name" = $name, Path), ("If-Match" = Option<String>, Header), ("If-None-Match" = Option<String>, Header)),
            responses(
                (status = OK, description = "Replaced, or already so", body = $kind, headers(("ETag" = String))),
                (status = CREATED, description = "Created", body = $kind, headers(("ETag" = String))),
            ))]
        async fn $put(State(app): State<App>, Granted(editor): Granted<$holder>, PathParameter(name): PathParameter, query: RawQuery, headers: HeaderMap, body: Body) -> Result<Response, Problem> {
            refuse_dry_run(query)?;
            put(&app, &editor, ResourceKind::$kind, &name, &headers, body).await
        }

        /// Delete the named resource
        #[utoipa::path(delete, path = $one, tag = $tag, params(("name" = $name, Path), ("If-Match" = Option<String>, Header)),
            responses((status = NO_CONTENT, description = "Deleted")))]
        async fn $delete(State(app): State<App>, Granted(editor): Granted<$holder>, PathParameter(name): PathParameter, query: RawQuery, headers: HeaderMap) -> Result<StatusCode, Problem> {
            refuse_dry_run(query)?;
            app.control.changes.apply(&editor, &batch(Edit::Delete(ResourceKind::$kind, name), &headers)).await?;
            Ok(StatusCode::NO_CONTENT)
        }
    };
}

resource_routes!(
    Server,
    Editor,
    ServerName,
    "servers",
    "/admin/v1/servers",
    "/admin/v1/servers/{name}",
    list_servers,
    get_server,
    put_server,
    delete_server
);
resource_routes!(
    Role,
    Admin,
    Name,
    "roles",
    "/admin/v1/roles",
    "/admin/v1/roles/{name}",
    list_roles,
    get_role,
    put_role,
    delete_role
);
resource_routes!(
    Profile,
    Admin,
    Name,
    "profiles",
    "/admin/v1/profiles",
    "/admin/v1/profiles/{name}",
    list_profiles,
    get_profile,
    put_profile,
    delete_profile
);
resource_routes!(
    Skill,
    Editor,
    SkillName,
    "skills",
    "/admin/v1/skills",
    "/admin/v1/skills/{name}",
    list_skills,
    get_skill,
    put_skill,
    delete_skill
);
resource_routes!(
    Guard,
    Admin,
    Name,
    "guards",
    "/admin/v1/guards",
    "/admin/v1/guards/{name}",
    list_guards,
    get_guard,
    put_guard,
    delete_guard
);

async fn list(editor: &Editor, app: &App, kind: ResourceKind, paging: Paging) -> Result<Response, Problem> {
    let pager = Pager::new(&app.vault, editor.caller(), kind.as_str(), paging)?;
    let page = || {
        pager.page_of(
            editor.resources(kind),
            |defined| defined.resource.name().to_owned(),
            |defined| with_state(editor, &defined, defined.summary()),
        )
    };
    Ok(body::answer(editor, page).await)
}

/// `warnings` are those of the write that this answers.
async fn read(
    editor: &Editor,
    kind: ResourceKind,
    name: &str,
    warnings: &[String],
) -> Result<Response, Problem> {
    let defined = editor.resource(kind, name).await?;
    let respond = || {
        let mut view = with_state(editor, &defined, defined.view());
        if !warnings.is_empty() {
            view["warnings"] = json!(warnings);
        }
        ([(ETAG, defined.etag())], Json(view)).into_response()
    };
    Ok(admission::cpu::run(&editor.caller().principal.id, respond).await)
}

async fn put(
    app: &App,
    editor: &Editor,
    kind: ResourceKind,
    name: &str,
    headers: &HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let resource = body::document(editor, body, |body| resource_in(body, kind, name)).await?;
    let Applied { changes, warnings, .. } =
        app.control.changes.apply(editor, &batch(Edit::Put(resource), headers)).await?;
    let is_new = changes.iter().any(|change| change.action == Action::Create);
    Ok((
        if is_new { StatusCode::CREATED } else { StatusCode::OK },
        read(editor, kind, name, &warnings).await?,
    )
        .into_response())
}

fn resource_in(mut body: JsonBody, kind: ResourceKind, name: &str) -> Result<Resource, Mistake> {
    if let Some(fields) = body.0.as_object_mut() {
        // What was read can be written back as it is.
        fields.retain(|key, _| !READ_ONLY_FIELDS.contains(&key.as_str()));
        if fields.entry("name").or_insert(name.into()) != name {
            return Err(Mistake::at("/name", "it differs from the name in the path"));
        }
    }
    let resource = match kind {
        ResourceKind::Server => Resource::Server(body.into()?),
        ResourceKind::Role => Resource::Role(body.into()?),
        ResourceKind::Profile => Resource::Profile(body.into()?),
        ResourceKind::Skill => Resource::Skill(body.into()?),
        ResourceKind::Guard => Resource::Guard(body.into()?),
    };
    policy::check(&resource).map(|()| resource)
}

/// Whoever guesses that these routes have one must not get the real change.
fn refuse_dry_run(RawQuery(query): RawQuery) -> Result<(), Problem> {
    match query.is_some_and(|query| query.to_lowercase().contains("dry")) {
        true => Err(Problem::bad_request(
            "Nothing was changed. For a dry run, send `dry_run: true` to `POST /admin/v1/apply`, which also takes a `delete` list.",
        )),
        false => Ok(()),
    }
}

/// Adds the read-only fields.
fn with_state(editor: &Editor, defined: &ResourceDefinition, mut view: Value) -> Value {
    view["source"] = json!(defined.source);
    defined.ownership.set.iter().for_each(|set| view["set"] = json!(set));
    editor.status(defined).iter().for_each(|status| view["status"] = json!(status));
    editor.skill_status(defined).iter().for_each(|status| view["status"] = json!(status));
    view
}

fn batch(edit: Edit, headers: &HeaderMap) -> Batch {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let condition = Precondition { if_match: text(IF_MATCH), if_none_match: text(IF_NONE_MATCH) };
    Batch { edits: vec![edit], condition, ..Batch::default() }
}
