//! `toolgate import`, and the references that it writes.

use crate::support::*;

/// A home folder that holds nothing of the developer's, with a project in it.
async fn machine() -> Setup {
    let setup = Setup::new("").await;
    let home = setup.path("home");
    let unset =
        ["CODEX_HOME", "CLAUDE_CONFIG_DIR", "APPDATA"].iter().fold(setup, |setup, name| setup.env(name, ""));
    unset.env("HOME", home.to_str().unwrap())
}

async fn import(setup: &Setup, arguments: &[&str]) -> Output {
    setup.write("project/README", "");
    Output::of(setup.command(&[&["import"], arguments].concat()).current_dir(setup.path("project"))).await
}

fn servers_in(yaml: &str) -> Vec<Value> {
    let mut config: Value = serde_saphyr::from_str(yaml).unwrap();
    serde_json::from_value(config["servers"].take()).unwrap()
}

#[tokio::test]
async fn each_client_s_files_are_found_and_converted_without_their_secrets() {
    let setup = machine().await;
    let vscode = include_str!("fixtures/import/vscode.json").replace('\n', "\r\n");
    let as_utf16 = format!("\u{feff}{vscode}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    setup.write("project/.vscode/mcp.json", as_utf16);
    setup.write("project/tools/README", "");
    setup.write("home/.codex/config.toml", concat!("\u{feff}", include_str!("fixtures/import/codex.toml")));
    setup.write("home/.gemini/settings.json", include_str!("fixtures/import/gemini.json"));
    let desktop = "home/Library/Application Support/Claude/claude_desktop_config.json";
    setup.write(desktop, include_str!("fixtures/import/desktop.json"));
    setup.write("home/.cursor/mcp.json", "{\n\"mcpServers\": literal-eight}");
    let root = setup.path("").canonicalize().unwrap();
    let [project, other] = ["project", "other"].map(|name| root.join(name).to_str().unwrap().to_owned());
    let server = |name: &str| json!({"command": name, "env": {"PASSWORD": "${PASSWORD:-literal-nine}"}});
    let state = json!({
        "mcpServers": {"paused": server("paused")},
        "projects": {project: {"disabledMcpServers": ["paused"], "disabledMcpjsonServers": ["rejected"]}, other: {"mcpServers": {"db": server("db")}}},
    });
    setup.write("home/.claude.json", state.to_string());
    let own =
        json!({"rejected": server("rejected"), "denied": server("denied"), "my.files": {"command": "files"}});
    setup.write("project/.mcp.json", json!({"mcpServers": own}).to_string());
    let denials =
        json!({"permissions": {"deny": ["Bash(rm:*)", "mcp__denied", "mcp__my_files__write__all"]}});
    setup.write("project/.claude/settings.local.json", denials.to_string());

    let Output { code, stdout, stderr } = import(&setup, &["--offline"]).await;
    assert!(
        code == Some(0) && !stdout.contains("literal") && !stderr.contains("literal"),
        "{stdout}{stderr}"
    );
    for note in stderr.lines().filter(|line| line.contains("left out")) {
        assert_contains(&stdout, note);
    }
    assert_current("tests/e2e/snapshots/import.txt", &stdout.replace(root.to_str().unwrap(), ""));
    setup.write("toolgate.yaml", &stdout);
    assert_contains(setup.run(&["check", "--skip-secrets"]).await.success(), "roles: 1,");
}

#[tokio::test]
async fn imported_servers_get_what_their_client_gave_them_and_show_no_secret() {
    let (guard, setup) = (MockProvider::start("/auth").await, machine().await);
    let (remote, old) =
        (MockMcp::start(Speaks::Sessions, &["get"]).await, MockMcp::start(Speaks::OldSse, &["get"]).await);
    let guarded = MockMcp::guarded(Speaks::Stateless, &guard).await;
    let host = remote.url.trim_start_matches("http://").trim_end_matches("/mcp");
    let arguments =
        ["seen/a", "--key=${SOME_KEY}", "--token", "marker-one", "{x} {user_dir} $(DB)", "${PLACE}/x"];
    let servers = json!({
        "a": {
            "command": "bash",
            "args": ([&["server.sh"], &arguments[..]].concat()),
            "env": {"API_KEY": "marker-two", "DB": "postgres://u:${DB_PW}@h/${DB_NAME:-app}"},
            "disabledTools": ["erase"],
        },
        "b": {"command": "bash", "args": ["server.sh", "seen/b"], "env": {"API_KEY": "marker-three"}, "envFile": ".env", "env_vars": ["ABSENT"]},
        "joined": {"url": "http://${HOST}/s/${PATH_KEY}/mcp", "headers": {"Authorization": "Bearer ${SOME_KEY}", "X-Sign": "v1=${DB_PW}", "X-Team": "${TEAM:-}"}},
        "login": {"url": format!("http://marker%2Dfour@{host}/login")},
        "old": {"command": "npx", "args": ["mcp-remote", old.url]},
        "guarded": {"type": "http", "url": guarded.url},
    });
    setup.write("project/.mcp.json", json!({"mcpServers": servers}).to_string());
    setup.write("project/server.sh", include_str!("fixtures/import/server.sh"));
    setup.write("project/seen/README", "");
    setup.write("project/.env", "EXTRA=marker$five\n");
    let yaml = import(&setup, &[".mcp.json", "--secrets-dir", "../secrets"]).await.success();
    let credentials =
        Vec::from_iter(servers_in(&yaml)[4..].iter().map(|server| server["credential"].clone()));
    assert_eq!(credentials, [Value::Null, json!({"user_oauth": {}})]);
    let mode = |name| {
        std::os::unix::fs::PermissionsExt::mode(&setup.path(name).metadata().unwrap().permissions()) & 0o777
    };
    assert_eq!([mode("secrets"), mode("secrets/API_KEY")], [0o700, 0o600]);

    setup.write("toolgate.yaml", &yaml);
    let variables = [
        ("SOME_KEY", "marker-six"),
        ("DB_PW", "marker-seven"),
        ("PATH_KEY", "marker-eight"),
        ("PLACE", "/a/long/place"),
        ("HOST", host),
    ];
    let gateway =
        variables.iter().fold(setup.clone(), |setup, (name, value)| setup.env(name, value)).start().await;
    let agent = gateway.service("my-agent").await;
    let tools = agent.tool_names().await;
    assert!(tools.contains(&"b__erase".into()) && !tools.contains(&"a__erase".into()), "{tools:?}");
    let mut shown = yaml;
    for tool in ["a__show", "b__show", "joined__get", "login__get", "old__get"] {
        let reply = agent.call(tool, "{}").await;
        assert_eq!(reply.kind(), "ok", "{}", reply.text);
        shown += &reply.text;
    }
    assert_contains(&shown, "/a/long/place/x");
    assert_contains(&shown, "postgres://u:[redacted]@h/app");
    assert_eq!(gateway.bearer(ADMIN_KEY).call("old__get", "{}").await.kind(), "ok");
    assert!(!gateway.service("other").await.tool_names().await.contains(&"old__get".into()));

    let project = setup.path("project").canonicalize().unwrap().display().to_string();
    let seen = |name: &str| std::fs::read_to_string(setup.path("project/seen").join(name)).unwrap();
    let given = "--key=marker-six\n--token\nmarker-one\n{x} {user_dir} $(DB)\n/a/long/place/x";
    assert_eq!(
        seen("a"),
        format!("{project}\n{given}\nkey=marker-two db=postgres://u:marker-seven@h/app file= absent=unset\n")
    );
    assert_eq!(seen("b"), format!("{project}\nkey=marker-three db= file=marker$five absent=unset\n"));
    let [joined, login] = &remote.calls()[..] else { panic!("two calls") };
    assert_eq!([joined.uri.path(), login.uri.path()], ["/s/marker-eight/mcp", "/login"]);
    assert_eq!(
        [&joined.headers["authorization"], &joined.headers["x-sign"]],
        ["Bearer marker-six", "v1=marker-seven"]
    );
    assert_eq!(login.headers["authorization"], "Basic bWFya2VyLWZvdXI6");

    remote.state().fixed_result =
        Some(json!({"content": [{"type": "text", "text": "marker-eight marker-seven"}]}).to_string());
    shown += &agent.call("joined__get", "{}").await.text;
    for path in ["servers", "servers/joined", "audit?limit=1000"] {
        shown += &gateway.get(path).await.expect(200).text;
    }
    for command in [&["probe", "joined"][..], &["servers", "list"], &["status"]] {
        shown += &gateway.cli(command).await.success();
    }
    shown += &gateway.log();
    assert!(!shown.contains("marker"), "{shown}");

    // Nothing that reads the host comes in through the API.
    let with_default = json!({"env": "SOME_KEY", "default": "a"});
    for server in [
        json!({"name": "x", "mcp": {"url": {"env": "HOST"}}}),
        json!({"name": "x", "mcp": {"url": remote.url}, "credential": {"bearer": with_default}}),
        json!({"name": "x", "mcp": {"url": remote.url}, "headers": {"X-A": {"join": [with_default]}}}),
    ] {
        assert_contains(&gateway.put("servers/x", server).await.expect(400).text, "file");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_imported_is_refused_without_its_content() {
    let setup = machine().await;
    import(&setup, &[]).await.refusal(1, "found no MCP server");
    for (name, text, message) in [
        ("a.json", "{\n\"mcpServers\": {\"a\": marker}}", "a.json:2: this is not JSON"),
        ("a.json", r#"{"mcpServers": {"a": {"command": "C:\marker"}}}"#, "a.json:1: this is not JSON"),
        ("a.toml", "[mcp_servers.a]\nbearer_token = marker", "a.toml:2: this is not TOML"),
        ("a.json", r#"{"mcpServers": ["marker"]}"#, "`mcpServers` must be an object"),
        ("a.json", r#"{"mcp": {"excluded": {"marker": 1}}}"#, "`mcp.excluded` must be a list"),
        ("a.json", "{}", "names no MCP server"),
    ] {
        setup.write(&format!("project/{name}"), text);
        let output = import(&setup, &[name]).await;
        assert!(!output.stderr.contains("marker"), "{output:?}");
        output.refusal(1, message);
    }

    let from_input = async |key: &str| {
        let text = format!("[mcp_servers.a]\ncommand = 'a'\nenv.API_KEY = '{key}'");
        Output::given(&mut setup.command(&["import", "-", "--secrets-dir", "keys"]), &text).await
    };
    assert_eq!(from_input("first").await.success(), from_input("first").await.success());
    from_input("second").await.refusal(1, "holds another secret");
}

#[tokio::test]
async fn a_home_folder_stays_the_users_and_oddly_named_secrets_are_not_printed() {
    let setup = machine().await;
    let settings = json!({"TOKEN_TYPE": "jwt", "TOKEN_BUDGET": "4096", "LLM": "Meta-Llama-3-70B-Instruct"});
    let secrets = json!({
        "VAULT_SECRET_ID": "marker",
        "PASSWORD_PROD": "marker",
        "CREDS_JSON": r#"{"a":"marker"}"#,
        "TG_SESSION": "marker123",
        "LI_AT": "x_9Zk3-x9Qm_T7vB2-marker_a8Bc-d9Ef",
    });
    let container = ["docker", "run", "-u", "node:node", "-p", "80:80/tcp", "image", "~/a"];
    let servers = json!({
        "files": {"command": "files", "args": ["~", "~/Documents", "--db=~/a.db", "~a"], "env": {"NOTES": "~/notes"}},
        "script": {"command": "bash", "args": ["-c", ". ~/.env && exec server"]},
        "container": {"command": container, "env": settings},
        "named": {"command": "a", "args": ["-u", "root", "-p", "markerone", "--user=me:markertwo"], "env": secrets},
    });
    setup.write("project/.mcp.json", json!({"mcpServers": servers}).to_string());
    let Output { stdout, stderr, .. } = import(&setup, &[]).await;
    assert!(!stdout.contains("marker") && !stderr.contains("marker"), "{stdout}{stderr}");
    let servers = servers_in(&stdout.replace(setup.path("home").to_str().unwrap(), "/h"));
    let [files, script, kept] = [0, 1, 2].map(|index| &servers[index]["stdio"]);
    assert_eq!(files["command"], json!(["files", "/h", "/h/Documents", "--db=/h/a.db", "~a"]));
    assert_eq!([&files["env"], &script["env"]], [&json!({"NOTES": "/h/notes"}), &json!({"HOME": "/h"})]);
    assert_eq!([&kept["command"], &kept["env"]], [&json!(container), &settings]);
}
