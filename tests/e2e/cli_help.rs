use crate::support::*;

#[tokio::test]
async fn each_level_of_a_call_s_help_fetches_only_what_it_shows() {
    let padding = json!({"inputSchema": {"type": "object", "description": "x".repeat(50_000)}, "annotations": {"readOnlyHint": true}});
    let tools =
        vec![crate::cli_calls::create_issue(), tool("log", &"Show the commits. ".repeat(1000), padding)];
    let backend = MockMcp::with_tools(Speaks::Stateless, tools).await;
    let gateway =
        Gateway::start(&(backend.config_with("git", "description: Repositories") + ALLOW_ALL)).await;
    let (relay, agent, mut all) = (Relay::start(&gateway).await, gateway.agent().await, String::new());
    for (words, request, most_bytes) in [
        ("call", "GET /v1/servers", 150),
        ("call git --help", "GET /v1/servers/git", 400),
        ("call git create_issue --help", "GET /v1/tools/git/create%5Fissue", 1400),
        ("search new issue", "GET /v1/tools", 600),
    ] {
        let mut command = gateway.command_as(&agent, &Vec::from_iter(words.split(' ')));
        all += &format!(
            "$ toolgate {words}\n{}\n",
            Output::of(command.env("TOOLGATE_URL", &relay.url)).await.success()
        );
        let seen = relay.take();
        assert!(seen.len() == 1 && seen[0].0 == request && seen[0].1 <= most_bytes, "{seen:?}");
    }
    assert_current("tests/e2e/snapshots/call.txt", &all);
}

#[tokio::test]
async fn each_client_s_configuration_is_as_committed() {
    let (setup, mut all) =
        (Setup::new("").await.env("TOOLGATE_URL", "https://tools.example.com/"), String::new());
    for client in model::McpClient::EACH {
        let ways = [&[][..], &["--token-env", "TOOLGATE_TOKEN"], &["--stdio", "--profile", "review"]];
        for flags in &ways[..if client.needs_stdio() { 1 } else { 3 }] {
            let words = [&["connect", client.as_str()], *flags].concat();
            let Output { code, stdout, stderr } = setup.run(&words).await;
            assert!(
                code == Some(0)
                    && (stdout.starts_with('[') || serde_json::from_str::<Value>(&stdout).is_ok())
            );
            let text = stdout.split_whitespace().collect::<Vec<_>>().join(" ");
            all += &format!("$ toolgate {}\n{text}\n{stderr}\n", words.join(" "));
        }
    }
    let program = std::fs::canonicalize(env!("CARGO_BIN_EXE_toolgate")).unwrap();
    assert_current(
        "tests/e2e/snapshots/connect.txt",
        &all.replace(program.to_str().unwrap(), "/usr/bin/toolgate"),
    );
}

#[tokio::test]
async fn completions_load_and_no_color_is_heeded() {
    let setup = Setup::new("").await;
    setup.write("completion.bash", setup.run(&["completion", "bash"]).await.success());
    let script = "source completion.bash; COMP_WORDS=(toolgate skills sy); COMP_CWORD=2; _toolgate toolgate sy skills; echo $COMPREPLY";
    let mut shell = tokio::process::Command::new("bash");
    assert_eq!(Output::of(shell.args(["-c", script]).current_dir(setup.path(""))).await.success(), "sync\n");

    let colored = setup.env("CLICOLOR_FORCE", "1");
    assert!(colored.clone().env("NO_COLOR", "").run(&["--help"]).await.success().contains('\u{1b}'));
    assert!(!colored.env("NO_COLOR", "1").run(&["--help"]).await.success().contains('\u{1b}'));
}
