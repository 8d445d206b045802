use crate::support::*;

const OVERRIDES: &str = "overrides: {
    list: {rename: find, description: Ours., arguments: {owner: {fixed: acme}, limit: {default: 100}, sudo: {hidden: true}}},
    purge: {arguments: {onwer: {fixed: acme}}}}";

#[tokio::test]
async fn tools_are_chosen_by_tag_path_method_and_id() {
    let operation = |id: &str, tag: &str| json!({"operationId": id, "tags": [tag]});
    let paths = json!({
        "/issues": {"get": operation("listIssues", "issue"), "delete": operation("purgeIssues", "issue")},
        "/repos/{id}": {"get": operation("getRepo", "repo"), "put": operation("putRepo", "repo")},
        "/repos/{id}/hooks": {"get": operation("listHooks", "repo")},
        "/repos/{id}/more": {"get": operation("listHooks", "repo")},
        "/admin": {"get": {"requestBody": {"$ref": "#/broken"}}},
    });
    let api = MockRest::start(paths, json!({})).await;
    let chosen = "include: [{tag: issue}, {path: '/repos/*', method: get}], exclude: [{method: DELETE}, {id: '*Hooks'}]";
    let gateway = Gateway::start(&(api.config(chosen) + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    assert_eq!(agent.tool_names().await, ["api__listIssues", "api__getRepo"]);
    assert_eq!(agent.call("api__purgeIssues", "{}").await.kind(), "unknown_tool");
    assert_eq!(agent.call("api__getRepo", json!({"id": "1/hooks"})).await.kind(), "invalid_arguments");
    assert_eq!(gateway.get("servers/api").await.json["status"]["skipped"], json!([]));
    let on_mcp = json!({"mcp": {"url": api.url}, "exclude": [{"tag": "x"}]});
    assert_contains(gateway.put("servers/m", on_mcp).await.expect(400).text, "select by `id`");
}

#[tokio::test]
async fn overrides_work_alike_on_rest_and_mcp() {
    let properties =
        json!({"owner": {"type": "string"}, "limit": {"type": "integer"}, "sudo": {"type": "string"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["owner"]});
    let operation = |id: &str| json!({"operationId": id, "requestBody": {"required": true, "content": {"application/json": {"schema": schema}}}});
    let api = MockRest::start(
        json!({"/a": {"post": operation("list"), "put": operation("purge"), "patch": operation("other")}}),
        json!({}),
    )
    .await;
    let tools =
        ["list", "purge", "other"].map(|name| json!({"name": name, "inputSchema": schema}).to_string());
    let mcp = MockMcp::with_tools(Speaks::Stateless, tools.into()).await;
    let curation = format!("exclude: [{{id: other}}], {}", OVERRIDES.replace('\n', " "));

    for config in [api.config(&curation), mcp.config_with("api", &curation)] {
        let roles = "roles: [{name: r, members: [service:agent], rules: [{allow: ['api/*']}]}, {name: s, members: [service:other], rules: [{allow: [api/find]}]}]";
        let gateway = Gateway::start(&(config + roles)).await;
        let agent = gateway.agent().await;
        let [tool] = &agent.tools().await[..] else { panic!("one tool is offered") };
        assert_includes(tool, json!({"name": "api__find", "description": "Ours."}));
        assert_eq!(
            tool["inputSchema"],
            json!({"type": "object", "properties": {"limit": {"type": "integer", "default": 100}}})
        );
        assert_contains(
            gateway.get("servers/api").await.text,
            "it has no argument `onwer`; the nearest is `owner`",
        );

        for refused in [
            json!({"owner": "evil"}),
            json!({"Owner": "evil"}),
            json!({"sudo": "root"}),
            json!({"limit": "x"}),
        ] {
            assert_eq!(agent.call("api__find", &refused).await.kind(), "invalid_arguments", "{refused}");
        }
        assert_eq!(gateway.service("other").await.call("api__find", "{}").await.kind(), "unknown_tool");
        agent.call("api__find", json!({"limit": 5})).await;
        agent.call("api__find", "{ }").await;
        assert_includes(
            &gateway.calls().await[6],
            json!({"tool": "list", "arguments": {"limit": 100, "owner": "acme"}, "outcome": "ok"}),
        );
    }
    let expected = [json!({"limit": 5, "owner": "acme"}), json!({"limit": 100, "owner": "acme"})];
    assert_eq!(
        api.received().iter().map(|sent| sent.body.parse::<Value>().unwrap()).collect::<Vec<_>>(),
        expected
    );
    assert_eq!(
        mcp.calls().iter().map(|sent| sent.json["params"]["arguments"].clone()).collect::<Vec<_>>(),
        expected
    );
}
