//! What each page shows, and to whom.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;

use crate::support::*;

const CONFIG: &str = "
egress: {allow: [127.0.0.1]}
audit: {trace_url: 'https://traces.test/t/{trace_id}?x=1'}
roles:
  - {name: admin, members: [service:admin2], grants: [admin]}
  - {name: owner, members: [service:owner], grants: [publish]}
  - {name: publisher, members: [service:publisher], grants: [publish]}
  - {name: approver, members: [service:approver]}
  - {name: auditor, members: [service:auditor], grants: [audit]}
  - {name: user, members: [service:user], rules: [{allow: ['*/*', 'skill:*']}, {deny: [x/hidden]}, {require_approval: [x/pay], by: approver}]}
";
const EVIL: &str = r#""'></textarea></title><x-evil onclick=a>"#;

async fn start(tools: Vec<String>) -> (MockMcp, Gateway) {
    let (backend, gateway) =
        (MockMcp::with_tools(Speaks::Stateless, tools).await, Gateway::start(CONFIG).await);
    gateway.put("servers/x", json!({"owner": "owner", "mcp": {"url": backend.url}})).await.expect(201);
    gateway.settle().await;
    (backend, gateway)
}

fn plain_tools() -> Vec<String> {
    ["get", "pay", "hidden"].map(|name| tool(name, "A tool", json!({}))).into()
}

/// Who gets past the check of a route, by its first step below `/console`.
fn admitted(route: &str) -> &'static [&'static str] {
    match route.split('/').nth(2).unwrap_or_default() {
        _ if route.ends_with("/switch")
            || route.starts_with("POST /console/reviews")
            || route.ends_with("/reviews") =>
        {
            &["admin2"]
        }
        // All of these are services, whose keys an agent may hold.
        _ if route.ends_with("/history/clear") => &[],
        "" | "catalog" | "skills" | "connect" | "me" => {
            &["admin2", "owner", "publisher", "approver", "auditor", "user"]
        }
        "approvals" if route.starts_with("POST") => &["approver"],
        "approvals" => &["admin2", "approver"],
        "servers" | "new-server" if !route.contains('{') => &["admin2", "owner", "publisher"],
        "servers" | "reviews" => &["admin2", "owner"],
        "overview" | "roles" | "new-role" | "explain" | "keys" | "locks" => &["admin2"],
        "guards" | "new-guard" | "shadow" => &["admin2"],
        "audit" | "verification" => &["auditor"],
        _ => panic!("say who may use {route}"),
    }
}

#[tokio::test]
async fn every_route_needs_a_session_and_admits_whom_the_api_does() {
    let (backend, gateway) = start(plain_tools()).await;
    let held = gateway.service("user").await.call("x__pay", json!({})).await.error()["approval_id"].clone();
    let mut people = Vec::new();
    for name in admitted("GET /console") {
        people.push((*name, Console::of(&gateway, name).await));
    }
    let description = Reply::to(gateway.request(Method::GET, "/openapi.json")).await.json;
    let routes = Vec::from_iter(description["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        let methods = item
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, operation)| operation["security"][0]["session"].is_array());
        methods.map(move |(method, _)| format!("{} {path}", method.to_uppercase()))
    }));
    assert!(routes.len() > 40);

    for route in &routes {
        let (method, path) = route.split_once(" /console").unwrap();
        let path =
            path.replace("{id}", held.as_str().unwrap()).replace("{kind}", "server").replace("{tool}", "get");
        let path = path.replace("{name}", "x").replace("{server}", "x");
        let stranger = Browser::direct(&gateway);
        let reply = stranger
            .send(&stranger.url(&format!("/console{path}")), (method == "POST").then(String::new))
            .await;
        assert!(
            reply.status == 401 || reply.header("location").starts_with("/console/sign-in?"),
            "{route}: {reply:?}"
        );

        for (name, console) in &people {
            let resources = json!({"servers": [{"name": "x", "owner": "owner", "mcp": {"url": backend.url}}], "roles": [{"name": "x"}]});
            gateway.post("apply", resources).await.expect(200);
            let page = if method == "POST" {
                console.post(&path, &[("reason", "Why")]).await
            } else {
                console.get(&path).await
            };
            assert!(page.reply.status < 500, "{route} as {name}: {page:?}");
            assert_eq!(
                page.reply.status != 403,
                admitted(route).contains(name),
                "{route} as {name}: {}",
                page.text()
            );
        }
    }
}

