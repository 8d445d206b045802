//! Each way to get a token from the gateway.

use reqwest::Method;

use crate::support::*;

const DEVICE_CODE: &str = "urn:ietf:params:oauth:grant-type:device_code";
const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

#[tokio::test]
async fn one_url_and_one_login_lead_to_a_recorded_call_on_any_replica() {
    let Company { gateway, app, provider, backend } = Company::start("").await;
    let replica = gateway.setup.start().await;
    let browser = Browser::new(&gateway);
    let consent = browser.open(&app.authorize_url(&[("scope", "read offline_access")])).await;
    for text in
        ["Test agent", "its name is not verified", REDIRECT_URI, "https://gw.test/mcp", "<code>read</code>"]
    {
        consent.shows(200, text);
    }
    assert_contains(consent.reply.header("set-cookie"), "; Path=/; HttpOnly; SameSite=Lax; Secure");
    assert!(consent.reply.header("set-cookie").starts_with("__Host-"));
    assert_contains(consent.reply.header("content-security-policy"), "frame-ancestors 'none'");
    assert!(provider.received("authorize").is_empty());

    let back = browser.at(&replica).answer(&consent, ("issuer", "corp")).await.sent();
    assert_eq!([&back["state"], &back["iss"]], ["a b&c", PUBLIC_URL]);
    let tokens = app.redeem(&back["code"], &[("redirect_uri", REDIRECT_URI)]).await.expect(200);
    assert_eq!(tokens.header("cache-control"), "no-store");
    assert_includes(&tokens.json, json!({"token_type": "Bearer", "expires_in": 900, "scope": "read"}));
    assert_includes(
        &claims_of(tokens.field("access_token")),
        json!({"iss": PUBLIC_URL, "aud": "https://gw.test/mcp", "sub": "user:corp/u1"}),
    );

    assert_eq!(replica.holder(&tokens).call("git__log", "{}").await.kind(), "ok");
    assert!(!backend.calls()[0].headers.contains_key("authorization"));
    let person = json!({"principal": "user:corp/u1", "name": "User 1", "email": "u1@example.com", "groups": ["group:corp/eng"], "client": app.id});
    assert_includes(&replica.calls().await[0], person.clone());
    let granted = &gateway.items("audit?kind=auth&outcome=ok").await[0];
    assert_includes(granted, person);
    assert_includes(
        granted,
        json!({"action": "grant.create", "door": "oauth", "detail": {"flow": "authorization_code"}}),
    );
}

#[tokio::test]
async fn with_no_provider_an_api_key_signs_in_and_takes_its_grants_along() {
    let gateway = Gateway::start(&format!("public_url: {PUBLIC_URL}")).await;
    let (app, browser) = (App::register(&gateway).await, Browser::new(&gateway));
    let key = gateway.post("keys", json!({"service": "agent"})).await;
    let retry = app.ask(&browser, &[], ("key", "a guess")).await;
    retry.shows(400, "not an API key");
    let back = browser.answer(&retry, ("key", &format!(" {}\n", key.field("key")))).await;
    let tokens = app.refresh(&app.redeem(&back.sent()["code"], &[]).await).await.expect(200);
    assert_eq!(claims_of(tokens.field("access_token"))["sub"], "service:agent");
    gateway.holder(&tokens).list().await.expect(200);

    gateway.delete(&format!("keys/{}", key.field("id"))).await.expect(204);
    assert_contains(gateway.holder(&tokens).list().await.expect(401).text, "was revoked");
    app.refresh(&tokens).await.refused("invalid_grant", "was revoked");
}

