//! Locks, revocations, health checks and calls wait for no admin's work. The gateways have one worker thread each, so
//! anything slow that ran on a worker would hold up everything.

use reqwest::Method;
use sqlx::{Connection, PgConnection};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinHandle;

use crate::support::*;

/// Enough that importing them takes many times as long as all that a test does meanwhile.
const OPERATIONS: usize = 5_000;

async fn setup(backend: &MockMcp, more: &str) -> Setup {
    let setup = Setup::new(&[&backend.config("s"), ALLOW_ALL, more].concat()).await;
    setup.env("TOKIO_WORKER_THREADS", "1").env("TOOLGATE_LOG", "info,catalog=debug")
}

fn large_server(operations: usize) -> Value {
    let parameter = |name| json!({"name": name, "in": "query", "schema": {"type": "string"}});
    let operation = |number| {
        let get =
            json!({"operationId": format!("get{number}"), "parameters": [parameter("a"), parameter("b")]});
        (format!("/things/{number}"), json!({"get": get}))
    };
    let document = json!({"openapi": "3.1.0", "paths": Value::from_iter((0..operations).map(operation))});
    json!({"name": "large", "rest": {"base_url": "http://127.0.0.1:9", "document": document.to_string()}})
}

/// The number of the compilation that has been running for longest, if one is.
fn compilation(gateway: &Gateway) -> Option<usize> {
    let log = gateway.log();
    let [begun, ended] =
        ["compiling a configuration", "compiled a configuration"].map(|text| log.matches(text).count());
    (begun > ended).then_some(ended)
}

async fn until_compiling(gateway: &Gateway) {
    eventually("it compiles", async || compilation(gateway).is_some()).await;
}

async fn until_idle(gateway: &Gateway) {
    eventually("it compiles nothing", async || compilation(gateway).is_none()).await;
}

fn apply(gateway: &Gateway, body: &Value) -> JoinHandle<Reply> {
    tokio::spawn(Reply::to(gateway.admin(Method::POST, "apply").json(body)))
}

/// Those whom a test stops.
struct Targets {
    agent: Agent,
    locked: Agent,
    revoked: Agent,
    key: String,
}

impl Targets {
    async fn on(gateway: &Gateway) -> Self {
        let (agent, locked) = (gateway.agent().await, gateway.service("locked").await);
        let key = gateway.post("keys", json!({"service": "revoked"})).await.expect(201);
        Self { agent, locked, revoked: gateway.bearer(key.field("key")), key: key.field("id").into() }
    }

    async fn stop(&self, gateway: &Gateway) {
        gateway.post("locks", json!({"kind": "principal", "target": "service:locked"})).await.expect(201);
        gateway.post("locks", json!({"kind": "server", "target": "s"})).await.expect(201);
        gateway.delete(&format!("keys/{}", self.key)).await.expect(204);
    }

    async fn are_stopped(&self, gateway: &Gateway) -> bool {
        self.locked.via(gateway).list().await.status == 403
            && self.revoked.via(gateway).list().await.status == 401
            && !self.agent.via(gateway).list().await.text.contains("s__echo")
    }
}

#[tokio::test]
async fn a_dry_run_holds_up_no_lock_revocation_call_or_change() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = setup(&backend, "").await.start().await;
    let targets = Targets::on(&gateway).await;
    let dry_run = apply(&gateway, &json!({"servers": [large_server(OPERATIONS)], "dry_run": true}));
    until_compiling(&gateway).await;

    Reply::to(gateway.request(Method::GET, "/healthz")).await.expect(200);
    assert_eq!(targets.agent.call("s__echo", "{}").await.kind(), "ok");
    targets.stop(&gateway).await;
    assert!(targets.are_stopped(&gateway).await);
    gateway.put("roles/new", json!({"members": ["service:new"]})).await.expect(201);
    assert!(compilation(&gateway).is_some(), "they waited for the dry run");
    dry_run.await.unwrap().expect(200);
}

#[tokio::test]
async fn a_large_change_neither_delays_nor_loses_a_lock_on_any_replica() {
    // A fast machine can finish a change between two of the follower's polls. A lock that waits does so at every size.
    for operations in [OPERATIONS, 3 * OPERATIONS, 9 * OPERATIONS] {
        if locks_overtake_a_change_of(operations).await {
            return;
        }
    }
    panic!("the locks waited for the change");
}

