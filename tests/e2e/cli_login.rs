use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::support::*;

const FILE: &str = "config/toolgate/logins.json";

struct Desk {
    gateway: Gateway,
    setup: Setup,
    _peers: (MockProvider, MockMcp),
}

impl Desk {
    async fn start(more: &str) -> Self {
        let (provider, backend) =
            (MockProvider::start("").await, MockMcp::start(Speaks::Stateless, &["log"]).await);
        let issuers = sign_in_at(&provider, "").split_once('\n').unwrap().1.to_owned();
        let roles = "roles: [{name: eng, members: [group:corp/eng, service:agent], rules: [{allow: ['*/*']}], grants: [admin]}]\n";
        let gateway = Gateway::start(&[&issuers, &backend.config("git"), roles, more].concat()).await;
        Self {
            setup: gateway.setup.clone().env("BROWSER", "true").env("SSH_CONNECTION", ""),
            gateway,
            _peers: (provider, backend),
        }
    }

    /// Opens the link that it prints, and gives this answer to the consent page.
    async fn log_in(&self, setup: &Setup, flags: &[&str], answer: (&str, &str)) -> Output {
        let mut login = setup.command(&[&["login"], flags].concat()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut reader, mut stderr) = (BufReader::new(login.stderr.take().unwrap()), String::new());
        for _ in 0..2 {
            reader.read_line(&mut stderr).await.unwrap();
        }
        if let Some(link) = stderr.lines().nth(1) {
            let browser = Browser::direct(&self.gateway);
            let page = browser.answer(&browser.open(link).await, answer).await;
            let back = page.reply.header("location");
            if !back.is_empty() {
                Reply::to(http().get(back.replace("state=", "state=x"))).await.expect(404);
                _ = http().get(back).send().await;
            }
        }
        reader.read_to_string(&mut stderr).await.unwrap();
        Output { code: login.wait().await.unwrap().code(), stdout: String::new(), stderr }
    }

    async fn call(&self) -> Output {
        self.setup.run(&["call", "git", "log"]).await
    }

    fn let_tokens_age(&self) {
        let mut saved: Value =
            serde_json::from_slice(&std::fs::read(self.setup.path(FILE)).unwrap()).unwrap();
        let name = saved["current"].as_str().unwrap().to_owned();
        saved["gateways"][name]["tokens"]["tools"]["refresh_at"] = "2001-01-01T00:00:00Z".into();
        self.setup.write(FILE, saved.to_string());
    }
}

