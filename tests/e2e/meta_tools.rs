use crate::support::*;

async fn start() -> (Gateway, MockMcp, Agent) {
    let schema = json!({
        "type": "object",
        "properties": {"limit": {"type": ["integer", "null"]}, "repo": {"type": "string", "x-mcp-header": "Repo"}},
        "required": ["repo"],
    });
    let backend = MockMcp::with_tools(
        Speaks::Stateless,
        vec![
            tool(
                "list_commits",
                "<p>Show the history\nof a <a href=\"x\">repository</a>.</p>",
                json!({"inputSchema": schema, "annotations": {"readOnlyHint": true}}),
            ),
            tool("push", "Send commits.", json!({})),
            tool("classified_purge", "Classified: erase the history.", json!({})),
        ],
    )
    .await;
    let config = format!(
        "servers: [{{name: git, description: Repositories, mcp: {{url: '{0}'}}}}, {{name: classified, mcp: {{url: '{0}'}}}}]
roles: [{{name: r, members: [service:agent], rules: [{{allow: [git/*]}}, {{deny: [git/classified*]}}]}}]",
        backend.url
    );
    let gateway = Gateway::start(&config).await;
    let agent = gateway.agent().await.at("/mcp/profiles/search");
    (gateway, backend, agent)
}

#[tokio::test]
async fn a_model_goes_from_the_index_to_a_signature_a_schema_and_a_call() {
    let (gateway, backend, agent) = start().await;
    let signature =
        "git__list_commits(repo: string, limit?: integer) [read-only] Show the history of a repository.\n";
    for era in Era::BOTH {
        let agent = agent.speaking(era).await;
        assert!(agent.call("search_tools", "{}").await.said().starts_with("git (2): Repositories\n"));
        assert!(
            agent.call("search_tools", json!({"query": "histories"})).await.said().starts_with(signature)
        );
        let browsed = agent.call("search_tools", json!({"server": "git", "limit": 1})).await;
        assert!(browsed.said().starts_with(&format!("{signature}1 more from offset 1.")));
        assert!(
            agent
                .call("search_tools", json!({"server": "git", "offset": 1}))
                .await
                .said()
                .starts_with("git__push()")
        );
        let described: Value = serde_json::from_str(
            agent.call("describe_tools", json!({"names": "git__list_commits"})).await.said(),
        )
        .unwrap();
        assert_includes(
            &described[0],
            json!({"name": "git__list_commits", "inputSchema": {"required": ["repo"]}}),
        );

        let arguments = r#"{"repo": "a", "big": 123456789012345678901234567890}"#;
        for wrapped in [arguments.to_owned(), json!(arguments).to_string()] {
            let reply = agent
                .call("call_read_tool", format!(r#"{{"name":"git__list_commits","arguments":{wrapped}}}"#))
                .await;
            assert_eq!(reply.kind(), "ok");
            let sent = backend.calls().pop().unwrap();
            assert!(sent.text.contains(arguments) && sent.headers["mcp-param-repo"] == "a", "{sent:?}");
        }
    }
    let records = gateway.calls().await;
    assert_eq!(records.len(), 4);
    assert_includes(
        &records[0],
        json!({"server": "git", "tool": "list_commits", "outcome": "ok", "arguments": {"repo": "a"}}),
    );
}

#[tokio::test]
async fn only_call_tool_runs_a_tool_that_may_write() {
    let (gateway, backend, agent) = start().await;
    assert_eq!(agent.call("call_read_tool", json!({"name": "git__push"})).await.kind(), "denied");
    assert_includes(&gateway.calls().await[0], json!({"tool": "push", "outcome": "denied"}));
    assert_eq!(
        agent
            .call("call_read_tool", json!({"name": "call_tool", "arguments": {"name": "git__push"}}))
            .await
            .kind(),
        "unknown_tool"
    );
    assert!(backend.calls().is_empty());
    assert_eq!(agent.call("call_tool", json!({"name": "git__push"})).await.kind(), "ok");
    assert_eq!(
        agent.at("/mcp/servers/git").call("call_tool", json!({"name": "push"})).await.kind(),
        "unknown_tool"
    );
}

#[tokio::test]
async fn a_mistake_comes_back_with_what_the_next_try_needs() {
    let (_gateway, backend, agent) = start().await;
    for name in ["git__list_comits", "list_commits", "git/listCommits"] {
        assert_contains(
            agent.call("call_tool", json!({"name": name})).await.said(),
            "the nearest: git__list_commits",
        );
    }
    for (tool, arguments, help) in [
        (
            "call_tool",
            r#"{"name": "git__list_commits", "arguments": {"repo": 1}}"#,
            r#"Its input schema: {"type":"object""#,
        ),
        ("call_tool", r#"{"name": "git__list_commits", "repo": "a"}"#, "go inside `arguments`"),
        ("call_tool", r#"{"name": "git__list_commits", "name": "git__push"}"#, "duplicate key"),
        ("call_tool", r#"{"name": "git__push", "arguments": "{\"a\": 1, \"a\": 2}"}"#, "duplicate key"),
        ("call_tool", r#"{"name": "git__push", "arguments": "{}, \"name\": \"x\""}"#, "trailing"),
        ("search_tools", r#"{"q": "a"}"#, "expected one of `query`"),
        ("search_tools", r#"{"limit": -1}"#, "in `limit`"),
        ("search_tools", r#"{"server": "gti"}"#, "no server `gti`"),
        ("describe_tools", r#"{"names": []}"#, "from 1 to 10"),
    ] {
        let reply = agent.call(tool, arguments).await;
        assert_eq!(reply.kind(), "invalid_arguments", "{arguments}");
        assert_contains(reply.said(), help);
    }
    let partly = agent.call("describe_tools", json!({"names": ["git__push", "git__psuh"]})).await;
    assert_contains(&partly.json["result"]["content"][1]["text"], "the nearest: git__push");
    assert!(backend.calls().is_empty());
}

#[tokio::test]
async fn no_meta_tool_shows_what_the_caller_may_not_use() {
    let (gateway, _backend, agent) = start().await;
    let mut seen = agent.list().await.text;
    for arguments in [
        json!({}),
        json!({"server": "git"}),
        json!({"query": "classified purge erase history"}),
        json!({"query": "git__classified_purge"}),
    ] {
        seen += &agent.call("search_tools", arguments).await.text;
    }
    for path in ["/v1/tools", "/v1/tools?q=classified+purge", "/v1/tools?server=classified"] {
        seen += &Reply::to(gateway.request(reqwest::Method::GET, path).bearer_auth(&agent.token))
            .await
            .expect(200)
            .text;
    }
    assert!(!seen.to_lowercase().contains("classified"), "{seen}");

    let ask = async |tool: &str, key: &str, name: &str| {
        agent.call(tool, json!({key: name})).await.text.replace(name, "NAME")
    };
    for (tool, key, hidden, missing) in [
        ("describe_tools", "names", "git__classified_purge", "git__classified_purga"),
        ("call_tool", "name", "git__classified_purge", "git__classified_purga"),
        ("call_read_tool", "name", "git__classified_purge", "git__classified_purga"),
        ("search_tools", "server", "classified", "classifiex"),
    ] {
        assert_eq!(ask(tool, key, hidden).await, ask(tool, key, missing).await);
    }
}
