//! `admin_listen`.

use reqwest::Method;

use crate::support::*;

const SPLIT: &str = "admin_listen: 127.0.0.1:0\n";
const ADMIN_URL: &str = "https://admin.gw.test";

/// With the address of its admin port.
async fn start(config: &str) -> (Gateway, String) {
    let gateway = Setup::new(&[SPLIT, config].concat()).await.launch().await;
    let address = gateway.address_of("the admin API and the console");
    (gateway, address)
}

#[tokio::test]
async fn no_route_of_the_admin_api_or_the_console_is_on_the_public_port() {
    let (gateway, admin) = start("").await;
    let description = Reply::to(gateway.request(Method::GET, "/openapi.json")).await.json;
    let mut moved = 0;
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let request =
                gateway.request(method.to_uppercase().parse().unwrap(), &path.replace(['{', '}'], ""));
            let reply = Reply::to(request.bearer_auth(ADMIN_KEY)).await;
            let has_moved = reply.status == 404 && reply.text.contains(&format!("are at {admin}."));
            if path.starts_with("/admin/") || operation["security"][0].get("session").is_some() {
                assert!(has_moved, "{method} {path}");
                moved += 1;
            } else {
                assert_eq!(
                    has_moved,
                    ["/console/sign-in", "/console/sign-out", "/console/app.js", "/console/frame.js"]
                        .contains(&path.as_str()),
                    "{method} {path}"
                );
            }
        }
    }
    assert!(moved > 80);
    Reply::to(http().get(format!("{admin}/admin/v1/roles")).bearer_auth(ADMIN_KEY)).await.expect(200);
}

#[tokio::test]
async fn a_login_finds_the_admin_port_by_itself() {
    let (gateway, admin) = start("").await;
    gateway.cli(&["keys", "list"]).await.refusal(1, &admin);
    Output::given(&mut gateway.setup.command(&["login", &gateway.url, "--with-token"]), ADMIN_KEY)
        .await
        .success();
    assert!(gateway.setup.run(&["keys", "create", "bot"]).await.success().starts_with("tg_"));
    assert_contains(gateway.setup.run(&["whoami"]).await.success(), "service:admin");
}

#[tokio::test]
async fn a_sign_in_to_the_console_comes_back_from_the_issuer_to_the_admin_host() {
    let provider = MockProvider::start("").await;
    let (gateway, admin) = start(&format!("admin_url: {ADMIN_URL}\n{}", sign_in_at(&provider, ""))).await;
    let (inside, outside) = (Browser::of_port(&admin, ADMIN_URL), Browser::new(&gateway));
    let left = inside.answer(&inside.open(&inside.url("/console")).await, ("issuer", "corp")).await;
    let callback = left.reply.header("location");
    assert!(callback.starts_with(PUBLIC_URL));

    // The public host has none of the admin host's cookies.
    let passed_on = outside.send(callback, None).await.expect(303);
    assert!(passed_on.header("location").starts_with(ADMIN_URL));
    Browser::of_port(&admin, ADMIN_URL)
        .open(passed_on.header("location"))
        .await
        .reads(400, "began in another browser");
    inside.open(passed_on.header("location")).await.reads(200, "Catalog");
    outside.open(&outside.url("/oauth/callback?state=other")).await.reads(400, "has expired");
}

#[tokio::test]
async fn a_held_call_links_to_the_admin_host() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let roles = "roles: [{name: r, members: [service:admin], rules: [{allow: ['*/*']}, {require_approval: ['*/*'], by: r}]}]";
    let (gateway, _) = start(&format!("admin_url: {ADMIN_URL}\n{}{roles}", backend.config("s"))).await;
    let agent = gateway.bearer(ADMIN_KEY);
    eventually("the tool is listed", async || !agent.tools().await.is_empty()).await;
    assert_contains(
        &agent.call("s__echo", "{}").await.error()["link"],
        &format!("{ADMIN_URL}/console/approvals/"),
    );
}

#[tokio::test]
async fn an_admin_port_without_https_leaves_the_public_cookies_protected() {
    let (gateway, admin) =
        start(&format!("public_url: {PUBLIC_URL}\nadmin_url: http://localhost:8081")).await;
    let public = Reply::to(gateway.request(Method::GET, "/oauth/device")).await;
    assert!(public.header("set-cookie").starts_with("__Host-toolgate-browser="));
    let inside = Browser::of_port(&admin, "http://localhost:8081");
    let private = inside.send(&inside.url("/oauth/device"), None).await;
    assert!(private.header("set-cookie").starts_with("toolgate-browser="));
}
