//! What in a change shuts someone out in a way that its maker may not see, or may be unable to undo.

use std::collections::{BTreeMap, BTreeSet};

use catalog::{Configuration, Scope};
use chrono::Utc;
use model::{Grant, Identity, ResourceKind, Role};

use super::{Action, Change, some_of};

/// Each sentence is true both before the change is made and after it.
pub(super) fn hazards(
    maker: &Identity,
    before: &Configuration,
    after: &Configuration,
    changes: &[Change],
) -> Vec<String> {
    let changed = changes
        .iter()
        .filter(|change| change.kind == ResourceKind::Role && change.action != Action::Unchanged);
    let changed = Vec::from_iter(changed.map(|change| change.name.as_str()));
    if changed.is_empty() {
        return Vec::new();
    }
    let mut hazards = Vec::new();
    if [before, after].map(|side| side.gate(maker, &Scope::All).access.has(Grant::Admin)) == [true, false] {
        hazards.push("this takes the `admin` grant from you, so you can't undo it yourself".to_owned());
    }
    if [before, after]
        .map(|side| roles(side).any(|role| role.grants.contains(&Grant::Admin) && has_members(role)))
        == [true, false]
    {
        hazards.push("this leaves no role with the `admin` grant and a member, so only the first admin key can run the gateway".to_owned());
    }
    let (mut approved, mut owned) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for resource in after.inputs.definitions.values().map(|defined| &defined.resource) {
        let kind = if resource.kind() == ResourceKind::Guard { "the guard " } else { "" };
        for by in resource.approvers() {
            approved.entry(by.as_str()).or_default().insert(format!("{kind}`{}`", resource.name()));
        }
        if let Some(owner) = resource.owner() {
            owned.entry(owner.as_str()).or_default().push(format!(
                "{} `{}`",
                resource.kind(),
                resource.name()
            ));
        }
    }
    for name in changed {
        let [Some(old), new] =
            [before, after].map(|side| side.defined(ResourceKind::Role, name)?.resource.as_role())
        else {
            continue;
        };
        let publishes = |role: &Role| role.grants.contains(&Grant::Publish);
        let vacancy = match new {
            None => Some("without that role"),
            Some(new) => (has_members(old) && !has_members(new)).then_some("with no member in that role"),
        };
        if let Some((cause, senders)) = vacancy.zip(approved.remove(name)) {
            let senders = some_of(&Vec::from_iter(senders));
            hazards.push(format!("role `{name}` approves the calls that rules of {senders} hold; {cause}, nobody can approve them"));
        }
        let cause = vacancy
            .or((publishes(old) && !new.is_some_and(publishes)).then_some("without its `publish` grant"));
        if let Some((cause, resources)) = cause.zip(owned.get(name)) {
            hazards.push(format!(
                "role `{name}` owns {}; {cause}, only admins can look after what it owns",
                some_of(resources)
            ));
        }
    }
    hazards
}

fn roles(configuration: &Configuration) -> impl Iterator<Item = &Role> {
    configuration.inputs.definitions.values().filter_map(|defined| defined.resource.as_role())
}

pub(super) fn has_members(role: &Role) -> bool {
    role.members.iter().any(|membership| membership.expires_at().is_none_or(|end| end > Utc::now()))
}
