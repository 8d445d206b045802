//! Querying, counting, following and exporting.

use std::process::Stdio;

use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

const ROLES: &str = "roles: [{name: r, members: [service:agent, group:corp/eng], rules: [{allow: [s/*]}]}]";

async fn start() -> (Gateway, Agent, Issuer) {
    let (backend, issuer) =
        (MockMcp::start(Speaks::Stateless, &["echo", "other"]).await, Issuer::start("").await);
    let gateway = Gateway::start(&[&issuer.config(), &backend.config("s"), ROLES].concat()).await;
    let agent = gateway.agent().await;
    (gateway, agent, issuer)
}

#[tokio::test]
async fn each_field_is_a_filter_and_a_cursor_holds_while_calls_come() {
    let (gateway, agent, issuer) = start().await;
    let claims = json!({"groups": ["eng"], "name": "User 1", "email": "u1@example.com", "client_id": "ide"});
    agent.call("s__echo", r#"{"note": "Caf\u00e9 \"100%\""}"#).await;
    gateway.service("stranger").await.call("s__echo", "{}").await;
    gateway.bearer(&issuer.token(claims)).call("s__other", json!({"long": "a".repeat(500)})).await;
    let calls = gateway.calls().await;
    let of_last = |field: &str| format!("{field}={}", calls[2][field].as_str().unwrap());
    let mut cases: Vec<(String, &[usize])> = [
        "id",
        "principal",
        "name",
        "email",
        "client",
        "tool",
        "definition_hash",
        "trace_id",
        "result_digest",
    ]
    .map(|field| (of_last(field), &[2][..]))
    .into();
    let last = calls[2]["time"].as_str().unwrap();
    cases.extend([(format!("since={last}"), &[2][..]), (format!("until={last}"), &[1, 0])]);
    let written: [(&str, &[usize]); 18] = [
        ("server=s&door=mcp&source=127.0.0.1&action=tools/*", &[2, 1, 0]),
        ("tool=s/echo&outcome=denied", &[1]),
        ("outcome=ok", &[2, 0]),
        ("group=group:corp/eng", &[2]),
        ("group=group:corp/en", &[]),
        ("rule=r%231 allow s/*", &[2, 0]),
        ("rule=r%23*", &[2, 0]),
        ("reason=NO ROLE", &[1]),
        ("text=café \"100%25\"", &[0]),
        ("text=\"note\":\"CAF", &[0]),
        ("text=_", &[]),
        ("min_result_bytes=500", &[2]),
        ("min_duration=1h", &[]),
        ("tool=%00'", &[]),
        ("since=1h", &[2, 1, 0]),
        ("until=1h", &[]),
        ("since=2020-01-01&until=9999-01-01T00:00:00%2B02:00", &[2, 1, 0]),
        ("since=1900-01-01&min_duration=1us&principal=service:agent", &[0]),
    ];
    for (query, expected) in
        cases.into_iter().chain(written.map(|(query, expected)| (query.into(), expected)))
    {
        let expected: Vec<_> = expected.iter().map(|index| calls[*index].clone()).collect();
        assert_eq!(gateway.items(&format!("audit?kind=call&{query}")).await, expected, "{query}");
    }
    for (query, cause) in [
        ("principle=x", "principle"),
        ("outcome=fine", "fine"),
        ("since=yesterday", "or 24h"),
        ("since=1h&until=2h", "before `until`"),
    ] {
        assert_contains(gateway.get(&format!("audit?{query}")).await.expect(400).text, cause);
    }

    let page = gateway.get("audit?kind=call&limit=2").await.json;
    agent.call("s__echo", "{}").await;
    let rest =
        gateway.get(&format!("audit?kind=call&cursor={}", page["next_cursor"].as_str().unwrap())).await.json;
    assert_eq!(rest, json!({"items": [calls[0]], "next_cursor": null}));
    assert_contains(
        squeezed(&gateway.cli(&["audit", "query", "--outcome", "denied"]).await.success()),
        "service:stranger s/echo denied {}",
    );
    let read =
        json!({"principal": "service:admin", "detail": {"records": 1, "filter": {"outcome": "denied"}}});
    assert_includes(&gateway.records_of("audit.query").await.pop().unwrap(), read);
}

#[tokio::test]
async fn calls_errors_and_percentiles_are_counted_by_each_grouping() {
    let (gateway, agent, _) = start().await;
    join_all((0..100).map(|_| agent.call("s__echo", "{}"))).await;
    agent.call("s__other", json!({"result": r#"{"isError": true}"#})).await;
    gateway.service("stranger").await.call("s__other", "{}").await;
    let mut times: Vec<_> = gateway
        .items("audit?tool=echo")
        .await
        .iter()
        .map(|record| record["duration_ms"].as_f64().unwrap())
        .collect();
    times.sort_by(f64::total_cmp);

    let by_tool = gateway.items("audit/stats?by=tool").await;
    for (field, rank) in [("p50_ms", 50), ("p95_ms", 95), ("p99_ms", 99)] {
        assert!(
            (1.0..1.1).contains(&(by_tool[0][field].as_f64().unwrap() / times[rank - 1])),
            "{field} of {times:?} in {by_tool:?}"
        );
    }
    assert_includes(
        &by_tool[1],
        json!({"key": "s/other", "calls": 2, "errors": 1, "refused": 1, "error_rate": 0.5}),
    );
    let today = chrono::Utc::now().format("%FT00:00:00Z").to_string();
    for (query, expected) in [
        ("", json!([[null, 102]])),
        ("by=principal", json!([["service:agent", 101], ["service:stranger", 1]])),
        ("by=server&outcome=denied", json!([["s", 1]])),
        ("by=outcome&tool=other", json!([["denied", 1], ["tool_error", 1]])),
        ("by=time&interval=1d&since=1h", json!([[today, 102]])),
        ("until=1h", json!([])),
    ] {
        let groups = gateway.items(&format!("audit/stats?{query}")).await;
        assert_eq!(
            json!(Vec::from_iter(groups.iter().map(|group| [&group["key"], &group["calls"]]))),
            expected,
            "{query}"
        );
    }
    assert_contains(squeezed(&gateway.cli(&["audit", "stats"]).await.success()), "s/other 2 1 50.0% 1 ");
}

#[tokio::test]
async fn a_follower_skips_nothing_whichever_replica_wrote_it_and_however_late() {
    let backend = MockMcp::start(Speaks::Stateless, &["echo"]).await;
    let first = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let (agent, second) = (first.agent().await, first.setup.start().await);
    let mut page = first.get("audit/follow?kind=call").await.json;
    let slow = tokio::spawn(Reply::to(agent.call_request("s__echo", json!({"n": 0, "wait": true}), "")));
    eventually("the slow call runs", async || backend.running_calls() == 1).await;

    let agents = [agent.clone(), second.bearer(&agent.token)];
    let load = join_all((1..300).map(|number| agents[number % 2].call("s__echo", json!({"n": number}))));
    let mut seen = Vec::new();
    let follow = async {
        for replica in [&first, &second].into_iter().cycle().take(3000) {
            page = replica
                .get(&format!(
                    "audit/follow?kind=call&limit=37&cursor={}",
                    page["next_cursor"].as_str().unwrap()
                ))
                .await
                .json;
            seen.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|record| record["arguments"]["n"].as_u64().unwrap()),
            );
            match seen.len() {
                299 => backend.release.add_permits(1),
                300.. => break,
                _ => {}
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::join!(load, follow);
    slow.await.unwrap();
    assert_eq!(seen.last(), Some(&0));
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..300));
    first.get("audit/follow?after=99999").await.expect(400);
    assert_eq!(first.records_of("audit.follow").await.len(), 1);
    first.setup.run(&["audit", "verify"]).await.success();
}

#[tokio::test]
async fn tail_prints_what_comes_as_text_that_cannot_steer_a_terminal() {
    let (gateway, agent, _) = start().await;
    agent.call("s__echo", json!({"n": 1})).await;
    let mut tail =
        gateway.setup.command(&["audit", "tail", "--kind", "call", "--since", "1h", "--url", &gateway.url]);
    let mut tail = tail.env("TOOLGATE_TOKEN", ADMIN_KEY).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    assert_contains(lines.next_line().await.unwrap().unwrap(), r#"service:agent  s/echo  ok  {"n":1}"#);
    agent.call("a\u{1b}[2J\nb", "{}").await;
    assert_contains(lines.next_line().await.unwrap().unwrap(), r"a\u001b[2J\nb  denied");
}

#[tokio::test]
async fn no_cell_of_a_csv_export_can_act_as_a_formula() {
    let (gateway, agent, _) = start().await;
    let names = ["=1+1", "+1", "-1", "@SUM(1)", " \t=1", "a;=1", "a\n=1", "a,\"b\""];
    for name in names {
        agent.call(name, json!({"a": [1, "é"]})).await;
    }
    gateway.cli(&["audit", "export", "--kind", "call", "--output", "calls.csv"]).await.success();
    let mut reader = csv::Reader::from_path(gateway.setup.path("calls.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let tools: Vec<_> = rows.iter().map(|row| row["tool"].as_str()).collect();
    assert_eq!(tools, ["'=1+1", "'+1", "'-1", "'@SUM(1)", " \t'=1", "a;'=1", "a\n'=1", "a,\"b\""]);
    assert_eq!(
        [&rows[0]["arguments"], &rows[0]["outcome"], &rows[0]["server"]],
        [r#"{"a":[1,"é"]}"#, "denied", ""]
    );
    assert_includes(
        &gateway.records_of("audit.export").await[0]["detail"],
        json!({"format": "csv", "filter": {"kind": "call"}}),
    );
}

#[tokio::test]
async fn text_is_found_in_any_case_of_any_alphabet() {
    let (gateway, agent, _issuer) = start().await;
    let (alphabets, long) = ("абвгдежзийклмнопрстуфхцчшщъыьэюяαβγδεζηθικλμνξοπρστυφχψω", "ж".repeat(2100));
    let notes =
        ["Émile MÜLLER", "ΟΔΟΣ İstanbul STRAẞE", &alphabets.to_uppercase(), "É[a]*?(b).", "Éa-xb!", &long];
    for note in notes {
        agent.call("s__echo", json!({"note": note})).await;
    }
    let calls = gateway.calls().await;
    for (text, expected) in [
        ("éMILE müller", &[0][..]),
        ("emile", &[]),
        ("οδος", &[1]),
        ("istanbul", &[1]),
        ("straße", &[1]),
        (alphabets, &[2]),
        ("é[A]*?(b).", &[3]),
        ("é*", &[]),
        ("é?", &[]),
        ("é.", &[]),
        (&long.to_uppercase(), &[5]),
    ] {
        let encoded = String::from_iter(text.bytes().map(|byte| format!("%{byte:02X}")));
        let expected: Vec<_> = expected.iter().map(|index| calls[*index].clone()).collect();
        assert_eq!(gateway.items(&format!("audit?kind=call&text={encoded}")).await, expected, "{text}");
    }
}
