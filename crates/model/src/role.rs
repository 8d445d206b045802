use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::keywords;
use crate::{Member, Mistake, Name, ToolPattern};

/// Who may call which tools, and who may run the gateway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub members: Vec<Member>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub grants: Vec<Grant>,
}

/// Exactly one of `allow` and `deny`. Across all of a caller's roles, `deny` wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<ToolPattern>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deny: Option<Vec<ToolPattern>>,
}

keywords!(Effect { Allow = "allow", Deny = "deny" });

keywords!(
    /// A power over the gateway itself. None of them grants a tool.
    Grant {
        /// Read and change servers, roles and keys.
        Admin = "admin",
        /// Read the audit trail.
        Audit = "audit",
    }
);

impl Role {
    pub fn check(&self) -> Result<(), Mistake> {
        match self.rules.iter().position(|rule| rule.allow.is_some() == rule.deny.is_some()) {
            Some(index) => Err(Mistake::at(
                format!("/rules/{index}"),
                "a rule has exactly one of `allow` and `deny`; start another rule with `-`",
            )),
            None => Ok(()),
        }
    }
}

impl Rule {
    pub fn patterns(&self) -> impl Iterator<Item = (Effect, &ToolPattern)> {
        let allowed = self.allow.iter().flatten().map(|pattern| (Effect::Allow, pattern));
        allowed.chain(self.deny.iter().flatten().map(|pattern| (Effect::Deny, pattern)))
    }
}
