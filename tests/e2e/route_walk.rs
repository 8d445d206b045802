//! Every route is called anonymously and by a caller with no role. Routes come from the running gateway's
//! description, and clippy refuses a route that is not described, so a new one fails here until it is listed.
//! Those that take a session are walked in `console_pages`.

use std::collections::BTreeSet;

use reqwest::Method;

use crate::support::*;

/// Each route, with the status for nobody and the status for a caller with no role.
const ROUTES: &[(&str, u16, u16)] = &[
    ("GET /healthz", 200, 200),
    ("GET /readyz", 200, 200),
    ("GET /openapi.json", 200, 200),
    ("GET /.well-known/oauth-protected-resource", 200, 200),
    ("GET /.well-known/oauth-protected-resource/admin", 200, 200),
    ("GET /.well-known/oauth-protected-resource/mcp", 200, 200),
    ("GET /.well-known/oauth-protected-resource/mcp/servers/{name}", 200, 200),
    ("GET /.well-known/oauth-authorization-server", 200, 200),
    ("GET /.well-known/openid-configuration", 200, 200),
    ("GET /console/style.css", 200, 200),
    ("GET /console/app.js", 200, 200),
    ("GET /console/frame.js", 200, 200),
    ("GET /console/sign-in", 200, 200),
    ("GET /console/sign-out", 200, 200),
    ("POST /console/sign-out", 200, 200),
    ("GET /oauth/jwks", 200, 200),
    ("POST /oauth/register", 400, 400),
    ("POST /oauth/token", 400, 400),
    ("POST /oauth/revoke", 400, 400),
    ("POST /oauth/device_authorization", 400, 400),
    ("GET /oauth/authorize", 400, 400),
    ("GET /oauth/consent", 400, 400),
    ("POST /oauth/consent", 400, 400),
    ("GET /oauth/callback", 400, 400),
    ("GET /oauth/device", 200, 200),
    ("GET /oauth/connect/{server}", 400, 400),
    ("GET /oauth/connect/{server}/callback", 400, 400),
    ("GET /oauth/connect/{server}/client.json", 200, 200),
    ("GET /.well-known/oauth-protected-resource/mcp/profiles/{name}", 200, 200),
    ("POST /mcp/profiles/{name}", 401, 200),
    ("GET /mcp/profiles/{name}", 401, 405),
    ("DELETE /mcp/profiles/{name}", 401, 405),
    ("GET /admin/v1/profiles", 401, 403),
    ("GET /admin/v1/profiles/{name}", 401, 403),
    ("PUT /admin/v1/profiles/{name}", 401, 403),
    ("DELETE /admin/v1/profiles/{name}", 401, 403),
    ("GET /admin/v1/context", 401, 403),
    ("GET /v0.1/servers", 404, 404),
    ("GET /v0.1/servers/{name}/versions", 404, 404),
    ("GET /v0.1/servers/{name}/versions/{version}", 404, 404),
    ("GET /v1/tools", 401, 200),
    ("GET /v1/tools/{server}/{tool}", 401, 404),
    ("POST /v1/tools/{server}/{tool}", 401, 404),
    ("POST /v1/scripts", 401, 403),
    ("GET /v1/servers", 401, 200),
    ("GET /v1/servers/{server}", 401, 404),
    ("GET /v1/servers/{server}/openapi.json", 401, 404),
    ("GET /v1/skills", 401, 200),
    ("GET /v1/skills/{name}", 401, 404),
    ("GET /v1/me", 401, 200),
    ("GET /admin/v1/me", 401, 200),
    ("GET /admin/v1/skills", 401, 403),
    ("GET /admin/v1/skills/{name}", 401, 403),
    ("PUT /admin/v1/skills/{name}", 401, 403),
    ("DELETE /admin/v1/skills/{name}", 401, 403),
    ("GET /admin/v1/skills/{name}/review", 401, 403),
    ("POST /admin/v1/skills/{name}/accept", 401, 403),
    ("GET /admin/v1/skills/{name}/history", 401, 403),
    ("GET /admin/v1/skills/{name}/history/{version}", 401, 403),
    ("GET /v1/connections", 401, 200),
    ("PUT /v1/connections/{server}", 401, 400),
    ("DELETE /v1/connections/{server}", 401, 404),
    ("POST /mcp", 401, 200),
    ("GET /mcp", 401, 405),
    ("DELETE /mcp", 401, 405),
    ("POST /mcp/servers/{name}", 401, 200),
    ("GET /mcp/servers/{name}", 401, 405),
    ("DELETE /mcp/servers/{name}", 401, 405),
    ("GET /admin/v1/servers", 401, 403),
    ("GET /admin/v1/servers/{name}", 401, 403),
    ("PUT /admin/v1/servers/{name}", 401, 403),
    ("DELETE /admin/v1/servers/{name}", 401, 403),
    ("POST /admin/v1/servers/{name}/probe", 401, 403),
    ("POST /admin/v1/preview", 401, 403),
    ("GET /admin/v1/roles", 401, 403),
    ("GET /admin/v1/roles/{name}", 401, 403),
    ("PUT /admin/v1/roles/{name}", 401, 403),
    ("DELETE /admin/v1/roles/{name}", 401, 403),
    ("POST /admin/v1/apply", 401, 403),
    ("GET /admin/v1/keys", 401, 403),
    ("POST /admin/v1/keys", 401, 403),
    ("DELETE /admin/v1/keys/{id}", 401, 403),
    ("GET /admin/v1/grants", 401, 403),
    ("DELETE /admin/v1/grants", 401, 403),
    ("DELETE /admin/v1/grants/{id}", 401, 403),
    ("GET /admin/v1/connections", 401, 403),
    ("DELETE /admin/v1/connections", 401, 403),
    ("DELETE /admin/v1/connections/{id}", 401, 403),
    ("GET /admin/v1/audit", 401, 403),
    ("GET /admin/v1/audit/follow", 401, 403),
    ("GET /admin/v1/audit/stats", 401, 403),
    ("GET /admin/v1/audit/export", 401, 403),
    ("GET /admin/v1/audit/status", 401, 403),
    ("GET /admin/v1/access-review", 401, 403),
    ("GET /admin/v1/servers/{name}/review", 401, 403),
    ("POST /admin/v1/servers/{name}/accept", 401, 403),
    ("GET /admin/v1/servers/{name}/history", 401, 403),
    ("GET /admin/v1/servers/{name}/usage", 401, 403),
    ("GET /admin/v1/export", 401, 403),
    ("POST /admin/v1/explain", 401, 403),
    ("GET /admin/v1/who-can", 401, 403),
    ("GET /admin/v1/guards", 401, 403),
    ("GET /admin/v1/guards/{name}", 401, 403),
    ("PUT /admin/v1/guards/{name}", 401, 403),
    ("DELETE /admin/v1/guards/{name}", 401, 403),
    ("GET /admin/v1/shadow", 401, 403),
    ("POST /admin/v1/shadow/enforce", 401, 403),
    ("GET /admin/v1/history", 401, 403),
    ("DELETE /admin/v1/history", 401, 403),
    ("GET /admin/v1/locks", 401, 403),
    ("POST /admin/v1/locks", 401, 403),
    ("DELETE /admin/v1/locks/{id}", 401, 403),
    ("GET /admin/v1/approvals", 401, 403),
    ("GET /admin/v1/approvals/{id}", 401, 403),
    ("POST /admin/v1/approvals/{id}/approve", 401, 403),
    ("POST /admin/v1/approvals/{id}/refuse", 401, 403),
    ("GET /admin/v1/overview", 401, 403),
    ("GET /admin/v1/load", 401, 403),
    ("GET /admin/v1/tasks", 401, 403),
    ("GET /admin/v1/warnings", 401, 403),
];

