use crate::support::*;

#[tokio::test]
async fn the_overview_adds_up_every_replica_and_outlives_them() {
    let backend = MockMcp::start(Speaks::Stateless, &["a", "b"]).await;
    let mut first = Gateway::start(&(backend.config("s") + ALLOW_ALL + "results: {budget: 4000}")).await;
    let (token, mut second) = (first.agent().await.token, first.setup.start().await);
    assert_includes(
        &first.get("overview").await.json,
        json!({"period": "24h", "total": {"calls": 0, "p50_ms": null}, "tools": []}),
    );

    for replica in [&first, &second] {
        let agent = replica.bearer(&token);
        assert_eq!(agent.call("s__a", json!({})).await.kind(), "ok");
        assert_eq!(agent.call("s__a", json!({"status": 500})).await.kind(), "backend_error");
        assert_eq!(agent.call("s__made_up", json!({})).await.kind(), "unknown_tool");
    }
    second.bearer(&token).call("s__b", json!({"text": "x ".repeat(50_000)})).await;
    second.stop().await;
    first.stop().await;

    let gateway = first.setup.start().await;
    for (period, intervals) in [("1h", 60), ("24h", 48), ("7d", 42), ("30d", 30)] {
        let overview = gateway.get(&format!("overview?period={period}")).await.expect(200).json;
        assert_includes(
            &overview,
            json!({
                "total": {"calls": 7, "errors": 2, "refused": 2},
                "tools": [{"name": "s/a", "calls": 4, "errors": 2, "refused": 0, "held": 0}, {"name": "s/b", "calls": 1, "errors": 0, "refused": 0, "held": 0}],
                "callers": [{"name": "service:agent", "calls": 7, "errors": 2, "refused": 2, "held": 0}],
            }),
        );
        let (total, each) = (&overview["total"], overview["intervals"].as_array().unwrap());
        assert_eq!(
            (each.len(), each.iter().map(|one| one["calls"].as_u64().unwrap()).sum::<u64>()),
            (intervals, 7)
        );
        assert!((23_000..26_000).contains(&total["tokens_saved"].as_u64().unwrap()), "{total}");
        assert!(
            0.0 < total["p50_ms"].as_f64().unwrap() && total["p50_ms"].as_f64() <= total["p99_ms"].as_f64()
        );
    }
    assert_contains(squeezed(&gateway.cli(&["overview"]).await.success()), "s/a 4 2 0");
    gateway.get("overview?period=2h").await.expect(400);
}
