//! Calls that are within every limit of size, and would still take seconds or hours of CPU.

use crate::support::*;

const QUADRATIC: &str = r"(?=.*\d)(?=.*[A-Z])";
const PASSWORD: &str = r"^(?=.*\d)(?=.*[a-z])(?=.*[A-Z]).{8,64}$";
const TOO_COSTLY: &str = "takes more work than one call is allowed";

async fn start(properties: Value, role: &str) -> (MockMcp, Gateway, Agent) {
    let tools = vec![tool("t", "", json!({"inputSchema": {"type": "object", "properties": properties}}))];
    let backend = MockMcp::with_tools(Speaks::Stateless, tools).await;
    let roles = format!("roles: [{{name: r, members: [service:agent], {role}}}]\n");
    let gateway = Gateway::start(&(backend.config("s") + &roles)).await;
    let agent = gateway.agent().await;
    (backend, gateway, agent)
}

async fn keyed(gateway: &Gateway, who: &Agent, key: &str, arguments: &str) -> Reply {
    Reply::to(gateway.v1(who, "tools/s/t", Some(arguments)).header("idempotency-key", key)).await
}

#[tokio::test]
async fn a_refused_call_does_not_get_as_far_as_its_idempotency_key() {
    let rules = "rules: [{allow: [s/*]}, {deny: [s/t], when: has(args.force)}]";
    let (backend, gateway, agent) = start(json!({"n": {"type": "integer"}}), rules).await;
    let stranger = gateway.service("stranger").await;
    // A call that looked for its key would now be told that the key can't be checked.
    gateway.setup.database.execute("ALTER TABLE keyed_calls RENAME TO elsewhere").await;
    keyed(&gateway, &agent, "k", "{}").await.expect(503);

    let deep = format!("{}{:?}{}", r#"{"a":"#.repeat(98), "x".repeat(8 << 20), "}".repeat(98));
    for (who, arguments, status) in
        [(&stranger, &*deep, 404), (&agent, r#"{"force":1}"#, 403), (&agent, r#"{"n":""}"#, 400)]
    {
        let plain = Reply::to(gateway.v1(who, "tools/s/t", Some(arguments))).await;
        let with_key = keyed(&gateway, who, "k", arguments).await;

        assert_eq!(with_key.expect(status).json["detail"], plain.expect(status).json["detail"]);
    }
    assert_eq!(gateway.calls().await.len(), 7);
    assert!(backend.calls().is_empty());
}

#[tokio::test]
async fn a_caller_over_its_limit_takes_no_key_but_still_gets_an_earlier_answer() {
    let (backend, gateway, agent) = start(json!({}), "rules: [{allow: [s/*]}], limits: [{rate: 1/h}]").await;
    keyed(&gateway, &agent, "first", "{}").await.expect(200);
    // Taking a key would now fail.
    let database = &gateway.setup.database;
    database.execute("CREATE UNIQUE INDEX one_row ON keyed_calls ((length(id)))").await;
    keyed(&gateway, &agent, "second", "{}").await.expect(429);
    assert_eq!(
        keyed(&gateway, &agent, "first", "{}").await.expect(200).header("idempotent-replayed"),
        "true"
    );
    assert_eq!(backend.calls().len(), 1);
}

#[tokio::test]
async fn validation_has_one_budget_and_ordinary_arguments_fit_in_it() {
    let properties = json!({
        "short": {"type": "string", "pattern": QUADRATIC, "maxLength": 64},
        "negated": {"not": {"pattern": QUADRATIC}},
        "many": {"items": {"not": {"pattern": "^(a+)+\\1b"}}},
        "file": {"type": "string", "pattern": "^[A-Za-z0-9+/]*={0,2}$"},
        "passwords": {"items": {"type": "string", "pattern": PASSWORD}},
        "numbers": {"items": {"type": "integer", "minimum": 0, "maximum": 9}},
    });
    let (backend, gateway, agent) = start(properties, "rules: [{allow: [s/*]}]").await;
    for (arguments, expected) in [
        (json!({"short": "a".repeat(200_000)}), "`short` is longer than 64 characters"),
        (json!({"negated": "a".repeat(40_000)}), TOO_COSTLY),
        (json!({"many": vec!["a".repeat(60); 3000]}), TOO_COSTLY),
    ] {
        let reply = agent.call("s__t", &arguments.to_string()).await;
        assert_eq!(reply.kind(), "invalid_arguments");
        assert_contains(reply.said(), expected);
        assert_contains(&gateway.calls().await.pop().unwrap()["reason"], expected);
    }
    assert!(backend.calls().is_empty());

    for arguments in [
        // It is small, and yet too much for a worker.
        json!({"negated": "a".repeat(2000)}),
        json!({"file": "abcd".repeat(1 << 20)}),
        json!({"passwords": vec!["Correct1horse"; 5000]}),
        json!({"numbers": vec![7; 999_000]}),
    ] {
        Reply::to(gateway.v1(&agent, "tools/s/t", Some(&arguments.to_string()))).await.expect(200);
    }
    assert_eq!(backend.calls().len(), 4);
}

#[tokio::test]
async fn conditions_that_exhaust_their_budget_refuse_the_call() {
    let when = "args.to.split(',').exists(a, args.cc.split(',').exists(b, a == b)) && false";
    let rules = format!(r#"rules: [{{allow: [s/*]}}, {{deny: [s/t], when: "{when}"}}]"#);
    let (backend, gateway, agent) = start(json!({}), &rules).await;
    let lists = |count: usize| {
        json!({"to": vec!["a"; count].join(","), "cc": vec!["b"; count].join(",")}).to_string()
    };
    assert_eq!(agent.call("s__t", &lists(100)).await.kind(), "ok");
    let reply = agent.call("s__t", &lists(10_000)).await;
    assert_eq!(reply.kind(), "denied");
    assert_contains(reply.said(), TOO_COSTLY);
    assert_contains(&gateway.calls().await.pop().unwrap()["reason"], TOO_COSTLY);
    assert_eq!(backend.calls().len(), 1);
}
