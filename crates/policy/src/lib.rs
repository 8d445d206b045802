//! Roles to decisions, with their explanation. No I/O.

mod access;
mod bucket;
mod condition;
mod glob;
mod guard;
mod limit;
mod locks;
mod members;
mod pattern;
mod rule;
mod target;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use foldhash::HashMap;
use model::{
    Effect, Grant, Identity, Item, ItemKind, Member, Membership, Mistake, Name, Resource, ResourceKind, Role,
    Server, Skill, ToolPattern,
};

pub use crate::access::{Access, Allowance, Permit, Reachable, Refusal};
pub use crate::bucket::{Bucket, Pace};
use crate::condition::Condition;
pub use crate::condition::{RulesOn, arguments_read, labels_read};
pub use crate::glob::Glob;
pub use crate::guard::Guard;
pub use crate::limit::Limit;
pub use crate::locks::Locks;
use crate::members::Members;
pub use crate::members::RoleSet;
use crate::pattern::PatternIndex;
pub use crate::pattern::Selection;
pub use crate::rule::Rule;
pub use crate::target::{Hints, History, Target};

/// Every role, and what servers say of their own use, compiled for quick decisions.
#[derive(Default)]
pub struct Policy {
    /// Each role, and then each entry of a server's `access` and each skill's, which acts as a role with no name.
    roles: Vec<Option<Name>>,
    members: Members,
    /// Those with a condition on the caller.
    personal_roles: Vec<usize>,
    grants: Vec<(Grant, usize)>,
    rules: PatternIndex<Rule>,
    /// No decision sees these, unless it is a trial of one.
    shadow_rules: PatternIndex<Rule>,
    guards: PatternIndex<Arc<Guard>>,
    /// Whether any condition does.
    reads_history: bool,
    limits: PatternIndex<Limit>,
    /// By their text. Compiling one takes far longer than all else in a role.
    conditions: HashMap<String, Arc<Condition>>,
}

/// A stored resource that can't be compiled.
#[derive(Debug, thiserror::Error)]
#[error("{kind} `{name}`: {mistake}")]
pub struct InvalidResource {
    pub kind: ResourceKind,
    pub name: String,
    pub mistake: Mistake,
}

/// A resource's own checks, and the compiling of its conditions and patterns.
pub fn check(resource: &Resource) -> Result<(), Mistake> {
    resource.check()?;
    resource.as_guard().map(Guard::compile).transpose()?;
    resource.as_role().map_or(Ok(()), |role| Policy::default().add_role(role, &Policy::default()))
}

