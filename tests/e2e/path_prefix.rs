//! A path in `public_url`, behind a proxy that keeps it or strips it.

mod crawl;
mod proxy;

use std::process::Stdio;

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use self::proxy::{Mode, Proxy};
use crate::support::*;

const ROLES: &str = "roles:
  - name: all
    members: [service:admin, service:agent, group:corp/eng]
    rules: [{allow: ['*/*']}, {require_approval: [git/push], by: all}]
";

/// A gateway with the server `git`, and the proxy through which people reach it.
async fn start(prefix: &str, backend: &MockMcp, more: &str) -> (Gateway, Proxy) {
    let proxy = Proxy::start(prefix).await;
    let config = format!("public_url: {}/\n{}{ROLES}{more}", proxy.url, backend.config("git"));
    let gateway = Gateway::start(&config).await;
    proxy.lead_to(&gateway);
    (gateway, proxy)
}

#[tokio::test]
async fn no_link_of_the_console_leaves_the_path() {
    let backend = MockMcp::start(Speaks::Stateless, &["log", "push"]).await;
    let provider = MockProvider::start("").await;
    let issuers = sign_in_at(&provider, "").split_once('\n').unwrap().1.to_owned();
    let (gateway, proxy) = start("/apps/ger%C3%A4te", &backend, &issuers).await;
    let own = json!({"mcp": {"url": backend.url}, "credential": {"user_secret": {}}});
    gateway.put("servers/own", own).await.expect(201);
    gateway.put("skills/review", skill("review", "Read it.")).await.expect(201);
    gateway
        .post("locks", json!({"kind": "principal", "target": "service:other", "reason": "test"}))
        .await
        .expect(201);
    let held = gateway.agent().await.call("git__push", "{}").await;
    let link = held.error()["link"].as_str().unwrap();
    assert!(link.starts_with(&format!("{}/console/approvals/", proxy.url)), "{link}");

    for mode in Mode::BOTH {
        proxy.switch_to(mode);
        check_pasting_a_token(&proxy).await;
        let browser = proxy.browser();
        let asked = browser.open(link).await;
        let held = browser.follow(proxy.answer(&browser, &asked, ("key", ADMIN_KEY)).await).await;
        held.reads(200, "service:agent");
        let cookie = browser.send(&proxy.at("/oauth/device"), None).await;
        assert_contains(cookie.header("set-cookie"), &format!("; Path={}; ", proxy.prefix));
        let visited = crawl::crawl(&proxy, &browser).await;
        for path in [
            "/console/style.css",
            "/console/catalog/git/log",
            "/console/servers/git/usage",
            "/console/audit/tail",
        ] {
            assert!(visited.contains(&proxy.at(path)), "{path} is not among {visited:#?}");
        }

        // What a browser gets for its forms: a kept answer, and the way back to a form that was not taken.
        let post = async |path: &str, body: String| {
            let request = proxy.http.post(proxy.at(path)).header("accept", "text/html");
            let request = request
                .header("cookie", browser.cookies())
                .header("referer", proxy.at("/console/keys?page=2"));
            Reply::to(request.body(body)).await.expect(303).header("location").to_owned()
        };
        let kept = post("/console/catalog/git/log", format!("proof={}", held.value("proof"))).await;
        let kept = browser.open(&browser.url(&kept)).await;
        kept.shows(200, "/results/");
        crawl::links_of(&proxy, &kept.reply);
        assert_eq!(
            post("/console/locks", "proof=old".into()).await,
            format!("{}/console/keys?page=2&unsent=1", proxy.prefix)
        );
        assert_eq!(
            post("/console/sign-out", String::new()).await,
            format!("{}/console/sign-out", proxy.prefix)
        );

        for next in ["/console/%2E%2E/%2e%2e/%2e%2e/other", "/console/../../other", "//other.test/console/"] {
            let query = url::form_urlencoded::byte_serialize(next.as_bytes()).collect::<String>();
            let asked = browser.open(&proxy.at(&format!("/console/sign-in?next={query}"))).await;
            let signed_in = proxy.answer(&browser, &asked, ("key", ADMIN_KEY)).await;
            assert_eq!(signed_in.header("location"), format!("{}/console", proxy.prefix));
        }
    }
    assert_eq!(proxy.strays(), [""; 0]);
}

