//! Signing in with clients and providers as they really are.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};

use crate::providers::recipe;
use crate::support::*;

#[tokio::test]
async fn windows_that_share_a_refresh_token_each_go_on() {
    let company = Company::start("").await;
    let (gateway, replica) = (&company.gateway, company.gateway.setup.start().await);
    let (here, there, shared) = (&company.app, company.app.at(&replica), company.sign_in().await);
    let mut first = here.refresh(&shared).await.expect(200);
    first = here.refresh(&first).await.expect(200);
    let mut second = there.refresh(&shared).await.expect(200);
    for _ in 0..2 {
        (first, second) = (there.refresh(&first).await.expect(200), here.refresh(&second).await.expect(200));
        for tokens in [&first, &second] {
            assert_eq!(gateway.holder(tokens).call("git__log", "{}").await.kind(), "ok");
        }
    }
    let records = gateway.items("audit?action=grant.share").await;
    assert_eq!((records.len(), &records[0]["principal"]), (1, &json!("user:corp/u1")));

    here.post("revoke", &[("token", first.field("refresh_token"))]).await.expect(200);
    there.refresh(&second).await.refused("invalid_grant", "revoked");
}

#[tokio::test]
async fn a_token_outlasts_the_providers_and_ends_soon_after_the_sign_in_there() {
    let Company { gateway, app, provider, .. } = Company::start("").await;
    let replica = gateway.setup.start().await;
    provider.state().response = json!({"expires_in": 1});
    let tokens = app.sign_in(&gateway, &[]).await;
    assert!(tokens.json["expires_in"].as_u64().unwrap() >= 899);
    let agents = [gateway.holder(&tokens), replica.holder(&tokens)];
    // The provider's refresh tokens are good once, so two replicas that both asked would end the grant.
    eventually("the provider is asked again", async || {
        for reply in futures_util::future::join_all((0..6).map(|turn| agents[turn % 2].list())).await {
            reply.expect(200);
        }
        provider.grants("refresh_token").len() >= 2
    })
    .await;

    provider.state().is_down = true;
    eventually("the provider is missed", async || agents[0].list().await.status == 503).await;
    provider.state().is_down = false;
    provider.state().people.insert("u1".into(), json!({"groups": ["sales"]}));
    eventually("the group is lost", async || agents[1].list().await.json["result"]["tools"] == json!([]))
        .await;
    let tokens = app.refresh(&tokens).await.expect(200);

    provider.state().people.remove("u1");
    for agent in &agents {
        eventually("access ends", async || agent.list().await.status == 401).await;
    }
    app.refresh(&tokens).await.refused("invalid_grant", "revoked");
}

#[tokio::test]
async fn on_behalf_of_gets_a_current_token_from_a_provider_that_needs_scope_in_a_refresh() {
    let provider = MockProvider::start("/tenant/v2.0").await;
    provider.demand_scope_in_refreshes("api://gateway/use");
    provider.state().response = json!({"expires_in": 1});
    let backend = MockMcp::guarded(Speaks::Stateless, &provider).await;
    let Company { gateway, app, .. } =
        Company::with(provider.clone(), "scopes: [profile, offline_access, 'api://gateway/use']", "").await;
    let exchange = json!({"issuer": "corp", "scopes": ["api://mail/.default"], "client_id": "gateway", "client_secret": MockProvider::SECRET});
    gateway
        .put("servers/mail", json!({"mcp": {"url": backend.url}, "credential": {"on_behalf_of": exchange}}))
        .await
        .expect(201);
    gateway.settle().await;
    let agent = gateway.holder(&app.refresh(&app.sign_in(&gateway, &[]).await).await.expect(200));
    assert_eq!(
        provider.grants("refresh_token")[0]["scope"],
        "openid profile offline_access api://gateway/use"
    );
    eventually("a newer token is exchanged", async || {
        assert_eq!(agent.call("mail__whoami", "{}").await.kind(), "ok");
        let exchanges = provider.grants("jwt-bearer");
        exchanges.iter().any(|exchange| exchange["assertion"] != exchanges[0]["assertion"])
    })
    .await;
}

