//! Profiles, and what `tools/list` shows in each mode.

use crate::support::*;

const META_TOOLS: [&str; 5] = ["search_tools", "describe_tools", "call_tool", "call_read_tool", "run_script"];

async fn numbered(count: usize) -> MockMcp {
    let tools =
        (0..count).map(|number| tool(&format!("t{number}"), &format!("Handles topic{number}"), json!({})));
    MockMcp::with_tools(Speaks::Stateless, tools.collect()).await
}

#[tokio::test]
async fn auto_turns_to_search_by_what_this_caller_would_be_listed() {
    let (many, wordy) = (numbered(101).await, MockMcp::start(Speaks::Stateless, &[]).await);
    let schema = json!({"inputSchema": {"type": "object", "description": "x".repeat(41_000)}});
    wordy.state().tools = ["a", "b"].map(|name| tool(name, "", schema.clone())).into();
    let role =
        |name: &str, rules: &str| format!("{{name: {name}, members: [service:{name}], rules: [{rules}]}}");
    let roles = [
        role("all", "{allow: [many/*]}"),
        role("hundred", "{allow: [many/*]}, {deny: [many/t0]}"),
        role("both", "{allow: [wordy/*]}"),
        role("one", "{allow: [wordy/a]}"),
    ];
    let servers = format!(
        "servers: [{{name: many, mcp: {{url: '{}'}}}}, {{name: wordy, mcp: {{url: '{}'}}}}]",
        many.url, wordy.url
    );
    let gateway =
        Gateway::start(&format!("discovery: {{pinned: [many/t7]}}\nroles: [{}]\n{servers}", roles.join(",")))
            .await;

    let all = gateway.service("all").await;
    for era in Era::BOTH {
        assert_eq!(all.speaking(era).await.tool_names().await, [&["many__t7"][..], &META_TOOLS].concat());
    }
    let listed = all.list().await.text;
    assert!(
        listed.contains("101 tools on: many.") && listed.contains("read_result") && !listed.contains("wordy"),
        "{listed}"
    );
    assert_eq!(all.call("many__t50", "{}").await.kind(), "ok");
    assert_eq!(all.at("/mcp/profiles/full").tools().await.len(), 101);
    assert_eq!(
        all.at("/mcp/servers/many").list().await.json["result"]["tools"].as_array().unwrap().len(),
        101
    );
    assert_eq!(gateway.service("hundred").await.tools().await.len(), 100);
    assert_eq!(gateway.service("both").await.tool_names().await, META_TOOLS);
    let one = gateway.service("one").await;
    assert_eq!(one.tool_names().await, ["wordy__a"]);
    assert_eq!(one.at("/mcp/profiles/search").tool_names().await, META_TOOLS);
    assert_eq!(gateway.service("nobody").await.list().await.json["result"]["tools"], json!([]));

    let report = gateway.get("context").await.json;
    assert_includes(
        &report["endpoints"][0],
        json!({"path": "/mcp", "discovery": "search", "tools": 103, "lists": 7}),
    );
    let figure = |name: &str| report["endpoints"][0][name].as_u64().unwrap();
    assert!(
        figure("tokens") > 20_000 && figure("tokens_listed") < 700 && figure("tokens_saved") > 20_000,
        "{report}"
    );
    assert!(
        (20_500..21_000)
            .contains(&gateway.get("servers/wordy").await.json["status"]["tokens"].as_u64().unwrap())
    );
    let status = gateway.cli(&["status"]).await.success();
    assert!(
        status.contains("/mcp/profiles/full") && status.contains("Search ranks by keywords."),
        "{status}"
    );
}

