use reqwest::Method;

use crate::support::*;

const SIGN_IN: &str = "Sign in to the console";

async fn at_provider(company: &Company) -> Console {
    Console::sign_in(Browser::new(&company.gateway), ("issuer", "corp")).await
}

#[tokio::test]
async fn a_sign_in_gives_a_guarded_cookie_and_leads_only_into_the_console() {
    let gateway = Gateway::start(&format!("public_url: {PUBLIC_URL}")).await;
    let browser = Browser::new(&gateway);
    let page = browser.open("https://gw.test/console/keys?page=2").await;
    browser.answer(&page, ("key", "tg_wrong")).await.shows(400, "not an API key");
    let reply = browser.submit(&page, ("key", &format!(" {ADMIN_KEY}\n"))).await.expect(303);
    assert_eq!(reply.header("location"), "/console/keys?page=2");
    let (name, rest) = reply.header("set-cookie").split_once('=').unwrap();
    assert_eq!((name, &rest[64..]), ("__Host-toolgate-session", "; Path=/; HttpOnly; SameSite=Lax; Secure"));

    let page = browser.open("https://gw.test/console").await.reply.expect(200);
    let policy = page.header("content-security-policy");
    assert!(
        policy.contains("default-src 'none'")
            && policy.contains("script-src 'self';")
            && !policy.contains("unsafe")
    );
    assert_eq!((page.header("cache-control"), page.header("x-frame-options")), ("no-store", "DENY"));

    for next in [
        "https://evil.test/",
        "//evil.test",
        "/console/../oauth/device",
        "/console/%5C%5Cevil.test",
        "/consoles",
        "/console/%0Aa",
    ] {
        let page = browser.open(&format!("https://gw.test/console/sign-in?next={next}")).await;
        assert_eq!(browser.submit(&page, ("key", ADMIN_KEY)).await.header("location"), "/console", "{next}");
    }
    // Nobody can sign another's browser in.
    let page = browser.open("https://gw.test/console/sign-in").await;
    Browser::new(&gateway).answer(&page, ("key", ADMIN_KEY)).await.shows(400, "another browser");
}

#[tokio::test]
async fn a_session_is_no_token_and_a_token_is_no_session() {
    let company = Company::start("").await;
    let (gateway, console) = (&company.gateway, at_provider(&company).await);
    let cookies = console.browser.cookies();
    let secret = &cookies.split_once("toolgate-session=").unwrap().1[..64];
    assert!(!gateway.setup.database.dump().await.contains(secret) && !gateway.log().contains(secret));
    for path in ["/admin/v1/roles", "/v1/tools"] {
        Reply::to(gateway.request(Method::GET, path).header("cookie", &cookies)).await.expect(401);
        Reply::to(gateway.request(Method::GET, path).bearer_auth(secret)).await.expect(401);
    }

    let tokens = company.sign_in().await;
    let family = tokens.field("refresh_token").split('_').nth(2).unwrap();
    let histogram = || gateway.request(Method::GET, "/console/audit/histogram");
    Reply::to(histogram().header("cookie", format!("__Host-toolgate-session={family}"))).await.expect(401);
    Reply::to(histogram().bearer_auth(ADMIN_KEY)).await.expect(401);
}

#[tokio::test]
async fn a_form_counts_only_from_its_own_session_and_origin() {
    let gateway = Gateway::start("").await;
    let [console, other] =
        [Console::with_key(&gateway, ADMIN_KEY).await, Console::with_key(&gateway, ADMIN_KEY).await];
    let send = |proof: &str| {
        let request =
            gateway.request(Method::POST, "/console/keys").header("cookie", console.browser.cookies());
        request.body(format!("service=a&proof={proof}"))
    };
    for request in [send(""), send(&other.proof), send(&console.proof).header("origin", "https://evil.test")]
    {
        Reply::to(request).await.expect(403);
    }
    assert_eq!(gateway.items("keys").await.len(), 0);
    Reply::to(send(&console.proof)).await.expect(200);
    assert_includes(
        &gateway.records_of("key.create").await[0],
        json!({"principal": "service:admin", "door": "console"}),
    );
    assert!(!console.get("/keys?said=Call+this+number").await.text().contains("Call this"));
}

