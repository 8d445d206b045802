//! Secret and certificate files that change while the gateway runs.

use std::fs;
use std::os::unix::fs::symlink;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

/// Publishes `files` in `folder` as a kubelet does, with the same time on every version.
fn mount(setup: &Setup, folder: &str, version: u8, files: &[(&str, &str)]) {
    let path = |name: &str| setup.path(&format!("{folder}/{name}"));
    for (name, content) in files {
        setup.write(&format!("{folder}/..{version}/{name}"), content);
        let file = fs::File::open(path(&format!("..{version}/{name}"))).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        if version == 1 {
            symlink(format!("..data/{name}"), path(name)).unwrap();
        }
    }
    symlink(format!("..{version}"), path("..next")).unwrap();
    fs::rename(path("..next"), path("..data")).unwrap();
    if version > 1 {
        fs::remove_dir_all(path(&format!("..{}", version - 1))).unwrap();
    }
}

async fn warns(gateway: &Gateway, words: &str) {
    eventually(words, async || gateway.get("warnings").await.text.contains(words)).await;
}

#[tokio::test]
async fn a_backends_secret_is_rotated_alone_on_each_replica_and_recorded_once() {
    let backend = MockMcp::start(Speaks::Sessions, &["echo"]).await;
    let url = &backend.url;
    let config = format!(
        "metrics_listen: 127.0.0.1:0
secrets: [{{name: shared, owner: all, hosts: [127.0.0.1], value: {{file: mount/named}}}}]
servers:
  - {{name: s, mcp: {{url: '{url}'}}, credential: {{bearer: {{file: mount/token}}}}, headers: {{X-Api-Key: {{file: mount/key}}}}}}
  - {{name: flawed, mcp: {{url: '{url}'}}, credential: {{bearer: {{file: flawed}}}}}}
  - {{name: api, rest: {{openapi: api.json, base_url: '{url}'}}}}
  - {{name: run, command: {{env: {{T: {{file: mount/token}}}}, tools: [{{name: end, run: [sh, -c, 'echo $T | cut -d- -f3']}}]}}}}
{ALLOW_ALL}"
    );
    let document =
        |name: &str| json!({"openapi": "3.0.0", "paths": {"/": {"get": {"operationId": name}}}}).to_string();
    let setup = Setup::new(&config).await;
    mount(
        &setup,
        "mount",
        1,
        &[("token", "marker-token-one"), ("key", "marker-key-one"), ("named", "marker-named-one")],
    );
    setup.write("flawed", "marker-flawed-one\n");
    setup.write("api.json", document("loaded"));
    let (gateway, replica) = (setup.start().await, setup.start().await);
    let stored = json!({"mcp": {"url": url}, "owner": "all", "credential": {"bearer": {"secret": "shared"}}});
    gateway.put("servers/stored", stored).await.expect(201);
    let agent = gateway.agent().await;
    let sent = async |who: &Agent, server: &str| {
        assert_eq!(who.call(&format!("{server}__echo"), "{}").await.kind(), "ok");
        format!("{:?}", backend.calls().pop().unwrap().headers)
    };
    let all = "marker-token-one marker-token-two marker-key-one marker-key-two";
    let caller = agent.clone();
    let running =
        tokio::spawn(async move { caller.call("s__echo", json!({"wait": true, "say": all})).await });
    eventually("the call runs", async || backend.running_calls() == 1).await;

    setup.write("toolgate.yaml", "roles: []");
    setup.write("api.json", document("edited"));
    setup.write("flawed", "marker-flawed\ntwo");
    mount(
        &setup,
        "mount",
        2,
        &[("token", "marker-token-two"), ("key", "marker-key-two"), ("named", "marker-named-two")],
    );
    for each in [&gateway, &replica] {
        warns(each, "server `flawed`: the new secret is unusable").await;
        eventually("the rest is rotated", async || each.logged("secret reloaded").len() == 3).await;
        let agent = agent.via(each);
        let headers = sent(&agent, "s").await;
        assert!(headers.contains("marker-token-two") && headers.contains("marker-key-two"), "{headers}");
        assert_contains(sent(&agent, "stored").await, "marker-named-two");
        assert_contains(sent(&agent, "flawed").await, "marker-flawed-one");
        assert_eq!(agent.call("run__end", "{}").await.said().trim(), "two");
        assert!(agent.tool_names().await.contains(&"api__loaded".into()));
    }
    assert_eq!(gateway.metric("toolgate_config_problems", &["unusable_file"]).await, Some(1.0));
    backend.release.add_permits(1);
    for reply in [running.await.unwrap(), agent.call("s__echo", json!({"say": all})).await] {
        assert_contains(reply.said(), "[redacted] [redacted] [redacted] [redacted]");
    }

    fs::remove_file(setup.path("flawed")).unwrap();
    warns(&gateway, "cannot read flawed").await;
    assert_contains(sent(&agent, "flawed").await, "marker-flawed-one");
    setup.write("draft", "\u{feff}marker-flawed-two\r\n");
    fs::rename(setup.path("draft"), setup.path("flawed")).unwrap();
    for each in [&gateway, &replica] {
        eventually("it is rotated", async || each.logged("secret reloaded").len() == 4).await;
    }
    assert_contains(sent(&agent, "flawed").await, "\"Bearer marker-flawed-two\"");
    eventually("nothing is amiss", async || gateway.items("warnings").await.is_empty()).await;

    let recorded = async || {
        let records = gateway.records_of("file.rotate").await;
        let files = records.iter().flat_map(|record| record["detail"]["files"].as_array().unwrap());
        let mut paths = Vec::from_iter(files.map(|file| file["path"].as_str().unwrap().to_owned()));
        paths.sort();
        paths
    };
    eventually("it is recorded", async || recorded().await.len() >= 4).await;
    assert_eq!(recorded().await, ["flawed", "mount/key", "mount/named", "mount/token"]);
    assert!(gateway.records_of("server.update").await.is_empty());
    let told = json!(gateway.items("audit?kind=admin").await).to_string() + &gateway.log();
    assert!(!told.contains("marker-"), "{told}");
}

