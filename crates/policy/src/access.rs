//! What one caller may do.

use model::{Effect, Grant, Identity, Item, ItemKind, Name};
use percent_encoding::percent_decode_str;
use protocol::Arguments;
use serde_json::{Map, Value};

use crate::condition::{Facts, Verdict};
use crate::members::RoleSet;
use crate::{History, Limit, Policy, Rule, Selection, Target};

#[derive(Clone)]
pub struct Access<'p> {
    policy: &'p Policy,
    caller: &'p Identity,
    roles: RoleSet,
    profile: Option<&'p Selection>,
    /// False where `caller` stands for a whole group, of whose tokens nothing more is known.
    is_caller_known: bool,
    /// Without it, a condition on the history is left open.
    history: Option<Box<History>>,
    /// A rule in shadow mode that counts as enforced.
    on_trial: Option<&'p Rule>,
}

/// A target that is visible to the caller, with the rules that decide on it.
pub struct Reachable<'p> {
    target: Target<'p>,
    rules: Vec<&'p Rule>,
    /// What was decided without arguments. Absent if the token lacks a scope.
    allowance: Option<Allowance<'p>>,
}

/// Proof that the policy allowed one item with these arguments. Only this crate can make one, and a backend takes
/// both from it, so what runs is what was authorized.
pub struct Permit<'a> {
    allowance: Allowance<'a>,
    arguments: Arguments<'a>,
}

/// A decision to allow a target, with its terms.
pub struct Allowance<'a> {
    target: Target<'a>,
    rule: &'a Rule,
    approvals: Vec<&'a Rule>,
    /// Why the condition of the first of `approvals` could not be evaluated, if that is why it applies.
    unchecked: Option<String>,
    is_certain: bool,
}

