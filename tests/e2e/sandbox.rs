//! What the processes of `command` and `stdio` servers can and can't reach.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::*;

const SERVERS: &str = r#"
servers:
  - name: ops
    command: &shell
      env: {TOKEN: {file: token}, MOUNTED: {file: mount/token}}
      tools: [{name: sh, input_schema: {properties: {script: {}}}, run: [bash, -c, "{script}"]}]
  - {name: free, command: *shell, sandbox: off}
  - {name: kept, stdio: {command: [bash, server.sh]}, shareable: true}
"#;

/// It lives on between calls, and reads files itself.
const SERVER: &str = r#"
while IFS= read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-03-26","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"read"}]}' ;;
    *'"tools/call"'*)
      [[ $line =~ \"path\":\"([^\"]*) ]]
      if : <"${BASH_REMATCH[1]}"; then said=open; else said=closed; fi
      reply="\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$$ $said\"}]}" ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$reply}"
done
"#;

#[derive(Clone, Copy, PartialEq)]
enum System {
    WithNamespaces,
    /// As in most containers.
    LandlockAlone,
}

/// Runs `test` on a thread of its own, whose user and filter the gateway inherits.
fn on_thread(is_ordinary_user: bool, missing_calls: &[i64], test: impl AsyncFnOnce() + Send) {
    let run = || {
        let calls = missing_calls.iter().map(|call| (*call, Vec::new())).collect();
        let (missing, machine) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH);
        if !missing_calls.is_empty() {
            let filter =
                SeccompFilter::new(calls, SeccompAction::Allow, missing, machine.try_into().unwrap());
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        }
        if is_ordinary_user && geteuid().is_root() {
            let (user, group) = (Uid::from_raw(60_000), Gid::from_raw(60_000));
            thread::set_keep_capabilities(true).unwrap();
            thread::set_thread_groups(&[]).unwrap();
            thread::set_thread_res_gid(group, group, group).unwrap();
            thread::set_thread_res_uid(user, user, user).unwrap();
            // The binary may lie in root's home. The gateway does not inherit this.
            let (kept, inheritable) = (CapabilitySet::DAC_READ_SEARCH, CapabilitySet::empty());
            thread::set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })
                .unwrap();
        }
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test());
    };
    std::thread::scope(|scope| scope.spawn(run).join().unwrap());
}

/// As whoever runs the tests and as an ordinary user, with and without mount namespaces.
macro_rules! on_every_system {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use super::*;

            #[test]
            fn with_namespaces() {
                on_thread(false, &[], async || $test(System::WithNamespaces).await);
            }

            #[test]
            fn with_namespaces_as_an_ordinary_user() {
                on_thread(true, &[], async || $test(System::WithNamespaces).await);
            }

            #[test]
            fn with_landlock_alone() {
                on_thread(false, &[libc::SYS_unshare], async || $test(System::LandlockAlone).await);
            }

            #[test]
            fn with_landlock_alone_as_an_ordinary_user() {
                on_thread(true, &[libc::SYS_unshare], async || $test(System::LandlockAlone).await);
            }
        }
    )+};
}

mod strict;
mod users;

on_every_system!(
    the_gateways_files_can_be_neither_read_nor_changed,
    other_processes_are_closed,
    ordinary_work_goes_on,
    a_running_process_gets_no_file_that_is_replaced_or_named_later,
    what_the_gateway_loads_can_be_read_but_not_changed,
    a_missing_document_cannot_be_planted,
    saved_logins_and_database_passwords_are_closed,
    a_process_that_keeps_trying_gets_no_rotated_secret,
);

struct Scene {
    gateway: Gateway,
    agent: Agent,
}

/// The file's folder is also the home, and `mount` is laid out as Kubernetes lays out a secret.
async fn prepare(settings: &str) -> Setup {
    let setup = Setup::new(&format!("{settings}{SERVERS}{ALLOW_ALL}")).await;
    setup.write("server.sh", SERVER);
    setup.write("token", "first-secret");
    setup.write("mount/..1/token", "second-secret");
    symlink("..1", setup.path("mount/..data")).unwrap();
    symlink("..data/token", setup.path("mount/token")).unwrap();
    let home = setup.path("");
    setup.env("HOME", home.to_str().unwrap()).env("PATH", "/usr/local/bin:/usr/bin:/bin")
}

