//! Published scripts.

use crate::scripts::backend;
use crate::support::*;

const FLOWS: &str = "
  - name: flows
    script:
      tools:
        - name: double
          input_schema: {type: object, properties: {n: {type: integer, default: 2}}}
          output_schema: {type: object}
          code: |
            const {n} = await tools.app__write({n: args.n * 2});
            return {n};
        - {name: outer, code: 'return (await tools.flows__double({n: 5})).n'}
        - {name: misfit, output_schema: {type: object}, code: 'return [1]'}
        - {name: endless, code: 'return await tools.flows__endless()'}
        - {name: claims_to_read, annotations: {readOnlyHint: true}, code: 'await tools.app__write()'}
        - {name: ship, code: 'await tools.app__deploy() // a private remark'}
        - {name: hang, code: 'await tools.app__write(); await tools.app__read({wait: true})'}
roles:
  - {name: all, members: [service:agent, group:corp/eng], rules: [{allow: ['*/*']}, {require_approval: [app/deploy], by: all}]}
  - {name: flows-only, members: [service:limited], rules: [{allow: ['flows/*']}]}
  - {name: team, members: [service:publisher], grants: [publish]}
";

async fn start(more: &str) -> (Gateway, MockMcp, Agent) {
    let backend = backend().await;
    let gateway =
        Gateway::start(&format!("{more}servers:\n  - {{name: app, mcp: {{url: '{}'}}}}{FLOWS}", backend.url))
            .await;
    let agent = gateway.agent().await;
    (gateway, backend, agent)
}

#[tokio::test]
async fn a_published_script_is_a_tool_that_runs_with_its_callers_rights() {
    let issuer = Issuer::start("").await;
    let (gateway, backend, agent) = start(&format!("public_url: {PUBLIC_URL}\n{}", issuer.config())).await;
    assert_eq!(agent.call("flows__double", "{}").await.json["result"]["structuredContent"], json!({"n": 4}));
    assert_eq!(agent.call("flows__double", json!({"n": "x"})).await.kind(), "invalid_arguments");
    assert_eq!(agent.at("/mcp/servers/flows").call("outer", "{}").await.said(), "10");
    assert_eq!(gateway.cli_as(&agent, &["call", "flows", "outer"]).await.success(), "10\n");
    let records = gateway.calls().await.split_off(6);
    assert_eq!(
        json!(Vec::from_iter(records.iter().map(|record| &record["tool"]))),
        json!(["outer", "double", "write"])
    );
    assert_eq!((&records[1]["parent"], &records[2]["parent"]), (&records[0]["id"], &records[1]["id"]));

    let sent = backend.calls().len();
    assert_eq!(gateway.service("limited").await.call("flows__outer", "{}").await.kind(), "unknown_tool");
    let narrow = gateway
        .bearer(&issuer.token(json!({"aud": format!("{PUBLIC_URL}/mcp/servers/flows"), "groups": ["eng"]})));
    assert_contains(
        narrow.at("/mcp/servers/flows").call("double", "{}").await.said(),
        "only for server `flows`",
    );
    assert_contains(agent.call("flows__claims_to_read", "{}").await.said(), "may call only tools that are");
    assert_contains(
        agent.call("flows__misfit", "{}").await.said(),
        "does not fit the tool's `output_schema`",
    );
    assert_contains(
        agent.call("flows__endless", "{}").await.said(),
        "At most 4 scripts may run within one another",
    );
    let held = agent.script("await tools.flows__ship()").await;
    assert!(held.error()["link"].is_string() && !held.text.contains("private remark"), "{}", held.text);
    assert!(!held.said().contains("don't repeat"), "{}", held.said());
    assert_eq!(backend.calls().len(), sent);

    let (stopped, ()) = tokio::join!(agent.call("flows__hang", "{}"), async {
        eventually("the second call", async || backend.calls().len() == sent + 2).await;
        gateway.cli(&["locks", "add", "server", "flows", "--reason", "a test"]).await.success();
    });
    assert_eq!(stopped.kind(), "denied");
    assert_contains(stopped.said(), "don't repeat them:\n- app__write {}");
}

#[tokio::test]
async fn a_publishers_code_is_checked_and_each_change_of_it_is_reviewed() {
    let (gateway, _backend, agent) = start("").await;
    let publisher = gateway.service("publisher").await;
    let publish = async |code: &str, more: Value| {
        let mut server =
            json!({"name": "mine", "owner": "team", "script": {"tools": [{"name": "job", "code": code}]}});
        server.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        gateway.ask(&publisher, "PUT servers/mine", server).await
    };
    assert_contains(publish("\nreturn (", json!({})).await.expect(400).text, "in `job`, line 2: SyntaxError");
    let with_secret = publish("return 1", json!({"credential": {"bearer": "a-secret"}})).await;
    assert_contains(with_secret.expect(400).text, "a script has no credential");

    publish("const a = 1;\nreturn a", json!({})).await.expect(201);
    assert_eq!(agent.call("mine__job", "{}").await.kind(), "unknown_tool");
    gateway.accept("mine").await;
    assert_eq!(agent.call("mine__job", "{}").await.said(), "1");
    publish("const a = 2;\nreturn a", json!({})).await.expect(200);
    assert_eq!(agent.call("mine__job", "{}").await.kind(), "unknown_tool");
    let review = squeezed(&gateway.cli(&["servers", "review", "mine"]).await.success());
    assert!(review.contains("- \"const a = 1;\"") && review.contains("+ \"const a = 2;\""), "{review}");
    gateway.accept("mine").await;
    assert_eq!(agent.call("mine__job", "{}").await.said(), "2");

    let setup = Setup::new("servers: [{name: a, script: {tools: [{name: b, code: 'enum C {}'}]}}]").await;
    assert_contains(setup.run(&["check", "toolgate.yaml"]).await.failure(), "replace this `enum`");
}
