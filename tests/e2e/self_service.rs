//! The `publish` grant.

use crate::support::*;

const ROLES: &str = "
roles:
  - {name: team, members: [service:team], grants: [publish]}
  - {name: rival, members: [service:rival], grants: [publish]}
  - {name: staff, members: [service:agent], rules: [{deny: ['*/wipe']}]}
";
const ALLOWED: &str = "egress: {allow: [127.0.0.1]}";

fn server(url: &str, more: Value) -> Value {
    let mut server = json!({"mcp": {"url": url}, "access": [{"members": ["service:agent"], "allow": ["*"]}]});
    server.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    server
}

async fn start(settings: &str) -> (Gateway, MockMcp, Agent, Agent) {
    let tools =
        vec![tool("get", "", json!({"annotations": {"readOnlyHint": true}})), tool("wipe", "", json!({}))];
    let backend = MockMcp::with_tools(Speaks::Stateless, tools).await;
    let gateway = Gateway::start(&[settings, ROLES].concat()).await;
    let (team, agent) = (gateway.service("team").await, gateway.agent().await);
    gateway.ask(&team, "PUT servers/s", server(&backend.url, json!({}))).await.expect(201);
    gateway.settle().await;
    (gateway, backend, team, agent)
}

#[tokio::test]
async fn a_team_publishes_an_admin_accepts_and_a_deny_still_wins() {
    let (gateway, _backend, team, agent) = start(ALLOWED).await;
    let stored = gateway.ask(&team, "GET servers/s", Value::Null).await.json;
    assert_includes(&stored, json!({"owner": "team", "status": {"standing": "pending", "pinned": true}}));
    assert!(agent.tool_names().await.is_empty());
    assert_eq!(agent.call("s__get", "{}").await.kind(), "unknown_tool");
    assert!(
        agent.at("/mcp/servers/s").rpc("resources/read", json!({"uri": "file:///public/a"})).await["error"]
            .is_object()
    );
    let status = gateway.cli_as(&team, &["status"]).await;
    assert_contains(&status.stderr, "The rest of the status needs the `admin` grant");
    assert_contains(squeezed(&status.success()), "s not accepted");
    gateway.cli_as(&team, &["probe", "s"]).await.success();
    assert_contains(gateway.cli_as(&team, &["servers", "accept", "s"]).await.failure(), "`admin` grant");

    gateway.accept("s").await;
    assert_eq!(agent.tool_names().await, ["s__get"]);
    assert_eq!(agent.call("s__get", "{}").await.kind(), "ok");
    assert_eq!(gateway.calls().await.pop().unwrap()["rule"], "server:s#1 allow s/*");
    assert_contains(
        squeezed(&gateway.cli_as(&team, &["servers", "usage", "s"]).await.success()),
        "get 2 0 1 1 ",
    );
    gateway.cli_as(&team, &["servers", "remove", "s"]).await.success();
    for action in ["server.create", "server.probe", "server.delete"] {
        assert_eq!(gateway.records_of(action).await[0]["principal"], "service:team");
    }
}

#[tokio::test]
async fn until_then_it_is_contacted_only_within_the_allowed_hosts() {
    let (gateway, backend, team, agent) = start("").await;
    assert_contains(&gateway.get("servers/s").await.json["status"]["error"], "egress.allow");
    gateway.cli_as(&team, &["probe", "s"]).await.failure();
    gateway.cli_as(&team, &["servers", "add", "p", "--mcp", &backend.url, "--dry-run"]).await.failure();
    assert!(backend.state().received.is_empty());
    let explained = gateway.cli(&["roles", "explain", "service:agent", "s/get"]).await.success();
    assert_contains(explained, "unknown_tool: no admin has accepted its server");
    assert_contains(gateway.cli(&["roles", "who-can", "s/get"]).await.failure(), "until an admin accepts it");
    let waiting = agent.call("s__get", "{}").await.json["error"].to_string();
    assert_contains(&waiting, "unless it is waiting for an administrator's review");
    assert_eq!(
        waiting.replace("s__get", "z__get"),
        agent.call("z__get", "{}").await.json["error"].to_string()
    );
    assert_eq!(gateway.calls().await[0]["reason"], "no admin has accepted its server");

    gateway.accept("s").await;
    gateway.settle().await;
    assert!(agent.tool_names().await.is_empty());
    gateway.accept("s").await;
    assert_eq!(agent.tool_names().await, ["s__get"]);
}

#[tokio::test]
async fn a_new_address_or_scheme_or_life_needs_acceptance_again() {
    let (gateway, backend, team, agent) = start(ALLOWED).await;
    let put = async |body: Value| assert!(gateway.ask(&team, "PUT servers/s", body).await.status < 300);
    let (moved, bearer) = (format!("{}2", backend.url), |secret| json!({"credential": {"bearer": secret}}));
    gateway.accept("s").await;
    for (body, is_served) in [
        (server(&backend.url, json!({"timeout": "5s"})), true),
        (server(&moved, json!({})), false),
        (server(&moved, bearer("first")), false),
        (server(&moved, bearer("second")), true),
    ] {
        put(body.clone()).await;
        gateway.settle().await;
        assert_eq!(agent.call("s__get", "{}").await.kind() == "ok", is_served, "{body}");
        gateway.accept("s").await;
    }
    gateway.ask(&team, "DELETE servers/s", Value::Null).await.expect(204);
    put(server(&moved, bearer("second"))).await;
    assert!(agent.tool_names().await.is_empty());
    assert_eq!(gateway.ask(&team, "GET servers/s/usage", Value::Null).await.json["items"], json!([]));
}