impl Policy {
    /// The resources have passed [`check`]. One that no longer does is an error: it may be what denies.
    pub fn new<'r>(
        resources: impl IntoIterator<Item = &'r Resource> + Clone,
    ) -> Result<Self, InvalidResource> {
        Self::default().successor(resources)
    }

    /// As [`Self::new`], but it compiles only the conditions that this policy does not have.
    pub fn successor<'r>(
        &self,
        resources: impl IntoIterator<Item = &'r Resource> + Clone,
    ) -> Result<Self, InvalidResource> {
        let invalid = |kind, name: &str, mistake| InvalidResource { kind, name: name.to_owned(), mistake };
        let mut policy = Self::default();
        for role in resources.clone().into_iter().filter_map(Resource::as_role) {
            policy
                .add_role(role, self)
                .map_err(|mistake| invalid(ResourceKind::Role, role.name.as_str(), mistake))?;
        }
        for server in resources.clone().into_iter().filter_map(Resource::as_server) {
            policy
                .add_server(server)
                .map_err(|mistake| invalid(ResourceKind::Server, server.name.as_str(), mistake))?;
        }
        let compiled: HashMap<_, _> = self.guards().map(|guard| (guard.name(), guard)).collect();
        for written in resources.clone().into_iter().filter_map(Resource::as_guard) {
            let name = written.name.as_str();
            let guard = match compiled.get(name).filter(|guard| guard.definition == *written) {
                Some(unchanged) => Arc::clone(unchanged),
                None => Guard::compile(written)
                    .map_err(|mistake| invalid(ResourceKind::Guard, name, mistake))?
                    .into(),
            };
            policy.guards.insert(&written.covered(), None, guard);
        }
        resources.into_iter().filter_map(Resource::as_skill).for_each(|skill| policy.add_skill(skill));
        Ok(policy)
    }

    pub fn access<'p>(&'p self, caller: &'p Identity, now: DateTime<Utc>) -> Access<'p> {
        Access::new(self, caller, self.members.roles_of(caller, now, self.roles.len()))
    }

    /// Everyone whom a role or a server names, each once.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.all()
    }

    /// Those that name the item, whoever calls it, in order.
    pub fn rules_on(&self, server: &str, item: Item<'_>, aliases: &[String]) -> Vec<&Rule> {
        self.rules.find_with_aliases(server, item, aliases, None, Rule::restricts)
    }

    /// Whether some rule or guard sends calls to this role for approval.
    pub fn is_approver(&self, role: &Name) -> bool {
        let enforced = self.guards().filter(|guard| guard.definition.mode.is_enforced());
        self.rules
            .values()
            .chain(enforced.map(|guard| &guard.rule))
            .any(|rule| rule.by.as_ref() == Some(role))
    }

    /// By name.
    pub fn guards(&self) -> impl Iterator<Item = &Arc<Guard>> {
        self.guards.values()
    }

    /// Those that inspect the item, by name.
    pub fn guards_on(&self, server: &str, item: Item<'_>, aliases: &[String]) -> Vec<&Arc<Guard>> {
        if self.guards.is_empty() {
            return Vec::new();
        }
        let decoded = access::decoded_uri(item);
        let aliases = if decoded.is_some() { decoded.as_slice() } else { aliases };
        self.guards.find_with_aliases(server, item, aliases, None, |_| true)
    }

    pub fn reads_history(&self) -> bool {
        self.reads_history
    }

    pub fn has_limits(&self) -> bool {
        !self.limits.is_empty()
    }

    fn add_role(&mut self, role: &Role, earlier: &Self) -> Result<(), Mistake> {
        let index = self.roles.len();
        self.roles.push(Some(role.name.clone()));
        self.members.add(&role.members, index);
        self.grants.extend(role.grants.iter().map(|grant| (*grant, index)));
        for (place, written) in role.rules.iter().enumerate() {
            let compile = |text: &str| match self.conditions.get(text).or(earlier.conditions.get(text)) {
                Some(known) => Ok(known.clone()),
                None => Condition::compile(text),
            };
            let condition = written.when.as_deref().map(compile).transpose();
            let condition = condition.map_err(|why| Mistake::at(format!("/rules/{place}/when"), why))?;
            self.conditions.extend(written.when.clone().zip(condition.clone()));
            let is_enforced = written.mode.is_enforced();
            if is_enforced && condition.as_ref().is_some_and(|condition| condition.reads_caller()) {
                self.personal_roles.push(index);
            }
            if condition.as_ref().is_some_and(|condition| condition.reads_history()) {
                self.reads_history = true;
                if written.effects().flat_map(|(_, patterns)| patterns).any(ToolPattern::is_of_skills) {
                    let problem = "only a rule on calls can read `history`, and this one names a skill";
                    return Err(Mistake::at(format!("/rules/{place}/when"), problem));
                }
            }
            let rules = if is_enforced { &mut self.rules } else { &mut self.shadow_rules };
            for (effect, patterns) in written.effects() {
                for pattern in patterns {
                    let rule = Rule {
                        condition: condition.clone(),
                        by: written.by.clone(),
                        scopes: written.scopes.clone(),
                        message: written.message.clone(),
                        ..Rule::new(format_args!("{}#{}", role.name, place + 1), effect, pattern)
                    };
                    rules.insert(std::slice::from_ref(pattern), Some(index), rule);
                }
            }
        }
        for (number, limit) in (1..).zip(&role.limits) {
            self.limits.insert(
                &limit.patterns(None)?,
                Some(index),
                Limit::new(role.name.as_str(), number, Some(index), limit),
            );
        }
        Ok(())
    }

    fn add_server(&mut self, server: &Server) -> Result<(), Mistake> {
        let source = format!("server:{}", server.name);
        for (number, share) in (1..).zip(&server.access) {
            let patterns = ToolPattern::all_of(Some(&server.name), &share.allow)?;
            self.add_share(&format!("{source}#{number}"), &share.members, patterns);
        }
        for (number, limit) in (1..).zip(&server.limits) {
            self.limits.insert(
                &limit.patterns(Some(&server.name))?,
                None,
                Limit::new(&source, number, None, limit),
            );
        }
        Ok(())
    }

    fn add_skill(&mut self, skill: &Skill) {
        if !skill.access.is_empty() {
            let name = ItemKind::Skill.named(skill.name.as_str());
            let pattern = name.to_string().parse().expect("`skill:` and a skill's name are a pattern");
            self.add_share(&format!("{name}#1"), &skill.access, vec![pattern]);
        }
    }

    fn add_share(&mut self, source: &str, members: &[Membership], patterns: Vec<ToolPattern>) {
        let index = self.roles.len();
        self.roles.push(None);
        self.members.add(members, index);
        for pattern in patterns {
            let rule = Rule::new(source, Effect::Allow, &pattern);
            self.rules.insert(&[pattern], Some(index), rule);
        }
    }
}

#[cfg(test)]
mod tests;
