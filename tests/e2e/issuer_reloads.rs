//! Adding, changing and removing `issuers` without a restart.

use crate::support::*;

async fn is_reloaded(gateway: &Gateway, config: &str) {
    assert_eq!(gateway.reload(config).await["message"], "reloaded", "{}", gateway.log());
}

async fn advertised(gateway: &Gateway) -> String {
    Reply::to(gateway.request(reqwest::Method::GET, "/.well-known/oauth-protected-resource/mcp"))
        .await
        .expect(200)
        .text
}

#[tokio::test]
async fn an_issuers_own_tokens_follow_each_reload_even_while_it_is_down() {
    let (issuer, backend) = (Issuer::start("").await, MockMcp::start(Speaks::Stateless, &["log"]).await);
    let rest = backend.config("s")
        + "metrics_listen: 127.0.0.1:0\nroles: [{name: r, members: [user:corp/u1, user:corp/u2], rules: [{allow: ['*/*']}]}]\n";
    let with = |more: &str| format!("{rest}issuers: [{{name: corp, url: '{}', {more}}}]\n", issuer.url);
    let gateway = Gateway::start(&rest).await;
    let [staff, guest] = [("u1", "staff"), ("u2", "guest")]
        .map(|(user, kind)| gateway.bearer(&issuer.token(json!({"sub": user, "kind": kind}))));
    staff.list().await.expect(401);

    is_reloaded(&gateway, &with("audiences: [api]")).await;
    assert_contains(advertised(&gateway).await, &issuer.url);
    let [staff_call, guest_call] = [staff.clone(), guest.clone()]
        .map(|who| tokio::spawn(async move { who.call("s__log", json!({"wait": true})).await }));
    eventually("both calls run", async || backend.running_calls() == 2).await;
    let mut guest_stream = guest.listen(&[]).await;
    issuer.state.lock().unwrap().is_down = true;

    assert_contains(&gateway.reload(&with("audiences: [account]")).await["error"], "Keycloak");
    guest.list().await.expect(200);
    assert_contains(gateway.cli(&["status"]).await.success(), "Warning: the last reload was refused");
    assert_eq!(gateway.metric("toolgate_config_problems", &["refused"]).await, Some(1.0));

    is_reloaded(&gateway, &with("audiences: [api, more], required_claims: {/kind: [staff]}")).await;
    assert_eq!(gateway.metric("toolgate_config_problems", &[]).await, Some(0.0));
    assert_eq!(gateway.metric("toolgate_config_reloads_total", &["signal"]).await, Some(3.0));
    guest.list().await.expect(401);
    guest_call.await.unwrap().expect(401);
    assert_eq!(guest_stream.next().await, Value::Null);
    gateway.bearer(&issuer.token(json!({"kind": "staff", "aud": "more"}))).list().await.expect(200);
    eventually("one call is left", async || backend.running_calls() == 1).await;
    backend.release.add_permits(1);
    assert_eq!(staff_call.await.unwrap().kind(), "ok");

    let mut stream = staff.listen(&[]).await;
    is_reloaded(&gateway, &with("audiences: [more]")).await;
    staff.list().await.expect(401);
    assert_eq!(stream.next().await, Value::Null);

    guest.list().await.expect(401);
    is_reloaded(&gateway, &with("audiences: [api]")).await;
    guest.list().await.expect(200);
    is_reloaded(&gateway, &rest).await;
    guest.list().await.expect(401);
    assert!(!advertised(&gateway).await.contains(&issuer.url));
    eventually("its task ends", async || !gateway.get("tasks").await.text.contains("keys of issuer")).await;

    let records = gateway.records_of("file.reload").await;
    let changes =
        Vec::from_iter(records.iter().map(|record| record["detail"]["changes"][0]["change"].clone()));
    assert_eq!(json!(changes), json!(["create", null, "update", "update", "update", "delete"]));
    assert_includes(
        &records[2]["detail"]["changes"][0],
        json!({"kind": "issuer", "name": "corp", "after": {"audiences": ["api", "more"]}}),
    );
}

#[tokio::test]
async fn grants_sessions_and_exchanges_follow_their_issuer() {
    let (provider, other) = (MockProvider::start("").await, MockProvider::start("").await);
    let backend = MockMcp::guarded(Speaks::Sessions, &provider).await;
    let rest = format!(
        "public_url: {PUBLIC_URL}\nroles: [{{name: eng, members: [group:corp/eng], rules: [{{allow: ['*/*']}}], grants: [admin]}}]\n"
    );
    let login = "login: {client_id: gateway, client_secret: {file: secret}}";
    let at = |url: &str, more: &str| format!("{rest}issuers: [{{name: corp, url: '{url}', {more}}}]\n");
    let server = backend.config_with("s", "credential: {token_exchange: {issuer: corp, audience: notes}}");
    let with = |more: &str| at(&provider.url, &format!("{login}, {more}")) + &server;
    let setup = Setup::new(&rest).await;
    setup.write("secret", "marker-old");
    let gateway = setup.start().await;
    let app = App::register(&gateway).await;
    let offers_issuer = async || {
        Browser::new(&gateway).open(&app.authorize_url(&[])).await.reply.text.contains(r#"value="corp""#)
    };
    assert!(!offers_issuer().await);

    is_reloaded(&gateway, &with("")).await;
    setup.write("secret", MockProvider::SECRET);
    eventually("the secret is rotated", async || !gateway.logged("secret reloaded").is_empty()).await;
    eventually("the server is listed", async || gateway.get("servers/s").await.json["status"]["tools"] != 0)
        .await;
    let first = app.sign_in(&gateway, &[]).await;
    provider.state().user = "u2".into();
    let second = app.sign_in(&gateway, &[]).await;
    let console = Console::sign_in(Browser::new(&gateway), ("issuer", "corp")).await;
    let is_signed_in = async || console.get("/servers").await.reply.text.contains("User 2");
    assert!(is_signed_in().await);
    assert_eq!(gateway.holder(&second).call("s__whoami", "{}").await.kind(), "ok");
    let mut stream = gateway.holder(&second).listen(&[]).await;
    assert_contains(
        &gateway.reload(&(rest.clone() + &server)).await["error"],
        "`corp` is not one of `issuers`",
    );

    provider.state().is_down = true;
    is_reloaded(&gateway, &with("required_claims: {/email: [u1@example.com]}")).await;
    gateway.holder(&first).list().await.expect(200);
    gateway.holder(&second).list().await.expect(401);
    assert_eq!(stream.next().await, Value::Null);
    assert!(!is_signed_in().await);
    provider.state().is_down = false;
    app.refresh(&second).await.refused("invalid_grant", "/email");

    // The issuer is asked again, since what it signed may no longer count.
    let refreshes = provider.grants("refresh_token").len();
    is_reloaded(&gateway, &with("algorithms: [RS256]")).await;
    gateway.holder(&first).list().await.expect(200);
    assert_eq!(provider.grants("refresh_token").len(), refreshes + 1);

    let mut stream = gateway.holder(&first).listen(&[]).await;
    for config in [at(&provider.url, ""), rest.clone(), at(&other.url, login)] {
        is_reloaded(&gateway, &config).await;
        gateway.holder(&first).list().await.expect(401);
        assert_eq!(offers_issuer().await, config.contains("login"));
    }
    while stream.next().await != Value::Null {}
    app.refresh(&first).await.refused("invalid_grant", "another `url`");
    assert!(other.grants("refresh_token").is_empty());
    let told = json!(gateway.items("audit?kind=admin").await).to_string() + &gateway.log();
    assert!(!told.contains("marker"), "{told}");
}
