//! The roles, profiles, guards and locks that name a server or its tools, and so outlive them.

use std::collections::HashSet;

use catalog::ResourceDefinition;
use model::{LockKind, Resource, ToolPattern};

use super::Editor;
use crate::error::{NAMED, some_of};

/// What names a server. A publisher is given only the count.
#[derive(Debug, Default)]
pub struct References {
    count: usize,
    roles: Vec<String>,
    profiles: Vec<String>,
    guards: Vec<String>,
    /// The target of each.
    locks: Vec<String>,
}

impl References {
    /// `None` if there are none.
    pub fn describe(&self) -> Option<String> {
        let kinds = [
            ("the role", &self.roles),
            ("the profile", &self.profiles),
            ("the guard", &self.guards),
            ("a lock on", &self.locks),
        ];
        let named = Vec::from_iter(
            kinds.iter().flat_map(|(kind, names)| names.iter().map(move |name| format!("{kind} `{name}`"))),
        );
        match self.count {
            0 => None,
            count if named.is_empty() => {
                Some(format!("{count} of the admins' roles, profiles, guards and locks"))
            }
            _ => Some(some_of(&named)),
        }
    }

    pub fn warning_for_deletion(&self) -> Option<String> {
        let named = self.describe()?;
        Some(format!("it is named by {named}, which would also apply to a later server of the same name"))
    }
}

impl Editor {
    /// A pattern with a wildcard for its server is about no one server, so it does not count.
    pub fn references(&self, server: &str) -> References {
        self.references_to(server, |_| true)
    }

    /// Says that a server loses these tools. Those among `others` may be their new names. `None` if it loses none.
    pub fn loss_of_tools(&self, server: &str, lost: &[&str], others: &[&str]) -> Option<String> {
        let names: HashSet<_> = lost.iter().copied().collect();
        let noun = match lost.len() {
            0 => return None,
            1 => "the tool".into(),
            count => format!("{count} tools:"),
        };
        let described = lost.iter().enumerate().map(|(place, name)| {
            match model::likeliest(name, others.iter().copied().filter(|_| place < NAMED)) {
                Some(other) => format!("`{name}` (the nearest is `{other}`)"),
                None => format!("`{name}`"),
            }
        });
        let named_by = self.references_to(server, |item| names.contains(item)).describe();
        let named_by = named_by.map(|what| format!(", named by {what}")).unwrap_or_default();
        Some(format!("it loses {noun} {}{named_by}", some_of(&Vec::from_iter(described))))
    }

    fn references_to(&self, server: &str, is_meant: impl Fn(&str) -> bool) -> References {
        let names_it = |pattern: &ToolPattern| pattern.parts().0 == server && is_meant(pattern.parts().1);
        let (configuration, mut found) = (self.snapshots.configuration(), References::default());
        // Even the count would tell a publisher which tools another's server has, and which are locked.
        let is_own = |defined: &ResourceDefinition| {
            matches!(defined.resource, Resource::Server(_))
                && defined.resource.name() == server
                && self.check_owner(defined).is_ok()
        };
        if self.owners.is_some() && !configuration.inputs.definitions.values().any(|defined| is_own(defined))
        {
            return found;
        }
        for defined in configuration.inputs.definitions.values() {
            match &defined.resource {
                Resource::Role(role) => {
                    let mut of_rules =
                        role.rules.iter().flat_map(|rule| rule.effects()).flat_map(|(_, patterns)| patterns);
                    let mut of_limits =
                        role.limits.iter().flat_map(|limit| limit.patterns(None).unwrap_or_default());
                    if of_rules.any(names_it) || of_limits.any(|pattern| names_it(&pattern)) {
                        found.roles.push(role.name.to_string());
                    }
                }
                Resource::Profile(profile) => {
                    let is_named = profile.tools.iter().flatten().chain(&profile.pinned).any(names_it);
                    found.profiles.extend(is_named.then(|| profile.name.to_string()));
                }
                Resource::Guard(guard) => {
                    found.guards.extend(guard.covered().iter().any(names_it).then(|| guard.name.to_string()))
                }
                Resource::Server(_) | Resource::Skill(_) => {}
            }
        }
        for lock in configuration.inputs.locks.all() {
            let target = lock.target.as_deref().unwrap_or_default();
            let is_named = (lock.kind == LockKind::Server && target == server && is_meant("*"))
                || (lock.kind == LockKind::Tool && target.parse().is_ok_and(|pattern| names_it(&pattern)));
            found.locks.extend(is_named.then(|| target.to_owned()));
        }
        let count = found.roles.len() + found.profiles.len() + found.guards.len() + found.locks.len();
        References { count, ..if self.owners.is_none() { found } else { References::default() } }
    }
}
