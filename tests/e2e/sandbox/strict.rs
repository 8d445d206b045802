//! `read`, `write`, `network`, `memory` and `processes`.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use super::*;

const SERVERS: &str = r#"
servers:
  - name: ops
    sandbox: {read: [docs, toolgate.yaml], write: [out], network: false}
    command: &shell
      tools: [{name: sh, input_schema: {properties: {script: {}}}, run: [bash, -c, "{script}"]}]
  - {name: reader, command: *shell, sandbox: {write: []}}
  - {name: small, command: *shell, sandbox: {memory: 48MiB, processes: 12}}
  - {name: free, command: *shell, sandbox: off}
  - {name: kept, stdio: {command: [bash, server.sh]}, sandbox: {read: [], memory: 48MiB}}
"#;
/// It holds this many bytes until it is killed.
const HOG: &str = "hog() { { head -c $1 /dev/zero; sleep 600; } | tail; }";

on_every_system!(a_strict_sandbox_holds);

async fn a_strict_sandbox_holds(system: System) {
    let setup = Setup::new(&format!("{SERVERS}{ALLOW_ALL}")).await;
    let server = include_str!("../fixtures/stdio-server.sh")
        .replace("echo \"panic at $TOKEN\" >&2; exit 3", "hog 200M");
    setup.write("server.sh", format!("{HOG}\n{server}"));
    for file in ["docs/page", "out/old", "other/file", "ca/cert.pem"] {
        setup.write(file, "text\n");
    }
    symlink("../other/file", setup.path("docs/link")).unwrap();
    let setup = setup.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("NODE_EXTRA_CA_CERTS", "ca/cert.pem");
    let scene = Scene::start(&setup).await;
    only_the_listed_files_are_open(&scene).await;
    no_socket_is_open(&scene).await;
    bounds_kill_only_the_process_that_exceeds_them(&scene).await;

    let method = if system == System::WithNamespaces { "mount_namespace" } else { "landlock" };
    assert_includes(
        &scene.gateway.get("servers/small").await.json["status"]["sandbox"],
        json!({"method": method, "read": null, "network": true, "memory_bytes": 48 << 20, "processes": 12}),
    );
    let shown = scene.gateway.cli(&["status"]).await.success();
    assert_contains(&shown, "/out; no network.\n");
    assert_contains(&shown, "up to 48.0 MiB of memory; up to 12 processes.\n");
    assert_contains(&shown, "The sandbox of `free`: off, so nothing confines its processes.\n");
}

async fn only_the_listed_files_are_open(scene: &Scene) {
    let allowed = "set -e; ls docs >/dev/null; cat docs/page $NODE_EXTRA_CA_CERTS >out/new; mv out/new ~/a; cp ~/a $TMPDIR; cat ~/a";
    assert_eq!(scene.succeeds("ops", allowed).await, "text\ntext");
    let tries = [
        "cat other/file",
        "ls other",
        "cat docs/link",
        "cat toolgate.yaml",
        "ln other/file out/link",
        "echo x >>docs/page",
        "truncate -s 0 other/file",
        "rm docs/page",
        "touch other/new",
    ];
    scene.all_fail(&tries.map(String::from)).await;
    assert_eq!(
        scene.succeeds("reader", "rm out/old; echo x >>other/file; cat other/file out/old").await,
        "text\ntext"
    );
}

async fn no_socket_is_open(scene: &Scene) {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let unix = UnixListener::bind(scene.gateway.setup.path("out/socket")).unwrap();
    unix.set_nonblocking(true).unwrap();
    let tries = [
        format!("echo x >/dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port()),
        format!("echo x >/dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port()),
        // This code is for a server that was reached, and did not answer.
        "curl -q -m 0.3 --noproxy localhost --unix-socket out/socket http://localhost; test $? = 28".into(),
    ];
    scene.all_fail(&tries).await;
    assert!(unix.accept().is_err());
    scene.succeeds("reader", &tries.join(" && ")).await;
}

async fn bounds_kill_only_the_process_that_exceeds_them(scene: &Scene) {
    let setup = &scene.gateway.setup;
    let modest = scene.succeeds("small", "until test -e out/stop; do sleep 0.05; done; echo end");
    let greedy = async {
        for (script, key) in [
            ("hog 200M", "`sandbox.memory`"),
            ("hog 30M & hog 30M", "`sandbox.memory`"),
            ("for _ in $(seq 30); do setsid sleep 20 & done; sleep 20", "`sandbox.processes`"),
        ] {
            assert_contains(scene.run("small", &format!("{HOG}; {script}")).await.said(), key);
        }
        setup.write("out/stop", "");
    };
    assert_eq!(tokio::join!(modest, greedy).0, "end");

    let said = scene.agent.call("kept__crash", "{}").await;
    assert_contains(said.said(), "killed for using more memory than `sandbox.memory` allows");
    assert_eq!(scene.agent.call("kept__pids", "{}").await.kind(), "ok");
}

#[test]
fn what_the_system_cannot_enforce_is_refused() {
    on_thread(false, &[libc::SYS_seccomp], async || {
        for key in ["network: false", "memory: 1GB", "processes: 9"] {
            let servers = format!("servers: [{{name: s, stdio: {{command: [cat]}}, sandbox: {{{key}}}}}]");
            Setup::new(&servers).await.run(&["check"]).await.refusal(1, "take seccomp filters");
        }
    });
}
