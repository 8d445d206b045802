use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn malformed_messages_are_refused_with_the_cause_and_reach_no_backend() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway =
        Gateway::start(&format!("max_request_bytes: 1000000\n{}{ALLOW_ALL}", backend.config("git"))).await;
    let agent = gateway.agent().await;
    let call = |params: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"git__echo"{params}}}}}"#)
    };
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (body, code, cause) in [
        (String::new(), -32700, "EOF"),
        ("{".into(), -32700, "EOF"),
        (call("") + "x", -32700, "trailing characters"),
        ("[]".into(), -32600, "1 to 100 messages"),
        ("7".into(), -32600, "expected a JSON object"),
        (call("").replace("2.0", "1.0"), -32600, "`jsonrpc`"),
        (call("").replace(r#""id":1"#, r#""id":null"#), -32600, "`id`"),
        (call("").replace(r#""id":1"#, r#""id":1,"method":"ping""#), -32600, "duplicate key `method`"),
        (call(r#","name":"other""#), -32600, "duplicate key `name`"),
        (call(r#","Name":"other""#), -32600, "`Name` differs"),
        (call(r#","ARGUMENTS":{}"#), -32600, "`ARGUMENTS` differs"),
        (call(r#","_meta":{"x":{"a":1,"a":2}}"#), -32600, "duplicate key `a`"),
        (call(&format!(r#","_meta":{{"x":{deep}}}"#)), -32600, "limit of 100 levels"),
    ] {
        let error = Reply::to(agent.post().body(body)).await.expect(400).json["error"].take();
        assert_eq!(error["code"], code, "{error}");
        assert_contains(error, cause);
    }
    assert_eq!(
        Reply::to(agent.post().body(b"\"\xff\"".to_vec())).await.expect(400).json["error"]["code"],
        -32700
    );
    let oversized = agent.call("git__echo", json!({"text": "x".repeat(5_000_000)})).await;
    assert_contains(oversized.expect(413).text, "limit of 1000000 bytes");
    Reply::to(gateway.request(Method::POST, "/mcp").bearer_auth(&agent.token).body(call("")))
        .await
        .expect(415);
    let without_id = call("").replace(r#""id":1,"#, "");
    Reply::to(agent.post().body(without_id)).await.expect(202);

    assert!(backend.calls().is_empty());
    assert_eq!(Reply::to(agent.post().body(call(""))).await.kind(), "ok");
}

#[tokio::test]
async fn a_stateless_request_must_agree_with_its_headers() {
    let gateway = Gateway::start("").await;
    let agent = gateway.agent().await;
    let (new, call) = ("2026-07-28", "tools/call");
    for (version, capabilities, method, headers, status, code) in [
        (new, json!({}), call, [new, call, "b"], 400, -32020),
        (new, json!({}), call, [new, "tools/list", "a"], 400, -32020),
        (new, json!({}), call, [new, call, ""], 400, -32020),
        (new, json!({}), call, ["", call, "a"], 400, -32020),
        (new, json!({}), call, ["2025-11-25", call, "a"], 400, -32020),
        ("2099-01-01", json!({}), call, ["2099-01-01", call, "a"], 400, -32022),
        (new, Value::Null, call, [new, call, "a"], 400, -32602),
        (new, json!({}), "ping", [new, "ping", ""], 404, -32601),
        (new, json!({}), call, [new, call, "=?base64?YQ==?="], 200, -32602),
    ] {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": capabilities});
        let request = agent.post().json(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "a", "_meta": meta}}),
        );
        let sent = ["mcp-protocol-version", "mcp-method", "mcp-name"]
            .into_iter()
            .zip(headers)
            .filter(|(_, value)| !value.is_empty());
        let reply = Reply::to(sent.fold(request, |request, (name, value)| request.header(name, value))).await;
        assert_includes(&reply.expect(status).json, json!({"id": 1, "error": {"code": code}}));
    }
}

#[tokio::test]
async fn foreign_hosts_and_origins_are_refused() {
    let config = "public_url: https://tools.example.com\nallowed_hosts: [toolgate.svc]\nallowed_origins: [https://app.example.com]";
    let gateway = Gateway::start(config).await;
    let agent = gateway.agent().await;
    for (name, value, status) in [
        ("host", "evil.example.com", 403),
        ("host", "tools.example.com.evil.example", 403),
        ("host", "TOOLS.example.com", 200),
        ("host", "toolgate.svc:8080", 200),
        ("origin", "https://evil.example.com", 403),
        ("origin", "http://tools.example.com", 403),
        ("origin", "http://localhost:3000", 403),
        ("origin", "null", 403),
        ("origin", "https://tools.example.com", 200),
        ("origin", "https://app.example.com", 200),
    ] {
        let reply = Reply::to(agent.request("tools/list", "", "").header(name, value)).await;
        assert_eq!(reply.status, status, "{name}: {value}");
        assert_eq!(reply.header("access-control-allow-origin") == value, value == "https://app.example.com");
        assert_eq!(Reply::to(gateway.admin(Method::GET, "roles").header(name, value)).await.status, status);
        Reply::to(gateway.request(Method::GET, "/readyz").header(name, value)).await.expect(200);
    }
}
