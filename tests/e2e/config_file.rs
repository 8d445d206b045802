use crate::support::*;

async fn check(content: impl AsRef<[u8]>) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("toolgate.yaml"), content).unwrap();
    let output = Output::of(toolgate(folder.path()).arg("check")).await;
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "check wrote something");
    output
}

#[tokio::test]
async fn a_mistake_names_the_file_the_line_and_the_remedy() {
    let server = "servers:\n  - name: git\n    mcp: {url: 'http://git.internal/mcp'}\n";
    let issuer = "issuers:\n  - name: corp\n    url: https://login.example.com\n";
    let bomb = (1..10).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))
    });
    for (content, line, expected) in [
        ("\nlisen: 127.0.0.1:80".into(), 2, "unknown key `lisen`; did you mean `listen`?"),
        (format!("{server}    timout: 3s"), 4, "did you mean `timeout`?"),
        (format!("{server}    credential: {{baerer: x}}"), 4, "did you mean `bearer`?"),
        (format!("{server}    credential:\n      bearer: {{evn: X}}"), 5, "did you mean `env`?"),
        (format!("{server}    credential:\n      bearer: {{env: TOOLGATE_UNSET}}"), 4, "TOOLGATE_UNSET is not set"),
        (format!("{server}    credential: {{bearer: 00123}}"), 4, "put this one in quotes"),
        (format!("{server}    timeout: 30\n    description: x"), 4, "a number and a unit"),
        (format!("{server}  - name: git\n    mcp: {{url: 'http://b/'}}"), 4, "server `git` is defined twice"),
        ("servers:\n  - name: a\n    mcp: {url: {join: ['http://a/', {env: HOME}]}}\n    credential: {assertion: {}}".into(), 3, "can't hold a secret"),
        (format!("{server}  - name: wiki"), 4, "exactly one of `mcp`"),
        ("servers:\n  - description: x\n    name: Git\n    timeout: 1s".into(), 3, "`Git` is not a server name"),
        ("servers:\n  - name: a\n    rest:\n      openapi: gone.yaml".into(), 4, "cannot read gone.yaml"),
        ("roles:\n  - name: r\n    rules:\n      - allow:\n          - a/b\n          - git\n          - c/d".into(), 6, "write `server/tool`"),
        ("roles:\n  - name: r\n    rules:\n      - allow: [*/*]".into(), 4, "quote"),
        ("roles:\n  - name: r\n    grants: [admn]".into(), 3, "did you mean `admin`?"),
        ("roles:\n  - name: r\n    members: service:a".into(), 3, "expected a list"),
        ("roles:\n  - name: r\n    rules:\n      - allow: [a/b]\n        when: arg.amount < 5".into(), 5, "did you mean `args`?"),
        ("roles: []\nroles: []".into(), 2, "roles"),
        ("listen: 8080".into(), 1, "such as 127.0.0.1:8080"),
        ("\ntls: {cert: a.pem}".into(), 2, "both `cert` and `key`"),
        ("admin_key: short".into(), 1, "at least 32"),
        ("database_url: mysql://db/x".into(), 1, "postgres://"),
        (format!("{issuer}    algorithms: [none]"), 4, "Valid here: RS256"),
        (format!("{issuer}    groups_claim: groups"), 4, "write `/groups`"),
        (format!("{issuer}    audiences: [a]\n    admin_audiences: [a]"), 5, "never an admin's"),
        (issuer.replace("login.example.com", "token.actions.githubusercontent.com"), 3, "required_claims"),
        (format!("{issuer}    login:\n      client_id: a\n      client_secret: {{env: TOOLGATE_UNSET}}"), 6, "TOOLGATE_UNSET is not set"),
        (format!("{issuer}    login: {{client_id: a, parameters: {{scope: x}}}}"), 4, "the gateway's to set"),
        ("oauth:\n  clients:\n    - {id: a, redirect_uris: ['http://app.example/cb']}".into(), 3, "only loopback"),
        ("oauth:\n  clients:\n    - {id: a, service: ci}".into(), 3, "needs `secret` or `jwks_url`"),
        ("oauth:\n  access_token_lifetime: 2d".into(), 2, "to 24h"),
        ("profiles:\n  - name: search".into(), 2, "built in"),
        ("profiles:\n  - {name: a, discovery: serch}".into(), 2, "did you mean `search`?"),
        (format!("{server}    result_budget: 40"), 4, "at least 1000 bytes"),
        (format!("{server}    xyzzy: {{}}"), 4, "unknown key `xyzzy`. Valid here: name,"),
        (format!("{server}    credential:\n      - bearer: x"), 4, "exactly one of bearer, basic,"),
        (format!("{server}    result_budget: 40k"), 4, "in digits alone (at `servers[0].result_budget`)"),
        (format!("{server}    audit: {{results: yes}}"), 4, "expected `true` or `false`"),
        (format!("{server}    description: Note: this"), 4, "in quotes"),
        (format!("{server}    description: {{{{ name }}}}"), 4, "in quotes"),
        ("servers:\n  - name: a\n    mcp: http://a/".into(), 3, "such as {url: …}"),
        ("servers:\n  - name: a\n  - mcp: {url: 'http://a/'}".into(), 3, "the key `name` is missing"),
        ("\nmax_request_bytes: 5".into(), 2, "at least 1024 (at `max_request_bytes`)"),
        (format!("{server}    timeout:\u{a0}3s\n    description: x"), 4, "a no-break space"),
        (format!("```yaml\n{server}```"), 1, "Markdown's fence"),
        (bomb, 1, "unknown key `a0`"),
    ] {
        let error = check(&content).await.failure();
        assert!(error.starts_with(&format!("error: toolgate.yaml:{line}: ")), "{content}\n{error}");
        assert_contains(error, expected);
    }
    for credential in ["hunter2", "{basic: {username: a, hunter2}}", "{bearer: 222222222222222222222222}"] {
        let error = check(format!("{server}    credential: {credential}")).await.failure();
        assert!(!error.contains("hunter2") && !error.contains("2222"), "{error}");
    }
}