#[tokio::test]
async fn authorities_and_a_client_certificate_are_rotated_once_they_are_whole() {
    let (old, new) = (Authority::new(), Authority::new());
    let [old_url, new_url] =
        [&old, &new].map(|authority| authority.serve(axum::Router::new().fallback(async || "hello"), true));
    let api = |name: &str, url: &str| {
        let rest = format!("{{base_url: '{url}', endpoints: [{{name: get, method: GET, path: /}}]}}");
        format!(
            "{{name: {name}, rest: {rest}, client_certificate: {{cert: {{file: {name}.crt}}, key: {{file: {name}.key}}}}}}"
        )
    };
    let servers = [api("old", &old_url), api("new", &new_url)].join(", ");
    let setup =
        Setup::new(&format!("egress: {{ca_bundle: ca.pem}}\nservers: [{servers}]\n{ALLOW_ALL}")).await;
    let ((old_cert, old_key), (new_cert, new_key)) = (old.issue(), new.issue());
    for name in ["old", "new"] {
        setup.write(&format!("{name}.crt"), &old_cert);
        setup.write(&format!("{name}.key"), &old_key);
    }
    setup.write("ca.pem", old.pem());
    let gateway = setup.start().await;
    let agent = gateway.agent().await;
    let works = async |server: &str| agent.call(&format!("{server}__get"), "{}").await.kind() == "ok";
    assert_eq!([works("old").await, works("new").await], [true, false]);

    setup.write("ca.pem", &new.pem()[..100]);
    setup.write("old.crt", &new_cert);
    setup.write("new.crt", &new_cert);
    warns(&gateway, "ca.pem is cut short").await;
    warns(&gateway, "server `old`: `client_certificate`: `cert` and `key` are not a usable pair").await;
    assert!(works("old").await);

    setup.write("new.key", &new_key);
    setup.write("ca.pem", new.pem());
    let is_rotated = async || {
        ["certificate reloaded", "secret reloaded"].iter().all(|line| !gateway.logged(line).is_empty())
    };
    eventually("both are rotated", is_rotated).await;
    assert_eq!([works("old").await, works("new").await], [false, true]);
}

