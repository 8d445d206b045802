//! Each user's processes have their own folders, and the machine's settings.

use super::*;

const SERVERS: &str = r#"
servers:
  - name: ops
    command: &shell
      env: {NOTES: "{user_dir}/notes"}
      tools: [{name: sh, input_schema: {properties: {script: {}}}, run: [bash, -c, "{script}", "{user_dir}"]}]
  - {name: more, command: *shell}
  - {name: free, command: *shell, sandbox: off}
  - name: kept
    stdio:
      command: [bash, -c, 'echo >>"$0/starts"; echo "$HOME" >>~/.npm-like; exec bash "$SERVER"', "{user_dir}"]
      env: {SERVER: {env: SERVER_PATH}, MODE: "{user_dir} {{user_dir}}"}
      cwd: "{user_dir}/work"
roles: [{name: r, members: [service:ann, service:bob], rules: [{allow: ["*/*"]}]}]
"#;

on_every_system!(no_user_reaches_anothers_folders);

async fn prepare() -> Setup {
    let setup = Setup::new(SERVERS).await;
    setup.write("server.sh", include_str!("../fixtures/stdio-server.sh"));
    setup.write("operator/.npmrc", "fund=false");
    setup.write("operator/.some-server/state", "");
    let [home, server] = ["operator", "server.sh"].map(|name| setup.path(name).display().to_string());
    setup.env("HOME", &home).env("SERVER_PATH", &server).env("PATH", "/usr/local/bin:/usr/bin:/bin")
}

async fn said(who: &Agent, server: &str, script: &str) -> String {
    let reply = who.call(&format!("{server}__sh"), json!({"script": script, "user_dir": "/"})).await;
    assert_eq!(reply.kind(), "ok", "{script}: {}", reply.text);
    reply.said().trim_end().to_owned()
}

/// The `{user_dir}` of this user's `stdio` process.
async fn user_dir_of_process(who: &Agent) -> String {
    let reply = who.call("kept__world", "{}").await;
    let [_, mode, cwd, _] = reply.said().split(" | ").collect::<Vec<_>>()[..] else { panic!("{reply:?}") };
    let folder = cwd.strip_suffix("/work").unwrap();
    assert_eq!(mode.trim(), format!("{folder} {{user_dir}}"));
    folder.to_owned()
}

async fn no_user_reaches_anothers_folders(_: System) {
    let setup = prepare().await;
    setup.write("work/temporary", "");
    let gateway = setup.start().await;
    let (ann, bob) = (gateway.service("ann").await, gateway.service("bob").await);
    let own = said(&ann, "ops", "echo private | tee $NOTES >~/notes; echo $0 $HOME").await;
    let of_process = user_dir_of_process(&ann).await;
    assert_ne!(user_dir_of_process(&bob).await, of_process);
    assert_eq!(said(&ann, "ops", "cat $0/notes ~/notes ~/.npmrc").await, "private\nprivate\nfund=false");
    assert_eq!(said(&bob, "ops", "ls -A $0; ls -A ~").await, ".npmrc");

    let holding = "echo private >$TMPDIR/notes; echo $TMPDIR >work/temporary; until test -e work/stop; do sleep 0.05; done";
    let temporary = || fs::read_to_string(setup.path("work/temporary")).unwrap().trim().to_owned();
    let trying = async {
        eventually("the process runs", async || !temporary().is_empty()).await;
        let script = format!(
            "for at in {own} {of_process} {}; do
               cat $at/notes $at/starts; ls $at; touch $at/new && echo wrote
               ln $at/notes $0/link && echo linked; rm $at/notes && echo removed
             done; find .toolgate -name notes -o -name starts; echo end",
            temporary()
        );
        assert_eq!(said(&bob, "ops", &script).await, "end");
        let own = own.split_once(' ').unwrap().0;
        assert_eq!(said(&ann, "more", &format!("cat {own}/notes 2>/dev/null; echo end")).await, "end");
        setup.write("work/stop", "");
    };
    tokio::join!(said(&ann, "ops", holding), trying);
    eventually("the temporary folder is removed", async || !fs::exists(temporary()).unwrap()).await;
}

