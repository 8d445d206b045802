//! Each user's own API token.

use reqwest::Method;

use crate::connections::{Site, link};
use crate::support::*;

async fn put(gateway: &Gateway, who: &Agent, server: &str, body: Value) -> Reply {
    let request = gateway.request(Method::PUT, &format!("/v1/connections/{server}"));
    Reply::to(request.bearer_auth(&who.token).json(&body)).await
}

/// As far as the page that asks for the token.
async fn open(site: &Site, link: &str) -> (Browser, Page) {
    let browser = Browser::new(&site.company.gateway);
    let page = browser.answer(&browser.open(link).await, ("issuer", "corp")).await;
    (browser, page)
}

#[tokio::test]
async fn a_person_pastes_a_token_that_goes_only_with_their_calls_to_that_server() {
    let (company, guard) =
        (Company::start("metrics_listen: 127.0.0.1:0").await, MockProvider::start("/auth").await);
    let site = Site { backend: MockMcp::guarded(Speaks::Sessions, &guard).await, company, guard };
    let (gateway, replica) = (&site.company.gateway, site.company.gateway.setup.start().await);
    let define = async |url: &str, help: &str| {
        let server = json!({"mcp": {"url": url}, "credential": {"user_secret": {"help": help}}});
        gateway.put("servers/notes", server).await;
        gateway.settle().await;
    };
    define(&site.backend.url, "See <b>Settings</b>.").await;
    let tokens = ["u1", "u2", "u1"].map(|user| site.guard.state().access_token(user));

    let first = site.agent("u1").await;
    let theirs = link(&first, "notes__connect").await;
    let second = site.agent("u2").await;
    open(&site, &theirs).await.1.shows(403, "made for someone else");
    site.company.provider.state().user = "u1".into();
    let (browser, page) = open(&site, &theirs).await;
    page.reads(200, &format!("{} How to get one See <b>Settings</b>.", site.backend.url));
    Browser::new(gateway).answer(&page, ("secret", &tokens[0])).await.shows(400, "another browser");
    browser.answer(&page, ("secret", ADMIN_KEY)).await.shows(400, "API key of this gateway");
    let again = browser.answer(&page, ("secret", &format!("{}\nmore", tokens[0]))).await;
    again.shows(400, "line break");
    assert!(!again.reply.text.contains(&tokens[0]) && gateway.items("connections").await.is_empty());
    browser
        .answer(&again, ("secret", &format!(" Bearer {}\r\n", tokens[0])))
        .await
        .shows(200, "Connected to notes");
    assert_contains(
        put(gateway, &first, "notes", json!({"secret": "x"})).await.expect(403).text,
        "only a service",
    );

    let elsewhere = replica.bearer(&first.token);
    for agent in [&first, &elsewhere] {
        eventually("its tools are listed", async || {
            agent.tool_names().await == ["git__log", "notes__whoami"]
        })
        .await;
    }
    site.company.provider.state().user = "u2".into();
    let (browser, page) = open(&site, &link(&second, "notes__whoami").await).await;
    browser.answer(&page, ("secret", &tokens[1])).await.shows(200, "Connected");
    define(&site.backend.url, "Other words.").await;
    for (agent, user) in [(&first, "u1"), (&second, "u2")] {
        assert_contains(
            agent.call("notes__whoami", json!({"show_request": true})).await.said(),
            "Bearer [redacted]",
        );
        assert_eq!(site.backend.last_caller(), user);
    }

    // The replica still holds the old token when it is replaced, and the refusal of that must not end the new one.
    eventually("the replica calls", async || elsewhere.call("notes__whoami", "{}").await.kind() == "ok")
        .await;
    site.company.provider.state().user = "u1".into();
    let console = Console::sign_in(Browser::new(gateway), ("issuer", "corp")).await;
    let replace =
        console.get("/me").await.links().into_iter().find(|link| link.contains("/connect/notes")).unwrap();
    let (browser, page) = open(&site, &replace).await;
    browser.answer(&page, ("secret", &tokens[2])).await.shows(200, "Connected");
    site.guard.state().access_tokens.remove(&tokens[0]);
    let reply = elsewhere.call("notes__whoami", "{}").await;
    assert_eq!(reply.kind(), "ok", "{}\n{}", reply.said(), replica.log());

    site.guard.state().access_tokens.remove(&tokens[2]);
    let (browser, page) = open(&site, &link(&first, "notes__whoami").await).await;
    assert_eq!(gateway.items("connections").await.len(), 1);
    assert_contains(gateway.cli(&["status"]).await.success(), "their own account: notes 1.");

    let moved = MockMcp::start(Speaks::Stateless, &["whoami"]).await;
    let stored = gateway.setup.database.dump().await;
    define(&moved.url, "").await;
    browser.answer(&page, ("secret", &tokens[0])).await.shows(400, "was not stored");
    link(&second, "notes__whoami").await;

    let trail = gateway.items("audit?kind=auth&server=notes&outcome=ok").await;
    let actions = Vec::from_iter(trail.iter().rev().map(|record| record["action"].as_str().unwrap()));
    assert_eq!(
        actions,
        ["connection.create", "connection.create", "connection.replace", "connection.delete"]
    );
    for (change, count) in [("created", 2.0), ("replaced", 1.0), ("refused", 1.0)] {
        let label = format!("toolgate_change=\"{change}\"");
        assert_eq!(gateway.metric("toolgate_connection_changes_total", &[&label]).await, Some(count));
    }
    let seen = [stored, gateway.log(), replica.log(), format!("{:?}", moved.state().received)].concat();
    assert!(tokens.iter().all(|token| !seen.contains(token)));
}

