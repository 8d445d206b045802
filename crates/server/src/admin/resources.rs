//! Servers, roles and profiles: one set of operations, described once for each kind.

use axum::Json;
use axum::extract::State;
use axum::http::header::{ETAG, IF_MATCH, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use gateway::{Action, Admin, Change, Defined, Edit, Precondition};
use model::{Mistake, Name, Profile, Resource, ResourceKind, Resources, Role, Server, ServerName};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::authenticate::Granted;
use crate::extract::{JsonBody, PathParameter, Query};
use crate::page::{Page, Pager, Paging};
use crate::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_servers))
        .routes(routes!(get_server, put_server, delete_server))
        .routes(routes!(list_roles))
        .routes(routes!(get_role, put_role, delete_role))
        .routes(routes!(list_profiles))
        .routes(routes!(get_profile, put_profile, delete_profile))
        .routes(routes!(apply))
}

macro_rules! resource_routes {
    ($kind:ident, $name:ident, $tag:literal, $all:literal, $one:literal, $list:ident, $get:ident, $put:ident, $delete:ident) => {
        /// List them, by name
        #[utoipa::path(get, path = $all, tag = $tag, params(Paging),
            responses((status = OK, description = "A page of them", body = Page<$kind>)))]
        async fn $list(Granted(admin): Granted<Admin>, State(app): State<App>, Query(paging): Query<Paging>) -> Result<Json<Page<Value>>, Problem> {
            list(&admin, &app, ResourceKind::$kind, paging)
        }

        /// Read one
        #[utoipa::path(get, path = $one, tag = $tag, params(("name" = $name, Path)),
            responses((status = OK, description = "It, with secrets redacted", body = $kind, headers(("ETag" = String)))))]
        async fn $get(Granted(admin): Granted<Admin>, PathParameter(name): PathParameter) -> Result<Response, Problem> {
            read(&admin, ResourceKind::$kind, &name)
        }

        /// Create or replace one
        #[utoipa::path(put, path = $one, tag = $tag, request_body = $kind,
            params(("name" = $name, Path), ("If-Match" = Option<String>, Header), ("If-None-Match" = Option<String>, Header)),
            responses(
                (status = OK, description = "Replaced, or already so", body = $kind, headers(("ETag" = String))),
                (status = CREATED, description = "Created", body = $kind, headers(("ETag" = String))),
            ))]
        async fn $put(Granted(admin): Granted<Admin>, PathParameter(name): PathParameter, headers: HeaderMap, body: JsonBody) -> Result<Response, Problem> {
            put(&admin, ResourceKind::$kind, &name, &headers, body).await
        }

        /// Delete one
        #[utoipa::path(delete, path = $one, tag = $tag, params(("name" = $name, Path), ("If-Match" = Option<String>, Header)),
            responses((status = NO_CONTENT, description = "Deleted")))]
        async fn $delete(Granted(admin): Granted<Admin>, PathParameter(name): PathParameter, headers: HeaderMap) -> Result<StatusCode, Problem> {
            admin.apply(&[Edit::Delete(ResourceKind::$kind, name)], &precondition(&headers), false).await?;
            Ok(StatusCode::NO_CONTENT)
        }
    };
}

resource_routes!(
    Server,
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
    Name,
    "profiles",
    "/admin/v1/profiles",
    "/admin/v1/profiles/{name}",
    list_profiles,
    get_profile,
    put_profile,
    delete_profile
);

fn list(admin: &Admin, app: &App, kind: ResourceKind, paging: Paging) -> Result<Json<Page<Value>>, Problem> {
    let pager = Pager::new(app, &admin.caller, kind.as_str(), paging)?;
    Ok(Json(pager.page_of(
        admin.resources(kind),
        |defined| defined.resource.name().to_owned(),
        |defined| with_state(admin, &defined, defined.summary()),
    )))
}

fn read(admin: &Admin, kind: ResourceKind, name: &str) -> Result<Response, Problem> {
    let defined = admin.resource(kind, name)?;
    Ok(([(ETAG, defined.etag())], Json(with_state(admin, &defined, defined.view()))).into_response())
}

async fn put(
    admin: &Admin,
    kind: ResourceKind,
    name: &str,
    headers: &HeaderMap,
    mut body: JsonBody,
) -> Result<Response, Problem> {
    if let Some(fields) = body.0.as_object_mut() {
        // What was read can be written back as it is.
        fields.retain(|key, _| key != "source" && key != "status");
        if fields.entry("name").or_insert(name.into()) != name {
            return Err(Mistake::at("/name", "it differs from the name in the path").into());
        }
    }
    let resource = match kind {
        ResourceKind::Server => Resource::Server(body.into()?),
        ResourceKind::Role => Resource::Role(body.into()?),
        ResourceKind::Profile => Resource::Profile(body.into()?),
    };
    resource.check()?;
    let changes = admin.apply(&[Edit::Put(resource)], &precondition(headers), false).await?;
    let is_new = changes.iter().any(|change| change.action == Action::Create);
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, read(admin, kind, name)?).into_response())
}

/// Adds the read-only fields.
fn with_state(admin: &Admin, defined: &Defined, mut view: Value) -> Value {
    view["source"] = json!(defined.source);
    if let Some(status) =
        defined.resource.as_server().and_then(|server| admin.server_status(server.name.as_str()))
    {
        view["status"] = json!(status);
    }
    view
}

fn precondition(headers: &HeaderMap) -> Precondition {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    Precondition { if_match: text(IF_MATCH), if_none_match: text(IF_NONE_MATCH) }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApplyRequest {
    pub servers: Vec<Server>,
    pub roles: Vec<Role>,
    pub profiles: Vec<Profile>,
    /// Check everything and report the changes, but make none.
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub dry_run: bool,
    pub changes: Vec<Change>,
    /// What is wrong with servers that were nonetheless accepted, such as a backend that does not answer.
    pub warnings: Vec<String>,
}

/// Create or replace several resources, all or none
#[utoipa::path(post, path = "/admin/v1/apply", tag = "apply", request_body = ApplyRequest,
    responses((status = OK, description = "What changed, or would", body = Applied)))]
async fn apply(Granted(admin): Granted<Admin>, body: JsonBody) -> Result<Json<Applied>, Problem> {
    let ApplyRequest { servers, roles, profiles, dry_run } = body.into()?;
    let resources = Resources { servers, roles, profiles }.checked()?;
    let edits: Vec<Edit> = resources.into_iter().map(|(_, resource)| Edit::Put(resource)).collect();
    let changes = admin.apply(&edits, &Precondition::default(), dry_run).await?;

    let servers = changes.iter().filter(|change| change.kind == ResourceKind::Server && !dry_run);
    let statuses = servers.filter_map(|change| Some((&change.name, admin.server_status(&change.name)?)));
    let warnings = statuses.flat_map(|(server, status)| {
        let skipped =
            status.skipped.into_iter().map(|tool| format!("`{}` is skipped: {}", tool.name, tool.reason));
        status.error.into_iter().chain(skipped).map(move |warning| format!("server `{server}`: {warning}"))
    });
    Ok(Json(Applied {
        dry_run,
        warnings: warnings.chain(admin.members_of_unknown_issuers(&edits)).collect(),
        changes,
    }))
}