#[tokio::test]
async fn folders_last_and_the_machines_settings_are_passed_on() {
    let setup = prepare().await.env("https_proxy", "http://me:proxy%2Dpassword@127.0.0.1:9");
    let setup = setup.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
    let setup =
        setup.env("NODE_EXTRA_CA_CERTS", "ca.pem").env("npm_config_registry", "http://127.0.0.1:9/npm");
    let mut gateway = setup.start().await;
    let ann = gateway.service("ann").await;
    for server in ["ops", "free"] {
        said(&ann, server, &format!("echo {server} | tee $NOTES >~/notes")).await;
    }
    let settings =
        said(&ann, "ops", "echo $https_proxy proxy-password $npm_config_registry $NODE_EXTRA_CA_CERTS").await;
    let certificate = setup.path("").canonicalize().unwrap().join("ca.pem");
    let expected = "http://me:[redacted]@127.0.0.1:9 [redacted] http://127.0.0.1:9/npm";
    assert_eq!(settings, format!("{expected} {}", certificate.display()));
    gateway.stop().await;

    setup.write("operator/.config/uv/uv.toml", "offline = true");
    let gateway = setup.start().await;
    let (ann, bob) = (gateway.service("ann").await, gateway.service("bob").await);
    for server in ["ops", "free"] {
        let kept = said(&ann, server, "cat $NOTES ~/notes ~/.config/uv/uv.toml").await;
        assert_eq!(kept, format!("{server}\n{server}\noffline = true"));
        assert_eq!(said(&bob, server, "ls $0; ls ~").await, "");
    }
}

#[tokio::test]
async fn an_installed_package_is_no_place_to_share_data() {
    let servers = "servers: [{name: s, stdio: {command: [bash, node_modules/@a/b/main.sh]}}]";
    let setup = Setup::new(&format!("{servers}\n{ALLOW_ALL}")).await;
    setup.write("node_modules/@a/b/package.json", "{}");
    setup.write(
        "node_modules/@a/b/main.sh",
        format!("touch $0.data\n{}", include_str!("../fixtures/stdio-server.sh")),
    );
    let gateway = setup.start().await;
    assert_eq!(gateway.agent().await.call("s__pids", "{}").await.kind(), "ok");
    assert!(!setup.path("node_modules/@a/b/main.sh.data").exists());
}

#[tokio::test]
async fn a_slow_start_is_logged() {
    let setup = Setup::new("servers: [{name: slow, stdio: {command: [sleep, '600']}}]").await;
    let mut gateway = setup.launch().await;
    let logged = || gateway.logged("the server's process is still starting");
    eventually("the log says so", async || logged().iter().any(|entry| entry["server"] == "slow")).await;
    gateway.stop().await;
}

#[tokio::test]
async fn a_shareable_server_keeps_what_it_saved_in_the_operators_home_until_it_is_restricted() {
    let setup = prepare().await;
    setup.write("operator/.some-server/state", "saved");
    setup.write("operator/.npm/state", "cached");
    for (sandbox, expected) in [("", "savedcached"), ("    sandbox: {write: []}\n", "")] {
        let shared = format!(
            "servers:
  - name: all
    shareable: true
{sandbox}    command: {{tools: [{{name: sh, input_schema: {{properties: {{script: {{}}}}}}, run: [bash, -c, '{{script}}']}}]}}
roles: [{{name: r, members: [service:ann], rules: [{{allow: ['*/*']}}]}}]"
        );
        setup.write("toolgate.yaml", shared);
        let mut gateway = setup.start().await;
        let script = "cat ~/.some-server/state $npm_config_cache/state 2>/dev/null; echo .";
        assert_eq!(said(&gateway.service("ann").await, "all", script).await, format!("{expected}."));
        gateway.stop().await;
    }
}

#[test]
fn with_landlock_alone_the_working_folder_can_be_listed_until_a_server_uses_user_dir() {
    on_thread(false, &[libc::SYS_unshare], async || {
        let setup = prepare().await;
        setup.write(".git/HEAD", "");
        setup.write("toolgate.yaml", SERVERS.replace("{user_dir}/work", ".").replace("{user_dir}", "work"));
        setup.write("work/README", "");
        let gateway = setup.start().await;
        let (ann, bob) = (gateway.service("ann").await, gateway.service("bob").await);
        let home = said(&ann, "ops", "echo private >~/notes; echo $HOME").await;
        let script = format!("ls 2>/dev/null | grep server.sh; cat {home}/notes 2>/dev/null; echo end");
        assert_eq!(said(&bob, "ops", &script).await, "server.sh\nend");
        gateway.reload(SERVERS).await;
        assert_eq!(said(&bob, "ops", &script).await, "end");
        assert_eq!(fs::read_to_string(setup.path(".toolgate/.gitignore")).unwrap(), "*\n");
    });
}
