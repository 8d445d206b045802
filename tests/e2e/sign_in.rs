//! The gateway as a client of the company's provider.

use crate::support::*;

#[tokio::test]
async fn the_provider_gets_only_the_parameters_that_the_operator_chose() {
    for (path, login, resource, audience) in [
        ("/oauth2/default", "", None, None),
        (
            "/",
            "send_resource: true, parameters: {audience: 'https://a b'}, client_auth: post",
            Some("https://gw.test/mcp"),
            Some("https://a b"),
        ),
    ] {
        let company = Company::with(MockProvider::start(path).await, login, "").await;
        let tokens = company
            .app
            .sign_in(&company.gateway, &[("resource", "https://gw.test/mcp/servers/git"), ("scope", "x")])
            .await;
        company.app.refresh(&tokens).await.expect(200);
        let requests = [company.provider.received("authorize"), company.provider.received("token")].concat();
        assert_eq!(requests.len(), 3);
        assert_eq!(requests[0]["scope"], "openid profile email offline_access");
        assert_eq!(requests[1].contains_key("client_secret"), !login.is_empty());
        for fields in requests {
            assert_eq!(
                ["resource", "audience"].map(|name| fields.get(name).map(String::as_str)),
                [resource, audience]
            );
        }
    }
}

#[tokio::test]
async fn a_client_assertion_is_read_from_its_file_at_each_use() {
    let provider = MockProvider::start("").await;
    let config = sign_in_at(&provider, "")
        .replace(&format!("client_secret: '{}'", MockProvider::SECRET), "client_assertion_file: token");
    let gateway = Gateway::start(&config).await;
    let app = App::register(&gateway).await;
    gateway.setup.write("token", format!("{}.1\r\n", MockProvider::ASSERTION));
    let tokens = app.sign_in(&gateway, &[]).await;
    gateway.setup.write("token", format!("{}.2", MockProvider::ASSERTION));
    app.refresh(&tokens).await.expect(200);
    let sent: Vec<_> =
        provider.received("token").iter().map(|fields| fields["client_assertion"].clone()).collect();
    assert_eq!(sent, ["marker.client.assertion.1", "marker.client.assertion.2"]);
}

#[tokio::test]
async fn the_providers_error_is_shown_as_text_and_can_be_taken_to_the_client() {
    let company = Company::start("").await;
    company.provider.state().error = Some("invalid_target");
    let page = company.consent(&[]).await;
    page.shows(403, "invalid_target: AADSTS9010010 &#60;b&#62;");
    assert!(page.between("<a href=\"", "\"").starts_with(&format!("{REDIRECT_URI}?error=access_denied")));
    Browser::new(&company.gateway)
        .open("https://gw.test/oauth/callback?error=invalid_target")
        .await
        .shows(400, "invalid_target");
}

#[tokio::test]
async fn a_response_or_an_id_token_from_elsewhere_signs_nobody_in() {
    let company = Company::start("").await;
    for (changes, cause) in [
        (json!({"nonce": "another"}), "another sign-in"),
        (json!({"aud": "another"}), "another client"),
        (json!({"aud": ["gateway", "another"], "azp": "another"}), "another client"),
        (json!({"iss": "https://elsewhere.test"}), "not exactly"),
        (json!({"exp": now() - 120}), "expired"),
        (json!({"sub": "u2"}), "another person"),
    ] {
        company.provider.state().id_token = changes;
        company.consent(&[]).await.shows(403, cause);
    }
    let browser = Browser::new(&company.gateway);
    let consent = browser.open(&company.app.authorize_url(&[])).await;
    let back =
        browser.send(browser.submit(&consent, ("issuer", "corp")).await.header("location"), None).await;
    browser.open(&back.header("location").replace("iss=http", "iss=x")).await.shows(403, "is another server");
    assert!(company.gateway.items("grants").await.is_empty());
}

#[tokio::test]
async fn a_refresh_reads_the_groups_again_and_the_session_goes_on() {
    let Company { gateway, app, provider, .. } = Company::start("").await;
    let tokens = app.sign_in(&gateway, &[]).await;
    let mut agent = gateway.holder(&tokens).speaking(Era::Session).await;
    assert_eq!(agent.tool_names().await, ["git__log"]);

    provider.state().people.insert("u1".into(), json!({"name": "Renamed"}));
    // Not every provider sends a new ID token.
    provider.state().response = json!({"id_token": null});
    let tokens = app.refresh(&tokens).await.expect(200);
    agent.token = tokens.field("access_token").into();
    assert_eq!(agent.call("git__log", "{}").await.kind(), "unknown_tool");
    assert_includes(
        &gateway.calls().await[0],
        json!({"name": "Renamed", "email": "u1@example.com", "groups": []}),
    );

    provider.state().people.remove("u1");
    app.refresh(&tokens).await.refused("invalid_grant", "was refused");
    agent.list().await.expect(401);
}

