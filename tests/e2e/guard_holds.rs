//! Guards that send a call, or its result, to a person.

use crate::guards::{CARD, EMAIL, assert_clean};
use crate::support::*;

const ROLES: &str = "
roles:
  - {name: all, members: [service:agent, service:other], rules: [{allow: ['*/*']}]}
  - {name: security, members: [service:officer]}
";

async fn start(direction: &str) -> (Gateway, MockMcp, Agent, Agent) {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let guards = format!(
        "guards:
  - {{name: cards, inspect: [{direction}], detect: [credit_card], action: require_approval, by: security}}
  - {{name: mail, inspect: [{direction}], detect: [email], action: mask}}"
    );
    let gateway = Gateway::start(&(backend.config_with("s", "labels: [private]") + ROLES + &guards)).await;
    let (agent, officer) = (gateway.agent().await, gateway.service("officer").await);
    (gateway, backend, agent, officer)
}

fn approval_of(reply: &Reply) -> String {
    assert_eq!(reply.kind(), "approval_required", "{}", reply.text);
    format!("approvals/{}", reply.error()["approval_id"].as_str().unwrap())
}

#[tokio::test]
async fn a_held_call_is_approved_as_it_will_be_sent() {
    let (gateway, backend, agent, officer) = start("arguments").await;
    assert_eq!(agent.call("s__echo", json!({"text": "plain"})).await.kind(), "ok");
    let arguments = json!({"card": CARD, "to": EMAIL});
    let held = agent.call("s__echo", &arguments).await;
    assert_contains(held.said(), "since the guard `cards` found `credit_card`. The tool did not run.");
    let (path, sent) = (approval_of(&held), json!({"card": CARD, "to": "[EMAIL_1]"}));
    let shown = gateway.ask(&officer, &format!("GET {path}"), Value::Null).await.expect(200).json;
    assert_includes(
        &shown,
        json!({"arguments": sent, "rules": ["guard:cards require_approval"], "findings": ["the guard `cards` found `credit_card`"]}),
    );
    gateway.ask(&officer, &format!("POST {path}/approve"), json!({})).await.expect(200);
    assert_eq!(agent.call("s__echo", &arguments).await.kind(), "ok");
    assert_eq!(backend.calls()[1].json["params"]["arguments"], sent);
    assert_eq!(agent.call("s__echo", &arguments).await.kind(), "approval_required");
    assert_clean(gateway.setup.database.dump().await);

    // An approver is not shown `_meta`, so no approval can cover it.
    let beside = Reply::to(agent.call_request("s__echo", "{}", &format!(r#""note":"{CARD}""#))).await;
    assert_eq!(beside.kind(), "denied");
}

#[tokio::test]
async fn a_held_result_is_fetched_once_on_any_replica_and_the_tool_runs_once() {
    let (gateway, backend, agent, officer) = start("results").await;
    let second = gateway.setup.start().await;
    backend.state().fixed_result =
        Some(json!({"content": [{"type": "text", "text": format!("{CARD} of {EMAIL}")}]}).to_string());
    let held = agent.call("s__echo", json!({"n": 1})).await;
    assert_contains(held.said(), "The tool ran, and will not run again while its result waits.");
    assert_clean(&held.text);
    let path = approval_of(&held);
    assert_eq!(approval_of(&agent.via(&second).call("s__echo", json!({"n": 1})).await), path);
    assert!(gateway.items("history?principal=service:agent").await.is_empty());

    let shown = gateway.ask(&officer, &format!("GET {path}"), Value::Null).await.json;
    assert_includes(&shown, json!({"holds_result": true, "arguments": {"n": 1}}));
    assert_eq!(shown["result"]["content"][0]["text"], format!("{CARD} of [EMAIL_1]"));
    let page = Console::with_key(&gateway, &officer.token).await.get(&format!("/{path}")).await;
    page.reads(200, "You decide whether its caller gets the result.");
    gateway.ask(&officer, &format!("POST {path}/approve"), json!({})).await.expect(200);
    let released = agent.via(&second).call("s__echo", json!({"n": 1})).await;
    assert_eq!((released.said(), backend.calls().len()), (&*format!("{CARD} of [EMAIL_1]"), 1));
    assert_eq!(gateway.items("history?principal=service:agent").await[0]["label"], "private");
    assert_includes(
        second.calls().await.last().unwrap(),
        json!({"outcome": "ok", "approvers": ["service:officer"]}),
    );

    let again = approval_of(&agent.call("s__echo", json!({"n": 1})).await);
    gateway.ask(&officer, &format!("POST {again}/refuse"), json!({"reason": "no need"})).await.expect(200);
    assert_contains(
        agent.call("s__echo", json!({"n": 1})).await.said(),
        "refused this call's result: no need",
    );
    assert_eq!(backend.calls().len(), 2);
    assert_clean(gateway.setup.database.dump().await);
}

#[tokio::test]
async fn a_held_result_is_its_callers_alone_and_is_erased_with_its_record() {
    let (gateway, backend, agent, officer) = start("results").await;
    let arguments = json!({"card": CARD});
    let held = agent.call("s__echo", &arguments).await;
    let path = approval_of(&held);
    gateway.ask(&officer, &format!("POST {path}/approve"), json!({})).await.expect(200);
    assert_ne!(approval_of(&gateway.service("other").await.call("s__echo", &arguments).await), path);

    let record = gateway.calls().await[0]["id"].take();
    gateway
        .cli(&["audit", "redact", record.as_str().unwrap(), "--config", "toolgate.yaml", "--yes"])
        .await
        .success();
    let shown = gateway.ask(&officer, &format!("GET {path}"), Value::Null).await.json;
    assert!(shown["arguments_erased"] == true && shown.get("result").is_none(), "{shown}");

    let large = format!("{CARD} {}", "x".repeat(1 << 20));
    backend.state().fixed_result = Some(json!({"content": [{"type": "text", "text": large}]}).to_string());
    let blocked = agent.call("s__echo", "{}").await;
    assert_eq!(blocked.kind(), "denied");
    assert_contains(blocked.said(), "it can't wait for approval");
}

#[tokio::test]
async fn a_result_is_released_under_the_guards_of_that_time_with_the_labels_that_it_had() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ROLES)).await;
    let (agent, officer) = (gateway.agent().await, gateway.service("officer").await);
    let mut hold = json!({"inspect": ["results"], "detect": ["credit_card"], "action": "require_approval", "by": "security", "labels": ["pci"]});
    gateway.put("guards/cards", hold.clone()).await.expect(201);
    let arguments = json!({"card": CARD, "to": EMAIL});
    let keyed =
        gateway.v1(&agent, "tools/s/echo", Some(&arguments.to_string())).header("idempotency-key", "k");
    assert_contains(Reply::to(keyed).await.text, "fetch the result with a new one");
    let path = approval_of(&agent.call("s__echo", &arguments).await);
    gateway.ask(&officer, &format!("POST {path}/approve"), json!({})).await.expect(200);
    gateway.delete("history?principal=service:agent").await.expect(200);

    hold["mode"] = "shadow".into();
    gateway.put("guards/cards", hold).await.expect(200);
    let newer = |action: &str| json!({"inspect": ["results"], "detect": ["email"], "action": action});
    gateway.put("guards/mail", newer("block")).await.expect(201);
    assert_contains(agent.call("s__echo", &arguments).await.said(), "Blocked the approved result");
    gateway.put("guards/mail", newer("mask")).await.expect(200);
    let released = agent.call("s__echo", &arguments).await;
    assert!(released.said().contains(CARD) && released.said().contains("[EMAIL_1]"), "{}", released.text);
    assert_contains(&released.json["result"]["_meta"]["toolgate/masked"], "the guard `mail`");
    assert_eq!(backend.calls().len(), 1);
    assert_eq!(gateway.items("history?principal=service:agent").await[0]["label"], "pci");
}

#[tokio::test]
async fn only_an_approver_sees_what_is_held_in_a_uri() {
    let (gateway, _backend, agent, officer) = start("arguments").await;
    let uri = "file:///public/a?card=4111111111111111";
    agent.at("/mcp/servers/s").rpc("resources/read", json!({"uri": uri})).await;
    let listed = gateway.ask(&officer, "GET approvals", Value::Null).await.json;
    let path = format!("approvals/{}", listed["items"][0]["id"].as_str().unwrap());
    assert_includes(
        &gateway.ask(&officer, &format!("GET {path}"), Value::Null).await.json,
        json!({"tool": "resource:file:///public/a?card=[CREDIT_CARD_1]", "arguments": {"uri": uri}}),
    );
    gateway.ask(&officer, &format!("POST {path}/approve"), json!({})).await.expect(200);
    gateway.calls().await;
    assert_clean(gateway.setup.database.dump().await);
}
