//! Guards as a resource: in the API, the CLI, the console, `explain` and dry runs.

use crate::guards::{CARD, EMAIL};
use crate::support::*;

async fn start() -> (Gateway, MockMcp, Agent) {
    let backend = MockMcp::start(Speaks::Stateless, &["echo", "send_mail"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    (gateway, backend, agent)
}

#[tokio::test]
async fn a_guard_is_applied_exported_and_in_force_on_every_replica() {
    let (gateway, _backend, agent) = start().await;
    let second = gateway.setup.start().await;
    let file = r"guards: [{name: ids, tools: [s/echo], patterns: [{name: employee_id, regex: 'E-\d{6}'}, 'secret-\w+'], action: mask}]";
    gateway.setup.write("guards.yaml", file);
    gateway.cli(&["apply", "-f", "guards.yaml"]).await.success();
    let (agent, arguments) = (agent.via(&second), json!({"text": "E-123456 secret-plan"}));
    eventually("the other replica masks", async || {
        agent.call("s__echo", &arguments).await.said().contains("[EMPLOYEE_ID_1] [PATTERN_1]")
    })
    .await;
    assert_contains(agent.call("s__send_mail", &arguments).await.said(), "E-123456");
    assert_contains(
        squeezed(&gateway.cli(&["guards", "list"]).await.success()),
        "ids s/echo arguments, results employee_id, pattern mask enforce api",
    );
    gateway.setup.write("exported.yaml", gateway.cli(&["export"]).await.success());
    gateway.cli(&["apply", "-f", "exported.yaml", "--dry-run"]).await.success();
    assert_eq!(gateway.records_of("guard.create").await.len(), 1);
    assert_eq!(gateway.ask(&agent, "DELETE guards/ids", Value::Null).await.status, 403);
}

#[tokio::test]
async fn a_guard_that_would_do_nothing_is_refused_with_the_cause() {
    let (gateway, ..) = start().await;
    for (guard, cause) in [
        (json!({"action": "mask"}), "say what the guard looks for"),
        (json!({"detect": ["creditcard"], "action": "mask"}), "did you mean `credit_card`"),
        (json!({"detect": ["email"]}), "`action` is missing"),
        (json!({"detect": ["email"], "action": "mask", "tools": []}), "the list is empty"),
        (json!({"detect": ["email"], "action": "mask", "inspect": []}), "the list is empty"),
        (
            json!({"detect": ["email"], "action": "mask", "tools": ["s/send-mail"]}),
            "the nearest is `send_mail`",
        ),
        (json!({"detect": ["email"], "action": "mask", "tools": ["skill:*"]}), "guards inspect only calls"),
        (json!({"detect": ["email"], "action": "require_approval"}), "name the role that approves"),
        (json!({"detect": ["email"], "action": "block", "by": "all"}), "`by` goes with"),
        (json!({"patterns": ["(a"], "action": "block"}), "not a valid regular expression"),
        (json!({"patterns": ["a*"], "action": "block"}), "can match the empty text"),
        (
            json!({"webhook": {"url": "http://dlp.example.com", "timeout": "5m"}, "action": "block"}),
            "at most 1m",
        ),
    ] {
        let reply = gateway.put("guards/g", guard.clone()).await;
        assert!((400..500).contains(&reply.status), "{guard}");
        assert_contains(&reply.json["detail"], cause);
    }
    let doubtful =
        gateway.put("guards/g", json!({"detect": ["email"], "action": "require_approval", "by": "al"})).await;
    assert_contains(&doubtful.expect(201).json["warnings"], "there is no role `al`, so nobody can approve");
}

#[tokio::test]
async fn explain_and_a_dry_run_know_guards() {
    let (gateway, _backend, agent) = start().await;
    agent.call("s__echo", json!({"card": CARD})).await;
    agent.call("s__echo", json!({"text": "plain"})).await;
    let guards = json!([
        {"name": "cards", "detect": ["credit_card"], "action": "block"},
        {"name": "mail", "tools": ["s/echo"], "detect": ["email"], "action": "mask", "mode": "shadow"},
    ]);
    let impact =
        gateway.post("apply", json!({"guards": guards, "dry_run": true})).await.expect(200).json["impact"]
            .take();
    let refused = json!({"principal": "service:agent", "name": null, "tool": "s/echo", "decision": "denied", "rule": "guard:cards block", "calls": 1});
    assert_includes(&impact["replay"], json!({"calls": 2, "with_findings": 1, "refused": [refused]}));
    assert_contains(
        &impact["notes"],
        "guard `cards` will block what it finds in the arguments and results of 2 tools (credit_card)",
    );

    gateway.post("apply", json!({"guards": guards})).await.expect(200);
    let explain = async |arguments: Value| {
        gateway
            .post(
                "explain",
                json!({"principal": "service:agent", "server": "s", "tool": "echo", "arguments": arguments}),
            )
            .await
            .json
    };
    assert_includes(
        &explain(json!({"card": CARD})).await,
        json!({"decision": "denied", "rule": "guard:cards block"}),
    );
    let allowed = explain(json!({"to": EMAIL})).await;
    assert_includes(&allowed, json!({"decision": "allowed", "shadow": ["guard:mail mask"]}));
    assert_eq!(
        (allowed["guards"].as_array().unwrap().len(), &allowed["findings"][0]["place"]),
        (2, &json!("arguments/to"))
    );
    let arguments = json!({"card": CARD}).to_string();
    let printed =
        gateway.cli(&["roles", "explain", "service:agent", "s/echo", "--args", &arguments]).await.success();
    assert_contains(printed, "Found: 1 `credit_card` at arguments/card, by the guard cards (block)");
}

#[tokio::test]
async fn the_console_makes_a_guard_and_keeps_what_its_form_has_no_field_for() {
    let (gateway, _backend, agent) = start().await;
    let console = Console::with_key(&gateway, ADMIN_KEY).await;
    let mut fields = vec![
        ("name", "g"),
        ("tools", "*/*"),
        ("inspect", "arguments"),
        ("patterns", "(a"),
        ("action", "block"),
        ("step", "save"),
    ];
    assert_contains(console.post("/new-guard", &fields).await.text(), "not a valid regular expression");
    fields[3] = ("detect", "credit_card");
    console.post("/new-guard", &fields).await.reads(200, "is added");
    let blocked = agent.call("s__echo", json!({"card": CARD})).await;
    let record = blocked.json["result"]["_meta"]["toolgate/record"].as_str().unwrap();
    console.get(&format!("/audit/{record}")).await.reads(200, "arguments/card");

    let stored = json!({"patterns": [{"name": "id", "regex": r"E-\d+"}], "presidio": {"url": "http://presidio:3000", "min_score": 0.8}, "action": "record"});
    gateway.put("guards/g", stored.clone()).await.expect(200);
    let etag = console.get("/guards/g").await.value("etag");
    let fields = [
        ("etag", &*etag),
        ("tools", "s/*"),
        ("inspect", "results"),
        ("patterns", "E-\\d+\r\nx\\d"),
        ("presidio", "http://presidio:3000"),
        ("action", "record"),
        ("step", "save"),
    ];
    console.post("/guards/g", &fields).await.reads(200, "is saved");
    let expected = json!({"patterns": [stored["patterns"][0], r"x\d"], "presidio": stored["presidio"], "tools": ["s/*"]});
    assert_includes(&gateway.get("guards/g").await.json, expected);
}
