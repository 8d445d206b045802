//! Tokens that the gateway gets or makes for backends, without asking the user.

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use reqwest::Method;

use crate::support::*;

async fn add(gateway: &Gateway, backend: &MockMcp, credential: Value) {
    assert!(
        gateway.put("servers/s", json!({"mcp": {"url": backend.url}, "credential": credential})).await.status
            < 300
    );
    gateway.settle().await;
}

#[tokio::test]
async fn one_service_token_serves_all_and_is_replaced_when_turned_down() {
    for speaks in Speaks::ALL {
        let guard = MockProvider::start("").await;
        let (backend, gateway) = (MockMcp::guarded(speaks, &guard).await, Gateway::start(ALLOW_ALL).await);
        let client = json!({"issuer_url": guard.url, "client_id": "gateway", "client_secret": MockProvider::SECRET, "scopes": ["a", "b"], "send_resource": true});
        add(&gateway, &backend, json!({"client_credentials": client})).await;
        let agent = gateway.agent().await;
        for reply in futures_util::future::join_all(
            (0..5).map(|_| agent.call("s__whoami", json!({"show_request": true}))),
        )
        .await
        {
            assert_contains(reply.said(), "Bearer [redacted]");
        }
        let asked = guard.grants("client_credentials");
        assert_eq!(
            (asked.len(), &*asked[0]["scope"], &asked[0]["resource"]),
            (1, "a b", &backend.url),
            "{speaks:?}"
        );

        guard.state().access_tokens.clear();
        assert_eq!(agent.call("s__whoami", "{}").await.kind(), "ok", "{speaks:?}");
        assert_eq!([backend.calls().len(), guard.grants("client_credentials").len()], [6, 2]);

        guard.state().access_tokens.clear();
        guard.state().is_down = true;
        let failure = agent.call("s__whoami", "{}").await;
        assert_eq!(failure.kind(), "unavailable");
        assert_contains(failure.said(), "did not run");
    }
}

#[tokio::test]
async fn a_rest_api_gets_a_token_and_a_wrong_secret_is_diagnosed() {
    let (guard, api) = (
        MockProvider::start("").await,
        MockRest::start(json!({"/me": {"get": {"operationId": "me"}}}), json!({})).await,
    );
    let gateway = Gateway::start(ALLOW_ALL).await;
    let server = |secret: Value| {
        let client = json!({"token_url": guard.endpoint("token"), "client_id": "gateway", "client_secret": secret, "client_auth": "post"});
        json!({"rest": {"document": api.document(), "base_url": api.url}, "credential": {"client_credentials": client}})
    };
    gateway.put("servers/api", server(json!("a wrong secret"))).await.expect(201);
    let agent = gateway.agent().await;
    assert_eq!(agent.call("api__me", "{}").await.kind(), "backend_error");
    let probe = gateway.cli(&["probe", "api"]).await;
    assert!(probe.stdout.contains("invalid_client") && !probe.stdout.contains("wrong"), "{probe:?}");

    gateway.put("servers/api", server(json!(MockProvider::SECRET))).await.expect(200);
    gateway.put("servers/api", server(json!({"redacted": true}))).await.expect(200);
    assert_eq!(agent.call("api__me", "{}").await.kind(), "ok");
    assert_eq!(guard.bearer_in(&api.last().headers).unwrap(), "the gateway");
    api.answer(401, &[], "");
    assert_contains(agent.call("api__me", "{}").await.said(), "refused the gateway's credential");
    assert_eq!(api.received().len(), 3);

    let mut moved = server(json!({"redacted": true}));
    moved["credential"]["client_credentials"]["token_url"] = json!(api.url);
    assert_contains(gateway.put("servers/api", moved).await.expect(400).text, "send the secret itself");
}

