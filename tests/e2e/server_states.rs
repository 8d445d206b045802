//! What a probe claims to have checked, and the one word for a server's state.

use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;

use crate::support::*;

const ROLES: &str = "
roles:
  - {name: team, members: [service:team], grants: [publish]}
  - {name: all, members: [service:agent, service:admin], rules: [{allow: ['*/*']}]}
";

fn document() -> String {
    let paths = json!({"/a": {"post": {"operationId": "act"}, "get": {"operationId": "list"}}});
    json!({"openapi": "3.1.0", "paths": paths}).to_string()
}

/// Each step, as `layer result`.
fn results(probe: &Reply) -> String {
    let steps = probe.json["steps"].as_array().unwrap().iter();
    Vec::from_iter(steps.map(|step| format!("{} {}", step["layer"], step["result"]).replace('"', "")))
        .join(", ")
}

#[tokio::test]
async fn a_secret_that_was_not_tried_does_not_pass_and_a_call_is_offered() {
    let (api, gateway) = (MockRest::start(json!({}), json!({})).await, Gateway::start(ROLES).await);
    api.answer(401, &[], "");
    let server =
        json!({"rest": {"document": document(), "base_url": api.url}, "credential": {"bearer": "wrong"}});
    gateway.put("servers/api", server).await.expect(201);
    let probe = async |body| gateway.post("servers/api/probe", body).await.expect(200);

    let untried = probe(json!({})).await;
    assert_eq!(
        results(&untried),
        "dns ok, connection ok, tls not_used, credential not_checked, list ok, call not_checked"
    );
    assert_eq!(untried.json["suggested_tool"], "list");
    let printed = squeezed(&gateway.cli(&["probe", "api"]).await.success());
    assert_contains(&printed, "credential not checked");
    assert_contains(&printed, "`toolgate probe api list`");
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    admin.post("/servers/api", &[]).await.reads(200, "list says that it only reads");
    admin
        .post("/servers/api", &[("tool", "list"), ("arguments", "{")])
        .await
        .reads(400, "as one JSON object");
    assert!(api.received().is_empty());

    assert!(
        results(&probe(json!({"tool": "list"})).await)
            .ends_with("credential not_checked, list ok, call failed")
    );
    assert_eq!((gateway.calls().await.len(), api.received().len()), (1, 1));
    assert!(results(&probe(json!({})).await).ends_with("tls not_used, credential failed"));
    assert_eq!(gateway.get("servers/api").await.json["status"]["state"], "degraded");

    api.answer(200, &[], "");
    assert!(results(&probe(json!({"tool": "list"})).await).ends_with("credential ok, list ok, call ok"));
    admin.get("/servers").await.reads(200, "up no it has recovered; 1 of the last 2 calls failed");
}

#[tokio::test]
async fn a_secret_passes_only_where_a_request_is_refused_without_it() {
    let guarded = async |headers: HeaderMap| match headers
        .get("authorization")
        .is_some_and(|value| value == "Bearer right")
    {
        true => Ok(document()),
        false => Err(StatusCode::UNAUTHORIZED),
    };
    let url =
        serve(axum::Router::new().route("/guarded", get(guarded)).route("/open", get(async || document())))
            .await;
    let (mcp, gateway) = (MockMcp::start(Speaks::Stateless, &["a"]).await, Gateway::start("").await);
    for (key, backend, secret, result) in [
        ("rest", json!({"openapi": format!("{url}/guarded"), "base_url": url}), "right", "ok"),
        ("rest", json!({"openapi": format!("{url}/guarded"), "base_url": url}), "wrong", "failed"),
        ("rest", json!({"openapi": format!("{url}/open"), "base_url": url}), "wrong", "not_checked"),
        ("mcp", json!({"url": mcp.url}), "wrong", "not_checked"),
    ] {
        gateway.put("servers/s", json!({key: backend, "credential": {"bearer": secret}})).await;
        assert_contains(
            results(&gateway.post("servers/s/probe", json!({})).await),
            &format!("credential {result}"),
        );
    }
}

