use crate::support::*;

const ROLES: &str = "roles: [{name: r, members: [service:agent, user:corp/u1], rules: [{allow: [s/*]}]}]\n";

async fn start() -> (Gateway, MockMcp, Agent) {
    let tools =
        vec![tool("get", "", json!({"annotations": {"readOnlyHint": true}})), tool("put", "", json!({}))];
    let (backend, issuer) = (MockMcp::with_tools(Speaks::Stateless, tools).await, Issuer::start("").await);
    let gateway = Gateway::start(&[&issuer.config(), &backend.config("s"), ROLES].concat()).await;
    let user = gateway.bearer(&issuer.token(json!({"client_id": "ide", "email": "u1@example.com"})));
    (gateway, backend, user)
}

async fn lock(gateway: &Gateway, words: &[&str]) -> String {
    let made =
        gateway.cli(&[&["locks", "add", "--json", "--reason", "marker"], words].concat()).await.success();
    made.parse::<Value>().unwrap()["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn each_kind_stops_new_and_running_calls_and_nothing_else() {
    let (gateway, backend, user) = start().await;
    let (agent, stranger) = (gateway.agent().await, gateway.service("stranger").await);
    for (words, expected) in [
        (&["server", "s"][..], ["denied", "denied", "denied"]),
        (&["tool", "s/p*"], ["ok", "denied", "denied"]),
        (&["writes"], ["ok", "denied", "denied"]),
        (&["principal", "user:corp/u1"], ["403", "403", "ok"]),
        (&["client", "ide"], ["403", "403", "ok"]),
    ] {
        let running = tokio::spawn(Reply::to(user.call_request("s__put", json!({"wait": true}), "")));
        eventually("the call runs", async || backend.running_calls() == 1).await;
        let id = lock(&gateway, words).await;
        assert_contains(running.await.unwrap().text, "has locked");
        eventually("the backend is hung up on", async || backend.running_calls() == 0).await;

        for ((who, tool), expected) in
            [(&user, "s__get"), (&user, "s__put"), (&agent, "s__put")].into_iter().zip(expected)
        {
            let reply = who.call(tool, "{}").await;
            assert_eq!(if reply.status == 403 { "403" } else { reply.kind() }, expected, "{words:?} {tool}");
            assert!(!reply.text.contains("marker"));
            assert_eq!(who.list().await.text.contains(tool), expected == "ok", "{words:?} {tool}");
            let found = Reply::to(gateway.v1(who, &format!("tools?q={tool}"), None)).await.text;
            assert_eq!(found.contains(tool), expected == "ok", "{words:?} {tool}");
        }
        assert_eq!(stranger.call("s__put", "{}").await.kind(), "unknown_tool");
        gateway.cli(&["locks", "remove", &id]).await.success();
        assert_eq!(user.call("s__put", "{}").await.kind(), "ok");
    }
    for action in ["lock.create", "lock.delete"] {
        let records = gateway.records_of(action).await;
        assert_eq!(records.len(), 5);
        assert_includes(&records[0]["detail"], json!({"kind": "server", "target": "s", "reason": "marker"}));
    }
}

#[tokio::test]
async fn open_streams_hear_of_a_lock_on_a_server_and_end_at_one_on_their_holder() {
    let (gateway, _backend, user) = start().await;
    let replica = gateway.setup.start().await;
    for era in Era::BOTH {
        let mut events = replica.bearer(&user.token).speaking(era).await.listen(&[]).await;
        let on_server = lock(&gateway, &["server", "s"]).await;
        assert_contains(&events.next().await["method"], "list_changed");
        let on_user = lock(&gateway, &["principal", "user:corp/u1"]).await;
        while !events.next().await.is_null() {}
        for id in [on_server, on_user] {
            gateway.delete(&format!("locks/{id}")).await.expect(204);
        }
        eventually("they are lifted", async || {
            replica.bearer(&user.token).list().await.text.contains("s__get")
        })
        .await;
    }
}

#[tokio::test]
async fn no_apply_reload_or_restart_lifts_a_lock() {
    let backend = MockMcp::start(Speaks::Stateless, &["put"]).await;
    let mut gateway = Gateway::start(ALLOW_ALL).await;
    let (agent, server) = (gateway.agent().await, json!({"name": "s", "mcp": {"url": backend.url}}));
    gateway.post("apply", json!({"servers": [server], "set": "all"})).await.expect(200);
    lock(&gateway, &["server", "s"]).await;
    gateway.post("apply", json!({"set": "all", "prune": true})).await.expect(200);
    gateway.reload(&(backend.config("s") + ALLOW_ALL)).await;
    gateway.stop().await;

    let gateway = gateway.setup.launch().await;
    assert_ne!(gateway.bearer(&agent.token).call("s__put", "{}").await.kind(), "ok");
    assert_contains(squeezed(&gateway.cli(&["locks", "list"]).await.success()), " server s ");
    assert!(backend.calls().is_empty());
}

#[tokio::test]
async fn a_lock_that_would_stop_nothing_or_its_own_maker_is_refused() {
    let (gateway, _backend, _) = start().await;
    for (words, cause) in [
        (&["server", "z"][..], "there is no server `z`"),
        (&["server"], "name the server"),
        (&["tool", "s__put"], "server/tool"),
        (&["tool", "s/Put"], "there is no tool `s/Put`"),
        (&["tool", "z/resource:*"], "there is no tool"),
        (&["client", "key:z"], "there is no client"),
        (&["principal", "user:crop/u1"], "there is no principal"),
        (&["principal", "group:corp/eng"], "a principal is user:"),
        (&["principal", "service:admin"], "lock you out"),
        (&["writes", "s"], "has no target"),
        (&["tool", "s/pt"], "the nearest is `put`"),
        (&["client", "service:agent"], "is locked as a principal"),
        (&["principal", "ann@example.com"], "not an email"),
    ] {
        assert_contains(gateway.cli(&[&["locks", "add"], words].concat()).await.failure(), cause);
    }
    assert!(gateway.items("locks").await.is_empty());
    gateway.agent().await;
    for (name, is_doubted) in
        [("service:agent", false), ("service:agnet", true), ("user:corp/a@example.com", true)]
    {
        let output = gateway.cli(&["locks", "add", "principal", name]).await;
        assert_eq!((output.code, output.stderr.contains("no key or recent token")), (Some(0), is_doubted));
    }
}

#[tokio::test]
async fn a_key_is_locked_by_its_id_and_a_lock_on_nobody_says_so() {
    let (gateway, _backend, user) = start().await;
    let (agent, sibling) = (gateway.agent().await, gateway.agent().await);
    let id = agent.token.split('_').nth(1).unwrap();
    for words in [["client", id], ["principal", id], ["client", &agent.token]] {
        let made = lock(&gateway, &words).await;
        agent.list().await.expect(403);
        sibling.list().await.expect(200);
        assert_eq!(gateway.items("locks").await[0]["target"], format!("key:{id}"));
        assert_contains(
            squeezed(&gateway.cli(&["keys", "list"]).await.success()),
            &format!("{id} agent locked"),
        );
        gateway.delete(&format!("locks/{made}")).await.expect(204);
    }
    user.list().await.expect(200);
    assert_contains(
        gateway.cli(&["locks", "add", "principal", "U1@example.com"]).await.failure(),
        "write `user:corp/u1`",
    );
    for (kind, target, hint) in [
        ("client", "0123456789abcdef", "no key has that id"),
        ("client", "IDE", "the nearest is `ide`"),
        ("client", "agent", "lock the principal `service:agent`"),
        ("principal", "user:corp/u1@example.com", "lock the principal `user:corp/u1`"),
    ] {
        assert_contains(
            gateway.post("locks", json!({"kind": kind, "target": target})).await.expect(201).field("warning"),
            hint,
        );
    }
    let page = Console::with_key(&gateway, ADMIN_KEY).await.get("/locks").await;
    assert_eq!(page.text().matches("may stop nothing").count(), 4);
}

#[tokio::test]
async fn a_lock_with_another_reason_stands_by_itself() {
    let (gateway, _backend, user) = start().await;
    for reason in [json!("Leak"), json!("Upgrade"), json!("Leak"), json!(null)] {
        gateway.post("locks", json!({"kind": "server", "target": "s", "reason": reason})).await.expect(201);
    }
    let locks = gateway.items("locks").await;
    assert_eq!(Vec::from_iter(locks.iter().map(|lock| &lock["reason"])), ["Leak", "Upgrade"]);
    let lift = async |index: usize| {
        gateway.cli(&["locks", "remove", locks[index]["id"].as_str().unwrap()]).await.stderr
    };
    assert_contains(lift(1).await, "still stand, on server `s` (Leak)");
    assert_eq!(user.call("s__get", "{}").await.kind(), "denied");
    gateway.post("locks", json!({"kind": "writes"})).await.expect(201);
    let enabled =
        Console::with_key(&gateway, ADMIN_KEY).await.post("/servers/s/switch", &[("to", "enabled")]).await;
    enabled.reads(200, "The lock for “Leak” is lifted. Other locks still stand, on writes.");
    assert_eq!(user.call("s__get", "{}").await.kind(), "ok");
}
