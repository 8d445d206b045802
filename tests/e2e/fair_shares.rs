//! One caller or one server takes all that it can, and the others are still served.

use std::io::ErrorKind::WouldBlock;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::support::*;

const MIB: usize = 1024 * 1024;
const ROLES: &str =
    "roles: [{name: all, members: [service:noisy, service:quiet], rules: [{allow: ['*/*']}]}]\n";
/// An eighth of the default, so that an eighth of the load fills it.
const SMALL_MEMORY: &str = "memory_limit_bytes: 134217728\n";

async fn start(parts: &[&str]) -> (Gateway, Agent, Agent) {
    let gateway = Gateway::start(&[parts.concat().as_str(), ROLES].concat()).await;
    let (noisy, quiet) = (gateway.service("noisy").await, gateway.service("quiet").await);
    (gateway, noisy, quiet)
}

fn send(count: usize, request: impl Fn() -> reqwest::RequestBuilder) -> Vec<JoinHandle<Reply>> {
    (0..count).map(|_| tokio::spawn(Reply::to(request()))).collect()
}

fn ended(calls: &[JoinHandle<Reply>]) -> usize {
    calls.iter().filter(|call| call.is_finished()).count()
}

/// A figure of `requests`, `replies` or `work`.
async fn memory(gateway: &Gateway, part: &str, figure: &str) -> usize {
    let load = gateway.get("load").await.expect(200).json;
    let mut parts = load["memory"].as_array().unwrap().iter();
    parts.find(|one| one["name"] == part).unwrap()[figure].as_u64().unwrap() as usize
}

async fn post(gateway: &Gateway, agent: &Agent, path: &str, rest: &str) -> TcpStream {
    let mut stream = TcpStream::connect(gateway.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\nAuthorization: Bearer {}\r\n{rest}",
        agent.token
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn status_of(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line[9..]).into()
}

#[tokio::test]
async fn one_caller_may_have_most_places_but_not_all_and_is_named() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateway, noisy, quiet) = start(&[&backend.config("s"), "max_concurrent_requests: 40\n"]).await;
    let flood = send(40, || noisy.call_request("s__echo", json!({"wait": true}), ""));
    eventually("three quarters run", async || backend.running_calls() == 30 && ended(&flood) == 10).await;

    let others = send(4, || gateway.v1(&quiet, "tools/s/echo", Some(r#"{"wait": true}"#)));
    eventually("the other caller's run too", async || backend.running_calls() == 34).await;
    let refusal = noisy.call("s__echo", "{}").await.expect(503);
    assert_contains(refusal.field("detail"), "service:noisy has all that it may have now");

    let named = json!({"principal": "service:noisy", "refused": 11, "requests": 30});
    assert_includes(&gateway.get("load").await.json["held_back"][0], named);
    assert_contains(gateway.cli(&["status"]).await.success(), "service:noisy ran into its share");
    Console::with_key(&gateway, ADMIN_KEY).await.get("").await.reads(200, "were refused: service:noisy");
    let counted = gateway.items("audit?action=admit&outcome=limited").await;
    assert_includes(&counted[0], json!({"principal": "service:noisy", "detail": {"count": 11}}));

    backend.release.add_permits(34);
    for call in others {
        call.await.unwrap().expect(200);
    }
}

#[tokio::test]
async fn unfinished_bodies_keep_nobody_else_out_and_a_lock_frees_their_memory() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateway, noisy, quiet) = start(&[&backend.config("s")]).await;
    let promise = format!("Content-Length: {}\r\n\r\n{{\"text\": \"{}", 16 * MIB, "a".repeat(1000));
    let stranger = gateway.service("stranger").await;
    for (agent, name, path) in
        [(stranger, "service:stranger", "/mcp"), (noisy, "service:noisy", "/v1/tools/s/echo")]
    {
        let mut streams = Vec::new();
        for _ in 0..16 {
            streams.push(post(&gateway, &agent, path, &promise).await);
        }
        eventually("it is named", async || {
            let first = &gateway.get("load").await.json["held_back"][0];
            let held_back = first["refused"].as_u64().zip(first["waited"].as_u64());
            first["principal"] == name && held_back.is_some_and(|(refused, waited)| refused + waited >= 13)
        })
        .await;
        for size in [10, 2 * MIB] {
            let arguments = json!({"text": "a".repeat(size), "result": "{}"});
            assert_eq!(quiet.call("s__echo", arguments).await.kind(), "ok");
        }

        gateway.cli(&["locks", "add", "--reason", "flood", "principal", name]).await.success();
        for stream in &mut streams {
            assert!(["403", "503"].contains(&status_of(stream).await.as_str()));
        }
        eventually("all is free", async || memory(&gateway, "requests", "used_bytes").await == 0).await;
    }
}

