//! Elicitation, sampling and roots.

use crate::support::*;

fn able() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}})
}

fn asking(method: &str) -> Value {
    json!({"ask": {"method": method, "params": {"message": "Which?"}}})
}

fn retry(arguments: &Value, asked: &Value, answer: &Value) -> Value {
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    json!({"name": "s__echo", "arguments": arguments, "inputResponses": {key: answer}, "requestState": asked["requestState"]})
}

/// Calls a tool that asks, answers in the agent's era, and returns the question and the tool's result.
async fn converse(agent: &Agent, arguments: &Value, answer: &Value) -> (Value, Value) {
    if agent.era == Era::Stateless {
        let asked = agent.call("s__echo", arguments).await.json["result"].take();
        let question = asked["inputRequests"].as_object().unwrap().values().next().unwrap().clone();
        return (question, agent.rpc("tools/call", retry(arguments, &asked, answer)).await);
    }
    let mut events = Events::of(agent.call_request("s__echo", arguments, "")).await;
    let question = events.next().await;
    agent.tell(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer})).await;
    (question, events.next().await)
}

#[tokio::test]
async fn every_question_crosses_every_pairing() {
    for speaks in Speaks::ALL {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config_with("s", "sampling: true") + ALLOW_ALL)).await;
        for era in Era::BOTH {
            let agent = gateway.agent().await.declaring(able()).speaking(era).await;
            for method in ["elicitation/create", "sampling/createMessage", "roots/list"] {
                let answer = json!({"answer": method});
                let (question, result) = converse(&agent, &asking(method), &answer).await;
                assert_includes(&question, json!({"method": method, "params": {"message": "Which?"}}));
                assert_eq!(
                    result["result"]["content"][0]["text"],
                    answer.to_string(),
                    "{speaks:?} {era:?} {result}"
                );
            }
        }
        // A session-era server's tool runs once, however many rounds the client needs.
        assert_eq!(backend.calls().len(), if speaks == Speaks::Stateless { 12 } else { 6 });
    }
}

#[tokio::test]
async fn sampling_is_off_until_the_operator_allows_it() {
    for speaks in [Speaks::Stateless, Speaks::Sessions] {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
        for era in Era::BOTH {
            let agent = gateway.agent().await.declaring(able()).speaking(era).await;
            let reply = agent.call("s__echo", asking("sampling/createMessage")).await;
            assert_contains(
                reply.said(),
                if speaks == Speaks::Stateless { "the operator does not allow" } else { "Method not found" },
            );
        }
        let told: Vec<_> =
            backend.state().received.iter().map(|request| request.text.replace("sampling/", "")).collect();
        assert!(told.concat().contains("elicitation") && !told.concat().contains("sampling"));
    }
}

#[tokio::test]
async fn only_the_caller_can_answer_and_only_for_the_same_request() {
    let roles = "roles: [{name: r, members: [service:agent, service:other], rules: [{allow: ['*/*']}]}]";
    let (arguments, answer) = (asking("elicitation/create"), json!({"action": "accept"}));
    for speaks in [Speaks::Stateless, Speaks::Sessions] {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config("s") + roles)).await;
        let (agent, other) =
            (gateway.agent().await.declaring(able()), gateway.service("other").await.declaring(able()));

        let asked = agent.call("s__echo", &arguments).await.json["result"].take();
        let forged = json!({"inputRequests": asked["inputRequests"], "requestState": "mock-state"});
        for (who, params) in [
            (&other, retry(&arguments, &asked, &answer)),
            (&agent, retry(&asking("roots/list"), &asked, &answer)),
            (&agent, retry(&arguments, &forged, &answer)),
        ] {
            assert_contains(
                &who.rpc("tools/call", params).await["error"],
                "`requestState` has expired, or is not from this request",
            );
        }
        assert_contains(agent.rpc("tools/call", retry(&arguments, &asked, &answer)).await, "accept");

        let (agent, other) = (agent.speaking(Era::Session).await, other.speaking(Era::Session).await);
        let mut events = Events::of(agent.call_request("s__echo", &arguments, "")).await;
        let id = events.next().await["id"].take();
        other.tell(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "accept"}})).await;
        agent.tell(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "decline"}})).await;
        assert_contains(events.next().await, "decline");
    }
}

#[tokio::test]
async fn waiting_for_a_person_uses_up_neither_the_timeout_nor_a_parked_calls_place() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let gateway =
        Gateway::start(&(backend.config_with("s", "timeout: 2s, max_concurrent_calls: 2") + ALLOW_ALL)).await;
    let (agent, arguments) = (gateway.agent().await.declaring(able()), asking("elicitation/create"));
    for _ in 0..3 {
        assert_eq!(agent.call("s__echo", &arguments).await.json["result"]["resultType"], "input_required");
    }
    let agent = agent.speaking(Era::Session).await;
    let mut events = Events::of(agent.call_request("s__echo", &arguments, "")).await;
    let id = events.next().await["id"].take();
    assert_eq!(agent.call("s__echo", json!({"wait": true})).await.kind(), "timeout");
    agent.tell(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "accept"}})).await;
    assert_contains(events.next().await, "accept");
}

#[tokio::test]
async fn a_link_that_must_be_visited_first_reaches_both_eras() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let link = json!({"mode": "url", "elicitationId": "e", "url": "https://example.com/connect", "message": "Connect"});
    let error = json!({"code": -32042, "message": "Connect first", "data": {"elicitations": [link]}});
    let (agent, arguments) = (gateway.agent().await.declaring(able()), json!({"error": error.to_string()}));
    assert_eq!(
        agent.call("s__echo", &arguments).await.json["result"]["inputRequests"]["link1"]["params"],
        link
    );
    assert_eq!(agent.speaking(Era::Session).await.call("s__echo", &arguments).await.json["error"], error);
}
