//! Rules and guards that only record what they would have done.

use crate::guards::CARD;
use crate::support::*;

async fn start() -> (Gateway, MockMcp, Agent) {
    let schema = json!({"inputSchema": {"type": "object", "properties": {"force": {"type": "boolean", "default": false}}}});
    let backend = MockMcp::with_tools(
        Speaks::Stateless,
        vec![tool("push", "Pushes.", schema), tool("drop", "Drops.", json!({}))],
    )
    .await;
    let gateway = Gateway::start(&(backend.config("git") + crate::metrics::SCRAPED)).await;
    let rules = json!([
        {"allow": ["git/*"]},
        {"deny": ["git/drop"], "mode": "shadow"},
        {"require_approval": ["git/push"], "by": "leads", "when": "args.force", "mode": "shadow"},
    ]);
    let roles = json!([{"name": "dev", "members": ["service:agent", "service:other"], "rules": rules}, {"name": "leads", "members": ["service:lead"]}]);
    let guards = json!([{"name": "cards", "detect": ["credit_card"], "action": "block", "labels": ["pci"], "mode": "shadow"}]);
    gateway.post("apply", json!({"roles": roles, "guards": guards})).await.expect(200);
    let agent = gateway.agent().await;
    (gateway, backend, agent)
}

#[tokio::test]
async fn shadow_mode_changes_nothing_and_records_what_it_would_have_done() {
    let (gateway, _backend, agent) = start().await;
    assert_eq!(agent.tool_names().await.len(), 2);
    let calls = [
        ("git__drop", json!({}), json!(["dev#2 deny git/drop"])),
        ("git__push", json!({}), Value::Null),
        ("git__push", json!({"force": true}), json!(["dev#3 require_approval git/push"])),
        ("git__push", json!({"note": CARD}), json!(["guard:cards block"])),
    ];
    for (name, arguments, shadow) in calls {
        let reply = agent.call(name, &arguments).await;
        assert_eq!(reply.json["result"]["content"], json!([{"type": "text", "text": arguments.to_string()}]));
        let record = gateway.calls().await.pop().unwrap();
        assert_eq!(
            (&record["shadow"], &record["arguments"], &record["rule"]),
            (&shadow, &arguments, &json!("dev#1 allow git/*"))
        );
    }
    assert!(gateway.items("history?principal=service:agent").await.is_empty());
    assert_eq!(gateway.ask(&gateway.service("lead").await, "GET approvals", Value::Null).await.status, 403);
    for (filter, count) in [("*", 3), ("dev%232", 1), ("guard:cards", 1), ("guard:card", 0)] {
        assert_eq!(gateway.items(&format!("audit?shadow={filter}")).await.len(), count, "{filter}");
    }
    assert_eq!(
        gateway.metric("toolgate_shadow_calls_total", &[r#"toolgate_rule="guard:cards""#]).await,
        Some(1.0)
    );
    assert!(!gateway.cli(&["roles", "report"]).await.success().contains("git/drop"));
    let question = json!({"principal": "service:agent", "server": "git", "tool": "drop"});
    assert_includes(
        &gateway.post("explain", question).await.json,
        json!({"decision": "allowed", "shadow": ["dev#2 deny git/drop"]}),
    );
    gateway.cli(&["audit", "verify", "--config", "toolgate.yaml"]).await.success();
}

#[tokio::test]
async fn each_shows_how_many_calls_and_whose_and_is_enforced_in_one_step() {
    let (gateway, _backend, agent) = start().await;
    for caller in [&agent, &agent, &gateway.service("other").await] {
        caller.call("git__drop", json!({"note": CARD})).await;
    }
    let entries = gateway.items("shadow").await;
    let counts =
        Vec::from_iter(entries.iter().map(|entry| json!([entry["id"], entry["calls"], entry["principals"]])));
    assert_eq!(json!(counts), json!([["dev#2", 3, 2], ["dev#3", 0, 0], ["guard:cards", 3, 2]]));
    assert_contains(squeezed(&gateway.cli(&["shadow", "list"]).await.success()), "dev#2 service:agent 2 ");

    gateway.cli(&["shadow", "enforce", "dev#2"]).await.success();
    assert_eq!(agent.call("git__drop", "{}").await.kind(), "unknown_tool");
    assert_contains(
        gateway.cli(&["shadow", "enforce", "dev#2"]).await.failure(),
        "no rule or guard `dev#2` in shadow mode",
    );
    let console = Console::with_key(&gateway, ADMIN_KEY).await;
    console.get("/shadow").await.reads(200, "service:other");
    let stale =
        console.post("/shadow", &[("id", "dev#3"), ("etag", entries[1]["etag"].as_str().unwrap())]).await;
    stale.reads(412, "read it again");
    console
        .post("/shadow", &[("id", "guard:cards"), ("etag", entries[2]["etag"].as_str().unwrap())])
        .await
        .reads(200, "is enforced");
    assert_eq!(agent.call("git__push", json!({"note": CARD})).await.kind(), "denied");
    assert_eq!(gateway.records_of("guard.update").await.len(), 1);
}

#[tokio::test]
async fn only_a_restriction_has_a_shadow_and_the_file_keeps_its_own() {
    let gateway = Gateway::start("guards: [{name: g, detect: [secret], action: mask, mode: shadow}]").await;
    let refused = gateway.put("roles/r", json!({"rules": [{"allow": ["*/*"], "mode": "shadow"}]})).await;
    assert_contains(refused.text, "`mode: shadow` goes with `deny` and `require_approval`");
    let kept = gateway.post("shadow/enforce", json!({"id": "guard:g"})).await.expect(409);
    assert_contains(kept.text, "remove its `mode: shadow` there, and reload");
}
