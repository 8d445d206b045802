//! What is said before a change takes something from a server's callers.

use crate::support::*;

const ROLES: &str = "
roles:
  - {name: payments, members: [service:team], grants: [publish]}
  - {name: staff, members: [service:agent], rules: [{allow: ['s/*']}, {deny: [s/wipe]}]}
";

fn document(ids: &[&str]) -> String {
    let paths = ids.iter().map(|id| (format!("/{id}"), json!({"get": {"operationId": id}})));
    json!({"openapi": "3.1.0", "paths": Value::from_iter(paths)}).to_string()
}

/// Sends the form of the server `s`, as it was first opened or as the `earlier` page holds it.
async fn edit(console: &Console, earlier: Option<&Page>, fields: &[(&str, &str)]) -> Page {
    let opened = console.get("/servers/s/edit").await;
    let [etag, kept] = ["etag", "kept"].map(|name| earlier.unwrap_or(&opened).value(name));
    console.post("/servers/s/edit", &[fields, &[("etag", &etag), ("kept", &kept)]].concat()).await
}

async fn hazards(gateway: &Gateway, who: &Agent, mut server: Value) -> String {
    server["name"] = "s".into();
    let planned =
        gateway.ask(who, "POST apply", json!({"servers": [server], "dry_run": true})).await.expect(200);
    planned.json["hazards"].to_string()
}

/// With no `egress.allow`, a publisher's server whose address and tools are accepted.
async fn accepted() -> (Gateway, MockMcp, Agent) {
    let (backend, gateway) =
        (MockMcp::start(Speaks::Stateless, &["get", "put"]).await, Gateway::start(ROLES).await);
    let team = gateway.service("team").await;
    gateway.ask(&team, "PUT servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    for _ in 0..2 {
        gateway.accept("s").await;
        gateway.settle().await;
    }
    (gateway, backend, team)
}

#[tokio::test]
async fn a_publisher_picks_tools_at_the_accepted_address_and_reaches_no_other() {
    let (gateway, backend, team) = accepted().await;
    let console = Console::with_key(&gateway, &team.token).await;
    let preview = edit(&console, None, &[("mcp", &backend.url)]).await;
    preview.reads(200, "Only an admin can unpin it");
    let ticks = [("mcp", backend.url.as_str()), ("listed", "2"), ("tool", "get"), ("step", "save")];
    edit(&console, Some(&preview), &ticks).await.reads(200, "is saved");
    assert_eq!(gateway.agent().await.tool_names().await, ["s__get"]);

    let other = MockMcp::start(Speaks::Stateless, &["a"]).await;
    let token =
        json!({"client_credentials": {"token_url": other.url, "client_id": "a", "client_secret": "b"}});
    for server in [
        json!({"name": "s", "mcp": {"url": other.url}}),
        json!({"name": "s", "mcp": {"url": format!("{}/more", backend.url)}}),
        json!({"name": "s", "mcp": {"url": backend.url}, "credential": token}),
        json!({"name": "s", "rest": {"base_url": backend.url, "openapi": other.url}}),
        json!({"name": "t", "mcp": {"url": backend.url}}),
    ] {
        assert_contains(gateway.ask(&team, "POST preview", server).await.expect(400).text, "egress.allow");
    }
    gateway.ask(&team, "PUT servers/s", json!({"mcp": {"url": other.url}})).await.expect(200);
    gateway.ask(&team, "POST preview", json!({"name": "s", "mcp": {"url": other.url}})).await.expect(400);
    assert!(other.state().received.is_empty());
}

#[tokio::test]
async fn nobody_takes_a_server_offline_unwarned() {
    let (gateway, backend, team) = accepted().await;
    let (other, agent) = (MockMcp::start(Speaks::Stateless, &["get"]).await, gateway.agent().await);
    let moved = [("owner", "payments"), ("mcp", other.url.as_str()), ("step", "save")];
    for who in [&team, &gateway.bearer(ADMIN_KEY)] {
        for (server, cause) in [
            (json!({"owner": "payments", "mcp": {"url": other.url}}), "offline, since its address changes"),
            (
                json!({"owner": "payments", "mcp": {"url": backend.url}, "credential": {"bearer": "a"}}),
                "kind of its credential",
            ),
        ] {
            assert_contains(hazards(&gateway, who, server).await, cause);
        }
        assert_eq!(
            hazards(
                &gateway,
                who,
                json!({"owner": "payments", "mcp": {"url": backend.url}, "timeout": "9s"})
            )
            .await,
            "[]"
        );
        edit(&Console::with_key(&gateway, &who.token).await, None, &moved)
            .await
            .reads(200, "It would go offline");
    }
    assert_eq!(agent.call("s__get", "{}").await.kind(), "ok");

    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    let warned = edit(&admin, None, &moved).await;
    warned.reads(200, "It loses the tool put");
    edit(&admin, Some(&warned), &moved).await.reads(200, "s not accepted");
}