#[tokio::test]
async fn a_guarded_handshake_checks_the_credential() {
    let (guard, gateway) = (MockProvider::start("").await, Gateway::start("").await);
    let client =
        json!({"issuer_url": guard.url, "client_id": "gateway", "client_secret": MockProvider::SECRET});
    for speaks in Speaks::ALL {
        let backend = MockMcp::guarded(speaks, &guard).await;
        for (credential, result) in
            [(json!({"client_credentials": client}), "ok"), (json!({"bearer": "wrong"}), "failed")]
        {
            gateway.put("servers/s", json!({"mcp": {"url": backend.url}, "credential": credential})).await;
            let probe = gateway.post("servers/s/probe", json!({})).await;
            assert_contains(results(&probe), &format!("credential {result}"));
        }
    }
}

#[tokio::test]
async fn a_failed_probe_is_in_every_view_until_the_server_answers() {
    let ((socket, port), gateway) = (closed_port(), Gateway::start(ROLES).await);
    let server = json!({"rest": {"document": document(), "base_url": format!("http://127.0.0.1:{port}")}});
    gateway.put("servers/api", server).await.expect(201);
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    let probed = admin.post("/servers/api", &[]).await;
    probed.reads(200, "connection failed");
    probed.reads(200, "api down");
    admin.get("/servers/api").await.reads(200, "A probe failed at");
    admin.get("/servers").await.reads(200, "down no a probe failed");
    admin.get("/catalog/api").await.reads(200, "api down");
    let status = async || gateway.get("servers/api").await.json["status"].take();
    assert_includes(
        &status().await,
        json!({"state": "down", "health": "down", "failed_probe": {"layer": "connection"}}),
    );
    assert_contains(squeezed(&gateway.cli(&["status"]).await.success()), "api down");

    let router = axum::Router::new().fallback(async || "fine");
    tokio::spawn(axum::serve(socket.listen(8).unwrap(), router).into_future());
    assert_eq!(gateway.agent().await.call("api__list", "{}").await.kind(), "ok");
    assert_includes(&status().await, json!({"state": "up", "failed_probe": null}));
}

#[tokio::test]
async fn a_server_that_can_get_no_token_is_not_up() {
    let (api, gateway) = (MockRest::start(json!({}), json!({})).await, Gateway::start(ROLES).await);
    api.answer(401, &[("content-type", "application/json")], r#"{"error": "invalid_client"}"#);
    let client =
        json!({"token_url": format!("{}/token", api.url), "client_id": "a", "client_secret": "wrong"});
    let server = json!({"rest": {"document": document(), "base_url": api.url}, "credential": {"client_credentials": client}});
    gateway.put("servers/api", server).await.expect(201);
    assert_ne!(gateway.agent().await.call("api__list", "{}").await.kind(), "ok");
    assert_eq!(gateway.get("servers/api").await.json["status"]["state"], "degraded");
}

#[tokio::test]
async fn a_review_or_a_lock_is_named_alike_in_the_api_the_command_and_the_console() {
    let (backend, gateway) = (MockMcp::start(Speaks::Stateless, &["a"]).await, Gateway::start(ROLES).await);
    let (team, admin) = (gateway.service("team").await, Console::with_key(&gateway, ADMIN_KEY).await);
    let is_shown_as = async |state: &str| {
        gateway.settle().await;
        assert_eq!(gateway.get("servers/s").await.json["status"]["state"], state.replace(' ', "_"));
        let table = squeezed(&gateway.cli(&["servers", "list"]).await.success());
        assert!(table.contains(&format!("s {state} ")) && table.ends_with(" yes\n"), "{table}");
        admin.get("/servers").await.reads(200, &format!("team {state} yes"));
    };
    gateway.ask(&team, "PUT servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    is_shown_as("not accepted").await;
    gateway.accept("s").await;
    is_shown_as("withheld").await;
    gateway.accept("s").await;
    is_shown_as("up").await;
    gateway.post("locks", json!({"kind": "writes"})).await.expect(201);
    is_shown_as("disabled").await;
    admin.get("/servers/s").await.reads(200, "stop 1 of its 1 tool");
    gateway.post("locks", json!({"kind": "server", "target": "s"})).await.expect(201);
    assert_eq!(gateway.get("servers/s").await.json["status"]["health"], "down");
    is_shown_as("disabled").await;
    admin.get("/reviews/server/s").await.reads(200, "It is disabled");
}
