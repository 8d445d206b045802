//! The console's forms for servers, reviews, roles, keys and locks.

use reqwest::Method;

use crate::support::*;

const CONFIG: &str = "
egress: {allow: [127.0.0.1]}
roles:
  - {name: team, members: [service:team], grants: [publish]}
  - {name: all, members: [service:agent], rules: [{allow: ['*/*']}]}
";

async fn upload(gateway: &Gateway, console: &Console, fields: &[(&str, &str)], file: &[u8]) -> Page {
    let part = |name: &str, more: &str| {
        format!("--edge\r\ncontent-disposition: form-data; name=\"{name}\"{more}\r\n\r\n")
    };
    let proof = [("proof", console.proof.as_str())];
    let texts: String =
        fields.iter().chain(&proof).map(|(name, value)| part(name, "") + value + "\r\n").collect();
    let body =
        [texts.as_bytes(), part("document", "; filename=\"api.json\"").as_bytes(), file, b"\r\n--edge--\r\n"]
            .concat();
    let request =
        gateway.request(Method::POST, "/console/new-server").header("cookie", console.browser.cookies());
    Page {
        reply: Reply::to(request.header("content-type", "multipart/form-data; boundary=edge").body(body))
            .await,
    }
}

#[tokio::test]
async fn a_file_and_a_secret_are_sent_once_and_only_the_chosen_tools_are_published() {
    let operation = |id: &str| json!({"get": {"operationId": id, "summary": "Café"}});
    let api =
        MockRest::start(json!({"/a": operation("a"), "/b": operation("b"), "/c": operation("c")}), json!({}))
            .await;
    let gateway = Gateway::start(CONFIG).await;
    let (team, admin) = (Console::of(&gateway, "team").await, Console::with_key(&gateway, ADMIN_KEY).await);
    let fields = [("name", " api "), ("kind", "rest"), ("base_url", &api.url), ("credential", "bearer")];
    let first = [&fields[..], &[("secret", "marker-secret"), ("step", "preview")]].concat();

    let utf16 =
        Vec::from_iter(format!("\u{feff}{}", api.document()).encode_utf16().flat_map(u16::to_le_bytes));
    for file in [format!("\u{feff}{}\r\n", api.document()).into_bytes(), utf16] {
        upload(&gateway, &team, &first, &file).await.reads(200, "a Café");
    }
    upload(&gateway, &team, &first, b"caf\xe9").await.shows(400, &format!("value=\"{}\"", api.url));
    upload(&gateway, &team, &first, b"{}").await.reads(400, "The file that was sent before is kept");
    let preview = upload(&gateway, &team, &first, api.document().as_bytes()).await;
    assert!(!preview.reply.text.contains("marker-secret"));
    assert_eq!(gateway.items("servers").await.len(), 0);

    let kept = preview.value("kept");
    let save = [&fields[..], &[("kept", &kept), ("listed", "3"), ("step", "save")]].concat();
    team.post("/new-server", &save).await.reads(400, "Choose at least one tool");
    let save = [&save[..], &[("tool", "a"), ("tool", "c")]].concat();
    let mistaken = team.post("/new-server", &[&[("name", "An API")], &save[..]].concat()).await;
    assert_eq!(
        (mistaken.reply.status, mistaken.value("listed"), mistaken.value("tool")),
        (400, "3".into(), "a".into())
    );
    let other_file = api.document().replace("Café", "Bar");
    upload(&gateway, &team, &save, other_file.as_bytes()).await.reads(400, "has changed since the preview");
    team.post("/new-server", &save).await.reads(200, "It serves nobody until an admin accepts it");
    team.post("/new-server", &save).await.reads(409, "exists already");

    let review = admin.get("/reviews/server/api").await;
    admin
        .post("/reviews/server/api", &[("digest", "stale")])
        .await
        .reads(409, "has changed since that review");
    admin
        .post("/reviews/server/api", &[("digest", &review.value("digest"))])
        .await
        .reads(200, "Nothing waits");
    let agent = gateway.agent().await;
    assert_eq!(agent.tool_names().await, ["api__a", "api__c"]);
    assert_eq!(agent.call("api__a", json!({})).await.kind(), "ok");
    assert_eq!(api.last().headers["authorization"], "Bearer marker-secret");
    team.get("/servers/api/usage").await.reads(200, "a 1 0 0 1");
    team.post("/servers/api", &[]).await.reads(200, "connection ok");

    admin.post("/servers/api/switch", &[("to", "disabled")]).await.reads(200, "api disabled");
    assert_eq!(agent.call("api__a", json!({})).await.kind(), "denied");
    admin.get("/servers/api").await.reads(200, "Locked by service:admin");
    admin.post("/servers/api/switch", &[("to", "enabled")]).await.reads(200, "Enabled.");
    assert_eq!(agent.call("api__a", json!({})).await.kind(), "ok");
}

