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
pub async fn converse(agent: &Agent, arguments: &Value, answer: &Value) -> (Value, Value) {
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

#[tokio::test]
async fn a_question_that_could_be_for_either_of_two_clients_is_put_to_neither() {
    let backend = MockMcp::start(Speaks::OldSse, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await.declaring(able());
    let (first, second) = (agent.speaking(Era::Session).await, agent.speaking(Era::Session).await);
    let waiting = tokio::spawn(Reply::to(second.call_request("s__echo", json!({"wait": true}), "")));
    eventually("the other client's call runs", async || backend.running_calls() == 1).await;
    assert_contains(
        first.call("s__echo", asking("elicitation/create")).await.said(),
        "can't tell which client to ask",
    );
    assert_contains(
        converse(&second, &asking("elicitation/create"), &json!({"action": "accept"})).await.1,
        "accept",
    );
    backend.release.add_permits(1);
    assert_eq!(waiting.await.unwrap().kind(), "ok");
}

#[tokio::test]
async fn a_withdrawn_question_is_withdrawn_from_the_client() {
    let backend = MockMcp::start(Speaks::OldSse, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config_with("s", "timeout: 2s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await.declaring(able()).speaking(Era::Session).await;
    let mut arguments = asking("elicitation/create");
    arguments["ask"]["id"] = json!("q-1");
    let mut events = Events::of(agent.call_request("s__echo", arguments, "")).await;
    let id = events.next().await["id"].take();
    backend.announce("notifications/cancelled", json!({"requestId": "q-1"}));
    assert_includes(
        &events.next().await,
        json!({"method": "notifications/cancelled", "params": {"requestId": id}}),
    );
    assert_contains(events.next().await, "did not answer within 2s");
}

#[tokio::test]
async fn a_call_does_not_start_over_when_a_later_round_fails() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await.declaring(able()).speaking(Era::Session).await;
    let mut events = Events::of(agent.call_request("s__echo", asking("elicitation/create"), "")).await;
    let id = events.next().await["id"].take();
    backend.state().speaks = Speaks::Sessions;
    agent.tell(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "accept"}})).await;
    assert_contains(events.next().await, "may have acted");
    assert_eq!(backend.calls().len(), 1);
}

#[tokio::test]
async fn a_held_call_outlives_a_new_description_of_its_server() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let (agent, arguments) = (gateway.agent().await.declaring(able()), asking("elicitation/create"));
    let asked = agent.call("s__echo", &arguments).await.json["result"].take();
    gateway.reload(&(backend.config_with("s", "description: New") + ALLOW_ALL)).await;
    assert_contains(
        &agent.rpc("tools/call", retry(&arguments, &asked, &json!({"action": "accept"}))).await["result"],
        "accept",
    );
}
