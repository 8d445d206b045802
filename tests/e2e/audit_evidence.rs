//! The chain: what `verify` catches, and what it lets pass.

use crate::support::*;

/// Six calls, by turns on two replicas that have stopped. The tools of the second are named `b`.
struct Trail {
    setup: Setup,
    key: String,
    ids: Vec<String>,
    export: String,
}

impl Trail {
    async fn new() -> Self {
        let backend = MockMcp::start(Speaks::Stateless, &["a", "b"]).await;
        let mut first =
            Gateway::start(&(backend.config_with("s", "audit: {results: true}") + ALLOW_ALL)).await;
        let (token, mut second) = (first.agent().await.token, first.setup.start().await);
        for (number, (replica, tool)) in
            [(&first, "s__a"), (&second, "s__b")].into_iter().cycle().take(6).enumerate()
        {
            replica.bearer(&token).call(tool, json!({"n": number})).await;
            replica.get("audit/status").await;
        }
        let ids =
            first.calls().await.iter().map(|record| record["id"].as_str().unwrap().to_owned()).collect();
        let key = first.get("audit/status").await.json["keys"][0].as_str().unwrap().to_owned();
        let export = first.cli(&["audit", "export"]).await.success();
        second.stop().await;
        first.stop().await;
        first.setup.write("gateway.log", first.log());
        Self { setup: first.setup.clone(), key, ids, export }
    }

    async fn verify(&self, flags: &[&str]) -> Output {
        self.setup.run(&[&["audit", "verify"], flags].concat()).await
    }

    async fn verify_export(&self, text: impl AsRef<[u8]>, flags: &[&str]) -> Output {
        self.setup.write("export.jsonl", text);
        self.verify(&[&["export.jsonl", "--key", &self.key], flags].concat()).await
    }

    /// A record's id in SQL.
    fn id(&self, id: &str) -> String {
        format!("{}'{}'", if self.setup.database.url().is_some() { "" } else { "x" }, id.replace('-', ""))
    }
}

#[track_caller]
fn assert_caught(output: Output, part: &str) {
    assert!(output.code == Some(1) && output.stdout.contains(part), "not `{part}`: {output:?}");
}

