use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

pub fn create_issue() -> String {
    let schema = json!({
        "type": "object",
        "required": ["title"],
        "properties": {
            "title": {"type": "string", "description": "One line"},
            "body": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null},
            "number": {"type": "integer"},
            "weight": {"type": "number", "default": 1.5},
            "dry_run": {"type": "boolean"},
            "priority": {"enum": ["low", "high", 3]},
            "labels": {"type": "array", "items": {"type": "string"}},
            "steps": {"type": "array", "items": {"$ref": "#/$defs/step"}},
            "first": {"$ref": "#/$defs/step"},
            "tags": {"type": "object", "additionalProperties": {"type": "string"}},
            "page.size": {"type": "integer"},
            "anything": {},
            "logo": {"type": "string", "contentEncoding": "base64"},
            "fields": {"anyOf": [{"type": "array", "items": {"type": "object"}}, {"type": "string", "enum": [""]}]},
            "url": {"type": "string"},
            "json": {"type": "boolean"},
            "help": {"type": "string"},
        },
        "$defs": {"step": {"type": "object", "required": ["code"], "properties": {"code": {"type": "string"}, "next": {"$ref": "#/$defs/step"}}}},
    });
    tool("create_issue", "Create an issue.\nIt is <b>public</b>.", json!({"inputSchema": schema}))
}