async fn locks_overtake_a_change_of(operations: usize) -> bool {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let writer = setup(&backend, "").await.start().await;
    let (targets, follower) = (Targets::on(&writer).await, writer.setup.start().await);
    let applying = apply(&writer, &json!({"servers": [large_server(operations)]}));
    until_compiling(&writer).await;
    let slow = compilation(&writer);
    targets.stop(&writer).await;
    assert!(targets.are_stopped(&writer).await);
    let on_the_writer = slow.is_some() && compilation(&writer) == slow;
    eventually("the follower has them", async || targets.are_stopped(&follower).await).await;

    // The follower's turn to compile it has come once it is stored.
    let stored = "SELECT count(*) FROM resources WHERE name = 'large'";
    eventually("it is stored", async || writer.setup.database.count(stored).await == 1).await;
    let has_the_change = async || follower.get("servers/large").await.status == 200;
    eventually("its turn comes", async || compilation(&follower).is_some() || has_the_change().await).await;
    follower.post("locks", json!({"kind": "tool", "target": "large/get1"})).await.expect(201);
    writer.post("locks", json!({"kind": "principal", "target": "service:agent"})).await.expect(201);
    eventually("the follower has it", async || targets.agent.via(&follower).list().await.status == 403).await;
    let on_the_follower = !has_the_change().await;

    applying.await.unwrap().expect(200);
    eventually("the follower has the change", has_the_change).await;
    for gateway in [&writer, &follower] {
        assert!(targets.are_stopped(gateway).await);
        assert_eq!(gateway.items("locks").await.len(), 4);
    }
    on_the_writer && on_the_follower
}

#[tokio::test]
async fn a_server_that_is_locked_and_lifted_during_a_reload_works_again() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let gateway = setup(&backend, "").await.start().await;
    let agent = gateway.agent().await;
    let servers = json!([{"name": "s", "mcp": {"url": backend.url}}, large_server(OPERATIONS)]);
    gateway.setup.write("toolgate.yaml", format!("servers: {servers}\n{ALLOW_ALL}"));
    gateway.signal("HUP").await;
    until_compiling(&gateway).await;

    let lock = gateway.post("locks", json!({"kind": "server", "target": "s"})).await.expect(201);
    assert_eq!(agent.call("s__echo", "{}").await.kind(), "denied");
    assert!(gateway.logged("reload").is_empty(), "it waited for the reload");
    gateway.delete(&format!("locks/{}", lock.field("id"))).await.expect(204);
    assert_eq!(agent.call("s__echo", "{}").await.kind(), "ok");
}

#[tokio::test]
async fn a_database_that_is_busy_with_others_delays_no_lock() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = setup(&backend, "").await.start().await;
    let (targets, console) = (Targets::on(&gateway).await, Console::with_key(&gateway, ADMIN_KEY).await);
    let database = &gateway.setup.database;
    let Database::Postgres { direct_url, .. } = database else {
        // SQLite has one writer, so the answers wait for it. What they ask for does not.
        let other_writer = database.interrupt().await;
        let requests = [
            gateway
                .admin(Method::POST, "locks")
                .json(&json!({"kind": "principal", "target": "service:locked"})),
            gateway.admin(Method::POST, "locks").json(&json!({"kind": "server", "target": "s"})),
            gateway.admin(Method::DELETE, &format!("keys/{}", targets.key)),
        ];
        let answers = requests.map(|request| tokio::spawn(Reply::to(request)));
        let signing_out = tokio::join!(console.post("/sign-out", &[]), async {
            eventually("they are stopped", async || targets.are_stopped(&gateway).await).await;
            eventually("the session ends", async || console.post("/explain", &[]).await.reply.status == 401)
                .await;
            other_writer.end().await;
        });
        assert_eq!(signing_out.0.reply.status, 200);
        for (answer, status) in answers.into_iter().zip([201, 201, 204]) {
            answer.await.unwrap().expect(status);
        }
        return assert!(targets.are_stopped(&gateway).await);
    };
    // A change stays in the middle of its transaction, and readers take every other connection of the pool.
    let mut blocker = PgConnection::connect(direct_url).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK TABLE resources, pins").execute(&mut blocker).await.unwrap();
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    let change = apply(&gateway, &json!({"roles": [{"name": "new", "members": []}]}));
    eventually("the change waits", async || database.count(waiting).await == 1).await;
    let _readers = [(); 7].map(|()| tokio::spawn(Reply::to(gateway.admin(Method::GET, "servers/s/history"))));
    eventually("the pool is full", async || database.count(waiting).await == 8).await;

    targets.stop(&gateway).await;
    assert!(targets.are_stopped(&gateway).await);
    assert_eq!(console.post("/sign-out", &[]).await.reply.status, 200);
    Reply::to(gateway.request(Method::GET, "/readyz")).await.expect(200);
    assert!(!change.is_finished());
    blocker.close().await.unwrap();
    change.await.unwrap().expect(200);
}

