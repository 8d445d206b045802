use crate::support::*;

const ROLES: &str = "
roles:
  - {name: developer, members: [service:agent, service:intern], rules: [{allow: ['git/*']}, {deny: ['git/delete_*']}]}
  - {name: intern, members: [service:intern], rules: [{deny: ['*/push']}]}
";

#[tokio::test]
async fn listing_and_calling_share_one_decision() {
    let tools = ["log", "push", "delete_repo"];
    let backend = MockMcp::start(Speaks::Stateless, &tools).await;
    let gateway = Gateway::start(&(backend.config("git") + ROLES)).await;
    for (agent, allowed) in [
        (gateway.agent().await, &tools[..2]),
        (gateway.service("intern").await, &tools[..1]),
        (gateway.service("stranger").await, &[]),
        (gateway.bearer(ADMIN_KEY), &[]),
    ] {
        let agent = agent.at("/mcp/servers/git");
        assert_eq!(agent.tool_names().await, allowed);
        for tool in tools {
            let expected = if allowed.contains(&tool) { "ok" } else { "unknown_tool" };
            assert_eq!(agent.call(tool, "{}").await.kind(), expected);
            assert_eq!(agent.at("/mcp").call(&format!("git__{tool}"), "{}").await.kind(), expected);
        }
    }
    assert_eq!(backend.calls().len(), 6);
}

#[tokio::test]
async fn what_is_hidden_answers_as_what_does_not_exist_and_the_record_has_the_reason() {
    let backend = MockMcp::start(Speaks::Stateless, &["delete_repo"]).await;
    let gateway = Gateway::start(&(backend.config("git") + ROLES)).await;
    let agent = gateway.agent().await;
    for arguments in ["{}", r#"{"a":1,"a":2}"#] {
        let (hidden, absent) =
            (agent.call("git__delete_repo", arguments).await, agent.call("git__nothing", arguments).await);
        assert_eq!(
            (hidden.status, hidden.text.replace("delete_repo", "nothing")),
            (absent.status, absent.text)
        );
    }
    let stranger = gateway.service("stranger").await;
    let [hidden, absent] = ["git", "nothing"].map(|server| stranger.at(&format!("/mcp/servers/{server}")));
    assert_eq!(hidden.initialize("2025-11-25").await.text, absent.initialize("2025-11-25").await.text);
    assert_eq!(hidden.list().await.text, absent.list().await.text);

    let records = gateway.calls().await;
    let denied = json!({"outcome": "denied", "server": "git", "tool": "delete_repo", "rule": "developer#2 deny git/delete_*"});
    assert_includes(&records[0], denied);
    assert_includes(
        &records[1],
        json!({"outcome": "denied", "server": null, "tool": "git__nothing", "reason": "no such tool"}),
    );
}

#[tokio::test]
async fn a_changed_role_applies_at_once_here_and_soon_on_another_replica() {
    let backend = MockMcp::start(Speaks::Stateless, &["log"]).await;
    let here = Gateway::start(&backend.config("git")).await;
    let (agent, there) = (here.agent().await, here.setup.start().await);
    let remote = there.bearer(&agent.token);

    here.put("roles/r", json!({"members": ["service:agent"], "rules": [{"allow": ["git/log"]}]}))
        .await
        .expect(201);
    assert_eq!(agent.call("git__log", "{}").await.kind(), "ok");
    eventually("the other replica allows it", async || remote.tool_names().await == ["git__log"]).await;

    there.delete("roles/r").await.expect(204);
    assert_eq!(remote.call("git__log", "{}").await.kind(), "unknown_tool");
    eventually("this replica refuses it", async || agent.tool_names().await.is_empty()).await;
}

#[tokio::test]
async fn each_grant_opens_only_its_own_routes() {
    let roles = "roles: [{name: a, members: [service:ops], grants: [admin]}, {name: b, members: [service:sox], grants: [audit]}]";
    let gateway = Gateway::start(roles).await;
    for (service, path, status) in
        [("ops", "roles", 200), ("ops", "audit", 403), ("sox", "roles", 403), ("sox", "audit", 200)]
    {
        let request = gateway.request(reqwest::Method::GET, &format!("/admin/v1/{path}"));
        Reply::to(request.bearer_auth(gateway.service(service).await.token)).await.expect(status);
    }
    let refusal = &gateway.items("audit?kind=admin&outcome=denied").await[0];
    assert_includes(
        refusal,
        json!({"principal": "service:sox", "detail": {"request": "GET /admin/v1/roles"}}),
    );
}
