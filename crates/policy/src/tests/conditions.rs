use super::*;

/// `true`, `false` or `error`, from what the condition does in an `allow` and in a `deny`.
fn evaluate(when: &str, arguments: Value) -> &'static str {
    let caller = Identity {
        client: Some("cli".into()),
        scopes: vec!["read".into()],
        ..user(&["eng"], json!({"tier": "gold", "org": {"level": 3}}))
    };
    let runs = |rules: Value| {
        let policy = policy(json!([{"name": "r", "members": ["user:corp/u1"], "rules": rules}]));
        policy.access(&caller, Utc::now()).decide(target("git/push"), Some(&arguments)).is_ok()
    };
    let allowed = runs(json!([{"allow": ["*/*"], "when": when}]));
    match (allowed, runs(json!([{"allow": ["*/*"]}, {"deny": ["*/*"], "when": when}]))) {
        (true, false) => "true",
        (false, true) => "false",
        (false, false) => "error",
        (true, true) => panic!("`{when}` both allows and fails to deny"),
    }
}

fn mistake(when: &str) -> String {
    let role = json!({"name": "r", "rules": [{"allow": ["a/b"]}, {"deny": ["a/b"], "when": when}]});
    let mistake = check(&Resource::Role(serde_json::from_value(role).unwrap())).expect_err(when);
    assert_eq!(mistake.pointer, "/rules/1/when");
    mistake.to_string()
}

#[test]
fn conditions_see_the_arguments_the_caller_and_the_tool() {
    for (when, arguments, expected) in [
        ("args.amount <= 100", json!({"amount": 100}), "true"),
        ("args.amount <= 100", json!({"amount": 100.5}), "false"),
        ("args.amount <= 100.0", json!({"amount": 7}), "true"),
        ("args.amount == 100", json!({"amount": 1e2}), "true"),
        ("args.amount <= 100", json!({"amount": u64::MAX}), "false"),
        ("args.amount <= 100", json!({"amount": "7"}), "error"),
        ("args.amount <= 100", json!({"amount": null}), "error"),
        ("args.amount <= 100", json!({}), "error"),
        ("args.force", json!({"force": "yes"}), "error"),
        ("has(args.force) && args.force", json!({}), "false"),
        ("'force' in args", json!({"force": null}), "true"),
        ("args.?force.orValue(false)", json!({}), "false"),
        ("size(args) == 2", json!({"a": 1, "b": [2]}), "true"),
        (
            "args.to.all(one, one.endsWith('@example.com'))",
            json!({"to": ["a@example.com", "b@x.io"]}),
            "false",
        ),
        ("args.to.all(one, one.size() > 1)", json!({"to": vec!["ab"; 10_001]}), "error"),
        ("args.small == 1", json!({"small": 1, "large": vec![0; 50_000]}), "true"),
        ("args.branch.matches('^feature/[a-z]+$')", json!({"branch": "feature/x"}), "true"),
        ("args.branch.matches('^feature/[a-z]+$')", json!({"branch": "feature/x\nmain"}), "false"),
        ("args.branch.lowerAscii() == 'main'", json!({"branch": "MAIN"}), "true"),
        (r"args.sql.matches('(?i)\\bdrop\\b')", json!({"sql": "é; DROP table"}), "true"),
        (r"args.sql.matches('(?i)\\bdrop\\b')", json!({"sql": "éDROP table"}), "false"),
        (
            "args.a.replace(args.b, args.c.replace(args.b, '-')) == 'x-y-'",
            json!({"a": "x..", "b": ".", "c": "."}),
            "false",
        ),
        (
            "args.a.replace(args.b, args.c).split(args.c).join(args.b) == args.a",
            json!({"a": "x.y", "b": ".", "c": "-"}),
            "true",
        ),
        ("args.a.indexOf(args.b) == 1", json!({"a": "xy", "b": 1}), "error"),
        (
            "args.a.filter(x, x > 1).map(x, x * 2) == [4] && args.a.exists_one(x, x in args.a && x < 2)",
            json!({"a": [1, 2]}),
            "true",
        ),
        ("args['a-b'].c == 1", json!({"a-b": {"c": 1}}), "true"),
        ("'group:corp/eng' in caller.groups && caller.client == 'cli'", json!({}), "true"),
        ("caller.claims.tier == args.tier && caller.claims.org.level > 2", json!({"tier": "gold"}), "true"),
        ("caller.claims.absent == 1", json!({}), "error"),
        ("'write' in caller.scopes", json!({}), "false"),
        ("tool.annotations.readOnlyHint", json!({}), "false"),
        ("tool.server + '/' + tool.name == 'git/push' && tool.kind == 'tool'", json!({}), "true"),
    ] {
        assert_eq!(evaluate(when, arguments.clone()), expected, "{when} on {:.80}", arguments.to_string());
    }
}

