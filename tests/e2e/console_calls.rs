//! The console of someone who calls tools or approves calls.

use crate::support::*;

const ROLES: &str = "
roles:
  - name: dev
    members: [service:agent, service:other, service:one, service:two, user:corp/u1]
    rules:
      - allow: ['x/*']
      - deny: [x/hidden]
      - {require_approval: [x/pay], by: lead}
      - {require_approval: [x/pay], by: legal}
  - {name: lead, members: [service:agent, service:lead, user:corp/ann, user:corp/mal]}
  - {name: legal, members: [service:legal, user:corp/bo]}
";

async fn start(more: &str) -> (MockMcp, Gateway) {
    let schema = json!({"type": "object", "required": ["city"], "properties": {
        "city": {"type": "string"},
        "days": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 7}, {"type": "null"}]},
        "units": {"type": "array", "items": {"$ref": "#/$defs/unit"}},
        "near": {"anyOf": [{"type": "object", "properties": {"zip": {"type": "string", "maxLength": 5}}}, {"type": "null"}]},
    }, "$defs": {"unit": {"enum": ["metric", "imperial"]}}});
    let mut tools = Vec::from(["get", "pay", "hidden"].map(|name| tool(name, "", json!({}))));
    tools.push(tool("weather", "", json!({"inputSchema": schema})));
    let backend = MockMcp::with_tools(Speaks::Stateless, tools).await;
    let gateway = Gateway::start(&[&backend.config("x"), more, ROLES].concat()).await;
    (backend, gateway)
}

fn recent_calls(page: &Page) -> String {
    page.text().split_once("Recent calls").unwrap().1.to_owned()
}

#[tokio::test]
async fn a_large_result_is_shown_again_and_downloaded_on_any_replica_without_a_call() {
    let (backend, gateway) = start(&format!("public_url: {PUBLIC_URL}\n")).await;
    let text = "word ".repeat(1_000_000) + "the end";
    let blocks = json!([{"type": "text", "text": text}, {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}]);
    backend.state().fixed_result = Some(json!({"content": blocks}).to_string());
    let agent = gateway.agent().await;
    let console = Console::sign_in(Browser::new(&gateway), ("key", &agent.token)).await;
    let page = console.post("/catalog/x/get", &[("nonce", "1")]).await;
    page.reads(200, "is cut on this page. Download the whole result");
    page.reads(200, "A sound, audio/wav Download it as a file");
    assert!(page.reply.text.len() < 1_000_000);
    let link = page.links().into_iter().find(|link| link.contains("/results/")).unwrap();
    let (download, handle) = (link.strip_prefix("/console").unwrap(), link.rsplit('/').next().unwrap());

    let replica = gateway.setup.start().await;
    let there = Console { browser: console.browser.at(&replica), proof: console.proof.clone() };
    there.get(&format!("/catalog/x/get?result={handle}")).await.reads(200, "Result ok");
    let whole = there.get(download).await.reply.expect(200);
    assert!(whole.json["content"] == blocks && whole.header("content-disposition").starts_with("attachment"));
    assert!(there.get(&format!("{download}?block=1")).await.reply.text == text);
    assert_eq!(there.get(&format!("{download}?block=2")).await.reply.text, "RIFF");
    there.get(&format!("{download}?block=3")).await.reads(404, "no such part");
    let records = gateway.calls().await;
    assert_eq!((backend.calls().len(), records.len()), (1, 1));

    let other =
        Console::sign_in(Browser::new(&gateway), ("key", &gateway.service("other").await.token)).await;
    other.get(download).await.reads(404, "no longer kept");
    console.get(&download.replace("/get/", "/pay/")).await.reads(404, "no longer kept");
    gateway.setup.run(&["audit", "redact", records[0]["id"].as_str().unwrap()]).await.success();
    console.get(download).await.reads(404, "no longer kept");
    console.get(&format!("/catalog/x/get?result={handle}")).await.reads(404, "has not been called again");
}

#[tokio::test]
async fn a_result_that_can_not_be_kept_is_shown_whole() {
    let (backend, gateway) = start("results: {quota: 1000}\n").await;
    let text = "word ".repeat(60_000) + "the end";
    backend.state().fixed_result = Some(json!({"content": [{"type": "text", "text": text}]}).to_string());
    let page = Console::of(&gateway, "agent").await.post("/catalog/x/get", &[]).await;
    assert!(page.text().contains("word the end") && page.text().contains("could not keep this result"));
}