#[tokio::test]
async fn a_service_puts_its_token_which_is_sent_in_the_servers_form_and_never_to_a_new_address() {
    let api = MockRest::start(json!({"/me": {"get": {"operationId": "me"}}}), json!({})).await;
    let forms = [
        ("header", "{header: X-Key, prefix: 'Token='}", "x-key", "Token=marker-secret"),
        ("fixed", "{basic: {username: bot}}", "authorization", "Basic Ym90Om1hcmtlci1zZWNyZXQ="),
        ("both", "{basic: }", "authorization", "Basic bWU6bWFya2VyLXNlY3JldA=="),
    ];
    let config = |path: &str| {
        let rest = format!("rest: {{document: '{}', base_url: '{}/{path}'}}", api.document(), api.url);
        let servers = forms
            .map(|(name, form, ..)| format!("{{name: {name}, {rest}, credential: {{user_secret: {form}}}}}"));
        format!("servers: [{}, {{name: open, {rest}}}]\n{ALLOW_ALL}", servers.join(", "))
    };
    let gateway = Gateway::start(&config("v1")).await;
    let (agent, stranger) = (gateway.agent().await, gateway.service("stranger").await);
    for (who, server, body, status, problem) in [
        (&stranger, "header", json!({"secret": "marker-secret"}), 404, "no server"),
        (&agent, "open", json!({"secret": "marker-secret"}), 409, "not a `user_secret`"),
        (&agent, "both", json!({"secret": "marker-secret"}), 400, "needs a user name"),
        (&agent, "header", json!({"secret": "marker-secret…"}), 400, "a header can't carry"),
        (&agent, "header", json!({"marker-secret": 1}), 400, "the string `secret`"),
    ] {
        let refusal = put(&gateway, who, server, body).await.expect(status).text;
        assert!(refusal.contains(problem) && !refusal.contains("marker"), "{refusal}");
    }
    for (server, _, header, sent) in forms {
        link(&agent, &format!("{server}__me")).await;
        let mut arguments = vec!["connections", "set", server];
        arguments.extend(["--username", "me"].into_iter().filter(|_| server == "both"));
        Output::given(&mut gateway.command_as(&agent, &arguments), "marker-secret\r\n").await.success();
        api.answer(
            200,
            &[("content-type", "text/plain")],
            format!("marker-secret {}", sent.rsplit(' ').next().unwrap()),
        );
        let reply = agent.call(&format!("{server}__me"), "{}").await;
        assert_eq!(reply.said().replace("Token=", ""), "[redacted] [redacted]");
        assert_eq!(api.last().headers[header], sent);
    }
    gateway.setup.run(&["rotate", "master-key"]).await.success();
    let keys = std::fs::read_to_string(gateway.setup.path(".toolgate/master.key")).unwrap();
    let with_new_key =
        gateway.setup.clone().env("TOOLGATE_MASTER_KEY", keys.lines().next().unwrap()).start().await;
    assert_eq!(with_new_key.bearer(&agent.token).call("header__me", "{}").await.kind(), "ok");

    api.answer(403, &[], "");
    agent.call("fixed__me", "{}").await;
    assert_eq!(gateway.items("connections").await.len(), 3);
    api.answer(401, &[], "");
    link(&agent, "fixed__me").await;

    gateway.reload(&config("v2")).await;
    link(&agent, "header__me").await;
    assert!(!gateway.cli(&["status"]).await.success().contains("their own account"));
    assert_contains(gateway.cli(&["connections", "list"]).await.success(), "(no longer sent)");
    assert!(api.received().iter().all(|request| request.line == "GET /v1/me"));
    Console::with_key(&gateway, &agent.token).await.get("/me").await.reads(200, "no longer sent");
    assert_contains(gateway.cli(&["connections", "remove", "service:agent"]).await.success(), "removed: 2");
    assert_eq!(gateway.records_of("connection.delete").await.len(), 2);

    let add = ["servers", "add", "added", "--base-url", &api.url, "--user-secret", "Ask us.", "--openapi"];
    gateway.cli(&[&add[..], &[&format!("{}/openapi.json", api.url)]].concat()).await.success();
    put(&gateway, &agent, "added", json!({"secret": "marker-secret"})).await.expect(200);
    let console = Console::with_key(&gateway, ADMIN_KEY).await;
    console.get("/servers/added/edit").await.shows(200, "Ask us.</textarea>");
    gateway.delete("servers/added").await.expect(204);
    assert!(gateway.items("connections").await.is_empty());
}