#[tokio::test]
async fn a_profile_only_narrows_and_has_a_token_of_its_own() {
    let (backend, issuer) =
        (MockMcp::start(Speaks::Sessions, &["log", "push", "erase"]).await, Issuer::start("").await);
    let roles = "roles: [{name: r, members: [user:corp/u1], rules: [{allow: ['*/*']}, {deny: [git/erase]}]}]";
    let issuers = format!("public_url: {PUBLIC_URL}\nissuers: [{{name: corp, url: '{}'}}]\n", issuer.url);
    let gateway = Gateway::start(&(backend.config("git") + &issuers + roles)).await;
    gateway.setup.write("p.yaml", "profiles: [{name: review, tools: [git/log, git/erase], pinned: ['*/*']}]");
    assert_contains(gateway.cli(&["apply", "-f", "p.yaml"]).await.success(), "profile review: created");

    let gateway = gateway.setup.start().await;
    let holder = |path: &str| gateway.bearer(&issuer.token(json!({"aud": format!("{PUBLIC_URL}{path}")})));
    let agent = holder("/mcp/profiles/review").at("/mcp/profiles/review");
    assert_eq!(agent.tool_names().await, ["git__log"]);
    assert_eq!(agent.rpc("prompts/list", json!({})).await["result"]["prompts"], json!([]));
    assert_eq!(agent.call("git__log", "{}").await.kind(), "ok");
    for name in ["git__push", "git__erase"] {
        assert_eq!(agent.call(name, "{}").await.kind(), "unknown_tool");
        assert_eq!(agent.call("call_tool", json!({"name": name})).await.kind(), "unknown_tool");
    }
    assert_eq!(gateway.calls().await[1]["reason"], "it is not in the profile");
    assert!(!agent.call("search_tools", json!({"query": "git push erase"})).await.text.contains("git__push"));
    for path in ["/mcp", "/mcp/profiles/full", "/mcp/servers/git"] {
        agent.at(path).list().await.expect(401);
    }
    holder("/mcp").at("/mcp/profiles/reveiw").list().await.expect(404);

    let mut events = agent.listen(&[]).await;
    gateway.put("profiles/review", json!({"tools": ["git/log"], "discovery": "search"})).await.expect(200);
    assert_eq!(events.next().await["method"], "notifications/tools/list_changed");
    assert_eq!(agent.tool_names().await, META_TOOLS);
    assert_contains(gateway.put("profiles/full", json!({})).await.expect(400).text, "built in");
}

#[tokio::test]
async fn reveal_adds_what_a_session_finds_and_drops_the_least_used() {
    let backend = numbered(30).await;
    let gateway =
        Gateway::start(&(backend.config("s") + ALLOW_ALL + "profiles: [{name: p, discovery: reveal}]")).await;
    let stateless = gateway.agent().await.at("/mcp/profiles/p");
    let (session, other) = (stateless.speaking(Era::Session).await, stateless.speaking(Era::Session).await);
    let mut reply =
        Events::of(session.call_request("search_tools", json!({"query": "topic0", "limit": 1}), "")).await;
    assert_eq!(reply.next().await["method"], "notifications/tools/list_changed");
    assert_eq!(session.tool_names().await[0], "s__t0");
    stateless.call("search_tools", json!({"query": "topic0"})).await;
    assert_eq!([stateless.tool_names().await, other.tool_names().await], [META_TOOLS, META_TOOLS]);

    let mut events = session.listen(&[]).await;
    assert_eq!(session.call("s__t0", "{}").await.kind(), "ok");
    for numbers in [1..11, 11..21] {
        session
            .call(
                "describe_tools",
                json!({"names": numbers.map(|number| format!("s__t{number}")).collect::<Vec<_>>()}),
            )
            .await;
        assert_eq!(events.next().await["method"], "notifications/tools/list_changed");
    }
    let listed = session.tool_names().await;
    assert_eq!((listed.len(), &*listed[0], &*listed[1]), (20 + META_TOOLS.len(), "s__t0", "s__t2"));
}

#[tokio::test]
async fn a_long_description_is_cut_in_lists_and_whole_when_described() {
    let description = "é".repeat(3000);
    let backend = MockMcp::with_tools(Speaks::Stateless, vec![tool("long", &description, json!({}))]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    let listed = agent.tools().await;
    let cut = listed[0]["description"].as_str().unwrap();
    assert!(cut.len() <= 2000 && cut.ends_with("(describe_tools has the rest)"));
    assert_eq!(listed[1]["name"], "describe_tools");
    assert_contains(agent.call("describe_tools", json!({"names": ["s__long"]})).await.said(), &description);
    assert_eq!(agent.at("/mcp/servers/s").tools().await[0]["description"], description);
}
