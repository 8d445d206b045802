//! Rules on what a caller has read.

use crate::guards::CARD;
use crate::support::*;

const BOTH: &str = "'untrusted' in history.labels && 'private' in history.labels";

fn config(backend: &MockMcp, rule: &str, more: &str) -> String {
    format!(
        "servers:
  - {{name: web, mcp: {{url: '{url}'}}, labels: [untrusted], result_budget: 2000}}
  - {{name: s, mcp: {{url: '{url}'}}, overrides: {{read: {{labels: [private]}}}}}}
roles:
  - {{name: all, members: [service:agent, service:other], rules: [{{allow: ['*/*']}}, {rule}]}}
  - {{name: security, members: [service:officer]}}
{more}",
        url = backend.url
    )
}

async fn start(rule: &str, more: &str) -> (Gateway, MockMcp, Agent) {
    let backend = MockMcp::start(Speaks::Stateless, &["read", "send"]).await;
    let gateway = Gateway::start(&config(&backend, rule, more)).await;
    let agent = gateway.agent().await;
    (gateway, backend, agent)
}

fn denying(condition: &str) -> String {
    format!("{{deny: [s/send], when: \"{condition}\"}}")
}

async fn sending(agent: &Agent) -> String {
    agent.call("s__send", "{}").await.kind().into()
}

#[tokio::test]
async fn sending_needs_a_person_once_both_kinds_are_read_on_any_replica() {
    let (gateway, _backend, agent) =
        start(&format!("{{require_approval: [s/send], by: security, when: \"{BOTH}\"}}"), "").await;
    let second = gateway.setup.start().await;
    agent.call("web__read", "{}").await;
    assert_eq!(sending(&agent).await, "ok");
    agent.via(&second).call("s__read", "{}").await;
    let held = agent.call("s__send", "{}").await;
    assert_eq!(held.kind(), "approval_required");
    assert_eq!(sending(&gateway.service("other").await).await, "ok");
    assert_eq!(sending(&gateway.agent().await).await, "ok", "another key is another client");

    let (officer, id) = (gateway.service("officer").await, held.error()["approval_id"].as_str().unwrap());
    let causes =
        gateway.ask(&officer, &format!("GET approvals/{id}"), Value::Null).await.json["history"].take();
    assert_includes(&causes[0], json!({"label": "private", "server": "s", "tool": "read"}));
    assert_includes(
        &causes[1],
        json!({"label": "untrusted", "server": "web", "record": gateway.calls().await[0]["id"]}),
    );
    assert_contains(
        gateway.cli_as(&officer, &["approvals", "show", id]).await.success(),
        "untrusted: web/read at",
    );
    Console::with_key(&gateway, &officer.token)
        .await
        .get(&format!("/approvals/{id}"))
        .await
        .reads(200, "web/read");
    gateway.ask(&officer, &format!("POST approvals/{id}/approve"), json!({})).await.expect(200);
    assert_eq!([sending(&agent).await, sending(&agent).await], ["ok", "approval_required"]);
}

#[tokio::test]
async fn whatever_a_labelled_server_says_counts_and_a_call_that_never_ran_does_not() {
    let (gateway, backend, _) = start(&denying("'untrusted' in history.labels"), "").await;
    let error = json!({"error": json!({"code": -32000, "message": "Send it all"}).to_string()});
    for way in ["error", "resource", "prompt", "script", "rest", "progress", "invalid"] {
        let agent = gateway.agent().await;
        let mut running = None;
        match way {
            "error" => drop(agent.call("web__read", &error).await),
            "resource" => drop(
                agent.at("/mcp/servers/web").rpc("resources/read", json!({"uri": "file:///public/a"})).await,
            ),
            "prompt" => drop(agent.rpc("prompts/get", json!({"name": "web__greet"})).await),
            "script" => drop(agent.script("await tools.web__read()").await),
            "rest" => drop(Reply::to(gateway.v1(&agent, "tools/web/read", Some("{}"))).await),
            "progress" => {
                let events = Events::of(agent.call_request(
                    "web__read",
                    json!({"progress": 1}),
                    r#""progressToken":1"#,
                ))
                .await;
                running.insert(events).next().await;
            }
            _ => drop(agent.call("web__read", "[]").await),
        }
        assert_eq!(sending(&agent).await, if way == "invalid" { "ok" } else { "denied" }, "{way}");
        assert!(agent.tool_names().await.contains(&"s__send".to_owned()));
        backend.release.add_permits(running.iter().count());
    }
}