#[tokio::test]
async fn editing_a_server_keeps_all_that_the_form_does_not_show() {
    let (backend, gateway) =
        (MockMcp::start(Speaks::Stateless, &["get_a", "get_b", "drop"]).await, Gateway::start(CONFIG).await);
    let server = json!({"mcp": {"url": backend.url}, "credential": {"bearer": "marker"}, "timeout": "9s", "include": [{"id": "get_*"}]});
    gateway.put("servers/x", server.clone()).await.expect(201);
    gateway.settle().await;
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    let edit = async |url: &str, more: &[(&str, &str)]| {
        let etag = admin.get("/servers/x/edit").await.value("etag");
        admin
            .post(
                "/servers/x/edit",
                &[more, &[("etag", &etag), ("mcp", url), ("credential", "kept"), ("description", "New")]]
                    .concat(),
            )
            .await
    };
    assert_eq!(edit(&backend.url, &[]).await.reply.text.matches("\" checked disabled> get_").count(), 2);
    edit(&backend.url, &[("step", "save")]).await.reads(200, "is saved");
    assert_includes(
        &gateway.get("servers/x").await.json,
        json!({"description": "New", "timeout": "9s", "include": server["include"]}),
    );
    edit(&format!("{}/other", backend.url), &[]).await.reads(400, "secret is stored for this destination");

    let mut picked = server.clone();
    (picked["include"], picked["exclude"], picked["description"]) =
        (json!([{"id": "get_a"}]), json!([{"id": "dr*"}]), json!("New\r\n"));
    gateway.put("servers/x", picked.clone()).await.expect(200);
    let preview = edit(&backend.url, &[]).await;
    assert!(
        preview.reply.text.contains("checked> get_a")
            && !preview.reply.text.contains("checked> get_b")
            && !preview.text().contains("drop")
    );
    let kept = preview.value("kept");
    edit(
        &backend.url,
        &[("step", "save"), ("kept", &kept), ("listed", "2"), ("tool", "get_b"), ("tool", "get_a")],
    )
    .await
    .reads(200, "Tools 2");
    assert_includes(
        &gateway.get("servers/x").await.json,
        json!({"include": null, "exclude": picked["exclude"], "description": "New\r\n"}),
    );
    assert!(
        backend
            .received("tools/list")
            .iter()
            .all(|request| request.headers["authorization"] == "Bearer marker")
    );

    let elsewhere = MockMcp::start(Speaks::Stateless, &["a"]).await;
    for step in ["preview", "save"] {
        edit(&elsewhere.url, &[("step", step)]).await.reads(400, "secret");
    }
    assert!(elsewhere.state().received.is_empty());
    edit(&backend.url, &[("step", "save"), ("etag", "\"1\"")])
        .await
        .reads(409, "has changed since you opened");
}