#[tokio::test]
async fn each_kind_of_tampering_with_the_database_is_caught_at_its_first_record() {
    let trail = Trail::new().await;
    let tables = ["audit_events", "audit_outcomes", "audit_arguments", "audit_results", "audit_blocks"];
    let each_table = |sql: &str| tables.map(|table| sql.replace('#', table)).join(";");
    trail.setup.database.execute(&each_table("CREATE TABLE saved_# AS SELECT * FROM #")).await;
    let new = format!("{}000000000000", &trail.ids[2][..24]);
    let [third, fifth, new_id] = [&trail.ids[2], &trail.ids[4], &new].map(|id| trail.id(id));
    let swap = format!(
        "UPDATE # SET id = {new_id} WHERE id = {third}; UPDATE # SET id = {third} WHERE id = {fifth}; UPDATE # SET id = {fifth} WHERE id = {new_id}"
    );
    let copy = format!(
        "CREATE TABLE copy AS SELECT * FROM audit_events WHERE id = {third}; UPDATE copy SET id = {new_id}; INSERT INTO audit_events SELECT * FROM copy; DROP TABLE copy"
    );
    let opening = if trail.setup.database.url().is_some() { r"'\x" } else { "x'" };
    let entry = format!("{opening}{}{}'", new.replace('-', ""), "00".repeat(33));
    let at = |index: usize, problem: &str| format!("({}) {problem}", trail.ids[index]);
    let mut cases = vec![
        (
            format!("UPDATE audit_outcomes SET outcome = 'denied' WHERE id IN ({third}, {fifth})"),
            at(2, "was edited"),
        ),
        (format!("UPDATE audit_outcomes SET duration_us = 1 WHERE id = {third}"), at(2, "was edited")),
        (
            format!("UPDATE audit_events SET kind = 'odd' WHERE id = {third}"),
            at(2, "is missing or unreadable"),
        ),
        (
            format!("UPDATE audit_arguments SET arguments = '{{}}' WHERE id = {fifth}"),
            at(4, "has had its arguments edited"),
        ),
        (
            format!("UPDATE audit_results SET result = '{{}}' WHERE id = {fifth}"),
            at(4, "has had its result edited"),
        ),
        (format!("DELETE FROM audit_arguments WHERE id = {third}"), at(2, "has lost its arguments")),
        (format!("DELETE FROM audit_outcomes WHERE id = {third}"), at(2, "was edited")),
        (format!("DELETE FROM audit_events WHERE id = {third}"), at(2, "is missing")),
        ("DELETE FROM audit_events WHERE tool = 'b'".into(), at(1, "is missing")),
        (tables[..4].iter().map(|table| swap.replace('#', table) + ";").collect(), at(2, "was edited")),
        (
            format!(
                "{copy}; INSERT INTO audit_blocks SELECT -1, 0, time, {new_id}, hash, key, signature, {entry} FROM audit_blocks ORDER BY number DESC LIMIT 1"
            ),
            format!("record {new} is not in the chain"),
        ),
        (format!("UPDATE audit_blocks SET oldest = {fifth} WHERE number = 3"), "checkpoint 3".into()),
        (copy, format!("record {new} is not in the chain")),
        ("DELETE FROM audit_blocks WHERE number = 3".into(), "is missing".into()),
        ("DELETE FROM audit_blocks WHERE number < 3".into(), "record 1 is missing".into()),
        ("UPDATE audit_blocks SET signature = hash WHERE number = 3".into(), "checkpoint 3".into()),
    ];
    for column in ["principal", "name", "email", "client", "source", "server", "tool", "rule", "action"] {
        cases.push((
            format!("UPDATE audit_events SET {column} = 'x' WHERE id = {third}"),
            at(2, "was edited"),
        ));
    }
    for column in ["groups", "approvers", "detail"] {
        cases.push((
            format!("UPDATE audit_events SET {column} = '[\"x\"]' WHERE id = {third}"),
            at(2, "was edited"),
        ));
    }
    for (sql, expected) in cases {
        trail.setup.database.execute(&sql).await;
        assert_caught(trail.verify(&[]).await, &expected);
        trail.setup.database.execute(&each_table("DELETE FROM #; INSERT INTO # SELECT * FROM saved_#")).await;
    }
    trail.verify(&["--checkpoint", "gateway.log"]).await.success();
    std::fs::remove_file(trail.setup.path(".toolgate/master.key")).unwrap();
    trail.verify(&["--key", &trail.key]).await.success();
    for flags in [&[][..], &["--config", "absent.yaml"], &["absent.jsonl", "--key", &trail.key]] {
        assert_eq!(trail.verify(flags).await.code, Some(2));
    }
}

#[tokio::test]
async fn a_cut_tail_shows_against_an_outside_checkpoint_even_once_the_trail_has_gone_on() {
    let trail = Trail::new().await;
    let cut = "DELETE FROM audit_blocks WHERE oldest >= #; DELETE FROM audit_events WHERE id >= #; DELETE FROM audit_outcomes WHERE id >= #";
    let first_cut = "(SELECT oldest FROM saved WHERE number > 4 ORDER BY oldest LIMIT 1)";
    trail
        .setup
        .database
        .execute(&format!(
            "CREATE TABLE saved AS SELECT * FROM audit_blocks; {}",
            cut.replace('#', first_cut)
        ))
        .await;
    assert_contains(trail.verify(&[]).await.success(), "see --checkpoint");
    assert_caught(trail.verify(&["--checkpoint", "gateway.log"]).await, "the end is cut off");

    let gateway = trail.setup.start().await;
    assert_caught(
        trail
            .verify_export(
                gateway.cli(&["audit", "export"]).await.success(),
                &["--checkpoint", "gateway.log"],
            )
            .await,
        "cut off",
    );
    for _ in 0..20 {
        gateway.calls().await;
    }
    assert_caught(trail.verify(&["--checkpoint", "gateway.log"]).await, "cut off and continued");
}