#[tokio::test]
async fn groups_never_vanish_because_their_source_is_silent() {
    let company = Company::start("").await;
    company.provider.state().id_token = json!({"groups": null});
    let tokens = company.sign_in().await;
    company.provider.state().withholds_user_info = true;
    company.app.refresh(&tokens).await.refused("invalid_grant", "in which groups");
    company.consent(&[]).await.shows(503, "refuses to give the user info");

    company.provider.state().id_token = json!({});
    let tokens = company.sign_in().await;
    company.provider.state().withholds_user_info = false;
    company.provider.state().people.insert("u1".into(), json!({}));
    company.provider.state().response = json!({"id_token": null});
    company.app.refresh(&tokens).await.refused("invalid_grant", "in which groups");
}

#[tokio::test]
async fn without_a_refresh_token_a_sign_in_lasts_as_long_as_the_providers_token() {
    let Company { gateway, app, provider, .. } = Company::start("").await;
    provider.state().response = json!({"refresh_token": null, "expires_in": 300});
    let tokens = app.refresh(&app.sign_in(&gateway, &[]).await).await.expect(200);
    assert!(tokens.json["expires_in"].as_u64().unwrap() <= 300);
    assert!(gateway.log().contains("gave no refresh token"));
    provider.state().access_tokens.clear();
    app.refresh(&tokens).await.refused("invalid_grant", "no longer says");
}

#[tokio::test]
async fn a_provider_that_is_down_costs_nobody_their_grant() {
    let company = Company::start("").await;
    let tokens = company.sign_in().await;
    company.provider.state().is_down = true;
    let refusal = company.app.refresh(&tokens).await.expect(503);
    refusal.refused("temporarily_unavailable", "`corp`");
    assert_eq!(company.gateway.holder(&tokens).call("git__log", "{}").await.kind(), "ok");
    eventually("a new sign-in says so", async || {
        company.consent(&[]).await.reply.text.contains("is not working")
    })
    .await;

    company.provider.state().is_down = false;
    eventually("the same refresh token works", async || company.app.refresh(&tokens).await.status == 200)
        .await;
}

#[tokio::test]
async fn groups_that_overflow_are_looked_up_only_where_the_operator_says() {
    let provider = MockProvider::start("/tenant/v2.0").await;
    let overflow = json!({"oid": "7d1c8a56-0000-4000-8000-000000000001", "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": provider.endpoint("never")}}});
    provider.state().people.insert("u1".into(), overflow.clone());
    Company::with(provider.clone(), "", "").await.consent(&[]).await.shows(403, "too many groups");

    let company =
        Company::with(provider.clone(), &format!("graph_url: '{}'", provider.endpoint("v1.0")), "").await;
    let tokens = company.sign_in().await;
    assert!(tokens.field("access_token").len() < 1000);
    for agent in [company.gateway.holder(&tokens), company.gateway.bearer(&provider.jwt("JWT", overflow))] {
        assert_eq!(agent.call("git__log", "{}").await.kind(), "ok");
    }
    assert_eq!(company.gateway.calls().await[0]["groups"].as_array().unwrap().len(), 301);
    assert!(provider.grants("client_credentials")[0]["scope"].ends_with("/.default"));
    assert_eq!([provider.grants("client_credentials").len(), provider.received("never").len()], [1, 0]);
}

#[tokio::test]
async fn an_opaque_token_is_introspected_once() {
    let provider = MockProvider::start("").await;
    let introspection =
        format!("introspection: {{client_id: gateway, client_secret: '{}'}}", MockProvider::SECRET);
    let gateway = Gateway::start(&format!(
        "issuers: [{{name: corp, url: '{}', audiences: [api], {introspection}}}]",
        provider.url
    ))
    .await;
    let with = |claims: Value| {
        provider.state().people.insert("u1".into(), claims);
        gateway.bearer(&provider.state().access_token("u1"))
    };
    let agent = with(json!({"groups": ["eng"], "client_id": "app"}));
    for _ in 0..2 {
        agent.call("nothing", "{}").await.expect(200);
    }
    assert_includes(
        &gateway.calls().await[0],
        json!({"principal": "user:corp/u1", "groups": ["group:corp/eng"], "client": "app"}),
    );
    gateway.bearer("tg_0123_mistyped").list().await.expect(401);
    assert_eq!(provider.received("introspect").len(), 1);

    assert_contains(gateway.bearer("unknown").list().await.expect(401).text, "not active");
    for (claims, cause) in [
        (json!({"aud": "another"}), "audience"),
        (json!({"exp": now() - 1}), "not active"),
        (json!({"token_type": "refresh_token"}), "not a bearer"),
        (json!({"cnf": {"jkt": "k"}}), "`cnf`"),
    ] {
        assert_contains(with(claims).list().await.expect(401).text, cause);
    }
    provider.state().is_down = true;
    with(json!({})).list().await.expect(503);
}