/// From the sign-in at an issuer, through My access, to the page that takes a person's own token.
async fn check_pasting_a_token(proxy: &Proxy) {
    let browser = proxy.browser();
    let answer = async |page: Page, field: (&str, &str)| {
        crawl::links_of(proxy, &page.reply);
        browser.follow(proxy.answer(&browser, &page, field).await).await
    };
    let me = answer(browser.open(&proxy.at("/console/me")).await, ("issuer", "corp")).await;
    let links = crawl::links_of(proxy, &me.reply);
    let link = links.iter().find(|link| link.starts_with(&proxy.at("/oauth/connect/own?"))).unwrap();
    let asked = answer(browser.open(link).await, ("issuer", "corp")).await;
    let stored = answer(asked, ("secret", "a-personal-token")).await;
    stored.reads(200, "Connected to own");
    crawl::links_of(proxy, &stored.reply);
}

#[tokio::test]
async fn clients_and_commands_find_the_gateway_under_its_path() {
    let backend = MockMcp::start(Speaks::Stateless, &["log", "push"]).await;
    for prefix in ["/api/v1/tools", "/mcp"] {
        let (gateway, proxy) = start(prefix, &backend, "").await;
        for mode in Mode::BOTH {
            proxy.switch_to(mode);
            check_metadata(&gateway, &proxy).await;
            check_commands(&gateway, &proxy).await;
        }
        assert_eq!(proxy.strays(), [""; 0]);
        for (path, status) in [("/healthz", 200), ("/readyz", 200), (&format!("{prefix}readyz"), 404)] {
            Reply::to(gateway.request(Method::GET, path)).await.expect(status);
        }
        check_a_gateway_that_is_down(&gateway, &proxy).await;
    }
}

async fn check_metadata(gateway: &Gateway, proxy: &Proxy) {
    let get = async |url: String| Reply::to(http().get(url)).await.expect(200).json;
    let inserted =
        |name: &str, path: &str| format!("{}/.well-known/{name}{}{path}", gateway.url, proxy.prefix);
    for path in ["/mcp", "/mcp/", "/mcp/servers/console", "/mcp/profiles/full", "/admin/v1/roles"] {
        let refused = Reply::to(http().get(proxy.at(path))).await.expect(401);
        let named = refused.header("www-authenticate").split('"').nth(1).unwrap();
        let path = path.trim_end_matches('/').trim_end_matches("/v1/roles");
        let metadata = get(named.into()).await;
        assert_includes(&metadata, json!({"resource": proxy.at(path), "authorization_servers": [proxy.url]}));
        assert_eq!(get(inserted("oauth-protected-resource", path)).await, metadata);
    }
    for name in ["oauth-authorization-server", "openid-configuration"] {
        let metadata = get(proxy.at(&format!("/.well-known/{name}"))).await;
        assert_includes(&metadata, json!({"issuer": proxy.url, "jwks_uri": proxy.at("/oauth/jwks")}));
        assert_eq!(get(inserted(name, "")).await, metadata);
    }
    assert_eq!(get(proxy.at("/openapi.json")).await["servers"], json!([{"url": proxy.url}]));

    let agent = gateway.agent().await;
    let token_for = async |resource: &str| {
        let fields =
            [("grant_type", "client_credentials"), ("client_secret", &agent.token), ("resource", resource)];
        App { id: "agent".into(), gateway: proxy.url.clone() }.post("token", &fields).await
    };
    for resource in [proxy.url.clone(), proxy.at("/mcp")] {
        let token = token_for(&resource).await.expect(200).field("access_token").to_owned();
        assert_includes(&claims_of(&token), json!({"iss": proxy.url, "aud": proxy.at("/mcp")}));
        assert_eq!(Agent::new(&proxy.at("/mcp"), &token).call("git__log", "{}").await.kind(), "ok");
    }
    for resource in [proxy.origin.clone(), proxy.at("mcp"), format!("{}/other/mcp", proxy.origin)] {
        token_for(&resource).await.refused("invalid_target", &proxy.at("/mcp"));
    }
    let described = http().get(proxy.at("/v1/servers/git/openapi.json")).bearer_auth(&agent.token);
    assert_eq!(Reply::to(described).await.json["servers"], json!([{"url": proxy.url}]));
}

