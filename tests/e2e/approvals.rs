use futures_util::future::join_all;

use crate::support::*;

const ROLES: &str = "
roles:
  - name: dev
    members: [service:agent, service:other]
    rules:
      - allow: [s/*]
      - {require_approval: [s/refund], by: lead, when: args.amount > 100}
      - {require_approval: [s/refund], by: legal, when: has(args.abroad)}
  - {name: lead, members: [service:lead, service:agent]}
  - {name: legal, members: [service:legal]}
";
const LARGE: &str = r#"{"amount":500,"to":"a"}"#;

struct Office {
    gateway: Gateway,
    backend: MockMcp,
    agent: Agent,
    lead: Agent,
}

impl Office {
    async fn start(more: &str) -> Self {
        let backend = MockMcp::start(Speaks::Stateless, &["refund"]).await;
        let gateway = Gateway::start(&[&backend.config("s"), ROLES, more].concat()).await;
        Self { agent: gateway.agent().await, lead: gateway.service("lead").await, gateway, backend }
    }

    /// The id of the approval that the call waits for.
    async fn hold(&self, arguments: &str) -> String {
        let reply = self.agent.call("s__refund", arguments).await;
        assert_eq!(reply.kind(), "approval_required", "{}", reply.text);
        assert_eq!(reply.said().rsplit(' ').next(), reply.error()["link"].as_str(), "the link comes last");
        reply.error()["approval_id"].as_str().unwrap().to_owned()
    }

    async fn approve(&self, who: &Agent, id: &str) -> Reply {
        self.gateway.ask(who, &format!("POST approvals/{id}/approve"), Value::Null).await
    }

    async fn approved(&self, arguments: &str) -> String {
        let id = self.hold(arguments).await;
        self.approve(&self.lead, &id).await.expect(200);
        id
    }
}

#[tokio::test]
async fn a_held_call_is_shown_exactly_approved_by_another_and_run_once() {
    let office = Office::start("").await;
    let Office { gateway, backend, agent, lead } = &office;
    assert_eq!(agent.call("s__refund", json!({"amount": 5})).await.kind(), "ok");
    let arguments = "{\"amount\":12345678901234567890123,\"to\":\"a\u{202e}\\u001b[2J\"}";
    let (id, again) = (office.hold(arguments).await, agent.call("s__refund", arguments).await);
    let link = again.error()["link"].as_str().unwrap();
    assert!(link.ends_with(&id) && again.said().contains(link));
    assert_contains(Reply::to(http().get(link)).await.expect(200).text, "Sign in to the console");

    let listed = gateway.cli_as(lead, &["approvals", "list"]).await.success();
    assert_eq!(listed.lines().count(), 2);
    assert_contains(squeezed(&listed), &format!("{id} pending service:agent s/refund lead"));
    let shown = gateway.cli_as(lead, &["approvals", "show", link]).await.success();
    assert_contains(shown, "\"amount\": 12345678901234567890123,\n  \"to\": \"a\\u202e\\u001b[2J\"");
    assert!(gateway.get(&format!("approvals/{id}")).await.expect(200).json["arguments"].is_null());

    assert_contains(office.approve(agent, &id).await.expect(403).text, "their own call");
    office.approve(&gateway.bearer(ADMIN_KEY), &id).await.expect(403);
    office.approve(&gateway.service("legal").await, &id).await.expect(404);
    gateway.cli_as(lead, &["approvals", "approve", &id, "--reason", "Agreed by phone"]).await.success();
    office.approve(lead, &id).await.expect(409);
    assert_eq!(backend.calls().len(), 1);

    assert_eq!(agent.call("s__refund", arguments).await.said(), arguments);
    let ran = json!({"outcome": "ok", "rule": "dev#2 require_approval s/refund", "approvers": ["service:lead"], "detail": {"approval": id}});
    assert_includes(&gateway.calls().await.pop().unwrap(), ran);
    assert_eq!(gateway.items("audit?approver=service:lead").await.len(), 1);
    assert_eq!(gateway.calls().await[1]["outcome"], "held");
    let decided = json!({"principal": "service:lead", "tool": "refund", "detail": {"approval": id, "reason": "Agreed by phone"}});
    assert_includes(&gateway.records_of("approval.approve").await[0], decided);
    assert_ne!(office.hold(arguments).await, id);
}

#[tokio::test]
async fn fifty_repeats_at_once_on_two_replicas_make_one_request_and_then_one_call() {
    let office = Office::start("").await;
    let replica = office.gateway.setup.start().await;
    let agents = [office.agent.clone(), replica.bearer(&office.agent.token)];
    let repeat =
        async || join_all(agents.iter().cycle().take(50).map(|agent| agent.call("s__refund", LARGE))).await;

    let id = json!(repeat().await[0].error()["approval_id"]);
    assert_eq!(Vec::from_iter(office.gateway.items("approvals").await.iter().map(|held| &held["id"])), [&id]);
    office.approve(&office.lead, id.as_str().unwrap()).await.expect(200);
    let replies = repeat().await;
    let count = |kind| replies.iter().filter(|reply| reply.kind() == kind).count();
    assert_eq!((count("ok"), count("approval_required"), office.backend.calls().len()), (1, 49, 1));
}

#[tokio::test]
async fn an_approval_is_for_one_caller_one_definition_and_those_arguments() {
    let office = Office::start("catalog_refresh: 1s").await;
    let Office { gateway, backend, agent, .. } = &office;
    let id = office.approved(LARGE).await;
    for changed in [r#"{"amount":501,"to":"a"}"#, r#"{"amount":500,"to":"A"}"#, r#"{"amount":500}"#] {
        assert_ne!(office.hold(changed).await, id);
    }
    assert_eq!(gateway.service("other").await.call("s__refund", LARGE).await.kind(), "approval_required");
    assert_eq!(agent.call("s__refund", r#"{ "to": "\u0061", "amount": 500 }"#).await.kind(), "ok");

    let id = office.approved(LARGE).await;
    backend.state().tools = vec![tool("refund", "Now it also closes the account.", json!({}))];
    eventually("the tool has changed", async || agent.list().await.text.contains("closes")).await;
    assert_ne!(office.hold(LARGE).await, id);
    assert_eq!(backend.calls().len(), 1);
}

#[tokio::test]
async fn every_role_must_approve_and_a_refusal_stands_with_its_reason() {
    let office = Office::start("").await;
    let (gateway, abroad) = (&office.gateway, r#"{"amount":500,"abroad":true}"#);
    let id = office.approved(abroad).await;
    assert_contains(office.agent.call("s__refund", abroad).await.said(), "approval by `legal`.");
    office.approve(&gateway.service("legal").await, &id).await.expect(200);
    assert_eq!(office.agent.call("s__refund", abroad).await.kind(), "ok");

    // The condition fails on these, so it applies.
    let id = office.hold(r#"{"amount":"5"}"#).await;
    gateway.ask(&office.lead, &format!("POST approvals/{id}/refuse"), json!({})).await.expect(400);
    gateway.cli_as(&office.lead, &["approvals", "refuse", &id, "--reason", "No such order"]).await.success();
    office.approve(&office.lead, &id).await.expect(409);
    let reply = office.agent.call("s__refund", r#"{"amount":"5"}"#).await;
    assert_eq!(reply.kind(), "denied");
    assert_contains(reply.said(), "refused this call: No such order.");
    assert_eq!((gateway.records_of("approval.refuse").await.len(), office.backend.calls().len()), (1, 1));
}

#[tokio::test]
async fn it_survives_a_restart_and_the_policy_is_asked_again() {
    let mut office = Office::start("").await;
    office.approved(LARGE).await;
    office.gateway.stop().await;
    let gateway = office.gateway.setup.start().await;
    let agent = gateway.bearer(&office.agent.token);
    let deny =
        json!({"members": ["service:agent"], "rules": [{"deny": ["s/refund"], "when": "args.to == 'a'"}]});
    gateway.put("roles/stop", deny).await.expect(201);
    assert_eq!(agent.call("s__refund", LARGE).await.kind(), "denied");
    gateway.delete("roles/stop").await.expect(204);
    assert_eq!(agent.call("s__refund", LARGE).await.kind(), "ok");
}

#[tokio::test]
async fn it_expires() {
    let office = Office::start("approvals: {lifetime: 2s}").await;
    let id = office.hold(LARGE).await;
    office.approve(&office.lead, &id).await;
    eventually("it expires", async || {
        office.gateway.get(&format!("approvals/{id}")).await.json["state"] == "expired"
    })
    .await;
    office.approve(&office.lead, &id).await.expect(409);
    assert_ne!(office.hold(LARGE).await, id);
    assert!(office.backend.calls().is_empty());
}

#[tokio::test]
async fn it_covers_the_rounds_of_a_question_but_no_replay_of_them() {
    let office = Office::start("").await;
    let arguments =
        json!({"amount": 500, "ask": {"method": "elicitation/create", "params": {"message": "Sure?"}}});
    office.approved(&arguments.to_string()).await;
    let agent = office.agent.declaring(json!({"elicitation": {"form": {}}}));
    let state = agent.call("s__refund", &arguments).await.json["result"]["requestState"].take();
    let answer = json!({"name": "s__refund", "arguments": arguments, "requestState": state, "inputResponses": {"q": {"action": "accept"}}});
    for expected in ["ok", "approval_required"] {
        assert_eq!(Reply::to(agent.rpc_request("tools/call", answer.clone())).await.kind(), expected);
    }
    assert_eq!(office.backend.calls().len(), 2);
}

#[tokio::test]
async fn a_later_round_that_did_not_run_can_be_sent_again_but_can_not_start_the_call_anew() {
    let (office, provider) = (Office::start("").await, MockProvider::start("").await);
    let arguments =
        json!({"amount": 500, "ask": {"method": "elicitation/create", "params": {"message": "Sure?"}}});
    let id = office.approved(&arguments.to_string()).await;
    let agent = office.agent.declaring(json!({"elicitation": {"form": {}}}));
    let state = agent.call("s__refund", &arguments).await.json["result"]["requestState"].take();
    let params = json!({"name": "s__refund", "arguments": arguments, "requestState": state, "inputResponses": {"q": {"action": "accept"}}});
    let answer = async || Reply::to(agent.rpc_request("tools/call", params.clone())).await;

    office.backend.state().guard = Some(provider);
    for _ in 0..2 {
        assert_contains(answer().await.text, "did not run");
    }
    office.backend.state().guard = None;
    assert_eq!(office.gateway.get(&format!("approvals/{id}")).await.json["state"], "used");
    assert_eq!(agent.call("s__refund", &arguments).await.kind(), "approval_required");

    let replies = join_all((0..4).map(|_| answer())).await;
    let mut kinds = Vec::from_iter(replies.iter().map(Reply::kind));
    kinds.sort_unstable();
    assert_eq!(kinds, ["approval_required", "approval_required", "approval_required", "ok"]);
}

#[tokio::test]
async fn a_call_that_never_left_keeps_its_approval() {
    let (api, (_held, port)) =
        (MockRest::start(json!({"/r": {"post": {"operationId": "refund"}}}), json!({})).await, closed_port());
    let server = format!(
        "servers: [{{name: s, rest: {{openapi: '{}/openapi.json', base_url: 'http://127.0.0.1:{port}'}}}}]",
        api.url
    );
    let gateway = Gateway::start(&(server + ROLES)).await;
    let (agent, lead) = (gateway.agent().await, gateway.service("lead").await);
    let id = agent.call("s__refund", "{}").await.error()["approval_id"].clone();
    let path = format!("approvals/{}", id.as_str().unwrap());
    gateway.ask(&lead, &format!("POST {path}/approve"), Value::Null).await.expect(200);
    assert_eq!(agent.call("s__refund", "{}").await.kind(), "unavailable");
    assert_eq!(gateway.get(&path).await.json["state"], "approved");
}

#[tokio::test]
async fn it_is_void_once_the_server_moves_or_its_approver_is_locked() {
    let office = Office::start("").await;
    let id = office.approved(LARGE).await;
    office.gateway.reload(&(office.backend.config("s").replace("/mcp", "/moved") + ROLES)).await;
    office.gateway.settle().await;
    let next = office.approved(LARGE).await;
    office.gateway.post("locks", json!({"kind": "principal", "target": "service:lead"})).await.expect(201);
    assert!(id != next && office.hold(LARGE).await != next);
    assert!(office.backend.calls().is_empty());
}

#[tokio::test]
async fn a_revocation_or_a_lock_withdraws_it_for_good_and_a_sign_out_does_not() {
    let office = Office::start("").await;
    let Office { gateway, backend, agent, lead } = &office;
    let hold = async |who: &Agent, amount: u32| {
        let reply = who.call("s__refund", json!({"amount": amount})).await;
        reply.error()["approval_id"].as_str().unwrap().to_owned()
    };
    let approved = async |who: &Agent, amount: u32, by: &Agent| {
        let id = hold(who, amount).await;
        office.approve(by, &id).await.expect(200);
        id
    };
    let revoke = async |who: &Agent| {
        gateway.delete(&format!("keys/{}", who.token.split('_').nth(1).unwrap())).await.expect(204);
    };
    let token_for = async |who: &Agent| {
        let request = App::known(gateway, "agent").request("token", &[("grant_type", "client_credentials")]);
        gateway.holder(&Reply::to(request.basic_auth("agent", Some(&who.token))).await.expect(200))
    };
    let assert_withdrawn = async |id: &str, amount: u32, cause: &str| {
        let held = gateway.get(&format!("approvals/{id}")).await;
        assert_eq!(held.json["state"], "withdrawn");
        assert_contains(held.field("withdrawn_because"), cause);
        assert_contains(office.approve(lead, id).await.expect(409).text, cause);
        assert_ne!(hold(agent, amount).await, id);
    };

    let (leaked, kept) = (gateway.agent().await, approved(agent, 101, lead).await);
    let ids = [approved(&leaked, 102, lead).await, hold(&token_for(&leaked).await, 103).await];
    let list = async || squeezed(&gateway.cli(&["approvals", "list"]).await.success());
    assert_contains(list().await, &format!("{} approved", ids[0]));
    revoke(&leaked).await;
    let listed = list().await;
    assert!(listed.contains(&kept) && ids.iter().all(|id| !listed.contains(id)), "{listed}");
    assert_withdrawn(&ids[0], 102, "its key").await;
    assert_withdrawn(&ids[1], 103, "its key").await;

    let id = approved(&token_for(agent).await, 104, lead).await;
    let grant = gateway.get(&format!("approvals/{id}")).await.field("grant").to_owned();
    gateway.delete(&format!("grants/{grant}")).await.expect(204);
    assert_withdrawn(&id, 104, "its grant").await;

    let leaked = gateway.service("lead").await;
    let id = approved(agent, 105, &leaked).await;
    revoke(&leaked).await;
    assert_withdrawn(&id, 105, "its approver's key").await;

    let (console, id) = (Console::with_key(gateway, &lead.token).await, hold(agent, 106).await);
    console.post(&format!("/approvals/{id}"), &[("decision", "approve")]).await.reads(200, "Approved.");
    console.post("/sign-out", &[]).await;
    assert_eq!(gateway.items("audit?kind=auth&action=grant.revoke").await.len(), 1);
    assert!(backend.calls().is_empty());
    for amount in [101, 106] {
        assert_eq!(agent.call("s__refund", json!({"amount": amount})).await.kind(), "ok");
    }

    for (target, cause) in
        [("service:agent", "its caller was locked"), ("service:lead", "approver was locked")]
    {
        let id = approved(agent, 107, lead).await;
        let lock = gateway.post("locks", json!({"kind": "principal", "target": target})).await.expect(201);
        gateway.delete(&format!("locks/{}", lock.field("id"))).await.expect(204);
        assert_withdrawn(&id, 107, cause).await;
    }
    let recorded =
        json!({"tool": "refund", "detail": {"caller": "service:agent", "cause": "an approver was locked"}});
    assert_includes(&gateway.records_of("approval.withdraw").await.pop().unwrap(), recorded);
    assert_eq!(backend.calls().len(), 2);
}
