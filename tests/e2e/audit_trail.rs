use futures_util::future::join_all;

use crate::support::*;

async fn start() -> (MockMcp, Gateway, Agent) {
    let backend = MockMcp::start(Speaks::Stateless, &["echo", "other"]).await;
    let gateway = Gateway::start(&(backend.config("git") + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    (backend, gateway, agent)
}

async fn call_that_waits(
    backend: &MockMcp,
    agent: &Agent,
) -> tokio::task::JoinHandle<reqwest::Result<reqwest::Response>> {
    let call = tokio::spawn(agent.call_request("git__echo", json!({"wait": true}), "").send());
    eventually("the backend has the call", async || !backend.calls().is_empty()).await;
    call
}

#[tokio::test]
async fn the_intent_is_committed_first_and_the_outcome_joins_it() {
    let (backend, gateway, agent) = start().await;
    let call = call_that_waits(&backend, &agent).await;
    assert_eq!(
        gateway.setup.database.count("SELECT count(*) FROM audit_events WHERE kind = 'call'").await,
        1
    );
    assert_eq!(gateway.items("audit?outcome=pending").await.len(), 1);

    backend.release.add_permits(1);
    call.await.unwrap().unwrap();
    let records = gateway.calls().await;
    assert_eq!(records.len(), 1);
    assert_includes(
        &records[0],
        json!({
            "kind": "call", "action": "tools/call", "door": "mcp", "principal": "service:agent", "source": "127.0.0.1",
            "server": "git", "tool": "echo", "arguments": {"wait": true}, "rule": "all#1 allow */*", "outcome": "ok",
        }),
    );
    assert!(
        records[0]["duration_ms"].as_f64().unwrap() > 0.0 && records[0]["result_bytes"].as_u64().unwrap() > 0
    );
    assert_eq!(
        ["trace_id", "definition_hash"].map(|field| records[0][field].as_str().unwrap().len()),
        [32, 64]
    );
    assert!(records[0]["time"].as_str().unwrap().ends_with('Z'));
}

#[tokio::test]
async fn a_caller_who_hangs_up_leaves_a_cancelled_call() {
    let (backend, gateway, agent) = start().await;
    call_that_waits(&backend, &agent).await.abort();
    eventually("it is cancelled", async || gateway.calls().await[0]["outcome"] == "cancelled").await;
}

#[tokio::test]
async fn without_the_database_no_call_is_forwarded_and_no_record_is_lost() {
    let (backend, gateway, agent) = start().await;
    let running = call_that_waits(&backend, &agent).await;
    let outage = gateway.setup.database.interrupt().await;
    backend.release.add_permits(1);
    assert_contains(running.await.unwrap().unwrap().text().await.unwrap(), r#"{\"wait\":true}"#);

    for _ in 0..3 {
        let refusal = agent.call("git__echo", "{}").await;
        assert_eq!(refusal.kind(), "unavailable");
        assert_contains(refusal.said(), "the audit trail can't be written. The tool did not run");
    }
    assert_eq!(agent.call("git__nothing", "{}").await.kind(), "unknown_tool");
    assert_eq!((backend.calls().len(), agent.tool_names().await.len()), (1, 2));
    let readiness = async || Reply::to(gateway.request(reqwest::Method::GET, "/readyz")).await.status;
    assert_eq!(readiness().await, 503);

    outage.end().await;
    eventually("the gateway is ready again", async || readiness().await == 200).await;
    assert_eq!(agent.call("git__echo", "{}").await.kind(), "ok");
    let outcomes: Vec<_> =
        gateway.calls().await.into_iter().map(|mut record| record["outcome"].take()).collect();
    assert_eq!(outcomes, ["ok", "failed", "failed", "failed", "denied", "ok"]);
}

#[tokio::test]
async fn no_callers_text_can_sink_a_batch_of_concurrent_calls() {
    let (backend, gateway, agent) = start().await;
    let long_name = (0..3000).map(|number| number.to_string()).collect::<String>();
    let large = json!({"text": "é".repeat(1_000_000), "amount": 7}).to_string();
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    let odd = [
        ("git__echo", &*deep),
        ("git__echo", r#"{"a":"\u0000"}"#),
        ("git__echo", r#"{"a":"\ud800"}"#),
        ("git__echo", &large),
        ("\0", "{}"),
        (&long_name, "{}"),
    ];
    let ordinary = std::iter::repeat_n(("git__other", "{}"), 100);
    let replies =
        join_all(odd.into_iter().chain(ordinary).map(|(name, arguments)| agent.call(name, arguments))).await;
    let kinds: Vec<_> = replies.iter().map(Reply::kind).collect();
    assert_eq!(
        kinds,
        [
            ["invalid_arguments", "ok", "invalid_arguments", "ok", "unknown_tool", "unknown_tool"].as_slice(),
            &["ok"; 100]
        ]
        .concat()
    );
    assert_eq!((backend.calls().len(), gateway.calls().await.len()), (102, 106));

    let records = gateway.items("audit?tool=echo&outcome=ok").await;
    assert!(records.iter().any(|record| record["arguments"] == json!({"a": "\0"})));
    let clipped = records.iter().find(|record| record["arguments_bytes"] == large.len()).unwrap();
    assert_eq!(clipped["arguments"]["amount"], 7);
    assert_contains(&clipped["arguments"]["text"], "é…[cut ");
    assert_contains(gateway.setup.run(&["audit", "verify"]).await.success(), "Verified: ");
}

#[tokio::test]
async fn failed_sign_ins_are_counted_together() {
    let gateway = Gateway::start("").await;
    for number in 0..30 {
        gateway.bearer(&format!("guess-{number}")).list().await.expect(401);
    }
    let records = gateway.items("audit?kind=auth").await;
    assert!(records.len() <= 3, "{records:?}");
    assert_eq!(records.iter().map(|record| record["detail"]["count"].as_u64().unwrap()).sum::<u64>(), 30);
    assert_includes(&records[0], json!({"outcome": "denied", "principal": null, "source": "127.0.0.1"}));
}

#[tokio::test]
async fn in_buffered_mode_calls_outlast_an_outage_until_the_queue_is_full_and_none_is_dropped() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;

    let server = backend.config_with("git", "audit: {results: true}");
    let gateway = Gateway::start(&[&server, ALLOW_ALL, "audit: {mode: buffered}"].concat()).await;
    let (agent, large) = (gateway.agent().await, json!({"text": "a".repeat(60_000), "result": "{}"}));
    let outage = gateway.setup.database.interrupt().await;
    let refusal = loop {
        let reply = agent.call("git__echo", &large).await;
        if reply.kind() != "ok" {
            break reply;
        }
    };
    assert_contains(refusal.said(), "the audit queue is full. The tool did not run");
    assert_contains(gateway.log(), "has no record of its own");
    assert!((900..1100).contains(&backend.calls().len()));

    outage.end().await;
    let recorded = async || gateway.setup.database.count("SELECT count(*) FROM audit_results").await;
    eventually("each is recorded", async || recorded().await == backend.calls().len() as i64).await;
    assert_eq!(agent.call("git__echo", "{}").await.kind(), "ok");
}
