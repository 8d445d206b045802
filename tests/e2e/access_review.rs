//! `toolgate roles report`. Other days than today are tested beside a clock that can be set, in `tests/interop`.

use crate::support::*;

fn row<'a>(rows: &'a [Value], member: &str, target: &str) -> &'a Value {
    let found = rows.iter().find(|row| row["member"] == member && row["target"] == target);
    found.unwrap_or_else(|| panic!("{member} has no {target} in {rows:#?}"))
}

#[tokio::test]
async fn it_says_who_could_reach_what_who_granted_it_and_when_it_was_used() {
    let (backend, issuer) =
        (MockMcp::start(Speaks::Stateless, &["get", "put"]).await, Issuer::start("").await);
    let file = |members: &str| {
        let roles = format!("roles: [{{name: ops, members: [{members}], grants: [admin]}}]");
        [
            issuer.config(),
            backend.config_with("s", "access: [{members: [service:shared], allow: [get]}]"),
            roles,
        ]
        .concat()
    };
    let gateway = Gateway::start(&file("service:ops, service:leaver")).await;
    let (ops, agent) = (gateway.service("ops").await, gateway.agent().await);
    let dev = |members: Value| json!({"members": members, "rules": [{"allow": ["s/get", "s/put"], "when": "-1 < 0"}, {"deny": ["s/put"]}]});
    gateway.put("roles/dev", dev(json!(["service:agent", "service:brief"]))).await.expect(201);
    let later =
        json!(["service:agent", "group:corp/eng", {"member": "service:gone", "expires_at": "2020-01-01"}]);
    gateway.ask(&ops, "PUT roles/dev", dev(later)).await.expect(200);
    gateway.reload(&file("service:ops")).await;
    agent.call("s__put", "{}").await;
    gateway.bearer(&issuer.token(json!({"groups": ["eng"]}))).call("s__get", "{}").await;

    let (rows, used) = (gateway.items("access-review").await, gateway.calls().await[1]["time"].clone());
    for (member, target, expected, has_ended) in [
        (
            "service:agent",
            "s/get",
            json!({"granted_by": "service:admin", "terms": "when -1 < 0", "last_used_at": null}),
            false,
        ),
        ("service:agent", "s/put", json!({"effect": "allow", "last_used_at": null}), false),
        (
            "group:corp/eng",
            "s/get",
            json!({"granted_by": "service:ops", "last_used_at": used, "last_used_by": "user:corp/u1"}),
            false,
        ),
        ("service:brief", "s/get", json!({"role": "dev"}), true),
        ("service:leaver", "admin", json!({"effect": "grant", "granted_by": "the operator's file"}), true),
        ("service:shared", "s/get", json!({"role": "server:s"}), false),
    ] {
        assert_includes(row(&rows, member, target), expected);
        assert_eq!(row(&rows, member, target)["ends_at"].is_string(), has_ended, "{member}");
    }
    for grant in ["admin", "audit"] {
        assert_includes(row(&rows, "service:admin", grant), json!({"effect": "grant", "role": "key:admin"}));
    }
    assert_eq!(rows.len(), 14);
    assert!(gateway.items("access-review?at=2020-01-01").await.is_empty());
    gateway.get("access-review?at=2999-01-01").await.expect(400);

    let report = async |flags: &[&str]| {
        gateway.cli(&[&["roles", "report", "--role", "ops"], flags].concat()).await.success()
    };
    assert_contains(squeezed(&report(&[]).await), "service:ops ops grant admin - the operator's file ");
    assert!(
        report(&["--format", "csv"])
            .await
            .lines()
            .nth(2)
            .unwrap()
            .starts_with("service:ops,ops,grant,admin,,the operator's file,")
    );
    assert_eq!(gateway.records_of("roles.report").await.len(), 4);

    // Only a member who had the role while the rule stood could approve.
    let lead = |members: &[&str]| json!({"members": members, "grants": ["publish", "audit"]});
    gateway.put("roles/lead", lead(&["service:early", "service:lead"])).await.expect(201);
    gateway.put("roles/lead", lead(&["service:lead"])).await.expect(200);
    gateway.put("roles/legal", json!({"members": ["service:legal"]})).await.expect(201);
    let rules = json!([
        {"require_approval": ["s/put"], "by": "lead", "when": "has(args.large)"},
        {"require_approval": ["s/*"], "by": "legal"},
    ]);
    gateway
        .ask(&ops, "PUT roles/careful", json!({"members": ["service:agent"], "rules": rules}))
        .await
        .expect(201);
    gateway.put("roles/legal", json!({"members": ["service:counsel"]})).await.expect(200);
    let rows = gateway.items("access-review").await;
    let approvers = rows.iter().filter(|row| row["effect"] == "approve");
    let facts =
        |row: &Value| json!([row["member"], row["terms"], row["granted_by"], row["ends_at"].is_string()]);
    assert_eq!(
        json!(Vec::from_iter(approvers.map(facts))),
        json!([
            ["service:counsel", "calls of careful", "service:admin", false],
            ["service:lead", "calls of careful, when has(args.large)", "service:ops", false],
            ["service:legal", "calls of careful", "service:ops", true],
        ])
    );
    let rows = gateway.items("access-review?role=lead").await;
    for (target, effect) in [("s/put", "approve"), ("publish", "grant"), ("audit", "grant")] {
        assert_eq!(row(&rows, "service:lead", target)["effect"], effect);
    }
    assert_eq!(rows.len(), 5);
}

#[tokio::test]
async fn a_change_of_the_file_is_recorded_once_with_its_before_and_after() {
    let role = |member: &str| format!("roles: [{{name: r, members: [service:{member}]}}]");
    let mut gateway = Gateway::start(&role("a")).await;
    gateway.reload("roles: [{name: r, membres: []}]").await;
    gateway.stop().await;
    gateway.setup.write("toolgate.yaml", role("b"));
    let (gateway, _replica) = tokio::join!(gateway.setup.start(), gateway.setup.start());
    gateway.reload("roles: []").await;

    let changes = gateway.records_of("role.*").await;
    assert_eq!(
        Vec::from_iter(changes.iter().map(|record| &record["action"])),
        ["role.create", "role.update", "role.delete"]
    );
    let update =
        json!({"source": "file", "before": {"members": ["service:a"]}, "after": {"members": ["service:b"]}});
    assert_includes(&changes[1], json!({"door": "host", "detail": update}));
    let reloads = gateway.records_of("file.reload").await;
    assert_eq!(Vec::from_iter(reloads.iter().map(|record| &record["outcome"])), ["invalid", "ok"]);
}