#[tokio::test]
async fn only_a_refusal_that_a_new_sign_in_can_mend_ends_a_grant() {
    let company = Company::start("").await;
    for (status, body, ends) in [
        (
            400,
            json!({"error": "invalid_request", "error_description": "AADSTS9002313: Invalid request."}),
            true,
        ),
        (400, json!({"error": "invalid_scope"}), true),
        (400, json!({"error": "not_allowed", "error_description": "Offline tokens not allowed"}), true),
        (
            401,
            json!({"error": "invalid_client", "error_description": "AADSTS7000222: the keys are expired"}),
            false,
        ),
        (
            401,
            json!({"error": "unauthorized_client", "error_description": "Invalid client or Invalid client credentials"}),
            false,
        ),
        (401, json!({"error": "access_denied", "error_description": "Unauthorized"}), false),
        (400, json!({"error": "temporarily_unavailable"}), false),
        (403, json!("a firewall's page"), false),
    ] {
        let tokens = company.sign_in().await;
        company.provider.refuse_refreshes(status, body.clone());
        let reply = company.app.refresh(&tokens).await;
        assert_eq!(
            reply.json["error"],
            if ends { "invalid_grant" } else { "temporarily_unavailable" },
            "{body}"
        );
        company.provider.behave(|_, _| None);
        assert_eq!(company.app.refresh(&tokens).await.status, if ends { 400 } else { 200 }, "{body}");
    }
}

#[tokio::test]
async fn a_user_who_may_not_have_offline_access_signs_in_without_it() {
    let company = Company::start("").await;
    company.provider.refuse_offline_tokens();
    company.app.refresh(&company.sign_in().await).await.expect(200);
    let asked: Vec<_> =
        company.provider.received("authorize").iter().map(|fields| fields["scope"].clone()).collect();
    assert_eq!(asked, ["openid profile email offline_access", "openid profile email"]);
    assert_eq!(company.provider.grants("refresh_token")[0]["scope"], "openid profile email");

    // The client lacks the scope, which is said before the user logs in.
    company.provider.behave(|asked, _| {
        let back =
            format!("{}?error=invalid_scope&state={}", asked.field("redirect_uri"), asked.field("state"));
        asked.field("scope").contains("offline_access").then(|| Redirect::to(&back).into_response())
    });
    company.sign_in().await;
    company.provider.behave(|_, _| None);
    company.provider.state().error = Some("invalid_scope");
    company.consent(&[]).await.shows(403, "invalid_scope");
    assert_eq!(company.provider.received("authorize").len(), 6);
}

#[tokio::test]
async fn google_is_asked_for_a_refresh_token_and_only_the_companys_domain_gets_in() {
    let provider = MockProvider::start("").await;
    provider.state().metadata = json!({"scopes_supported": ["openid", "email", "profile"], "authorization_endpoint": provider.endpoint("o/oauth2/v2/authorize")});
    provider.state().people.insert("u1".into(), json!({"hd": "example.com", "email": "u1@example.com"}));
    let gateway = Gateway::start(
        &json!({"public_url": PUBLIC_URL, "issuers": [recipe("google", &provider)]}).to_string(),
    )
    .await;
    let (app, browser) = (App::register(&gateway).await, Browser::new(&gateway));
    let back = app.ask(&browser, &[], ("issuer", "google")).await;
    let asked = &provider.received("authorize")[0];
    let expected = ["openid profile email", "offline", "consent"];
    assert_eq!(["scope", "access_type", "prompt"].map(|name| &*asked[name]), expected);
    let tokens = app.refresh(&app.redeem(&back.sent()["code"], &[]).await).await.expect(200);
    gateway.holder(&tokens).list().await.expect(200);

    provider.state().user = "u2".into();
    app.ask(&browser, &[], ("issuer", "google")).await.shows(403, "/hd");
}

