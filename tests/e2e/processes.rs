//! `stdio` servers.

use crate::support::*;

async fn start(more: &str) -> Gateway {
    let stdio =
        "stdio: {command: [bash, bin/server.sh], env: {TOKEN: {env: CHILD_TOKEN}, MODE: plain-setting}}";
    let roles = "roles: [{name: r, members: [service:agent, service:other], rules: [{allow: ['*/*']}]}]";
    let setup = Setup::new(&format!("servers: [{{name: s, {stdio}, {more}}}]\n{roles}")).await;
    setup.write("bin/server.sh", include_str!("fixtures/stdio-server.sh"));
    setup.env("CHILD_TOKEN", "marker-secret-42").start().await
}

/// The server's process and its child.
async fn pids(agent: &Agent) -> String {
    let reply = agent.call("s__pids", "{\n}").await;
    assert_eq!(reply.kind(), "ok", "{}", reply.text);
    reply.said().to_owned()
}

#[tokio::test]
async fn a_process_gets_a_minimal_environment_and_no_roots_and_its_stderr_is_logged() {
    let gateway = start("").await;
    let agent = gateway.agent().await.declaring(json!({"roots": {}, "elicitation": {}}));
    let reply = agent.call("s__world", "{}").await;
    let [variables, values, folder, declared] = reply.said().split(" | ").collect::<Vec<_>>()[..] else {
        panic!("{reply:?}")
    };
    for own in ["TOOLGATE_", "CHILD_TOKEN", "XDG_CONFIG_HOME"] {
        assert!(!variables.contains(own), "{variables}");
    }
    assert_eq!(values, "[redacted] plain-setting");
    assert_eq!(std::fs::canonicalize(folder).unwrap(), gateway.setup.path("").canonicalize().unwrap());
    assert!(declared.contains("elicitation") && !declared.contains("roots"), "{declared}");
    let result = agent.call("s__nan", "{}").await.json["result"].take();
    assert_eq!(result["structuredContent"], json!({"n": ["NaN", "-Infinity"]}));
    for garbled in ["s__garbled", "s__late"] {
        assert_contains(agent.call(garbled, "{}").await.said(), "not valid JSON");
    }
    assert_includes(&gateway.logged("stderr")[0], json!({"server": "s", "line": "started with [redacted]"}));
    assert!(!gateway.get("servers").await.text.contains("marker-secret"));
}

#[tokio::test]
async fn principals_share_a_process_only_if_it_is_shareable_and_shutdown_ends_all() {
    for is_shareable in [false, true] {
        let mut gateway = start(&format!("shareable: {is_shareable}")).await;
        let (first, other) =
            (pids(&gateway.agent().await).await, pids(&gateway.service("other").await).await);
        assert_eq!((pids(&gateway.agent().await).await == first, other == first), (true, is_shareable));
        gateway.stop().await;
        all_end(&format!("{first} {other}")).await;
    }
}

#[tokio::test]
async fn a_process_is_ended_when_idle_or_removed() {
    let gateway = start("idle_timeout: 200ms").await;
    all_end(&pids(&gateway.agent().await).await).await;

    let gateway = start("shareable: true").await;
    let running = pids(&gateway.agent().await).await;
    gateway.reload("servers: []").await;
    all_end(&running).await;
}

#[tokio::test]
async fn a_crashed_process_is_restarted_with_back_off() {
    let gateway = start("").await;
    let agent = gateway.agent().await;
    let first = pids(&agent).await;
    assert_contains(agent.call("s__crash", "{}").await.said(), "The tool may have acted");
    assert_eq!(gateway.calls().await[1]["reason"], "its process ended (exit status: 3)");
    assert_contains(gateway.cli(&["status"]).await.success(), "\n  panic at [redacted]\n");
    all_end(&first).await;
    assert_ne!(pids(&agent).await, first);

    eventually("starts are spaced out", async || {
        agent.call("s__pids", "{}").await;
        agent.call("s__crash", "{}").await;
        gateway.calls().await.iter().any(|record| record["reason"].to_string().contains("keeps exiting"))
    })
    .await;
    eventually("it runs again", async || agent.call("s__pids", "{}").await.kind() == "ok").await;
}

#[tokio::test]
async fn probe_and_status_show_why_a_process_does_not_start() {
    let script = "seq 5000 >&2; echo \"Error: $TOKEN is not a key\" >&2; exit 1";
    let stdio = json!({"command": ["sh", "-c", script], "env": {"TOKEN": {"env": "CHILD_TOKEN"}}});
    let setup = Setup::new(&format!("servers: [{{name: s, stdio: {stdio}}}]")).await;
    let gateway = setup.env("CHILD_TOKEN", "marker-secret-42").start().await;
    // The later probes meet the pause between starts.
    for command in [&["status"][..], &["probe", "s"], &["probe", "s"], &["probe", "s"], &["probe", "s"]] {
        let shown = gateway.cli(command).await.stdout;
        assert_contains(&shown, "Error: [redacted] is not a key");
        assert!(!shown.contains("4900"), "{shown}");
    }
}

#[tokio::test]
async fn a_process_goes_on_starting_after_its_call_has_timed_out() {
    let script = "while test -e hold; do sleep 0.02; done; echo >>starts; exec bash server.sh";
    let work = tempfile::tempdir().unwrap();
    std::fs::write(work.path().join("server.sh"), include_str!("fixtures/stdio-server.sh")).unwrap();
    let server =
        json!({"name": "s", "stdio": {"command": ["sh", "-c", script], "cwd": work.path()}, "timeout": "1s"});
    let gateway = Gateway::start(&format!("servers: [{server}]\n{ALLOW_ALL}")).await;
    let (agent, starts) =
        (gateway.agent().await, || std::fs::read(work.path().join("starts")).unwrap().len());
    std::fs::write(work.path().join("hold"), "").unwrap();
    assert_contains(agent.call("s__pids", "{}").await.said(), "did not run");
    std::fs::remove_file(work.path().join("hold")).unwrap();
    eventually("it has started", async || starts() == 2).await;
    pids(&agent).await;
    assert_eq!(starts(), 2);
}
