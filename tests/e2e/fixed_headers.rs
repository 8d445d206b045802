//! A server's `headers`: where they are sent, where their values never appear, and what they hide.

use crate::support::*;

/// Nothing but its coming from a variable says that it is a secret.
const WORD: &str = "swordfish";
const KEY: &str = "d41d8cd98f00b204e9800998ecf8427e";

fn header_lines(headers: &reqwest::header::HeaderMap, name: &str) -> Vec<String> {
    headers.get_all(name).iter().map(|value| value.to_str().unwrap().to_owned()).collect()
}

fn arguments_of(tools: &[Value], name: &str) -> Vec<String> {
    let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
    tool["inputSchema"]["properties"].as_object().unwrap().keys().cloned().collect()
}

#[tokio::test]
async fn every_request_to_an_mcp_server_has_them_and_only_secrets_are_hidden() {
    let mirrored = |properties: Value| json!({"inputSchema": {"type": "object", "properties": properties, "required": ["a"]}});
    let argument = |kind: &str, header: &str| json!({"type": kind, "x-mcp-header": header});
    let tools = vec![
        tool("echo", "", json!({})),
        tool(
            "fixed",
            "",
            mirrored(
                json!({"a": argument("integer", "Shard"), "b": argument("string", "X-Word"), "c": argument("string", "C")}),
            ),
        ),
        tool("secret", "", mirrored(json!({"a": argument("string", "X-Word")}))),
        tool("nested", "", mirrored(json!({"a": {"properties": {"b": argument("string", "X-Tenant")}}}))),
    ];
    let (mut backends, mut config) = (Vec::new(), format!("{ALLOW_ALL}servers:\n"));
    for (index, speaks) in Speaks::ALL.into_iter().enumerate() {
        let backend = MockMcp::with_tools(speaks, tools.clone()).await;
        config += &format!(
            "  - name: s{index}
    mcp: {{url: '{}'}}
    credential: {{assertion: {{}}}}
    headers: {{X-Tenant: acme, X-Version: 1.10, X-Beta: True, Mcp-Param-Shard: 2, X-Word: {{env: WORD}}, X-Team: {KEY}}}\n",
            backend.url
        );
        backends.push(backend);
    }
    let mut gateway = Setup::new(&config).await.env("WORD", WORD).env("TOOLGATE_LOG", "debug").start().await;
    let agent = gateway.agent().await;
    for index in 0..backends.len() {
        let reply = agent.call(&format!("s{index}__echo"), json!({"show_request": true})).await;
        for (name, shown) in [
            ("x-tenant", "acme"),
            ("mcp-param-shard", "2"),
            ("x-word", "[redacted]"),
            ("x-team", "[redacted]"),
        ] {
            assert_contains(reply.said(), &format!(r#""{name}": "{shown}""#));
        }
        assert_eq!(gateway.post(&format!("servers/s{index}/probe"), json!({})).await.json["ok"], true);
    }

    assert_eq!(arguments_of(&agent.tools().await, "s0__fixed"), ["c"]);
    let overriding = agent.call_request("s0__fixed", json!({"a": 3}), "").header("mcp-param-shard", "3");
    assert_contains(Reply::to(overriding).await.said(), "`a` is not an argument that callers may set");
    assert_eq!(agent.call("s0__fixed", "{}").await.kind(), "ok");
    assert_eq!(backends[0].calls().pop().unwrap().json["params"]["arguments"], json!({"a": 2}));
    let skipped = gateway.get("servers/s0").await.json["status"]["skipped"].to_string();
    assert_contains(&skipped, "`a` is required, and stands for a header that holds a secret");
    assert_contains(&skipped, "`a.b` stands for a header");

    let seen = [gateway.get("servers").await.text, gateway.get("audit?limit=1000").await.text].concat();
    gateway.stop().await;
    let seen = [seen, gateway.log(), gateway.setup.database.dump().await].concat();
    assert!(!seen.contains(WORD) && !seen.contains(KEY));
    assert!(backends[1].state().sessions.is_empty());
    for request in backends.iter().flat_map(|backend| backend.state().received.clone()) {
        let sent = ["x-tenant", "x-version", "x-beta", "mcp-param-shard", "x-word", "x-team"]
            .map(|name| header_lines(&request.headers, name).join(" and "));
        assert_eq!(sent, ["acme", "1.10", "True", "2", WORD, KEY], "{request:?}");
    }
}

#[tokio::test]
async fn they_hide_a_rest_parameter_and_stay_on_the_apis_origin() {
    let parameter = |name: &str, place: &str| json!({"name": name, "in": place, "required": true});
    let parameters = [("x-tenant", "header"), ("X_Tenant", "header"), ("sid", "cookie"), ("lang", "cookie")];
    let operation =
        json!({"operationId": "list", "parameters": parameters.map(|(name, place)| parameter(name, place))});
    let document = json!({"openapi": "3.0.3", "paths": {"/items": {"get": operation}}}).to_string();
    let (api, elsewhere) =
        (MockRest::start(json!({}), json!({})).await, MockRest::start(json!({}), json!({})).await);
    [&api, &elsewhere].iter().for_each(|host| host.answer(200, &[], document.clone()));
    let endpoint = json!({"name": "add", "method": "POST", "path": "/items", "headers": ["X-Tenant"],
        "input_schema": {"type": "object", "properties": {"X-Tenant": {}, "text": {}}, "required": ["X-Tenant"]}});
    let server = |name: &str, host: &MockRest| {
        json!({"name": name, "rest": {"openapi": format!("{}/doc", host.url), "base_url": api.url, "endpoints": [endpoint]},
            "credential": {"bearer": "a-token"},
            "headers": {"X-Tenant": "acme", "Accept": "application/vnd.crm+json", "Cookie": format!("sid={KEY}")}})
    };
    let servers = json!([server("near", &api), server("far", &elsewhere)]);
    let gateway = Gateway::start(&format!("{ALLOW_ALL}servers: {servers}")).await;
    assert_eq!(header_lines(&api.last().headers, "x-tenant"), ["acme"]);
    assert!(!api.last().headers.contains_key("accept"));

    let agent = gateway.agent().await;
    let tools = agent.tools().await;
    assert_eq!([arguments_of(&tools, "far__list"), arguments_of(&tools, "far__add")], [["lang"], ["text"]]);
    assert_eq!(
        agent.call("far__list", json!({"lang": "en", "x-tenant": "b"})).await.kind(),
        "invalid_arguments"
    );
    api.answer(307, &[("location", &elsewhere.url)], format!("acme has the session {KEY}"));
    assert_contains(
        agent.call("far__list", json!({"lang": "en"})).await.said(),
        "acme has the session [redacted]",
    );
    let sent =
        ["x-tenant", "accept", "cookie", "authorization"].map(|name| header_lines(&api.last().headers, name));
    let cookies = format!("sid={KEY}; lang=en");
    assert_eq!(sent, [["acme"], ["application/vnd.crm+json"], [cookies.as_str()], ["Bearer a-token"]]);
    assert!(
        elsewhere
            .received()
            .iter()
            .all(|request| request.line == "GET /doc" && !request.headers.contains_key("x-tenant"))
    );
}

#[tokio::test]
async fn they_are_stored_and_changed_as_other_secrets_are() {
    let (backend, elsewhere) =
        (MockMcp::start(Speaks::Stateless, &["echo"]).await, MockMcp::start(Speaks::Stateless, &[]).await);
    let config = format!(
        "egress: {{allow: [127.0.0.1]}}
secrets: [{{name: word, owner: team, hosts: ['{}'], value: rosebud-sled}}]
roles:
  - {{name: team, members: [service:team], grants: [publish]}}
  - {{name: all, members: [service:agent], rules: [{{allow: ['*/*']}}]}}",
        backend.url.split('/').nth(2).unwrap()
    );
    let setup = Setup::new(&config).await.env("WORD", WORD);
    let gateway = setup.start().await;
    let (team, agent) = (gateway.service("team").await, gateway.agent().await);

    let redacted = json!({"redacted": true});
    for (more, problem) in [
        (json!({"headers": {"HOST": "a"}}), "`HOST` is the gateway's to set"),
        (json!({"headers": {"Mcp-Session-Id": "a"}}), "is the gateway's to set"),
        (json!({"headers": {"accept": "a"}}), "is the gateway's to set"),
        (json!({"headers": {"TraceParent": "a"}}), "is the gateway's to set"),
        (json!({"headers": {"X-A": "a", "x-a": "b"}}), "is given twice"),
        (
            json!({"headers": {"authorization": "a"}, "credential": {"user_oauth": {}}}),
            "carries the server's `credential`",
        ),
        (
            json!({"headers": {"x-key": "a"}, "credential": {"header": {"name": "X-Key", "value": "b"}}}),
            "carries the",
        ),
        (json!({"headers": {"X-A": "a\r\nX-B: b"}}), "holds a line break"),
        (json!({"headers": {"X A": "a"}}), "is no header's name"),
        (json!({"headers": {"X-A:b": null}}), "/headers: the header `X-A` has no value"),
        (json!({"headers": {"X-A": 1.5}}), "put this value in quotes"),
        (json!({"headers": {"X-A": {"env": "WORD"}}}), "honoured only in a file"),
        (json!({"headers": {"X-A": redacted}}), "no stored value of the header `X-A`"),
        (json!({"headers": {"X-A": {"secret": "word"}}, "owner": "team"}), "may go only to"),
        (json!({"headers": {"X-A": "a".repeat(40_000)}}), "at most 64 headers"),
        (json!({"secret_headers": ["X-A"]}), "`headers` has none of this name"),
    ] {
        let mut server = more;
        server["mcp"] = json!({"url": elsewhere.url});
        assert_contains(gateway.put("servers/bad", server).await.expect(400).text, problem);
    }

    let mut add = vec!["servers", "add", "s", "--mcp", &backend.url, "--owner", "team"];
    for header in ["X-Tenant: acme", "X-Named={secret: word}", "X-Word: {env: WORD}"] {
        add.extend(["--header", header]);
    }
    gateway.cli(&add).await.success();
    let exported = gateway.cli(&["export"]).await.success();
    setup.write("exported.yaml", &exported);
    gateway.cli(&["apply", "-f", "exported.yaml", "--dry-run"]).await.success();

    // The form shows no value, keeps those that it was not given, and remembers a new one across a preview.
    let console = Console::with_key(&gateway, ADMIN_KEY).await;
    let form = console.get("/servers/s/edit").await;
    let (lines, etag) = (
        "X-Named: {secret: word}\nX-Tenant: {redacted: true}\nX-Word: {redacted: true}\n",
        form.value("etag"),
    );
    form.shows(200, lines);
    let fields = [("kind", "mcp"), ("mcp", backend.url.as_str()), ("owner", "team"), ("etag", etag.as_str())];
    let send = async |headers: String, more: &[(&str, &str)]| {
        console.post("/servers/s/edit", &[&fields[..], &[("headers", headers.as_str())], more].concat()).await
    };
    let mistaken = send(format!("{lines}{KEY}"), &[("step", "preview")]).await;
    mistaken.reads(400, "Headers: write header 4 as");
    let preview = send(format!("{lines}X-Team: {KEY}"), &[("step", "preview")]).await;
    preview.shows(200, "X-Team: {redacted: true}");
    let kept = preview.value("kept");
    send(format!("{lines}X-Team: {{redacted: true}}"), &[("step", "save"), ("kept", &kept)])
        .await
        .reads(200, "Headers X-Named X-Team");

    // A publisher can't carry a value off, rename it, or take it off the list of secrets.
    let stored = gateway.get("servers/s").await.json;
    let moved = json!({"mcp": {"url": elsewhere.url}, "headers": {"X-Word": redacted}});
    for body in [moved, json!({"mcp": stored["mcp"], "headers": {"X-Other": redacted}})] {
        assert_contains(
            gateway.ask(&team, "PUT servers/s", body).await.expect(400).text,
            "send the secret itself",
        );
    }
    let mut server = json!({"mcp": stored["mcp"], "owner": "team", "headers": stored["headers"]});
    server["headers"]["X-Tenant"] = json!(7);
    gateway.ask(&team, "PUT servers/s", server.clone()).await.expect(200);
    gateway.settle().await;
    gateway.accept("s").await;
    let changed = gateway.records_of("server.update").await;
    assert_eq!(
        Vec::from_iter(changed.iter().map(|record| &record["detail"]["secret_changed"])),
        [false, true]
    );

    let replica = setup.start().await;
    let reply = agent.via(&replica).call("s__echo", json!({"show_request": true})).await;
    assert_eq!(reply.said().matches("[redacted]").count(), 3);
    let sent = ["x-tenant", "x-named", "x-word", "x-team"]
        .map(|name| header_lines(&backend.calls()[0].headers, name));
    assert_eq!(sent, [["7"], ["rosebud-sled"], [WORD], [KEY]]);

    setup.write("edit.sed", "s/^headers:$/headers:\\n  X-Zip: 01234/");
    let mut edit = gateway.command_as(&gateway.bearer(ADMIN_KEY), &["servers", "edit", "s", "--yes"]);
    Output::of(edit.env("VISUAL", "sed -i.old -f edit.sed")).await.success();
    gateway.settle().await;
    assert_eq!(backend.received("tools/list").pop().unwrap().headers["x-zip"], "01234");
    gateway.accept("s").await;

    server["headers"]["X-HTTP-Method-Override"] = json!("DELETE");
    gateway.ask(&team, "PUT servers/s", server).await.expect(200);
    assert_eq!(gateway.get("servers/s").await.json["status"]["standing"], "pending");
    let pages = [form, mistaken, preview].map(|page| page.reply.text).concat();
    let seen =
        [exported, pages, gateway.get("audit?limit=1000").await.text, setup.database.dump().await].concat();
    assert!([WORD, KEY, "rosebud"].iter().all(|secret| !seen.contains(secret)));

    let headers = json!({"X-A": {"env": "WORD", "default": "a"}, "X-B": {"env": "NO_WORD", "default": "b"}});
    let file = json!({"servers": [{"name": "t", "mcp": {"url": backend.url}, "headers": headers}]});
    setup.write("more.yaml", file.to_string());
    gateway.cli(&["apply", "-f", "more.yaml"]).await.success();
    assert_eq!(gateway.get("servers/t").await.json["secret_headers"], json!(["X-A"]));
    assert!(elsewhere.state().received.is_empty());
}
