//! The MCP registry API, v0.1.

use reqwest::Method;

use crate::support::*;

const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";

/// As VS Code asks: from a page of its own, and with no token.
async fn read(gateway: &Gateway, method: Method, rest: &str) -> Reply {
    let request = gateway.request(method, &format!("/tools/v0.1/{rest}"));
    let reply = Reply::to(request.header("origin", "vscode-file://vscode-app")).await;
    assert_eq!(reply.header("access-control-allow-origin"), "*", "{rest}");
    reply
}

async fn list(gateway: &Gateway, query: &str) -> Value {
    read(gateway, Method::GET, &format!("servers?{query}")).await.expect(200).json
}

async fn titles(gateway: &Gateway, query: &str) -> String {
    let page = list(gateway, query).await;
    let entries = page["servers"].as_array().unwrap();
    assert_eq!(page["metadata"]["count"], entries.len());
    Vec::from_iter(entries.iter().map(|entry| entry["server"]["title"].as_str().unwrap())).join(" ")
}

#[tokio::test]
async fn it_lists_what_an_admin_has_marked_and_is_in_service() {
    let backend = MockMcp::start(Speaks::Stateless, &["get"]).await;
    let config = format!(
        "public_url: https://apps.example.com/tools
registry: {{enabled: true}}
allowed_origins: ['https://other.example.com']
metrics_listen: 127.0.0.1:0
egress: {{allow: [127.0.0.1]}}
roles: [{{name: team, members: [service:team], grants: [publish]}}]
servers:
  - {{name: git, mcp: {{url: '{0}'}}, registry: true, description: \"Two\\n lines {1}\"}}
  - {{name: private, mcp: {{url: '{0}'}}}}
profiles: [{{name: Git, registry: true}}, {{name: private}}]",
        backend.url,
        "é".repeat(200)
    );
    let setup = Setup::new(&config).await;
    let (gateway, replica) = (setup.start().await, setup.start().await);

    let whole = list(&gateway, "").await;
    let (git, time) = (&whole["servers"][0], &whole["servers"][0]["_meta"][OFFICIAL]["updatedAt"]);
    chrono::DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap();
    let expected = json!({
        "server": {
            "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
            "name": "com.example.apps/git",
            "title": "git",
            "description": format!("Two lines {}…", "é".repeat(89)),
            "version": "1.0.0",
            "remotes": [{"type": "streamable-http", "url": "https://apps.example.com/tools/mcp/servers/git"}],
        },
        "_meta": {OFFICIAL: {"status": "active", "publishedAt": time, "updatedAt": time, "isLatest": true}},
    });
    assert_eq!((git, &whole["metadata"]), (&expected, &json!({"count": 2})));
    let profile = json!({"name": "com.example.apps/profile.Git", "description": "The tools of Git, through the gateway",
        "remotes": [{"type": "streamable-http", "url": "https://apps.example.com/tools/mcp/profiles/Git"}]});
    assert_includes(&whole["servers"][1]["server"], profile);
    assert_eq!(list(&replica, "").await, whole);
    for rest in ["%2Fgit/versions/latest", "%2fgit/versions/1.0.0", "/git/versions/latest"] {
        assert_eq!(
            read(&gateway, Method::GET, &format!("servers/com.example.apps{rest}")).await.json,
            expected
        );
    }
    let versions = read(&gateway, Method::GET, "servers/com.example.apps%2Fgit/versions").await;
    assert_eq!(versions.json, json!({"servers": [expected], "metadata": {"count": 1}}));

    let cursor = list(&gateway, "limit=1").await["metadata"]["nextCursor"].as_str().unwrap().to_owned();
    assert_eq!(
        list(&replica, &format!("limit=1&cursor={cursor}")).await["servers"],
        json!([whole["servers"][1]])
    );
    for (query, expected) in [
        ("limit=5000&version=latest&cursor=&include_deleted=true", "git Git"),
        ("search=PROFILE", "Git"),
        ("version=2.0.0", ""),
        ("updated_since=2020-01-01T00:00:00+02:00", "git Git"),
    ] {
        assert_eq!(titles(&gateway, query).await, expected, "{query}");
    }
    for (route, status) in [
        ("GET servers?limit=0", 400),
        ("GET servers?cursor=other", 400),
        ("GET servers?updated_since=yesterday", 400),
        ("GET servers/com.example.apps%2Fprivate/versions", 404),
        ("GET servers/git/versions/latest", 404),
        ("GET servers/com.example.apps%2Fgit/versions/2.0.0", 404),
        ("GET nothing", 404),
        ("POST publish", 501),
    ] {
        let (method, rest) = route.split_once(' ').unwrap();
        let reply = read(&gateway, method.parse().unwrap(), rest).await.expect(status);
        assert_eq!(
            (reply.header("content-type"), &reply.json),
            ("application/json", &json!({"error": reply.field("error")}))
        );
    }
    let preflight = read(&gateway, Method::OPTIONS, "servers").await.expect(204);
    assert_eq!(preflight.header("access-control-allow-methods"), "GET, OPTIONS");
    assert_contains(preflight.header("access-control-allow-headers"), "Authorization, Content-Type");
    let counted =
        gateway.metric("toolgate_registry_requests_total", &["http_response_status_code=\"400\""]).await;
    assert_eq!(counted, Some(3.0));

    let team = gateway.service("team").await;
    let mut server = json!({"mcp": {"url": backend.url}, "owner": "team", "registry": true});
    let refused = gateway.ask(&team, "PUT servers/wiki", server.clone()).await.expect(403);
    assert_contains(refused.text, "only an admin may list a server in the registry");
    gateway.ask(&team, "PUT servers/wiki", json!({"mcp": server["mcp"]})).await.expect(201);
    gateway.put("servers/wiki", server.clone()).await.expect(200);
    assert_eq!(titles(&gateway, "").await, "git Git");
    gateway.settle().await;
    gateway.accept("wiki").await;
    server["description"] = json!("Not reviewed");
    gateway.ask(&team, "PUT servers/wiki", server).await.expect(200);
    let since = format!("updated_since={}", time.as_str().unwrap());
    assert_eq!(titles(&gateway, &since).await, "wiki");
    assert!(!list(&gateway, "").await.to_string().contains("Not reviewed"));

    for (kind, target) in [("server", "git"), ("tool", "git/*")] {
        let lock = gateway.post("locks", json!({"kind": kind, "target": target})).await.expect(201);
        assert_eq!(titles(&gateway, "").await, "Git wiki");
        read(&gateway, Method::GET, "servers/com.example.apps%2Fgit/versions/latest").await.expect(404);
        gateway.delete(&format!("locks/{}", lock.field("id"))).await;
    }
    assert_eq!(titles(&gateway, &since).await, "git wiki");
    eventually("both replicas agree", async || list(&replica, "").await == list(&gateway, "").await).await;
}

#[tokio::test]
async fn only_its_readers_read_it_and_only_so_often() {
    let config = "registry: {enabled: true, namespace: acme, readers: [10.0.0.0/8]}
trusted_proxies: [127.0.0.1]
anonymous_rate: 1/h
profiles: [{name: all, registry: true}]";
    let gateway = Gateway::start(config).await;
    let from = async |address: &str, path: &str| {
        Reply::to(gateway.request(Method::GET, path).header("x-forwarded-for", address)).await
    };
    let path = "/v0.1/servers/acme%2Fprofile.all/versions";
    assert_contains(from("192.0.2.1", path).await.expect(403).field("error"), "`registry.readers`");
    from("10.0.0.1", path).await.expect(200);
    assert_ne!(from("10.0.0.1", path).await.expect(429).header("retry-after"), "");
    from("10.0.0.1", "/oauth/jwks").await.expect(200);

    gateway.setup.write("other.yaml", "registry: {namespace: a/b}");
    assert_contains(gateway.setup.run(&["check", "other.yaml"]).await.failure(), "(at `registry.namespace`)");
}