pub enum Refusal<'p> {
    NoRole,
    NotAllowed,
    OutsideProfile,
    /// With the error, if the rule applies only because its condition could not be evaluated.
    DeniedBy(&'p Rule, Option<String>),
    /// This `allow` would have applied but for its condition.
    Unmet(&'p Rule, Option<String>),
    /// This `allow` applies to a token with more scopes.
    NeedsScopes(&'p Rule),
    /// An argument's key differs only by case from one that this rule reads.
    Lookalike(&'p Rule, String),
}

impl<'p> Access<'p> {
    pub(crate) fn new(policy: &'p Policy, caller: &'p Identity, roles: RoleSet) -> Self {
        Self { policy, caller, roles, profile: None, is_caller_known: true, history: None, on_trial: None }
    }

    /// A profile only narrows.
    pub fn within(self, profile: Option<&'p Selection>) -> Self {
        Self { profile, ..self }
    }

    /// For explaining: a condition that turns on the caller is left open, as one on absent arguments is.
    pub fn with_unknown_token(self) -> Self {
        Self { is_caller_known: false, ..self }
    }

    /// It bears on calls alone, and never on what is visible.
    pub fn set_history(&mut self, history: History) {
        self.history = Some(history.into());
    }

    /// As if this one of [`Self::shadow_rules_on`] were enforced.
    pub fn enforcing(&self, rule: &'p Rule) -> Self {
        Self { on_trial: Some(rule), ..self.clone() }
    }

    /// Those of the caller's roles that name the target and are in shadow mode.
    pub fn shadow_rules_on(&self, target: Target<'_>) -> Vec<&'p Rule> {
        if self.policy.shadow_rules.is_empty() {
            return Vec::new();
        }
        let decoded = decoded_uri(target.item);
        let aliases = if decoded.is_some() { decoded.as_slice() } else { target.aliases };
        self.policy.shadow_rules.find_with_aliases(
            target.server,
            target.item,
            aliases,
            Some(&self.roles),
            |_| true,
        )
    }

    pub fn caller(&self) -> &'p Identity {
        self.caller
    }

    pub fn has_a_role(&self) -> bool {
        !self.roles.is_empty()
    }

    /// The caller's roles, if all who have just these see the same.
    pub fn deciding_roles(&self) -> Option<&RoleSet> {
        Some(&self.roles).filter(|roles| !self.policy.personal_roles.iter().any(|role| roles.has(*role)))
    }

    /// Whether the target is visible: some `allow` could apply, and no `deny` applies whatever the arguments.
    /// A missing scope hides nothing, since a client learns of it by calling.
    pub fn reach(&self, target: Target<'p>) -> Result<Reachable<'p>, Refusal<'p>> {
        let rules = self.rules_for(target)?;
        match self.weigh(target, &rules, None, None) {
            Ok(allowance) => Ok(Reachable { target, rules, allowance: Some(allowance) }),
            Err(Refusal::NeedsScopes(_)) => Ok(Reachable { target, rules, allowance: None }),
            Err(refusal) => Err(refusal),
        }
    }

    /// Only conditions read arguments, so without any the decision of [`Self::reach`] stands. `is_use` is false for a
    /// completion or a task's request, whose arguments are not those that rules are about.
    pub fn permit(
        &self,
        reachable: Reachable<'p>,
        arguments: Arguments<'p>,
        is_use: bool,
    ) -> Result<Permit<'p>, Refusal<'p>> {
        let Reachable { target, rules, allowance } = reachable;
        let allowance = match allowance.filter(|_| rules.iter().all(|rule| rule.condition.is_none())) {
            Some(allowance) => allowance,
            None if is_use => self.weigh(target, &rules, Some(arguments.value()), self.history.as_deref())?,
            None => self.weigh(target, &rules, None, None)?,
        };
        Ok(Permit { allowance, arguments })
    }

    /// Without `arguments` it says what some arguments would get.
    pub fn decide(
        &self,
        target: Target<'p>,
        arguments: Option<&Value>,
    ) -> Result<Allowance<'p>, Refusal<'p>> {
        self.weigh(target, &self.rules_for(target)?, arguments, self.history.as_deref())
    }

    /// The one decision behind listing and calling.
    fn weigh(
        &self,
        target: Target<'p>,
        rules: &[&'p Rule],
        arguments: Option<&Value>,
        history: Option<&History>,
    ) -> Result<Allowance<'p>, Refusal<'p>> {
        let none = Value::Object(Map::new());
        let arguments = if matches!(target.item.kind, ItemKind::Resource | ItemKind::Skill) {
            Some(&none)
        } else {
            arguments
        };
        let client = self.caller.client.as_deref().unwrap_or_default();
        let facts =
            Facts { caller: self.is_caller_known.then_some(self.caller), client, target, arguments, history };
        let mut is_certain = true;
        for rule in with_effect(rules, Effect::Deny) {
            is_certain &= !refuse_if_denied(rule, &facts)?;
        }
        let (rule, is_open) = self.best_allow(rules, &facts)?;
        if self.profile.is_some_and(|profile| !profile.covers(target.server, target.item)) {
            return Err(Refusal::OutsideProfile);
        }
        for (rule, arguments) in rules.iter().filter_map(|rule| Some((rule, arguments?))) {
            if let Some(problem) =
                rule.condition.as_ref().and_then(|condition| condition.lookalike(arguments))
            {
                return Err(Refusal::Lookalike(rule, problem));
            }
        }
        if self.lacks_scopes(rule) {
            return Err(Refusal::NeedsScopes(rule));
        }
        let (mut approvals, mut unchecked) = (Vec::new(), None);
        // Reading a skill does nothing that a person could approve.
        for rule in
            with_effect(rules, Effect::RequireApproval).filter(|_| target.item.kind != ItemKind::Skill)
        {
            match rule.test(&facts) {
                Verdict::False => {}
                Verdict::True => approvals.push(rule),
                Verdict::Failed(why) => {
                    unchecked = unchecked.or(Some(why).filter(|_| approvals.is_empty()));
                    approvals.push(rule);
                }
                Verdict::Open => is_certain = false,
            }
        }
        Ok(Allowance { target, rule, approvals, unchecked, is_certain: is_certain && !is_open })
    }

    /// Those of the caller's roles that decide on the target.
    fn rules_for(&self, target: Target<'_>) -> Result<Vec<&'p Rule>, Refusal<'p>> {
        let decoded = other_reading(target.item)?;
        let aliases = if decoded.is_some() { decoded.as_slice() } else { target.aliases };
        let mut rules = self.rules_on(target.server, target.item, aliases);
        rules.extend(self.on_trial);
        Ok(rules)
    }

    /// Those of the caller's roles that name the item, in order.
    pub fn rules_on(&self, server: &str, item: Item<'_>, aliases: &[String]) -> Vec<&'p Rule> {
        self.policy.rules.find_with_aliases(server, item, aliases, Some(&self.roles), Rule::restricts)
    }

    pub fn limits_on(&self, target: Target<'_>) -> Vec<&'p Limit> {
        let Target { server, item, aliases, .. } = target;
        self.policy.limits.find_with_aliases(server, item, aliases, Some(&self.roles), |_| true)
    }

    pub fn roles(&self) -> impl Iterator<Item = &'p Name> {
        self.roles.iter().filter_map(|role| self.policy.roles[role].as_ref())
    }

    /// The caller's roles that have the grant.
    pub fn roles_with(&self, grant: Grant) -> impl Iterator<Item = &'p Name> {
        let held =
            self.policy.grants.iter().filter(move |(given, role)| *given == grant && self.roles.has(*role));
        held.filter_map(|(_, role)| self.policy.roles[*role].as_ref())
    }

    pub fn has(&self, grant: Grant) -> bool {
        self.caller.is_first_admin() || self.roles_with(grant).next().is_some()
    }

    /// The best `allow`, and whether its condition is open: one that holds, and for which the token has the scopes.
    fn best_allow(&self, rules: &[&'p Rule], facts: &Facts<'_>) -> Result<(&'p Rule, bool), Refusal<'p>> {
        let (mut second_best, mut unmet): (Option<(&Rule, bool)>, _) = (None, Vec::new());
        for rule in with_effect(rules, Effect::Allow) {
            match rule.test(facts) {
                Verdict::True if !self.lacks_scopes(rule) => return Ok((rule, false)),
                verdict @ (Verdict::True | Verdict::Open) => {
                    let is_better = second_best
                        .is_none_or(|(other, _)| self.lacks_scopes(other) && !self.lacks_scopes(rule));
                    second_best =
                        if is_better { Some((rule, verdict == Verdict::Open)) } else { second_best };
                }
                Verdict::False => unmet.push((rule, None)),
                Verdict::Failed(why) => unmet.push((rule, Some(why))),
            }
        }
        // The one to cite is one that other arguments could meet.
        let is_hopeless = |rule: &Rule| rule.test(&Facts { arguments: None, ..*facts }) != Verdict::Open;
        let nearest = || unmet.into_iter().min_by_key(|(rule, _)| is_hopeless(rule));
        let none = if self.roles.is_empty() { Refusal::NoRole } else { Refusal::NotAllowed };
        second_best.ok_or_else(|| nearest().map_or(none, |(rule, why)| Refusal::Unmet(rule, why)))
    }

    fn lacks_scopes(&self, rule: &Rule) -> bool {
        !rule.scopes.iter().all(|scope| self.caller.scopes.contains(scope))
    }
}

/// A server may decode a URI and resolve `..` in it, so a resource must be allowed however it is read.
fn other_reading(item: Item<'_>) -> Result<Option<String>, Refusal<'static>> {
    let Some(decoded) = decoded_uri(item) else { return Ok(None) };
    if decoded.split(['/', '?', '#']).any(|segment| segment == "." || segment == "..")
        || decoded.contains(char::is_control)
    {
        return Err(Refusal::NotAllowed);
    }
    Ok(Some(decoded).filter(|decoded| decoded != item.name))
}

pub(crate) fn decoded_uri(item: Item<'_>) -> Option<String> {
    (item.kind == ItemKind::Resource)
        .then(|| percent_decode_str(item.name).decode_utf8_lossy().replace('\\', "/"))
}

fn with_effect<'a, 'p>(rules: &'a [&'p Rule], effect: Effect) -> impl Iterator<Item = &'p Rule> + 'a {
    rules.iter().copied().filter(move |rule| rule.effect == effect)
}

/// Otherwise, whether it might yet apply.
fn refuse_if_denied<'p>(rule: &'p Rule, facts: &Facts<'_>) -> Result<bool, Refusal<'p>> {
    match rule.test(facts) {
        Verdict::True => Err(Refusal::DeniedBy(rule, None)),
        Verdict::Failed(why) => Err(Refusal::DeniedBy(rule, Some(why))),
        verdict => Ok(verdict == Verdict::Open),
    }
}

impl<'p> Reachable<'p> {
    pub fn target(&self) -> Target<'p> {
        self.target
    }

    pub fn rules(&self) -> &[&'p Rule] {
        &self.rules
    }
}

impl<'a> Permit<'a> {
    /// Once nothing will look into them any more. Their text stays.
    pub fn forget_parsed_arguments(&mut self) {
        self.arguments.forget_value();
    }

    pub fn arguments(&self) -> &Arguments<'a> {
        &self.arguments
    }

    /// For arguments that can be read in another way too: the call needs the approvals of both readings.
    pub fn and(self, other: Allowance<'a>) -> Self {
        Self { allowance: other.and(self.allowance), ..self }
    }

    /// The call also needs the approval that this rule asks for.
    pub fn add_approval(&mut self, rule: &'a Rule) {
        self.allowance.approvals.push(rule);
    }

    pub fn into_allowance(self) -> Allowance<'a> {
        self.allowance
    }
}

impl<'a> std::ops::Deref for Permit<'a> {
    type Target = Allowance<'a>;

    fn deref(&self) -> &Allowance<'a> {
        &self.allowance
    }
}

impl<'a> Allowance<'a> {
    pub fn server(&self) -> &str {
        self.target.server
    }

    pub fn item(&self) -> Item<'_> {
        self.target.item
    }

    pub fn target(&self) -> Target<'a> {
        self.target
    }

    pub fn rule(&self) -> &'a Rule {
        self.rule
    }

    /// Each of these must be met before the call runs.
    pub fn approvals(&self) -> &[&'a Rule] {
        &self.approvals
    }

    pub fn unchecked(&self) -> Option<&str> {
        self.unchecked.as_deref()
    }

    fn and(mut self, other: Self) -> Self {
        if self.approvals.is_empty() {
            self.unchecked = other.unchecked;
        }
        for rule in other.approvals {
            if !self.approvals.iter().any(|known| std::ptr::eq(*known, rule)) {
                self.approvals.push(rule);
            }
        }
        Self { is_certain: self.is_certain && other.is_certain, ..self }
    }

    /// False if the decision turns on something that was not given.
    pub fn is_certain(&self) -> bool {
        self.is_certain
    }
}

impl<'p> Refusal<'p> {
    pub fn rule(&self) -> Option<&'p Rule> {
        match self {
            Self::DeniedBy(rule, _)
            | Self::Unmet(rule, _)
            | Self::NeedsScopes(rule)
            | Self::Lookalike(rule, _) => Some(rule),
            Self::NoRole | Self::NotAllowed | Self::OutsideProfile => None,
        }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::NoRole => "the caller has no role".into(),
            Self::NotAllowed => "no rule of the caller's roles allows it".into(),
            Self::OutsideProfile => "it is not in the profile".into(),
            Self::DeniedBy(_, None) => "a rule denies it".into(),
            Self::DeniedBy(_, Some(why)) => format!("a rule denies it, since its condition fails: {why}"),
            Self::Unmet(_, None) => "the condition of the rule that would allow it is false".into(),
            Self::Unmet(_, Some(why)) => {
                format!("the condition of the rule that would allow it fails: {why}")
            }
            Self::NeedsScopes(rule) => format!("the token needs the scope `{}`", rule.scopes.join(" ")),
            Self::Lookalike(_, problem) => problem.clone(),
        }
    }
}