#[tokio::test]
async fn no_route_gives_anything_away() {
    let backend = MockMcp::start(Speaks::Stateless, &["classified_tool"]).await;
    let gateway = Gateway::start(ALLOW_ALL).await;
    gateway
        .put("servers/x", json!({"mcp": {"url": backend.url}, "description": "classified"}))
        .await
        .expect(201);
    gateway.put("roles/x", json!({"description": "classified"})).await.expect(201);
    gateway.put("profiles/x", json!({"description": "classified", "discovery": "search"})).await.expect(201);
    gateway.put("skills/x", skill("x", "classified")).await.expect(201);
    gateway.settle().await;
    let nobody = gateway.service("nobody").await.token;
    let changes = async || {
        Vec::from_iter(gateway.changes().await.into_iter().filter(|record| record["outcome"] == "ok"))
    };
    let before = changes().await;

    let description = Reply::to(gateway.request(Method::GET, "/openapi.json")).await.json;
    let described: BTreeSet<String> = (description["paths"].as_object().unwrap().iter())
        .flat_map(|(path, item)| {
            let methods = item
                .as_object()
                .unwrap()
                .iter()
                .filter(|(_, operation)| operation["security"][0]["session"].is_null());
            methods.map(move |(method, _)| format!("{} {path}", method.to_uppercase()))
        })
        .collect();
    assert_eq!(described, ROUTES.iter().map(|(route, ..)| route.to_string()).collect());

    for (route, anonymous, roleless) in ROUTES {
        let (method, path) = route.split_once(' ').unwrap();
        let request = || {
            let request = gateway.request(
                method.parse().unwrap(),
                &path
                    .replace("{name}", "x")
                    .replace("{id}", "x")
                    .replace("{server}", "x")
                    .replace("{tool}", "classifie_tool")
                    .replace("{version}", "1"),
            );
            request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))
        };
        for (request, status) in [(request(), anonymous), (request().bearer_auth(&nobody), roleless)] {
            let reply = Reply::to(request).await;
            assert_eq!(reply.status, *status, "{route}: {}", reply.text);
            assert!(!reply.text.contains("classified"), "{route}: {}", reply.text);
            // OAuth has its own form for errors, and people get pages.
            let is_problem = *status >= 400 && !path.starts_with("/oauth/");
            assert_eq!(reply.header("content-type") == "application/problem+json", is_problem, "{route}");
        }
    }
    assert_eq!(changes().await, before);
    Reply::to(gateway.request(Method::GET, "/admin/v1/nothing")).await.expect(404);
    Reply::to(gateway.request(Method::PATCH, "/admin/v1/roles/x")).await.expect(405);
}
