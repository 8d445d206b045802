//! Signing out, and the ways on that a browser is given.

use reqwest::{Method, RequestBuilder};

use crate::support::*;

const AS_BROWSER: &str = "text/html,application/xhtml+xml,*/*;q=0.8";
const SIGN_OUT_FORM: &str = "<form method=\"post\" action=\"/console/sign-out\">";

/// As a browser with these cookies sends it. No redirect is followed.
fn navigate(gateway: &Gateway, method: Method, path: &str, cookies: &str) -> RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
    client
        .request(method, format!("{}{path}", gateway.url))
        .header("accept", AS_BROWSER)
        .header("cookie", cookies)
}

async fn open(gateway: &Gateway, path: &str, cookies: &str) -> Page {
    Page { reply: Reply::to(navigate(gateway, Method::GET, path, cookies)).await }
}

async fn has_ended(gateway: &Gateway, cookies: &str) -> bool {
    open(gateway, "/console/me", cookies).await.reply.header("location").starts_with("/console/sign-in?")
}

#[tokio::test]
async fn signing_out_needs_no_provider_no_proof_and_heeds_no_lock() {
    let company = Company::start("oauth: {access_token_lifetime: 1s}").await;
    let (gateway, second) = (&company.gateway, company.gateway.setup.start().await);
    let sign_in = async || Console::sign_in(Browser::new(gateway), ("issuer", "corp")).await;
    let (unchecked, locked, stale) = (sign_in().await, sign_in().await, sign_in().await);
    let cookies = [&unchecked, &locked, &stale].map(|console| console.browser.cookies());

    company.provider.state().is_down = true;
    eventually("the provider is missed", async || unchecked.get("/me").await.reply.status == 503).await;
    unchecked.get("/me").await.shows(503, SIGN_OUT_FORM);
    unchecked.post("/sign-out", &[]).await.reads(200, "You are signed out");
    company.provider.state().is_down = false;

    let lock =
        gateway.post("locks", json!({"kind": "principal", "target": "user:corp/u1"})).await.expect(201);
    locked.get("/me").await.shows(403, SIGN_OUT_FORM);
    locked.post("/sign-out", &[]).await.reads(200, "You are signed out");
    gateway.delete(&format!("locks/{}", lock.field("id"))).await.expect(204);

    // The same browser signs in again, and then signs out in the tab from before.
    let asked = stale.browser.open(&stale.browser.url("/console/sign-in")).await;
    stale.browser.answer(&asked, ("key", ADMIN_KEY)).await.reads(200, "service:admin");
    let later = stale.browser.cookies();
    stale.post("/sign-out", &[]).await.reads(200, "You are signed out");

    for cookies in cookies.iter().chain([&later]) {
        assert!(has_ended(gateway, cookies).await && has_ended(&second, cookies).await);
    }
    assert_eq!(
        (gateway.items("grants").await.len(), gateway.items("audit?action=grant.revoke").await.len()),
        (0, 4)
    );
}

#[tokio::test]
async fn a_sign_out_while_the_database_is_down_reaches_every_replica_afterwards() {
    let gateway = Gateway::start("").await;
    let (second, console) = (gateway.setup.start().await, Console::with_key(&gateway, ADMIN_KEY).await);
    let cookies = console.browser.cookies();
    let outage = gateway.setup.database.interrupt().await;
    console.post("/sign-out", &[]).await.reads(200, "database did not answer");
    assert!(console.browser.cookies().split("; ").any(|cookie| cookie == "toolgate-session="));
    outage.end().await;
    eventually("it ends everywhere", async || has_ended(&second, &cookies).await).await;
    assert!(has_ended(&gateway, &cookies).await);
}

