//! The OpenAPI description, generated from the routes.

use std::sync::{Arc, LazyLock};

use axum::{Extension, Json};
use catalog::{ServerStatus, SkillStatus};
use control::{ApprovalView, Format, Pin, SkillVersion, Usage};
use credentials::Connection;
use discovery::{FoundSkill, ServerEntry};
use model::{
    ApprovalState, AuditKind, AuditRecord, BaseUrl, ErrorFacts, ErrorKind, GroupBy, Lock, Name, Outcome,
    Source, When,
};
use oauth::OauthGrant;
use serde::Serialize;
use serde_json::{Value, json};
use supervisor::TaskStatus;
use utoipa::{OpenApi, PartialSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;

#[derive(OpenApi)]
#[openapi(
    info(title = "Toolgate", description = "The MCP endpoints, tools over plain HTTP, the admin API and the OAuth endpoints of a Toolgate gateway."),
    components(schemas(Problem, ServerStatus, Source, Outcome, AuditKind, AuditRecord, OauthGrant, Connection, ApprovalView, ApprovalState, Lock, Name, Pin, Usage, SkillStatus, SkillVersion, FoundSkill, ServerEntry, When, GroupBy, Format, TaskStatus)),
    security(("bearer" = [])),
)]
struct Frame;

pub(crate) fn frame() -> utoipa::openapi::OpenApi {
    let mut frame = Frame::openapi();
    frame.info.license = None;
    frame
}

/// With no reference in it, for a document of its own.
pub(crate) static PROBLEM: LazyLock<Value> = LazyLock::new(|| {
    let (mut problem, mut facts) =
        (json!(Problem::schema()), json!(ErrorFacts::schema())["properties"].take());
    facts["kind"] = json!(ErrorKind::schema());
    for (name, schema) in facts.as_object().into_iter().flatten() {
        problem["properties"][name] = schema.clone();
    }
    problem
});

pub(crate) fn routes() -> OpenApiRouter {
    OpenApiRouter::new().routes(routes!(api_description))
}

/// The OpenAPI description of every route
#[utoipa::path(get, path = "/openapi.json", tag = "operations", security(()),
    responses((status = OK, description = "An OpenAPI 3.1 document", body = Object)))]
async fn api_description(base: Option<Extension<Arc<BaseUrl>>>) -> Json<Served> {
    Json(Served { document: &DOCUMENT, servers: base.map(|base| json!([{"url": base.url()}])) })
}

#[derive(Serialize)]
struct Served {
    #[serde(flatten)]
    document: &'static Value,
    /// Without it, the routes start at the host's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    servers: Option<Value>,
}

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(crate::routes(None).into_openapi());
    let reference = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let read_only = |name: &str| json!({"allOf": [reference(name)], "readOnly": true});

    let components = &mut document["components"];
    components["securitySchemes"] = json!({"bearer": {"type": "http", "scheme": "bearer", "description": "An API key, or an access token from the gateway or from an issuer."},
        "session": {"type": "apiKey", "in": "cookie", "name": "__Host-toolgate-session", "description": "A sign-in to the console. Its name differs over plain HTTP, and under a path."}});
    components["schemas"]["Problem"] = PROBLEM.clone();
    for resource in ["Server", "Role", "Profile", "Skill", "Guard"] {
        components["schemas"][resource]["properties"]["source"] = read_only("Source");
        components["schemas"][resource]["properties"]["set"] = read_only("Name");
        components["schemas"][resource]["properties"]["warnings"] = json!({"type": "array", "items": {"type": "string"}, "readOnly": true,
            "description": "Only in the answer to a write: what is legal in it but needs attention."});
    }
    components["schemas"]["Server"]["properties"]["status"] = read_only("ServerStatus");
    components["schemas"]["Skill"]["properties"]["status"] = read_only("SkillStatus");

    // utoipa copies each item's schema into its page, where the fields above would be missing.
    for item in [
        "Server",
        "Role",
        "Profile",
        "Skill",
        "Guard",
        "SkillVersion",
        "FoundSkill",
        "ServerEntry",
        "Key",
        "AuditRecord",
        "OauthGrant",
        "Connection",
        "ApprovalView",
        "Lock",
        "Pin",
        "Usage",
    ] {
        components["schemas"][format!("Page_{item}")]["properties"]["items"]["items"] = reference(item);
    }

    let problem = json!({"description": "An error", "content": {"application/problem+json": {"schema": reference("Problem")}}});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        operation["responses"]["default"] = problem.clone();
    }
    document
});