#[tokio::test]
async fn a_lock_or_a_revocation_that_cannot_be_stored_is_reported_and_not_left_in_force() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let gateway = setup(&backend, "").await.start().await;
    let targets = Targets::on(&gateway).await;
    let database = &gateway.setup.database;
    database.execute("ALTER TABLE locks RENAME TO no_locks; ALTER TABLE api_keys RENAME TO no_keys").await;
    gateway.post("locks", json!({"kind": "server", "target": "s"})).await.expect(503);
    gateway.delete(&format!("keys/{}", targets.key)).await.expect(503);
    targets.revoked.list().await.expect(200);
    assert_eq!(targets.agent.call("s__echo", "{}").await.kind(), "ok");
}

#[tokio::test]
async fn replicas_that_make_the_same_lock_at_once_make_one() {
    let first = Gateway::start("").await;
    let replicas = [first.setup.start().await, first];
    let locking =
        replicas.iter().cycle().take(8).map(|replica| replica.post("locks", json!({"kind": "writes"})));
    let answers = futures_util::future::join_all(locking).await;
    assert!(answers.iter().all(|answer| answer.status == 201 && answer.json == answers[0].json));
    assert_eq!(replicas[0].records_of("lock.create").await.len(), 1);
}

#[tokio::test]
async fn calls_go_on_while_one_role_among_10000_is_compiled() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let writer = setup(&backend, "").await.start().await;
    let role = |number| json!({"name": format!("r{number}"), "members": [format!("service:m{number}")], "rules": [{"allow": ["s/*"]}]});
    for thousand in 0..10 {
        writer
            .post("apply", json!({"roles": Value::from_iter((thousand * 1000..).take(1000).map(role))}))
            .await
            .expect(200);
    }
    let (agent, follower) = (writer.agent().await, writer.setup.start().await);
    for gateway in [&writer, &follower] {
        eventually("a whole call is made within one compilation", async || {
            until_idle(gateway).await;
            let members = [format!("service:m{}", uuid::Uuid::now_v7().simple())];
            let change = apply(&writer, &json!({"roles": [{"name": "r0", "members": members}]}));
            let mut has_fitted = false;
            while !has_fitted && gateway.get("roles/r0").await.json["members"] != json!(members) {
                let before = compilation(gateway);
                assert_eq!(agent.via(gateway).call("s__echo", "{}").await.kind(), "ok");
                has_fitted = before.is_some() && before == compilation(gateway);
            }
            change.await.unwrap().expect(200);
            has_fitted
        })
        .await;
    }
}

#[tokio::test]
async fn a_body_is_not_awaited_from_a_caller_who_may_not_use_the_route() {
    let gateway = Gateway::start("").await;
    let stranger = gateway.service("stranger").await;
    let console = Console::with_key(&gateway, &stranger.token).await;
    let token = format!("Authorization: Bearer {}", stranger.token);
    let cookie = format!("Cookie: {}", console.browser.cookies());
    for (route, proof) in [
        ("POST /admin/v1/apply", &token),
        ("PUT /admin/v1/roles/r", &token),
        ("POST /admin/v1/preview", &token),
        ("POST /admin/v1/explain", &token),
        ("POST /console/new-server", &cookie),
        ("POST /console/new-role", &cookie),
        ("POST /console/approvals/1", &cookie),
        ("POST /console/audit/export", &cookie),
    ] {
        let host = gateway.url.trim_start_matches("http://");
        let mut connection = BufReader::new(tokio::net::TcpStream::connect(host).await.unwrap());
        let head = format!("{route} HTTP/1.1\r\nHost: {host}\r\n{proof}\r\nContent-Length: 1000000\r\n\r\n");
        connection.write_all(head.as_bytes()).await.unwrap();
        let mut status = String::new();
        connection.read_line(&mut status).await.unwrap();
        assert_eq!(status.trim(), "HTTP/1.1 403 Forbidden", "{route}");
    }
}
