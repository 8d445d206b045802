//! `command` servers.

use crate::support::*;

const CONFIG: &str = r#"
servers:
  - name: ops
    timeout: 3s
    command:
      max_output_bytes: 100000
      env: {TOKEN: {env: CHILD_TOKEN}}
      tools:
        - name: show
          input_schema: {type: object, properties: {word: {}, depth: {}, files: {}, mode: {default: fast}}}
          run: [printf, "[%s]", "{word}", "--depth={depth}", "{mode}", "{{word}} {.a}", --, "{files}"]
        - {name: wrapped, input_schema: {properties: {p: {}}}, run: [env, --, sort, "{p}"]}
        - {name: gapped, input_schema: {properties: {u: {}, p: {}}}, run: [sort, -T, "{u}", --, "{p}"]}
        - {name: cat, run: [cat], stdin: json}
        - {name: quiet, run: [cat]}
        - {name: env, run: [env]}
        - {name: fail, run: [sh, -c, "echo partial; echo no such disk >&2; exit 3"]}
        - {name: differ, run: [sh, -c, "seq 3000; exit 1"]}
        - {name: warn, run: [sh, -c, "echo done; echo careful $TOKEN >&2"]}
        - {name: list, run: [sh, -c, "echo [$(seq -s, 15000)]; echo careful >&2"]}
        - {name: flood, run: ["yes"]}
        - {name: straggle, run: [sh, -c, "sleep 600 & echo $!"]}
        - {name: hang, run: [sh, -c, "sleep 600 & echo $$ $! >> pids; wait"]}
"#;

async fn start(config: &str) -> (Gateway, Agent) {
    let gateway = Setup::new(&format!("{config}{ALLOW_ALL}"))
        .await
        .env("CHILD_TOKEN", "marker-secret-42")
        .launch()
        .await;
    let agent = gateway.agent().await.at("/mcp/servers/ops");
    (gateway, agent)
}

#[tokio::test]
async fn a_value_is_one_argument_and_never_a_flag() {
    let (_gateway, agent) = start(CONFIG).await;
    for (arguments, expected) in [
        (json!({"word": "w"}), "[w][fast][{word} {.a}][--]"),
        (
            json!({"word": "a b; $(id) {depth}", "depth": -1, "files": ["-rf", "é"]}),
            "[a b; $(id) {depth}][--depth=-1][fast][{word} {.a}][--][-rf][é]",
        ),
    ] {
        assert_eq!(agent.call("show", arguments).await.said(), expected);
    }
    assert_contains(agent.call("wrapped", json!({"p": "--version"})).await.said(), "take it for a flag");
    for (tool, absent) in [("show", "`word` is needed"), ("gapped", "`u` is needed")] {
        assert_contains(agent.call(tool, json!({"p": "--version"})).await.said(), absent);
    }
    for arguments in [
        json!({"word": "--exec=x"}),
        json!({"word": ["a", "-b"]}),
        json!({"word": -9}),
        json!({"word": "a\0b"}),
        json!({"word": "x".repeat(3_000_000)}),
    ] {
        assert_eq!(agent.call("show", arguments).await.kind(), "invalid_arguments");
    }
}