#[tokio::test]
async fn entras_address_for_several_tenants_takes_the_listed_ones() {
    let provider = MockProvider::start("/organizations/v2.0").await;
    let of = |tenant: &str| provider.url.replace("organizations", tenant);
    provider.state().metadata = json!({"issuer": of("{tenantid}")});
    let mut issuer = recipe("partners", &provider);
    issuer["login"]["graph_url"] = provider.endpoint("v1.0").into();
    let gateway = Gateway::start(&json!({"public_url": PUBLIC_URL, "issuers": [issuer]}).to_string()).await;
    for (named, tenant, status) in [
        ("TENANT-A", json!("TENANT-A"), 200),
        ("TENANT-B", json!("TENANT-B"), 200),
        ("other", json!("other"), 401),
        ("other", json!("TENANT-A"), 401),
        ("organizations", json!("TENANT-A"), 401),
        ("{tenantid}", Value::Null, 401),
    ] {
        let claims = json!({"iss": of(named), "tid": tenant, "oid": "u1", "aud": "CLIENT-ID", "scp": "use"});
        assert_eq!(
            gateway.bearer(&provider.jwt("JWT", claims)).list().await.status,
            status,
            "{named} {tenant}"
        );
    }

    provider.behave(|asked, _| {
        let is_misplaced =
            asked.field("grant_type") == "client_credentials" && !asked.path.starts_with("/TENANT-B/");
        is_misplaced.then(|| MockProvider::refusal("invalid_request", "AADSTS50059: no tenant"))
    });
    let (app, browser) = (App::register(&gateway).await, Browser::new(&gateway));
    let person = |tenant| json!({"iss": of(tenant), "tid": tenant, "oid": "7d1c8a56-0000-4000-8000-000000000001", "hasgroups": true});
    provider.state().people.insert("u1".into(), person("TENANT-B"));
    let back = app.ask(&browser, &[], ("issuer", "partners")).await;
    app.refresh(&app.redeem(&back.sent()["code"], &[]).await).await.expect(200);
    provider.state().people.insert("u1".into(), person("other"));
    app.ask(&browser, &[], ("issuer", "partners")).await.shows(403, "/tid");

    let open = json!({"issuers": [{"name": "any", "url": provider.url, "required_claims": {"/email": ["a@example.com"]}}]});
    assert_contains(Setup::new(&open.to_string()).await.run(&["check"]).await.failure(), "/tid");
}

#[tokio::test]
async fn a_client_whose_document_is_out_of_reach_signs_in_unverified() {
    let Company { gateway, provider, .. } = Company::start("").await;
    let (_socket, port) = closed_port();
    let app = App::known(&gateway, &format!("https://localhost:{port}/oauth/client.json"));
    let browser = Browser::new(&gateway);
    browser.open(&app.authorize_url(&[])).await.shows(200, "its identity is not verified");
    let (tokens, replica) = (app.sign_in(&gateway, &[]).await, gateway.setup.start().await);
    let tokens = app.at(&replica).refresh(&tokens).await.expect(200);
    assert_eq!(gateway.holder(&tokens).call("git__log", "{}").await.kind(), "ok");
    let elsewhere = app.authorize_url(&[("redirect_uri", "https://elsewhere.test/callback")]);
    browser.open(&elsewhere).await.shows(400, "not one that the client registered");

    // Here nobody may register, so nobody gets in unverified.
    gateway.setup.write("toolgate.yaml", sign_in_at(&provider, "") + "oauth: {dynamic_registration: false}");
    Browser::new(&gateway.setup.start().await)
        .open(&app.authorize_url(&[]))
        .await
        .shows(503, "log has the cause");
}

#[tokio::test]
async fn a_check_for_bots_keeps_no_client_out_and_lets_nobody_pass_for_one_with_keys() {
    let (authority, is_blocked) = (Authority::new(), Arc::new(Mutex::new(false)));
    let blocks = is_blocked.clone();
    let describe = async move |headers: HeaderMap| {
        let site = format!("https://{}", headers["host"].to_str().unwrap());
        let document = json!({"client_id": format!("{site}/keys.json"), "redirect_uris": [REDIRECT_URI], "token_endpoint_auth_method": "private_key_jwt", "jwks_uri": site});
        if *blocks.lock().unwrap() {
            Err((StatusCode::FORBIDDEN, "<html>"))
        } else {
            Ok(axum::Json(document))
        }
    };
    let (site, provider) =
        (authority.serve(axum::Router::new().fallback(describe), false), MockProvider::start("").await);
    let setup = Setup::new(&(sign_in_at(&provider, "") + "oauth: {metadata_hosts: [127.0.0.1]}")).await;
    setup.write("ca.pem", authority.pem());
    let setup = setup.env("TOOLGATE_EGRESS_CA_BUNDLE", "ca.pem");
    let gateway = setup.start().await;
    let confidential = App::known(&gateway, &format!("{site}/keys.json"));
    Browser::new(&gateway).open(&confidential.authorize_url(&[])).await.shows(200, "Described by");

    *is_blocked.lock().unwrap() = true;
    let replica = setup.start().await;
    App::known(&replica, &format!("{site}/public.json")).sign_in(&replica, &[]).await;
    Browser::new(&replica).open(&confidential.authorize_url(&[])).await.shows(503, "log has the cause");
}

