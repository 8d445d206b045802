//! Progress, log messages, cancellation, and standing streams.

use crate::support::*;

const TWO_AGENTS: &str =
    "roles: [{name: r, members: [service:agent, service:other], rules: [{allow: ['*/*']}]}]";

#[tokio::test]
async fn each_progress_event_is_flushed_at_once_to_its_own_caller() {
    for speaks in Speaks::ALL {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config_with("s", "shareable: true") + TWO_AGENTS)).await;
        let mut streams = Vec::new();
        for (name, era) in [("agent", Era::Session), ("other", Era::Stateless)] {
            let agent = gateway.service(name).await.speaking(era).await;
            let request = agent.call_request(
                "s__echo",
                json!({"progress": 2, "name": name}),
                r#""progressToken":"same""#,
            );
            streams.push((name, Events::of(request).await));
        }
        // The backend takes no further step until the last one has been seen.
        for step in 1..=2 {
            for (name, events) in &mut streams {
                assert_eq!(
                    events.next().await["params"],
                    json!({"progressToken": "same", "progress": step, "message": name})
                );
            }
            backend.release.add_permits(2);
        }
        for (name, events) in &mut streams {
            assert_contains(&events.next().await["result"], name);
            assert_eq!(events.next().await, Value::Null);
        }
        assert_eq!(backend.calls()[0].session(), backend.calls()[1].session());
    }
}

#[tokio::test]
async fn log_messages_follow_each_clients_level() {
    for speaks in Speaks::ALL {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
        let heard = async |agent: &Agent, meta: &str| {
            let text = Reply::to(agent.call_request("s__echo", json!({"log": true}), meta)).await.text;
            ["debug", "warning"].map(|level| text.contains(level))
        };
        let agent = gateway.agent().await;
        assert_eq!(heard(&agent, "").await, [false, false]);
        assert_eq!(heard(&agent, r#""io.modelcontextprotocol/logLevel":"debug""#).await, [true, true]);
        let agent = agent.speaking(Era::Session).await;
        assert_eq!(heard(&agent, "").await, [false, true]);
        agent.rpc("logging/setLevel", json!({"level": "error"})).await;
        assert_eq!(heard(&agent, "").await, [false, false]);
    }
}

#[tokio::test]
async fn a_cancellation_reaches_the_backend_in_its_own_way() {
    for (speaks, era) in Speaks::ALL.into_iter().flat_map(|speaks| Era::BOTH.map(|era| (speaks, era))) {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config("s") + TWO_AGENTS)).await;
        let agent = gateway.agent().await.speaking(era).await;
        let mut events =
            Events::of(agent.call_request("s__echo", json!({"progress": 1}), r#""progressToken":1"#)).await;
        events.next().await;
        if era == Era::Session {
            let cancel =
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "r1"}});
            gateway.service("other").await.speaking(era).await.tell(cancel.clone()).await;
            assert_eq!(gateway.calls().await[0]["outcome"], "pending");
            agent.tell(cancel).await;
            assert_eq!(events.next().await, Value::Null);
        }
        drop(events);
        let is_named = |notice: &Value| notice["params"]["requestId"] == backend.calls()[0].json["id"];
        eventually("the backend hears of it", async || match speaks {
            Speaks::Stateless => backend.running_calls() == 0,
            _ => backend.received("notifications/cancelled").iter().any(|notice| is_named(&notice.json)),
        })
        .await;
        eventually("it is recorded", async || gateway.calls().await[0]["outcome"] == "cancelled").await;
    }
}

#[tokio::test]
async fn a_backends_new_tool_is_announced_only_to_those_who_may_use_it() {
    for (speaks, era) in Speaks::ALL.into_iter().zip(Era::BOTH.into_iter().cycle()) {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway =
            Gateway::start(&format!("catalog_refresh: 1h\n{}{ALLOW_ALL}", backend.config("s"))).await;
        let (agent, outsider) = (
            gateway.agent().await.speaking(era).await,
            gateway.service("outsider").await.speaking(era).await,
        );
        let (mut events, mut outsiders_events) = (agent.listen(&[]).await, outsider.listen(&[]).await);

        backend.state().tools.push(json!({"name": "new"}).to_string());
        backend.announce("notifications/tools/list_changed", json!({}));
        assert_eq!(events.next().await["method"], "notifications/tools/list_changed");
        assert_eq!(agent.tool_names().await, ["s__echo", "s__new"]);

        gateway
            .put("roles/r", json!({"members": ["service:outsider"], "rules": [{"allow": ["s/prompt:*"]}]}))
            .await
            .expect(201);
        assert_eq!(outsiders_events.next().await["method"], "notifications/prompts/list_changed");
    }
}

#[tokio::test]
async fn a_subscription_brings_updates_and_outlives_a_backends_restart() {
    let uri = "toolgate://s/file:///public/a";
    for (speaks, era) in Speaks::ALL
        .into_iter()
        .zip(Era::BOTH.into_iter().cycle())
        .chain([(Speaks::Stateless, Era::Stateless)])
    {
        let backend = MockMcp::start(speaks, &["echo"]).await;
        let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
        let agent = gateway.agent().await.speaking(era).await;
        let mut events = agent.listen(&[uri]).await;
        let updated = json!({"method": "notifications/resources/updated", "params": {"uri": uri}});
        for _ in 0..2 {
            backend.announce("notifications/resources/updated", json!({"uri": "file:///public/a"}));
            assert_includes(&events.next().await, updated.clone());
            backend.restart();
            // It may have changed while nobody was subscribed.
            assert_includes(&events.next().await, updated.clone());
        }
        assert_includes(
            &gateway.calls().await[0],
            json!({"action": "resources/subscribe", "tool": "resource:file:///public/a"}),
        );
        agent.rpc("resources/unsubscribe", json!({"uri": uri})).await;
        drop(events);
        eventually("the backend is relieved", async || match speaks {
            Speaks::Stateless => backend.state().streams.values().any(tokio::sync::mpsc::Sender::is_closed),
            _ => !backend.received("resources/unsubscribe").is_empty(),
        })
        .await;
    }
}

#[tokio::test]
async fn a_standing_stream_ends_with_its_token_and_at_shutdown() {
    let mut gateway = Gateway::start("").await;
    let mut revoked = gateway.agent().await.speaking(Era::Session).await.listen(&[]).await;
    gateway
        .delete(&format!("keys/{}", gateway.items("keys").await[0]["id"].as_str().unwrap()))
        .await
        .expect(204);
    assert_eq!(revoked.next().await, Value::Null);

    let mut events = gateway.agent().await.listen(&[]).await;
    gateway.stop().await;
    assert_eq!(
        events.next().await["result"],
        json!({"resultType": "complete", "_meta": {"io.modelcontextprotocol/subscriptionId": "r1"}})
    );
}

#[tokio::test]
async fn backend_sessions_are_ended_when_idle_and_at_shutdown() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let mut gateway = Gateway::start(&(backend.config_with("s", "idle_timeout: 200ms") + ALLOW_ALL)).await;
    gateway.agent().await.call("s__echo", "{}").await;
    let session = backend.calls()[0].session().to_owned();
    eventually("the caller's session is ended", async || !backend.state().sessions.contains(&session)).await;
    gateway.stop().await;
    assert!(backend.state().sessions.is_empty());
}