#[tokio::test]
async fn the_form_pins_and_unpins_after_saying_what_that_does() {
    let (backend, gateway) = (MockMcp::start(Speaks::Stateless, &["get"]).await, Gateway::start(ROLES).await);
    gateway.put("servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    for (pin, warning, shown) in [
        ("on", "since it becomes pinned", "Pinned Yes"),
        ("off", "no review, beginning with get", "Pinned No"),
    ] {
        let fields = [("mcp", backend.url.as_str()), ("pin", pin), ("step", "save")];
        let warned = edit(&admin, None, &fields).await;
        warned.reads(200, warning);
        edit(&admin, Some(&warned), &fields).await.reads(200, shown);
        assert_eq!(gateway.get("servers/s").await.json["status"]["pinned"], pin == "on");
    }
    gateway.cli(&["servers", "add", "t", "--mcp", &backend.url, "--pin"]).await.success();
    assert_eq!(gateway.get("servers/t").await.json["status"]["pinned"], true);
}

#[tokio::test]
async fn a_document_that_lacks_a_chosen_operation_says_so_before_it_is_saved() {
    let (api, gateway) = (MockRest::start(json!({}), json!({})).await, Gateway::start(ROLES).await);
    let server = |ids: &[&str]| json!({"rest": {"document": document(ids), "base_url": api.url}, "include": [{"id": "list"}, {"id": "wipe"}]});
    let mut stored = server(&["list", "wipe", "other"]);
    (stored["timeout"], stored["overrides"]) = ("9s".into(), json!({"list": {"description": "Ours"}}));
    gateway.put("servers/s", stored).await.expect(201);
    let renamed = ["list", "wipeAll", "other"];
    let said = hazards(&gateway, &gateway.bearer(ADMIN_KEY), server(&renamed)).await;
    assert_contains(&said, "it loses the tool `wipe` (the nearest is `wipeAll`), named by the role `staff`");
    assert_contains(&said, "it would lose what is set in `timeout`, `overrides.list`");

    let (admin, file) = (Console::with_key(&gateway, ADMIN_KEY).await, document(&renamed));
    let fields = [("kind", "rest"), ("base_url", api.url.as_str()), ("step", "save")];
    api.set_document(document(&["wipe"]).parse().unwrap());
    let url = format!("{}/openapi.json", api.url);
    edit(&admin, None, &[&fields[..], &[("openapi", &url)]].concat())
        .await
        .reads(200, "The override of list does not apply");
    let warned = edit(&admin, None, &[&fields[..], &[("document", &file)]].concat()).await;
    warned.reads(200, "Not saved yet It loses the tool wipe (the nearest is wipeAll )");

    // A mistaken URL does not cost the file that was sent before it.
    let mistaken = edit(&admin, Some(&warned), &[&fields[..], &[("openapi", "nowhere")]].concat()).await;
    mistaken.shows(400, "data-field=\"openapi\"");
    let warned = edit(&admin, Some(&mistaken), &fields).await;
    edit(&admin, Some(&warned), &fields)
        .await
        .reads(200, "include names wipe , which matches no tool; the nearest is wipeAll");
    assert_eq!(gateway.get("servers/s").await.json["rest"]["document"], file);
    admin.post("/servers/s/edit", &[("kept", "old"), ("holds", "input")]).await.reads(400, "give it again");
}

#[tokio::test]
async fn a_misspelt_owner_is_pointed_out() {
    let (backend, gateway) = (MockMcp::start(Speaks::Stateless, &["get"]).await, Gateway::start(ROLES).await);
    let (doubt, server) =
        ("the nearest is `payments`", json!({"owner": "paymnets", "mcp": {"url": backend.url}}));
    assert_contains(
        gateway.ask(&gateway.service("team").await, "PUT servers/s", server.clone()).await.expect(403).text,
        doubt,
    );
    assert_contains(&gateway.put("servers/s", server).await.expect(201).json["warnings"], doubt);
    assert_contains(gateway.cli(&["status"]).await.success(), doubt);
    assert_contains(
        gateway.cli(&["servers", "add", "t", "--mcp", &backend.url, "--owner", "payment"]).await.stderr,
        doubt,
    );
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    admin.get("/servers/s").await.reads(200, "Its owner paymnets is no role");
    let new = [("name", "u"), ("owner", "Payments"), ("mcp", &backend.url), ("step", "save")];
    admin.post("/new-server", &new).await.reads(200, "Not saved yet Its owner Payments is no role");
    gateway.get("servers/u").await.expect(404);

    gateway.setup.write(
        "other.yaml",
        format!("servers: [{{name: a, owner: paymnets, mcp: {{url: '{}'}}}}]{ROLES}", backend.url),
    );
    assert_contains(gateway.setup.run(&["check", "other.yaml"]).await.stderr, doubt);
}

#[tokio::test]
async fn deleting_a_server_says_what_names_it_and_a_publisher_learns_only_how_many() {
    let (gateway, _backend, team) = accepted().await;
    gateway.put("profiles/few", json!({"tools": ["s/get"]})).await.expect(201);
    gateway.post("locks", json!({"kind": "tool", "target": "s/put"})).await.expect(201);
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    admin
        .get("/servers/s")
        .await
        .shows(200, "connections? It is named by the role staff, the profile few, a lock on s/put");
    let planned = gateway.cli_as(&team, &["servers", "remove", "s", "--dry-run"]).await;
    assert_contains(&planned.stderr, "named by 3 of the admins' roles, profiles, guards and locks");
    assert_contains(gateway.cli(&["servers", "remove", "s"]).await.stderr, "named by the role `staff`");
}
