//! Past a caller's allowance, what did not run is counted and no longer recorded one by one.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use reqwest::{Method, RequestBuilder};

use crate::support::*;

/// More than the 64 of this size that an allowance and its reserve hold.
const FLOOD: usize = 90;

fn large() -> String {
    json!({"text": "a".repeat(65_000)}).to_string()
}

async fn start() -> (MockMcp, Gateway) {
    let backend = MockMcp::start(Speaks::Stateless, &["echo", "push", "slow", "held"]).await;
    let roles = "roles: [{name: r, members: [service:agent], limits: [{rate: 1/h, tools: [git/slow]}],
        rules: [{allow: ['*/*']}, {deny: [git/push], when: has(args.text)}, {require_approval: [git/held], by: r}]}]";
    let gateway =
        Gateway::start(&[&backend.config("git"), "metrics_listen: 127.0.0.1:0\n", roles].concat()).await;
    (backend, gateway)
}

fn post(gateway: &Gateway, who: &Agent, tool: &str, arguments: &str) -> RequestBuilder {
    gateway.v1(who, &format!("tools/{tool}"), Some(arguments)).header("content-type", "application/json")
}

async fn send(times: usize, request: impl Fn(usize) -> RequestBuilder) -> Vec<Reply> {
    stream::iter(0..times).map(|number| Reply::to(request(number))).buffered(8).collect().await
}

/// How many of the refusals named each record.
async fn flood(times: usize, request: impl Fn(usize) -> RequestBuilder) -> BTreeMap<String, u64> {
    let mut named = BTreeMap::new();
    for refusal in send(times, request).await {
        *named.entry(refusal.field("record").to_owned()).or_default() += 1;
    }
    named
}

fn events(record: &Value) -> u64 {
    record["detail"]["count"].as_u64().unwrap_or(1)
}

fn by_id(records: &[Value]) -> BTreeMap<String, u64> {
    records.iter().map(|record| (record["id"].as_str().unwrap().to_owned(), events(record))).collect()
}

fn counts(records: &[Value]) -> Vec<&Value> {
    records.iter().filter(|record| record["detail"]["count"].is_u64()).collect()
}

#[tokio::test]
async fn a_flood_is_accounted_for_in_little_room_and_every_view_adds_it_up() {
    let (_backend, gateway) = start().await;
    let (nobody, large) = (gateway.service("nobody").await, large());
    let refusals = send(2000, |_| post(&gateway, &nobody, "git/echo", &large)).await;
    assert!(refusals.iter().all(|refusal| refusal.status == 404 && refusal.text == refusals[0].text));

    let records = gateway.calls().await;
    assert_eq!(records.iter().map(events).sum::<u64>(), 2000);
    let stored = gateway.setup.database.count("SELECT sum(length(arguments)) FROM audit_arguments").await;
    assert!((4_000_000..6_000_000).contains(&stored), "{stored}");
    let count = counts(&records).into_iter().max_by_key(|record| events(record)).unwrap();
    assert_includes(
        count,
        json!({"principal": "service:nobody", "server": "git", "tool": "echo", "outcome": "denied",
            "reason": records[0]["reason"], "arguments": null, "duration_ms": null}),
    );
    assert!(count["detail"]["first"] == count["time"] && count["detail"]["last"] != count["time"]);

    for by in ["principal", "tool", "outcome"] {
        let stats = gateway.items(&format!("audit/stats?by={by}")).await;
        assert_includes(&stats[0], json!({"calls": 2000, "refused": 2000, "errors": 0}));
    }
    let csv = gateway.get("audit/export?kind=call&format=csv").await.text;
    let from_the_end = csv.lines().next().unwrap().rsplit(',').position(|name| name == "count").unwrap();
    let column =
        csv.lines().skip(1).map(|row| row.rsplit(',').nth(from_the_end).unwrap().parse::<u64>().unwrap());
    assert_eq!(column.sum::<u64>(), 2000);
    let counted: u64 = counts(&records).into_iter().map(events).sum();
    assert_eq!(gateway.metric("toolgate_audit_counted_total", &[]).await, Some(counted as f64));

    let id = count["id"].as_str().unwrap();
    let listed = gateway.cli(&["audit", "query", "--id", id]).await.success();
    assert_contains(listed, &format!("denied ×{}", events(count)));
    let console = Console::with_key(&gateway, ADMIN_KEY).await;
    console.get(&format!("/audit/{id}")).await.reads(200, "This record counts ");
    console.get(&format!("/audit?id={id}")).await.reads(200, "events, counted without arguments");
    for filter in ["kind=call", "outcome=denied"] {
        let histogram = console.get(&format!("/audit/histogram?{filter}")).await;
        histogram.reads(200, "2,000 events, with 0 errors and 2,000 refusals.");
    }
    assert_contains(gateway.setup.run(&["audit", "verify"]).await.success(), "Verified: ");
}

#[tokio::test]
async fn each_way_of_not_running_is_counted() {
    let large = large();
    let not_an_object = format!("[{large}]");
    for (tool, arguments, outcome) in [
        ("git/push", &large, "denied"),
        ("git/slow", &large, "limited"),
        ("git/held", &large, "held"),
        ("git/echo", &not_an_object, "invalid"),
    ] {
        let (_backend, gateway) = start().await;
        let agent = gateway.agent().await;
        agent.call("git__slow", "{}").await;
        let named = flood(FLOOD, |_| post(&gateway, &agent, tool, arguments)).await;
        let records = gateway.items(&format!("audit?outcome={outcome}&kind=call&limit=1000")).await;
        assert_eq!(by_id(&records), named, "{tool}");
        assert!(records.len() < FLOOD - 5 && !counts(&records).is_empty(), "{tool}: {}", records.len());
    }
}

