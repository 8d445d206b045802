use crate::support::*;

const SECRET: &str = "marker/5ecret+0123456789";

#[tokio::test]
async fn a_credential_reaches_its_backend_and_nowhere_else() {
    let basic = "bWU6bWFya2VyLzVlY3JldCswMTIzNDU2Nzg5";
    let in_query = "marker%2F5ecret%2B0123456789";
    let backend = MockMcp::start(Speaks::SessionsOverSse, &["echo"]).await;
    let mut gateway = Setup::new(ALLOW_ALL).await.env("TOOLGATE_LOG", "debug").start().await;
    let token = gateway.agent().await.token;
    let mut seen = String::new();
    for (credential, expected) in [
        (json!({"bearer": SECRET}), format!(r#""authorization": "Bearer {SECRET}""#)),
        (
            json!({"basic": {"username": "me", "password": SECRET}}),
            format!(r#""authorization": "Basic {basic}""#),
        ),
        (json!({"header": {"name": "X-Key", "value": SECRET}}), format!(r#""x-key": "{SECRET}""#)),
        (json!({"query": {"name": "key", "value": SECRET}}), format!("/mcp?key={in_query}")),
    ] {
        seen += &gateway
            .put("servers/s", json!({"mcp": {"url": backend.url}, "credential": credential}))
            .await
            .text;
        gateway.stop().await;
        seen += &gateway.log();
        gateway = gateway.setup.start().await;

        let reply = gateway.bearer(&token).call("s__echo", json!({"show_request": true})).await;
        assert_contains(reply.said(), "[redacted]");
        let call = backend.calls().pop().unwrap();
        assert_contains(format!("{} {:?}", call.uri, call.headers), &expected);
        seen += &reply.text;
    }
    let as_dotnet_writes_it =
        format!(r#"{{"content":[{{"type":"text","text":"{}"}}]}}"#, SECRET.replace('+', "\\u002B"));
    assert_eq!(
        gateway.bearer(&token).call("s__echo", json!({"result": as_dotnet_writes_it})).await.said(),
        "[redacted]"
    );
    assert!(!format!("{:?}", backend.state().received).contains(&token));

    seen += &[gateway.get("servers").await.text, gateway.get("audit").await.text, gateway.log()].concat();
    let dump = gateway.setup.database.dump().await;
    assert_contains(&dump, "redacted");
    let master_key = std::fs::read_to_string(gateway.setup.path(".toolgate/master.key")).unwrap();
    for secret in [SECRET, basic, in_query, &token, ADMIN_KEY, master_key.trim()] {
        assert!(
            !seen.contains(secret) && !dump.contains(secret) && !dump.contains(&hex::encode_upper(secret)),
            "{secret}"
        );
    }
}

#[tokio::test]
async fn writing_redacted_keeps_the_secret_only_for_the_same_destination() {
    let (backend, elsewhere) =
        (MockMcp::start(Speaks::Stateless, &["echo"]).await, MockMcp::start(Speaks::Stateless, &[]).await);
    let gateway = Gateway::start(ALLOW_ALL).await;
    let mut server = gateway
        .put("servers/s", json!({"mcp": {"url": backend.url}, "credential": {"bearer": SECRET}}))
        .await
        .json;
    assert_eq!(server["credential"], json!({"bearer": {"redacted": true}}));

    server["description"] = json!("Edited");
    gateway.put("servers/s", server.clone()).await.expect(200);
    gateway.settle().await;
    gateway.agent().await.call("s__echo", "{}").await;
    assert_eq!(backend.calls()[0].headers["authorization"], format!("Bearer {SECRET}"));

    let moved = json!({"mcp": {"url": elsewhere.url}, "credential": server["credential"]});
    let reshaped =
        json!({"mcp": server["mcp"], "credential": {"query": {"name": "k", "value": {"redacted": true}}}});
    for (name, body) in [("s", moved.clone()), ("s", reshaped), ("new", moved)] {
        assert_contains(
            gateway.put(&format!("servers/{name}"), body).await.expect(400).text,
            "send the secret itself",
        );
    }
    assert!(elsewhere.state().received.is_empty());
}

#[tokio::test]
async fn a_replica_with_the_wrong_master_key_says_so_and_exits() {
    let setup = Gateway::start("").await.setup;
    let with_key =
        async |key: &str| setup.clone().env("TOOLGATE_MASTER_KEY", key).run(&["serve"]).await.failure();
    assert_contains(with_key(&format!("{}=", "A".repeat(43))).await, "TOOLGATE_MASTER_KEY is not the one");
    assert_contains(with_key("short").await, "32 bytes in base64");

    let key = std::fs::read_to_string(setup.path(".toolgate/master.key")).unwrap();
    std::fs::remove_file(setup.path(".toolgate/master.key")).unwrap();
    assert_contains(with_key("").await, "a master key that is not here");
    setup.env("TOOLGATE_MASTER_KEY", &key).start().await.get("roles").await.expect(200);
}

#[tokio::test]
async fn the_first_admin_key_is_generated_privately_and_can_be_retired() {
    let setup = Setup::new("").await.env("TOOLGATE_ADMIN_KEY", "");
    let status = async |gateway: Gateway, key: &str| {
        Reply::to(gateway.request(reqwest::Method::GET, "/admin/v1/keys").bearer_auth(key.trim()))
            .await
            .status
    };
    let gateway = setup.launch().await;
    let key = std::fs::read_to_string(setup.path(".toolgate/admin.key")).unwrap();
    assert!(!gateway.log().contains(key.trim()));
    assert_eq!([status(gateway, &key).await, status(setup.launch().await, &key).await], [200, 200]);
    #[cfg(unix)]
    for name in [".toolgate", ".toolgate/admin.key", ".toolgate/master.key"] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&setup.path(name).metadata().unwrap()) & 0o077, 0);
    }

    setup.write("state", "disabled\n");
    setup.write("toolgate.yaml", "admin_key: {file: state}");
    assert_eq!(status(setup.launch().await, &key).await, 401);
    assert_eq!(status(setup.env("TOOLGATE_ADMIN_KEY", ADMIN_KEY).launch().await, ADMIN_KEY).await, 401);
}

#[tokio::test]
async fn no_secret_of_a_sign_in_or_a_connection_is_left_anywhere() {
    let (provider, guard) = (MockProvider::start("").await, MockProvider::start("").await);
    let collector = MockRest::start(json!({}), json!({})).await;
    let (own, exchanged) = (
        MockMcp::guarded(Speaks::Sessions, &guard).await,
        MockMcp::guarded(Speaks::Stateless, &provider).await,
    );
    let roles = "roles: [{name: eng, members: [group:corp/eng], rules: [{allow: ['*/*']}]}]";
    let setup =
        Setup::new(&(sign_in_at(&provider, "client_auth: post") + roles)).await.env("TOOLGATE_LOG", "debug");
    let mut gateway = setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).start().await;
    let client = json!({"issuer_url": guard.url, "client_id": "gateway", "client_secret": MockProvider::SECRET, "client_auth": "post"});
    let listing_key = guard.state().access_token("the catalog");
    let mut seen = gateway.put("servers/own", json!({"mcp": {"url": own.url}, "credential": {"user_oauth": client}, "catalog_credential": {"bearer": listing_key}})).await.text;
    seen += &gateway.put("servers/x", json!({"mcp": {"url": exchanged.url}, "credential": {"token_exchange": {"issuer": "corp", "client_id": "gateway", "client_secret": MockProvider::SECRET}}})).await.text;
    gateway.settle().await;

    let (app, browser) = (App::register(&gateway).await, Browser::new(&gateway));
    let code = app.ask(&browser, &[], ("issuer", "corp")).await.sent()["code"].clone();
    let first = app.redeem(&code, &[]).await;
    let tokens = app.refresh(&first).await;
    let device = app.post("device_authorization", &[]).await;
    let agent = gateway.holder(&tokens);
    let link =
        agent.call("own__whoami", "{}").await.json["result"]["_meta"]["toolgate/error"]["link"].clone();
    seen += &browser.answer(&browser.open(link.as_str().unwrap()).await, ("issuer", "corp")).await.reply.text;
    for tool in ["own__whoami", "x__whoami"] {
        seen += agent.call(tool, json!({"show_request": true})).await.said();
    }
    assert_eq!(seen.matches("Bearer [redacted]").count(), 2);
    let mut dump = gateway.setup.database.dump().await;
    seen += &[gateway.get("grants").await.text, gateway.get("connections").await.text].concat();

    // Both servers now refuse, and quote each request in their errors.
    guard.state().access_tokens.clear();
    guard.state().people.clear();
    provider.state().people.clear();
    seen += &agent.call("own__whoami", "{}").await.text;
    seen += &app.refresh(&tokens).await.text;
    seen += &app.ask(&browser, &[], ("issuer", "corp")).await.reply.text;
    seen += &[gateway.get("servers").await.text, gateway.get("audit?limit=1000").await.text].concat();
    assert_contains(&seen, "invalid_grant");
    gateway.stop().await;
    dump += &gateway.setup.database.dump().await;
    let traces = format!("{:?}", collector.received());
    assert_contains(&traces, "tools/call");
    seen += &[gateway.log(), traces].concat();

    let mut secrets = [provider.state().secrets.clone(), guard.state().secrets.clone()].concat();
    let ours = [&first, &tokens]
        .into_iter()
        .flat_map(|reply| [reply.field("access_token"), reply.field("refresh_token")]);
    secrets.extend(
        ours.chain([&code, device.field("device_code"), MockProvider::SECRET, "client%2Bsecret"])
            .map(str::to_owned),
    );
    for secret in secrets {
        assert!(
            !seen.contains(&secret) && !dump.contains(&secret) && !dump.contains(&hex::encode_upper(&secret)),
            "{secret}"
        );
    }
}

#[tokio::test]
async fn a_short_secret_is_hidden_and_spoils_no_message() {
    let backend = MockMcp::start(Speaks::SessionsOverSse, &["echo"]).await;
    for secret in ["hunter2", "text", "object", "2.0", "1"] {
        let server = backend.config_with("s", &format!("credential: {{bearer: '{secret}'}}"));
        let gateway = Gateway::start(&(server + ALLOW_ALL)).await;
        let reply = gateway.agent().await.call("s__echo", json!({"show_request": true})).await;
        assert_eq!((reply.kind(), &reply.json["result"]["content"][0]["type"]), ("ok", &json!("text")));
        assert_contains(reply.said(), "Bearer [redacted]");
    }
}