#[tokio::test]
async fn a_process_has_its_users_token_and_ends_with_it_on_every_replica() {
    let server = |name: &str, script: &str| {
        format!(
            "{{name: {name}, stdio: {{command: [bash, {script}]}}, credential: {{user_secret: {{env: TOKEN}}}}}}"
        )
    };
    let roles = "roles: [{name: r, members: [service:agent, service:other], rules: [{allow: ['*/*']}]}]";
    let setup = Setup::new(&format!(
        "servers: [{}, {}]\n{roles}",
        server("s", "s.sh"),
        server("strict", "strict.sh")
    ))
    .await;
    let script = include_str!("fixtures/stdio-server.sh").replace("$TOKEN $MODE", "$TOKEN ${#TOKEN}");
    setup.write(
        "strict.sh",
        format!("[[ $TOKEN == marker* ]] || {{ echo bad token >&2; exit 1; }}\n{script}"),
    );
    setup.write("s.sh", script);
    let gateway = setup.start().await;
    let (agent, other) = (gateway.agent().await, gateway.service("other").await);
    // Started after the keys are made, so that it knows them at once.
    let replica = setup.start().await;

    link(&agent, "s__pids").await;
    for (who, secret) in [(&agent, "marker-secret"), (&other, "marker-secret-2")] {
        put(&gateway, who, "s", json!({"secret": secret})).await.expect(200);
        assert_contains(who.call("s__world", "{}").await.said(), &format!("| [redacted] {} |", secret.len()));
    }
    let pids = async |agent: &Agent| agent.call("s__pids", "{}").await.said().to_owned();
    let (elsewhere, others) = (replica.bearer(&agent.token), pids(&other).await);
    let running = format!("{} {}", pids(&agent).await, pids(&elsewhere).await);
    assert!(running.split(' ').all(|pid| pid.parse::<u32>().is_ok()), "{running}");
    put(&gateway, &agent, "s", json!({"secret": "marker-secret-new"})).await.expect(200);
    all_end(&running).await;
    assert_contains(elsewhere.call("s__world", "{}").await.said(), "| [redacted] 17 |");
    let running = pids(&elsewhere).await;
    gateway.cli(&["connections", "remove", "service:agent", "s"]).await.success();
    all_end(&running).await;
    assert_eq!(pids(&other).await, others);

    // This one does not start without a real token.
    link(&agent, "strict__connect").await;
    assert_contains(gateway.cli(&["probe", "strict"]).await.success(), "without a user's token");
    put(&gateway, &agent, "strict", json!({"secret": "marker-secret"})).await.expect(200);
    eventually("its tools are listed", async || agent.call("strict__world", "{}").await.kind() == "ok").await;
    link(&other, "strict__world").await;
    assert!(!(gateway.log() + &replica.log()).contains("marker-secret"));
}

#[tokio::test]
async fn tokens_outlast_a_rotation_but_not_a_move() {
    let backend = MockMcp::start(Speaks::Stateless, &["whoami"]).await;
    let config = |argument: &str, plain: &str| {
        let env = format!("{{SHARED: {{file: key}}, DATABASE: {{file: database}}, API: '{plain}'}}");
        format!(
            "servers:
  - {{name: s, stdio: {{command: [bash, s.sh, {argument}], env: {env}}}, credential: {{user_secret: {{env: TOKEN}}}}}}
  - name: web
    mcp: {{url: '{}'}}
    headers: {{X-Key: {{file: key}}}}
    catalog_credential: {{bearer: {{file: key}}}}
    credential: {{user_secret: }}
{ALLOW_ALL}",
            backend.url
        )
    };
    let setup = Setup::new(&config("a", "one.test")).await;
    setup.write("s.sh", include_str!("fixtures/stdio-server.sh"));
    setup.write("key", "first-shared-key");
    setup.write("database", "postgres://me:first-password@db.test/x");
    let gateway = setup.start().await;
    let agent = gateway.agent().await;
    for server in ["s", "web"] {
        put(&gateway, &agent, server, json!({"secret": "marker-secret"})).await.expect(200);
    }
    for (argument, plain, host, counts) in [
        ("a", "one.test", "db.test", json!({"s": 1, "web": 1})),
        ("a", "two.test", "db.test", json!({"web": 1})),
        ("b", "one.test", "db.test", json!({"web": 1})),
        ("a", "one.test", "moved.test", json!({"web": 1})),
    ] {
        setup.write("key", "second-shared-key");
        setup.write("database", format!("postgres://me:second-password@{host}/x"));
        gateway.reload(&config(argument, plain)).await;
        gateway.settle().await;
        let status = gateway.cli(&["status", "--json"]).await.success();
        assert_eq!(serde_json::from_str::<Value>(&status).unwrap()["connections"], counts);
        let kind = if counts["s"] == 1 { "ok" } else { "connection_required" };
        assert_eq!(agent.call("s__world", "{}").await.kind(), kind);
        assert_eq!(agent.call("web__whoami", "{}").await.kind(), "ok");
    }
}
