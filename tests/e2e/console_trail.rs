//! What the records, their figures and the verification page say, in the console, the API and the CLI alike.

use futures_util::future::join_all;

use crate::support::*;

const ROLES: &str = "
roles:
  - name: r
    members: [service:agent, group:corp/eng]
    rules: [{allow: [s/*]}, {deny: [s/hidden, s/renamed]}, {require_approval: [s/pay], by: leads}]
  - {name: leads, members: [service:lead]}
";

async fn start() -> (Gateway, Agent, Console, Issuer) {
    let backend = MockMcp::start(Speaks::Stateless, &["echo", "hidden", "pay"]).await;
    let issuer = Issuer::start("").await;
    let gateway = Gateway::start(&[&issuer.config(), &backend.config("s"), ROLES].concat()).await;
    let (agent, console) = (gateway.agent().await, Console::with_key(&gateway, ADMIN_KEY).await);
    (gateway, agent, console, issuer)
}

/// The ids of the records that a page lists.
fn listed(page: &Page) -> Vec<String> {
    page.reply.text.split("id=\"record-").skip(1).map(|rest| rest[..36].to_owned()).collect()
}

/// Below `/console`.
#[track_caller]
fn link_with(page: &Page, part: &str) -> String {
    let link = page.links().into_iter().find(|link| link.contains(part));
    let link = link.unwrap_or_else(|| panic!("no link with {part}: {:?}", page.links()));
    link.strip_prefix("/console").map_or_else(|| format!("/audit{link}"), String::from)
}

async fn call_ids(gateway: &Gateway) -> Vec<String> {
    gateway.calls().await.iter().map(|record| record["id"].as_str().unwrap().to_owned()).collect()
}

fn in_sql(gateway: &Gateway, id: &str) -> String {
    format!("{}'{}'", if gateway.setup.database.url().is_some() { "" } else { "x" }, id.replace('-', ""))
}

#[tokio::test]
async fn a_damaged_record_is_marked_wherever_it_is_shown() {
    let (gateway, agent, console, _) = start().await;
    // Each with whether a list can tell.
    let damages = [
        ("UPDATE audit_arguments SET arguments = 'not JSON'", "unreadable in these fields: arguments", true),
        ("UPDATE audit_outcomes SET outcome = 'odd'", "unreadable in these fields: outcome", true),
        ("UPDATE audit_events SET groups = '[', door = 'x'", "in these fields: door, groups", true),
        ("UPDATE audit_arguments SET arguments = '{}'", "has had its arguments edited", true),
        ("DELETE FROM audit_arguments", "no erasure accounts for that", true),
        ("UPDATE audit_events SET principal = 'service:other'", "was edited", false),
        ("DELETE FROM audit_outcomes", "was edited", false),
        ("DELETE FROM audit_events", "was deleted", false),
    ];
    for number in 0..damages.len() + 2 {
        agent.call("s__echo", json!({"n": number})).await;
    }
    let ids = call_ids(&gateway).await;
    let [erased, sound] = [&ids[damages.len()], &ids[damages.len() + 1]];
    gateway.setup.run(&["audit", "redact", erased]).await.success();
    for ((sql, ..), id) in damages.iter().zip(&ids) {
        gateway.setup.database.execute(&format!("{sql} WHERE id = {}", in_sql(&gateway, id))).await;
    }

    let mut lists = vec![gateway.calls().await, gateway.items("audit/follow?after=0&kind=call").await];
    let mut exports = Vec::new();
    for query in ["", "kind=call"] {
        exports.push(gateway.get(&format!("audit/export?{query}")).await.text);
    }
    lists.extend(exports.iter().map(|text| text.lines().map(|line| line.parse().unwrap()).collect()));
    let csv = gateway.get("audit/export?format=csv").await.text;
    let table = gateway.cli(&["audit", "query", "--kind", "call"]).await;
    let line_of = |text: &str, id: &str| text.lines().find(|line| line.contains(id)).unwrap().to_owned();
    for ((_, problem, shows_in_lists), id) in damages.iter().zip(&ids) {
        assert_contains(&gateway.items(&format!("audit?id={id}")).await[0]["tampering"], problem);
        let page = console.get(&format!("/audit/{id}")).await;
        page.reads(200, problem);
        assert!(!page.text().contains("Erased"), "{problem}");
        if *shows_in_lists {
            for list in &lists {
                assert_contains(
                    &list.iter().find(|record| record["id"] == **id).unwrap()["tampering"],
                    problem,
                );
            }
            assert_contains(line_of(&csv, id), problem);
            assert_contains(line_of(&table.stdout, id), "TAMPERED");
        }
    }
    assert_includes(&lists[0][0], json!({"arguments": "not JSON", "unreadable": ["arguments"]}));
    assert_eq!([4, 8].map(|index| line_of(&table.stdout, &ids[index]).contains("(erased)")), [false, true]);
    assert_eq!(listed(&console.get("/audit").await).len(), ids.len() - 1);
    console.get(&format!("/audit/{erased}")).await.reads(200, "Erased on purpose");
    for id in [erased, sound] {
        assert_eq!(gateway.items(&format!("audit?id={id}")).await[0].get("tampering"), None);
    }
    console.get(&format!("/audit/{}000000000000", &sound[..24])).await.reads(404, "no such record");

    gateway.setup.database.execute("UPDATE audit_blocks SET signature = hash").await;
    console.get(&format!("/audit/{sound}")).await.reads(200, "a part of the chain that was edited");
}

#[tokio::test]
async fn a_running_call_is_not_taken_for_a_tampered_one() {
    let backend = MockMcp::start(Speaks::Stateless, &["a"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    let reading = async {
        eventually("the call runs", async || backend.running_calls() == 1).await;
        let record = gateway.items(&format!("audit?id={}", call_ids(&gateway).await[0])).await.remove(0);
        backend.release.add_permits(1);
        record
    };
    let (_, record) = tokio::join!(agent.call("s__a", json!({"wait": true})), reading);
    assert_eq!((&record["outcome"], record.get("tampering")), (&json!("pending"), None));
}

#[tokio::test]
async fn a_break_stays_in_the_headline_until_the_whole_trail_verifies() {
    let (mut gateway, agent, console, _) = start().await;
    agent.call("s__echo", "{}").await;
    let id = call_ids(&gateway).await.remove(0);
    let verify = async |console: &Console, fields: &[(&str, &str)]| {
        eventually("it starts", async || console.post("/verification", fields).await.reply.status == 200)
            .await;
        eventually("it ends", async || {
            !console.get("/verification").await.reply.text.contains("data-running")
        })
        .await;
        console.get("/verification").await
    };
    gateway.setup.database.execute("UPDATE audit_events SET tool = 'other' WHERE tool = 'echo'").await;
    let page = verify(&console, &[]).await;
    page.reads(200, "Last verification tampered");
    console.get(&link_with(&page, &id)).await.reads(200, "This record was edited");

    let other = gateway.setup.start().await;
    gateway.stop().await;
    let console = Console::with_key(&other, ADMIN_KEY).await;
    let since = other.records_of("audit.verify").await[0]["time"].as_str().unwrap().to_owned();
    let page = verify(&console, &[("since", &since)]).await;
    page.reads(200, "records are whole");
    page.reads(200, "The trail tampered");
    assert_eq!(other.get("audit/status").await.json["breaks"][0]["record"], id);
    assert_contains(other.cli(&["audit", "status"]).await.success(), &format!("({id}) was edited"));

    other.setup.database.execute("UPDATE audit_events SET tool = 'echo' WHERE tool = 'other'").await;
    verify(&console, &[]).await.reads(200, "Last verification verified");
    assert_eq!(other.get("audit/status").await.json["breaks"], json!([]));
}

#[tokio::test]
async fn each_figure_links_to_the_records_that_it_counts() {
    let (gateway, agent, console, _) = start().await;
    for tool in ["s__echo", "s__hidden", "s__pay", "s__pay", "s__pay"] {
        agent.call(tool, "{}").await;
    }
    agent.call("s__echo", json!({"status": 500})).await;
    Reply::to(gateway.v1(&agent, "skills/none", None)).await.expect(404);
    let counts = json!({"calls": 7, "errors": 1, "refused": 2, "held": 3});
    assert_includes(&gateway.items("audit/stats").await[0], counts.clone());
    assert_includes(&gateway.get("overview").await.json["total"], counts);

    let histogram = console.get(&link_with(&console.get("/audit").await, "/histogram")).await;
    histogram.reads(200, "7 events, with 1 error and 2 refusals. Held for approval: 3 calls.");
    let overview = console.get("/overview").await;
    overview.reads(200, "s/renamed");
    // The figures keep their period.
    agent.call("s__hidden", "{}").await;
    for page in [&histogram, &overview] {
        for (outcome, count) in [("error", 1), ("refused", 2), ("held", 3)] {
            let list = console.get(&link_with(page, &format!("outcome={outcome}"))).await;
            assert_eq!(listed(&list).len(), count, "{outcome}");
        }
    }
    console.get(&link_with(&overview, "tool=hidden")).await.reads(200, "r#2 deny s/hidden");
    assert_eq!(gateway.items("audit?kind=call&outcome=refused").await.len(), 3);
    assert_contains(gateway.cli(&["overview"]).await.stderr, "s/renamed");
}

#[tokio::test]
async fn a_relative_period_holds_from_page_to_page_and_a_tail_skips_nothing() {
    let (gateway, agent, console, _) = start().await;
    let burst = async |count: usize| {
        for _ in 0..count / 20 {
            join_all((0..20).map(|_| agent.call("s__echo", "{}"))).await;
        }
    };
    burst(120).await;
    let ids = call_ids(&gateway).await;
    let page = console.get("/audit?since=1h&kind=call").await;
    let live = console.get(&link_with(&page, "live=1")).await;
    burst(520).await;

    let record = console.get(&link_with(&page, &ids[119])).await;
    let shared = console.get(&link_with(&record, "kind=call")).await;
    assert_eq!(listed(&shared), listed(&page));
    assert_eq!(listed(&console.get(&link_with(&page, "before=")).await).len(), 20);
    console.get(&link_with(&page, "/histogram")).await.reads(200, "120 events");
    let at = page.value("at");
    let fields = [("format", "csv"), ("since", "1h"), ("kind", "call"), ("at", &at)];
    assert_eq!(console.post("/audit/export", &fields).await.reply.text.lines().count(), 121);

    gateway.get("audit/status").await;
    let (mut cursor, mut replies) = (live.between("data-cursor=\"", "\"").to_owned(), Vec::new());
    for _ in 0..2 {
        let rows = console.get(&format!("/audit/tail?kind=call&cursor={cursor}")).await;
        cursor = rows.reply.header("toolgate-cursor").to_owned();
        replies.push((listed(&rows).len(), rows.reply.header("toolgate-more") == "true"));
    }
    assert_eq!(replies, [(500, true), (20, false)]);

    // Read anew, `until` would take in the later call.
    let first = gateway.get("audit/follow?kind=call&since=1h&until=1ms&limit=1").await.json;
    agent.call("s__echo", "{}").await;
    gateway.get("audit/status").await;
    let cursor = first["next_cursor"].as_str().unwrap();
    let rest =
        gateway.get(&format!("audit/follow?kind=call&since=1h&until=1ms&limit=1000&cursor={cursor}")).await;
    assert_eq!(rest.json["items"].as_array().unwrap().len(), 639);
}

#[tokio::test]
async fn what_a_page_shows_finds_its_record() {
    let (gateway, agent, console, issuer) = start().await;
    agent.call("s__echo", json!({"amount": 6, "note": "payup"})).await;
    let token = issuer.token(json!({"groups": ["eng"], "name": "Émile Ørn", "email": "Emile@Example.com"}));
    let arguments = r#"{"amount": 5, "to": {"tags": [1, "a\u200bb"]}, "note": "pay up"}"#;
    gateway.bearer(&token).call("s__echo", arguments).await;
    let record = gateway.calls().await.remove(1);
    let shown = record["time"].as_str().unwrap().replace('T', " ").replace('Z', " UTC");
    for (name, value) in [
        ("principal", "emile@example.COM"),
        ("principal", "éMILE øRN"),
        ("email", "EMILE@example.com"),
        ("name", "émile ørn"),
        ("text", r#""amount": 5"#),
        ("text", r#"amount": 5,  "to": {    "tags": [      1,      "a\u200bb""#),
        ("text", "pay up"),
        ("since", &shown),
    ] {
        let query = String::from_iter(value.bytes().map(|byte| format!("%{byte:02X}")));
        let found = gateway.items(&format!("audit?kind=call&{name}={query}")).await;
        assert_eq!(found, std::slice::from_ref(&record), "{name}={value}");
        let page = console.get(&format!("/audit?kind=call&{name}={query}")).await;
        assert_eq!(json!(listed(&page)), json!([record["id"]]), "{name}={value}");
        page.reads(200, "Émile Ørn Emile@Example.com");
    }
    for (query, mistake) in [
        ("id=12", "Record id: 12 is not a record's id"),
        ("digest_of=x", "Exact arguments: this is not JSON"),
        ("since=soon", "From: soon is not a time"),
        ("since=1h&until=2h", "From: the period must start before it ends"),
        ("min_result_bytes=1k", "Result of at least: write a whole number"),
    ] {
        let page = console.get(&format!("/audit?{query}")).await;
        page.reads(400, mistake);
        assert!(!page.text().contains("digest_of"));
    }
}
