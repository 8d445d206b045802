use catalog::Items;
use chrono::Utc;
use model::{Identity, Resource};
use policy::{Policy, Target};
use serde_json::{Value, json};

use super::*;

/// The arguments that the permit binds and how many approvals it needs, for a tool whose `env` is `prod` by default.
fn check(rule: Value, arguments: &str) -> Result<(String, usize), ErrorKind> {
    let schema =
        json!({"properties": {"env": {"type": "string", "default": "prod"}, "n": {"type": "integer"}}});
    let listing = json!({"tools": [{"definition": {"name": "t", "inputSchema": schema}}]});
    let items = Items::new("s", serde_json::from_str(&listing.to_string()).unwrap(), 48, true);
    let role = json!({"name": "r", "members": ["service:a"], "rules": [{"allow": ["s/*"]}, rule]});
    let policy = Policy::new(&[Resource::Role(serde_json::from_value(role).unwrap())]).unwrap();
    let caller = Identity { id: "service:a".into(), ..Identity::default() };

    let (access, tool) = (policy.access(&caller, Utc::now()), &items.tools[0]);
    let reachable = access
        .reach(Target { server: "s", item: tool.item(), aliases: &[], hints: tool.hints })
        .ok()
        .unwrap();
    let (callee, mut recorded) = (Callee { tool, about: &items.about, backend: None }, String::new());
    let arguments = Arguments::parse(Some(arguments)).unwrap();
    let permit =
        permit(&access, reachable, Some(callee), arguments, true, |all| recorded = all.text().into());
    let permit = permit.map_err(|stop| stop.error.kind)?;
    assert_eq!(recorded, permit.arguments().text());
    Ok((recorded, permit.approvals().len()))
}

#[test]
fn the_permit_binds_the_arguments_that_were_decided_on_and_recorded() {
    let when = "has(args.env) && args.env == 'prod'";
    let (deny, hold) = (
        json!({"deny": ["s/t"], "when": when}),
        json!({"require_approval": ["s/t"], "by": "r", "when": when}),
    );
    for (rule, arguments, expected) in [
        (&deny, r#"{"env":"dev"}"#, Ok((r#"{"env":"dev"}"#, 0))),
        (&deny, "{}", Err(ErrorKind::Denied)),
        (&hold, "{}", Ok((r#"{"env":"prod"}"#, 1))),
        (&json!({"deny": ["s/other"]}), "{}", Ok(("{}", 0))),
        (&deny, r#"{"env":"dev","n":"x"}"#, Err(ErrorKind::InvalidArguments)),
        (&deny, r#"{"env":"prod","n":"x"}"#, Err(ErrorKind::Denied)),
    ] {
        assert_eq!(
            check(rule.clone(), arguments),
            expected.map(|(text, count)| (text.to_owned(), count)),
            "{arguments}"
        );
    }
}

#[test]
fn a_condition_that_exhausts_the_budget_refuses_whatever_its_effect() {
    let when = "args.env.replace('', args.env) == ''";
    let arguments = json!({"env": "a".repeat(20_000)}).to_string();
    for rule in [
        json!({"deny": ["s/t"], "when": when}),
        json!({"require_approval": ["s/t"], "by": "r", "when": when}),
    ] {
        assert_eq!(check(rule.clone(), &arguments), Err(ErrorKind::Denied));
        assert!(check(rule, r#"{"env":"a"}"#).is_ok());
    }
}
