use serde_json::{Value, json};

use super::*;

fn policy(roles: Value) -> Policy {
    Policy::new(&serde_json::from_value::<Vec<Role>>(roles).unwrap())
}

fn user(groups: &[&str], claims: Value) -> Identity {
    let groups = groups.iter().map(|group| format!("group:corp/{group}")).collect();
    Identity { id: "user:corp/u1".into(), issuer: Some("corp".into()), groups, claims, ..Identity::default() }
}

fn explain(policy: &Policy, identity: &Identity, tool: &str) -> String {
    let (server, tool) = tool.split_once('/').unwrap();
    match policy.access(identity).decide(server, Item::parse(tool)) {
        Ok(permit) => permit.rule().to_string(),
        Err(refusal) => refusal.rule().map_or(refusal.reason().to_owned(), |rule| rule.to_string()),
    }
}

#[test]
fn globs() {
    for (pattern, text, expected) in [
        ("*", "", true),
        ("get*", "getInvoice", true),
        ("get*", "GetInvoice", false),
        ("get", "getInvoice", false),
        ("*_repo", "delete_repo", true),
        ("a*a", "a", false),
        ("a*b*c", "a-c-b-c", true),
        ("a*b*b", "ab", false),
        ("a.?", "ab1", false),
        ("**", "é", true),
    ] {
        assert_eq!(Glob::new(pattern).matches(text), expected, "{pattern} on {text}");
    }
}

#[test]
fn deny_in_any_role_beats_allow() {
    let policy = policy(json!([
        {"name": "developer", "members": ["group:corp/eng"], "rules": [{"allow": ["git/*", "billing/get*"]}]},
        {"name": "intern", "members": ["group:corp/interns"], "rules": [{"deny": ["*/delete_*"]}]},
    ]));
    let (engineer, intern) = (user(&["eng"], json!({})), user(&["interns", "eng"], json!({})));
    assert_eq!(explain(&policy, &engineer, "git/delete_repo"), "developer#1 allow git/*");
    assert_eq!(explain(&policy, &intern, "git/delete_repo"), "intern#1 deny */delete_*");
    assert_eq!(explain(&policy, &intern, "billing/getInvoice"), "developer#1 allow billing/get*");
    assert_eq!(explain(&policy, &intern, "gitea/list"), Refusal::NotAllowed.reason());
    assert_eq!(explain(&policy, &user(&[], json!({})), "git/list"), Refusal::NoRole.reason());
}

#[test]
fn claim_members_are_bound_to_their_issuer() {
    for (member, claims, expected) in [
        ("claim:corp/repository_id=123", json!({"repository_id": "123"}), true),
        ("claim:corp/repository_id=123", json!({"repository_id": 123}), true),
        ("claim:corp/repository_id=123", json!({"repository_id": "1234"}), false),
        ("claim:other/repository_id=123", json!({"repository_id": "123"}), false),
        ("claim:corp/https://example.com/tier=gold", json!({"https://example.com/tier": ["gold"]}), true),
        ("claim:corp//kubernetes.io/namespace=prod", json!({"kubernetes.io": {"namespace": "prod"}}), true),
    ] {
        let policy = policy(json!([{"name": "r", "members": [member], "rules": [{"allow": ["*/*"]}]}]));
        assert_eq!(
            policy.access(&user(&[], claims)).decide("a", Item::parse("b")).is_ok(),
            expected,
            "{member}"
        );
    }
}

#[test]
fn grants_give_no_tool_and_imply_no_other_grant() {
    let policy = policy(json!([{"name": "ops", "members": ["user:corp/u1"], "grants": ["admin"]}]));
    let admin = policy.access(&user(&[], json!({})));
    assert!(
        admin.has(Grant::Admin)
            && !admin.has(Grant::Audit)
            && admin.decide("git", Item::parse("list")).is_err()
    );
    let first = policy.access(&Identity::service("admin", None));
    assert!(
        first.has(Grant::Admin)
            && first.has(Grant::Audit)
            && first.decide("git", Item::parse("list")).is_err()
    );
}

#[test]
fn only_a_bare_star_covers_more_than_one_kind() {
    let items = ["pull", "prompt:pull", "resource:file:///pull"];
    for (pattern, expected) in [
        ("git/*", [true, true, true]),
        ("git/p*", [true, false, false]),
        ("git/*pull", [true, false, false]),
        ("git/prompt:*", [false, true, false]),
        ("git/resource:file:///*", [false, false, true]),
    ] {
        let policy =
            policy(json!([{"name": "r", "members": ["user:corp/u1"], "rules": [{"allow": [pattern]}]}]));
        let access = policy.access(&user(&[], json!({})));
        assert_eq!(items.map(|item| access.decide("git", Item::parse(item)).is_ok()), expected, "{pattern}");
    }
}