/// Every page that links lead to, but for other pages of the same list.
async fn crawl(console: &Console) -> BTreeMap<String, Page> {
    let (mut pages, mut queue) =
        (BTreeMap::new(), vec![String::new(), "/approvals?show=all".into(), "/audit?since=1h".into()]);
    while let Some(path) = queue.pop() {
        if pages.contains_key(&path) {
            continue;
        }
        let page = console.get(&path).await;
        let below =
            page.links().into_iter().filter_map(|link| link.strip_prefix("/console").map(String::from));
        // Each reading of the trail adds to it, so only the first list of it is followed.
        let is_new =
            |link: &String| !link.starts_with("/audit") || path == "/audit?since=1h" || link == "/audit";
        queue.extend(below.filter(|link| !link.ends_with(".css") && page.reply.status == 200).filter(is_new));
        pages.insert(path, page);
    }
    pages
}

#[tokio::test]
async fn nobody_is_shown_a_link_that_they_may_not_follow() {
    let (_backend, gateway) = start(plain_tools()).await;
    for (name, menu) in [
        ("user", ""),
        ("approver", " Approve Approvals"),
        ("owner", " Publish Servers"),
        ("auditor", " Audit Records Verification"),
        (
            "admin2",
            " Approve Approvals Publish Servers Administer Overview Reviews Roles Guards Shadow mode Explain Keys Locks",
        ),
    ] {
        let pages = crawl(&Console::of(&gateway, name).await).await;
        pages[""]
            .reads(200, &format!("Use Catalog Connect a client My access{menu} service:{name} Sign out"));
        let refused = pages.iter().filter(|(path, page)| page.reply.status != 200 && !path.contains('?'));
        assert_eq!(Vec::from_iter(refused.map(|(path, _)| path)), [""; 0], "{name}");
    }
}

#[tokio::test]
async fn markup_stays_text_on_every_page() {
    let schema = json!({"type": "object", "properties": {EVIL: {"type": "string", "description": EVIL}, "kind": {"enum": [EVIL]}}});
    let tools =
        vec![tool(EVIL, EVIL, json!({"inputSchema": schema, "title": EVIL})), tool("pay", EVIL, json!({}))];
    let (backend, gateway) = start(tools).await;
    let mut files = skill("s", EVIL);
    files["files"][0]["text"] = json!(format!("---\nname: s\ndescription: {}\n---\n{EVIL}", json!(EVIL)));
    let everything = json!({
        "servers": [{"name": "y", "description": EVIL, "pin": true, "mcp": {"url": backend.url}}],
        "skills": [files],
        "roles": [{"name": "all", "description": EVIL, "members": ["service:all", "service:user"], "grants": ["admin", "audit"],
            "rules": [{"allow": ["*/*", "skill:*"]}, {"require_approval": ["x/pay"], "by": "all", "message": EVIL}]}],
    });
    gateway.post("apply", everything).await.expect(200);
    gateway.post("keys", json!({"service": "k", "description": EVIL})).await.expect(201);
    gateway.post("locks", json!({"kind": "client", "target": EVIL, "reason": EVIL})).await.expect(201);
    gateway.service("user").await.call("x__pay", json!({EVIL: EVIL})).await;
    let key = gateway.service("all").await.token;
    let client = App::registration(&gateway, json!({"client_name": EVIL, "redirect_uris": [REDIRECT_URI]}))
        .await
        .expect(201);
    let (app, browser) = (App::known(&gateway, client.field("client_id")), Browser::direct(&gateway));
    let consent =
        browser.open(&app.authorize_url(&[("resource", "")]).replace(PUBLIC_URL, &gateway.url)).await;
    let code = browser.answer(&consent, ("key", &key)).await.sent()["code"].clone();
    app.redeem(&code, &[("resource", "")]).await.expect(200);

    let console = Console::with_key(&gateway, &key).await;
    let links = console.get("/catalog/x").await.links();
    let path = links.iter().find(|link| link.contains("evil")).unwrap().strip_prefix("/console").unwrap();
    let field = json!([EVIL]).to_string();
    let sent = [
        ("consent", consent),
        ("result", console.post(path, &[(&field, EVIL)]).await),
        ("json", console.post(path, &[("json", EVIL)]).await),
        ("search", console.get(&format!("/catalog?q={}", &path["/catalog/x/".len()..])).await),
        ("filter", console.get(&format!("/audit?text={}", &path["/catalog/x/".len()..])).await),
        (
            "preview",
            console.post("/new-server", &[("name", "z"), ("mcp", &backend.url), ("description", EVIL)]).await,
        ),
        ("probe", console.post("/servers/x", &[("tool", EVIL), ("arguments", EVIL)]).await),
        (
            "role",
            console
                .post(
                    "/new-role",
                    &[("name", "r"), ("members", "service:a"), ("effect", "allow"), ("patterns", "x/*")],
                )
                .await,
        ),
        ("mistake", console.post("/new-role", &[("name", EVIL), ("members", EVIL)]).await),
        ("explain", console.post("/explain", &[("tool", &format!("x/{EVIL}"))]).await),
    ];
    assert_eq!(backend.calls()[0].json["params"]["arguments"], json!({EVIL: EVIL}));
    let pages = crawl(&console).await;
    let mut showing = BTreeSet::new();
    for (name, page) in pages
        .iter()
        .map(|(path, page)| (path.as_str(), page))
        .chain(sent.iter().map(|(name, page)| (*name, page)))
    {
        let html = &page.reply.text;
        assert!(
            !html.contains("<x-evil") && !html.contains("\"'>") && !html.contains(" style="),
            "{name}: {html}"
        );
        showing.extend(
            html.contains("&#60;x-evil")
                .then(|| name.split(['/', '?']).find(|step| !step.is_empty()).unwrap_or("home")),
        );
    }
    let expected = "approvals audit catalog consent explain filter home json keys locks me mistake overview preview probe result \
                    reviews role roles search servers skills";
    assert_eq!(Vec::from_iter(showing).join(" "), expected);
}