#[test]
fn a_key_that_a_backend_might_take_for_the_one_that_was_read_is_refused() {
    for (when, arguments) in [
        ("has(args.force) && args.force", json!({"Force": true})),
        ("args.a.force", json!({"a": {"force": false, "FORCE": true}})),
        ("args.items.exists(item, item.price > 5)", json!({"items": [{"price": 1, "Price": 9}]})),
    ] {
        let rules = json!([{"allow": ["*/*"]}, {"deny": ["*/*"], "when": when}]);
        let policy = policy(json!([{"name": "r", "members": ["user:corp/u1"], "rules": rules}]));
        let caller = user(&[], json!({}));
        let refusal = policy.access(&caller, Utc::now()).decide(target("a/b"), Some(&arguments)).err();
        assert!(refusal.unwrap().reason().contains("differs only by case"), "{when}");
    }
}

#[test]
fn a_tool_is_hidden_only_if_no_arguments_could_get_it_called() {
    for (rules, expected) in [
        (json!([{"allow": ["*/*"], "when": "args.a == 1"}]), true),
        (json!([{"allow": ["*/*"], "when": "tool.annotations.readOnlyHint"}]), false),
        (json!([{"allow": ["*/*"], "when": "args.a == 1 && caller.client == 'other'"}]), false),
        (json!([{"allow": ["*/*"], "when": "caller.claims.absent == 1"}]), false),
        (json!([{"allow": ["*/*"], "scopes": ["write"]}]), true),
        (json!([{"allow": ["*/*"]}, {"deny": ["*/*"], "when": "args.a == 1"}]), true),
        (json!([{"allow": ["*/*"]}, {"deny": ["*/*"], "when": "args.a == 1 || tool.name == 'b'"}]), false),
        (json!([{"require_approval": ["*/*"], "by": "lead"}]), false),
    ] {
        let policy = policy(json!([{"name": "r", "members": ["user:corp/u1"], "rules": rules}]));
        assert_eq!(reaches(&policy, &user(&[], json!({})), "a/b"), expected, "{rules}");
    }
}

#[test]
fn a_bad_condition_is_refused_with_its_cause() {
    for (when, cause) in [
        ("", "from 1 to 4096 bytes"),
        ("args.amount <= ", "not CEL, at line 1, column"),
        ("args.amount <=", "column 15: it ends too soon; something must follow `<=`"),
        ("args.a == 1 &&\n  args.", "line 2, column 8: it ends too soon; something must follow `.`"),
        ("args.amount = 5", "column 13: write `==` in place of `=`"),
        ("args.amount <> 5", "write `!=` in place of `<>`"),
        ("args.amount => 5", "write `>=` in place of `=>`"),
        ("args.a == 'é' AND args.b", "column 15: write `&&` in place of `AND`"),
        ("args.a | args.b", "write `||` in place of `|`"),
        ("not args.a", "write `!` in place of `not`"),
        ("(args.a == ')'", "a `(` is never closed"),
        ("args.a == 1)", "this `)` closes nothing"),
        ("args.a == 'main", "column 11: the text that starts here has no closing quote"),
        ("args.a == “main”", "use straight quotes"),
        (r"args.a.matches('\d')", "a backslash is written twice"),
        ("args.a 5", "`5` can't follow `a`"),
        ("args.a < 99999999999999999999", "too large"),
        ("has(args)", "`has` takes one field"),
        ("amount <= 5000", "did you mean `args.amount`?"),
        ("pool == 1", "did you mean `args.pool`?"),
        ("body.total > 1", "did you mean `args.body`?"),
        ("caler.id == 'a'", "did you mean `caller`?"),
        ("'group:corp/a' in groups", "did you mean `caller.groups`?"),
        ("args.a == True", "did you mean `true`?"),
        ("args.a.endswith('x')", "did you mean `endsWith`?"),
        ("arg.amount < 5", "did you mean `args`?"),
        ("args.env == prod", "text goes in quotes"),
        ("caller.group == 'a'", "did you mean `caller.groups`?"),
        ("'eng' in caller.groups", "'group:ISSUER/eng'"),
        ("caller.id.name == 'a'", "`caller.id` has no field `name`"),
        ("tool.annotations.readOnly", "did you mean `tool.annotations.readOnlyHint`?"),
        ("args.a.startswith('x')", "no function `startswith`"),
        ("args.a.matches('(')", "not a regular expression"),
        ("args.a.matches(args.b)", "with the pattern in quotes"),
        ("history.labels == 'untrusted'", "write `'LABEL' in history.labels`"),
        ("'a' != history.before_script", "write `'LABEL' in history.before_script`"),
        ("history.labels.contains('a')", "is a list"),
        ("['a', 'b'] in history.labels", "is a list"),
        ("history.labels in ['a', 'b']", "is a list"),
        ("args.a + 1", "must be true or false"),
        ("args.a.all(x, args.a.all(y, args.a.all(z, x == z)))", "only two deep"),
    ] {
        assert!(mistake(when).contains(cause), "{when}: {}", mistake(when));
    }
}