#[tokio::test]
async fn a_login_is_private_refreshes_once_and_ends() {
    let desk = Desk::start("").await;
    let (setup, gateway, allow) = (&desk.setup, &desk.gateway, ("issuer", "corp"));
    let refused = desk.log_in(setup, &[&gateway.url], ("refuse", "yes")).await;
    assert_eq!(refused.code, Some(4), "{refused:?}");
    let login = desk.log_in(setup, &[&format!("{}/mcp", gateway.url)], allow).await;
    assert_contains(&login.stderr, "as User 1 (u1@example.com, user:corp/u1)");
    for (path, mode) in [(FILE, 0o600), ("config/toolgate", 0o700)] {
        assert_eq!(setup.path(path).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    assert_contains(squeezed(&setup.run(&["whoami"]).await.success()), "Roles eng");

    desk.let_tokens_age();
    join_all((0..6).map(async |_| desk.call().await.success())).await;
    assert_includes(
        &gateway.calls().await[5],
        json!({"principal": "user:corp/u1", "client": "toolgate-cli"}),
    );
    assert_eq!(desk._peers.0.grants("refresh_token").len(), 1);

    setup.run(&["keys", "list"]).await.refusal(4, "run `toolgate login --admin --name 127.0.0.1-");
    desk.log_in(setup, &["--admin"], allow).await.success();
    assert_contains(setup.run(&["whoami"]).await.success(), "Admin API  User 1");
    setup.run(&["logout", "--admin"]).await.success();
    assert!(!setup.run(&["whoami"]).await.success().contains("Admin API"));
    gateway.cli(&["grants", "revoke", "user:corp/u1"]).await.success();
    desk.call().await.refusal(4, "run `toolgate login --name");
    desk.let_tokens_age();
    desk.call().await.refusal(4, "your login has ended");

    assert!(!login.stderr.contains("login ends"), "{login:?}");
    desk._peers.0.state().response = json!({"refresh_token": null, "expires_in": 7200});
    desk._peers.0.state().id_token = json!({"groups": ["eng"]});
    // With no user info to ask for either, the gateway gives no refresh token of its own.
    for (withholds_user_info, minutes) in [(false, 110..=120), (true, 1..=60)] {
        desk._peers.0.state().withholds_user_info = withholds_user_info;
        assert_contains(desk.log_in(setup, &[], allow).await.stderr, "warning: this login ends at 20");
        assert_contains(setup.run(&["whoami"]).await.success(), "Login ends for tools at 20");
        let you: Value = setup.run(&["whoami", "--json"]).await.success().parse().unwrap();
        let end: chrono::DateTime<chrono::Utc> =
            you["login_ends_at"]["tools"].as_str().unwrap().parse().unwrap();
        assert!(minutes.contains(&(end - chrono::Utc::now()).num_minutes()), "{you}");
    }
    assert_eq!(gateway.items("grants").await.len(), 1);
    setup.run(&["logout"]).await.success();
    assert!(gateway.items("grants").await.is_empty());
    assert!(!std::fs::read_to_string(setup.path(FILE)).unwrap().contains("token"));
}

#[tokio::test]
async fn over_ssh_it_gives_a_code_and_the_operator_decides_what_that_may_open() {
    let (desk, allow) = (Desk::start("").await, ("issuer", "corp"));
    let remote = desk.setup.clone().env("SSH_CONNECTION", "a b c d");
    assert_contains(desk.log_in(&remote, &[&desk.gateway.url], allow).await.stderr, "shows the code");
    desk.call().await.success();
    desk.log_in(&remote, &["--admin"], allow)
        .await
        .refusal(4, "ask the operator to allow it for `toolgate-cli`");

    let closed = Desk::start("oauth: {dynamic_registration: false}").await;
    closed
        .log_in(&closed.setup, &[&closed.gateway.url], allow)
        .await
        .refusal(1, "ask them to add `toolgate-cli`");
    let listed = Desk::start(
        "oauth: {dynamic_registration: false, clients: [{id: toolgate-cli, device_flow: true, admin: true}]}",
    )
    .await;
    listed.log_in(&listed.setup, &[&listed.gateway.url, "--device", "--admin"], allow).await.success();
    assert_contains(listed.setup.run(&["whoami"]).await.success(), "only the admin API");
}

#[tokio::test]
async fn each_token_goes_only_to_its_own_gateway() {
    let (one, two) = (Gateway::start("").await, Gateway::start("").await);
    let (setup, keys) = (&one.setup, [one.service("first").await.token, two.service("second").await.token]);
    for (gateway, name, key) in [(&one, "one", &keys[0]), (&two, "two", &keys[1])] {
        let mut login = setup.command(&["login", &gateway.url, "--name", name, "--with-token"]);
        Output::given(&mut login, &format!("{key}\r\n")).await.success();
    }
    let who = async |setup: &Setup, flags: &[&str]| setup.run(&[&["whoami"], flags].concat()).await.success();
    assert_contains(who(setup, &[]).await, "service:second");
    assert_contains(who(setup, &["--url", &one.url]).await, "service:first");
    let pipeline = setup.clone().env("TOOLGATE_URL", &two.url).env("TOOLGATE_TOKEN", ADMIN_KEY);
    assert_contains(who(&pipeline, &["--gateway", "one"]).await, "service:first");
    assert_contains(who(&pipeline, &[]).await, "service:admin");

    setup.run(&["gateways", "use", "one"]).await.success();
    assert_contains(squeezed(&setup.run(&["gateways", "list"]).await.success()), "* one");
    assert_contains(
        setup.run(&["connect", "codex", "--stdio", "--gateway", "one"]).await.success(),
        r#""--gateway","one""#,
    );
    setup.run(&["whoami", "--gateway", "one", "--token", "t"]).await.refusal(1, "give no other");
    Output::given(&mut pipeline.command(&["login", "--name", "one", "--with-token"]), &keys[0])
        .await
        .success();
    pipeline.run(&["logout"]).await.success();
    setup.run(&["whoami", "--url", &two.url]).await.refusal(4, "you are not logged in at");
    setup.run(&["whoami", "--gateway", "two"]).await.refusal(1, "no login is named `two`");
    assert_contains(who(setup, &[]).await, "service:first");
}