#[tokio::test]
async fn another_site_signs_nobody_out() {
    let gateway = Gateway::start("allowed_origins: [https://app.test]").await;
    let cookies = Console::with_key(&gateway, ADMIN_KEY).await.browser.cookies();
    let sign_out = || navigate(&gateway, Method::POST, "/console/sign-out", &cookies);
    for (name, value) in [
        ("origin", "https://evil.test"),
        ("origin", "https://app.test"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("sec-fetch-site", "cross-site"),
    ] {
        let reply = Reply::to(sign_out().header(name, value)).await.expect(403);
        assert_eq!(reply.header("set-cookie"), "", "{value}");
    }
    open(&gateway, "/console/sign-out", &cookies).await.reads(200, "Sign out of the console?");
    assert!(!has_ended(&gateway, &cookies).await);
    let reply = Reply::to(sign_out().header("origin", &gateway.url)).await.expect(303);
    assert_eq!(reply.header("location"), "/console/sign-out");
    assert!(has_ended(&gateway, &cookies).await);
}

#[tokio::test]
async fn a_browser_gets_a_page_with_a_way_on_and_a_program_its_problem() {
    let gateway = Gateway::start("").await;
    let cookies = Console::with_key(&gateway, ADMIN_KEY).await.browser.cookies();
    for (path, leads_to) in [
        ("/", "/console"),
        ("/console/catalog/?q=a", "/console/catalog?q=a"),
        ("/console/roles/x//", "/console/roles/x"),
        ("/oauth/device/", "/oauth/device"),
        ("/console/audit/histogram?since=1h", "/console/audit?since=1h"),
    ] {
        assert_eq!(open(&gateway, path, &cookies).await.reply.header("location"), leads_to);
    }
    for (path, status, link) in [
        ("/console/nope", 404, "/console"),
        ("//other.test/", 404, "/console"),
        ("/mcp", 401, "/console"),
        ("/admin/v1/roles", 401, "/console"),
        ("/oauth/token", 405, "/console"),
        ("/console/keys/x/revoke", 405, "/console/keys"),
    ] {
        let page = open(&gateway, path, &cookies).await;
        page.shows(status, &format!("<a class=\"button\" href=\"{link}\">"));
        assert!(page.reply.header("content-type").starts_with("text/html"), "{path}");
        let reply = Reply::to(gateway.request(Method::GET, path)).await.expect(status);
        assert_eq!(reply.header("content-type"), "application/problem+json", "{path}");
    }
    open(&gateway, "/console/roles/%ff", &cookies).await.reads(400, "The name in the address is not text");

    let split =
        Setup::new("admin_listen: 127.0.0.1:0\nadmin_url: https://admin.gw.test").await.launch().await;
    open(&split, "/console/keys?page=2", "")
        .await
        .shows(404, "href=\"https://admin.gw.test/console/keys?page=2\"");
    open(&split, "/nope", "").await.shows(404, "href=\"https://admin.gw.test/console\"");
}

#[tokio::test]
async fn a_failed_sign_in_leads_on_to_the_page_that_it_was_for() {
    let company = Company::start("").await;
    let (browser, again) =
        (Browser::new(&company.gateway), "/console/sign-in?next=%2Fconsole%2Fme%3Fa%3D1".to_owned());
    let asked = browser.open(&browser.url("/console/me?a=1")).await;
    company.provider.state().error = Some("access_denied");
    let cancelled = browser.answer(&asked, ("issuer", "corp")).await;
    let expired = browser.open(&browser.url("/oauth/callback?state=gone&code=a")).await;
    for (page, status) in [(cancelled, 403), (expired, 400)] {
        assert!(page.reply.status == status && page.links().contains(&again), "{page:?}");
    }
}

#[tokio::test]
async fn the_answer_to_a_form_is_shown_again_only_to_its_sender() {
    let gateway = Gateway::start("roles: [{name: admins, members: [service:other], grants: [admin]}]").await;
    let (second, console) = (gateway.setup.start().await, Console::with_key(&gateway, ADMIN_KEY).await);
    let send = async |path: &str, fields: &str| {
        let request = navigate(&gateway, Method::POST, path, &console.browser.cookies());
        let request = request.header("referer", format!("{}/console/keys?page=1", gateway.url));
        Reply::to(request.body(fields.replace("PROOF", &console.proof))).await
    };
    let mistaken =
        send("/console/keys", "proof=PROOF&service=a&description=Typed-here&expires_in=soon").await;
    let address = mistaken.header("location");
    let next_session = Console::with_key(&gateway, ADMIN_KEY).await;
    let page = open(&second, address, &next_session.browser.cookies()).await;
    page.shows(400, "data-field=\"/expires_in\"");
    assert!(page.reply.text.contains("Typed-here") && !page.reply.text.contains(&console.proof));
    let page = open(&gateway, address, &Console::of(&gateway, "other").await.browser.cookies()).await;
    assert!(page.text().contains("no longer kept") && !page.reply.text.contains("Typed-here"));
    assert!(!gateway.setup.database.dump().await.contains("Typed-here"));

    // A new key is kept nowhere.
    assert_contains(send("/console/keys", "proof=PROOF&service=a").await.expect(200).text, "tg_");
    let stale = send("/console/keys", &format!("proof={}&service=b", next_session.proof)).await;
    assert_eq!(stale.header("location"), "/console/keys?page=1&unsent=1");
    assert!(gateway.items("keys").await.iter().all(|key| key["service"] != "b"));
}

#[tokio::test]
async fn a_bad_parameter_is_named_in_plain_words() {
    let gateway = Gateway::start("").await;
    for (path, detail) in [
        ("audit?id=12", "id: `12` is not a record's id"),
        ("audit?min_result_bytes=many", "min_result_bytes: expected a whole number"),
        ("audit?outcome=okk", "outcome: `okk` is not an outcome"),
        ("keys?limit=-1", "limit: expected a whole number"),
        ("keys?limit=1&limit=2", "limit: it is given twice"),
        ("export?all=yes", "all: expected `true` or `false`"),
        ("who-can", "the field `tool` is missing"),
        ("skills/x/history/last", "The address has `last` where a whole number belongs."),
        ("roles/%ff", "The `name` in the address is not text"),
    ] {
        let reply = gateway.get(path).await.expect(400);
        assert!(reply.field("detail").starts_with(detail), "{path}: {}", reply.text);
    }
}

#[tokio::test]
async fn a_tools_form_with_a_mistake_is_not_shown_again_after_a_lock() {
    let schema = json!({"inputSchema": {"type": "object", "properties": {"days": {"type": "integer"}}}});
    let backend = MockMcp::with_tools(Speaks::Stateless, vec![tool("weather", "", schema)]).await;
    for (kind, target) in [("tool", "x/weather"), ("server", "x")] {
        let gateway = Gateway::start(&(backend.config("x") + ALLOW_ALL)).await;
        let console = Console::of(&gateway, "agent").await;
        let form = format!("proof={}&send=fields&%5B%22days%22%5D=umpteen", console.proof);
        let sending =
            navigate(&gateway, Method::POST, "/console/catalog/x/weather", &console.browser.cookies());
        let sent = Reply::to(sending.header("origin", &gateway.url).body(form)).await.expect(303);
        let id = sent.header("location").split_once("?shown=").unwrap().1;
        // Any page's address shows a kept page.
        let paths = ["/catalog/x/weather", "/me"].map(|path| format!("{path}?shown={id}"));
        for path in &paths {
            console.get(path).await.reads(400, "umpteen");
        }
        gateway.post("locks", json!({"kind": kind, "target": target})).await.expect(201);
        for path in &paths {
            assert!(!console.get(path).await.reply.expect(404).text.contains("umpteen"));
        }
    }
}