#[tokio::test]
async fn a_service_uses_its_key_or_a_registered_secret_as_client_credentials() {
    let company =
        Company::start("oauth: {clients: [{id: nightly, service: agent, secret: 'a long+secret/0123'}]}")
            .await;
    let (gateway, grant) = (&company.gateway, [("grant_type", "client_credentials"), ("client_id", "")]);
    let key = gateway.post("keys", json!({"service": "agent"})).await;
    let ask = async |id: &str, secret: &str| {
        Reply::to(company.app.request("token", &grant).basic_auth(id, Some(secret))).await
    };
    for (id, secret, client) in [
        ("agent", key.field("key"), format!("key:{}", key.field("id"))),
        ("nightly", "a long+secret/0123", "nightly".into()),
        ("nightly", "a+long%2Bsecret%2F0123", "nightly".into()),
    ] {
        let tokens = ask(id, secret).await.expect(200);
        assert!(tokens.json.get("refresh_token").is_none());
        assert_eq!(gateway.holder(&tokens).call("git__log", "{}").await.kind(), "ok");
        assert_includes(
            &gateway.calls().await.pop().unwrap(),
            json!({"principal": "service:agent", "client": client}),
        );
    }
    ask("nightly", "wrong").await.expect(401).refused("invalid_client", "missing or wrong");
    ask("nightly", key.field("key")).await.refused("invalid_client", "name of the key's service");
    company.app.post("token", &grant[..1]).await.refused("unauthorized_client", "no service");
    company.app.post("token", &[("grant_type", "password")]).await.refused("unsupported_grant_type", "");
}

#[tokio::test]
async fn a_device_waits_for_its_user() {
    let Company { gateway, app, .. } = Company::start("").await;
    let poll = async |app: &App, codes: &Reply| {
        app.post("token", &[("grant_type", DEVICE_CODE), ("device_code", codes.field("device_code"))]).await
    };
    let (codes, browser) = (app.post("device_authorization", &[]).await.expect(200), Browser::new(&gateway));
    poll(&app, &codes).await.refused("authorization_pending", "");
    eventually("it is told to slow down", async || poll(&app, &codes).await.json["error"] == "slow_down")
        .await;

    browser.open(codes.field("verification_uri")).await.shows(200, "user_code");
    browser
        .open("https://gw.test/oauth/device?user_code=%22><i>")
        .await
        .shows(400, "value=\"&#34;&#62;&#60;i&#62;\"");
    let typed = codes.field("user_code").to_lowercase().replace('-', "+");
    let consent = browser.open(&format!("{}?user_code={typed}", codes.field("verification_uri"))).await;
    consent.shows(200, codes.field("user_code"));
    browser.answer(&consent, ("issuer", "corp")).await.shows(200, "User 1 (u1@example.com, user:corp/u1)");

    poll(&App::register(&gateway).await, &codes).await.refused("invalid_grant", "another client's");
    let guess = [("grant_type", DEVICE_CODE), ("device_code", &codes.field("user_code").replace('-', ""))];
    app.post("token", &guess).await.refused("invalid_grant", "unknown");
    let tokens = poll(&app, &codes).await.expect(200);
    gateway.holder(&app.refresh(&tokens).await).list().await.expect(200);
    poll(&app, &codes).await.refused("expired_token", "");

    let codes = app.post("device_authorization", &[]).await;
    let consent = browser.open(codes.field("verification_uri_complete")).await;
    browser.answer(&consent, ("refuse", "yes")).await.shows(200, "Nothing was allowed");
    poll(&app, &codes).await.refused("access_denied", "");
}