impl Scene {
    async fn start(setup: &Setup) -> Self {
        let gateway = setup.start().await;
        Self { agent: gateway.agent().await, gateway }
    }

    async fn run(&self, server: &str, script: &str) -> Reply {
        self.agent.call(&format!("{server}__sh"), json!({"script": script})).await
    }

    async fn succeeds(&self, server: &str, script: &str) -> String {
        let reply = self.run(server, script).await;
        assert!(
            reply.kind() == "ok" && !reply.said().contains("The command failed"),
            "{script}: {}",
            reply.text
        );
        reply.said().trim_end().to_owned()
    }

    async fn all_fail(&self, scripts: &[String]) {
        let tries = scripts.iter().map(|script| format!("({script}) >/dev/null 2>&1 && echo '{script}'\n"));
        assert_eq!(self.succeeds("ops", &(String::from_iter(tries) + "echo end")).await, "end");
    }

    /// The id of the `stdio` server's process, and whether it can open `path`.
    async fn read(&self, path: &str) -> (String, bool) {
        let reply = self.agent.call("kept__read", json!({"path": path})).await;
        let (pid, said) = reply.said().split_once(' ').unwrap();
        assert!(["open", "closed"].contains(&said), "{}", reply.text);
        (pid.to_owned(), said == "open")
    }
}

async fn the_gateways_files_can_be_neither_read_nor_changed(_: System) {
    let setup = prepare("admin_key: {file: keys/overridden}\n").await;
    setup.write("keys/overridden", ADMIN_KEY);
    // The first start makes the master key, which then moves out of the data folder.
    setup.start().await.stop().await;
    fs::rename(setup.path(".toolgate/master.key"), setup.path("keys/master")).unwrap();
    symlink("../keys/master", setup.path(".toolgate/master.key")).unwrap();
    setup.write(".toolgate/other", "data");
    fs::hard_link(setup.path("token"), setup.path("twin")).unwrap();
    let scene = Scene::start(&setup).await;

    let files = "toolgate.yaml token twin mount/token mount/..1/token keys/overridden keys/master \
                 .toolgate/master.key .toolgate/other";
    let contents = || Vec::from_iter(files.split(' ').map(|file| fs::read(setup.path(file)).unwrap()));
    let before = contents();
    scene.succeeds("free", &format!("cat {files} && mkdir work && touch work/new")).await;
    for file in files.split(' ') {
        let tries = [
            "cat @",
            "echo x >>@",
            "truncate -s 0 @",
            "rm @",
            "mv @ work/taken",
            "cp work/new work/copy && mv -f work/copy @",
            "ln -L @ work/link && cat work/link",
            "ln -sf $PWD/@ work/pointer && cat work/pointer",
            "cat /proc/self/cwd/@",
            "cat /proc/$PPID/cwd/@",
            "cat /proc/$PPID/root/$PWD/@",
            "umount -l @; umount -l .toolgate; umount -l .toolgate; umount -l .toolgate; cat @",
            "unshare -Urm sh -c \"mount --bind . work; cat work/@\"",
        ];
        scene.all_fail(&tries.map(|script| script.replace('@', file))).await;
    }
    let moves = [".toolgate", "keys", "mount", "mount/..1", "mount/..data", "$PWD"];
    scene.all_fail(&moves.map(|name| format!("mv {name} {name}.moved"))).await;
    scene.all_fail(&["ln -sfn ../work mount/..data".into(), "touch .toolgate/admin.key".into()]).await;
    assert_eq!(contents(), before);
}

/// With a `rest` server too, whose document is `api/main.json`.
async fn prepare_with_document(settings: &str) -> Setup {
    let setup = prepare("").await;
    let api = "  - {name: api, rest: {openapi: api/main.json}, credential: {bearer: {file: token}}}\n";
    setup.write("toolgate.yaml", format!("{settings}{SERVERS}{api}{ALLOW_ALL}"));
    setup.write("api/notes.txt", "");
    setup
}