#[tokio::test]
async fn unfinished_heads_past_an_addresses_share_are_cut_off() {
    let (gateway, noisy, quiet) = start(&[SMALL_MEMORY]).await;
    let (padding, mut streams) = (format!("X-Padding: {}", "a".repeat(200_000)), Vec::new());
    for _ in 0..30 {
        streams.push(post(&gateway, &noisy, "/mcp", &padding).await);
    }
    let is_open =
        |stream: &&TcpStream| stream.try_read(&mut [0]).is_err_and(|error| error.kind() == WouldBlock);
    eventually("about 3 MiB are kept", async || (10..=16).contains(&streams.iter().filter(is_open).count()))
        .await;
    quiet.list().await.expect(200);
}

#[tokio::test]
async fn large_bodies_wait_for_memory_and_all_are_served_however_they_are_sent() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateway, noisy, _) = start(&[&backend.config("s"), SMALL_MEMORY]).await;
    let body = json!({"text": "a".repeat(3 * MIB / 2), "result": "{}", "wait": true}).to_string();
    let http2 =
        reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge().build().unwrap();
    let url = format!("{}/v1/tools/s/echo", gateway.url);
    let mut calls = send(4, || gateway.v1(&noisy, "tools/s/echo", Some(&body)));
    calls.extend(send(6, || http2.post(&url).bearer_auth(&noisy.token).body(body.clone())));
    let chunked = format!("Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    let in_chunks = futures_util::future::join_all(
        (0..6)
            .map(async |_| status_of(&mut post(&gateway, &noisy, "/v1/tools/s/echo", &chunked).await).await),
    );
    let releasing = async {
        eventually("some wait", async || memory(&gateway, "requests", "waiting").await > 4).await;
        assert!(memory(&gateway, "requests", "used_bytes").await <= 32 * MIB);
        backend.release.add_permits(16);
    };
    assert_eq!(tokio::join!(in_chunks, releasing).0, ["200"; 6]);
    for call in calls {
        call.await.unwrap().expect(200);
    }
}

#[tokio::test]
async fn calls_that_wait_for_their_backend_keep_no_parsed_arguments() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateway, noisy, _) = start(&[&backend.config("s"), SMALL_MEMORY]).await;
    let nested = vec![json!({"a": {"a": {"a": {"a": 1}}}}); 10_000];
    let [numbers, objects] = [json!(vec![1; 120_000]), json!(nested)]
        .map(|items| json!({"items": items, "result": "{}", "wait": true}).to_string());
    let mut calls = send(3, || noisy.call_request("s__echo", &numbers, ""));
    calls.extend(send(2, || gateway.v1(&noisy, "tools/s/echo", Some(&objects))));
    eventually("all run at once", async || backend.running_calls() == 5).await;
    assert_eq!(memory(&gateway, "work", "used_bytes").await, 0);
    backend.release.add_permits(5);
    for call in calls {
        call.await.unwrap().expect(200);
    }
}

#[tokio::test]
async fn calls_that_hang_on_one_server_cost_only_that_server() {
    let (stalled, healthy) = (
        MockMcp::start(Speaks::Stateless, &["echo"]).await,
        MockMcp::start(Speaks::Stateless, &["echo"]).await,
    );
    let server = stalled.config_with("stalled", "audit: {results: true}");
    let (gateway, noisy, quiet) = start(&[&server, SMALL_MEMORY]).await;
    gateway.put("servers/healthy", json!({"mcp": {"url": healthy.url}})).await.expect(201);
    let large = |wait| json!({"text": "a".repeat(60_000), "result": "{}", "wait": wait}).to_string();
    let mut flood = Vec::new();
    for _ in 0..10 {
        flood.extend(send(16, || noisy.call_request("stalled__echo", large(true), "")));
        eventually("each hangs or is refused", async || {
            stalled.running_calls() + ended(&flood) == flood.len()
        })
        .await;
    }

    assert_contains(
        noisy.call("stalled__echo", large(false)).await.said(),
        "its share of `memory_limit_bytes`",
    );
    for (agent, tool) in [(&noisy, "healthy__echo"), (&quiet, "healthy__echo"), (&quiet, "stalled__echo")] {
        assert_eq!(agent.call(tool, large(false)).await.kind(), "ok", "{tool}");
    }
}

#[tokio::test]
async fn callers_take_turns_at_a_servers_slots_and_a_full_queue_makes_way_for_a_newcomer() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateway, noisy, quiet) =
        start(&[&backend.config_with("s", "max_concurrent_calls: 1, max_queued_calls: 4")]).await;
    let flood = send(6, || noisy.call_request("s__echo", json!({"wait": true}), ""));
    eventually("the queue is full", async || backend.running_calls() == 1 && ended(&flood) == 1).await;
    let newcomer = tokio::spawn(Reply::to(gateway.v1(&quiet, "tools/s/echo", Some("{}"))));
    eventually("one makes way", async || ended(&flood) == 2).await;
    backend.release.add_permits(2);
    newcomer.await.unwrap().expect(200);
    assert!(ended(&flood) < 6);
}