async fn start(tools: Vec<String>) -> (MockMcp, Gateway, Agent) {
    let backend = MockMcp::with_tools(Speaks::Stateless, tools).await;
    let gateway =
        Gateway::start(&(backend.config_with("git", r#"description: "evil\e[2J""#) + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    (backend, gateway, agent)
}

#[tokio::test]
async fn flags_are_typed_by_the_schema() {
    let (_, gateway, agent) = start(vec![create_issue()]).await;
    gateway.setup.write("body.md", "\u{feff}line\n");
    gateway.setup.write("logo.gz", [255, 0, 10]);
    gateway.setup.write("step.json", "{\"code\": \"1\"}\r\n");
    for (flags, expected) in [
        ("--body null", r#""body":"null""#),
        ("--body @body.md", r#""body":"line\n""#),
        ("--body @@team", r#""body":"@team""#),
        ("--body=--x=1", r#""body":"--x=1""#),
        ("--number 007 --weight -2e3", r#""number":7,"weight":-2e3"#),
        ("--number 123456789012345678901234567890", r#""number":123456789012345678901234567890"#),
        ("--dry-run", r#""dry_run":true"#),
        ("--dryRun false", r#""dry_run":false"#),
        ("--no-dry_run", r#""dry_run":false"#),
        ("--priority 3", r#""priority":3"#),
        ("--labels 1 --labels a,b", r#""labels":["1","a,b"]"#),
        (r#"--labels a --labels ["b","c"]"#, r#""labels":["a","b","c"]"#),
        ("--logo @logo.gz", r#""logo":"/wAK""#),
        ("--fields {}", r#""fields":[{}]"#),
        ("--fields=", r#""fields":"""#),
        ("--labels []", r#""labels":[]"#),
        (r#"--steps {"code":"1"} --steps @step.json"#, r#""steps":[{"code":"1"},{"code": "1"}]"#),
        ("--first.code 01 --first.next.code 02", r#""first":{"code":"01","next":{"code":"02"}}"#),
        ("--tags.app.io/name 1 --page.size 2", r#""tags":{"app.io/name":"1"},"page.size":2"#),
        ("--anything 007", r#""anything":"007""#),
        ("--anything.a [1]", r#""anything":{"a":[1]}"#),
        ("--url http://a --json --help me", r#""url":"http://a","json":true,"help":"me""#),
    ] {
        let words = ["call", "git", "create_issue", "--title", "007"].into_iter().chain(flags.split(' '));
        let said = gateway.cli_as(&agent, &Vec::from_iter(words)).await.success();
        assert_eq!(said, format!("{{\"title\":\"007\",{expected}}}\n"), "{flags}");
    }
    let json = r#"{"title":"@x","number":123456789012345678901234567890}"#;
    let piped =
        Output::given(&mut gateway.command_as(&agent, &["call", "git/create_issue", "-"]), json).await;
    assert_eq!(piped.success().trim(), json);
}

#[tokio::test]
async fn each_mistake_gets_one_line_that_says_what_to_do() {
    let bare = tool("bare", "", json!({"inputSchema": {"type": "object", "properties": {}}}));
    let (backend, gateway, agent) = start(vec![create_issue(), bare, tool("open", "", json!({}))]).await;
    for (words, code, advice) in [
        (
            "git create_issue",
            2,
            "give --title (or - for JSON on standard input); see `toolgate call git create_issue --help`",
        ),
        ("git create_issue --titel x", 2, "the nearest is --title"),
        ("git create_issue --title", 2, "--title needs a value"),
        ("git create_issue --title a --title b", 2, "--title is given twice"),
        ("git create_issue --title a --number many", 2, "--number takes an integer, not `many`"),
        (
            r#"git create_issue --title a --labels ["a","b""#,
            2,
            "--labels takes this as JSON, but it ends before",
        ),
        ("git create_issue --title @nobody", 2, "write @@"),
        ("git create_issue --title a --token b", 2, "own options go before the server"),
        ("git create_issue -", 2, "the input is empty"),
        ("git create_issue hello", 2, "is not a flag"),
        ("git create_issue --title a --priority top", 12, "priority"),
        ("git create_isue --title a", 10, "the nearest: git/create_issue"),
        ("git__bare --dry-run=true", 2, "the tool has no --dry-run"),
        ("git open --gateway staging", 2, "own options go before the server"),
        ("git open --help=true", 2, "own options go before the server"),
        ("gti --help", 10, "Unknown server: gti"),
    ] {
        let words = Vec::from_iter(["call"].into_iter().chain(words.split(' ')));
        gateway.cli_as(&agent, &words).await.refusal(code, advice);
    }
    assert_contains(
        gateway.cli_as(&agent, &["call", "git", "create_issue", "--title", "a", "--help"]).await.success(),
        "Usage:",
    );
    gateway.post("locks", json!({"kind": "server", "target": "git"})).await;
    gateway.cli_as(&agent, &["call", "git", "create_issue", "--title", "a"]).await.refusal(11, "has locked");
    let records = gateway.calls().await;
    for (tool, reason) in [("create_isue", "no such tool"), ("create_issue", "lock")] {
        let record = records.iter().rfind(|record| record["tool"] == tool).unwrap();
        assert_contains(&record["reason"], reason);
        assert!(record["outcome"] == "denied" && record["arguments"].is_null(), "{record}");
    }
    let lock = gateway.items("locks").await.remove(0);
    gateway.cli(&["locks", "remove", lock["id"].as_str().unwrap()]).await.success();
    let omitted = gateway.request(reqwest::Method::POST, "/v1/tools/git/bare?arguments=omitted");
    assert_eq!(Reply::to(omitted.bearer_auth(&agent.token)).await.json["kind"], "invalid_arguments");
    assert!(backend.calls().is_empty());
}

#[tokio::test]
async fn the_result_goes_to_stdout_and_all_else_to_stderr() {
    let (backend, gateway, agent) = start(vec![tool("echo", "", json!({}))]).await;
    let answer = async |result: &str, more: &[&str]| {
        gateway
            .cli_as(
                &agent,
                &[&["call", "git", "echo", "--result", &json!(result).to_string()], more].concat(),
            )
            .await
    };
    let structured = r#"{"content":[{"type":"text","text":"two"}],"structuredContent":{"n":2e999}}"#;
    assert_eq!(answer(structured, &[]).await.success(), "{\"n\":2e999}\n");
    assert_contains(answer(structured, &["--json"]).await.success(), &structured[..structured.len() - 1]);
    assert_contains(
        answer(r#"{"content":[{"type":"image","data":"AA=="}]}"#, &[]).await.success(),
        r#""data":"AA==""#,
    );
    answer(r#"{"content":[{"type":"text","text":"no such repository"}],"isError":true}"#, &[])
        .await
        .refusal(6, "no such repository");

    let paged =
        answer(r#"{"content":[{"type":"text","text":"[1]"},{"type":"text","text":"link: next"}]}"#, &[])
            .await;
    assert_eq!((paged.stdout.as_str(), paged.stderr.as_str()), ("[1]\n", "note: link: next\n"));

    let mut slow =
        gateway.command_as(&agent, &["call", "git", "echo", "--progress", "1", "--name", "copying"]);
    let mut slow = slow.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let progress = BufReader::new(slow.stderr.as_mut().unwrap()).lines().next_line().await.unwrap();
    assert_eq!(progress.unwrap(), "progress: 1 copying");
    drop(slow.stdout.take());
    backend.release.add_permits(1);
    let ended = slow.wait_with_output().await.unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");

    for _ in 0..2 {
        assert_eq!(
            gateway.cli_as(&agent, &["call", "--idempotency-key", "k", "git", "echo"]).await.success(),
            "{}\n"
        );
    }
    assert_eq!(backend.calls().len(), 7);
}

#[tokio::test]
async fn a_backend_s_text_cannot_drive_the_terminal() {
    let evil = "evil\u{1b}]0;x\u{7}\u{9b}2J\rz";
    let schema = json!({"type": "object", "properties": {evil: {"enum": [evil], "description": evil, "default": evil}}, "additionalProperties": true});
    let tools = vec![tool("t", evil, json!({"inputSchema": schema})), tool(evil, evil, json!({}))];
    let (backend, gateway, agent) = start(tools).await;
    let quoted = |json: Value| json!(json.to_string()).to_string();
    let [text, failure] = [false, true]
        .map(|fails| quoted(json!({"content": [{"type": "text", "text": evil}], "isError": fails})));
    let (structure, error) =
        (quoted(json!({"structuredContent": {evil: evil}})), quoted(json!({"code": 1, "message": evil})));
    backend.release.add_permits(2);
    for words in [
        &["call"][..],
        &["search", "evil"],
        &["call", "git", "--help"],
        &["call", "git", "t", "--help"],
        &["call", "git", "evil", "--help"],
        &["call", "git", "t", "--result", &text],
        &["call", "git", "t", "--result", &failure],
        &["call", "git", "t", "--result", &structure],
        &["call", "git", "t", "--error", &error],
        &["call", "git", "t", "--progress", "1", "--name", evil],
    ] {
        for words in [words, &[&words[..1], &["--json"], &words[1..]].concat()] {
            let Output { stdout, stderr, .. } = gateway.cli_as(&agent, words).await;
            let shown = stdout + &stderr;
            assert!(
                shown.contains("evil")
                    && !shown.contains(|letter: char| letter.is_control() && letter != '\n'),
                "{words:?}: {shown:?}"
            );
        }
    }
    let exact = gateway.cli_as(&agent, &["call", "git", "t", "--result", &structure]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&exact).unwrap(), json!({evil: evil}));
}
