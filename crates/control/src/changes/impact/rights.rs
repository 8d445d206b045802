//! What roles give beside tools.

use std::collections::{BTreeMap, BTreeSet};

use catalog::Configuration;
use model::{Grant, ResourceKind};
use policy::Access;

/// By role: `admin`, `audit`, `publish`, `approve:ROLE` and `own:KIND/NAME`.
#[derive(Default)]
pub(super) struct Rights<'a>(BTreeMap<&'a str, BTreeSet<String>>);

impl<'a> Rights<'a> {
    pub fn of(configuration: &'a Configuration) -> Self {
        let mut rights = BTreeMap::<_, BTreeSet<_>>::new();
        for resource in configuration.inputs.definitions.values().map(|defined| &defined.resource) {
            if let Some(role) = resource.as_role() {
                for grant in &role.grants {
                    rights.entry(role.name.as_str()).or_default().insert(grant.to_string());
                }
            }
            for by in resource.approvers() {
                rights.entry(by.as_str()).or_default().insert(format!("approve:{by}"));
            }
            let owner = resource.owner().and_then(|owner| {
                configuration.defined(ResourceKind::Role, owner.as_str())?.resource.as_role()
            });
            if let Some(owner) = owner.filter(|owner| owner.grants.contains(&Grant::Publish)) {
                rights.entry(owner.name.as_str()).or_default().insert(format!(
                    "own:{}/{}",
                    resource.kind(),
                    resource.name()
                ));
            }
        }
        Self(rights)
    }

    /// The roles that give something else in `other`.
    pub fn differences(&self, other: &Self) -> BTreeSet<&'a str> {
        self.0
            .keys()
            .chain(other.0.keys())
            .copied()
            .filter(|role| self.0.get(role) != other.0.get(role))
            .collect()
    }

    pub fn held_by(&self, access: &Access<'_>) -> BTreeSet<String> {
        let mut held = BTreeSet::from_iter(
            access.roles().filter_map(|role| self.0.get(role.as_str())).flatten().cloned(),
        );
        if access.caller().is_first_admin() {
            held.extend(Grant::EACH.iter().map(Grant::to_string));
        }
        held
    }
}

pub(super) fn in_words(right: &str) -> String {
    match right.split_once(':') {
        Some(("approve", role)) => format!("the right to approve calls as {role}"),
        Some((_, owned)) => format!("the right to look after {}", owned.replacen('/', " ", 1)),
        None => format!("the {right} grant"),
    }
}