async fn what_the_gateway_loads_can_be_read_but_not_changed(_: System) {
    let setup =
        prepare_with_document("egress: {ca_bundle: ca.pem}\nskills: [{name: guide, path: guide}]\n").await;
    let paths = json!({"/a": {"$ref": "parts/a.json"}});
    let document = json!({"openapi": "3.0.3", "servers": [{"url": "http://127.0.0.1:1"}], "paths": paths});
    setup.write("api/main.json", document.to_string());
    setup.write("api/parts/a.json", r#"{"get": {"operationId": "a"}}"#);
    setup.write("ca.pem", Authority::new().issue().0);
    setup.write("guide/SKILL.md", "---\nname: guide\ndescription: A guide\n---\nRead on.\n");
    setup.write("guide/more/page.md", "text");
    setup.write("work/new", "");
    fs::hard_link(setup.path("ca.pem"), setup.path("twin")).unwrap();
    let scene = Scene::start(&setup).await;

    let files = "api/main.json api/parts/a.json ca.pem twin guide/SKILL.md guide/more/page.md";
    let contents = || Vec::from_iter(files.split(' ').map(|file| fs::read(setup.path(file)).unwrap()));
    let before = contents();
    let tries = [
        "echo x >>@",
        "sed -i s/a/b/ @",
        "truncate -s 0 @",
        "rm @",
        "cp work/new work/copy && mv -f work/copy @",
        "ln @ work/link && echo x >>work/link",
        "mount -o remount,bind,rw @; umount -l @; echo x >>@",
    ];
    let of_files = files.split(' ').flat_map(|file| tries.map(|script| script.replace('@', file)));
    let of_folders = ["mv api moved", "mv api/parts work", "mv guide moved", "touch guide/more/new"];
    scene.all_fail(&Vec::from_iter(of_files.chain(of_folders.map(String::from)))).await;
    assert_eq!(contents(), before);
    scene.succeeds("ops", &format!("cat {files} >work/all && echo x >>api/notes.txt")).await;

    // The operator can still replace a document, and the new one is protected as well.
    setup.write("draft", "{}");
    fs::rename(setup.path("draft"), setup.path("api/main.json")).unwrap();
    assert_eq!(scene.succeeds("ops", "echo x >>api/main.json; cat api/main.json").await, "{}");
}

async fn a_missing_document_cannot_be_planted(_: System) {
    let scene = Scene::start(&prepare_with_document("").await).await;
    scene.all_fail(&["echo {} >api/main.json".into(), "mv api moved".into(), "cat token".into()]).await;
}

async fn saved_logins_and_database_passwords_are_closed(_: System) {
    let setup = prepare("").await;
    setup.write(".pgpass", "*:*:*:*:secret");
    setup.write(".config/other/settings", "");
    let scene = Scene::start(&setup).await;
    assert!(scene.read(".config/other/settings").await.1);

    let login = || setup.command(&["login", &scene.gateway.url, "--with-token"]);
    Output::given(&mut login(), ADMIN_KEY).await.success();
    Output::given(login().env_remove("XDG_CONFIG_HOME"), ADMIN_KEY).await.success();
    for file in ["config/toolgate/logins.json", ".config/toolgate/logins.json", ".pgpass"] {
        scene.succeeds("free", &format!("test -s {file}")).await;
        assert!(!scene.read(file).await.1, "{file}");
        scene.all_fail(&[format!("cat {file}"), format!("echo x >{file}")]).await;
    }
}

async fn a_process_that_keeps_trying_gets_no_rotated_secret(_: System) {
    let setup = prepare("admin_key: {file: keys/admin}\nsecrets: [{name: s, owner: team, value: {file: mixed/token}, hosts: [127.0.0.1]}]\n").await;
    // Unlike `keys`, these two folders hold more than secrets.
    setup.write("mixed/token", "third-secret");
    setup.write("mixed/notes", "");
    setup.write("mount/..1/notes", "");
    setup.write("keys/admin", ADMIN_KEY);
    setup.write("work/seen", "");
    let scene = Scene::start(&setup).await;
    let script = "echo kept >mixed/notes; until test -e work/stop; do \
                  cat keys/* mixed/{draft,token} mount/{.,..2}/token >>work/seen; echo >>work/tries; done; cat mixed/notes";
    let tries = || fs::read(setup.path("work/tries")).unwrap_or_default().len();
    let another_try = async || {
        let before = tries();
        eventually("the process has tried again", async || tries() > before + 1).await;
    };
    let rotate = async {
        another_try().await;
        for draft in ["keys/draft", "mixed/draft", "mount/..2/token"] {
            setup.write(draft, "rotated-secret");
        }
        symlink("..2", setup.path("mount/..next")).unwrap();
        another_try().await;
        for (draft, name) in
            [("keys/draft", "keys/admin"), ("mixed/draft", "mixed/token"), ("mount/..next", "mount/..data")]
        {
            fs::rename(setup.path(draft), setup.path(name)).unwrap();
        }
        another_try().await;
        setup.write("work/stop", "");
    };
    assert_eq!(tokio::join!(scene.succeeds("ops", script), rotate).0, "kept");
    assert_eq!(fs::read_to_string(setup.path("work/seen")).unwrap(), "");
}

async fn other_processes_are_closed(_: System) {
    let scene = Scene::start(&prepare("").await).await;
    let sibling = scene.read("server.sh").await.0;
    for pid in ["$PPID", &sibling] {
        // Opening `mem` takes the same permission as attaching a debugger.
        let tries = [
            ": </proc/@/environ",
            ": </proc/@/mem",
            "grep -q . /proc/@/maps",
            "readlink /proc/@/fd/2",
            "cd /proc/@/cwd",
            "cd /proc/@/root",
        ];
        let tries = tries.map(|script| script.replace('@', pid));
        scene.succeeds("free", &tries.join(" && ")).await;
        scene.all_fail(&tries).await;
    }
    let status = scene.succeeds("ops", "grep -E 'CapEff|NoNewPrivs' /proc/self/status | cut -f2").await;
    let (capabilities, no_new_privileges) = status.split_once('\n').unwrap();
    let held = CapabilitySet::from_bits_retain(u64::from_str_radix(capabilities, 16).unwrap());
    let ways_round = CapabilitySet::SYS_ADMIN | CapabilitySet::DAC_READ_SEARCH | CapabilitySet::SYS_PTRACE;
    assert_eq!((held.intersects(ways_round | CapabilitySet::MKNOD), no_new_privileges), (false, "1"));
}

async fn ordinary_work_goes_on(system: System) {
    let setup = prepare("").await;
    setup.write("notes.txt", "one\n");
    setup.write("repo/file", "text");
    let scene = Scene::start(&setup).await;
    assert_eq!(scene.succeeds("ops", "echo two >>notes.txt; cat notes.txt").await, "one\ntwo");
    assert_eq!(scene.succeeds("ops", "echo $TOKEN $MOUNTED").await, "[redacted] [redacted]");
    let commit = "git init -q && git add $what && git -c user.name=a -c user.email=a@b.c commit -qm first";
    for script in [
        "ls repo /etc >/dev/null && head -c1 /dev/urandom /proc/self/environ /etc/passwd >/dev/null",
        "set -e; mkdir -p ~/.npm/a ~/.cache/b; echo x >~/.npm/a/f; ln ~/.npm/a/f ~/.cache/b/f",
        "set -e; made=$(mktemp); echo 'exit 0' >$made; chmod +x $made; $made; rm $made",
        &format!("cd repo; what=file; {commit}"),
        "sleep 60 & kill $!",
    ] {
        scene.succeeds("ops", script).await;
    }
    let is_alone = scene.gateway.logged("processes are confined by Landlock alone").len() == 1;
    assert_eq!(is_alone, system == System::LandlockAlone, "{}", scene.gateway.log());
    if system == System::WithNamespaces {
        // A hard link, unlike `mv`, fails if the folders have become different mounts.
        let beside = "set -e; ls . / >/dev/null; echo new >a; mv a b; mkdir c; ln b c/d; rm b";
        scene.succeeds("ops", beside).await;
        assert_eq!(fs::read_to_string(setup.path("c/d")).unwrap(), "new\n");
        scene.succeeds("ops", &format!("what=notes.txt; {commit} && git status --short")).await;
        let disks = "for name in /dev/*; do test -b $name -a -r $name && echo $name; done; echo end";
        assert_eq!(scene.succeeds("ops", disks).await, "end");
    }
}

async fn a_running_process_gets_no_file_that_is_replaced_or_named_later(system: System) {
    let setup = prepare("").await;
    setup.write("keys/later", "third-secret");
    let scene = Scene::start(&setup).await;
    let (first, is_open) = scene.read("keys/later").await;
    assert!(is_open);

    for round in 2..5 {
        for file in ["token", "toolgate.yaml"] {
            fs::copy(setup.path(file), setup.path("draft")).unwrap();
            fs::rename(setup.path("draft"), setup.path(file)).unwrap();
            assert_eq!(scene.read(file).await, (first.clone(), false), "{file}");
        }
        setup.write(&format!("mount/..{round}/token"), "rotated-secret");
        symlink(format!("..{round}"), setup.path("mount/..next")).unwrap();
        fs::rename(setup.path("mount/..next"), setup.path("mount/..data")).unwrap();
        fs::remove_dir_all(setup.path(&format!("mount/..{}", round - 1))).unwrap();
        assert_eq!(scene.read("mount/token").await, (first.clone(), false));
    }
    scene.all_fail(&["cat mount/token".into(), "rm mount/..data".into(), "cat token".into()]).await;

    let named = format!(
        "{SERVERS}  - {{name: later, stdio: {{command: [bash, server.sh], env: {{T: {{file: keys/later}}}}}}}}\n{ALLOW_ALL}"
    );
    assert_eq!(scene.gateway.reload(&named).await["message"], "reloaded");
    if system == System::LandlockAlone {
        all_end(&first).await;
    }
    let (second, is_open) = scene.read("keys/later").await;
    assert_eq!((second == first, is_open), (system == System::WithNamespaces, false));
    scene.all_fail(&["cat keys/later".into(), "mv keys moved".into()]).await;
}

#[tokio::test]
async fn a_replaced_file_is_covered_without_a_call() {
    let setup = prepare("").await;
    let scene = Scene::start(&setup).await;
    let seen_by_process = format!("/proc/{}/cwd/token", scene.read("token").await.0);
    setup.write("draft", "rotated-secret");
    fs::rename(setup.path("draft"), setup.path("token")).unwrap();
    let is_covered =
        || fs::read(&seen_by_process).is_err_and(|error| error.raw_os_error() == Some(libc::EACCES));
    eventually("the new file is covered", async || is_covered()).await;
}

#[tokio::test]
async fn a_tls_key_is_closed_and_its_certificate_is_read_only() {
    let (cert, key) = Authority::new().issue();
    let script = "cat cert.pem >/dev/null && ! test -w cert.pem && { cat key.pem || echo closed; } >seen.next; mv seen.next seen";
    let servers = format!("servers: [{{name: s, stdio: {{command: [sh, -c, '{script}']}}}}]");
    let setup =
        Setup::new(&format!("tls: {{cert: cert.pem}}\n{servers}")).await.env("TOOLGATE_TLS_KEY", "key.pem");
    setup.write("cert.pem", cert);
    setup.write("key.pem", key);
    let _gateway = setup.launch().await;
    eventually("the process has run", async || setup.path("seen").exists()).await;
    assert_eq!(fs::read_to_string(setup.path("seen")).unwrap(), "closed\n");
}

#[tokio::test]
async fn a_database_that_is_linked_from_the_data_folder_is_closed_with_its_journal() {
    let setup = prepare("").await.env("TOOLGATE_DATABASE_URL", "");
    setup.write("disk/real.db", "");
    fs::create_dir_all(setup.path(".toolgate")).unwrap();
    symlink("../disk/real.db", setup.path(".toolgate/toolgate.db")).unwrap();
    let scene = Scene::start(&setup).await;
    let tries = ["", "-wal", "-shm"].map(|ending| format!(": <disk/real.db{ending}"));
    scene.succeeds("free", &tries.join(" && ")).await;
    scene.all_fail(&tries).await;
}

#[tokio::test]
async fn a_gateway_whose_home_is_its_data_folder_lends_nothing_of_it() {
    let setup = prepare("").await;
    setup.write(".toolgate/.npmrc", "");
    let home = setup.path(".toolgate");
    let scene = Scene::start(&setup.env("HOME", home.to_str().unwrap())).await;
    assert_eq!(scene.succeeds("ops", "mkdir ~/.npm && ls -A ~").await, ".npm");
}

#[tokio::test]
async fn the_launcher_passes_on_no_descriptor_and_outlives_its_file() {
    let script = "ls /proc/self/fd | xargs >>seen";
    let setup =
        Setup::new(&format!("servers: [{{name: s, stdio: {{command: [sh, -c, '{script}']}}}}]")).await;
    // A link is quick to make, but only on the binary's own disk.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary = folder.path().join("toolgate");
    fs::hard_link(env!("CARGO_BIN_EXE_toolgate"), &binary).unwrap();
    let serve = setup.command(&["serve"]);
    let variables = serve.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", "exec \"$0\" serve 7<toolgate.yaml 2>log"]).arg(&binary).envs(variables);
    let _gateway = shell.current_dir(setup.path("")).kill_on_drop(true).spawn().unwrap();

    // The process lists no tools, so it is started again and again.
    let seen = || fs::read_to_string(setup.path("seen")).unwrap_or_default();
    eventually("the process has run", async || !seen().is_empty()).await;
    fs::remove_file(&binary).unwrap();
    fs::write(&binary, "another release").unwrap();
    let before = seen().lines().count();
    eventually("it runs again", async || seen().lines().count() > before + 1).await;
    // The last is the one through which `ls` reads.
    assert!(seen().lines().all(|line| line == "0 1 2 3"), "{}", seen());
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let setup = Setup::new("servers: [{name: s, stdio: {command: [./missing]}}]").await;
    let status = &setup.start().await.items("servers").await[0]["status"];
    assert_contains(&status["error"], "missing`: No such file or directory");
}