#[tokio::test]
async fn an_identity_assertion_is_a_grant_for_its_client_and_resource_alone() {
    let Company { gateway, app, provider, .. } = Company::start("").await;
    let sign = |typ: &str, changes: Value| {
        let mut claims = json!({"aud": PUBLIC_URL, "client_id": app.id, "jti": "1", "groups": ["eng"], "scope": "read write", "resource": "https://gw.test/mcp/servers/git"});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        provider.jwt(typ, claims)
    };
    let redeem = async |assertion: &str, more: (&str, &str)| {
        app.post("token", &[("grant_type", JWT_BEARER), ("assertion", assertion), more]).await
    };
    let good = sign("oauth-id-jag+jwt", json!({}));
    let tokens = redeem(&good, ("scope", "read admin")).await.expect(200);
    assert_includes(&tokens.json, json!({"scope": "read", "refresh_token": null}));
    assert_eq!(gateway.holder(&tokens).at("/mcp/servers/git").call("log", "{}").await.kind(), "ok");
    gateway.holder(&tokens).list().await.expect(401);
    gateway.bearer(&sign("oauth-id-jag+jwt", json!({"aud": "api"}))).list().await.expect(401);

    redeem(&good, ("resource", "https://gw.test/mcp")).await.refused("invalid_target", "what was granted");
    for (typ, changes, code, cause) in [
        ("JWT", json!({}), "invalid_grant", "`typ`"),
        ("oauth-id-jag+jwt", json!({"aud": "https://elsewhere.test"}), "invalid_grant", "`aud`"),
        ("oauth-id-jag+jwt", json!({"client_id": "another"}), "invalid_grant", "another client"),
        ("oauth-id-jag+jwt", json!({"exp": now() - 120}), "invalid_grant", "expired"),
        ("oauth-id-jag+jwt", json!({"iss": "https://elsewhere.test"}), "invalid_grant", "not one of"),
        ("oauth-id-jag+jwt", json!({"resource": "https://gw.test/admin"}), "invalid_target", "admin API"),
    ] {
        redeem(&sign(typ, changes), ("scope", "")).await.refused(code, cause);
    }
}

#[tokio::test]
async fn a_token_is_for_one_resource() {
    let Company { gateway, app, .. } = Company::start("").await;
    for (resource, expected) in [
        ("", [200, 200, 200, 401]),
        ("https://gw.test", [200, 200, 200, 401]),
        ("https://GW.test:443/", [200, 200, 200, 401]),
        ("https://gw.test/mcp/servers/git/", [401, 200, 401, 401]),
        ("https://gw.test/admin", [401, 401, 401, 200]),
    ] {
        let agent = gateway.holder(&app.sign_in(&gateway, &[("resource", resource)]).await);
        let statuses = [
            agent.list().await.status,
            agent.at("/mcp/servers/git").list().await.status,
            agent.at("/mcp/servers/wiki").list().await.status,
            Reply::to(gateway.request(Method::GET, "/admin/v1/roles").bearer_auth(&agent.token)).await.status,
        ];
        assert_eq!(statuses, expected, "{resource}");
    }
    let browser = Browser::new(&gateway);
    browser
        .open(&app.authorize_url(&[("resource", "https://gw.test/admin")]))
        .await
        .shows(200, "administer this gateway");
    for foreign in ["https://elsewhere.test/mcp", "https://gw.test.example/mcp", "https://gw.test/other"] {
        assert_eq!(
            browser.open(&app.authorize_url(&[("resource", foreign)])).await.sent()["error"],
            "invalid_target"
        );
    }

    let tokens = app.sign_in(&gateway, &[("resource", "https://gw.test/")]).await;
    let refresh = async |more| {
        app.post(
            "token",
            &[("grant_type", "refresh_token"), ("refresh_token", tokens.field("refresh_token")), more],
        )
        .await
    };
    refresh(("resource", "https://gw.test/admin")).await.refused("invalid_target", "");
    refresh(("scope", "more")).await.refused("invalid_scope", "`more`");
    let narrowed = refresh(("resource", "https://gw.test/mcp/servers/git")).await.expect(200);
    gateway.holder(&narrowed).list().await.expect(401);
    gateway.holder(&app.refresh(&narrowed).await).list().await.expect(200);
}

#[tokio::test]
async fn the_consent_page_says_in_plain_words_which_tools_are_asked_for() {
    let company = Company::start("profiles: [{name: coding, tools: ['git/*']}]\n").await;
    let (app, browser) = (&company.app, Browser::new(&company.gateway));
    for (path, said) in [
        ("profiles/full", "every tool that your roles allow"),
        ("profiles/coding", "only those that your admins have put in the profile coding"),
        ("servers/git", "only those on the server git"),
    ] {
        let resource = format!("{PUBLIC_URL}/mcp/{path}");
        browser.open(&app.authorize_url(&[("resource", &resource)])).await.reads(200, said);
    }
}