#[tokio::test]
async fn input_output_and_errors() {
    let (_gateway, agent) = start(CONFIG).await;
    assert_contains(
        agent.call("cat", r#"{"n":12345678901234567890123}"#).await.text,
        r#""structuredContent":{"n":12345678901234567890123}"#,
    );
    assert_eq!(agent.call("quiet", json!({"a": 1})).await.said(), "");
    let failed = agent.call("fail", "{}").await;
    assert_eq!(
        (failed.kind(), failed.said()),
        ("tool_error", "The command failed with exit code 3.\nno such disk")
    );
    assert_contains(agent.call("flood", "{}").await.said(), "more than `max_output_bytes` (100000)");

    let environment = agent.call("env", "{}").await;
    assert_contains(environment.said(), "TOKEN=[redacted]");
    for own in ["TOOLGATE_", "CHILD_TOKEN", "XDG_CONFIG_HOME"] {
        assert!(!environment.said().contains(own), "{own}");
    }
}

#[tokio::test]
async fn a_secret_that_is_a_number_spoils_no_other_number_and_no_json() {
    let setup = Setup::new(&format!("{CONFIG}{ALLOW_ALL}")).await.env("CHILD_TOKEN", "10000000");
    let gateway = setup.start().await;
    let reply = gateway.agent().await.call("ops__cat", r#"{"account":10000000,"total":210000000}"#).await;
    assert_contains(reply.text, r#""structuredContent":{"account":"[redacted]","total":210000000}"#);
}

#[tokio::test]
async fn nothing_that_a_command_started_outlives_its_call() {
    let (gateway, agent) = start(CONFIG).await;
    all_end(agent.call("straggle", "{}").await.said().trim()).await;
    assert_eq!(agent.call("hang", "{}").await.kind(), "timeout");
    all_end(std::fs::read_to_string(gateway.setup.path("pids")).unwrap().trim()).await;
}

#[tokio::test]
async fn five_run_at_once_and_a_cancelled_one_is_killed() {
    let (gateway, agent) = start(&CONFIG.replace("timeout: 3s", "max_queued_calls: 0")).await;
    let calls: Vec<_> = (0..5).map(|_| tokio::spawn(agent.call_request("hang", "{}", "").send())).collect();
    let pids = || std::fs::read_to_string(gateway.setup.path("pids")).unwrap_or_default();
    eventually("five run", async || pids().lines().count() == 5).await;
    assert_contains(agent.call("cat", "{}").await.said(), "limit of 5 concurrent calls");
    calls.iter().for_each(tokio::task::JoinHandle::abort);
    all_end(pids().replace('\n', " ").trim()).await;
}

#[tokio::test]
async fn mistakes_show_at_start_and_the_api_defines_no_command() {
    for (run, expected) in [
        ("[no-such-program]", "there is no program `no-such-program`"),
        ("[./toolgate.yaml]", "there is no program"),
        ("[cat, '{pth}']", "`pth` is not a property"),
        ("['{program}']", "no argument may choose"),
    ] {
        let setup = Setup::new(&format!(
            "servers:\n  - name: s\n    command:\n      tools:\n        - name: t\n          run: {run}"
        ))
        .await;
        let error = setup.run(&["serve"]).await.failure();
        assert!(error.contains("toolgate.yaml:6: ") && error.contains(expected), "{error}");
    }
    let (gateway, server) = (
        Gateway::start("").await,
        json!({"name": "s", "command": {"tools": [{"name": "t", "run": ["true"]}]}}),
    );
    assert_contains(
        gateway.put("servers/s", server.clone()).await.expect(400).text,
        "only in the operator's file",
    );
    assert_contains(gateway.post("preview", server).await.expect(400).text, "only in the operator's file");
}

#[tokio::test]
async fn neither_stream_is_lost_and_standard_output_stays_apart() {
    let (gateway, agent) = start(CONFIG).await;
    let text = |text: &str| json!({"type": "text", "text": text});
    let content = async |tool| agent.call(tool, "{}").await.json["result"]["content"].take();
    assert_eq!(content("fail").await[1], text("partial\n"));
    let lines = String::from_iter((1..=3000).map(|number| format!("{number}\n")));
    assert_eq!(content("differ").await, json!([text("The command failed with exit code 1."), text(&lines)]));
    assert_eq!(content("warn").await, json!([text("done\n"), text("Standard error:\ncareful [redacted]")]));

    let printed = gateway.cli_as(&agent, &["call", "ops", "warn"]).await;
    assert_contains(&printed.stderr, "careful");
    assert_eq!(printed.success(), "done\n");

    let agent = gateway.agent().await;
    let stored = agent.call("ops__list", "{}").await.json["result"].take();
    assert_eq!(stored["content"][1], text("Standard error:\ncareful"));
    let asked =
        json!({"handle": stored["_meta"]["toolgate/result"]["handle"], "part": "text", "path": "$[-1]"});
    assert_eq!(agent.call("read_result", asked).await.said(), "[15000]");
}