#[tokio::test]
async fn large_replies_wait_for_memory_without_timing_out_and_none_is_lost() {
    const SIZE: usize = 6 * MIB;
    let text = "a".repeat(SIZE);
    let api = MockRest::start(json!({"/big": {"get": {"operationId": "echo"}}}), json!({})).await;
    api.answer(200, &[("content-type", "text/plain")], text.clone());
    let mcp = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    mcp.state().fixed_result = Some(json!({"content": [{"type": "text", "text": text}]}).to_string());
    let run = format!(r#"[bash, -c, "head -c {SIZE} /dev/zero | tr '\\0' a"]"#);
    let command = format!(
        "servers: [{{name: s, timeout: 5s, max_concurrent_calls: 12, command: {{max_output_bytes: {SIZE}, tools: [{{name: echo, description: Big., input_schema: {{type: object}}, run: {run}}}]}}}}]\n"
    );
    let rest = api.config("timeout: 5s").replace("name: api", "name: s");
    let kinds = [rest, mcp.config_with("s", "timeout: 5s"), command].map(async |server| {
        let (gateway, noisy, quiet) = start(&[&server, SMALL_MEMORY]).await;
        let mut streams = Vec::new();
        for _ in 0..5 {
            streams.push(post(&gateway, &noisy, "/v1/tools/s/echo", "Content-Length: 0\r\n\r\n").await);
        }
        eventually("some wait", async || memory(&gateway, "replies", "waiting").await > 2).await;
        assert!(
            Reply::to(gateway.v1(&quiet, "tools/s/echo", Some("{}"))).await.expect(200).text.len() > SIZE
        );
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert!(memory(&gateway, "replies", "used_bytes").await <= 16 * MIB + 2 * SIZE);

        let reading = streams.into_iter().map(async |mut stream| {
            let mut reply = Vec::new();
            stream.read_to_end(&mut reply).await.unwrap();
            assert!(
                reply.starts_with(b"HTTP/1.1 200") && reply.len() > SIZE,
                "{}",
                reply[..400].escape_ascii()
            );
        });
        futures_util::future::join_all(reading).await;
        eventually("all is free", async || memory(&gateway, "replies", "used_bytes").await == 0).await;
    });
    for kind in kinds {
        kind.await;
    }
}

#[tokio::test]
async fn a_lock_frees_the_replies_that_its_caller_has_not_taken() {
    let api = MockRest::start(json!({"/big": {"get": {"operationId": "big"}}}), json!({})).await;
    api.answer(200, &[("content-type", "text/plain")], "a".repeat(8 * MIB));
    let (gateway, noisy, _) = start(&[&api.config("")]).await;
    let mut stream = post(&gateway, &noisy, "/v1/tools/api/big", "Content-Length: 0\r\n\r\n").await;
    assert_eq!(status_of(&mut stream).await, "200");
    assert!(memory(&gateway, "replies", "used_bytes").await >= 8 * MIB);
    gateway.cli(&["locks", "add", "--reason", "flood", "principal", "service:noisy"]).await.success();
    eventually("it is free", async || memory(&gateway, "replies", "used_bytes").await == 0).await;
}

#[tokio::test]
async fn a_batch_says_which_results_it_has_no_room_for_and_a_stream_keeps_no_large_body() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let result = json!({"content": [{"type": "text", "text": "a".repeat(6 * MIB)}]});
    backend.state().fixed_result = Some(result.to_string());
    let (gateway, noisy, _) = start(&[&backend.config("s"), SMALL_MEMORY]).await;
    let call = |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "echo"}});
    let batch = gateway.request(reqwest::Method::POST, "/mcp/servers/s").bearer_auth(&noisy.token);
    let reply = Reply::to(batch.header("accept", "application/json").json(&[1, 2, 3].map(call))).await;
    assert!((12 * MIB..13 * MIB).contains(&reply.text.len()) && reply.json.as_array().unwrap().len() == 3);
    assert!(reply.text.contains("the limit of 16777216 bytes"));

    let listen = |pad: usize| {
        let padded = json!({"notifications": {"toolsListChanged": true}, "pad": "a".repeat(pad)});
        noisy.rpc_request("subscriptions/listen", padded)
    };
    let fitting = 65_536 - listen(0).build().unwrap().body().unwrap().as_bytes().unwrap().len();
    for (pad, expected) in [
        (fitting, "notifications/subscriptions/acknowledged"),
        (fitting + 8, r#""code":-32600"#),
        (MIB, "A request that opens a stream may have 65536 bytes"),
    ] {
        let first = listen(pad).send().await.unwrap().chunk().await.unwrap().unwrap();
        assert_contains(String::from_utf8_lossy(&first), expected);
    }
}

#[tokio::test]
async fn a_call_that_is_given_up_while_it_waits_for_memory_is_counted() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let (gateway, noisy, _) = start(&[&backend.config("s"), SMALL_MEMORY]).await;
    let large = json!({"text": "a".repeat(3 * MIB), "wait": true}).to_string();
    let _running = send(1, || noisy.call_request("s__echo", &large, ""));
    eventually("one runs", async || backend.running_calls() == 1).await;
    let _waiting = Events::of(noisy.call_request("s__echo", &large, "")).await;
    gateway.cli(&["locks", "add", "--reason", "flood", "principal", "service:noisy"]).await.success();
    eventually("both are accounted for", async || gateway.calls().await.len() == 2).await;
    assert_eq!(backend.calls().len(), 1);
}
