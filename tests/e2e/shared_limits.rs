//! Rates and quotas over several replicas, restarts and outages.

use futures_util::future::join_all;

use crate::support::*;

/// The agent of each is the same principal.
async fn replicas(count: usize, config: &str) -> (Vec<Gateway>, Vec<Agent>) {
    let first = Gateway::start(&[config, ALLOW_ALL].concat()).await;
    let agent = first.agent().await;
    let mut gateways = join_all((1..count).map(|_| first.setup.start())).await;
    gateways.push(first);
    let agents = gateways.iter().map(|gateway| agent.via(gateway)).collect();
    (gateways, agents)
}

/// How many pass of so many calls at once to each replica. All others must be refused for the limit.
async fn burst(agents: &[Agent], calls: usize) -> usize {
    let calls = (0..calls).flat_map(|_| agents).map(|agent| agent.call("s__echo", "{}"));
    let replies = join_all(calls).await;
    replies
        .iter()
        .for_each(|reply| assert!(["ok", "rate_limited"].contains(&reply.kind()), "{}", reply.text));
    replies.iter().filter(|reply| reply.kind() == "ok").count()
}

async fn writes(gateway: &Gateway) -> i64 {
    gateway.setup.database.count("SELECT round FROM count_rounds").await
}

#[tokio::test]
async fn exactly_the_limit_gets_through_a_burst_and_later_refusals_write_nothing() {
    for limit in ["daily: 10", "rate: 10/24h"] {
        let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
        let (gateways, agents) =
            replicas(3, &backend.config_with("s", &format!("limits: [{{{limit}}}]"))).await;
        assert_eq!((burst(&agents, 20).await, backend.calls().len()), (10, 10), "{limit}");

        let before = writes(&gateways[0]).await;
        for _ in 0..10 {
            assert_eq!(burst(&agents, 2).await, 0);
        }
        assert_eq!(writes(&gateways[0]).await, before, "{limit}");
    }
}

#[tokio::test]
async fn a_small_limit_is_exact_across_kills() {
    for limit in ["daily: 10", "rate: 10/24h"] {
        let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
        let (mut gateways, agents) =
            replicas(2, &backend.config_with("s", &format!("limits: [{{{limit}}}]"))).await;
        assert_eq!(burst(&agents, 3).await, 6);
        for gateway in &mut gateways {
            gateway.signal("KILL").await;
            gateway.exit_code().await;
        }
        let later = gateways[0].setup.start().await;
        assert_eq!(burst(&[agents[0].via(&later)], 20).await, 4, "{limit}");
    }
}

#[tokio::test]
async fn a_call_that_did_not_run_can_at_once_be_made_on_another_replica() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (_gateways, agents) = replicas(2, &backend.config_with("s", "limits: [{daily: 1}]")).await;
    for agent in agents.iter().cycle().take(6) {
        assert_contains(
            agent.call("s__echo", json!({"status": 405})).await.said(),
            "turned the request away",
        );
    }
    assert_eq!(burst(&agents, 5).await, 1);
}

#[tokio::test]
async fn a_large_quota_is_leased_in_blocks_that_a_stopping_replica_gives_back() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (mut gateways, agents) = replicas(2, &backend.config_with("s", "limits: [{daily: 100000}]")).await;
    for _ in 0..50 {
        assert_eq!(burst(&agents, 1).await, 2);
    }
    assert_eq!(writes(&gateways[0]).await, 4);
    join_all(gateways.iter_mut().map(Gateway::stop)).await;
    assert_eq!(gateways[0].setup.database.count("SELECT level + leased FROM counts").await, 100);
}

#[tokio::test]
async fn an_idle_replica_gives_its_lease_back_as_the_quota_runs_out() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateways, agents) = replicas(2, &backend.config_with("s", "limits: [{daily: 400}]")).await;
    assert_eq!(burst(&agents[..1], 1).await, 1);
    assert_eq!(gateways[0].setup.database.count("SELECT leased FROM counts").await, 2);
    eventually("all of it is used", async || {
        burst(&agents[1..], 50).await;
        backend.calls().len() >= 400
    })
    .await;
    assert_eq!((burst(&agents, 5).await, backend.calls().len()), (0, 400));
}

#[tokio::test]
async fn while_the_database_is_down_a_quota_refuses_and_a_rate_counts_alone() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo", "paced"]).await;
    let limits = "limits: [{tools: [echo], daily: 3}, {tools: [paced], rate: 2/24h}]";
    let (gateways, agents) =
        replicas(1, &(backend.config_with("s", limits) + "audit: {mode: buffered}\n")).await;
    assert_eq!(burst(&agents, 1).await, 1);

    let outage = gateways[0].setup.database.interrupt().await;
    let refused = agents[0].call("s__echo", "{}").await;
    assert_eq!(refused.kind(), "unavailable");
    assert_contains(refused.said(), "The quota of 3 calls a day can't be checked");
    for kind in ["ok", "ok", "rate_limited"] {
        assert_eq!(agents[0].call("s__paced", "{}").await.kind(), kind);
    }
    outage.end().await;
    eventually("it is checked again", async || agents[0].call("s__echo", "{}").await.kind() == "ok").await;
    assert_eq!(burst(&agents, 5).await, 1);
}
