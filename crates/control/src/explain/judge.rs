//! What a call would get, and why, by the same steps as the call itself.

use std::sync::Arc;

use catalog::{ReviewStatus, Snapshot};
use guards::{Notes, Part, Verdict};
use model::{
    CallError, Direction, Effect, ErrorKind, Finding, GuardAction, Item, ItemKind, Mode, Name, Remedy,
};
use pipeline::{Stop, allow_skill};
use policy::{Allowance, Guard, Rule};
use protocol::Arguments;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::someone::{AssumedCaller, Basis};

/// Limits, and approvals already given, are left out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allowed,
    /// It turns on arguments, a token or a history that the question did not give, or on a guard's outside checker.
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
    /// Each of the principal's enforced rules that names the tool.
    pub rules: Vec<CitedRule>,
    /// Each guard that inspects the tool.
    #[serde(default)]
    pub guards: Vec<CitedGuard>,
    /// What their detectors and patterns find in the arguments. No outside checker is asked.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The rules and guards in shadow mode that would act, as a record cites them.
    #[serde(default)]
    pub shadow: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CitedGuard {
    pub name: Name,
    pub inspect: Vec<Direction>,
    /// Its detectors, patterns and checkers.
    pub looks_for: Vec<String>,
    pub action: GuardAction,
    pub mode: Mode,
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
    pub rule: Option<String>,
    reason: String,
    /// What the guards find, and what would act but for shadow mode.
    pub notes: Notes,
}

pub(crate) fn judge<'a>(
    snapshot: &'a Snapshot,
    someone: &'a AssumedCaller,
    server: &'a str,
    item: Item<'a>,
    arguments: Option<&'a str>,
) -> Judgement<'a> {
    let guards = guards_on(snapshot, server, item);
    let (mut notes, placeholders) = (Notes::default(), Default::default());
    let scanning =
        |json| guards::scan(guards.iter().copied(), Part::Arguments, json, &mut notes, &placeholders);
    let Verdict { masked, holds, block, .. } = arguments.map(scanning).unwrap_or_default();
    let (given, arguments) = (arguments, masked.as_deref().or(arguments));
    let gate = &someone.gate(snapshot);
    let unknown = |reason: &str| CallError::new(ErrorKind::UnknownTool, String::new(), reason);
    let (mut shadowing, mut lacks_history) = (Vec::new(), false);
    let mut decide = || -> Result<Allowance<'_>, Stop<'_>> {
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
        let target = reachable.target();
        lacks_history = someone.labels.is_none() && reachable.rules().iter().any(|rule| rule.reads_history());
        if arguments.is_none() {
            let would_act = |rule: &&Rule| {
                let allowance = gate.access.enforcing(rule).decide(target, None);
                allowance.map_or(true, |allowance| {
                    allowance.approvals().iter().any(|other| std::ptr::eq(*other, *rule))
                })
            };
            let allowance = gate
                .access
                .decide(target, None)
                .map_err(|refusal| Stop::by_policy(&refusal, gate.access.caller()))?;
            shadowing.extend(
                gate.access
                    .shadow_rules_on(target)
                    .into_iter()
                    .filter(would_act)
                    .map(|rule| rule.label.to_string()),
            );
            return Ok(allowance);
        }
        let parsed = Arguments::parse(arguments).map_err(CallError::invalid_arguments)?;
        if let Some(objection) = &block {
            let error = CallError::new(ErrorKind::Denied, String::new(), &objection.said);
            return Err(Stop { rule: Some(&objection.guard.rule.label), error });
        }
        let tool = catalog.items.tool(item.name).filter(|_| item.kind == ItemKind::Tool);
        let callee = tool.map(|tool| pipeline::Callee::new(catalog, tool));
        let mut permit = pipeline::permit(&gate.access, reachable, callee, parsed, true, |_| {})?;
        holds.iter().for_each(|objection| permit.add_approval(&objection.guard.rule));
        let rules = pipeline::shadowing(&gate.access, target, callee, arguments, true);
        shadowing.extend(rules.into_iter().map(|rule| rule.label.to_string()));
        Ok(permit.into_allowance())
    };
    let checker = guards.iter().filter(|_| given.is_some()).find(|guard| {
        guard.definition.asks_outside()
            && guard.inspects(Direction::Arguments)
            && guard.action() != GuardAction::Record
    });
    let (decision, rule, reason) = match decide() {
        Ok(permit) if !permit.is_certain() => {
            let hint = if lacks_history {
                "; a rule asks what the caller has read, so give the labels to assume"
            } else {
                ""
            };
            (Decision::Conditional, Some(&*permit.rule().label), format!("it depends on a condition{hint}"))
        }
        Ok(permit) if let Some(guard) = checker.filter(|_| permit.approvals().is_empty()) => {
            let reason = format!("it depends on the outside checker of the guard `{}`", guard.name());
            (Decision::Conditional, Some(&*guard.rule.label), reason)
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
    let rule = rule.map(Into::into);
    notes.shadow.extend(shadowing);
    Judgement { server, item, decision, rule, reason, notes }
}

fn guards_on<'a>(snapshot: &'a Snapshot, server: &str, item: Item<'_>) -> Vec<&'a Arc<Guard>> {
    match item.kind {
        ItemKind::Skill => Vec::new(),
        _ => snapshot.configuration.policy.guards_on(server, item, snapshot.aliases(server, item)),
    }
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
            rule: self.rule,
            guards: guards_on(snapshot, self.server, self.item)
                .into_iter()
                .map(|guard| (&guard.definition).into())
                .collect(),
            findings: self.notes.findings,
            shadow: self.notes.shadow,
            reason: self.reason,
            rules: access
                .rules_on(self.server, self.item, snapshot.aliases(self.server, self.item))
                .into_iter()
                .map(Into::into)
                .collect(),
        }
    }
}

impl From<&model::Guard> for CitedGuard {
    fn from(guard: &model::Guard) -> Self {
        Self {
            name: guard.name.clone(),
            inspect: guard.directions().into(),
            looks_for: guard.looks_for().into_iter().map(Into::into).collect(),
            action: guard.action,
            mode: guard.mode,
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
