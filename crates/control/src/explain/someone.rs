use std::collections::BTreeMap;

use catalog::{Gate, Scope, Snapshot};
use model::{Identity, Member, MemberKind};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// A user or a service; or a group or a claim, for someone who has only that; or the email or name of a user seen lately.
    pub principal: String,
    /// Left out for a skill.
    #[serde(default)]
    pub server: String,
    /// As rules name it.
    pub tool: String,
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    /// This and the following replace what the user's latest token said. A group may be written without its issuer.
    pub groups: Option<Vec<String>>,
    #[schema(value_type = Option<Object>)]
    pub claims: Option<Map<String, Value>>,
    pub client: Option<String>,
    pub scopes: Option<Vec<String>>,
    /// What `history.labels` holds. Without it, a condition on the history is left open.
    pub labels: Option<Vec<String>>,
}

/// Where the groups and claims in an answer come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    LatestToken,
    /// The question, or the nature of a service, which has none.
    Given,
    /// Nothing but the name is known.
    NameAlone,
}

/// A caller who is asked about, and not calling.
pub(crate) struct AssumedCaller {
    pub identity: Identity,
    pub basis: Basis,
    /// Its history, if that is known.
    pub labels: Option<Vec<String>>,
}

/// Those with this email or name, in any case. A name that could pass for an email or an id does not count.
pub(crate) fn users_called<'a>(users: &'a [Identity], text: &str) -> Vec<&'a Identity> {
    let wanted = text.trim().to_lowercase();
    let is_called = |user: &&Identity| user.readable_names().any(|own| own.to_lowercase() == wanted);
    users.iter().filter(is_called).collect()
}

impl AssumedCaller {
    pub fn seen(identity: Identity) -> Self {
        Self { identity, basis: Basis::LatestToken, labels: None }
    }

    pub fn named(member: &Member) -> Self {
        let mut identity = Identity {
            id: member.to_string(),
            issuer: member.kind().issuer().map(Into::into),
            ..Identity::default()
        };
        match member.kind() {
            MemberKind::Service => return Self { identity, basis: Basis::Given, labels: None },
            MemberKind::Group { .. } => identity.groups.push(member.to_string()),
            MemberKind::Claim { claim, value, .. } => {
                let unescape = |step: &str| step.replace("~1", "/").replace("~0", "~");
                let steps = claim.strip_prefix('/').map_or_else(
                    || vec![claim.to_owned()],
                    |pointer| pointer.split('/').take(32).map(unescape).collect(),
                );
                identity.claims = steps.into_iter().rfold(json!(value), |inner, step| json!({step: inner}));
            }
            MemberKind::User { .. } => {}
        }
        Self { identity, basis: Basis::NameAlone, labels: None }
    }

    /// By name, each once.
    pub fn all<'m>(seen: Vec<Identity>, members: impl Iterator<Item = &'m Member>) -> Vec<Self> {
        let all = members.map(Self::named).chain(seen.into_iter().map(Self::seen));
        all.map(|someone| (someone.identity.id.clone(), someone))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    pub fn supposing(mut self, Question { groups, claims, client, scopes, labels, .. }: &Question) -> Self {
        self.labels = labels.clone();
        let identity = &mut self.identity;
        if let Some(groups) = groups {
            let issuer = identity.issuer.as_deref().unwrap_or_default();
            let in_full = |group: &String| {
                if group.starts_with("group:") { group.clone() } else { format!("group:{issuer}/{group}") }
            };
            identity.groups = groups.iter().map(in_full).collect();
        }
        identity.claims = claims.clone().map_or(identity.claims.take(), Value::Object);
        identity.client = client.clone().or(identity.client.take());
        identity.scopes = scopes.as_ref().unwrap_or(&identity.scopes).clone();
        if self.basis == Basis::NameAlone && (groups.is_some() || claims.is_some() || client.is_some()) {
            self.basis = Basis::Given;
        }
        self
    }

    pub fn gate<'a>(&'a self, snapshot: &'a Snapshot) -> Gate<'a> {
        let mut gate = snapshot.configuration.gate(&self.identity, &Scope::All);
        if let Some(labels) = &self.labels {
            gate.access
                .set_history(policy::History { labels: labels.clone(), before_script: labels.clone() });
        }
        if self.basis == Basis::NameAlone { gate.with_unknown_token() } else { gate }
    }
}