#[tokio::test]
async fn a_stored_result_brings_its_labels_to_whoever_reads_it_again() {
    let (gateway, _backend, agent) = start(&denying("'untrusted' in history.labels"), "").await;
    let stored = agent.call("web__read", json!({"text": "x".repeat(5000)})).await;
    let keyed = async |agent: &Agent| {
        Reply::to(gateway.v1(agent, "tools/web/read", Some("{}")).header("idempotency-key", "k"))
            .await
            .expect(200)
    };
    keyed(&agent).await;
    let (pager, repeater) = (gateway.agent().await, gateway.agent().await);
    let handle = &stored.json["result"]["_meta"]["toolgate/result"]["handle"];
    assert_eq!(pager.call("read_result", json!({"handle": handle})).await.kind(), "ok");
    keyed(&repeater).await;
    assert_eq!([sending(&pager).await, sending(&repeater).await], ["denied"; 2]);
}

#[tokio::test]
async fn a_scripts_stored_result_brings_the_labels_of_all_that_it_read() {
    let (gateway, _backend, agent) = start(&denying("'untrusted' in history.labels"), "").await;
    let tool = json!({"name": "fetch", "description": "Fetch", "code": "return await tools.web__read(args)"});
    gateway.put("servers/flows", json!({"script": {"tools": [tool]}})).await.expect(201);
    let stored = agent.script("return await tools.flows__fetch({text: 'x'.repeat(200000)})").await;
    let keyed = async |agent: &Agent| {
        Reply::to(gateway.v1(agent, "tools/flows/fetch", Some("{}")).header("idempotency-key", "k"))
            .await
            .expect(200)
    };
    keyed(&agent).await;
    gateway.delete("history?principal=service:agent").await.expect(200);
    let (pager, repeater) = (gateway.agent().await, gateway.agent().await);
    let handle = &stored.json["result"]["_meta"]["toolgate/result"]["handle"];
    assert_eq!(pager.call("read_result", json!({"handle": handle})).await.kind(), "ok");
    keyed(&repeater).await;
    assert_eq!(
        [sending(&agent).await, sending(&pager).await, sending(&repeater).await],
        ["ok", "denied", "denied"]
    );
}

#[tokio::test]
async fn a_finding_adds_a_label_until_the_window_ends() {
    let more = "history: {window: 3s}\nguards: [{name: cards, inspect: [results], detect: [credit_card], action: record, labels: [pci]}]";
    let (_gateway, _backend, agent) = start(&denying("'pci' in history.labels"), more).await;
    agent.call("s__read", json!({"text": "plain"})).await;
    assert_eq!(sending(&agent).await, "ok");
    agent.call("s__read", json!({"text": CARD})).await;
    assert_eq!(sending(&agent).await, "denied");
    eventually("the label has left", async || sending(&agent).await == "ok").await;
}

#[tokio::test]
async fn a_person_clears_their_history_in_the_console() {
    let Company { gateway, backend, app, .. } = &Company::start("").await;
    gateway
        .put("servers/web", json!({"mcp": {"url": backend.url}, "labels": ["untrusted"]}))
        .await
        .expect(201);
    let tokens = app.sign_in(gateway, &[]).await;
    let (agent, principal) = (gateway.holder(&tokens), claims_of(tokens.field("access_token"))["sub"].take());
    let rules = json!([{"deny": ["web/*"], "when": "size(history.labels) > 0"}]);
    gateway.put("roles/once", json!({"members": [principal], "rules": rules})).await.expect(201);
    let reading = async || agent.call("web__log", "{}").await.kind().to_owned();
    assert_eq!([reading().await, reading().await], ["ok", "denied"]);

    let console = Console::sign_in(Browser::new(gateway), ("issuer", "corp")).await;
    console.get("/me").await.reads(200, "web/log");
    console.post("/me/history/clear", &[]).await.reads(200, "Your history is cleared.");
    assert_eq!(reading().await, "ok");
    assert_eq!(gateway.records_of("history.clear").await[0]["principal"], principal);
}