#[tokio::test]
async fn a_session_ends_at_sign_out_with_its_key_by_revocation_and_in_time() {
    let gateway = Gateway::start("").await;
    let console = Console::of(&gateway, "a").await;
    let stolen = console.browser.cookies();
    console.post("/sign-out", &[]).await.reads(200, "You are signed out");
    assert_contains(
        Reply::to(gateway.request(Method::GET, "/console/me").header("cookie", stolen)).await.text,
        SIGN_IN,
    );
    console.post("/sign-out", &[]).await.reads(200, "You are signed out");
    console.post("/explain", &[]).await.reads(401, "not signed in");

    let console = Console::of(&gateway, "b").await;
    let key = gateway.items("keys").await[1]["id"].as_str().unwrap().to_owned();
    let lock =
        gateway.post("locks", json!({"kind": "client", "target": format!("key:{key}")})).await.expect(201);
    console.get("/me").await.reads(403, "locked");
    gateway.delete(&format!("locks/{}", lock.field("id"))).await.expect(204);
    console.get("/me").await.reads(200, "service:b");
    gateway.delete(&format!("keys/{key}")).await.expect(204);
    console.get("/me").await.reads(200, SIGN_IN);

    let console = Console::of(&gateway, "c").await;
    assert_includes(
        &gateway.items("grants?principal=service:c").await[0],
        json!({"flow": "console", "client_id": "toolgate-console"}),
    );
    gateway.delete("grants?principal=service:c").await.expect(200);
    console.get("/me").await.reads(200, SIGN_IN);

    let brief = Gateway::start("oauth: {session_lifetime: 3s}").await;
    let console = Console::with_key(&brief, ADMIN_KEY).await;
    eventually("the session ends", async || console.get("/connect").await.text().contains(SIGN_IN)).await;
}

#[tokio::test]
async fn a_session_works_on_any_replica_and_follows_the_provider() {
    let company = Company::start("oauth: {access_token_lifetime: 1s}").await;
    let (first, second) = (at_provider(&company).await, company.gateway.setup.start().await);
    let console = Console { browser: first.browser.at(&second), proof: first.proof.clone() };
    console.post("/keys", &[("service", "a")]).await.reads(200, "shown only this once");

    company.provider.state().is_down = true;
    eventually("the provider is missed", async || console.get("/keys").await.reply.status == 503).await;
    company.provider.state().is_down = false;
    company.provider.state().people.get_mut("u1").unwrap()["groups"] = json!(["sales"]);
    eventually("the grant is lost", async || console.get("/keys").await.reply.status == 403).await;
    company.provider.state().people.remove("u1");
    eventually("the session ends", async || first.get("/connect").await.text().contains(SIGN_IN)).await;
}

#[tokio::test]
async fn people_see_and_end_only_their_own_clients_and_connections() {
    let (company, guard) = (Company::start("").await, MockProvider::start("/auth").await);
    let (gateway, backend) = (&company.gateway, MockMcp::guarded(Speaks::Stateless, &guard).await);
    gateway
        .put("servers/notes", json!({"mcp": {"url": backend.url}, "credential": {"user_oauth": {}}}))
        .await
        .expect(201);
    gateway.settle().await;
    let (agent, console) = (gateway.holder(&company.sign_in().await), at_provider(&company).await);

    let links = console.get("/me").await.links();
    let consent =
        console.browser.open(links.iter().find(|link| link.contains("/oauth/connect/notes")).unwrap()).await;
    console.browser.answer(&consent, ("issuer", "corp")).await.shows(200, "Connected to notes");
    let page = console.get("/me").await;
    page.reads(200, "notes connected");
    let revoke = format!("/me/grants/{}/revoke", page.between("action=\"/console/me/grants/", "/"));

    company.provider.state().user = "u2".into();
    let other = at_provider(&company).await;
    other.post(&revoke, &[]).await.reads(404, "no such client of yours");
    other.post("/me/connections/notes/remove", &[]).await.reads(404, "no such connection");
    agent.list().await.expect(200);

    console.post(&revoke, &[]).await.reads(200, "can no longer act as you");
    agent.list().await.expect(401);
    console.post("/me/connections/notes/remove", &[]).await.reads(200, "is disconnected");
    assert_eq!(gateway.items("connections").await.len(), 0);
}
