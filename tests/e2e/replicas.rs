//! What a client began on one replica goes on at another. On SQLite all of it is found by polling.

use futures_util::future::join_all;

use crate::support::*;

const URI: &str = "toolgate://s/file:///public/a";

async fn two(config: &str) -> [Gateway; 2] {
    let first = Gateway::start(&[config, ALLOW_ALL].concat()).await;
    [first.setup.start().await, first]
}

fn asking(more: Value) -> Value {
    let mut arguments = json!({"ask": {"method": "elicitation/create", "params": {"message": "Which?"}}});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

fn with_answer(arguments: &Value, asked: &Value, answer: &Value) -> Value {
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    json!({"name": "s__echo", "arguments": arguments, "inputResponses": {key: answer}, "requestState": asked["requestState"]})
}

async fn able(gateway: &Gateway, other: &Gateway, era: Era) -> [Agent; 2] {
    let agent = gateway.agent().await.declaring(json!({"elicitation": {"form": {}}})).speaking(era).await;
    let moved = agent.via(other);
    eventually("the other replica knows the key", async || moved.list().await.status == 200).await;
    [agent, moved]
}

#[tokio::test]
async fn replicas_that_start_together_migrate_once_and_share_their_keys() {
    let setup = Setup::new("").await;
    let replicas = join_all((0..4).map(|_| setup.start())).await;
    assert_eq!(setup.database.count("SELECT count(*) FROM audit_keys").await, 1);
    let session = replicas[0].bearer(ADMIN_KEY).speaking(Era::Session).await;
    for replica in &replicas {
        session.via(replica).list().await.expect(200);
    }
}

#[tokio::test]
async fn an_answer_reaches_its_question_in_every_pairing() {
    for speaks in Speaks::ALL {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let [a, b] = two(&backend.config("s")).await;
        // Larger than a notice of PostgreSQL's can be.
        let (arguments, answer) =
            (asking(json!({})), json!({"action": "accept", "content": {"text": "a".repeat(20_000)}}));

        let [here, there] = able(&a, &b, Era::Session).await;
        let mut events = Events::of(here.call_request("s__echo", &arguments, "")).await;
        there.tell(json!({"jsonrpc": "2.0", "id": events.next().await["id"], "result": answer})).await;
        assert_eq!(events.next().await["result"]["content"][0]["text"], answer.to_string(), "{speaks:?}");

        let [here, there] = able(&a, &b, Era::Stateless).await;
        let asked = here.call("s__echo", &arguments).await.json["result"].take();
        let done = there.rpc("tools/call", with_answer(&arguments, &asked, &answer)).await;
        assert_eq!(done["result"]["content"][0]["text"], answer.to_string(), "{speaks:?} {done}");
        assert_eq!(backend.calls().len(), if speaks == Speaks::Stateless { 4 } else { 2 });
    }
}

#[tokio::test]
async fn a_stopping_replica_waits_for_the_answers_to_a_call_that_it_holds() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let [mut a, b] = two(&backend.config("s")).await;
    let ([here, there], arguments) = (able(&a, &b, Era::Stateless).await, asking(json!({})));
    let asked = here.call("s__echo", &arguments).await.json["result"].take();
    a.signal("TERM").await;
    eventually("it takes no connection", async || here.post().send().await.is_err()).await;

    let again = with_answer(&arguments, &asked, &json!({"action": "accept"}));
    assert_contains(&there.rpc("tools/call", again.clone()).await["result"], "accept");
    assert_eq!(a.exit_code().await, Some(0));
    assert_contains(&there.rpc("tools/call", again).await["error"], "The call that asked is over");
}

#[tokio::test]
async fn a_cancellation_reaches_its_call_even_if_no_notice_does() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let [a, b] = two(&backend.config("s")).await;
    if a.setup.database.url().is_some() {
        a.setup.database.execute("DROP FUNCTION announce CASCADE").await;
    }
    let [here, there] = able(&a, &b, Era::Session).await;
    let mut events =
        Events::of(here.call_request("s__echo", json!({"progress": 1}), r#""progressToken":1"#)).await;
    events.next().await;
    there
        .tell(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "r1"}}))
        .await;
    assert_eq!(events.next().await, Value::Null);
    eventually("the backend hears of it", async || backend.running_calls() == 0).await;
    eventually("it is recorded", async || b.calls().await[0]["outcome"] == "cancelled").await;
}

#[tokio::test]
async fn a_sessions_log_level_and_found_tools_follow_it_and_outlive_a_restart() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let [a, b] = two(&(backend.config("s") + "discovery: {mode: reveal}\n")).await;
    let [here, there] = able(&a, &b, Era::Session).await;
    let hears_debug =
        async |agent: &Agent| agent.call("s__echo", json!({"log": true})).await.text.contains("debug");
    let lists_echo = async |agent: &Agent| agent.tool_names().await.contains(&"s__echo".into());
    assert!(!hears_debug(&there).await && !lists_echo(&there).await);

    let mut events = there.listen(&[]).await;
    here.call("describe_tools", json!({"names": ["s__echo"]})).await;
    assert!(lists_echo(&there).await);
    assert_eq!(events.next().await["method"], "notifications/tools/list_changed");
    here.rpc("logging/setLevel", json!({"level": "debug"})).await;
    eventually("the level arrives", async || hears_debug(&there).await).await;

    let later = a.setup.start().await;
    assert!(hears_debug(&here.via(&later)).await && lists_echo(&here.via(&later)).await);
}

#[tokio::test]
async fn subscriptions_move_to_the_replica_with_the_stream() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let [a, b] = two(&backend.config("s")).await;
    let [here, there] = able(&a, &b, Era::Session).await;
    let count = |method| backend.received(method).len();
    let mut first = there.listen(&[]).await;
    here.rpc("resources/subscribe", json!({"uri": URI})).await;
    // It may have changed on the way.
    assert_eq!(first.next().await["params"]["uri"], URI);
    eventually("only the stream's replica is subscribed", async || count("resources/unsubscribe") == 1).await;
    backend.announce("notifications/resources/updated", json!({"uri": "file:///public/a"}));
    assert_eq!(first.next().await["params"]["uri"], URI);

    let mut second = here.listen(&[]).await;
    assert_eq!(first.next().await, Value::Null);
    assert_eq!(second.next().await["params"]["uri"], URI);
    there.rpc("resources/unsubscribe", json!({"uri": URI})).await;
    eventually("nobody is subscribed", async || {
        count("resources/unsubscribe") == count("resources/subscribe")
    })
    .await;
}
