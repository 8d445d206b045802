//! The recipes in docs/reference/providers.md, against tokens in each provider's documented shape.

use crate::support::*;

/// The issuer of this name in the docs, moved to `provider`.
pub fn recipe(name: &str, provider: &MockProvider) -> Value {
    let page = std::fs::read_to_string(repository().join("docs/reference/providers.md")).unwrap();
    let blocks = page
        .split("```yaml\n")
        .skip(1)
        .map(|rest| serde_saphyr::from_str::<Value>(rest.split("```").next().unwrap()).unwrap());
    let mut issuers = blocks.flat_map(|block| block["issuers"].as_array().unwrap().clone());
    let mut issuer = issuers.find(|issuer| issuer["name"] == name).unwrap();
    issuer["url"] = provider.url.trim_end_matches('/').into();
    if let Some(login) = issuer.get_mut("login") {
        (login["client_id"], login["client_secret"], login["graph_url"]) =
            (json!("gateway"), json!(MockProvider::SECRET), Value::Null);
    }
    issuer
}

#[tokio::test]
async fn each_providers_tokens_name_the_right_caller() {
    let workload = "system:serviceaccount:ci:runner";
    // The name, the URL's path, an access token, what spoils it, the subject, and a member that matches.
    let shapes = [
        (
            "entra",
            "/t1/v2.0",
            json!({"aud": "CLIENT-ID", "sub": "per-app", "oid": "u1", "tid": "t1", "azp": "app", "scp": "use", "ver": "2.0", "groups": ["eng"], "preferred_username": "u1@example.com"}),
            json!({"scp": null, "nonce": "n"}),
            "u1",
            "group:entra/eng",
        ),
        (
            "entra-v1",
            "/t1/",
            json!({"aud": "api://CLIENT-ID", "sub": "per-app", "oid": "u1", "appid": "app", "scp": "use", "ver": "1.0", "groups": ["eng"], "upn": "u1@example.com"}),
            json!({"groups": null, "hasgroups": true}),
            "u1",
            "group:entra-v1/eng",
        ),
        (
            "okta",
            "/oauth2/default",
            json!({"aud": "api://default", "sub": "u1@example.com", "uid": "u1", "cid": "app", "scp": ["use"], "groups": ["eng"]}),
            json!({"uid": null}),
            "u1",
            "group:okta/eng",
        ),
        (
            "auth0",
            "/",
            json!({"aud": ["https://tools.example.com/mcp", "userinfo"], "sub": "auth0|u1", "azp": "app", "scope": "openid", "https://example.com/groups": "eng"}),
            json!({"aud": "userinfo"}),
            "auth0|u1",
            "group:auth0/eng",
        ),
        (
            "keycloak",
            "/realms/eng",
            json!({"aud": ["toolgate", "account"], "sub": "u1", "typ": "Bearer", "azp": "app", "realm_access": {"roles": ["eng"]}}),
            json!({"typ": "ID"}),
            "u1",
            "group:keycloak/eng",
        ),
        (
            "cognito",
            "/pool",
            json!({"aud": null, "sub": "u1", "client_id": "AGENT-CLIENT-ID", "token_use": "access", "cognito:groups": ["eng"]}),
            json!({"token_use": "id"}),
            "u1",
            "group:cognito/eng",
        ),
        (
            "cluster",
            "",
            json!({"aud": ["https://gw.test/mcp"], "sub": workload, "kubernetes.io": {"namespace": "agents", "pod": {"name": "p"}}}),
            json!({"aud": ["https://kubernetes.default.svc"]}),
            workload,
            "claim:cluster//kubernetes.io/namespace=agents",
        ),
        (
            "github",
            "",
            json!({"aud": "https://gw.test/mcp", "sub": "repo:o@4242/r@123:ref:refs/heads/main", "repository_id": "123", "repository_owner_id": "4242"}),
            json!({"repository_owner_id": "1"}),
            "repo:o@4242/r@123:ref:refs/heads/main",
            "claim:github/repository_id=123",
        ),
    ];
    let (mut providers, mut issuers) = (Vec::new(), Vec::new());
    for (name, path, ..) in &shapes {
        providers.push(MockProvider::start(path).await);
        issuers.push(recipe(name, providers.last().unwrap()));
    }
    let backend = MockMcp::start(Speaks::Stateless, &["log"]).await;
    let role = json!({"name": "r", "members": shapes.iter().map(|shape| shape.5).collect::<Vec<_>>(), "rules": [{"allow": ["git/log"]}]});
    let config = json!({"public_url": PUBLIC_URL, "issuers": issuers, "roles": [role], "servers": [{"name": "git", "mcp": {"url": backend.url}}]});
    let gateway = Gateway::start(&config.to_string()).await;
    let app = App::register(&gateway).await;

    for (((name, _, mut claims, spoiler, subject, _), provider), issuer) in
        shapes.into_iter().zip(providers).zip(issuers)
    {
        let mut agents = vec![gateway.bearer(&provider.jwt("JWT", claims.clone()))];
        if issuer["login"].is_object() {
            // The ID token says nothing but `sub`, so the rest must come from the access token.
            provider.state().people.insert("u1".into(), json!({"sub": claims["sub"], "token_use": "id"}));
            provider.state().access_claims = Some(claims.clone());
            let back = app.ask(&Browser::new(&gateway), &[], ("issuer", name)).await;
            agents.push(gateway.holder(&app.refresh(&app.redeem(&back.sent()["code"], &[]).await).await));
        }
        for agent in agents {
            assert_eq!(agent.call("git__log", "{}").await.kind(), "ok", "{name}");
            let email = name.starts_with("entra").then_some("u1@example.com");
            assert_includes(
                &gateway.calls().await.pop().unwrap(),
                json!({"principal": format!("user:{name}/{subject}"), "email": email}),
            );
        }
        claims.as_object_mut().unwrap().extend(spoiler.as_object().unwrap().clone());
        gateway.bearer(&provider.jwt("JWT", claims)).list().await.expect(401);
    }
    let clients: Vec<_> = gateway
        .calls()
        .await
        .iter()
        .filter_map(|record| record["client"].as_str().filter(|id| *id != app.id).map(str::to_owned))
        .collect();
    assert_eq!(clients, ["app", "app", "app", "app", "app", "AGENT-CLIENT-ID"]);
}