#[tokio::test]
async fn the_secrets_of_settings_are_rotated_or_said_to_need_a_restart() {
    let backend = MockMcp::start(Speaks::Stateless, &["refund"]).await;
    let peer = async || MockRest::start(json!({}), json!({})).await;
    let (sink, chat, embeddings, proxy) = (peer().await, peer().await, peer().await, peer().await);
    let config = format!(
        "admin_key: {{file: m/admin}}
egress: {{proxy: {{file: m/proxy}}, no_proxy: [127.0.0.1]}}
audit: {{sink: {{url: '{}', token: {{file: m/secret}}}}}}
approvals: {{webhook: {{url: '{}', secret: {{file: m/secret}}}}}}
search: {{url: '{}', model: any, api_key: {{file: m/secret}}}}
oauth: {{clients: [{{id: job, service: agent, secret: {{file: m/secret}}}}]}}
roles: [{{name: r, members: [service:agent], rules: [{{allow: ['*/*']}}, {{require_approval: [s/*], by: r}}]}}]
servers:
  - {{name: s, mcp: {{url: '{}'}}}}
  - {{name: far, rest: {{base_url: '{}', endpoints: [{{name: get, method: GET, path: /}}]}}}}",
        sink.url,
        chat.url,
        embeddings.url,
        backend.url,
        proxy.url.replace("127.0.0.1", "localhost"),
    );
    let setup = Setup::new(&config).await.env("TOOLGATE_ADMIN_KEY", "");
    let [old, new] = ["old", "new"].map(|age| format!("marker-{age}-0123456789-0123456789-0123456789"));
    let proxy_as = |user: &str| proxy.url.replace("//", &format!("//{user}:pw@"));
    mount(&setup, "m", 1, &[("admin", ADMIN_KEY), ("secret", &old), ("proxy", &proxy_as("old"))]);
    let gateway = setup.start().await;
    let (agent, job) = (gateway.agent().await, App::known(&gateway, "job"));
    let status_for = async |secret: &str| {
        job.post("token", &[("grant_type", "client_credentials"), ("client_secret", secret)]).await.status
    };
    assert_eq!(status_for(&old).await, 200);

    mount(&setup, "m", 2, &[("admin", &new), ("secret", &new), ("proxy", &proxy_as("new"))]);
    warns(&gateway, "`admin_key` has changed, and takes effect only at a restart").await;
    eventually("the rest is rotated", async || gateway.logged("secret reloaded").len() == 5).await;
    assert_eq!(gateway.logged("settings have changed")[0]["settings"], "admin_key");
    assert_eq!([status_for(&old).await, status_for(&new).await], [401, 200]);
    agent.call("far__get", "{}").await;
    assert_eq!(proxy.last().headers["proxy-authorization"], format!("Basic {}", STANDARD.encode("new:pw")));
    agent.call("s__refund", "{}").await;
    let has_seen = |peer: &MockRest| {
        peer.received().iter().any(|request| request.headers["authorization"] == format!("Bearer {new}"))
    };
    eventually("each is sent", async || {
        has_seen(&sink) && has_seen(&embeddings) && !chat.received().is_empty()
    })
    .await;
    let announcement = chat.last();
    let header = |name: &str| announcement.headers[name].to_str().unwrap();
    let signed = format!("{}.{}.{}", header("webhook-id"), header("webhook-timestamp"), announcement.body);
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, new.as_bytes()), signed.as_bytes());
    assert_eq!(header("webhook-signature"), format!("v1,{}", STANDARD.encode(signature)));

    // The token for another sink must not go to this one.
    let moved = config.replace(
        &format!("{}', token: {{file: m/secret}}", sink.url),
        &format!("{}', token: other", chat.url),
    );
    gateway.reload(&moved).await;
    assert_includes(
        &gateway.records_of("file.reload").await[0]["detail"],
        json!({"settings": [], "needs_restart": ["admin_key", "audit.sink.token", "audit.sink.url"]}),
    );
}