async fn check_commands(gateway: &Gateway, proxy: &Proxy) {
    let with_key = gateway.setup.clone().env("TOOLGATE_TOKEN", ADMIN_KEY);
    for pasted in ["", "/mcp", "/mcp/servers/git/", "/console/audit?since=1h#top"] {
        let you = with_key.run(&["whoami", "--json", "--url", &proxy.at(pasted)]).await.success();
        assert_eq!(serde_json::from_str::<Value>(&you).unwrap()["url"], proxy.url, "{pasted}");
    }
    let by_variable = with_key.env("TOOLGATE_URL", &proxy.url);
    assert_contains(
        by_variable.run(&["connect", "vscode"]).await.success(),
        &format!("\"{}/mcp\"", proxy.url),
    );
    let mut bridge =
        by_variable.command(&["stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let ping = b"{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/list\"}\n";
    bridge.stdin.as_mut().unwrap().write_all(ping).await.unwrap();
    assert_contains(
        BufReader::new(bridge.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap(),
        "git__log",
    );

    let setup = gateway.setup.clone().env("BROWSER", "true");
    let mut login =
        setup.command(&["login", "--browser", &proxy.at("/mcp")]).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines();
    let mut next_line = async || said.next_line().await.unwrap().unwrap();
    assert_contains(next_line().await, "Sign in at this page");
    let browser = proxy.browser();
    let back = proxy.answer(&browser, &browser.open(&next_line().await).await, ("key", ADMIN_KEY)).await;
    _ = http().get(back.header("location")).send().await;
    assert!(next_line().await.ends_with(&format!("{}.", proxy.prefix.replace('/', "-"))));
    assert!(login.wait().await.unwrap().success());
    setup.run(&["call", "git", "log"]).await.success();
    setup.run(&["logout", "--url", &proxy.at("/console")]).await.success();
}

/// Nothing then tells what the address means, and a guess would send the token to another application.
async fn check_a_gateway_that_is_down(gateway: &Gateway, proxy: &Proxy) {
    proxy.switch_to(Mode::Down);
    gateway.cli(&["keys", "list", "--url", &proxy.url]).await.refusal(5, "502");
    assert_contains(
        gateway.cli(&["connect", "vscode", "--url", &proxy.url]).await.stderr,
        "could not be asked",
    );
    assert_eq!(proxy.strays(), [""; 0]);
}

#[tokio::test]
async fn each_port_has_its_own_path_and_cookies_that_no_other_host_can_plant() {
    let (public, inside) = (format!("{PUBLIC_URL}/tools"), format!("{PUBLIC_URL}/inside"));
    let gateway =
        Setup::new(&format!("public_url: {public}\nadmin_listen: 127.0.0.1:0\nadmin_url: {inside}"))
            .await
            .launch()
            .await;
    let admin = gateway.address_of("the admin API and the console");
    for path in ["/admin/v1/roles", "/tools/admin/v1/roles", "//admin/v1/roles"] {
        let moved = Reply::to(gateway.request(Method::GET, path).bearer_auth(ADMIN_KEY)).await.expect(404);
        assert_contains(moved.text, &format!("are at {inside}."));
    }
    let browser = Browser::of_port(&admin, PUBLIC_URL);
    let asked = browser.open(&format!("{inside}/console")).await;
    let form = format!("ticket={}&key={ADMIN_KEY}", asked.value("ticket"));
    let signed_in = browser.send(&format!("{inside}/oauth/consent"), Some(form)).await.expect(303);
    let lines = signed_in.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap());
    let [session, witness] = Vec::from_iter(lines.filter(|line| line.contains("-session-")))[..] else {
        panic!("{signed_in:?}")
    };
    assert!(session.starts_with("__Secure-") && session.contains("; Path=/inside; "), "{session}");
    assert!(witness.starts_with("__Host-") && witness.contains("; Path=/; "), "{witness}");
    let [session, witness] = [session, witness].map(|line| line.split(';').next().unwrap());
    assert!(!witness.contains(session.split_once('=').unwrap().1));
    let other_witness = format!("{}={}", witness.split_once('=').unwrap().0, "0".repeat(64));
    for (beside, status) in [(witness, 200), ("", 401), (&other_witness, 401)] {
        let request = http().get(format!("{admin}/inside/console/audit/histogram"));
        Reply::to(request.header("cookie", format!("{session}; {beside}"))).await.expect(status);
    }
    let outside = Reply::to(gateway.request(Method::GET, "/tools/oauth/device")).await;
    assert!(!browser.cookies().contains(outside.header("set-cookie").split('=').next().unwrap()));

    // Otherwise a proxy that strips the path would make one route look like another.
    let description = Reply::to(gateway.request(Method::GET, "/openapi.json")).await.json;
    for route in description["paths"].as_object().unwrap().keys() {
        assert!(model::BaseUrl::is_route(route), "{route}");
    }
    let refused = Setup::new("public_url: https://gw.test/admin").await.run(&["check"]).await.failure();
    assert_contains(refused, "/admin is among the gateway's own routes");
}
