//! Each kind of caller tries each admin route, so that `routes.md` says who really gets through.

use std::collections::HashMap;

use crate::support::*;

const CALLERS: [&str; 6] = ["admin", "owner", "publisher", "approver", "auditor", "user"];
const CONFIG: &str = "
egress: {allow: [127.0.0.1]}
roles:
  - {name: admin, members: [service:the-admin], grants: [admin]}
  - {name: owner, members: [service:the-owner], grants: [publish]}
  - {name: publisher, members: [service:the-publisher], grants: [publish]}
  - {name: approver, members: [service:the-approver]}
  - {name: auditor, members: [service:the-auditor], grants: [audit]}
  - {name: user, members: [service:the-user], rules: [{allow: ['*/*']}, {require_approval: ['*/*'], by: approver}]}
";

/// A query and a body that ask for something real.
fn request_for(route: &str, url: &str) -> (&'static str, Value) {
    match route {
        "PUT servers/{name}" => ("", json!({"owner": "owner", "mcp": {"url": url}, "timeout": "9s"})),
        "POST apply" => ("", json!({"servers": [{"name": "x", "owner": "owner", "mcp": {"url": url}}]})),
        "POST preview" => ("", json!({"name": "y", "mcp": {"url": url}})),
        "PUT skills/{name}" => ("", skill("x", "Another.")),
        "POST servers/{name}/accept" | "POST skills/{name}/accept" => ("", json!({"hashes": []})),
        "POST explain" => ("", json!({"principal": "service:a", "server": "x", "tool": "get"})),
        "POST keys" => ("", json!({"service": "a"})),
        "POST locks" => ("", json!({"kind": "client", "target": "a"})),
        "POST approvals/{id}/refuse" => ("", json!({"reason": "No"})),
        "GET who-can" => ("?server=x&tool=get", Value::Null),
        "PUT guards/{name}" => ("", json!({"detect": ["email"], "action": "record"})),
        "POST shadow/enforce" => ("", json!({"id": "guard:x"})),
        "DELETE grants" | "DELETE connections" | "GET history" | "DELETE history" => {
            ("?principal=service:a", Value::Null)
        }
        _ if route.starts_with('P') => ("", json!({})),
        _ => ("", Value::Null),
    }
}

/// The callers that got through, by the route's method and path.
pub async fn measure(description: &Value) -> HashMap<String, Vec<&'static str>> {
    let (backend, gateway) =
        (MockMcp::start(Speaks::Stateless, &["get"]).await, Gateway::start(CONFIG).await);
    let callers = futures_util::future::join_all(
        CALLERS.map(async |name| gateway.service(&format!("the-{name}")).await),
    )
    .await;
    let mut routes = Vec::new();
    for (path, item) in description["paths"].as_object().unwrap() {
        let path = path.strip_prefix("/admin/v1/").into_iter();
        routes.extend(path.flat_map(|path| {
            item.as_object().unwrap().keys().map(move |method| (path, method.to_uppercase()))
        }));
    }
    routes.sort();

    let mut permitted = HashMap::new();
    for (row, (path, method)) in routes.iter().enumerate() {
        let route = format!("{method} {path}");
        let mut through = Vec::new();
        for (name, caller) in CALLERS.into_iter().zip(&callers) {
            let server = json!({"name": "x", "owner": "owner", "mcp": {"url": backend.url}});
            let mut owned = skill("x", "Anew.");
            (owned["owner"], owned["pin"]) = ("owner".into(), false.into());
            gateway
                .post(
                    "apply",
                    json!({"servers": [server], "roles": [{"name": "x"}], "profiles": [{"name": "x"}], "skills": [owned], "guards": [{"name": "x", "detect": ["secret"], "action": "record", "mode": "shadow"}]}),
                )
                .await
                .expect(200);
            gateway.settle().await;
            let held = callers[5].call("x__get", json!({"row": row})).await.error()["approval_id"].clone();
            let id = held.as_str().filter(|_| path.starts_with("approvals")).unwrap_or("x");
            let version = gateway.get("skills/x").await.json["status"]["version"].to_string();
            let (query, body) = request_for(&route, &backend.url);
            let reply = gateway
                .ask(
                    caller,
                    &(route.replace("{name}", "x").replace("{id}", id).replace("{version}", &version)
                        + query),
                    body,
                )
                .await;
            match reply.status {
                403 => {}
                200..300 => through.push(name),
                404 if id == "x" && path.contains("{id}") => through.push(name),
                _ => panic!("{route}: {}", reply.text),
            }
        }
        permitted.insert(format!("{method} /admin/v1/{path}"), through);
    }
    permitted
}
