//! How clients become known, and where their codes may go.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Uri};
use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn clients_find_whole_metadata_whatever_the_provider_lacks() {
    let provider = MockProvider::start("").await;
    provider.state().metadata =
        json!({"registration_endpoint": null, "code_challenge_methods_supported": null});
    let company = Company::with(provider, "", "").await;
    let get = async |path: &str| {
        Reply::to(company.gateway.request(Method::GET, &format!("/.well-known/{path}")))
            .await
            .expect(200)
            .json
    };
    let challenge = Reply::to(company.gateway.request(Method::POST, "/mcp")).await;
    assert_contains(
        challenge.header("www-authenticate"),
        "https://gw.test/.well-known/oauth-protected-resource/mcp",
    );
    for path in ["oauth-protected-resource", "oauth-protected-resource/mcp"] {
        assert_includes(
            &get(path).await,
            json!({"resource": "https://gw.test/mcp", "authorization_servers": [PUBLIC_URL]}),
        );
    }
    let expected = json!({
        "issuer": PUBLIC_URL,
        "registration_endpoint": "https://gw.test/oauth/register",
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": true,
        "authorization_grant_profiles_supported": ["urn:ietf:params:oauth:grant-profile:id-jag"],
    });
    assert_includes(&get("oauth-authorization-server").await, expected);
    company.sign_in().await;
}

#[tokio::test]
async fn a_redirect_matches_exactly_but_for_a_loopback_port() {
    let Company { gateway, .. } = Company::start("").await;
    let uris = [
        "http://localhost/callback",
        "http://[::1]:1/cb",
        "cursor://editor/oauth",
        "https://app.example/cb?tenant=1",
    ];
    let registered =
        App::registration(&gateway, json!({"client_name": "<b>Bold\u{202e}", "redirect_uris": uris}))
            .await
            .expect(201);
    let (app, browser) = (App::known(&gateway, registered.field("client_id")), Browser::new(&gateway));
    for uri in [REDIRECT_URI, "http://[::1]:2/cb", uris[2], uris[3]] {
        let back = app.ask(&browser, &[("redirect_uri", uri)], ("issuer", "corp")).await;
        assert!(back.reply.header("location").starts_with(uri), "{back:?}");
        app.redeem(&back.sent()["code"], &[("redirect_uri", uri)]).await.expect(200);
    }
    for uri in [
        "http://127.0.0.1/callback",
        "http://localhost/callback/",
        "cursor://editor/oauth/x",
        "https://app.example:8443/cb?tenant=1",
        "https://app.example/cb",
    ] {
        browser
            .open(&app.authorize_url(&[("redirect_uri", uri)]))
            .await
            .shows(400, "not one that the client registered");
    }
    browser.open(&app.authorize_url(&[])).await.shows(200, "<bdi>&#60;b&#62;Bold</bdi>");
    // A site that anyone can register is not redirected to unasked, and gets no admin's token.
    let to_site = app.authorize_url(&[("redirect_uri", uris[3]), ("resource", "https://gw.test/admin")]);
    browser.open(&to_site).await.shows(400, "error=invalid_target");
    browser.open(&App::known(&gateway, "nobody").authorize_url(&[])).await.shows(400, "add it again");

    for uri in [
        "javascript:alert(1)",
        "http://app.example/cb",
        "https://app.example/#x",
        "https://a@app.example/",
        "/cb",
        "https://app.example/\n",
    ] {
        App::registration(&gateway, json!({"redirect_uris": [uri]}))
            .await
            .refused("invalid_redirect_uri", "not a usable");
    }
    App::registration(&gateway, json!({})).await.refused("invalid_redirect_uri", "at least one");
    App::registration(&gateway, json!({"redirect_uris": vec![uris[0]; 21]}))
        .await
        .refused("invalid_redirect_uri", "limit is 20");
    App::registration(&gateway, json!({"client_name": "x".repeat(100_000)}))
        .await
        .refused("invalid_request", "limit of 65536");
}

