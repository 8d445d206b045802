//! What a call would get, and why, by the same steps as the call itself.

use catalog::{ReviewStatus, Snapshot};
use model::{CallError, Effect, ErrorKind, Item, ItemKind, Name, Remedy};
use pipeline::{Stop, allow_skill};
use policy::{Allowance, Permit, Rule};
use protocol::Arguments;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::someone::{AssumedCaller, Basis};

/// Limits, and approvals already given, are left out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allowed,
    /// It turns on arguments, or on a token, that the question did not give.
    Conditional,
    ApprovalRequired,
    NeedsScope,
    Denied,
    InvalidArguments,
    /// It is hidden, or does not exist.
    UnknownTool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub principal: String,
    pub name: Option<String>,
    pub basis: Basis,
    pub groups: Vec<String>,
    pub roles: Vec<Name>,
    pub decision: Decision,
    /// As the call's audit record would cite it.
    pub rule: Option<String>,
    pub reason: String,
    /// Each of the principal's rules that names the tool.
    pub rules: Vec<CitedRule>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CitedRule {
    pub rule: String,
    pub effect: Effect,
    pub when: Option<String>,
    pub by: Option<Name>,
    pub scopes: Vec<String>,
}

/// Who can reach one tool.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reach {
    /// Each member that roles name, and each user seen lately, from whom it is not hidden.
    pub items: Vec<Explanation>,
    /// Why nobody can reach it today, whatever the rules say.
    pub obstacle: Option<String>,
    /// Every rule that names it.
    pub rules: Vec<CitedRule>,
}

pub(crate) struct Judgement<'a> {
    server: &'a str,
    item: Item<'a>,
    pub decision: Decision,
    pub rule: Option<&'a str>,
    reason: String,
}

pub(crate) fn judge<'a>(
    snapshot: &'a Snapshot,
    someone: &'a AssumedCaller,
    server: &'a str,
    item: Item<'a>,
    arguments: Option<&'a str>,
) -> Judgement<'a> {
    let gate = &someone.gate(snapshot);
    let unknown = |reason: &str| CallError::new(ErrorKind::UnknownTool, String::new(), reason);
    let decide = || -> Result<Allowance<'a>, Stop<'a>> {
        if item.kind == ItemKind::Skill {
            return allow_skill(&snapshot.configuration, gate, item.name, unknown)
                .map(|(_, allowance)| allowance);
        }
        let catalog = snapshot.catalogs.get(server).ok_or_else(|| unknown("no such server"))?;
        let catalog = catalog.seen_by(&someone.identity.id);
        // A server that is not accepted may not have been asked for its items, and the gate names that cause.
        let is_accepted = catalog.review_status != ReviewStatus::Pending;
        if is_accepted && item.kind != ItemKind::Resource && catalog.items.find(item).is_none() {
            return Err(unknown(&format!("no such {}", item.kind.as_str())).into());
        }
        let reachable = gate.reach(catalog, item).map_err(|barrier| Stop::at(barrier, unknown))?;
        if arguments.is_none() {
            let allowance = gate.access.decide(reachable.target(), None);
            return allowance.map_err(|refusal| Stop::by_policy(&refusal, gate.access.caller()));
        }
        let arguments = Arguments::parse(arguments).map_err(CallError::invalid_arguments)?;
        let tool = catalog.items.tool(item.name).filter(|_| item.kind == ItemKind::Tool);
        pipeline::permit(
            &gate.access,
            reachable,
            tool.map(|tool| pipeline::Callee::new(catalog, tool)),
            arguments,
            true,
            |_| {},
        )
        .map(Permit::into_allowance)
    };
    let (decision, rule, reason) = match decide() {
        Ok(permit) if !permit.is_certain() => {
            (Decision::Conditional, Some(&*permit.rule().label), "it depends on a condition".into())
        }
        Ok(permit) if permit.approvals().is_empty() => {
            (Decision::Allowed, Some(&*permit.rule().label), "a rule allows it".into())
        }
        Ok(permit) => {
            let roles: Vec<_> = permit
                .approvals()
                .iter()
                .filter_map(|rule| Some(format!("`{}`", rule.by.as_ref()?)))
                .collect();
            (
                Decision::ApprovalRequired,
                Some(&*permit.approvals()[0].label),
                format!("it would wait for {}", roles.join(" and ")),
            )
        }
        Err(Stop { rule, error }) => {
            let decision = match error.kind {
                ErrorKind::UnknownTool => Decision::UnknownTool,
                ErrorKind::InvalidArguments => Decision::InvalidArguments,
                _ if matches!(error.remedy.as_deref(), Some(Remedy::StepUp(_))) => Decision::NeedsScope,
                _ => Decision::Denied,
            };
            (decision, rule, error.reason)
        }
    };
    Judgement { server, item, decision, rule, reason }
}

impl Judgement<'_> {
    pub fn explained(self, snapshot: &Snapshot, someone: &AssumedCaller) -> Explanation {
        let (access, identity) = (someone.gate(snapshot).access, &someone.identity);
        Explanation {
            principal: identity.id.clone(),
            name: identity.name.clone().or(identity.email.clone()),
            basis: someone.basis,
            groups: identity.groups.clone(),
            roles: access.roles().cloned().collect(),
            decision: self.decision,
            rule: self.rule.map(Into::into),
            reason: self.reason,
            rules: access
                .rules_on(self.server, self.item, snapshot.aliases(self.server, self.item))
                .into_iter()
                .map(Into::into)
                .collect(),
        }
    }
}

impl From<&Rule> for CitedRule {
    fn from(rule: &Rule) -> Self {
        Self {
            rule: rule.label.to_string(),
            effect: rule.effect,
            when: rule.when().map(Into::into),
            by: rule.by.clone(),
            scopes: rule.scopes.clone(),
        }
    }
}
