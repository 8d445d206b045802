//! Between a role and the fields of its form.

use model::{Effect, Membership, Mistake, Role, Rule};
use serde_json::{Value, json};

use crate::Fields;
use crate::fields::lines;

/// The fields of each rule. They repeat, once for each.
const RULE_FIELDS: [&str; 7] = ["effect", "patterns", "by", "when", "scopes", "message", "mode"];
/// The page shows each of these only beside its effect.
const FIELDS_OF_ONE_EFFECT: [(&str, Effect, &str); 2] =
    [("by", Effect::RequireApproval, "an approving role"), ("scopes", Effect::Allow, "scopes")];

/// All but those that are as the page offers a new one.
pub(super) fn rules_in(form: &Fields) -> Vec<Fields> {
    let columns = RULE_FIELDS.map(|name| Vec::from_iter(form.all(name)));
    let row = |index: usize| -> Fields {
        RULE_FIELDS
            .iter()
            .zip(&columns)
            .map(|(name, column)| (name, column.get(index).unwrap_or(&"")))
            .collect()
    };
    let is_begun = |rule: &Fields| {
        rule.get("effect") != Effect::Allow.as_str()
            || ["patterns", "when", "scopes", "message"].into_iter().any(|name| rule.given(name).is_some())
    };
    (0..columns[0].len()).map(row).filter(is_begun).collect()
}

/// A sentence for each field that has text, but that its rule's effect has no use for.
pub(super) fn unused_in(form: &Fields) -> Vec<String> {
    let mut unused = Vec::new();
    for (number, row) in (1..).zip(rules_in(form)) {
        for (name, effect, what) in FIELDS_OF_ONE_EFFECT {
            if let Some(text) = row.given(name).filter(|_| row.get("effect") != effect.as_str()) {
                unused
                    .push(format!("rule {number}: `{text}` is left out, since only `{effect}` takes {what}"));
            }
        }
    }
    unused
}

/// How the form begins for a role that is stored.
pub(super) fn fields_of(role: &Role) -> Fields {
    let own = [
        ("description", role.description.clone().unwrap_or_default()),
        ("members", Vec::from_iter(role.members.iter().map(line_of)).join("\n")),
    ];
    let grants = role.grants.iter().map(|grant| ("grant", grant.to_string()));
    own.into_iter().chain(grants).chain(role.rules.iter().flat_map(row_of)).collect()
}

fn line_of(membership: &Membership) -> String {
    match membership {
        Membership::Lasting(member) => member.to_string(),
        Membership::Expiring(expiring) => format!("{} until {}", expiring.member, expiring.expires_at),
    }
}

fn row_of(rule: &Rule) -> impl Iterator<Item = (&'static str, String)> + use<> {
    let (effect, patterns) = rule.effects().next().unwrap_or((Effect::Allow, &[]));
    let patterns = Vec::from_iter(patterns.iter().map(ToString::to_string)).join("\n");
    let [by, when, message] =
        [rule.by.as_ref().map(ToString::to_string), rule.when.clone(), rule.message.clone()]
            .map(Option::unwrap_or_default);
    RULE_FIELDS.into_iter().zip([
        effect.to_string(),
        patterns,
        by,
        when,
        rule.scopes.join(" "),
        message,
        rule.mode.to_string(),
    ])
}

/// A browser changes line breaks, and the ends are trimmed, so text that was not touched is taken from what is stored.
fn text_in<'a>(
    form: &'a Fields,
    name: &str,
    mut stored: impl Iterator<Item = &'a String>,
) -> Option<&'a str> {
    let typed = form.get(name).trim();
    let untouched = stored.find(|text| text.trim().replace("\r\n", "\n").replace('\r', "\n") == typed);
    untouched.map(String::as_str).or(form.given(name))
}

/// The role as the API would be sent it. Its limits stay as they are stored.
pub(super) fn written(form: &Fields, stored: Option<&Role>) -> Value {
    let old_members = stored.map_or(&[][..], |stored| &stored.members);
    let old_members: std::collections::HashMap<_, _> =
        old_members.iter().map(|old| (line_of(old), old)).collect();
    // A group's name may have the word in it too.
    let member =
        |line: &str| match line.rsplit_once(" until ").map(|(member, end)| (member.trim(), end.trim())) {
            _ if let Some(old) = old_members.get(line) => json!(old),
            Some((member, end))
                if !member.starts_with("group:") && !member.starts_with("claim:")
                    || end.starts_with(|first: char| first.is_ascii_digit()) =>
            {
                json!({"member": member, "expires_at": end})
            }
            _ => json!(line),
        };
    let old_rules = stored.map_or(&[][..], |stored| &stored.rules);
    let rule = |row: &Fields| {
        let only_for =
            |effect: Effect, name| row.given(name).filter(|_| row.get("effect") == effect.as_str());
        let is_stored = |word: &str| old_rules.iter().flat_map(|old| &old.scopes).any(|scope| scope == word);
        let words = only_for(Effect::Allow, "scopes").unwrap_or_default().split_whitespace();
        let scopes =
            words.flat_map(|word| if is_stored(word) { vec![word] } else { word.split(',').collect() });
        let message =
            row.given("message").and(text_in(row, "message", old_rules.iter().flat_map(|old| &old.message)));
        let mut rule = json!({
            row.get("effect"): Vec::from_iter(lines(row.get("patterns"))),
            "by": only_for(Effect::RequireApproval, "by"),
            "scopes": Vec::from_iter(scopes.filter(|scope| !scope.is_empty())),
            "message": message,
            "mode": row.given("mode").filter(|_| row.get("effect") != Effect::Allow.as_str()).unwrap_or("enforce"),
        });
        text_in(row, "when", old_rules.iter().flat_map(|old| &old.when))
            .inspect(|condition| rule["when"] = json!(condition));
        rule
    };
    json!({
        "name": stored.map_or(form.get("name").trim(), |stored| stored.name.as_str()),
        "description": text_in(form, "description", stored.into_iter().flat_map(|stored| &stored.description)),
        "members": Vec::from_iter(lines(form.get("members")).map(member)),
        "rules": Vec::from_iter(rules_in(form).iter().map(rule)),
        "grants": Vec::from_iter(form.all("grant")),
        "limits": stored.map(|stored| &stored.limits),
    })
}

/// The first box that a rule needs and that is empty, in the words of the page.
pub(super) fn check_filled(form: &Fields) -> Result<(), Mistake> {
    for (index, row) in rules_in(form).iter().enumerate() {
        let effect = row.get("effect");
        if row.given("patterns").is_none() {
            let problem = "the Tools box is empty, so the rule would do nothing; name some, such as `git/*`, or remove the rule";
            return Err(Mistake::at(format!("/rules/{index}/{effect}"), problem));
        }
        if effect == Effect::RequireApproval.as_str() && row.given("by").is_none() {
            return Err(Mistake::at(
                format!("/rules/{index}/by"),
                "name the role whose members approve these calls",
            ));
        }
    }
    Ok(())
}
