use catalog::Configuration;
use chrono::{DateTime, Utc};
use model::{ApprovalState, Identity, Name, Reading};
use serde::{Deserialize, Serialize};
use store::ApprovalRow;
use utoipa::ToSchema;

/// A held call.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub id: String,
    pub state: ApprovalState,
    /// Whose call it is, with their name and email if their issuer gave them.
    pub principal: String,
    pub name: Option<String>,
    pub email: Option<String>,
    pub client: Option<String>,
    /// The ids of the API key and of the grant that it was asked for with. Revoking either withdraws it.
    pub key: Option<String>,
    pub grant: Option<String>,
    pub server: String,
    pub tool: String,
    pub definition_hash: Option<String>,
    /// A member of each must approve.
    pub roles: Vec<Name>,
    /// The rules and guards that hold it.
    pub rules: Vec<String>,
    /// What each of those guards found, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// The caller's earlier calls that gave the labels which those rules ask about. It has the latest call of each tool, for up to 20
    /// tools of each label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Reading>,
    /// The tool has run, and it is the result that waits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_result: bool,
    pub decisions: Vec<ApprovalDecision>,
    /// Why it is `withdrawn`, if it is.
    pub withdrawn_because: Option<String>,
    pub link: String,
    pub created_at: DateTime<Utc>,
    /// By then it must be approved, and the call made again.
    pub expires_at: DateTime<Utc>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ApprovalDecision {
    pub by: String,
    /// The approver's name and email, if their issuer gave them. They are looked up, and not stored here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// The ids of the API key and of the grant that it was made with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// Those that it was made for.
    pub roles: Vec<Name>,
    pub approved: bool,
    pub reason: Option<String>,
    pub time: DateTime<Utc>,
}

impl Approval {
    pub fn read(row: &ApprovalRow) -> Result<Self, store::Error> {
        let approval: Self = serde_json::from_str(&row.summary)
            .map_err(|error| store::Error::Unreadable(error.to_string()))?;
        let state = match row.state.parse().map_err(store::Error::unreadable)? {
            state @ (ApprovalState::Used | ApprovalState::Withdrawn) => state,
            _ if row.expires_at <= Utc::now() => ApprovalState::Expired,
            state => state,
        };
        Ok(Self { state, ..approval })
    }

    /// As it is stored beside its encrypted arguments.
    pub fn summary(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn missing_roles(&self) -> impl Iterator<Item = &Name> {
        let is_met = |role: &Name| {
            self.decisions.iter().any(|decision| decision.approved && decision.roles.contains(role))
        };
        self.roles.iter().filter(move |role| !is_met(role))
    }

    /// A lock on an approver, or on the key that they approved with, takes their approval back.
    pub fn has_locked_approver(&self, configuration: &Configuration) -> bool {
        let mut approvers = self.decisions.iter().map(|decision| Identity {
            id: decision.by.clone(),
            client: decision.key.as_ref().map(|key| format!("key:{key}")),
            ..Identity::default()
        });
        approvers.any(|approver| configuration.inputs.locks.on_caller(&approver).is_some())
    }

    /// The caller, for people.
    pub fn caller(&self) -> String {
        label(&self.principal, &self.name, &self.email)
    }
}

impl ApprovalDecision {
    /// Who made it, for people.
    pub fn approver(&self) -> String {
        label(&self.by, &self.name, &self.email)
    }
}

fn label(id: &str, name: &Option<String>, email: &Option<String>) -> String {
    Identity { id: id.into(), name: name.clone(), email: email.clone(), ..Identity::default() }.label()
}