#[tokio::test]
async fn the_form_sends_typed_values_once() {
    let properties = json!({
        "title": {"type": "string"}, "amount": {"type": "integer"}, "draft": {"type": "boolean"}, "level": {"enum": [1, "high"]},
        "tags": {"type": "array", "items": {"type": "string"}}, "rows": {"type": "array", "items": {"type": "object"}},
        "to": {"type": "object", "properties": {"zip": {"type": "string"}}}, "proof": {"type": "string"}, "unused": {"type": "string"},
    });
    let (backend, gateway) =
        start(vec![tool("get", "", json!({"inputSchema": {"type": "object", "properties": properties}}))])
            .await;
    let console = Console::of(&gateway, "user").await;
    let nonce = console.get("/catalog/x/get").await.value("nonce");
    let fields = [
        ("nonce", nonce.as_str()),
        (r#"["title"]"#, "007\r\n é"),
        (r#"["amount"]"#, " 18446744073709551615 "),
        (r#"["draft"]"#, "false"),
        (r#"["level"]"#, "1"),
        (r#"["tags"]"#, "a b\r\n\r\n1"),
        (r#"["rows"]"#, r#"[{"a":1}]"#),
        (r#"["to","zip"]"#, "01234"),
        (r#"["proof"]"#, "p"),
        (r#"["unused"]"#, ""),
    ];
    for _reload in 0..2 {
        console.post("/catalog/x/get", &fields).await.reads(200, "Result ok");
    }
    let sent = r#"{"title":"007\n é","amount":18446744073709551615,"draft":false,"level":1,"tags":["a b","1"],"rows":[{"a":1}],"to":{"zip":"01234"},"proof":"p"}"#;
    assert_eq!(backend.calls().len(), 1);
    assert_contains(&backend.calls()[0].text, sent);
    assert_includes(
        &gateway.calls().await[0],
        json!({"door": "console", "principal": "service:user", "outcome": "ok"}),
    );

    let page = console.post("/catalog/x/get", &[(r#"["amount"]"#, "ten"), (r#"["title"]"#, "Kept")]).await;
    page.reads(400, "amount takes an integer, not ten");
    page.reads(400, "Kept");
    console
        .post("/catalog/x/get", &[("json", r#"{"title": 1}"#)])
        .await
        .reads(200, "No result invalid arguments");
}

#[tokio::test]
async fn a_hidden_tool_looks_like_none_also_among_ones_own_calls() {
    let (_backend, gateway) = start(plain_tools()).await;
    let console = Console::of(&gateway, "user").await;
    for tool in ["hidden", "hiddem"] {
        let path = format!("/catalog/x/{tool}");
        console.get(&path).await.reads(404, &format!("Unknown tool: x/{tool}. Retrying"));
        console.post(&path, &[]).await.reads(404, &format!("Unknown tool: x/{tool}. Retrying"));
    }
    console.post("/catalog/x/get", &[]).await.reads(200, "Result ok");
    let text =
        [console.get("/me").await, console.get("/catalog/x").await, console.get("/catalog?q=tool").await]
            .map(|page| page.text())
            .concat();
    assert!(text.contains("x/get") && !text.contains("denied") && !text.contains("hidde"), "{text}");
    assert_eq!(gateway.calls().await.len(), 3);
}

#[tokio::test]
async fn the_link_of_a_held_call_shows_its_arguments_only_to_its_approver() {
    let (_backend, gateway) = start(plain_tools()).await;
    let (agent, arguments) =
        (gateway.service("user").await, "{\"amount\":10000000000000000000001,\"to\":\"a\u{202e}b\"}");
    let link = agent.call("x__pay", arguments).await.error()["link"].as_str().unwrap().to_owned();
    let path = link.split_once("/console").unwrap().1;
    Console::with_key(&gateway, &agent.token).await.get(path).await.reads(403, "pass it on to someone");
    let page = Console::of(&gateway, "admin2").await.get(path).await;
    assert!(
        page.text().contains("x/pay pending")
            && !page.text().contains("amount")
            && !page.reply.text.contains("name=\"decision")
    );

    let approver = Console::of(&gateway, "approver").await;
    approver.get(path).await.reads(200, r#""amount": 10000000000000000000001, "to": "a\u202eb""#);
    approver.post(path, &[("decision", "refuse")]).await.reads(400, "Reason: say why");
    approver.post(path, &[("decision", "approve")]).await.reads(200, "Approved. The call runs");
    approver.get("/approvals").await.reads(200, "Has not run yet: you can still refuse it");
    assert_eq!(agent.call("x__pay", arguments).await.kind(), "ok");
    approver.get("/approvals").await.reads(200, "Nothing waits for you");
}

#[tokio::test]
async fn the_explorer_counts_follows_exports_and_verifies() {
    let (_backend, gateway) = start(plain_tools()).await;
    let (agent, console) = (gateway.service("user").await, Console::of(&gateway, "auditor").await);
    for (tool, arguments) in
        [("x__get", json!({"word": "needle"})), ("x__get", json!({"status": 500})), ("x__hidden", json!({}))]
    {
        agent.call(tool, arguments).await;
    }
    let reply =
        console.browser.send(&console.browser.url("/console/audit?since=1h&tool=&server=+x+"), None).await;
    assert_eq!(reply.header("location"), "/console/audit?since=1h&server=x");
    console.get("/audit?outcom=ok").await.reads(400, "unknown field outcom");
    for (query, counts) in [
        ("kind=call", "3 events, with 1 error and 1 refusal."),
        ("since=30d&tool=x/get", "2 events, with 1 error and 0 refusals."),
        ("since=2000-01-01&outcome=denied&kind=call", "1 event, with 0 errors and 1 refusal."),
        ("since=1h&text=NEEDLE", "1 event, with 0 errors"),
        ("until=2000-01-01", "0 events"),
    ] {
        console.get(&format!("/audit/histogram?{query}")).await.reads(200, counts);
    }

    let record = gateway.calls().await.remove(0);
    let page = console.get(&format!("/audit/{}", record["id"].as_str().unwrap())).await;
    page.reads(200, r#""word": "needle""#);
    assert!(
        page.links().contains(&format!("https://traces.test/t/{}?x=1", record["trace_id"].as_str().unwrap()))
    );

    let cursor = console.get("/audit?tool=get&live=1").await.between("data-cursor=\"", "\"").to_owned();
    agent.call("x__pay", json!({})).await;
    agent.call("x__get", json!({"word": "later"})).await;
    let tail = async |cursor: &str| console.get(&format!("/audit/tail?tool=get&cursor={cursor}")).await;
    eventually("the tail has the call", async || tail(&cursor).await.text().contains("later")).await;
    let rows = tail(&cursor).await;
    assert_eq!(rows.reply.text.matches("<tr").count(), 1);
    assert_eq!(tail(rows.reply.header("toolgate-cursor")).await.text(), "");

    let export = console.post("/audit/export", &[("format", "csv"), ("text", "needle")]).await.reply;
    assert_eq!(export.text, gateway.get("audit/export?format=csv&text=needle").await.text);
    assert!(
        export.header("content-disposition").starts_with("attachment") && export.text.lines().count() == 2
    );

    let verdict = async |expected: &str| {
        eventually("it can start", async || console.post("/verification", &[]).await.reply.status == 200)
            .await;
        eventually(expected, async || console.get("/verification").await.text().contains(expected)).await;
    };
    verdict("Last verification verified").await;
    gateway.setup.database.execute("UPDATE audit_events SET tool = 'other' WHERE tool = 'hidden'").await;
    verdict("Last verification tampered").await;
}
