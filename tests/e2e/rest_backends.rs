use crate::support::*;

async fn shop() -> MockRest {
    let parameter =
        |name: &str, place: &str, schema: Value| json!({"name": name, "in": place, "schema": schema});
    let body = |schema: Value| json!({"required": true, "content": {"application/json": {"schema": schema}}});
    let (text, list) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "integer"}}));
    let paths = json!({
        "/items/{id}": {
            "parameters": [parameter("id", "path", text.clone()), parameter("q", "query", json!({"type": "integer"}))],
            "get": {"operationId": "getItem", "summary": "Read an item", "parameters": [
                parameter("q", "query", text.clone()),
                parameter("tag", "query", list.clone()),
                {"name": "ids", "in": "query", "explode": false, "schema": list},
                parameter("X-Tenant", "header", text.clone()),
                parameter("Authorization", "header", text.clone()),
                parameter("api_key", "query", text.clone()),
            ]},
            "put": {"operationId": "putItem", "requestBody": body(json!({"$ref": "#/components/schemas/Item"}))},
        },
        "/items/export": {"get": {"requestBody": {"$ref": "#/nowhere"}}},
        "/items/{id}/tokens": {"get": {"requestBody": {"$ref": "#/nowhere"}}},
        "/bulk": {"post": {"requestBody": body(json!({"type": "array"}))}},
        "/broken": {"post": {"operationId": "broken", "requestBody": {"$ref": "#/nowhere"}}},
    });
    let item = json!({"type": "object", "required": ["id", "created"], "properties": {
        "id": {"type": "integer"},
        "created": {"type": "string", "readOnly": true},
        "price": {"type": "number", "nullable": true, "minimum": 0, "exclusiveMinimum": true},
        "parts": {"type": "array", "items": {"$ref": "#/components/schemas/Part"}},
    }});
    let part = json!({"type": "object", "properties": {"parts": {"type": "array", "items": {"$ref": "#/components/schemas/Part"}}}});
    MockRest::start(paths, json!({"schemas": {"Item": item, "Part": part}})).await
}

async fn agent_for(api: &MockRest) -> (Gateway, Agent) {
    let gateway =
        Gateway::start(&(api.config("credential: {query: {name: api_key, value: k}}") + ALLOW_ALL)).await;
    let agent = gateway.agent().await.at("/mcp/servers/api");
    (gateway, agent)
}

#[tokio::test]
async fn operations_become_tools_and_a_bad_one_is_skipped() {
    let (gateway, agent) = agent_for(&shop().await).await;
    assert_eq!(agent.tool_names().await, ["getItem", "putItem", "post_bulk"]);
    let tools = agent.tools().await;
    assert_includes(&tools[0], json!({"description": "Read an item", "annotations": {"readOnlyHint": true}}));
    let arguments: Vec<_> = tools[0]["inputSchema"]["properties"].as_object().unwrap().keys().collect();
    assert_eq!(arguments, ["id", "q", "tag", "ids", "X-Tenant"]);
    let parts = json!({"type": "array", "items": {"$ref": "#/$defs/Part"}});
    assert_eq!(
        tools[1]["inputSchema"],
        json!({
            "type": "object",
            "properties": {
                "id": {"type": "string"},
                "q": {"type": "integer"},
                "body_id": {"type": "integer"},
                "price": {"type": ["number", "null"], "exclusiveMinimum": 0},
                "parts": parts,
            },
            "required": ["id", "body_id"],
            "$defs": {"Part": {"type": "object", "properties": {"parts": parts}}},
        })
    );
    let skipped =
        json!({"name": "broken", "reason": "`#/nowhere` points at nothing, at /paths/~1broken/post"});
    assert_eq!(gateway.get("servers/api").await.json["status"]["skipped"][0], skipped);
}