#[tokio::test]
async fn a_registered_secret_must_be_shown_and_unused_registrations_make_way() {
    let company = Company::start("").await;
    let (gateway, used) = (&company.gateway, company.sign_in().await);
    let metadata =
        json!({"redirect_uris": [REDIRECT_URI], "token_endpoint_auth_method": "client_secret_post"});
    let registered = App::registration(gateway, metadata).await.expect(201);
    let app = App::known(gateway, registered.field("client_id"));
    let code = &app.ask(&Browser::new(gateway), &[], ("issuer", "corp")).await.sent()["code"];
    app.redeem(code, &[]).await.refused("invalid_client", "secret");
    app.redeem(code, &[("client_secret", registered.field("client_secret"))]).await.expect(200);

    let unused = App::register(gateway).await;
    let flood = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
                 INSERT INTO oauth_records SELECT 'flood' || n, 'client', r.sealed, 0, r.expires_at, r.owner
                 FROM numbers, (SELECT * FROM oauth_records WHERE kind = 'kept' LIMIT 1) r";
    gateway.setup.database.execute(flood).await;
    App::register(gateway).await;
    assert!(
        gateway.setup.database.count("SELECT count(*) FROM oauth_records WHERE kind = 'client'").await
            <= 10_000
    );
    unused.post("device_authorization", &[]).await.refused("invalid_client", "expired");
    company.app.refresh(&used).await.expect(200);
}

#[tokio::test]
async fn a_client_can_be_a_document_at_a_host_that_the_operator_lists() {
    let (authority, fetched) = (Authority::new(), Arc::new(Mutex::new(Vec::new())));
    let log = fetched.clone();
    let describe = async move |uri: Uri, headers: HeaderMap| {
        log.lock().unwrap().push(uri.path().to_owned());
        let id = format!("https://{}/client.json", headers["host"].to_str().unwrap());
        axum::Json(
            json!({"client_id": id, "client_name": "Documented", "redirect_uris": ["bad uri", "http://localhost/callback"]}),
        )
    };
    let site = authority.serve(axum::Router::new().fallback(describe), false);
    let company = Company::start("").await;
    company.gateway.setup.write("ca.pem", authority.pem());
    let setup = company.gateway.setup.clone().env("TOOLGATE_EGRESS_CA_BUNDLE", "ca.pem");

    let guarded = setup.start().await;
    let app = App::known(&guarded, &format!("{site}/client.json"));
    let refusal = Browser::new(&guarded).open(&app.authorize_url(&[])).await;
    refusal.shows(503, "log has the cause");
    assert!(!refusal.reply.text.contains("public address") && guarded.log().contains("not a public address"));
    assert!(fetched.lock().unwrap().is_empty());

    setup.write("toolgate.yaml", sign_in_at(&company.provider, "") + "oauth: {metadata_hosts: [127.0.0.1]}");
    let gateway = setup.start().await;
    let (app, browser) = (app.at(&gateway), Browser::new(&gateway));
    browser.open(&app.authorize_url(&[])).await.shows(200, &format!("Described by <strong>{}", &site[8..]));
    app.refresh(&app.sign_in(&gateway, &[]).await).await.expect(200);
    app.post("device_authorization", &[]).await.refused("unauthorized_client", "device flow");
    assert_eq!(*fetched.lock().unwrap(), ["/client.json"]);
    for (id, problem) in [
        (format!("{site}/other.json"), "than its own URL"),
        (format!("{site}/a/../client.json"), "normal form"),
        (format!("{site}/"), "with a path"),
        (format!("{}/client.json", site.replace("https", "http")), "https URLs"),
        (format!("{}/client.json", site.replace("127.0.0.1", "localhost")), "oauth.metadata_hosts"),
    ] {
        browser.open(&App::known(&gateway, &id).authorize_url(&[])).await.shows(400, problem);
    }
}

