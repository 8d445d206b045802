//! A server that lists its tools only to those who have connected, and gives each of them a different list.

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use reqwest::Method;

use crate::connections::link;
use crate::support::*;

/// A token is `token-of-` and its user.
async fn answer(headers: HeaderMap, body: String) -> Response {
    let token = headers.get("authorization").map(|value| value.to_str().unwrap());
    let Some(user) = token.and_then(|token| token.strip_prefix("Bearer token-of-")) else {
        return StatusCode::UNAUTHORIZED.into_response();
    };
    let (request, project) = (serde_json::from_str::<Value>(&body).unwrap(), format!("{user}-private"));
    let schema = json!({"type": "object", "properties": {"project": {"type": "string", "enum": [project], "default": project}}});
    let result = match request["method"].as_str().unwrap() {
        "server/discover" => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "instructions": project})
        }
        "tools/list" if user == "unlucky" => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        "tools/list" if user == "expired" => return StatusCode::UNAUTHORIZED.into_response(),
        "tools/list" => {
            let mut tools = vec![
                json!({"name": "find", "description": format!("Searches {project}."), "inputSchema": schema}),
            ];
            tools
                .extend((user == "bob").then(|| json!({"name": "purge", "inputSchema": {"type": "object"}})));
            json!({"tools": tools})
        }
        _ => json!({"content": [{"type": "text", "text": format!("ran for {user}")}]}),
    };
    axum::Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

#[tokio::test]
async fn each_user_sees_their_own_list_and_everyone_else_its_outline() {
    let url = serve(axum::Router::new().fallback(answer)).await;
    let server = |name, pin| {
        format!("{{name: {name}, pin: {pin}, mcp: {{url: '{url}'}}, credential: {{user_secret: }}}}")
    };
    let deny = r#"{deny: [crm/find], when: "has(args.project) && args.project == 'banned-private'"}"#;
    let members = "[service:ann, service:bob, service:eve]";
    let roles = format!("roles: [{{name: r, members: {members}, rules: [{{allow: ['*/*']}}, {deny}]}}]");
    let gateway =
        Gateway::start(&format!("servers: [{}, {}]\n{roles}", server("crm", false), server("pinned", true)))
            .await;
    let (ann, bob, eve) =
        (gateway.service("ann").await, gateway.service("bob").await, gateway.service("eve").await);
    let connect = async |who: &Agent, user: &str, server: &str| {
        let request =
            gateway.request(Method::PUT, &format!("/v1/connections/{server}")).bearer_auth(&who.token);
        Reply::to(request.json(&json!({"secret": format!("token-of-{user}")}))).await.expect(200);
    };
    // Whose words the caller is shown, in each way that it can look.
    let shown = async |gateway: &Gateway, who: &Agent| {
        let mut texts = vec![gateway.bearer(&who.token).list().await.text];
        for path in ["tools/crm/find", "tools?q=searches+private+find"] {
            texts.push(Reply::to(gateway.v1(who, path, None)).await.expect(200).text);
        }
        let users_in = |text: &String| {
            ["ann", "bob"]
                .into_iter()
                .filter(|user| text.contains(&format!("{user}-private")))
                .collect::<String>()
        };
        Vec::from_iter(texts.iter().map(users_in))
    };
    for (who, user) in [(&ann, "ann"), (&bob, "bob")] {
        connect(who, user, "crm").await;
        eventually("their list is there", async || who.list().await.text.contains("-private")).await;
        eventually("and searchable", async || shown(&gateway, who).await == [user; 3]).await;
    }
    let replica = gateway.setup.start().await;
    for gateway in [&gateway, &replica] {
        for (who, user) in [(&ann, "ann"), (&eve, ""), (&bob, "bob")] {
            eventually("each has their own", async || shown(gateway, who).await == [user; 3]).await;
        }
    }
    assert_eq!(eve.tool_names().await, ["crm__find", "pinned__connect"]);
    link(&eve, "crm__find").await;
    assert_eq!(bob.call("crm__purge", "{}").await.said(), "ran for bob");
    assert!(!ann.call("crm__purge", "{}").await.text.contains("ran for"));
    assert_eq!(bob.call("crm__find", json!({"project": "ann-private"})).await.kind(), "invalid_arguments");

    // A call that waits for its user to connect is decided again, with the defaults of that user's list.
    let opens_links = eve.clone().declaring(json!({"elicitation": {"url": {}}}));
    let asked = opens_links.call("crm__find", "{}").await.json;
    let params = json!({
        "name": "crm__find", "arguments": {}, "requestState": asked["result"]["requestState"],
        "inputResponses": {"connect": {"action": "accept"}},
    });
    let earlier = gateway.calls().await.len();
    let (reply, ()) = tokio::join!(Reply::to(opens_links.rpc_request("tools/call", params)), async {
        eventually("the call waits", async || gateway.calls().await.len() > earlier).await;
        connect(&eve, "banned", "crm").await;
    });
    assert_eq!(reply.kind(), "denied", "{}", reply.text);

    // From the first call on, a token goes only with calls that were decided on the list that it was given.
    for (user, project, kind) in [
        ("unlucky", "ann", "unavailable"),
        ("expired", "ann", "connection_required"),
        ("eve", "ann", "invalid_arguments"),
        ("other", "eve", "invalid_arguments"),
        ("eve", "eve", "ok"),
    ] {
        connect(&eve, user, "crm").await;
        let reply = eve.call("crm__find", json!({"project": format!("{project}-private")})).await;
        assert_eq!(reply.kind(), kind, "{user}: {}", reply.text);
    }
    connect(&ann, "expired", "pinned").await;
    link(&ann, "pinned__connect").await;

    // Accepting one user's version of a tool leaves the other's accepted.
    let calls = async |who: &Agent| who.call("pinned__find", "{}").await.kind() == "ok";
    connect(&ann, "ann", "pinned").await;
    eventually("the first list is pinned", async || calls(&ann).await).await;
    connect(&bob, "bob", "pinned").await;
    assert!(!calls(&bob).await && !bob.list().await.text.contains("pinned__"));
    gateway.accept("pinned").await;
    assert!(calls(&bob).await && calls(&ann).await);
    link(&eve, "pinned__find").await;
}