#[tokio::test]
async fn names_that_a_caller_made_up_share_a_count() {
    for (tool, field) in [("git/made-up-#", "tool"), ("made-up-#/echo", "server")] {
        let (_backend, gateway) = start().await;
        let (agent, large) = (gateway.agent().await, large());
        send(2 * FLOOD, |number| post(&gateway, &agent, &tool.replace('#', &number.to_string()), &large))
            .await;
        let records = gateway.calls().await;
        assert_eq!(records.iter().map(events).sum::<u64>(), 2 * FLOOD as u64);
        let shared = counts(&records).into_iter().find(|record| events(record) > 1).unwrap();
        assert_eq!((&shared[field], &shared["detail"]["partial"]), (&Value::Null, &json!([field])));
    }
}

#[tokio::test]
async fn calls_to_a_server_that_is_full_are_counted() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let server = backend.config_with("git", "max_concurrent_calls: 1, max_queued_calls: 0");
    let gateway = Gateway::start(&[&server, ALLOW_ALL].concat()).await;
    let (agent, large) = (gateway.agent().await, large());
    let _hanging = tokio::spawn(post(&gateway, &agent, "git/echo", r#"{"wait": true}"#).send());
    eventually("it runs", async || backend.running_calls() == 1).await;

    let named = flood(FLOOD, |_| post(&gateway, &agent, "git/echo", &large)).await;
    let records = gateway.items("audit?outcome=failed&limit=1000").await;
    assert_eq!(by_id(&records), named);
    assert_contains(&counts(&records)[0]["reason"], "concurrent calls");
    assert_includes(&gateway.items("audit/stats").await[0], json!({"calls": FLOOD + 1, "errors": FLOOD}));
}

#[tokio::test]
async fn repeats_and_forbidden_admin_requests_are_counted() {
    let (backend, gateway) = start().await;
    let (agent, large) = (gateway.agent().await, large());
    for _ in 0..=FLOOD {
        Reply::to(post(&gateway, &agent, "git/echo", &large).header("idempotency-key", "k"))
            .await
            .expect(200);
    }
    let repeats = gateway.items("audit?action=tools/repeat&limit=1000").await;
    assert_eq!((backend.calls().len(), repeats.iter().map(events).sum::<u64>()), (1, FLOOD as u64));
    assert_includes(counts(&repeats)[0], json!({"outcome": "ok", "tool": "echo"}));

    let nobody = gateway.service("nobody").await;
    let request = |number| gateway.request(Method::GET, &format!("/admin/v1/roles/r{number}"));
    send(1200, |number| request(number).bearer_auth(&nobody.token)).await;
    assert_eq!(gateway.items("audit/stats?kind=admin&outcome=denied").await[0]["refused"], 1200);
    let stored = gateway.setup.database.count("SELECT count(*) FROM audit_events WHERE action = 'authorize'");
    assert!((1000..1150).contains(&stored.await));
}

#[tokio::test]
async fn a_flood_hides_neither_another_callers_refusal_nor_a_new_sort_of_its_own() {
    let (_backend, gateway) = start().await;
    let (agent, other, large) = (gateway.agent().await, gateway.service("other").await, large());
    send(FLOOD, |number| post(&gateway, &agent, &format!("git/made-up-{number}"), &large)).await;
    let record_of = async |who, tool, arguments: &str| {
        Reply::to(post(&gateway, who, tool, arguments)).await;
        gateway.calls().await.pop().unwrap()
    };
    for (who, tool) in [(&other, "git/made-up"), (&other, "git/made-up"), (&agent, "git/push")] {
        assert_eq!(record_of(who, tool, &large).await["arguments"].to_string(), large);
    }
    // Each call that now waits for an approver has its record.
    for number in 0..3 {
        let arguments = json!({"number": number, "text": "a".repeat(65_000)}).to_string();
        assert_eq!(record_of(&agent, "git/held", &arguments).await["arguments"]["number"], number);
    }
}

#[tokio::test]
async fn counts_outlast_a_stop_and_an_outage_and_reach_other_replicas_unasked() {
    let (_backend, mut gateway) = start().await;
    let (agent, large, replica) = (gateway.agent().await, large(), gateway.setup.start().await);
    let mut named = flood(FLOOD, |_| post(&gateway, &agent, "git/push", &large)).await;
    eventually("the other replica has them", async || by_id(&replica.calls().await) == named).await;

    let outage = gateway.setup.database.interrupt().await;
    named.extend(flood(20, |_| post(&gateway, &agent, "git/push", &large)).await);
    outage.end().await;
    eventually("they are written", async || by_id(&replica.calls().await) == named).await;

    named.extend(flood(20, |_| post(&gateway, &agent, "git/push", &large)).await);
    gateway.stop().await;
    assert_eq!(by_id(&replica.calls().await), named);
}

#[tokio::test]
async fn a_warning_for_each_call_does_not_fill_the_log() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let mut gateway = Gateway::start(&[&backend.config("git"), ALLOW_ALL].concat()).await;
    let agent = gateway.agent().await;
    send(1200, |_| post(&gateway, &agent, "git/echo", r#"{"status": 503}"#)).await;
    gateway.stop().await;

    let (written, reports) =
        (gateway.logged("a call failed").len() as u64, gateway.logged("lines were left out"));
    assert_eq!(reports[0]["like"], "a call failed");
    let left_out: u64 = reports.iter().map(|report| report["count"].as_u64().unwrap()).sum();
    assert_eq!((written + left_out, written >= 1000), (1200, true));
}