#[tokio::test]
async fn a_role_is_saved_only_as_it_was_previewed() {
    let backend = MockMcp::start(Speaks::Stateless, &["get", "pay"]).await;
    let gateway = Gateway::start(&format!(
        "{}issuers: [{{name: corp, url: '{}'}}]",
        backend.config("x"),
        Issuer::start("").await.url
    ))
    .await;
    let limits = json!([{"rate": "5/s"}]);
    gateway
        .put(
            "roles/r",
            json!({"members": ["service:agent"], "rules": [{"allow": ["x/*"]}], "limits": limits}),
        )
        .await
        .expect(201);
    gateway.agent().await.call("x__pay", json!({"amount": 50})).await;
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    let etag = admin.get("/roles/r").await.value("etag");
    let send = async |condition: &str, more: &[(&str, &str)]| {
        let own = [
            ("etag", etag.as_str()),
            ("grant", "audit"),
            ("members", "service:agent\r\n\r\n group:corp/Open until late \r\nservice:temp until 2099-01-31"),
        ];
        let rule = |effect, patterns, when| {
            [
                ("effect", effect),
                ("patterns", patterns),
                ("when", when),
                ("by", "r"),
                ("scopes", ""),
                ("message", ""),
            ]
        };
        let rules =
            [rule("allow", "x/get\r\nx/pay", ""), rule("deny", "x/pay", condition), rule("allow", "", "")]
                .concat();
        admin.post("/roles/r", &[&own, &rules[..], more].concat()).await
    };
    send("args.amount >", &[]).await.reads(400, "Rules #2 when:");
    let preview = send("args.amount > 10", &[]).await;
    preview.reads(200, "service:temp gains 2 x/get, x/pay");
    preview.reads(200, "service:agent x/pay 1 denied r#2 deny x/pay");

    let previewed = preview.value("previewed");
    let save = [("step", "save"), ("previewed", previewed.as_str())];
    send("args.amount > 99", &save).await.reads(200, "Not saved yet");
    assert_eq!(gateway.get("roles/r").await.header("etag"), etag);
    send("args.amount > 10", &save).await.reads(200, "service:temp until 2099-01-31");
    assert_includes(
        &gateway.get("roles/r").await.json,
        json!({
            "members": ["service:agent", "group:corp/Open until late", {"member": "service:temp", "expires_at": "2099-01-31"}],
            "rules": [{"allow": ["x/get", "x/pay"]}, {"deny": ["x/pay"], "when": "args.amount > 10"}],
            "grants": ["audit"],
            "limits": limits,
        }),
    );
    send("args.amount > 10", &save).await.reads(409, "has changed since you opened");

    let question = [("tool", "x/pay"), ("principal", "service:agent"), ("arguments", r#"{"amount": 11}"#)];
    admin.post("/explain", &question).await.reads(200, "Deciding rule r#2 deny x/pay");
    admin.post("/explain", &question[..1]).await.reads(200, "service:temp conditional");
    let deletion = admin.post("/roles/r/delete", &[]).await;
    deletion.reads(200, "service:temp loses 2 x/get, x/pay no longer has the audit grant");
    admin
        .post("/roles/r/delete", &[("previewed", &deletion.value("previewed"))])
        .await
        .reads(200, "No roles yet");
}

#[tokio::test]
async fn keys_and_locks_are_made_and_ended() {
    let gateway = Gateway::start("").await;
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    admin
        .post("/keys", &[("service", "bot"), ("expires_in", "soon")])
        .await
        .reads(400, "not a length of time");
    let made = admin.post("/keys", &[("service", "bot"), ("description", ""), ("expires_in", "")]).await;
    let bot = gateway.bearer(made.between("<pre>", "</pre>"));
    assert!(!admin.get("/keys").await.text().contains(&bot.token));

    admin.post("/locks", &[("kind", "server"), ("target", "none")]).await.reads(400, "there is no server");
    let locks = admin.post("/locks", &[("kind", "principal"), ("target", "service:bot")]).await;
    bot.list().await.expect(403);
    admin
        .post(&format!("/locks/{}", locks.between("action=\"/console/locks/", "\"")), &[])
        .await
        .reads(200, "Nothing is locked");
    bot.list().await.expect(200);
    admin
        .post(&format!("/keys/{}", made.between("action=\"/console/keys/", "\"")), &[])
        .await
        .reads(200, "revoked");
    bot.list().await.expect(401);
}

#[tokio::test]
async fn a_required_object_is_sent_even_if_empty_and_a_time_is_found_as_it_is_shown() {
    let schema = json!({"type": "object", "required": ["body"], "properties": {"body": {"type": "object", "properties": {"x": {"type": "string"}}}}});
    let backend =
        MockMcp::with_tools(Speaks::Stateless, vec![tool("t", "", json!({"inputSchema": schema}))]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = Console::of(&gateway, "agent").await;
    let nonce = agent.get("/catalog/s/t").await.value("nonce");
    agent.post("/catalog/s/t", &[("nonce", &nonce)]).await.reads(200, "Result ok");
    assert_eq!(backend.calls()[0].json["params"]["arguments"], json!({"body": {}}));

    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    admin.get("/audit?kind=call&since=2001-01-31+18:00:00").await.reads(200, "s/t");
    admin.get("/audit?kind=call&until=2001-01-31+18:00:00").await.reads(200, "No record matches");
}
