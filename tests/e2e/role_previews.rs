//! What a change to a role is said to do, before it is made.

use crate::support::*;

const CONFIG: &str = "egress: {allow: [127.0.0.1]}\n";

async fn start() -> (Gateway, MockMcp, Issuer) {
    let tools =
        vec![tool("get", "", json!({"annotations": {"readOnlyHint": true}})), tool("pay", "", json!({}))];
    let (backend, issuer) = (MockMcp::with_tools(Speaks::Stateless, tools).await, Issuer::start("").await);
    let gateway = Gateway::start(&[CONFIG, &issuer.config(), &backend.config("shop")].concat()).await;
    (gateway, backend, issuer)
}

async fn plan(gateway: &Gateway, role: &Value) -> Value {
    gateway.post("apply", json!({"dry_run": true, "roles": [role]})).await.expect(200).json
}

fn allowing(pattern: &str) -> Value {
    json!({"name": "r", "members": ["service:agent"], "rules": [{"allow": [pattern]}]})
}

#[tokio::test]
async fn a_lock_a_review_or_an_outage_hides_no_gain_and_is_noted() {
    let (gateway, backend, _issuer) = start().await;
    let check = async |pattern: &str, gained: Value, note: &str| {
        let impact = plan(&gateway, &allowing(pattern)).await["impact"].take();
        assert_eq!(impact["access"][0]["gained"], gained, "{impact}");
        assert_contains(&impact["notes"], note);
    };
    for (lock, note) in [
        (json!({"kind": "server", "target": "shop"}), "server `shop` is locked"),
        (json!({"kind": "tool", "target": "shop/pay"}), "nobody can use `shop/pay` until a lock"),
        (json!({"kind": "writes"}), "writes are locked, so nobody can call `shop/pay`"),
        (json!({"kind": "principal", "target": "service:agent"}), "a lock stops `service:agent`"),
    ] {
        let id = gateway.post("locks", lock).await.expect(201).field("id").to_owned();
        check("shop/pay", json!(["shop/pay"]), note).await;
        gateway.delete(&format!("locks/{id}")).await.expect(204);
    }

    let (_socket, port) = closed_port();
    gateway
        .put("servers/away", json!({"mcp": {"url": format!("http://127.0.0.1:{port}/mcp")}}))
        .await
        .expect(201);
    check("away/get_*", json!(["away/get_*"]), "server `away` is down").await;

    gateway.put("roles/team", json!({"members": ["service:team"], "grants": ["publish"]})).await.expect(201);
    let team = gateway.service("team").await;
    gateway.ask(&team, "PUT servers/new", json!({"mcp": {"url": backend.url}})).await.expect(201);
    check("new/pay", json!(["new/pay"]), "server `new` serves nobody until an admin accepts it").await;
    assert_contains(gateway.cli(&["roles", "who-can", "new/pay"]).await.stderr, "until an admin accepts it");

    gateway.put("servers/pinned", json!({"mcp": {"url": backend.url}, "pin": true})).await.expect(201);
    check("pinned/pay", json!(["pinned/pay"]), "until an admin accepts what is new").await;

    gateway.put("skills/triage", skill("triage", "")).await.expect(201);
    check("skill:*", json!(["skill:triage"]), "[]").await;
}

#[tokio::test]
async fn other_terms_other_rights_and_unseen_members_are_shown() {
    let (gateway, _backend, issuer) = start().await;
    gateway.bearer(&issuer.token(json!({"name": "Ann", "client_id": "ide"}))).list().await.expect(200);
    let (allow, hold) =
        (json!({"allow": ["shop/pay"]}), json!({"require_approval": ["shop/pay"], "by": "r"}));
    let stored = json!({"name": "r", "members": ["user:corp/u1"], "rules": [allow]});
    gateway.put("roles/r", stored.clone()).await.expect(201);
    for (key, value, said) in [
        (
            "rules",
            json!([{"allow": ["shop/pay"], "when": "caller.client == 'ide'"}]),
            "For Ann:\n  user:corp/u1 has other conditions on shop/pay\n",
        ),
        (
            "rules",
            json!([allow, hold]),
            "is given the right to approve calls as r\n  user:corp/u1 needs a new approval for shop/pay\nOf",
        ),
        ("limits", json!([{"daily": 5}]), "user:corp/u1 has other limits on shop/pay\n"),
        ("grants", json!(["admin", "audit"]), "user:corp/u1 is given the admin grant, the audit grant\n"),
        (
            "members",
            json!(["user:corp/u1", "user:corp/newcomer"]),
            "user:corp/newcomer gains shop/pay\nuser:corp/newcomer has not been seen lately",
        ),
        (
            "members",
            json!([{"member": "user:corp/u1", "expires_at": "2999-01-01"}]),
            "membership of `user:corp/u1` ends at 2999-01-01",
        ),
    ] {
        let mut role = stored.clone();
        role[key] = value;
        gateway.setup.write("next.yaml", json!({"roles": [role]}).to_string());
        assert_contains(gateway.cli(&["apply", "-f", "next.yaml", "--dry-run"]).await.drift(), said);
    }
    let denying =
        json!({"name": "temps", "members": ["group:corp/temps"], "rules": [{"deny": ["shop/pay"]}]});
    assert_includes(
        &plan(&gateway, &denying).await["impact"]["access"][0],
        json!({"principal": "group:corp/temps", "restricted": ["shop/pay"]}),
    );
}

