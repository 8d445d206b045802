//! Proxies, private authorities and client certificates.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;

/// A forward proxy to loopback. Returns its address, and the head of the first request on each connection.
async fn start_proxy() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, heads) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, seen) = (listener.local_addr().unwrap().to_string(), heads.clone());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(client.read_u8().await.unwrap().into());
            }
            seen.lock().unwrap().push(head.clone());
            let port = head.split_once("127.0.0.1:").unwrap().1.split(['/', ' ']).next().unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", port.parse().unwrap())).await.unwrap();
            match head.starts_with("CONNECT") {
                true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap(),
                false => server.write_all(head.as_bytes()).await.unwrap(),
            }
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (address, heads)
}

fn api(name: &str, url: &str, more: &str) -> String {
    format!(
        "{{name: {name}, rest: {{base_url: '{url}', endpoints: [{{name: get, method: GET, path: /}}]}}, {more}}}"
    )
}

fn show_headers() -> axum::Router {
    axum::Router::new().fallback(async |headers: axum::http::HeaderMap| format!("{headers:?}"))
}

#[tokio::test]
async fn all_outbound_traffic_goes_through_the_proxy() {
    let ((proxy, heads), authority, provider) =
        (start_proxy().await, Authority::new(), MockProvider::start("").await);
    let (plain, secure, collector) =
        (serve(show_headers()).await, authority.serve(show_headers(), false), serve(show_headers()).await);
    let servers = [
        api("plain", &plain, ""),
        api("secure", &secure, ""),
        api("near", &plain.replace("127.0.0.1", "localhost"), ""),
    ];
    let egress =
        format!("egress: {{proxy: 'http://me:p%40ss@{proxy}', no_proxy: [localhost], ca_bundle: ca.pem}}\n");
    let setup = Setup::new(&format!(
        "{egress}{ALLOW_ALL}{}servers: [{}]",
        sign_in_at(&provider, ""),
        servers.join(",")
    ))
    .await;
    setup.write("ca.pem", authority.pem());
    let mut gateway =
        setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector).env("TOOLGATE_LOG", "debug").start().await;

    let agent = gateway.agent().await;
    assert_eq!(agent.call("plain__get", "{}").await.kind(), "ok");
    for direct in ["secure__get", "near__get"] {
        let seen = agent.call(direct, "{}").await;
        assert!(
            seen.said().contains("user-agent") && !seen.said().contains("proxy-authorization"),
            "{}",
            seen.text
        );
    }
    App::register(&gateway).await.sign_in(&gateway, &[]).await;
    gateway.stop().await;

    let heads = heads.lock().unwrap().clone();
    for line in [
        format!("GET {plain}/ "),
        format!("CONNECT {} ", &secure[8..]),
        format!("GET {}/.well-known/", provider.url),
        format!("GET {}/keys", provider.signer.url),
        format!("POST {collector}/v1/traces"),
    ] {
        let head = heads
            .iter()
            .find(|head| head.starts_with(&line))
            .unwrap_or_else(|| panic!("no {line} in {heads:?}"));
        assert_contains(head.to_lowercase(), "proxy-authorization: basic bwu6cebzcw==");
    }
    assert!(!gateway.log().contains("p%40ss") && !gateway.log().contains("bWU6cEBzcw"));
}

#[tokio::test]
async fn the_guard_still_applies_behind_a_proxy() {
    let ((proxy, heads), backend) = (start_proxy().await, MockMcp::start(Speaks::Stateless, &[]).await);
    let gateway = Gateway::start(&format!("egress: {{proxy: 'http://{proxy}', allow: [.internal]}}")).await;
    gateway.put("servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    gateway.settle().await;
    assert_contains(gateway.get("servers/s").await.text, "not in `egress.allow`");
    assert!(heads.lock().unwrap().is_empty());

    gateway.setup.write("toolgate.yaml", "\negress: {proxy: 'socks5://me:hunter2@proxy'}");
    let error = gateway.setup.run(&["check"]).await.failure();
    assert!(
        error.contains("toolgate.yaml:2: ")
            && error.contains("http://HOST:PORT")
            && !error.contains("hunter2"),
        "{error}"
    );
}

#[tokio::test]
async fn a_client_certificate_is_shown_for_its_own_server_alone() {
    let authority = Authority::new();
    let (url, (cert, key)) = (authority.serve(show_headers(), true), authority.issue());
    let servers = [
        api("with", &url, "client_certificate: {cert: {file: c.pem}, key: {file: k.pem}}"),
        api("without", &url, ""),
    ];
    let setup = Setup::new(&format!("egress: {{ca_bundle: ca.pem}}\n{ALLOW_ALL}")).await;
    setup.write("ca.pem", authority.pem());
    setup.write("c.pem", cert.replace('\n', "\r\n"));
    setup.write("k.pem", &key);
    setup.write("servers.yaml", format!("servers: [{}]", servers.join(",")));
    let applied = setup.start().await;
    applied.cli(&["apply", "-f", "servers.yaml"]).await.success();

    let gateway = setup.start().await;
    let agent = gateway.agent().await;
    assert_eq!(
        [agent.call("with__get", "{}").await.kind(), agent.call("without__get", "{}").await.kind()],
        ["ok", "unavailable"]
    );
    let mut stored = gateway.get("servers/with").await.json;
    assert_eq!(stored["client_certificate"]["key"], json!({"redacted": true}));
    assert!(!setup.database.dump().await.contains(key.lines().nth(1).unwrap()));

    stored["client_certificate"]["cert"] = json!(authority.issue().0);
    assert_contains(gateway.put("servers/with", stored).await.expect(400).text, "not a usable pair");
}