#[test]
fn no_nesting_overflows_the_stack() {
    for (open, close) in [
        ("(", ")"),
        ("[", "][0]"),
        ("!(", ")"),
        ("{1:", "}[1]"),
        ("true?true:", ""),
        ("", "&&true"),
        ("", ".a"),
        ("", "==1"),
    ] {
        for depth in [10, 30, 60, 400, 4000 / (open.len() + close.len())] {
            let when = format!("{}args.a{}", open.repeat(depth), close.repeat(depth));
            if Condition::compile(&when).is_ok() {
                assert_eq!(evaluate(&when, json!({})) == "error", !open.starts_with("true"), "{when}");
            }
        }
    }
}

#[test]
fn conditions_spend_from_one_budget_and_stop_when_it_ends() {
    let within = |steps, rules: usize, when: &str, arguments: &Value| {
        let mut all = vec![json!({"deny": ["*/*"], "when": format!("({when}) && false")}); rules];
        all.push(json!({"allow": ["*/*"]}));
        let policy = policy(json!([{"name": "r", "members": ["user:corp/u1"], "rules": all}]));
        let caller = user(&[], json!({}));
        let deciding = || policy.access(&caller, Utc::now()).decide(target("a/b"), Some(arguments)).is_ok();
        metering::Budget::new(steps).run(deciding)
    };
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..40_000).filter_map(|_| random.choice(['a', 'b'])));
    let large = json!({"text": noise, "part": "a".repeat(5000), "list": Vec::from_iter(0..4000), "words": vec!["a"; 4000]});
    let small = json!({"text": "abab", "part": "a", "list": [1, 2], "words": ["a", "b"]});
    for when in [
        "args.list.all(x, x in args.list)",
        "args.list.all(x, args.list == args.list)",
        "args.list.map(x, args.list).size() > 0",
        "args.list.all(x, args.?list.hasValue())",
        "args.list.all(x, !args.text.contains('c'))",
        "args.list.all(x, !args.text.matches('c'))",
        "args.text.split('').all(x, args.text.split('').all(y, true))",
        "args.text.replace('', args.part) == ''",
        "args.words.join(args.text) == ''",
        "args.text.indexOf(args.part) > 0",
        "args.text.matches('a[ab]{500}c')",
    ] {
        assert_eq!(within(20_000_000, 1, when, &large), Err(metering::Exhausted), "{when}");
        assert_eq!(within(100_000, 1, when, &small), Ok(true), "{when}");
    }
    let linear = "args.list.all(x, x >= 0)";
    assert_eq!(within(20_000_000, 1, linear, &large), Ok(true));
    assert_eq!(within(20_000_000, 20, linear, &large), Err(metering::Exhausted));
}
