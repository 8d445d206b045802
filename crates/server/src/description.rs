//! The OpenAPI description, generated from the routes.

use std::sync::LazyLock;

use gateway::ServerStatus;
use identity::{Connection, OauthGrant};
use model::{AuditKind, AuditRecord, Outcome, Source};
use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(title = "Toolgate", description = "The MCP endpoints, the admin API and the OAuth endpoints of a Toolgate gateway."),
    components(schemas(Problem, ServerStatus, Source, Outcome, AuditKind, AuditRecord, OauthGrant, Connection)),
    security(("bearer" = [])),
)]
struct Frame;

pub(crate) fn frame() -> utoipa::openapi::OpenApi {
    let mut frame = Frame::openapi();
    frame.info.license = None;
    frame
}

pub(crate) static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(crate::routes().into_openapi());
    let reference = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let read_only = |name: &str| json!({"allOf": [reference(name)], "readOnly": true});

    let components = &mut document["components"];
    components["securitySchemes"] = json!({"bearer": {"type": "http", "scheme": "bearer", "description": "An API key, or an access token from the gateway or from an issuer."}});
    components["schemas"]["Role"]["properties"]["source"] = read_only("Source");
    components["schemas"]["Profile"]["properties"]["source"] = read_only("Source");
    components["schemas"]["Server"]["properties"]["source"] = read_only("Source");
    components["schemas"]["Server"]["properties"]["status"] = read_only("ServerStatus");

    // utoipa copies each item's schema into its page, where the fields above would be missing.
    for item in ["Server", "Role", "Profile", "Key", "AuditRecord", "OauthGrant", "Connection"] {
        components["schemas"][format!("Page_{item}")]["properties"]["items"]["items"] = reference(item);
    }

    let problem = json!({"description": "An error", "content": {"application/problem+json": {"schema": reference("Problem")}}});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        operation["responses"]["default"] = problem.clone();
    }
    document
});