#[tokio::test]
async fn shutting_out_oneself_approvers_or_owners_is_warned_of_first() {
    let (gateway, backend, _issuer) = start().await;
    let roles = json!([
        {"name": "ops", "members": ["service:ops"], "grants": ["admin"]},
        {"name": "leads", "members": ["service:lead"], "grants": ["publish"]},
        {"name": "dev", "rules": [{"require_approval": ["shop/pay"], "by": "leads"}]},
    ]);
    let server = json!({"name": "own", "owner": "leads", "mcp": {"url": backend.url}});
    gateway.post("apply", json!({"roles": roles, "servers": [server]})).await.expect(200);
    let ops = gateway.service("ops").await;

    for mut request in [
        json!({"roles": [{"name": "leads", "grants": ["publish"]}]}),
        json!({"delete": [{"kind": "role", "name": "leads"}]}),
    ] {
        request["dry_run"] = json!(true);
        let planned = gateway.post("apply", request).await.expect(200).json;
        assert_contains(&planned["hazards"][0], "approves the calls that rules of `dev` hold");
        assert_contains(&planned["hazards"][1], "owns server `own`");
        assert_eq!(
            planned["impact"]["access"][0]["lost_rights"],
            json!(["approve:leads", "own:server/own", "publish"])
        );
    }
    gateway.delete("roles/leads?dry_run=true").await.expect(400);
    let planned = gateway.cli_as(&ops, &["roles", "remove", "ops", "--dry-run"]).await;
    assert_contains(&planned.stderr, "takes the `admin` grant from you");
    assert_contains(&planned.stdout, "service:ops no longer has the admin grant");
    assert_eq!(planned.code, Some(3));
    assert_eq!(gateway.items("roles").await.len(), 3);
    assert_contains(gateway.cli(&["roles", "remove", "leads"]).await.stderr, "nobody can approve them");

    let console = Console::with_key(&gateway, &ops.token).await;
    let etag = console.get("/roles/ops").await.value("etag");
    let fields = [("etag", etag.as_str()), ("members", "service:other"), ("grant", "admin")];
    let preview = console.post("/roles/ops", &fields).await;
    preview.reads(200, "This takes the admin grant from you");
    let previewed = preview.value("previewed");
    let saved = console
        .post("/roles/ops", &[&fields[..], &[("step", "save"), ("previewed", &previewed)]].concat())
        .await;
    saved.reads(200, "is saved");
}

#[tokio::test]
async fn misspelt_names_in_a_role_are_pointed_out() {
    let (gateway, _backend, issuer) = start().await;
    gateway
        .bearer(&issuer.token(json!({"email": "ann@example.com", "groups": ["engineers"]})))
        .list()
        .await
        .expect(200);
    gateway.agent().await;
    let role = json!({
        "name": "leads",
        "members": ["group:crop/a", "group:corp/enginers", "service:agnet", "user:corp/Ann@example.com", "service:to-come"],
        "rules": [{"allow": ["shpo/*", "shop/pya"]}, {"deny": ["shpo/pay"]}, {"require_approval": ["shop/pay"], "by": "laeds"}],
    });
    let warnings = plan(&gateway, &role).await["warnings"].take();
    let expected = [
        "no such issuer; the nearest is `corp`",
        "the nearest is `group:corp/engineers`",
        "the nearest is `service:agent`",
        "write `user:corp/u1`",
        "rule 1: `shpo/*` matches nothing today; the nearest server is `shop`",
        "rule 1: `shop/pya` matches nothing today; the nearest is `pay`",
        "rule 2: `shpo/pay` matches nothing today; the nearest server is `shop`",
        "nobody can approve; the nearest is `leads`",
    ];
    expected.iter().for_each(|said| assert_contains(&warnings, said));
    assert_eq!(warnings.as_array().unwrap().len(), expected.len(), "{warnings}");
    let explained =
        gateway.cli(&["roles", "explain", "ANN@example.com", "shop/pya", "--json"]).await.success();
    assert_includes(
        &explained.parse().unwrap(),
        json!({"principal": "user:corp/u1", "reason": "no such tool; the nearest is `pay`"}),
    );
}

#[tokio::test]
async fn the_role_form_drops_and_changes_nothing() {
    let (gateway, _backend, _issuer) = start().await;
    let admin = Console::with_key(&gateway, ADMIN_KEY).await;
    let row = |effect, patterns, when, scopes, message| {
        [
            ("effect", effect),
            ("patterns", patterns),
            ("when", when),
            ("by", ""),
            ("scopes", scopes),
            ("message", message),
        ]
    };
    for (rule, kept) in [
        (row("deny", " ", "args.a == 7", "", ""), "args.a == 7"),
        (row("allow", "", "", "", "Ask finance"), "Ask finance"),
        (row("allow", "", "", "marker", ""), "marker"),
        (row("deny", "", "", "", ""), "value=\"deny\" selected"),
    ] {
        let page = admin.post("/new-role", &[&[("name", "r")], &rule[..]].concat()).await;
        page.reads(400, "the Tools box is empty");
        page.shows(400, kept);
    }
    admin
        .post("/new-role", &[&[("name", "r")], &row("deny", "shop/pay", "", "write", "")[..]].concat())
        .await
        .reads(200, "Rule 1: write is left out");

    let rule =
        json!({"allow": ["shop/pay"], "when": "args.a == 1\n", "scopes": ["a,b"], "message": "One\nTwo\n"});
    let role = json!({"description": " Text\r\n", "members": ["group:corp/Open until 5"], "rules": [rule]});
    gateway.put("roles/r", role).await.expect(201);
    let etag = admin.get("/roles/r").await.value("etag");
    let own = [("etag", etag.as_str()), ("description", " Text\r\n"), ("members", "group:corp/Open until 5")];
    let rule = row("allow", "shop/pay", "args.a == 1\r\n", "a,b", "One\r\nTwo\r\n");
    admin.post("/roles/r", &[&own[..], &rule[..]].concat()).await.reads(200, "The role is unchanged");
}