#[tokio::test]
async fn each_argument_goes_where_it_is_declared() {
    let api = shop().await;
    let (_gateway, agent) = agent_for(&api).await;
    for (tool, arguments, line, body) in [
        ("getItem", r#"{"id":"a/b c?#%é"}"#, "GET /v1/items/a%2Fb%20c%3F%23%25%C3%A9?api_key=k", ""),
        (
            "getItem",
            r#"{"id":"1","q":"x&y=1","tag":[1,2],"ids":[3,4]}"#,
            "GET /v1/items/1?q=x%26y%3D1&tag=1&tag=2&ids=3,4&api_key=k",
            "",
        ),
        (
            "putItem",
            r#"{"id":"7","q":12345678901234567890123,"body_id":8,"price":1.10,"new":null}"#,
            "PUT /v1/items/7?q=12345678901234567890123&api_key=k",
            r#"{"id":8,"price":1.10,"new":null}"#,
        ),
        ("post_bulk", r#"{"body":[1.0]}"#, "POST /v1/bulk?api_key=k", "[1.0]"),
    ] {
        assert_eq!(agent.call(tool, arguments).await.kind(), "ok");
        assert_eq!((api.last().line.as_str(), api.last().body.as_str()), (line, body));
        assert_eq!(api.last().headers.contains_key("content-type"), !body.is_empty());
    }
    agent.call("getItem", json!({"id": "1", "X-Tenant": "acme"})).await;
    assert_eq!(api.last().headers["x-tenant"], "acme");
}

#[tokio::test]
async fn no_argument_leaves_the_path_or_sets_another_header() {
    let api = shop().await;
    let (_gateway, agent) = agent_for(&api).await;
    for arguments in [
        json!({"id": ".."}),
        json!({"id": "../admin"}),
        json!({"id": ""}),
        json!({"id": "..;x"}),
        json!({"id": "export"}),
        json!({"id": "export.json"}),
        json!({"id": "Export;x"}),
        json!({"id": "1/tokens"}),
        json!({"id": "1", "X-Tenant": "a\r\nX-Admin: 1"}),
        json!({"id": "1", "Authorization": "Bearer mine"}),
        json!({"id": "1", "api_key": "mine"}),
    ] {
        assert_eq!(agent.call("getItem", &arguments).await.kind(), "invalid_arguments", "{arguments}");
    }
    assert!(api.received().is_empty());
}

#[tokio::test]
async fn replies_become_results() {
    let api = shop().await;
    let (_gateway, agent) = agent_for(&api).await;
    let call = async || agent.call("getItem", json!({"id": "1"})).await;

    api.answer(
        200,
        &[("content-type", "application/json; charset=utf-8")],
        "{\"n\": 12345678901234567890123}\n",
    );
    assert_contains(call().await.text, r#""structuredContent":{"n": 12345678901234567890123}"#);
    api.answer(200, &[("content-type", "application/json"), ("link", "</items?page=2>; rel=next")], "[1,2]");
    let page =
        agent.speaking(Era::Session).await.call("getItem", json!({"id": "1"})).await.json["result"].take();
    let content = json!([{"type": "text", "text": "[1,2]"}, {"type": "text", "text": "Link: </items?page=2>; rel=next"}]);
    let meta = json!({"toolgate/headers": content[1]["text"]});
    assert_eq!(page, json!({"content": content, "structuredContent": {"result": [1, 2]}, "_meta": meta}));
    api.answer(200, &[("content-type", "image/png")], "PNG");
    assert_eq!(
        call().await.json["result"]["content"][0],
        json!({"type": "image", "mimeType": "image/png", "data": "UE5H"})
    );
    api.answer(200, &[("content-type", "text/plain; charset=ISO-8859-1")], b"caf\xe9");
    assert_eq!(call().await.said(), "café");
    api.answer(503, &[("retry-after", "7")], "Slow down");
    assert_eq!(call().await.said(), "HTTP 503 Service Unavailable\nRetry-After: 7\nSlow down");
    api.answer(204, &[], "");
    assert_eq!(call().await.said(), "HTTP 204 No Content");
    api.answer(200, &[("content-type", "application/pdf")], b"\xff\x00");
    assert_includes(
        &call().await.json["result"]["content"][0],
        json!({"resource": {"mimeType": "application/pdf", "blob": "/wA="}}),
    );

    api.answer(404, &[], "é".repeat(10_000));
    let missing = call().await;
    assert_eq!(missing.kind(), "tool_error");
    assert!(missing.said().starts_with("HTTP 404 Not Found\néé") && missing.said().len() < 5000);

    api.answer(302, &[("location", &format!("{}/elsewhere", api.url))], "");
    assert_eq!(call().await.kind(), "tool_error");
    assert_eq!(api.received().len(), 9);
}

#[tokio::test]
async fn paging_headers_and_declared_ones_reach_the_caller_but_no_credential() {
    let responses = json!({"200": {"$ref": "#/components/responses/Page"}});
    let components = json!({
        "responses": {"Page": {"headers": {"X-Shard": {}, "Set-Cookie": {}, "X-Door": {}}}},
        "securitySchemes": {"door": {"type": "apiKey", "in": "header", "name": "X-Door"}},
    });
    let api = MockRest::start(
        json!({"/items": {"get": {"operationId": "list", "responses": responses}}}),
        components,
    )
    .await;
    let (_gateway, agent) = agent_for(&api).await;
    let headers = [
        ("content-type", "text/plain"),
        ("x-next-token", "abc"),
        ("x-shard", "7"),
        ("link", "</items?api_key=k&sort=k>"),
        ("set-cookie", "a=b"),
        ("x-door", "open"),
        ("x-undeclared", "1"),
    ];
    api.answer(200, &headers, "one");
    let page = agent.call("list", "{}").await;
    let mut lines = Vec::from_iter(page.json["result"]["content"][1]["text"].as_str().unwrap().lines());
    lines.sort_unstable();
    assert_eq!(lines, ["Link: </items?api_key=[redacted]&sort=k>", "X-Next-Token: abc", "X-Shard: 7"]);
    assert_eq!(page.said(), "one");
}

#[tokio::test]
async fn a_document_can_be_a_file_beside_the_configuration() {
    let api = shop().await;
    let setup =
        Setup::new("").await.env("TOOLGATE_CONFIG", "etc/gateway.yaml").env("TOOLGATE_DATA_DIR", ".toolgate");
    setup.write(
        "etc/gateway.yaml",
        format!(
            "servers: [{{name: api, rest: {{openapi: api.json, base_url: '{}/v2/'}}}}]\n{ALLOW_ALL}",
            api.url
        ),
    );
    setup.write("etc/api.json", api.document());
    let gateway = setup.launch().await;
    assert_eq!(gateway.agent().await.call("api__getItem", json!({"id": "1"})).await.kind(), "ok");
    assert_eq!(api.last().line, "GET /v2/items/1");
}

#[tokio::test]
async fn a_fetched_document_is_read_again_and_a_broken_one_changes_nothing() {
    let api = shop().await;
    let gateway = Gateway::start(&format!("catalog_refresh: 100ms\n{}{ALLOW_ALL}", api.config(""))).await;
    let agent = gateway.agent().await;
    api.set_document(json!({"swagger": "2.0", "basePath": "/v2", "paths": {"/new": {"get": {}}}}));
    eventually("the change is listed", async || agent.tool_names().await == ["api__get_new"]).await;
    api.set_document(json!({"swagger": "2.0", "host": "elsewhere.invalid", "paths": {}}));
    eventually("it is refused", async || gateway.get("servers/api").await.text.contains("on another host"))
        .await;
    assert_eq!(agent.call("api__get_new", "{}").await.kind(), "ok");
    assert_eq!(api.last().line, "GET /v2/new");
}

#[tokio::test]
async fn an_endpoint_can_be_declared_by_hand() {
    let api = shop().await;
    let gateway = Gateway::start(ALLOW_ALL).await;
    let schema = json!({"properties": {"id": {}, "q": {}, "X-Team": {}, "note": {"type": "string"}}, "required": ["note"]});
    let endpoints = json!([
        {"name": "annotate", "method": "post", "path": "/notes/{id}", "input_schema": schema, "query": ["q"], "headers": ["X-Team"]},
        {"name": "read", "method": "GET", "path": "/notes/{id}", "input_schema": schema},
    ]);
    gateway
        .put("servers/api", json!({"rest": {"base_url": api.url, "endpoints": endpoints}}))
        .await
        .expect(201);
    let agent = gateway.agent().await;
    assert_eq!(agent.call("api__annotate", json!({"id": 1})).await.kind(), "invalid_arguments");
    agent.call("api__annotate", json!({"id": 1, "q": 2, "X-Team": "a", "note": "n"})).await;
    let sent = api.last();
    assert_eq!(
        [&*sent.line, sent.headers["x-team"].to_str().unwrap(), &sent.body],
        ["POST /notes/1?q=2", "a", r#"{"note":"n"}"#]
    );
    agent.call("api__read", json!({"id": 1, "note": "n"})).await;
    assert_eq!([api.last().line, api.last().body], ["GET /notes/1?note=n", ""]);
}

#[tokio::test]
async fn a_quoted_bound_is_enforced_and_numbers_that_json_lacks_are_passed_on_as_strings() {
    let limit = json!({"type": "integer", "maximum": "1000"});
    let operation =
        json!({"operationId": "list", "parameters": [{"name": "limit", "in": "query", "schema": limit}]});
    let api = MockRest::start(json!({"/l": {"get": operation}}), json!({})).await;
    api.answer(200, &[("content-type", "application/json")], r#"{"mean": NaN}"#);
    let schema = json!({"inputSchema": {"type": "object", "properties": {"limit": limit}}});
    let mcp = MockMcp::with_tools(Speaks::Stateless, vec![tool("list", "", schema)]).await;
    mcp.state().fixed_result = Some(r#"{"content": [], "structuredContent": {"mean": NaN}}"#.into());
    for servers in [api.config(""), mcp.config("api")] {
        let gateway = Gateway::start(&(servers + ALLOW_ALL)).await;
        let agent = gateway.agent().await;
        assert_eq!(agent.call("api__list", json!({"limit": 1001})).await.kind(), "invalid_arguments");
        let reply = agent.call("api__list", json!({"limit": 1000})).await;
        assert_eq!(reply.json["result"]["structuredContent"], json!({"mean": "NaN"}), "{}", reply.text);
    }
}
