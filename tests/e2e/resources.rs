//! Resources, prompts, completion, and the apps and tasks extensions.

use crate::support::*;

const ROLES: &str = "
roles:
  - name: reader
    members: [service:agent, service:colleague]
    rules: [{allow: ['docs/*']}, {deny: ['docs/resource:file:///secret/*', 'docs/prompt:private']}]
  - {name: tools-only, members: [service:bot], rules: [{allow: ['docs/e*']}]}
";

async fn start(speaks: Speaks) -> (MockMcp, Gateway) {
    let tool = json!({"name": "echo", "inputSchema": {"type": "object"}, "_meta": {"ui": {"resourceUri": "ui://page"}}});
    let backend = MockMcp::with_tools(speaks, vec![tool.to_string()]).await;
    let gateway = Gateway::start(&(backend.config("docs") + ROLES)).await;
    (backend, gateway)
}

#[tokio::test]
async fn they_are_merged_namespaced_and_usable_in_every_pairing() {
    for speaks in Speaks::ALL {
        let (backend, gateway) = start(speaks).await;
        for era in Era::BOTH {
            let agent = gateway.agent().await.speaking(era).await;
            let (public, template) =
                ("toolgate://docs/file:///public/a", "toolgate://docs/file:///public/{name}");
            let result = async |method, params| agent.rpc(method, params).await["result"].take();
            assert_eq!(result("prompts/list", json!({})).await["prompts"], json!([{"name": "docs__greet"}]));
            let resources =
                json!([{"uri": public, "name": "a"}, {"uri": "ui://docs/page", "name": "ui://page"}]);
            assert_eq!(result("resources/list", json!({})).await["resources"], resources);
            assert_eq!(
                result("resources/templates/list", json!({})).await["resourceTemplates"][0]["uriTemplate"],
                template
            );
            assert_eq!(agent.tools().await[0]["_meta"]["ui"]["resourceUri"], "ui://docs/page");

            for (uri, own) in [(public, "file:///public/a"), ("ui://docs/page", "ui://page")] {
                let read = result("resources/read", json!({"uri": uri})).await;
                assert_eq!(read["contents"], json!([{"uri": uri, "text": "hello"}]));
                assert_eq!(read["cacheScope"].as_str(), (era == Era::Stateless).then_some("private"));
                assert_eq!(backend.received("resources/read").pop().unwrap().json["params"]["uri"], own);
            }
            let gone =
                agent.rpc("resources/read", json!({"uri": "toolgate://docs/file:///public/gone"})).await;
            assert_eq!(gone["error"]["code"], if era == Era::Stateless { -32602 } else { -32002 });

            let prompt =
                result("prompts/get", json!({"name": "docs__greet", "arguments": {"who": "you"}})).await;
            assert_contains(
                prompt["description"].as_str().unwrap(),
                r#""name":"greet","arguments":{"who":"you"}"#,
            );
            assert_eq!(prompt["messages"][0]["content"]["uri"], public);

            let complete = async |reference| {
                result(
                    "completion/complete",
                    json!({"ref": reference, "argument": {"name": "n", "value": ""}}),
                )
                .await
            };
            assert_eq!(
                complete(json!({"type": "ref/resource", "uri": template})).await["completion"]["values"],
                json!(["file:///public/{name}"])
            );
            assert_eq!(
                complete(json!({"type": "ref/prompt", "name": "docs__greet"})).await["completion"]["values"],
                json!([])
            );
        }
    }
}

#[tokio::test]
async fn they_are_under_the_same_roles_and_audit_as_tools() {
    let (backend, gateway) = start(Speaks::Sessions).await;
    let (agent, bot) =
        (gateway.agent().await.at("/mcp/servers/docs"), gateway.service("bot").await.at("/mcp/servers/docs"));
    for uri in [
        "file:///secret/b",
        "file:///%73ecret/b",
        "file:///public/../secret/b",
        "file:///public/%2e%2e%2fsecret/b",
    ] {
        assert_contains(agent.rpc("resources/read", json!({"uri": uri})).await, "Unknown resource");
    }
    assert_contains(agent.rpc("prompts/get", json!({"name": "private"})).await, "Unknown prompt");
    assert_contains(
        agent.rpc("completion/complete", json!({"ref": {"type": "ref/prompt", "name": "private"}})).await,
        "Unknown prompt",
    );
    assert_contains(bot.rpc("resources/read", json!({"uri": "file:///public/a"})).await, "Unknown resource");
    assert_eq!(bot.rpc("prompts/list", json!({})).await["result"]["prompts"], json!([]));
    assert!(
        ["resources/read", "prompts/get", "completion/complete"]
            .iter()
            .all(|method| backend.received(method).is_empty())
    );

    agent.rpc("prompts/get", json!({"name": "greet", "arguments": {"who": "you"}})).await;
    let records = gateway.calls().await;
    assert_includes(
        &records[0],
        json!({"action": "resources/read", "tool": "resource:file:///secret/b", "outcome": "denied"}),
    );
    assert_includes(
        &records[7],
        json!({"action": "prompts/get", "server": "docs", "tool": "prompt:greet", "arguments": {"who": "you"}, "outcome": "ok"}),
    );
}

#[tokio::test]
async fn a_link_in_a_result_can_be_followed_or_is_text_where_there_are_no_links() {
    let (_backend, gateway) = start(Speaks::Stateless).await;
    let link = |uri: &str| json!({"type": "resource_link", "uri": uri, "name": "a"});
    let arguments = json!({"result": json!({"content": [link("file:///public/a"), link("https://example.com/")]}).to_string()});
    let agent = gateway.agent().await;
    let content = json!([link("toolgate://docs/file:///public/a"), link("https://example.com/")]);
    assert_eq!(agent.call("docs__echo", &arguments).await.json["result"]["content"], content);
    let oldest = Agent { era: Era::Session, ..agent };
    assert_eq!(
        oldest.call("docs__echo", &arguments).await.said(),
        "Resource a: toolgate://docs/file:///public/a"
    );
}

#[tokio::test]
async fn a_task_belongs_to_the_caller_who_started_it() {
    let (backend, gateway) = start(Speaks::Stateless).await;
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let arguments = json!({"result": r#"{"resultType":"task","taskId":"t-1","status":"working"}"#});
    assert_eq!(gateway.agent().await.call("docs__echo", &arguments).await.kind(), "backend_error");

    let agent = gateway.agent().await.declaring(tasks.clone());
    let id = agent.call("docs__echo", &arguments).await.json["result"]["taskId"].take();
    let task = agent.rpc("tasks/get", json!({"taskId": id})).await["result"].take();
    assert_eq!(
        [&task["taskId"], &task["result"]["content"][0]["uri"]],
        [&id, &json!("toolgate://docs/file:///public/a")]
    );
    assert_eq!(backend.received("tasks/get")[0].headers["mcp-name"], "t-1");
    assert_includes(
        &gateway.calls().await[2],
        json!({"action": "tasks/get", "tool": "echo", "outcome": "ok"}),
    );

    assert_contains(
        gateway.service("colleague").await.declaring(tasks).rpc("tasks/get", json!({"taskId": id})).await,
        "Unknown task",
    );
    assert_contains(agent.rpc("tasks/get", json!({"taskId": "t-1"})).await, "Unknown task");
    gateway.reload(&backend.config("docs")).await;
    assert_contains(agent.rpc("tasks/get", json!({"taskId": id})).await, "Unknown task");
    assert_eq!(backend.received("tasks/get").len(), 1);
}