#[tokio::test]
async fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "# Équipe\nservers:\nroles:\n  - name: dev\n    description: Développeurs\n    members: [service:a]\n";
    let expected = check(clean).await.success();
    assert_eq!(
        expected,
        "toolgate.yaml is valid. Issuers: 0, servers: 0, roles: 1, profiles: 0, skills: 0, guards: 0.\n"
    );
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        format!("---\n{}", clean.trim_end()).into(),
        utf16,
    ] {
        assert_eq!(check(variant).await.success(), expected);
    }
    for empty in ["", "# nothing yet\n", "tls:\negress:\naudit:\n"] {
        assert_contains(check(empty).await.success(), "is valid");
    }
    assert_contains(check("roles: [{name: r, members: [group:crop/eng]}]").await.stderr, "no issuer `crop`");
}

#[tokio::test]
async fn a_scalar_is_read_as_what_its_key_takes() {
    let api = "rest: {base_url: 'http://a/', endpoints: [{name: e, method: GET, path: /, input_schema: {properties: {n: {maximum: 18446744073709552000, minimum: -.inf}}}}]}";
    let gateway = Gateway::start(&format!(
        "tool_name_length: '64'\nresults: {{quota: 2.68435456e+08}}\nservers:\n  - {{name: a, description: &v 007.10, result_budget: \"2000\", audit: {{results: 'true'}}, {api}}}\nroles: [{{name: r, description: *v}}]\n"
    ))
    .await;
    let expected = json!({"description": "007.10", "result_budget": 2000, "audit": {"results": true}, "status": {"tools": 1}});
    assert_includes(&gateway.get("servers/a").await.json, expected);
    assert_eq!(gateway.get("roles/r").await.json["description"], "007.10");
}