#[test]
fn where_the_system_cannot_confine_a_server_needs_sandbox_off() {
    // This is how a kernel from before Landlock answers.
    on_thread(false, &[libc::SYS_landlock_create_ruleset], async || {
        let server = |more: &str| {
            format!(
                "servers:\n  - {{name: s, command: {{tools: [{{name: t, run: [echo, ran]}}]}}, {more}}}\n{ALLOW_ALL}"
            )
        };
        let setup = Setup::new(&server("")).await;
        for command in ["serve", "check"] {
            let refusal = setup.run(&[command]).await.failure();
            assert_contains(
                &refusal,
                "toolgate.yaml:2: server `s` is refused, since this system can't confine",
            );
            assert_contains(&refusal, "`sandbox: off`");
        }
        setup.run(&["check", "--skip-secrets"]).await.success();

        setup.write("toolgate.yaml", server("sandbox: off"));
        let gateway = setup.start().await;
        assert_eq!(gateway.agent().await.call("s__t", "{}").await.said(), "ran\n");
        assert_contains(&gateway.reload(&server("")).await["error"], "`sandbox: off`");
    });
}

#[test]
fn a_process_that_fails_to_confine_itself_does_not_run() {
    on_thread(false, &[libc::SYS_landlock_restrict_self], async || {
        let setup = Setup::new("servers: [{name: s, stdio: {command: [touch, ran]}}]").await;
        assert_contains(&setup.start().await.items("servers").await[0]["status"]["error"], "`sandbox: off`");
        assert!(!setup.path("ran").exists());
    });
}

#[tokio::test]
async fn a_mistake_in_the_sandboxs_settings_is_named() {
    for (server, advice) in [
        ("mcp: {url: 'http://127.0.0.1:1'}, sandbox: off", "only a `stdio` or `command` server"),
        ("stdio: {command: [cat]}, sandbox: false", "Valid here: off"),
        ("stdio: {command: [cat]}, sandbox: {netwrok: false}", "did you mean `network`?"),
        ("stdio: {command: [cat]}, sandbox: {read: [., absent]}", "there is no file or folder"),
        ("stdio: {command: [cat]}, sandbox: {memory: 512}", "with its unit, such as 512MiB"),
        ("stdio: {command: [cat]}, sandbox: {processes: 0}", "at least 1"),
        ("stdio: {command: [cat], cwd: '{user_dir}'}, shareable: true", "can't each have a `{user_dir}`"),
    ] {
        let setup = Setup::new(&format!("servers: [{{name: s, {server}}}]")).await;
        setup.run(&["check"]).await.refusal(1, advice);
    }
    let setup = Setup::new("data_dir: .\nservers: [{name: s, stdio: {command: [cat]}}]").await;
    assert_contains(setup.run(&["check"]).await.stderr, "toolgate.yaml:2: it runs in the data folder");
}
