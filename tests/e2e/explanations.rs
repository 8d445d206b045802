//! `roles explain`, `who-can`, and what a dry run says of its effect.

use crate::support::*;

const ROLES: &str = "
roles:
  - name: dev
    members: [group:corp/eng, service:agent]
    rules: [{allow: [s/log]}, {allow: [s/refund], when: args.amount < 100}]
";

async fn start() -> (Gateway, MockMcp, Agent) {
    let (backend, issuer) =
        (MockMcp::start(Speaks::Stateless, &["log", "refund", "wipe"]).await, Issuer::start("").await);
    let gateway = Gateway::start(&[&issuer.config(), &backend.config("s"), ROLES].concat()).await;
    let user = gateway.bearer(&issuer.token(json!({"groups": ["eng"], "name": "User 1"})));
    (gateway, backend, user)
}

#[tokio::test]
async fn explain_gives_the_decision_and_its_rule_and_who_can_the_reverse() {
    let (gateway, _backend, user) = start().await;
    let explain =
        async |words: &[&str]| gateway.cli(&[&["roles", "explain"], words].concat()).await.success();
    assert_contains(explain(&["user:corp/u1", "s/log"]).await, "has not seen this user");
    assert_contains(explain(&["user:corp/u1", "s/log", "--group", "eng"]).await, "allowed: ");
    user.list().await.expect(200);
    for (words, expected) in [
        (&["s/log"][..], "allowed: a rule allows it\nRule: dev#1 allow s/log\nRoles: dev\n"),
        (&["s/refund"], "conditional: "),
        (&["s/refund", "--args", r#"{"amount": 5}"#], "allowed: "),
        (
            &["s/refund", "--args", r#"{"amount": 500}"#],
            "denied: the condition of the rule that would allow it is false",
        ),
        (&["s/wipe"], "unknown_tool: no rule of the caller's roles allows it"),
        (&["s/wype"], "unknown_tool: no such tool"),
    ] {
        let said = explain(&[&["user:corp/u1"], words].concat()).await;
        assert!(said.starts_with(expected), "{said}");
    }

    let table = squeezed(&gateway.cli(&["roles", "who-can", "s/refund"]).await.success());
    for who in ["group:corp/eng", "service:agent", "user:corp/u1 User 1"] {
        assert_contains(&table, &format!("{who} conditional dev#2 allow s/refund"));
    }
    assert!(gateway.items("who-can?server=s&tool=wipe").await.is_empty());
    assert_contains(gateway.cli(&["roles", "who-can", "s/wype"]).await.failure(), "no tool `wype`");
    assert_eq!(gateway.records_of("roles.explain").await.len(), 8);
    assert_eq!(gateway.records_of("roles.who_can").await.len(), 3);
}

#[tokio::test]
async fn a_dry_run_shows_who_gains_and_loses_and_which_calls_would_be_refused() {
    let (gateway, _backend, user) = start().await;
    for (tool, amount) in
        [("s__log", 0), ("s__refund", 5), ("s__refund", 60), ("s__refund", 70), ("s__wipe", 0)]
    {
        user.call(tool, json!({"amount": amount})).await;
    }
    let rules = "[{allow: [s/wipe]}, {deny: [s/log]}, {deny: [s/refund], when: args.amount > 50}]";
    gateway
        .setup
        .write("next.yaml", format!("roles: [{{name: next, members: [group:corp/eng], rules: {rules}}}]"));
    let shown = squeezed(&gateway.cli(&["apply", "-f", "next.yaml", "--dry-run"]).await.drift());
    for line in [
        "group:corp/eng gains s/wipe\n",
        "user:corp/u1 loses s/log\n",
        "user:corp/u1 has other conditions on s/refund\n",
        "Of 4 recent calls, 3 would now be refused or held.\n",
        "user:corp/u1 s/log 1 unknown_tool next#2 deny s/log User 1\n",
        "user:corp/u1 s/refund 2 denied next#3 deny s/refund User 1\n",
    ] {
        assert_contains(&shown, line);
    }
    assert!(!shown.contains("service:agent"), "{shown}");
    assert_eq!(user.call("s__log", "{}").await.kind(), "ok");
}

#[tokio::test]
async fn a_dry_run_says_what_it_cannot_know_and_which_guards_are_idle() {
    let backend = MockMcp::start(Speaks::Stateless, &["log"]).await;
    let gateway = Gateway::start(ALLOW_ALL).await;
    gateway.put("servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    gateway.settle().await;
    gateway.agent().await.call("s__log", "{}").await;
    let server = json!({"name": "s", "mcp": {"url": backend.url}, "exclude": [{"id": "other"}]});
    let planned = gateway.post("apply", json!({"dry_run": true, "servers": [server]})).await.json;
    assert_includes(&planned["impact"], json!({"access": [], "replay": {"skipped": 1, "refused": []}}));
    assert_contains(&planned["warnings"], "does not contact it");

    let role = json!({"name": "r", "rules": [{"deny": ["s/log", "s/purge", "z/log", "*/wipe"]}]});
    let warnings =
        gateway.post("apply", json!({"dry_run": true, "roles": [role]})).await.json["warnings"].take();
    assert_eq!(
        warnings,
        json!(["s/purge", "z/log"].map(|slip| format!("role `r`: rule 1: `{slip}` matches nothing today")))
    );
}
