//! Roles to decisions, with their explanation. No I/O.

mod glob;
mod pattern;

use std::collections::HashMap;
use std::sync::Arc;

use model::{Effect, Grant, Identity, Item, MemberKind, Role};

pub use crate::glob::Glob;
use crate::pattern::Pattern;
pub use crate::pattern::Selection;

/// Every role, compiled for quick decisions.
#[derive(Debug, Default)]
pub struct Policy {
    roles: Vec<CompiledRole>,
    /// From a user, group or service, as `members` writes it, to indexes into `roles`.
    by_member: HashMap<String, Vec<usize>>,
    by_claim: Vec<ClaimMember>,
}

#[derive(Debug)]
struct CompiledRole {
    allow: Vec<CompiledRule>,
    deny: Vec<CompiledRule>,
    grants: Vec<Grant>,
}

#[derive(Debug)]
struct CompiledRule {
    pattern: Pattern,
    label: Arc<str>,
}

#[derive(Debug)]
struct ClaimMember {
    issuer: String,
    claim: String,
    value: String,
    role: usize,
}

/// What one caller may do.
#[derive(Debug)]
pub struct Access<'p> {
    roles: Vec<&'p CompiledRole>,
    is_first_admin: bool,
    profile: Option<&'p Selection>,
}

/// Proof that the policy allowed one item. Only this crate can make one, and backends use the item that
/// it names, so what runs is what was authorized.
#[derive(Debug)]
pub struct Permit<'a> {
    server: &'a str,
    item: Item<'a>,
    rule: &'a Arc<str>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal<'p> {
    NoRole,
    NotAllowed,
    OutsideProfile,
    DeniedBy(&'p Arc<str>),
}

impl Policy {
    pub fn new<'r>(roles: impl IntoIterator<Item = &'r Role>) -> Self {
        let mut policy = Self::default();
        for (index, role) in roles.into_iter().enumerate() {
            for member in &role.members {
                match member.kind() {
                    MemberKind::Claim { issuer, claim, value } => policy.by_claim.push(ClaimMember {
                        issuer: issuer.into(),
                        claim: claim.into(),
                        value: value.into(),
                        role: index,
                    }),
                    _ => policy.by_member.entry(member.to_string()).or_default().push(index),
                }
            }
            policy.roles.push(CompiledRole::new(role));
        }
        policy
    }

    pub fn access(&self, identity: &Identity) -> Access<'_> {
        let names = std::iter::once(&identity.id).chain(&identity.groups);
        let named = names.filter_map(|name| self.by_member.get(name)).flatten().copied();
        let claimed =
            self.by_claim.iter().filter(|member| member.matches(identity)).map(|member| member.role);
        let mut indexes: Vec<usize> = named.chain(claimed).collect();
        // The order of a token's groups must not decide which rule is cited.
        indexes.sort_unstable();
        indexes.dedup();
        Access {
            roles: indexes.into_iter().map(|index| &self.roles[index]).collect(),
            is_first_admin: identity.is_first_admin(),
            profile: None,
        }
    }
}

impl CompiledRole {
    fn new(role: &Role) -> Self {
        let mut compiled = Self { allow: Vec::new(), deny: Vec::new(), grants: role.grants.clone() };
        for (number, rule) in (1..).zip(&role.rules) {
            for (effect, pattern) in rule.patterns() {
                let label = format!("{}#{number} {effect} {pattern}", role.name).into();
                let rule = CompiledRule { pattern: Pattern::new(pattern), label };
                match effect {
                    Effect::Allow => compiled.allow.push(rule),
                    Effect::Deny => compiled.deny.push(rule),
                }
            }
        }
        compiled
    }
}

impl ClaimMember {
    fn matches(&self, identity: &Identity) -> bool {
        if identity.issuer.as_ref() != Some(&self.issuer) {
            return false;
        }
        let claims = &identity.claims;
        let claim =
            if self.claim.starts_with('/') { claims.pointer(&self.claim) } else { claims.get(&self.claim) };
        claim.is_some_and(|claim| Identity::claim_holds(claim, &self.value))
    }
}

impl<'p> Access<'p> {
    /// A profile only narrows.
    pub fn within(self, profile: Option<&'p Selection>) -> Self {
        Self { profile, ..self }
    }

    /// The one decision behind listing and calling.
    pub fn decide(&self, server: &'p str, item: Item<'p>) -> Result<Permit<'p>, Refusal<'p>> {
        if let Some(refusal) = self.denial(server, item) {
            return Err(refusal);
        }
        match self.roles.iter().flat_map(|role| &role.allow).find(|rule| rule.pattern.covers(server, item)) {
            Some(_) if self.profile.is_some_and(|profile| !profile.covers(server, item)) => {
                Err(Refusal::OutsideProfile)
            }
            Some(rule) => Ok(Permit { server, item, rule: &rule.label }),
            None if self.roles.is_empty() => Err(Refusal::NoRole),
            None => Err(Refusal::NotAllowed),
        }
    }

    /// Whether some rule denies the item.
    pub fn denial(&self, server: &str, item: Item<'_>) -> Option<Refusal<'p>> {
        let rule =
            self.roles.iter().flat_map(|role| &role.deny).find(|rule| rule.pattern.covers(server, item))?;
        Some(Refusal::DeniedBy(&rule.label))
    }

    pub fn has(&self, grant: Grant) -> bool {
        self.is_first_admin || self.roles.iter().any(|role| role.grants.contains(&grant))
    }
}

impl Permit<'_> {
    pub fn server(&self) -> &str {
        self.server
    }

    pub fn item(&self) -> Item<'_> {
        self.item
    }

    pub fn rule(&self) -> &Arc<str> {
        self.rule
    }
}

impl Refusal<'_> {
    pub fn rule(&self) -> Option<&Arc<str>> {
        match self {
            Self::DeniedBy(rule) => Some(rule),
            Self::NoRole | Self::NotAllowed | Self::OutsideProfile => None,
        }
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoRole => "the caller has no role",
            Self::NotAllowed => "no rule of the caller's roles allows it",
            Self::OutsideProfile => "it is not in the profile",
            Self::DeniedBy(_) => "a rule denies it",
        }
    }
}

#[cfg(test)]
mod tests;