#[tokio::test]
async fn the_callers_token_is_exchanged_at_its_issuer_and_never_reaches_the_backend() {
    for (credential, grant, expected) in [
        (
            json!({"token_exchange": {"issuer": "corp", "audience": "notes"}}),
            "token-exchange",
            ("audience", "notes"),
        ),
        (
            json!({"on_behalf_of": {"issuer": "corp", "scopes": ["api://notes/.default"]}}),
            "jwt-bearer",
            ("requested_token_use", "on_behalf_of"),
        ),
    ] {
        let company = Company::start("").await;
        let (gateway, provider) = (&company.gateway, &company.provider);
        let backend = MockMcp::guarded(Speaks::Sessions, provider).await;
        let server = json!({"name": "s", "mcp": {"url": backend.url}, "credential": credential});
        assert_contains(
            gateway.put("servers/s", server.clone()).await.expect(400).text,
            "only the operator's file",
        );
        let file = std::fs::read_to_string(gateway.setup.path("toolgate.yaml")).unwrap();
        gateway.reload(&file.replace("servers: [", &format!("servers: [{server}, "))).await;
        gateway.settle().await;
        let signed_in = gateway.holder(&company.sign_in().await);
        let direct = gateway.bearer(&provider.jwt("JWT", json!({"sub": "u2", "groups": ["eng"]})));
        for (agent, user) in [(&signed_in, "u1"), (&direct, "u2"), (&signed_in, "u1")] {
            assert_eq!(agent.call("s__whoami", "{}").await.kind(), "ok");
            assert_eq!(backend.last_caller(), user);
        }
        let (exchanges, seen) = (provider.grants(grant), format!("{:?}", backend.state().received));
        assert_eq!((exchanges.len(), &*exchanges[0][expected.0]), (2, expected.1));
        for exchange in exchanges {
            assert!(!seen.contains(exchange.get("subject_token").or(exchange.get("assertion")).unwrap()));
        }
        assert_ne!(backend.calls()[0].session(), backend.calls()[1].session());

        let refusal = gateway.agent().await.call("s__whoami", "{}").await;
        assert_eq!(refusal.kind(), "denied");
        assert_contains(refusal.said(), "signed in at issuer `corp`");
        let echoed = gateway.bearer(&provider.jwt("JWT", json!({"sub": "u3", "groups": ["eng"]})));
        provider.state().response = json!({"access_token": echoed.token});
        assert_eq!(echoed.call("s__whoami", "{}").await.kind(), "backend_error");
        assert_eq!(backend.calls().len(), 3);
    }
}

#[tokio::test]
async fn an_assertion_names_the_caller_to_that_backend_alone() {
    let company = Company::start("").await;
    let (gateway, backend) = (&company.gateway, MockMcp::start(Speaks::Stateless, &["whoami"]).await);
    add(gateway, &backend, json!({"assertion": {"header": "X-Who"}})).await;
    let reply =
        gateway.holder(&company.sign_in().await).call("s__whoami", json!({"show_request": true})).await;
    let assertion = backend.calls()[0].headers["x-who"].to_str().unwrap().to_owned();
    assert!(!reply.text.contains(&assertion));

    let keys: JwkSet =
        serde_json::from_value(Reply::to(gateway.request(Method::GET, "/oauth/jwks")).await.json).unwrap();
    let header = jsonwebtoken::decode_header(&assertion).unwrap();
    let mut validation = Validation::new(Algorithm::ES256);
    validation.set_audience(&[&backend.url]);
    validation.set_issuer(&[PUBLIC_URL]);
    let key = DecodingKey::from_jwk(keys.find(&header.kid.unwrap()).unwrap()).unwrap();
    let claims = jsonwebtoken::decode::<Value>(&assertion, &key, &validation).unwrap().claims;
    let expected = json!({"sub": "user:corp/u1", "email": "u1@example.com", "groups": ["group:corp/eng"], "client_id": company.app.id, "server": "s"});
    assert_includes(&claims, expected);
    assert!(claims["exp"].as_i64().unwrap() <= now() + 120);
    assert_eq!(header.typ.unwrap(), "toolgate-assertion+jwt");
    assert_eq!(
        claims_of(backend.received("tools/list")[0].headers["x-who"].to_str().unwrap())["sub"],
        "toolgate"
    );
    assert_contains(gateway.bearer(&assertion).list().await.expect(401).text, "`typ`");

    gateway.agent().await.call("s__whoami", "{}").await;
    assert_eq!(claims_of(backend.calls()[1].headers["x-who"].to_str().unwrap())["sub"], "service:agent");
}

#[tokio::test]
async fn a_credential_that_could_go_astray_is_refused() {
    let (gateway, backend) = (Gateway::start("").await, MockMcp::start(Speaks::Stateless, &[]).await);
    for (more, problem) in [
        (json!({"credential": {"token_exchange": {"issuer": "nobody"}}}), "not one of `issuers`"),
        (
            json!({"credential": {"token_exchange": {"issuer": "corp", "token_url": backend.url}}}),
            "unknown field",
        ),
        (
            json!({"credential": {"user_oauth": {"client_id": "a", "client_secret": "b"}}}),
            "who gets `client_secret`",
        ),
        (
            json!({"credential": {"user_oauth": {"parameters": {"redirect_uri": "x"}}}}),
            "the gateway's to set",
        ),
        (json!({"credential": {"user_oauth": null}, "shareable": true}), "share a session"),
        (
            json!({"credential": {"client_credentials": {"client_id": "a", "client_secret": {"env": "HOME"}, "token_url": backend.url}}}),
            "only in a file",
        ),
        (json!({"client_certificate": {"cert": {"file": "/etc/hostname"}, "key": "k"}}), "only in a file"),
        (json!({"client_certificate": {"cert": "c", "key": "k"}}), "needs an https URL"),
        (json!({"catalog_credential": {"bearer": "b"}}), "each caller's own"),
    ] {
        let mut server = json!({"mcp": {"url": backend.url}});
        server.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        assert_contains(gateway.put("servers/s", server).await.expect(400).text, problem);
    }
}
