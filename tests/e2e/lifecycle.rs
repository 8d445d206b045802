use crate::support::*;

#[tokio::test]
async fn a_port_in_use_is_named_and_nothing_is_written() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let setup = Setup::new("").await.env("TOOLGATE_LISTEN", &address);
    assert_contains(
        setup.run(&["serve"]).await.failure(),
        &format!("cannot listen on {address}: Address already in use"),
    );
    assert!(!setup.path(".toolgate").exists());
}

#[tokio::test]
async fn a_database_that_is_down_is_named_without_its_password() {
    let (_held, port) = closed_port();
    let setup = Setup::new("")
        .await
        .env("TOOLGATE_DATABASE_URL", &format!("postgres://me:hunter2@127.0.0.1:{port}/audit"));
    for command in ["serve", "migrate"] {
        let error = setup.run(&[command]).await.failure();
        assert_contains(&error, &format!("cannot open the PostgreSQL database audit at 127.0.0.1:{port}"));
        assert!(!error.contains("hunter2") && !setup.path(".toolgate").exists());
    }
}

#[tokio::test]
async fn migrate_prepares_the_database_without_the_servers_secrets() {
    let setup = Setup::new(
        "servers: [{name: s, mcp: {url: 'http://s/'}, credential: {bearer: {env: TOOLGATE_UNSET}}}]",
    )
    .await;
    let first = setup.run(&["migrate"]).await.success();
    let count = setup.database.count("SELECT count(*) FROM _sqlx_migrations").await;
    assert_eq!(first, format!("Applied {count} migrations. The database is now up to date.\n"));
    assert_eq!(setup.run(&["migrate"]).await.success(), "The database is up to date.\n");
    assert_eq!(setup.database.count("SELECT count(*) FROM installation").await, 1);

    setup.database.execute("DELETE FROM _sqlx_migrations WHERE version > 1").await;
    setup.run(&["audit", "verify"]).await.refusal(2, "run `toolgate migrate`");
}

#[tokio::test]
async fn shutdown_finishes_running_calls_and_writes_their_outcomes() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let mut gateway = Gateway::start(&(backend.config("git") + ALLOW_ALL)).await;
    let call =
        tokio::spawn(Reply::to(gateway.agent().await.call_request("git__echo", json!({"wait": true}), "")));
    eventually("the backend has the call", async || !backend.calls().is_empty()).await;
    gateway.signal("TERM").await;
    eventually("the gateway is stopping", async || !gateway.logged("stopping").is_empty()).await;
    backend.release.add_permits(1);

    assert_eq!(call.await.unwrap().kind(), "ok");
    assert_eq!(gateway.exit_code().await, Some(0));
    assert!(
        gateway.log().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()),
        "{}",
        gateway.log()
    );
    assert_eq!(gateway.setup.start().await.calls().await[0]["outcome"], "ok");
}

#[tokio::test]
async fn a_stopping_gateway_is_not_ready_but_serves_through_its_delay() {
    let gateway = Gateway::start("shutdown: {delay: 1h}").await;
    let agent = gateway.agent().await;
    gateway.signal("TERM").await;
    let probe = async |path| Reply::to(gateway.request(reqwest::Method::GET, path)).await;
    eventually("it is not ready", async || probe("/readyz").await.text.contains("is stopping")).await;
    probe("/healthz").await.expect(200);
    assert_eq!(agent.list().await.expect(200).header("connection"), "close");
}

#[tokio::test]
async fn a_call_that_outlasts_the_shutdown_is_cut_off_and_recorded() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let mut gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL + "shutdown: {timeout: 200ms}")).await;
    let call = tokio::spawn(gateway.agent().await.call_request("s__echo", json!({"wait": true}), "").send());
    eventually("the backend has the call", async || !backend.calls().is_empty()).await;
    gateway.stop().await;
    assert!(call.await.unwrap().is_err());
    assert_eq!(gateway.setup.start().await.calls().await[0]["outcome"], "cancelled");
}

#[tokio::test]
async fn calls_that_outlive_their_connection_get_their_outcome_at_a_shutdown() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let mut gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL + "shutdown: {timeout: 200ms}")).await;
    let agent = gateway.agent().await;
    let call = |gateway: &Gateway| gateway.v1(&agent, "tools/s/echo", Some(r#"{"wait":true}"#));
    let keyed = |gateway: &Gateway| call(gateway).header("idempotency-key", "one");
    let http2 = reqwest::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap();
    let _calls =
        [tokio::spawn(keyed(&gateway).send()), tokio::spawn(http2.execute(call(&gateway).build().unwrap()))];
    eventually("the backend has both", async || backend.calls().len() == 2).await;
    gateway.stop().await;
    assert_eq!(gateway.setup.path(".toolgate/toolgate.db-wal").metadata().map_or(0, |wal| wal.len()), 0);

    let gateway = gateway.setup.start().await;
    let records = gateway.calls().await;
    assert_eq!(records.len(), 2);
    for record in records {
        assert_contains(&record["reason"], "the gateway was stopped");
    }
    assert_contains(Reply::to(keyed(&gateway)).await.field("detail"), "The gateway was stopped");
}

#[tokio::test]
async fn a_database_from_a_later_version_is_refused() {
    let setup = Setup::new("").await;
    setup.run(&["migrate"]).await.success();
    let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    setup.database.execute(later).await;
    assert_contains(setup.run(&["serve"]).await.failure(), "migrated by a later version");
}

#[tokio::test]
async fn https_is_served_and_a_renewed_certificate_is_picked_up() {
    let [old, new] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let setup = Setup::new("tls: {cert: tls.crt, key: tls.key}").await;
    setup.write("tls.crt", old.cert.pem());
    setup.write("tls.key", new.signing_key.serialize_pem());
    assert_contains(setup.run(&["serve"]).await.failure(), "cannot use tls.crt with the key tls.key");
    setup.write("tls.key", old.signing_key.serialize_pem());

    let gateway = setup.launch().await;
    let url = gateway.logged("listening")[0]["public_url"].as_str().unwrap().to_owned();
    let presents = async |certificate: &rcgen::Certificate| {
        let trusted = reqwest::Certificate::from_der(certificate.der()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([trusted]).build().unwrap();
        client
            .get(format!("{url}/admin/v1/roles"))
            .bearer_auth(ADMIN_KEY)
            .send()
            .await
            .is_ok_and(|reply| reply.status() == 200)
    };
    assert!(url.starts_with("https://") && presents(&old.cert).await && !presents(&new.cert).await);

    setup.write("tls.crt", new.cert.pem());
    eventually("half a renewal is noticed", async || {
        !gateway.logged("the new certificate is unusable").is_empty()
    })
    .await;
    assert!(presents(&old.cert).await);
    setup.write("tls.key", new.signing_key.serialize_pem());
    eventually("the new certificate is served", async || presents(&new.cert).await).await;
    setup
        .run(&["keys", "list", "--url", &url, "--token", ADMIN_KEY, "--ca-bundle", "tls.crt"])
        .await
        .success();
}