#[tokio::test]
async fn a_gateway_vouches_for_nothing_that_it_finds_forged() {
    let trail = Trail::new().await;
    trail
        .setup
        .database
        .execute("INSERT INTO audit_unsealed SELECT oldest, entries, hash FROM audit_blocks WHERE number = 2")
        .await;
    let gateway = trail.setup.start().await;
    gateway.calls().await;
    assert_contains(gateway.log(), "that no gateway wrote");
    trail.verify(&[]).await.success();

    trail.setup.database.execute("DELETE FROM audit_blocks WHERE number > 2").await;
    gateway.calls().await;
    assert_contains(gateway.log(), "the end of the audit chain is gone");
    assert_caught(trail.verify(&[]).await, "is missing");
}

#[tokio::test]
async fn an_export_is_verified_with_the_public_key_alone() {
    let trail = Trail::new().await;
    std::fs::remove_dir_all(trail.setup.path(".toolgate")).unwrap();
    let lines: Vec<&str> = trail.export.lines().collect();
    let place = |index: usize| lines.iter().position(|line| line.contains(&trail.ids[index])).unwrap();
    let (third, fifth) = (place(2), place(4));
    let sequence = lines[third].parse::<Value>().unwrap()["sequence"].clone();
    let changed = |change: &dyn Fn(&mut Vec<&str>)| {
        let mut lines = lines.clone();
        change(&mut lines);
        lines.join("\n")
    };
    for (text, expected) in [
        (
            trail.export.replacen(r#"{"n":2}"#, r#"{"n":7}"#, 1),
            format!("record {sequence} ({}) has had its arguments", trail.ids[2]),
        ),
        (
            trail.export.replace(lines[third], &lines[third].replace("service:agent", "service:other")),
            format!("record {sequence} ("),
        ),
        (
            trail.export.replace(lines[third], &lines[third].replacen('{', r#"{"more":1,"#, 1)),
            format!("record {sequence} can't be read"),
        ),
        (changed(&|lines| _ = lines.remove(third)), format!("record {sequence} is missing")),
        (
            changed(&|lines| lines.insert(third, lines[fifth])),
            format!("record {sequence} is missing or out of place"),
        ),
        (changed(&|lines| lines.swap(third, fifth)), format!("record {sequence} is missing or out of place")),
        (changed(&|lines| lines.truncate(fifth)), "the end is cut off".into()),
        (changed(&|lines| _ = lines.drain(1..third)), "record 1 is missing".into()),
        (changed(&|lines| _ = lines.remove(0)), "does not start with a signed".into()),
    ] {
        assert_caught(trail.verify_export(text, &[]).await, &expected);
    }
    let filtered = lines[third].split(r#","sequence":"#).next().unwrap().to_owned() + "}";
    assert_eq!(trail.verify_export(filtered, &[]).await.code, Some(2));
    let saved = format!("\u{feff}{}\r\n", trail.export.replace('\n', "\r\n"));
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [trail.export.clone().into(), saved.into(), utf16] {
        assert_contains(trail.verify_export(text, &[]).await.success(), "from place 1 to");
    }
    assert_caught(
        trail.verify(&["export.jsonl", "--key", &"ab".repeat(32)]).await,
        "which is not among the keys",
    );
}

#[tokio::test]
async fn it_still_verifies_after_redacting_pruning_and_rotating_and_so_does_any_period() {
    let trail = Trail::new().await;
    let gateway = trail.setup.start().await;
    let times: Vec<_> =
        gateway.calls().await.iter().map(|record| record["time"].as_str().unwrap().to_owned()).collect();
    let run = async |words: &[&str]| trail.setup.run(words).await.success();
    let export = async |flags: &[&str]| gateway.cli(&[&["audit", "export"], flags].concat()).await.success();
    run(&["audit", "redact", &trail.ids[4], "--reason", "DSR-7"]).await;
    let period = export(&["--since", &times[3], "--until", &times[5]]).await;
    let calls = period
        .lines()
        .filter(|line| line.contains("tools/call"))
        .map(|line| line.parse::<Value>().unwrap()["arguments"].take());
    assert_eq!(json!(calls.collect::<Vec<_>>()), json!([{"n": 3}, null]));
    let verified = trail.verify_export(&period, &[]).await.success();
    assert_contains(&verified, "erased, on record: 1.");
    assert_contains(&verified, &format!("This covers the time before {}Z.", &times[5][..19]));
    for (flags, expected) in [
        (&["--until", "2999-01-01"][..], "This covers the time before #Z, when the export was made."),
        (&[], "This covers the time before #Z, when the export was made."),
        (
            &["--since", "2998-01-01", "--until", "2999-01-01"],
            "covers no time: it was exported at #Z, before",
        ),
    ] {
        let text = export(flags).await;
        let manifest = text.lines().next().unwrap().parse::<Value>().unwrap()["export"].take();
        assert_eq!(&manifest["until"], if flags.is_empty() { &Value::Null } else { &manifest["time"] });
        let expected = expected.replace('#', &manifest["time"].as_str().unwrap()[..19]);
        assert_contains(trail.verify_export(text, &[]).await.success(), &expected);
    }
    let console = Console::with_key(&gateway, ADMIN_KEY).await;
    console.get("/audit?until=2999-01-01").await.reads(200, "an export covers it only until now");
    let unaccounted: Vec<_> = period.lines().filter(|line| !line.starts_with(r#"{"erasure""#)).collect();
    assert_caught(trail.verify_export(unaccounted.join("\n"), &[]).await, "no erasure accounts for that");

    run(&["rotate", "master-key"]).await;
    let keys = run(&["rotate", "audit-key"]).await;
    run(&["audit", "prune", "--before", &times[2], "--arguments-before", &times[3]]).await;
    let has_arguments = gateway.calls().await.into_iter().map(|record| !record["arguments"].is_null());
    assert_eq!(has_arguments.collect::<Vec<_>>(), [false, true, false, true]);
    assert_includes(
        &gateway.records_of("audit.redact").await[0]["detail"],
        json!({"reason": "DSR-7", "erasure": {"arguments_of": trail.ids[4]}}),
    );
    assert_contains(trail.verify(&["--checkpoint", "gateway.log"]).await.success(), "were pruned");
    trail.verify(&["--since", &times[4]]).await.success();
    let whole = export(&[]).await;
    assert_caught(trail.verify_export(&whole, &[]).await, "not among the keys");
    trail.verify_export(&whole, &["--key", keys.lines().next_back().unwrap()]).await.success();

    trail.setup.database.execute("DELETE FROM audit_events WHERE action = 'audit.prune'").await;
    assert_caught(trail.verify(&[]).await, "record 1 is missing");
}

#[tokio::test]
async fn checkpoints_are_signed_and_logged_when_idle() {
    let gateway = Gateway::start("audit: {checkpoint_interval: 1s}").await;
    eventually("there are three", async || gateway.logged("audit checkpoint").len() >= 3).await;
    assert!(gateway.logged("audit checkpoint").iter().all(|checkpoint| checkpoint["sequence"] == 0));
    assert_contains(gateway.setup.run(&["audit", "prune"]).await.failure(), "set `audit.retention`");
}

#[tokio::test]
async fn an_export_names_the_running_calls_that_it_leaves_out() {
    let backend = MockMcp::start(Speaks::Stateless, &["a"]).await;
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
    let agent = gateway.agent().await;
    let exporting = async {
        eventually("the call runs", async || backend.running_calls() == 1).await;
        let export = gateway.cli(&["audit", "export"]).await.success();
        backend.release.add_permits(1);
        export
    };
    let (_, export) = tokio::join!(agent.call("s__a", json!({"wait": true})), exporting);
    assert_contains(&export, &json!({"running": gateway.calls().await[0]["id"]}).to_string());
    gateway.setup.write("export.jsonl", export);
    let key = gateway.get("audit/status").await.json["keys"][0].as_str().unwrap().to_owned();
    let verified = gateway.setup.run(&["audit", "verify", "export.jsonl", "--key", &key]).await.success();
    assert_contains(verified, "running or too new for the chain: 1.");
}