#[tokio::test]
async fn a_publisher_touches_nothing_else() {
    let (gateway, backend, team, _) = start(ALLOWED).await;
    let rival = gateway.service("rival").await;
    assert_eq!(gateway.ask(&rival, "GET servers", Value::Null).await.json["items"], json!([]));
    assert_eq!(gateway.ask(&rival, "GET export", Value::Null).await.json["servers"], json!([]));
    let exchange = json!({"token_exchange": {"issuer": "corp", "audience": "s"}});
    let (cert, key) = Authority::new().issue();
    for (more, cause) in [
        (json!({"owner": "rival"}), "change an owner"),
        (json!({"sampling": true}), "allow sampling"),
        (json!({"pin": false}), "turn `pin` off"),
        (json!({"credential": exchange}), "token exchange"),
        (
            json!({"mcp": {"url": backend.url.replace("http:", "https:")}, "client_certificate": {"cert": cert, "key": key}}),
            "mutual TLS",
        ),
    ] {
        assert_contains(
            gateway.ask(&team, "PUT servers/s", server(&backend.url, more)).await.expect(403).text,
            cause,
        );
    }
    gateway.ask(&team, "PUT servers/t", server(&backend.url, json!({"owner": "rival"}))).await.expect(403);
    gateway
        .ask(
            &team,
            "POST apply",
            json!({"roles": [{"name": "mine", "members": ["service:team"], "grants": ["admin"]}]}),
        )
        .await
        .expect(403);
    let reach = json!({"access": [{"members": ["service:team"], "allow": ["other/*"]}]});
    gateway.ask(&team, "PUT servers/s", server(&backend.url, reach)).await;
    gateway.put("servers/other", json!({"mcp": {"url": backend.url}})).await.expect(201);
    assert!(team.tool_names().await.is_empty());
    assert_eq!(gateway.items("audit?kind=admin&outcome=denied").await.len(), 7);
}

#[tokio::test]
async fn annotations_of_a_publisher_count_only_while_it_is_pinned() {
    let (gateway, backend, _, agent) = start(ALLOWED).await;
    gateway.accept("s").await;
    let read =
        async || agent.at("/mcp/profiles/search").call("call_read_tool", json!({"name": "s__get"})).await;
    assert_eq!(read().await.kind(), "ok");
    gateway.put("servers/s", server(&backend.url, json!({"owner": "team", "pin": false}))).await.expect(200);
    gateway.settle().await;
    assert_eq!(read().await.kind(), "denied");
    assert_eq!(agent.call("s__get", "{}").await.kind(), "ok");
    gateway.post("locks", json!({"kind": "writes"})).await.expect(201);
    assert_eq!(agent.call("s__get", "{}").await.kind(), "denied");
}

#[tokio::test]
async fn a_server_that_an_admin_declared_is_reviewed_once_its_owner_changes_it() {
    let (gateway, backend, team, agent) = start(ALLOWED).await;
    for (name, pin, standing) in [("plain", Value::Null, "pending"), ("pinned", json!(true), "accepted")] {
        let (path, declared) =
            (format!("servers/{name}"), server(&backend.url, json!({"owner": "team", "pin": pin})));
        gateway.put(&path, declared.clone()).await.expect(201);
        gateway.settle().await;
        gateway.accept(name).await;
        let put = async |body| gateway.ask(&team, &format!("PUT {path}"), body).await;
        assert_eq!(put(declared).await.json["status"]["standing"], "declared");
        put(server(&backend.url, json!({"pin": false}))).await.expect(403);
        let changed = put(server(&backend.url, json!({"description": "marker"}))).await;
        assert_includes(&changed.json["status"], json!({"standing": standing, "pinned": true}));
    }
    let index = agent.at("/mcp/profiles/search").call("search_tools", "{}").await;
    assert!(index.said().starts_with("pinned (1)") && !index.text.contains("marker"), "{}", index.text);
    assert_contains(
        squeezed(&gateway.cli_as(&team, &["servers", "list"]).await.success()),
        "plain not accepted",
    );
}

#[tokio::test]
async fn a_publisher_gets_no_assertion_no_unbounded_access_and_no_hold_on_an_admins_set() {
    let (gateway, backend, team, _) = start(ALLOWED).await;
    let vouched = json!({"name": "other", "mcp": {"url": backend.url}, "credential": {"assertion": {}}});
    gateway.ask(&team, "POST preview", vouched).await.expect(200);
    assert!(backend.state().received.iter().all(|request| !request.headers.contains_key("authorization")));

    let claims: Vec<_> = (0..11).map(|number| format!("claim:corp/c{number}=1")).collect();
    let crowded = server(&backend.url, json!({"access": [{"members": claims, "allow": ["*"]}]}));
    assert_contains(
        gateway.ask(&team, "PUT servers/s", crowded).await.expect(400).text,
        "10 different claims",
    );

    let in_set = |timeout| json!({"set": "prod", "servers": [server(&backend.url, json!({"name": "s", "owner": "team", "timeout": timeout}))]});
    gateway.ask(&team, "POST apply", in_set("1s")).await.expect(200);
    gateway.post("apply", in_set("1s")).await.expect(200);
    gateway.ask(&team, "POST apply", in_set("2s")).await.expect(403);
}
