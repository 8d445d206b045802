use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::keywords;
use crate::{Limit, MemberKind, Membership, Mistake, Name, ServerName, ToolPattern};

const MAX_MESSAGE_BYTES: usize = 500;
/// Publishers write `access`, and it is compiled into the policy that every caller passes.
const MAX_SHARED: usize = 1000;
const MAX_SHARED_CLAIMS: usize = 10;

/// A role gives its members access to tools, or powers over the gateway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Role {
    /// Rules, owners and records refer to the role by this name.
    pub name: Name,
    /// This text says what the role is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// These users, groups, claims and services have the role.
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub members: Vec<Membership>,
    /// These rules allow, deny or hold the members' calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub rules: Vec<Rule>,
    /// The members have these powers, none of which grants a tool. `admin` reads and changes everything but the audit trail.
    /// `publish` looks after the servers and skills that the role owns. `audit` reads the audit trail.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub grants: Vec<Grant>,
    /// These rates and quotas apply to the members' calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub limits: Vec<Limit>,
}

/// A rule has exactly one of `allow`, `deny` and `require_approval`. Across all of a caller's roles, `deny` wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The members may use the tools and skills that match these patterns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<ToolPattern>>,
    /// The members may not use the tools and skills that match these patterns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deny: Option<Vec<ToolPattern>>,
    /// A call to one of these tools waits for a person's approval. This grants nothing, so another rule must allow the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_approval: Option<Vec<ToolPattern>>,
    /// The members of this role approve the calls that `require_approval` holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Name>,
    /// The rule applies only if this CEL condition holds. The condition can read `args`, `caller`, `tool` and `history`.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub when: Option<String>,
    /// An `allow` rule counts only if the caller's token has all of these OAuth scopes.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::one_or_more")]
    pub scopes: Vec<String>,
    /// The caller is told this text, of up to 500 bytes, when the rule refuses its arguments or holds its call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// In the mode `shadow`, a `deny` or `require_approval` rule changes nothing, and records what it would have done. The default
    /// is `enforce`.
    #[serde(default, skip_serializing_if = "Mode::is_enforced")]
    pub mode: Mode,
}

/// A server's own definition can give access to the server. A role's `deny` still wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Share {
    /// These users, groups, claims and services get access.
    #[serde(deserialize_with = "crate::or_empty")]
    pub members: Vec<Membership>,
    /// The members may use the tools that match these patterns, which are written without the server, as in `get_*`.
    #[serde(deserialize_with = "crate::or_empty")]
    pub allow: Vec<String>,
}

keywords!(Effect { Allow = "allow", Deny = "deny", RequireApproval = "require_approval" });

keywords!(
    /// A power over the gateway itself. None of them grants a tool.
    Grant {
        /// Read and change everything but the audit trail.
        Admin = "admin",
        /// Register and look after the servers and skills that this role owns.
        Publish = "publish",
        /// Read the audit trail.
        Audit = "audit",
    }
);

keywords!(
    #[derive(Default)]
    Mode {
        #[default]
        Enforce = "enforce",
        Shadow = "shadow",
    }
);

impl Mode {
    pub fn is_enforced(&self) -> bool {
        *self == Self::Enforce
    }
}

pub(super) fn check_message(message: Option<&str>) -> Result<(), Mistake> {
    match message.is_some_and(|message| message.len() > MAX_MESSAGE_BYTES) {
        true => Err(Mistake::at("/message", format!("a message is at most {MAX_MESSAGE_BYTES} bytes"))),
        false => Ok(()),
    }
}

impl Role {
    pub fn enforced_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.mode.is_enforced())
    }

    /// All but its conditions, which `policy` compiles.
    pub fn check(&self) -> Result<(), Mistake> {
        for (index, rule) in self.rules.iter().enumerate() {
            rule.check().map_err(|mistake| mistake.within(format_args!("/rules/{index}")))?;
        }
        Limit::check_all(&self.limits, None)
    }
}

impl Share {
    pub(crate) fn check_all(shares: &[Self], server: &ServerName) -> Result<(), Mistake> {
        let patterns = shares.iter().map(|share| share.allow.len().max(1)).sum();
        Self::check_size(shares.iter().flat_map(|share| &share.members), patterns)?;
        shares.iter().enumerate().try_for_each(|(index, share)| {
            let patterns = ToolPattern::all_of(Some(server), &share.allow);
            patterns.map(drop).map_err(|mistake| mistake.within(format_args!("/{index}/allow")))
        })
    }

    pub(crate) fn check_size<'a>(
        members: impl IntoIterator<Item = &'a Membership> + Clone,
        patterns: usize,
    ) -> Result<(), Mistake> {
        let claims = members.clone().into_iter().filter_map(|membership| match membership.member().kind() {
            MemberKind::Claim { claim, .. } => Some(claim),
            _ => None,
        });
        if members.into_iter().count().max(patterns) > MAX_SHARED
            || claims.collect::<HashSet<_>>().len() > MAX_SHARED_CLAIMS
        {
            let limits = format!(
                "it may have {MAX_SHARED} members, as many patterns, and {MAX_SHARED_CLAIMS} different claims; use groups"
            );
            return Err(Mistake::at("", limits));
        }
        Ok(())
    }
}

impl Rule {
    /// A rule that has passed its checks has one.
    pub fn effects(&self) -> impl Iterator<Item = (Effect, &[ToolPattern])> {
        [
            (Effect::Allow, &self.allow),
            (Effect::Deny, &self.deny),
            (Effect::RequireApproval, &self.require_approval),
        ]
        .into_iter()
        .filter_map(|(effect, patterns)| Some((effect, patterns.as_deref()?)))
    }

    fn check(&self) -> Result<(), Mistake> {
        let is_scope = |scope: &String| {
            !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
        };
        let (pointer, problem) = match (&self.require_approval, &self.by) {
            _ if self.effects().count() != 1 => (
                "",
                "a rule has exactly one of `allow`, `deny` and `require_approval`; start another rule with `-`",
            ),
            _ if let Some((effect, [])) = self.effects().next() => {
                let problem = "the list of tools is empty, so the rule would do nothing; name some, such as `git/*`, or remove the rule";
                return Err(Mistake::at(format!("/{effect}"), problem));
            }
            (Some(_), None) => ("/require_approval", "name the role that approves, with `by`"),
            (Some(patterns), _) if patterns.iter().any(ToolPattern::is_of_skills) => {
                ("/require_approval", "only calls wait for approval; to review a skill, give it `pin: true`")
            }
            (None, Some(_)) => ("/by", "`by` goes with `require_approval`"),
            _ if self.allow.is_none() && !self.scopes.is_empty() => ("/scopes", "`scopes` go with `allow`"),
            _ if !self.scopes.iter().all(is_scope) => {
                ("/scopes", "a scope is one word of ASCII, with no quote; for several, use a list")
            }
            _ if self.allow.is_some() && self.mode == Mode::Shadow => (
                "/mode",
                "`mode: shadow` goes with `deny` and `require_approval`; to try an `allow`, use a dry run",
            ),
            _ => return check_message(self.message.as_deref()),
        };
        Err(Mistake::at(pointer, problem))
    }
}
