use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::Uri;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use prost::Message;

use crate::support::*;

pub const SCRAPED: &str = "metrics_listen: 127.0.0.1:0\n";

#[tokio::test]
async fn calls_are_counted_by_how_they_end_and_no_label_holds_a_callers_text() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = Gateway::start(&[&backend.config("s"), ALLOW_ALL, SCRAPED].concat()).await;
    let agent = gateway.agent().await;
    agent.call("s__echo", "{}").await;
    Reply::to(gateway.v1(&agent, "tools/s/echo", Some("{}"))).await.expect(200);
    agent.call("s__echo", json!({"status": 500})).await;
    agent.call("made_up__made_up", "{}").await;
    agent.rpc("made_up/method", json!({})).await;
    gateway.bearer("made_up").list().await.expect(401);

    let (served, forwarded) =
        ("mcp_server_operation_duration_seconds_count", "mcp_client_operation_duration_seconds_count");
    let expected: [(&str, &[&str], f64); 13] = [
        (served, &[r#"mcp_method_name="tools/call""#], 4.0),
        (served, &[r#"error_type="backend_error""#, r#"mcp_protocol_version="2026-07-28""#], 1.0),
        (served, &[r#"mcp_method_name="_OTHER""#, r#"error_type="-32601""#], 1.0),
        (forwarded, &[r#"toolgate_server="s""#], 3.0),
        (forwarded, &["error_type"], 1.0),
        ("toolgate_decisions_total", &[r#"toolgate_decision="allowed""#, r#"toolgate_server="s""#], 3.0),
        ("toolgate_decisions_total", &[r#"toolgate_decision="unknown_tool""#], 1.0),
        ("toolgate_requests_refused_total", &["unauthenticated"], 1.0),
        ("toolgate_backend_health", &[r#"toolgate_server="s""#], 1.0),
        ("toolgate_audit_queue_limit_bytes", &[], 67_108_864.0),
        ("toolgate_audit_writable", &[], 1.0),
        ("toolgate_ready", &[], 1.0),
        ("toolgate_task_crashes_total", &[], 0.0),
    ];
    for (name, labels, value) in expected {
        assert_eq!(
            gateway.metric(name, labels).await,
            Some(value),
            "{name} {labels:?}\n{}",
            gateway.metrics().await
        );
    }
    assert!(gateway.metric("toolgate_audit_commit_duration_seconds_count", &[]).await >= Some(4.0));
    assert!(!gateway.metrics().await.contains("made_up"));
    Reply::to(gateway.request(reqwest::Method::GET, "/metrics")).await.expect(404);
}

#[tokio::test]
async fn metrics_tell_of_a_database_and_a_backend_that_are_down() {
    let ((_held, port), backend) = (closed_port(), MockMcp::start(Speaks::Stateless, &["echo"]).await);
    let gateway = Gateway::start(&[&backend.config("s"), ALLOW_ALL, SCRAPED].concat()).await;
    gateway
        .put("servers/gone", json!({"mcp": {"url": format!("http://127.0.0.1:{port}/")}}))
        .await
        .expect(201);
    gateway.settle().await;
    assert_eq!(gateway.metric("toolgate_backend_health", &["gone", r#""down""#]).await, Some(1.0));

    let (agent, outage) = (gateway.agent().await, gateway.setup.database.interrupt().await);
    assert_eq!(agent.call("s__echo", "{}").await.kind(), "unavailable");
    for name in ["toolgate_ready", "toolgate_audit_writable"] {
        assert_eq!(gateway.metric(name, &[]).await, Some(0.0));
    }
    assert!(gateway.metric("toolgate_audit_queue_size_bytes", &[]).await > Some(0.0));
    outage.end().await;
    eventually("it heals", async || gateway.metric("toolgate_ready", &[]).await == Some(1.0)).await;
}

#[tokio::test]
async fn metrics_reach_a_collector_at_the_latest_at_a_stop() {
    for (protocol, path, frame) in [("http/protobuf", "/v1/metrics", 0), ("grpc", "MetricsService/Export", 5)]
    {
        let names = Arc::new(Mutex::new(Vec::new()));
        let kept = names.clone();
        let receive = async move |uri: Uri, body: Bytes| {
            assert!(uri.path().ends_with(path));
            let batches = ExportMetricsServiceRequest::decode(&body[frame..]).unwrap().resource_metrics;
            let metrics =
                batches.into_iter().flat_map(|batch| batch.scope_metrics).flat_map(|scope| scope.metrics);
            kept.lock().unwrap().extend(metrics.map(|metric| format!("{} {}", metric.name, metric.unit)));
            ([("content-type", "application/grpc"), ("grpc-status", "0")], vec![0; frame])
        };
        let setup = Setup::new("")
            .await
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &serve(axum::Router::new().fallback(receive)).await);
        let mut gateway = setup
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_TRACES_EXPORTER", "none")
            .start()
            .await;
        gateway.agent().await.list().await.expect(200);
        gateway.stop().await;
        assert!(names.lock().unwrap().contains(&"mcp.server.operation.duration s".into()), "{names:?}");
    }
}

#[tokio::test]
async fn status_shows_the_background_work_of_each_server_in_force() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = Gateway::start("").await;
    let has_task = async |name: &str| {
        gateway.items("tasks").await.iter().any(|task| task["name"] == name && task["running"] == true)
    };
    assert!(has_task("audit writer").await);

    gateway.put("servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    assert!(has_task("catalog of s").await);
    gateway.delete("servers/s").await.expect(204);
    eventually("its task ends", async || !has_task("catalog of s").await).await;
}