#[tokio::test]
async fn an_unverified_id_meets_no_allow_and_escapes_no_deny_or_lock() {
    let (provider, (_socket, port)) = (MockProvider::start("").await, closed_port());
    let backend = MockMcp::start(Speaks::Stateless, &["open", "exact", "partly", "denied", "barred"]).await;
    let id = format!("https://localhost:{port}/client.json");
    let rules = json!([
        {"allow": ["s/open", "s/denied", "s/barred"]},
        {"allow": ["s/exact"], "when": format!("caller.client == '{id}'")},
        {"allow": ["s/partly"], "when": "caller.client.endsWith('/client.json')"},
        {"deny": ["s/denied"], "when": format!("caller.client == '{id}'")},
        {"deny": ["s/barred"], "when": format!("caller.client != '{id}'")},
    ]);
    let roles = format!("roles: [{{name: eng, members: [group:corp/eng], rules: {rules}}}]");
    let gateway = Gateway::start(&(sign_in_at(&provider, "") + &backend.config("s") + &roles)).await;
    let (app, marked) = (App::known(&gateway, &id), format!("unverified:{id}"));
    let first = app.sign_in(&gateway, &[]).await;
    assert_eq!(gateway.holder(&first).tool_names().await, ["s__open"]);
    let agent = gateway.holder(&app.refresh(&first).await.expect(200));
    assert_eq!(agent.call("s__exact", "{}").await.kind(), "unknown_tool");
    assert_eq!(gateway.calls().await[0]["client"], marked);
    assert_eq!(gateway.items("grants").await[0]["client_id"], marked);
    gateway.post("locks", json!({"kind": "client", "target": id})).await.expect(201);
    agent.call("s__open", "{}").await.expect(403);
}

#[tokio::test]
async fn neither_load_nor_a_flawed_document_lets_a_client_go_unread() {
    let (authority, waiting) = (Authority::new(), Arc::new(Mutex::new(0)));
    let (count, release) = (waiting.clone(), Arc::new(tokio::sync::Semaphore::new(0)));
    let gate = release.clone();
    let describe = async move |uri: axum::http::Uri, headers: HeaderMap| {
        let id = format!("https://{}{}", headers["host"].to_str().unwrap(), uri.path());
        let padded = |size| {
            json!({"client_id": id, "redirect_uris": [REDIRECT_URI], "pad": "x".repeat(size)}).to_string()
        };
        match uri.path() {
            "/large" => padded(17_000),
            "/huge" => padded(2_000_000),
            "/broken" => "{\"client_id\":".into(),
            "/filtered" => "<p>".repeat(20_000),
            "/healthy" => padded(0),
            _ => {
                *count.lock().unwrap() += 1;
                gate.acquire().await.unwrap().forget();
                padded(0)
            }
        }
    };
    let (site, provider) =
        (authority.serve(axum::Router::new().fallback(describe), false), MockProvider::start("").await);
    let setup = Setup::new(&(sign_in_at(&provider, "") + "oauth: {metadata_hosts: [127.0.0.1]}")).await;
    setup.write("ca.pem", authority.pem());
    let gateway = setup.env("TOOLGATE_EGRESS_CA_BUNDLE", "ca.pem").start().await;
    let app = |path: &str| App::known(&gateway, &format!("{site}/{path}"));
    let open = async |path: &str| Browser::new(&gateway).open(&app(path).authorize_url(&[])).await;
    open("large").await.shows(400, "larger than the limit");
    open("huge").await.shows(400, "larger than the limit");
    open("broken").await.shows(400, "not valid JSON");
    open("filtered").await.shows(200, "its identity is not verified");

    let asking = |number| app(&format!("slow{number}")).request("revoke", &[("token", "x")]).send();
    let slow = Vec::from_iter((0..24).map(asking).map(tokio::spawn));
    eventually("the address has its share of fetches", async || *waiting.lock().unwrap() == 24).await;
    open("healthy").await.shows(503, "may be fetched at once");
    release.add_permits(24);
    for request in slow {
        request.await.unwrap().unwrap();
    }
    open("healthy").await.shows(200, "Described by");
}
