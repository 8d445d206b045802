//! One caller takes no process, session, place or record from another, and opens no breaker for them.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use reqwest::Method;

use crate::support::*;

const RESET: &str = "toolgate/session_reset";

/// With a key for each of so many services.
async fn start(server: &str, users: usize) -> (Gateway, Vec<Agent>) {
    let names: Vec<_> = (0..users).map(|number| format!("u{number}")).collect();
    let members: Vec<_> = names.iter().map(|name| format!("service:{name}")).collect();
    let roles = json!([{"name": "r", "members": members, "rules": [{"allow": ["*/*"]}]}]);
    let setup = Setup::new(&format!("{server}\nroles: {roles}")).await;
    setup.write("bin/server.sh", include_str!("fixtures/stdio-server.sh"));
    let gateway = setup.start().await;
    let users = stream::iter(&names).then(|name| gateway.service(name)).collect().await;
    (gateway, users)
}

fn program(more: &str) -> String {
    format!("servers: [{{name: s, stdio: {{command: [bash, bin/server.sh]}}, {more}}}]")
}

/// The process that answered, and the notice that it is a new one.
async fn process_of(user: &Agent) -> (String, Option<String>) {
    let reply = user.call("s__pids", "{}").await;
    assert_eq!(reply.kind(), "ok", "{}", reply.text);
    let result = &reply.json["result"];
    assert_eq!(result["content"][1]["text"], result["_meta"][RESET]);
    (reply.said().to_owned(), result["_meta"][RESET].as_str().map(Into::into))
}

#[tokio::test]
async fn sixty_four_users_keep_their_processes_and_then_the_longest_idle_makes_way_and_is_told() {
    let (_gateway, users) = start(&program(""), 70).await;
    let mut first = Vec::new();
    for user in &users[..64] {
        first.push(process_of(user).await);
    }
    for number in (0..64).rev() {
        assert_eq!(process_of(&users[number]).await, (first[number].0.clone(), None));
    }
    for user in &users[64..] {
        assert_eq!(process_of(user).await.1, None);
    }
    for number in 0..58 {
        assert_eq!(process_of(&users[number]).await, first[number]);
    }
    for number in 58..64 {
        all_end(&first[number].0).await;
        let (process, notice) = process_of(&users[number]).await;
        assert_contains(notice.unwrap(), "session with server `s` was ended to make room for others");
        assert_eq!(process_of(&users[number]).await, (process, None));
    }
}

#[tokio::test]
async fn a_user_with_many_kinds_of_client_makes_way_before_one_that_is_idle_longer() {
    let (_gateway, users) = start(&program("sampling: true, roots: true"), 60).await;
    let mut first = Vec::new();
    for user in &users[..58] {
        first.push(process_of(user).await);
    }
    for elicitation in [json!({"form": {}}), json!({"url": {}}), json!({"form": {}, "url": {}})] {
        for more in
            [json!({}), json!({"roots": {}}), json!({"sampling": {}}), json!({"roots": {}, "sampling": {}})]
        {
            let mut capabilities = more;
            capabilities["elicitation"] = elicitation.clone();
            process_of(&users[58].declaring(capabilities)).await;
        }
    }
    process_of(&users[59]).await;
    for (user, first) in users.iter().zip(first) {
        assert_eq!(process_of(user).await, first);
    }
}

#[tokio::test]
async fn the_end_of_an_idle_session_is_told_even_in_place_of_a_large_result() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let (_gateway, users) = start(&backend.config_with("s", "idle_timeout: 200ms"), 1).await;
    for (round, size) in [1, 1, 100_000].into_iter().enumerate() {
        let reply = users[0].call("s__echo", json!({"text": "a".repeat(size)})).await;
        let result = &reply.json["result"];
        assert_eq!(result["content"].to_string().contains("because it was idle"), round > 0, "{size}");
        assert_eq!(result["_meta"][RESET].is_string(), round > 0);
        eventually("only the gateway's session is left", async || backend.state().sessions.len() == 1).await;
    }
}

#[tokio::test]
async fn one_users_crashes_hold_up_nobody_else() {
    for is_shareable in [false, true] {
        let (_gateway, users) = start(&program(&format!("shareable: {is_shareable}")), 3).await;
        let before = process_of(&users[1]).await;
        eventually("its calls are refused", async || {
            users[0].call("s__crash", "{}").await.said().contains("keeps failing")
        })
        .await;
        assert_eq!(process_of(&users[1]).await == before, !is_shareable);
        process_of(&users[2]).await;
    }
}

#[tokio::test]
async fn one_callers_timeouts_and_errors_open_only_its_own_breaker() {
    for arguments in [json!({"wait": true}), json!({"status": 503})] {
        let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
        let (_gateway, users) = start(&backend.config_with("s", "timeout: 2s"), 2).await;
        eventually("its calls are refused", async || {
            let replies = join_all((0..6).map(|_| users[0].call("s__echo", &arguments))).await;
            replies.iter().any(|reply| reply.said().contains("keeps failing"))
        })
        .await;
        assert_eq!(users[1].call("s__echo", "{}").await.kind(), "ok");
    }
}

#[tokio::test]
async fn one_caller_cannot_take_every_subscription() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let (_gateway, users) = start(&backend.config("s"), 2).await;
    let subscribe = async |user: &Agent, count: usize| {
        let (session, mut taken) = (user.speaking(Era::Session).await, 0);
        for number in 0..count {
            let uri = format!("toolgate://s/file:///public/{number}");
            taken +=
                usize::from(session.rpc("resources/subscribe", json!({"uri": uri})).await["error"].is_null());
        }
        taken
    };
    let taken: usize = join_all((0..20).map(|_| subscribe(&users[0], 100))).await.iter().sum();
    assert!((1400..=1500).contains(&taken), "{taken}");
    assert_eq!(subscribe(&users[1], 50).await, 50);
}

#[tokio::test]
async fn a_flood_of_registrations_pushes_out_only_its_own() {
    let gateway = Gateway::start("trusted_proxies: [127.0.0.0/8]").await;
    let register = async |address: &str| {
        let request = gateway.request(Method::POST, "/oauth/register").header("x-forwarded-for", address);
        Reply::to(request.body(json!({"redirect_uris": ["http://127.0.0.1/back"]}).to_string()))
            .await
            .expect(201)
    };
    let quiet = App::known(&gateway, register("192.0.2.1").await.field("client_id"));
    let busy = App::known(&gateway, register("192.0.2.2").await.field("client_id"));
    register("192.0.2.2").await;
    let flood = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 9997)
                 INSERT INTO oauth_records SELECT 'flood' || n, 'client', r.sealed, 0, r.expires_at, r.owner
                 FROM numbers, (SELECT * FROM oauth_records ORDER BY expires_at DESC LIMIT 1) r";
    gateway.setup.database.execute(flood).await;
    register("192.0.2.3").await;
    busy.post("device_authorization", &[]).await.refused("invalid_client", "expired");
    quiet.post("device_authorization", &[]).await.expect(200);
}