#[tokio::test]
async fn a_client_can_prove_itself_with_a_signed_assertion_once() {
    let signer = Issuer::start("").await;
    let company = Company::start(&format!(
        "oauth: {{clients: [{{id: job, service: agent, jwks_url: '{}/keys'}}]}}",
        signer.url
    ))
    .await;
    let sign = |signer: &Issuer, audience: &str, id: &str| {
        signer.token(json!({"iss": "job", "sub": "job", "aud": audience, "jti": id}))
    };
    let ask = async |assertion: &str| {
        let kind = ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
        company
            .app
            .post(
                "token",
                &[
                    ("grant_type", "client_credentials"),
                    ("client_id", ""),
                    kind,
                    ("client_assertion", assertion),
                ],
            )
            .await
    };
    let good = sign(&signer, PUBLIC_URL, "1");
    assert_eq!(company.gateway.holder(&ask(&good).await).call("git__log", "{}").await.kind(), "ok");
    ask(&good).await.refused("invalid_client", "used before");
    ask(&sign(&signer, "https://elsewhere.test", "2")).await.refused("invalid_client", "`aud`");
    ask(&sign(&Issuer::start("").await, PUBLIC_URL, "3"))
        .await
        .refused("invalid_client", "signature is wrong");
    App::known(&company.gateway, "job")
        .post("token", &[("grant_type", "client_credentials")])
        .await
        .refused("invalid_client", "client_assertion");
}

#[tokio::test]
async fn the_operator_can_restrict_clients() {
    let known = format!(
        "clients: [{{id: portal, name: Portal, redirect_uris: ['{REDIRECT_URI}']}}, {{id: terminal, device_flow: true}}]"
    );
    let Company { gateway, app, provider, .. } = Company::start("").await;
    let restart = async |oauth: &str| {
        gateway
            .setup
            .write("toolgate.yaml", format!("{}oauth: {{{known}, {oauth}}}", sign_in_at(&provider, "")));
        gateway.setup.start().await
    };
    let narrowed = restart("allowed_redirects: [.example.com, 'cursor:']").await;
    Browser::new(&narrowed).open(&app.authorize_url(&[])).await.shows(403, "allowed_redirects");
    for id in [&app.id, "portal"] {
        App::known(&narrowed, id).post("device_authorization", &[]).await.refused("unauthorized_client", "");
    }
    App::known(&narrowed, "terminal").post("device_authorization", &[]).await.expect(200);
    App::registration(&narrowed, json!({"redirect_uris": ["https://notexample.com/"]}))
        .await
        .refused("invalid_redirect_uri", "allowed_redirects");
    let several = json!({"redirect_uris": [REDIRECT_URI, "cursor://a/b", "https://a.example.com/"]});
    assert_eq!(
        App::registration(&narrowed, several).await.json["redirect_uris"],
        json!(["cursor://a/b", "https://a.example.com/"])
    );

    let closed = restart("dynamic_registration: false, metadata_documents: false, device_flow: false").await;
    let metadata =
        Reply::to(closed.request(Method::GET, "/.well-known/oauth-authorization-server")).await.json;
    assert_includes(
        &metadata,
        json!({"registration_endpoint": null, "device_authorization_endpoint": null, "client_id_metadata_document_supported": false}),
    );
    App::registration(&closed, json!({"redirect_uris": [REDIRECT_URI]}))
        .await
        .refused("access_denied", "no registrations");
    let (browser, portal) = (Browser::new(&closed), App::known(&closed, "portal"));
    browser.open(&app.authorize_url(&[])).await.shows(400, "unknown");
    browser
        .open(&App::known(&closed, &format!("{}/c.json", provider.url)).authorize_url(&[]))
        .await
        .shows(400, "takes no client ID");
    App::known(&closed, "terminal")
        .post("device_authorization", &[])
        .await
        .refused("unauthorized_client", "");
    assert_eq!(
        browser.open(&portal.authorize_url(&[("resource", "https://gw.test/admin")])).await.sent()["error"],
        "invalid_target"
    );
    portal.sign_in(&closed, &[]).await;
}
