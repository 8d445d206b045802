//! What guards see, and what masking, blocking and recording do to it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

pub const CARD: &str = "4111 1111 1111 1111";
pub const EMAIL: &str = "dana.ito@example.org";

/// In two pieces, so that no scanner takes this file for a leak.
fn cloud_key() -> String {
    ["AKIA", "2E0A8F3B9C7DQ4ZT"].concat()
}

pub fn guard(direction: &str, action: &str) -> String {
    format!(
        "guards: [{{name: g, inspect: [{direction}], detect: [secret, credit_card, us_ssn, email], action: {action}}}]\n"
    )
}

async fn start(speaks: Speaks, guards: &str) -> (Gateway, MockMcp, Agent) {
    let backend = MockMcp::start(speaks, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL + guards)).await;
    let agent = gateway.agent().await.declaring(json!({"elicitation": {"form": {}}}));
    (gateway, backend, agent)
}

fn answering(result: Value) -> Value {
    json!({"result": result.to_string()})
}

#[track_caller]
pub fn assert_clean(text: impl ToString) {
    let text = text.to_string();
    for value in [CARD, "4111111111111111", "dana.ito", &cloud_key()] {
        assert!(!text.contains(value), "{value} is in {text}");
    }
}

#[tokio::test]
async fn arguments_are_masked_at_any_depth_before_the_backend_and_the_record() {
    let (gateway, backend, agent) = start(Speaks::Stateless, &guard("arguments", "mask")).await;
    let arguments = format!(
        r#"{{"to": ["dana.ito\u0040example.org"], "{EMAIL}": 1, "card": 4111111111111111, "id": 1.50,
            "body": "{{\"deep\": [\"pay {CARD} with {}\"]}}"}}"#,
        cloud_key()
    );
    let reply = Reply::to(agent.call_request("s__echo", arguments, &format!(r#""note":"{EMAIL}""#))).await;
    let sent = backend.calls().pop().unwrap();
    let expected = json!({"to": ["[EMAIL_1]"], "[EMAIL_1]": 1, "card": "[CREDIT_CARD_1]", "id": 1.5,
        "body": r#"{"deep": ["pay [CREDIT_CARD_1] with [SECRET_1]"]}"#});
    assert_includes(&sent.json["params"], json!({"arguments": expected, "_meta": {"note": "[EMAIL_1]"}}));
    assert_contains(&sent.text, r#""id": 1.50"#);
    assert_contains(
        &reply.json["result"]["content"][1]["text"],
        "Placeholders replaced values in this request",
    );

    let record = gateway.calls().await.pop().unwrap();
    assert_eq!((&record["outcome"], &record["arguments"]["to"]), (&json!("ok"), &json!(["[EMAIL_1]"])));
    let places = Vec::from_iter(record["findings"].as_array().unwrap().iter().map(|found| {
        assert_includes(found, json!({"guard": "g", "count": 1, "action": "mask"}));
        format!("{} {}", found["kind"].as_str().unwrap(), found["place"].as_str().unwrap())
    }));
    let expected = [
        "credit_card arguments/body",
        "credit_card arguments/card",
        "email arguments/?",
        "email arguments/to/*",
        "secret arguments/body",
        "email request/_meta/note",
    ];
    assert_eq!(places, expected);
    let listed = gateway.cli(&["audit", "query", "--guard", "g"]).await;
    assert_contains(listed.success(), "guard:g found credit_card in arguments/body");
    assert_clean(gateway.setup.database.dump().await + &gateway.log());
    gateway.cli(&["audit", "verify", "--config", "toolgate.yaml"]).await.success();
}

#[tokio::test]
async fn findings_are_part_of_the_evidence() {
    let (gateway, _, agent) =
        start(Speaks::Stateless, &(guard("arguments", "record") + crate::metrics::SCRAPED)).await;
    assert_contains(agent.call("s__echo", json!({"text": CARD})).await.said(), CARD);
    assert_eq!(agent.call("s__echo", json!({"text": "plain"})).await.kind(), "ok");
    for (filter, count) in [
        ("guard=g", 1),
        ("guard=*", 1),
        ("guard=h", 0),
        ("finding=credit_card", 1),
        ("guard=g&finding=email", 0),
    ] {
        assert_eq!(gateway.items(&format!("audit?{filter}")).await.len(), count, "{filter}");
    }
    assert!(gateway.calls().await[1].get("findings").is_none());
    assert_contains(gateway.cli(&["audit", "export", "--format", "csv"]).await.success(), "arguments/text");
    let labels = [r#"toolgate_guard="g""#, r#"toolgate_action="record""#];
    assert_eq!(gateway.metric("toolgate_guard_findings_total", &labels).await, Some(1.0));
    gateway.cli(&["audit", "verify", "--config", "toolgate.yaml"]).await.success();
    gateway.setup.database.execute("UPDATE audit_outcomes SET findings = NULL").await;
    gateway.cli(&["audit", "verify", "--config", "toolgate.yaml"]).await.failure();
}

#[tokio::test]
async fn a_blocked_call_names_the_guard_and_its_value_is_in_no_record() {
    let (gateway, backend, agent) =
        start(Speaks::Stateless, &guard("arguments", "block, message: Use the vault.")).await;
    let arguments = json!({"text": format!("pay {CARD}")});
    let reply = agent.call("s__echo", &arguments).await;
    assert_eq!(reply.kind(), "denied");
    assert_contains(reply.said(), "the guard `g` found `credit_card`: Use the vault. The tool did not run.");
    let rest = Reply::to(
        gateway.v1(&agent, "tools/s/echo", Some(&arguments.to_string())).header("idempotency-key", "k"),
    )
    .await;
    assert_eq!(rest.expect(403).json["kind"], "denied");
    assert_eq!(
        agent.call("call_tool", json!({"name": "s__echo", "arguments": arguments})).await.kind(),
        "denied"
    );
    assert_contains(agent.script(&format!("await tools.s__echo({arguments})")).await.said(), "the guard `g`");
    assert_eq!(agent.call("s__ecko", &arguments).await.kind(), "unknown_tool");
    assert_eq!(gateway.service("stranger").await.call("s__echo", &arguments).await.kind(), "unknown_tool");
    let resource = agent
        .at("/mcp/servers/s")
        .rpc("resources/read", json!({"uri": format!("file:///public/{EMAIL}")}))
        .await;
    assert_contains(&resource["error"]["message"], "the guard `g` found `email`");
    assert!(backend.calls().is_empty() && backend.received("resources/read").is_empty());

    let first = gateway.calls().await.remove(0);
    assert_includes(
        &first,
        json!({"outcome": "denied", "rule": "guard:g block", "arguments": {"text": "pay [CREDIT_CARD_1]"}}),
    );
    assert_clean(gateway.setup.database.dump().await);
}

#[tokio::test]
async fn rules_decide_on_what_is_really_sent() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let roles = "roles: [{name: r, members: [service:agent], rules: [{allow: [s/echo], when: \"args.to == '[EMAIL_1]'\"}]}]\n";
    let gateway = Gateway::start(&(backend.config("s") + roles + &guard("arguments", "mask"))).await;
    let (agent, arguments) = (gateway.agent().await, json!({"to": EMAIL}).to_string());
    assert_eq!(agent.call("s__echo", &arguments).await.kind(), "ok");
    for _ in 0..2 {
        Reply::to(gateway.v1(&agent, "tools/s/echo", Some(&arguments)).header("idempotency-key", "k"))
            .await
            .expect(200);
    }
    let refused = agent.call("s__echo", json!({"to": format!("to {EMAIL}")})).await;
    assert_eq!((refused.kind(), backend.calls().len()), ("denied", 2));
    assert_contains(refused.said(), "Placeholders replaced values");
}

#[tokio::test]
async fn every_part_of_a_result_is_masked_before_it_is_stored_or_recorded() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let server = backend.config_with("s", "audit: {results: true}, result_budget: 4000");
    let gateway = Gateway::start(&(server + ALLOW_ALL + &guard("results", "mask"))).await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "4111111111111111"});
    let content = json!([
        {"type": "text", "text": json!({"mail": EMAIL}).to_string()},
        {"type": "resource", "resource": {"uri": "file:///a", "blob": STANDARD.encode(CARD)}},
        image,
    ]);
    backend.state().fixed_result =
        Some(json!({"content": content, "structuredContent": {EMAIL: [4111111111111111_u64]}}).to_string());
    for era in Era::BOTH {
        let result =
            gateway.agent().await.speaking(era).await.call("s__echo", "{}").await.json["result"].take();
        assert_eq!(result["content"][0]["text"], r#"{"mail":"[EMAIL_1]"}"#);
        assert_eq!(result["content"][1]["resource"]["blob"], STANDARD.encode("[CREDIT_CARD_1]"));
        assert_eq!(
            (&result["content"][2], &result["structuredContent"]),
            (&image, &json!({"[EMAIL_1]": ["[CREDIT_CARD_1]"]}))
        );
    }
    let record = gateway.calls().await.pop().unwrap();
    assert_contains(
        &record["findings"],
        r#"{"guard":"g","kind":"media","place":"result/content/*/data","count":1,"action":"record"}"#,
    );
    assert!(!record.to_string().contains("dana.ito"));

    let long = format!("{}{EMAIL}", "filler ".repeat(2000));
    backend.state().fixed_result = Some(json!({"content": [{"type": "text", "text": long}]}).to_string());
    let agent = gateway.agent().await;
    let handle =
        agent.call("s__echo", "{}").await.json["result"]["_meta"]["toolgate/result"]["handle"].take();
    assert_eq!(
        agent.call("read_result", json!({"handle": handle, "offset": 14000})).await.said(),
        "[EMAIL_1]"
    );
}

#[tokio::test]
async fn a_blocked_result_says_that_the_tool_ran() {
    let (gateway, backend, agent) = start(Speaks::Stateless, &guard("results", "block")).await;
    let binary = json!({"content": [{"type": "resource", "resource": {"uri": "file:///a.pdf", "blob": STANDARD.encode([0, 159, 146, 150])}}]});
    let deep = format!("{}{}", "[".repeat(300), "]".repeat(300));
    for (result, cause) in [
        (json!({"content": [{"type": "text", "text": CARD}]}), "found `credit_card`"),
        (json!({"content": [{"type": "text", "text": CARD}], "isError": true}), "found `credit_card`"),
        (binary, "can't read the binary data"),
        (
            json!({"content": [{"type": "text", "text": deep}]}),
            "can't read it, as it has objects and arrays more than 256 deep",
        ),
    ] {
        backend.state().fixed_result = Some(result.to_string());
        let reply = agent.call("s__echo", "{}").await;
        assert_eq!(reply.kind(), "denied");
        assert_contains(reply.said(), &format!("the guard `g` {cause}. The tool ran"));
        assert_clean(&reply.text);
    }
    assert_includes(&gateway.calls().await[0], json!({"outcome": "denied", "result_digest": null}));
    assert_clean(gateway.setup.database.dump().await);
}

#[tokio::test]
async fn a_guard_may_let_pass_what_it_cannot_read_and_may_block_media() {
    let (_gateway, _, agent) =
        start(Speaks::Stateless, &guard("results", "mask, on_failure: allow, on_media: block")).await;
    let binary = json!({"type": "resource", "resource": {"uri": "file:///a.pdf", "blob": STANDARD.encode([0, 159, 146, 150])}});
    assert_eq!(agent.call("s__echo", answering(json!({"content": [binary]}))).await.kind(), "ok");
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    assert_contains(
        agent.call("s__echo", answering(json!({"content": [image]}))).await.said(),
        "found an image or audio",
    );
}

#[tokio::test]
async fn errors_prompts_resources_and_tasks_are_inspected() {
    let (gateway, backend, agent) = start(Speaks::Stateless, &guard("results", "mask")).await;
    let error = json!({"code": -32000, "message": format!("no account for {EMAIL}")});
    assert_contains(
        agent.call("s__echo", json!({"error": error.to_string()})).await.said(),
        "no account for [EMAIL_1]",
    );
    assert_clean(&gateway.calls().await[0]["reason"]);
    let prompt = agent.rpc("prompts/get", json!({"name": "s__greet", "arguments": {"who": EMAIL}})).await;
    assert_contains(&prompt["result"]["description"], "[EMAIL_1]");
    let resource = agent
        .at("/mcp/servers/s")
        .rpc("resources/read", json!({"uri": format!("file:///public/{EMAIL}")}))
        .await;
    assert_eq!(resource["result"]["contents"][0]["uri"], "file:///public/[EMAIL_1]");

    let task = json!({"resultType": "task", "taskId": "t1", "status": "working", "statusMessage": EMAIL});
    backend.state().fixed_result = Some(task.to_string());
    let agent = agent.declaring(json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}));
    let started = agent.call("s__echo", "{}").await.json["result"].take();
    assert_eq!(started["statusMessage"], "[EMAIL_1]");
    gateway
        .put("guards/links", json!({"tools": ["s/echo"], "patterns": ["public/a"], "action": "block"}))
        .await
        .expect(201);
    let polled = agent.rpc("tasks/get", json!({"taskId": started["taskId"]})).await;
    assert_contains(&polled["error"]["message"], "the guard `links` found `pattern`");
}

#[tokio::test]
async fn a_uri_and_a_completion_are_masked_on_their_way_out() {
    let (gateway, backend, agent) = start(Speaks::Stateless, &guard("arguments", "mask")).await;
    let listed = agent.rpc("resources/list", json!({})).await["result"]["resources"][0]["uri"].take();
    agent.rpc("resources/read", json!({"uri": format!("{}/{EMAIL}", listed.as_str().unwrap())})).await;
    assert_eq!(backend.received("resources/read")[0].json["params"]["uri"], "file:///public/a/[EMAIL_1]");
    let completion = json!({"ref": {"type": "ref/prompt", "name": "s__greet"}, "argument": {"name": "who", "value": EMAIL}, "context": {"arguments": {"card": CARD}}});
    agent.rpc("completion/complete", completion).await;
    let expected =
        json!({"argument": {"value": "[EMAIL_1]"}, "context": {"arguments": {"card": "[CREDIT_CARD_1]"}}});
    assert_includes(&backend.received("completion/complete")[0].json["params"], expected);
    assert_clean(gateway.setup.database.dump().await);
}

#[tokio::test]
async fn progress_is_masked_or_withheld() {
    for (action, speaks) in [("mask", Speaks::Stateless), ("block", Speaks::SessionsOverSse)] {
        let (_gateway, backend, agent) = start(speaks, &guard("results", action)).await;
        backend.release.add_permits(1);
        backend.state().fixed_result = Some(json!({"content": []}).to_string());
        let request =
            agent.call_request("s__echo", json!({"progress": 1, "name": EMAIL}), r#""progressToken":7"#);
        let text = Reply::to(request).await.text;
        assert_clean(&text);
        assert_contains(
            text,
            if action == "mask" {
                r#""message":"[EMAIL_1]""#
            } else {
                "the gateway withheld during this call: 1."
            },
        );
    }
}

#[tokio::test]
async fn questions_and_answers_are_masked_in_every_pairing() {
    let arguments =
        json!({"ask": {"method": "elicitation/create", "params": {"message": format!("Use {EMAIL}?")}}});
    let answer = json!({"action": "accept", "content": {"card": CARD}});
    let guards = "guards:
      - {name: out, inspect: [arguments], detect: [credit_card], action: mask}
      - {name: in, inspect: [results], detect: [email], action: mask}\n";
    for speaks in [Speaks::Stateless, Speaks::Sessions] {
        let (_gateway, _, agent) = start(speaks, guards).await;
        for era in Era::BOTH {
            let (question, result) =
                crate::questions::converse(&agent.speaking(era).await, &arguments, &answer).await;
            assert_eq!(question["params"]["message"], "Use [EMAIL_1]?", "{speaks:?} {era:?}");
            assert_contains(&result["result"]["content"][0]["text"], "[CREDIT_CARD_1]");
        }
    }
}

#[tokio::test]
async fn a_blocked_question_or_answer_reaches_nobody() {
    let asking =
        |message: &str| json!({"ask": {"method": "elicitation/create", "params": {"message": message}}});
    for speaks in [Speaks::Stateless, Speaks::Sessions] {
        let (_gateway, _, agent) = start(speaks, &guard("results", "block")).await;
        for era in Era::BOTH {
            let reply = Reply::to(agent.speaking(era).await.call_request("s__echo", asking(EMAIL), "")).await;
            assert_contains(&reply.text, "the guard `g` found `email`");
            assert_clean(reply.text);
        }
        let (_gateway, backend, agent) = start(speaks, &guard("arguments", "block")).await;
        for era in Era::BOTH {
            let answer = json!({"action": "accept", "content": {"card": CARD}});
            let (_, result) =
                crate::questions::converse(&agent.speaking(era).await, &asking("Card?"), &answer).await;
            assert_contains(result, "the guard `g` found `credit_card`");
        }
        backend.state().received.iter().for_each(|request| assert_clean(&request.text));
    }
}

#[tokio::test]
async fn a_script_gets_masked_results_with_one_placeholder_for_one_value() {
    let (gateway, _, agent) = start(Speaks::Stateless, &guard("results", "mask")).await;
    let code = "const mail = async name => (await tools.s__echo({to: name + '@' + 'example.org'})).to;
        return [await mail('ann'), await mail('bob'), await mail('ann')]";
    assert_eq!(agent.script(code).await.said(), r#"["[EMAIL_1]","[EMAIL_2]","[EMAIL_1]"]"#);
    assert_eq!(gateway.items("audit?guard=g").await.len(), 3);
}

#[tokio::test]
async fn a_result_that_no_longer_fits_its_schema_is_one_that_clients_still_read() {
    let schema = json!({"outputSchema": {"type": "object", "properties": {"to": {"type": "string", "format": "email"}, "text": {"type": "string"}}}});
    let backend = MockMcp::with_tools(Speaks::Stateless, vec![tool("echo", "Echoes.", schema)]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL + &guard("results", "mask"))).await;
    let agent = gateway.agent().await;
    let structured = |key: &str| answering(json!({"content": [], "structuredContent": {key: EMAIL}}));
    assert_eq!(
        agent.call("s__echo", structured("text")).await.json["result"]["structuredContent"]["text"],
        "[EMAIL_1]"
    );
    let misfit = agent.call("s__echo", structured("to")).await;
    assert_eq!((misfit.kind(), misfit.json["result"].get("structuredContent")), ("tool_error", None));
    assert!(
        misfit.said().starts_with("The tool ran and succeeded.")
            && misfit.said().ends_with(r#"{"to":"[EMAIL_1]"}"#)
    );
    let wrapped = agent.call("call_tool", json!({"name": "s__echo", "arguments": structured("to")})).await;
    assert_eq!(wrapped.json["result"]["structuredContent"]["to"], "[EMAIL_1]");
}

#[tokio::test]
async fn the_end_of_a_large_result_and_of_a_rest_reply_is_seen() {
    let (_gateway, backend, agent) = start(Speaks::Stateless, &guard("results", "block")).await;
    let text = format!("{} {CARD}", "some ordinary words ".repeat(400_000));
    backend.state().fixed_result = Some(json!({"content": [{"type": "text", "text": text}]}).to_string());
    assert_contains(agent.call("s__echo", "{}").await.said(), "found `credit_card`");

    let api = MockRest::start(json!({"/users": {"get": {"operationId": "users"}}}), json!({})).await;
    let gateway = Gateway::start(&(api.config("") + ALLOW_ALL + &guard("results", "mask"))).await;
    let (agent, name) = (gateway.agent().await, gateway.agent().await.tool_names().await.remove(0));
    for status in [200, 422, 429, 503] {
        api.answer(status, &[("content-type", "application/json")], json!({"email": EMAIL}).to_string());
        assert_clean(agent.call(&name, "{}").await.text);
    }
    assert_clean(gateway.setup.database.dump().await);
}

#[tokio::test]
async fn no_number_of_values_in_an_error_reaches_its_record() {
    let (gateway, _backend, agent) = start(Speaks::Stateless, &guard("results", "mask")).await;
    let code = "const all = Array.from({length: 200}, (_, n) => `dana.ito${999 - n}@example.org`).join(' ');
        await tools.s__echo({error: JSON.stringify({code: -32000, message: all})})";
    agent.script(code).await;
    let failed = gateway.calls().await.pop().unwrap();
    assert_contains(&failed["reason"], "[EMAIL_1] [EMAIL_2]");
    assert_clean(&failed["reason"]);
}

#[tokio::test]
async fn a_published_scripts_record_lacks_what_its_calls_may_not_send() {
    let guards = "guards: [{name: g, tools: ['s/*'], detect: [credit_card], action: block}]";
    let (gateway, _backend, agent) = start(Speaks::Stateless, guards).await;
    let tool = json!({"name": "pay", "description": "Pay", "code": "return await tools.s__echo(args)"});
    gateway.put("servers/flows", json!({"script": {"tools": [tool]}})).await.expect(201);
    agent.call("flows__pay", json!({"card": CARD})).await;
    assert_eq!(gateway.calls().await[0]["arguments"], json!({"card": "[CREDIT_CARD_1]"}));
    assert_clean(gateway.setup.database.dump().await);
}

#[tokio::test]
async fn a_trace_state_with_a_finding_is_dropped() {
    let (_gateway, backend, agent) = start(Speaks::Stateless, &guard("arguments", "block")).await;
    for (state, is_passed) in [("vendor=1", true), ("a=4111111111111111", false)] {
        let meta = format!(
            r#""traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"{state}""#
        );
        assert_eq!(Reply::to(agent.call_request("s__echo", "{}", &meta)).await.kind(), "ok");
        assert_eq!(backend.calls().last().unwrap().json.to_string().contains(state), is_passed);
    }
}
