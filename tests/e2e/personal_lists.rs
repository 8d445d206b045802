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
    let roles =
        "roles: [{name: r, members: [service:ann, service:bob, service:eve], rules: [{allow: ['*/*']}]}]";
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

    // Accepting one user's version of a tool leaves the other's accepted.
    let calls = async |who: &Agent| who.call("pinned__find", "{}").await.kind() == "ok";
    connect(&ann, "ann", "pinned").await;
    eventually("the first list is pinned", async || calls(&ann).await).await;
    connect(&bob, "bob", "pinned").await;
    eventually("the second is withheld", async || !bob.list().await.text.contains("pinned__")).await;
    gateway.accept("pinned").await;
    assert!(calls(&bob).await && calls(&ann).await);
    link(&eve, "pinned__find").await;
}
