//! `run_script`, `POST /v1/scripts` and `toolgate run`.

use crate::support::*;

const RULES: &str = "
roles:
  - name: all
    members: [service:agent]
    rules:
      - allow: ['my-app/*']
      - deny: [my-app/hidden]
      - {deny: [my-app/write], when: 'has(args.force)'}
      - {require_approval: [my-app/deploy], by: leads}
    limits: [{tools: [my-app/scarce], rate: 1/h}]
  - {name: leads, members: [service:lead]}
profiles:
  - {name: reading, tools: [my-app/read], scripts: true}
  - {name: plain, discovery: search, scripts: false}
";

pub async fn backend() -> MockMcp {
    let reads = json!({"annotations": {"readOnlyHint": true}});
    let typed = json!({
        "inputSchema": {"type": "object", "required": ["id"], "properties": {
            "id": {"type": "integer", "description": "The task's number"}, "pin": {"type": "string", "format": "password"}}},
        "outputSchema": {"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}},
    });
    let others = ["write", "hidden", "deploy", "scarce"].map(|name| tool(name, "Acts.", json!({})));
    let tools =
        [tool("read", "Reads.", reads), tool("get-task", "Gets a task.", typed)].into_iter().chain(others);
    MockMcp::with_tools(Speaks::Sessions, tools.collect()).await
}

async fn start(more: &str) -> (Gateway, MockMcp, Agent) {
    let backend = backend().await;
    let gateway = Gateway::start(&(backend.config_with("my-app", more) + RULES)).await;
    let agent = gateway.agent().await;
    (gateway, backend, agent)
}

#[tokio::test]
async fn a_job_of_many_calls_is_one_call_and_each_of_them_has_a_record_under_it() {
    let (gateway, backend, agent) = start("").await;
    let code = "```ts
const ids: number[] = [...Array(40).keys()];
const all = await Promise.all(ids.map((id) => tools.my_app__read({id})));
console.log('read', all.length, new Map([['a', 1]]));
await tools['my-app'].write({total: all.reduce((sum, one) => sum + one.id, 0)});
return {last: all.at(-1), seen: new Set([1, 1])};
```";
    for era in Era::BOTH {
        let reply = agent.speaking(era).await.script(code).await;
        assert_eq!((reply.kind(), reply.said()), ("ok", r#"{"last":{"id":39},"seen":[1]}"#));
        assert_eq!(reply.json["result"]["content"][1]["text"], "Log:\nread 40 {\"a\":1}");
        assert_eq!(backend.calls().pop().unwrap().json["params"]["arguments"], json!({"total": 780}));
    }
    agent.call("my-app__read", "{}").await;
    let sessions = std::collections::HashSet::<_>::from_iter(
        backend.calls().iter().map(|call| call.session().to_owned()),
    );
    assert_eq!(sessions.len(), 1);

    let script = gateway.calls().await.remove(0);
    assert_includes(
        &script,
        json!({"tool": "run_script", "server": null, "outcome": "ok", "arguments": {"code": code}}),
    );
    let id = script["id"].as_str().unwrap();
    let calls = gateway.items(&format!("audit?parent={id}&limit=100")).await;
    assert_eq!(calls.len(), 41);
    assert_includes(
        &calls[0],
        json!({"tool": "write", "principal": "service:agent", "parent": id, "trace_id": script["trace_id"]}),
    );
    gateway.cli(&["audit", "verify"]).await.success();
    let page = Console::with_key(&gateway, ADMIN_KEY).await.get(&format!("/audit/{id}")).await;
    page.reads(200, "Its calls");
    assert_eq!(page.text().matches("└ my-app/read").count(), 40);
}

#[tokio::test]
async fn every_inner_call_is_governed_and_a_failure_has_its_kind() {
    let (gateway, backend, agent) = start("").await;
    let code = r#"
const kindOf = (call) => call.then(() => "ok", (error) => error.kind);
await tools.my_app__scarce();
return await Promise.all([
  tools.my_app__hidden(), tools.my_app__missing(), tools.run_script({code: "1"}), tools.my_app__write({force: true}),
  tools.my_app__scarce(), tools.my_app__deploy(), tools["my-app__get-task"]({id: "x"}), tools.my_app__read({status: 500}),
  tools.my_app__read({result: '{"content": [], "isError": true}'}),
].map(kindOf))"#;
    let kinds = "unknown_tool unknown_tool unknown_tool denied rate_limited approval_required invalid_arguments backend_error tool_error";
    assert_eq!(agent.script(code).await.said(), json!(Vec::from_iter(kinds.split(' '))).to_string());
    assert_eq!(backend.calls().len(), 3);
    assert_eq!(gateway.calls().await.iter().filter(|record| record["parent"].is_string()).count(), 10);

    let [hidden, missing] = ["hidden", "hiddem"].map(|name| format!("await tools.my_app__{name}()"));
    assert_eq!(
        agent.script(&hidden).await.said().replace("hidden", "hiddem"),
        agent.script(&missing).await.said()
    );
    assert_contains(agent.script("await tools.my_app__raed()").await.said(), "The nearest: my-app__read");

    let reading = agent.at("/mcp/profiles/reading");
    assert_eq!(reading.script("await tools.my_app__write()").await.kind(), "unknown_tool");
    assert_eq!(reading.script("await tools.my_app__read()").await.kind(), "ok");
    assert_eq!(agent.at("/mcp/profiles/plain").script("return 1").await.kind(), "denied");
    assert_eq!(gateway.service("stranger").await.script("return 1").await.kind(), "denied");
}

#[tokio::test]
async fn an_error_gives_its_line_and_the_calls_that_had_acted() {
    let (gateway, backend, agent) = start("").await;
    let reply = agent
        .script("await tools.my_app__read();\nawait tools.my_app__write({n: 1});\nconsole.log('so far');\nconst x: any = null;\nx.y;")
        .await;
    let expected = "The script failed at line 5: TypeError: cannot read property 'y' of null\n5 | x.y;\n\
        These calls have already run, so don't repeat them:\n- my-app__write {\"n\":1}\nSo have read-only calls of my-app__read (1).";
    assert_eq!((reply.kind(), reply.said()), ("tool_error", expected));
    let meta = &reply.json["result"]["_meta"];
    assert_includes(
        meta,
        json!({"toolgate/log": "Log:\nso far", "toolgate/script": {"line": 5, "acted": [{"tool": "my-app__write", "arguments": "{\"n\":1}", "state": "done"}]}}),
    );
    assert_includes(
        &gateway.calls().await[0],
        json!({"id": meta["toolgate/record"], "outcome": "tool_error"}),
    );

    // The call beside the one that fails is waited for, so that it is known to have acted.
    let failing = agent.script(
        "await Promise.all([\ntools.my_app__write({wait: true}),\ntools.my_app__deploy({to: 'prod'})])",
    );
    let (held, ()) = tokio::join!(failing, async {
        eventually("the approval", async || gateway.items("approvals").await.len() == 1).await;
        backend.release.add_permits(1);
    });
    assert_eq!(held.kind(), "approval_required");
    for part in ["at line 3", held.error()["link"].as_str().unwrap(), "- my-app__write {\"wait\":true}"] {
        assert_contains(held.said(), part);
    }
    assert!(held.said().ends_with("true}"), "{}", held.said());
    let approve = format!("POST approvals/{}/approve", held.error()["approval_id"].as_str().unwrap());
    gateway.ask(&gateway.service("lead").await, &approve, json!({})).await.expect(200);
    assert_eq!(
        agent.script("return await tools.my_app__deploy({to: 'prod'})").await.said(),
        r#"{"to":"prod"}"#
    );

    for (code, said) in [
        ("const f = async () => null;\nawait f();\nconst {id} = await f();", "at line 3: TypeError"),
        ("const a = [null];\n\nfor (const {id} of a) {}", "at line 3: TypeError"),
        ("await tools.my_app__write({due: new Date('soon')})", "the argument `due` is Invalid Date"),
        ("return new Date().toLocaleDateString('en-CA', {timeZone: 'Asia/Tokyo'})", "takes no locale"),
        ("await tools.my-app__read()", "Write a tool as"),
        ("let a;\nlet a;", "at line 2: SyntaxError"),
        ("\nimport x from 'y'", "at line 2: SyntaxError: remove this `import`"),
        ("await fetch('a')", "A script has only standard JavaScript"),
        ("return [tools.my_app__read()]", "put `await` before it"),
        ("await tools.my_app__write({n: 0 / 0})", "the argument `n` is NaN"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("tools.my_app__missing(); return 1", "Unknown tool: my-app__missing"),
        ("throw {why: 1}", r#"The script failed: {"why":1}"#),
        ("function f() { f() }\nf()", "RangeError: Maximum call stack size exceeded"),
    ] {
        let reply = agent.script(code).await;
        assert_eq!(reply.json["result"]["isError"], true, "{code}");
        assert_contains(reply.said(), said);
    }
    assert_contains(
        agent.call("run_script", json!({"script": "1"})).await.said(),
        "`script` is neither `code` nor `args`",
    );
}

#[tokio::test]
async fn values_arrive_whole_and_exact_and_only_the_last_meets_the_budget() {
    let (gateway, backend, agent) = start("").await;
    for (result, value) in [
        (r#"{"content":[{"type":"text","text":"see"}],"structuredContent":{"a":1}}"#, r#"{"a":1}"#),
        (r#"{"content":[{"type":"text","text":"[1,\n2]"}]}"#, "[1,2]"),
        (r#"{"content":[{"type":"text","text":"1.10"}]}"#, r#""1.10""#),
        (r#"{"content":[{"type":"text","text":"1.5\n"}]}"#, "1.5"),
        (r#"{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}"#, r#""a\nb""#),
        (
            r#"{"content":[{"type":"image","data":"AA==","mimeType":"image/png"}]}"#,
            r#"[{"type":"image","data":"AA==","mimeType":"image/png"}]"#,
        ),
        (
            r#"{"content":[],"structuredContent":{"id":-12345678901234567891,"n":1.5}}"#,
            r#"{"id":-12345678901234567891,"n":1.5}"#,
        ),
    ] {
        assert_eq!(
            agent.script(&format!("return tools.my_app__read({})", json!({"result": result}))).await.said(),
            value
        );
    }
    agent
        .script(
            "const {id} = await tools.my_app__read({id: 9007199254740993n}); await tools.my_app__write({id})",
        )
        .await;
    assert_contains(backend.calls().pop().unwrap().text, r#"{"id":9007199254740993}"#);
    let raw = "return (await tools.my_app__read.raw({result: '{\"content\":[],\"isError\":true}'})).isError";
    assert_eq!(agent.script(raw).await.said(), "true");
    let unawaited = "const all = []; [1, 2].forEach(async (n) => all.push((await tools.my_app__read({n})).n)); return all";
    assert!(["[1,2]", "[2,1]"].contains(&agent.script(unawaited).await.said()));
    assert_eq!(
        agent.script("return async () => structuredClone(JSON.parse('[12345678901234567891]'))").await.said(),
        "[12345678901234567891]"
    );
    let swallowed = "async function main() { await tools.my_app__write({body: 'x'.repeat(99), id: 7}); await tools.my_app__deploy() }\nmain().catch(console.error)";
    assert_contains(
        agent.script(swallowed).await.json["result"]["content"][1]["text"].as_str().unwrap(),
        "- my-app__write {\"id\":7,\"body\":\"xxx",
    );
    let busy = "const sleep = () => new Promise((go) => setTimeout(go, 1)); const big = 'x'.repeat(70000); let n = 0;
        (async () => { while (n < 64) await sleep() })();
        await Promise.all([...Array(64)].map(async () => { await tools.my_app__read({big}); n++ })); return n";
    assert_eq!(agent.script(busy).await.said(), "64");
    let sleeping =
        "const at = Date.now(); await new Promise((go) => setTimeout(go, 30)); return Date.now() - at >= 30";
    assert_eq!(agent.script(sleeping).await.said(), "true");

    let large = "const {text} = await tools.my_app__read({text: 'é'.repeat(100000)});";
    assert_eq!(agent.script(&format!("{large} return text.length")).await.said(), "100000");
    let stored = agent.script(&format!("{large} return text")).await;
    let reading = json!({"handle": stored.json["result"]["_meta"]["toolgate/result"]["handle"], "limit": 5});
    assert_eq!(agent.call("read_result", &reading).await.said(), "\"éé");
    let whole = Reply::to(gateway.v1(
        &agent,
        "scripts",
        Some(&json!({"code": format!("{large} return text")}).to_string()),
    ))
    .await;
    assert_eq!(whole.json["content"][0]["text"].as_str().unwrap().len(), 200_002);
    gateway.cli(&["locks", "add", "server", "my-app", "--reason", "a leak"]).await.success();
    assert_contains(agent.call("read_result", &reading).await.said(), "no stored result");
}

#[tokio::test]
async fn the_record_of_a_script_keeps_what_its_calls_records_keep_out() {
    let (gateway, _backend, agent) = start("audit: {redact: [ssn]}").await;
    let code =
        "await tools['my-app__get-task']({id: 7, pin: 'marker-1', ssn: 'marker-2', password: 'marker-3X9'})";
    assert_eq!(agent.script(code).await.kind(), "ok");
    let records = json!(gateway.calls().await).to_string();
    assert!(records.contains("id: 7") && !records.contains("marker"), "{records}");

    let (gateway, _backend, agent) = start("audit: {arguments: digest}").await;
    for code in [
        "await tools.my_app.write({note: 'marker'})",
        "const {'my-app': app} = tools; await app.write({note: 'marker'})",
    ] {
        assert_eq!(agent.script(code).await.kind(), "ok");
    }
    assert!(!json!(gateway.calls().await).to_string().contains("marker"));
}

#[tokio::test]
async fn progress_is_reported_and_cancelling_or_a_lock_stops_the_script_and_its_calls() {
    let (gateway, backend, agent) = start("").await;
    let agent = agent.speaking(Era::Session).await;
    let code = json!({"code": "await tools.my_app__read(); await tools.my_app__write({wait: true}); await tools.my_app__write()"});
    for ending in ["cancel", "hang up", "lock"] {
        let request = match ending {
            "hang up" => {
                gateway.v1(&agent, "scripts", Some(&code.to_string())).header("accept", "text/event-stream")
            }
            _ => agent.call_request("run_script", &code, r#""progressToken":1"#),
        };
        let mut events = Events::of(request).await;
        assert_includes(
            &events.next().await["params"],
            json!({"progressToken": 1, "progress": 1, "message": "called my-app__read"}),
        );
        eventually("the second call", async || backend.running_calls() == 1).await;
        match ending {
            "cancel" => {
                agent.tell(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "r1"}})).await
            }
            "hang up" => drop(events),
            _ => drop(
                gateway
                    .cli(&["locks", "add", "principal", "service:agent", "--reason", "a test"])
                    .await
                    .success(),
            ),
        }
        eventually("the records", async || {
            gateway.calls().await.iter().all(|record| record["outcome"] != "pending")
        })
        .await;
        backend.release.add_permits(backend.running_calls());
        eventually("the backend", async || backend.running_calls() == 0).await;
        backend.release.forget_permits(1);
    }
    assert_eq!(backend.calls().len(), 6);
    let outcomes = Vec::from_iter(gateway.calls().await.iter().map(|record| record["outcome"].clone()));
    assert_eq!(json!(outcomes[..6]), json!(["cancelled", "ok", "cancelled", "cancelled", "ok", "cancelled"]));
}

#[tokio::test]
async fn it_is_listed_with_the_meta_tools_or_where_a_profile_says_so() {
    let (_gateway, _backend, agent) = start("").await;
    for (path, is_listed) in [
        ("/mcp", false),
        ("/mcp/profiles/search", true),
        ("/mcp/profiles/reading", true),
        ("/mcp/profiles/plain", false),
    ] {
        assert_eq!(agent.at(path).tool_names().await.contains(&"run_script".into()), is_listed, "{path}");
    }
    assert!(agent.at("/mcp/profiles/reading").tool_names().await.contains(&"describe_tools".into()));
    assert!(agent.at("/mcp/profiles/search").list().await.text.len() < 3500);
}

#[tokio::test]
async fn tools_are_described_in_typescript_with_their_results() {
    let (_gateway, _backend, agent) = start("").await;
    let described = agent
        .call(
            "describe_tools",
            json!({"names": ["my-app__get-task", "my-app__read"], "format": "typescript"}),
        )
        .await;
    let expected = r#"declare const tools: {
  /** Gets a task. */
  "my-app__get-task"(args: {
    /** The task's number */ id: number; 
    /** @format "password" */ pin?: string}): Promise<{tags?: string[]}>;
  /** [read-only] Reads. */
  "my-app__read"(args: Record<string, any>): Promise<any>;
};"#;
    assert_eq!(described.said(), expected);

    let answer = json!({"200": {"content": {"application/json": {"schema": {"type": "array", "items": {"$ref": "#/components/schemas/Pet"}}}}}});
    let pet = json!({"required": ["id"], "properties": {
        "id": {"type": "integer"}, "key": {"type": "string", "writeOnly": true}, "kind": {"enum": ["cat", "dog"], "nullable": true}}});
    let api = MockRest::start(
        json!({"/pets": {"get": {"operationId": "list", "responses": answer}}}),
        json!({"schemas": {"Pet": pet}}),
    )
    .await;
    let gateway = Gateway::start(&(api.config("") + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    let described = agent.call("describe_tools", json!({"names": "api__list", "format": "typescript"})).await;
    assert_contains(described.said(), r#"Promise<({id: number; kind?: "cat" | "dog" | null})[]>;"#);

    api.answer(
        200,
        &[("content-type", "application/json"), ("link", "</v1/pets?page=2>; rel=\"next\"")],
        "[{\"id\": 1}]",
    );
    let paged = agent.script("return (await tools.api__list()).length").await;
    assert_eq!(paged.said(), "1");
    assert_contains(&paged.json["result"]["content"][1]["text"], "[api__list last said beside its value: ");
}

#[tokio::test]
async fn a_file_runs_from_a_terminal() {
    let (gateway, _backend, agent) = start("").await;
    gateway.setup.write(
        "job.js",
        "\u{feff}console.log('begun');\r\nreturn await tools.my_app__read({n: args.n + 1});\r\n",
    );
    let output = gateway.cli_as(&agent, &["run", "job.js", "--args", r#"{"n": 1}"#]).await;
    assert_contains(&output.stderr, "begun");
    assert_eq!(output.success(), "{\"n\":2}\n");
    let failed = Output::given(&mut gateway.command_as(&agent, &["run", "-"]), "\nnope()").await;
    assert_eq!(failed.code, Some(6));
    assert_contains(failed.stderr, "error: The script failed at line 2: ReferenceError: nope is not defined");
    let held =
        Output::given(&mut gateway.command_as(&agent, &["run", "-"]), "await tools.my_app__deploy()").await;
    assert_eq!(held.code, Some(13));
    let keyed = gateway.v1(&agent, "scripts", Some(r#"{"code": "1"}"#)).header("idempotency-key", "a");
    assert!(Reply::to(keyed).await.expect(400).json["record"].is_string());
}
