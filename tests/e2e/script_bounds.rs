//! What a script can't reach, and what it can't take from others.

use crate::scripts::backend;
use crate::support::*;

async fn start(settings: &str) -> (Gateway, MockMcp, Agent) {
    start_with("", settings).await
}

async fn start_with(more: &str, settings: &str) -> (Gateway, MockMcp, Agent) {
    let backend = backend().await;
    let roles = "roles: [{name: all, members: [service:agent, service:other], rules: [{allow: ['*/*']}]}]";
    let config = format!(
        "{more}{}metrics_listen: 127.0.0.1:0\nscripts: {{{settings}}}\n{roles}",
        backend.config("app")
    );
    let gateway = Gateway::start(&config).await;
    let agent = gateway.agent().await;
    (gateway, backend, agent)
}

fn cause(reply: &Reply) -> &str {
    reply.json["result"]["_meta"]["toolgate/script"]["cause"]
        .as_str()
        .unwrap_or_else(|| panic!("{}", reply.text))
}

#[tokio::test]
async fn each_bound_stops_its_script_and_no_other() {
    let (gateway, backend, agent) = start("cpu: 400ms, memory: 32MiB, calls: 5, output_bytes: 1000").await;
    let other = gateway.service("other").await;
    for (code, causes) in [
        ("for (;;) try { for (;;); } catch {}", "cpu"),
        ("/^(a+)+$/.test('a'.repeat(60) + '!')", "cpu"),
        ("const f = () => Promise.resolve().then(f); await f()", "cpu memory"),
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 20).fill(1))", "memory"),
        ("return 'é'.repeat(600)", "output"),
        ("for (;;) try { await tools.app__read() } catch {}", "calls"),
        ("await Promise.all([1, 2, 3, 4, 5, 6].map(() => tools.app__write()))", "calls"),
        (&"[".repeat(50_000), "crash syntax"),
    ] {
        let (stopped, beside) = tokio::join!(agent.script(code), other.script("return 1"));
        assert!(causes.contains(cause(&stopped)), "{code:.60}: {}", stopped.text);
        assert_eq!(beside.said(), "1");
    }
    assert_eq!(backend.calls().len(), 5);
    assert_eq!(gateway.metric("toolgate_scripts_total", &["toolgate_outcome=\"calls\""]).await, Some(2.0));

    let chatty = agent.script("for (let i = 0; i < 5000; i++) console.log('line', i); return 1").await;
    assert_contains(&chatty.text, "The log is cut here");
    assert_contains(agent.script(&" ".repeat(70_000)).await.said(), "over the limit of 61440 bytes");
}

#[tokio::test]
async fn parallel_calls_past_the_bound_wait_and_a_script_that_hangs_runs_out_of_time() {
    let (_gateway, backend, agent) = start("parallel: 3, timeout: 3s").await;
    let running = agent
        .script("return (await Promise.all([...Array(7)].map(() => tools.app__read({wait: true})))).length");
    let (reply, ()) = tokio::join!(running, async {
        eventually("three calls", async || backend.running_calls() == 3).await;
        assert_eq!((agent.call("app__read", "{}").await.kind(), backend.calls().len()), ("ok", 4));
        backend.release.add_permits(7);
    });
    assert_eq!(reply.said(), "7");

    let hung = agent.script("await tools.app__write({wait: true})").await;
    assert_eq!((hung.kind(), cause(&hung)), ("timeout", "timeout"));
    assert_contains(hung.said(), "- app__write {\"wait\":true} (it may have acted: check)");
}

#[tokio::test]
async fn an_engine_has_no_secret_and_nothing_of_an_earlier_script() {
    let (gateway, backend, agent) = start("").await;
    agent.script("globalThis.left = 1; Object.prototype.also = 2").await;
    let probing = "return [typeof left, typeof ({}).also, typeof process, typeof require, typeof fetch, typeof std, typeof os]";
    assert_eq!(agent.script(probing).await.said(), json!(vec!["undefined"; 7]).to_string());
    assert_eq!(agent.script("await import('std')").await.kind(), "tool_error");

    let (killed, ()) = tokio::join!(agent.script("await tools.app__write({wait: true})"), async {
        eventually("the call", async || backend.running_calls() == 1).await;
        let parent = gateway.pid().to_string();
        let engines = Output::of(tokio::process::Command::new("ps").args(["-o", "pid=", "--ppid", &parent]))
            .await
            .success();
        for engine in engines.split_whitespace() {
            let Ok(environment) = std::fs::read_to_string(format!("/proc/{engine}/environ")) else {
                continue;
            };
            assert!(["TZ=UTC0\0", ""].contains(&environment.as_str()), "{environment}");
            let is_confined = async || {
                std::fs::read_to_string(format!("/proc/{engine}/status"))
                    .map_or(true, |status| status.contains("Seccomp:\t2"))
            };
            eventually("the filter", is_confined).await;
            Output::of(tokio::process::Command::new("kill").args(["-KILL", engine])).await;
        }
        backend.release.add_permits(1);
    });
    assert_eq!(cause(&killed), "crash");
    // A spare that was killed too may not have ended yet.
    eventually("a new engine", async || agent.script("return 1").await.said() == "1").await;
}

#[tokio::test]
async fn the_operator_can_turn_scripts_off_or_run_them_unconfined() {
    let (_gateway, _backend, agent) = start("enabled: false").await;
    assert_contains(agent.script("return 1").await.said(), "Scripts are off");
    assert!(!agent.at("/mcp/profiles/search").tool_names().await.contains(&"run_script".into()));

    let (_gateway, _backend, agent) = start("sandbox: off").await;
    assert_eq!(agent.script("return 1").await.said(), "1");
}

#[tokio::test]
async fn a_caller_who_sits_on_the_memory_for_scripts_loses_it_to_one_who_has_less() {
    let (gateway, backend, agent) = start_with("memory_limit_bytes: 268435456\n", "").await;
    let other = gateway.service("other").await;
    let holding = agent.script("const kept = new Uint8Array(38 << 20).fill(1); await new Promise((go) => setTimeout(go, 100)); await tools.app__read({wait: true}); return kept.length");
    let (held, grown) = tokio::join!(holding, async {
        eventually("it holds its memory", async || backend.running_calls() == 1).await;
        let grown = other.script("const kept = new Uint8Array(18 << 20).fill(1); await new Promise((go) => setTimeout(go, 200)); return kept.length").await;
        backend.release.add_permits(1);
        grown
    });
    assert_eq!((cause(&held), grown.kind()), ("memory", "ok"));
}