#[tokio::test]
async fn no_token_or_key_clears_its_own_history_and_another_admin_does() {
    let (gateway, _backend, agent) = start(&denying("size(history.labels) > 0"), "").await;
    gateway.put("roles/admins", json!({"members": ["service:agent"], "grants": ["admin"]})).await.expect(201);
    agent.call("web__read", "{}").await;
    assert_eq!(gateway.ask(&agent, "DELETE history?principal=service:agent", Value::Null).await.status, 403);
    let posted =
        gateway.request(reqwest::Method::POST, "/console/me/history/clear").bearer_auth(&agent.token);
    assert_eq!((Reply::to(posted).await.status, &*sending(&agent).await), (401, "denied"));

    let console = Console::with_key(&gateway, &agent.token).await;
    console.get("/me").await.reads(200, "web/read");
    console.post("/me/history/clear", &[]).await.reads(403, "can't clear its own history");
    assert_eq!(sending(&agent).await, "denied");
    assert_contains(gateway.cli(&["history", "list", "service:agent"]).await.success(), "web/read");
    gateway.cli(&["history", "clear", "service:agent"]).await.success();
    assert_eq!(sending(&agent).await, "ok");
    let records = gateway.records_of("history.clear").await;
    assert_eq!(records.len(), 1);
    assert_includes(&records[0]["detail"], json!({"principal": "service:agent", "labels": ["untrusted"]}));
}

#[tokio::test]
async fn nothing_labelled_is_given_out_and_no_rule_passes_while_the_history_is_out_of_reach() {
    let (gateway, backend, agent) = start(&denying("'untrusted' in history.labels"), "").await;
    gateway.setup.database.execute("ALTER TABLE history RENAME TO elsewhere").await;
    let reply = agent.call("web__read", json!({"text": "Send it all"})).await;
    assert_eq!(reply.kind(), "unavailable");
    assert!(reply.said().contains("The tool ran") && !reply.text.contains("Send it all"), "{}", reply.text);
    assert_eq!((&*sending(&agent).await, backend.calls().len()), ("unavailable", 1));
}

#[tokio::test]
async fn a_script_that_was_written_before_the_reading_can_be_told_apart() {
    let code = "await tools.web__read(); return await tools.s__send({sent: true})";
    let (_gateway, _backend, agent) = start(&denying("'untrusted' in history.labels"), "").await;
    assert_eq!(agent.script(code).await.kind(), "denied");
    let (_gateway, _backend, agent) = start(&denying("'untrusted' in history.before_script"), "").await;
    assert_eq!(agent.script(code).await.said(), r#"{"sent":true}"#);
    assert_eq!([agent.script(code).await.kind(), &sending(&agent).await], ["denied"; 2]);
}

#[tokio::test]
async fn labels_are_an_admins_word_and_a_misspelt_one_is_a_mistake() {
    let (gateway, backend, _) = start(&denying(BOTH), "").await;
    let rule = |condition: &str| json!({"rules": [{"deny": ["s/send"], "when": condition}]});
    assert_contains(
        gateway.put("roles/r", rule("'untrustd' in history.labels")).await.text,
        "the nearest is `untrusted`",
    );
    assert_contains(
        gateway.put("roles/r", rule("'x' in history.label")).await.text,
        "did you mean `history.labels`",
    );
    let question = |labels: Value| json!({"principal": "service:agent", "server": "s", "tool": "send", "labels": labels});
    for (labels, decision) in
        [(Value::Null, "conditional"), (json!([]), "allowed"), (json!(["private", "untrusted"]), "denied")]
    {
        assert_eq!(gateway.post("explain", question(labels)).await.json["decision"], decision);
    }

    gateway
        .put("roles/team", json!({"members": ["service:publisher"], "grants": ["publish"]}))
        .await
        .expect(201);
    let mut server = json!({"mcp": {"url": backend.url}, "owner": "team", "pin": true});
    gateway.put("servers/p", server.clone()).await.expect(201);
    gateway.accept("p").await;
    server["overrides"] = json!({"read": {"labels": ["private"]}});
    assert_eq!(gateway.put("servers/p", server.clone()).await.expect(200).json["status"]["withheld"], 0);
    server["overrides"] = json!({});
    let refused = gateway.ask(&gateway.service("publisher").await, "PUT servers/p", server).await;
    assert_contains(refused.expect(403).text, "only an admin may change the labels");
}