#[tokio::test]
async fn an_unusable_document_takes_down_only_its_server() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let rest =
        |name: &str| format!("{{name: {name}, rest: {{openapi: {name}.yaml, base_url: 'http://a/'}}}}");
    let config = format!(
        "servers: [{{name: git, mcp: {{url: '{}'}}}}, {}, {}, {}]\n{ALLOW_ALL}",
        backend.url,
        rest("gone"),
        rest("broken"),
        rest("other")
    );
    let setup = Setup::new(&config).await;
    setup.write("broken.yaml", "openapi: 3.0.0\npaths: {$ref: paths.yaml}\n  a: b");
    setup.write("other.yaml", "kind: Pod");
    assert_contains(setup.run(&["check"]).await.failure(), "cannot read gone.yaml");

    let gateway = setup.launch().await;
    let status = async |name: &str| gateway.get(&format!("servers/{name}")).await.json["status"].to_string();
    for (name, cause) in [("gone", "cannot read gone.yaml"), ("broken", "line 3"), ("other", "openapi: 3.x")]
    {
        eventually("the cause shows", async || status(name).await.contains(cause)).await;
    }
    let agent = gateway.agent().await;
    eventually("the rest serve", async || agent.call("git__echo", "{}").await.kind() == "ok").await;

    gateway.setup.write("gone.yaml", "openapi: 3.0.0\npaths: {/a: {get: {}}}");
    assert_eq!(gateway.reload(&config).await["message"], "reloaded");
    assert_contains(status("gone").await, r#""tools":1"#);
}

#[tokio::test]
async fn every_scalar_setting_is_also_a_variable() {
    let setup = Setup::new("").await;
    let schema: Value = serde_json::from_str(&setup.run(&["check", "--schema"]).await.success()).unwrap();
    let mut pending = vec![(String::new(), &schema)];
    while let Some((path, node)) = pending.pop() {
        let node =
            node["$ref"].as_str().and_then(|reference| schema.pointer(&reference[1..])).unwrap_or(node);
        if let Some(properties) = node["properties"].as_object() {
            pending.extend(properties.iter().map(|(key, child)| (format!("{path}.{key}"), child)));
            continue;
        }
        // Any name is valid for these two, which other tests set.
        let is_scalar = !["array", "object"].iter().any(|kind| node["type"].to_string().contains(kind));
        if is_scalar && path != ".data_dir" && path != ".search.model" {
            let name = format!("TOOLGATE{}", path.replace('.', "_").to_uppercase());
            assert_eq!(
                setup.clone().env(&name, "sheer nonsense").run(&["check"]).await.code,
                Some(1),
                "{name} is ignored"
            );
        }
    }
}

#[tokio::test]
async fn the_files_resources_reload_whole_or_not_at_all_and_are_read_only() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = Gateway::start(ALLOW_ALL).await;
    let agent = gateway.agent().await;
    gateway.put("roles/stored", json!({})).await.expect(201);
    assert_eq!(gateway.get("roles/all").await.json["source"], "file");
    assert_contains(gateway.put("roles/all", json!({})).await.expect(409).text, "read-only");
    gateway.delete("roles/all").await.expect(409);

    gateway.setup.write("token", "from-a-file\r\n");
    let with_server = format!(
        "servers: [{{name: git, mcp: {{url: '{}'}}, credential: {{bearer: {{file: token}}}}}}]\n",
        backend.url
    );
    assert_eq!(gateway.reload(&(with_server + ALLOW_ALL)).await["message"], "reloaded");
    gateway.settle().await;
    for (bad, cause) in [
        ("", "the file is empty"),
        ("rolse: []", "did you mean `roles`"),
        ("roles: [{name: stored}]", "also in the database"),
        ("servers: [{name: s, rest: {document: nonsense}}]", "OpenAPI"),
    ] {
        assert_contains(&gateway.reload(bad).await["error"], cause);
        assert_eq!(agent.call("git__echo", "{}").await.kind(), "ok");
    }
    std::fs::remove_file(gateway.setup.path("toolgate.yaml")).unwrap();
    gateway.signal("HUP").await;
    eventually("a missing file is refused", async || gateway.log().contains("cannot read toolgate.yaml"))
        .await;
    assert_eq!(backend.calls()[0].headers["authorization"], "Bearer from-a-file");
    gateway.reload("roles: []").await;
    assert_eq!(agent.call("git__echo", "{}").await.kind(), "unknown_tool");
    assert_eq!(gateway.items("roles").await.len(), 1);
}