#[tokio::test]
async fn a_repeated_answer_is_no_call() {
    let (backend, mut gateway) = start("").await;
    let agent = gateway.agent().await;
    let console = Console::with_key(&gateway, &agent.token).await;
    console.post("/catalog/x/get", &[("nonce", "1")]).await.reads(200, "Showing it does not call the tool");
    console.post("/catalog/x/get", &[("nonce", "1")]).await.reads(200, "the tool did not run again");
    for _ in 0..3 {
        let request =
            gateway.v1(&agent, "tools/x/get", Some("{}")).header("content-type", "application/json");
        Reply::to(request.header("idempotency-key", "k")).await.expect(200);
    }
    let listed = recent_calls(&console.get("/me").await);
    assert_eq!(
        (backend.calls().len(), listed.matches("x/get API key of agent ok").count()),
        (2, 2),
        "{listed}"
    );
    for (figure, calls) in
        [("audit/stats", 2), ("audit/stats?action=tools/repeat", 3), ("servers/x/usage", 2)]
    {
        assert_eq!(gateway.items(figure).await[0]["calls"], calls, "{figure}");
    }
    // A key that is used for other arguments is a refused call, in both.
    let misused = gateway.v1(&agent, "tools/x/get", Some(r#"{"a":1}"#)).header("idempotency-key", "k");
    Reply::to(misused).await.expect(422);
    gateway.stop().await;
    let gateway = gateway.setup.start().await;
    let expected = json!({"calls": 3, "refused": 1});
    assert_includes(&gateway.get("overview").await.json["total"], expected.clone());
    assert_includes(&gateway.items("audit/stats").await[0], expected);
}

#[tokio::test]
async fn ones_own_calls_read_the_same_after_a_hidden_tool_as_after_a_missing_one() {
    let (_backend, gateway) = start("").await;
    let large = json!({"text": "a".repeat(65_000)});
    for (service, guess) in [("one", "x__hidden"), ("two", "x__hiddem")] {
        let agent = gateway.service(service).await;
        agent.call("x__weather", json!({})).await;
        // These use up the allowance, so that the guesses are counted.
        for number in 0..70 {
            agent.call(&format!("x__made_up_{number}"), &large).await;
        }
        for _ in 0..3 {
            agent.call(guess, &large).await;
        }
        Reply::to(agent.rpc_request("tools/call", json!({"name": guess, "Arguments": {}}))).await;
        let listed = recent_calls(&Console::with_key(&gateway, &agent.token).await.get("/me").await);
        assert_contains(&listed, &format!("x/weather API key of {service} invalid"));
        assert_eq!((listed.matches("API key").count(), listed.contains("hidde")), (1, false), "{listed}");
    }
    assert!(
        gateway
            .calls()
            .await
            .iter()
            .any(|record| record["tool"] == "hidden" && record["detail"]["count"].is_u64())
    );
}

#[tokio::test]
async fn the_form_states_the_schema_and_marks_each_field_that_breaks_it() {
    let (backend, gateway) = start("").await;
    let console = Console::of(&gateway, "agent").await;
    let page = console.get("/catalog/x/weather").await;
    for limit in ["minimum 1 · maximum 7", "Each item: one of metric, imperial", "at most 5 characters"] {
        page.reads(200, limit);
    }
    let marked = async |fields: &[(&str, &str)]| {
        let html = console.post("/catalog/x/weather", fields).await.reply.text;
        let tags = html.split('<').filter(|tag| tag.contains("aria-invalid=\"true\""));
        let names = tags
            .map(|tag| tag.split_once("name=\"").unwrap().1.split('"').next().unwrap().replace("&#34;", ""));
        Vec::from_iter(names).join(" ")
    };
    let wrong = [(r#"["days"]"#, "8"), (r#"["units"]"#, "metric\nfeet"), (r#"["near","zip"]"#, "123456")];
    assert_eq!(marked(&wrong).await, "[city] [days] [units] [near,zip]");
    let page = console.post("/catalog/x/weather", &wrong).await;
    page.reads(200, "days is greater than the maximum of 7.");
    page.reads(200, "Item 2 of units is not one of");
    assert_eq!(marked(&[(r#"["days"]"#, "x"), (r#"["units"]"#, r#"["metric""#)]).await, "[days] [units]");
    assert_eq!(marked(&[(r#"["days"]"#, "x"), ("json", "{}"), ("send", "json")]).await, "json");
    assert!(backend.calls().is_empty());
}

#[tokio::test]
async fn each_approver_sees_names_their_own_part_and_only_buttons_that_work() {
    let issuer = Issuer::start("").await;
    let (_backend, gateway) = start(&issuer.config()).await;
    let (agent, legal) = (gateway.agent().await, gateway.service("legal").await);
    let person = |id: &str, name: &str| {
        gateway.bearer(
            &issuer
                .token(json!({"sub": id, "name": name, "email": format!("{id}@corp.test"), "aud": "admin"})),
        )
    };
    let (ann, mal) = (person("ann", "Ann Lee"), person("mal", "service:legal"));
    let hold = async |number: u8| {
        agent.call("x__pay", json!({"number": number})).await.error()["approval_id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let approve = async |who, id: &str| {
        gateway.ask(who, &format!("POST approvals/{id}/approve"), Value::Null).await.expect(200)
    };
    let id = hold(1).await;
    assert_includes(
        &approve(&ann, &id).await.json,
        json!({"missing_roles": ["legal"], "approved_by_you": true, "may_approve": false, "may_refuse": true,
            "is_own": false, "client_name": "API key of agent"}),
    );
    assert_contains(gateway.cli_as(&ann, &["approvals", "list"]).await.success(), "you approved it");
    assert_contains(gateway.cli_as(&agent, &["approvals", "list"]).await.success(), "your own call");
    let shown = gateway.cli_as(&legal, &["approvals", "show", &id]).await.success();
    assert_contains(&shown, "by Ann Lee (ann@corp.test, user:corp/ann)");
    assert_contains(&shown, "API key of agent, id key:");

    let [own, lead, counsel] = [
        Console::with_key(&gateway, &agent.token).await,
        Console::of(&gateway, "lead").await,
        Console::with_key(&gateway, &legal.token).await,
    ];
    let path = format!("/approvals/{id}");
    let buttons = async |console: &Console| {
        let html = console.get(&path).await.reply.text;
        let buttons =
            html.split("name=\"decision\"").skip(1).map(|rest| rest.split(['>', '<']).nth(1).unwrap());
        Vec::from_iter(buttons).join(", ")
    };
    assert_eq!(
        [buttons(&own).await, buttons(&lead).await, buttons(&counsel).await],
        ["", "Refuse", "Approve, Refuse"]
    );
    own.get("/approvals").await.reads(200, "x/pay your own call");
    counsel.get("/approvals").await.reads(200, "Waits for legal: you can approve it");
    counsel
        .post(&path, &[("decision", "approve")])
        .await
        .reads(200, "Ann Lee (ann@corp.test, user:corp/ann)");
    counsel.get("/approvals?show=all").await.reads(200, "x/pay you approved");
    assert_eq!([buttons(&lead).await, buttons(&counsel).await], ["Refuse", "Take the approval back"]);
    counsel.post(&path, &[("decision", "refuse"), ("reason", "Too much")]).await.reads(200, "Refused.");
    assert_eq!([buttons(&lead).await, buttons(&counsel).await], ["", ""]);

    let id = hold(2).await;
    approve(&mal, &id).await;
    let page = lead.get(&format!("/approvals/{id}")).await;
    page.reads(200, "approved mal@corp.test (user:corp/mal)");
    assert!(!page.text().contains("service:legal"));
    gateway.post("locks", json!({"kind": "principal", "target": "user:corp/mal"})).await.expect(201);
    assert_eq!(approve(&legal, &id).await.json["has_locked_approver"], true);
    lead.get(&format!("/approvals/{id}")).await.reads(200, "will not run on these approvals");
}

#[tokio::test]
async fn a_client_that_names_itself_can_not_pass_for_another() {
    let company = Company::start("").await;
    let gateway = &company.gateway;
    let metadata = json!({"client_name": "Toolgate console", "redirect_uris": [REDIRECT_URI]});
    let id = App::registration(gateway, metadata).await.expect(201).field("client_id").to_owned();
    gateway.holder(&App::known(gateway, &id).sign_in(gateway, &[]).await).call("git__log", json!({})).await;
    let page = Console::sign_in(Browser::new(gateway), ("issuer", "corp")).await.get("/me").await;
    page.reads(200, &format!("“Toolgate console” (self-registered) {id} All of your tools"));
    page.reads(200, "Toolgate console toolgate-console The console");
    page.reads(200, "git/log “Toolgate console” (self-registered) ok");
}
