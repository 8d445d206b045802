//! On what terms the rules let one caller use one thing.

use std::collections::BTreeSet;

use catalog::Snapshot;
use model::{Effect, Name, Rate};
use policy::{Access, Hints, Target};

use super::AccessChange;
use super::subjects::{Offered, Subject};
use crate::explain::{AssumedCaller, Basis};

/// A caller on one side of the change.
pub(super) struct Standpoint<'a> {
    pub access: Access<'a>,
    /// With any token, so that a condition which the latest one happens to meet still counts.
    with_any_token: Access<'a>,
    /// Whether it may have groups, and so roles, of which nothing is known.
    may_have_other_roles: bool,
}

#[derive(Default, PartialEq)]
struct Terms<'a> {
    is_within_reach: bool,
    conditions: BTreeSet<(Effect, Option<&'a str>, &'a [String])>,
    approvals: BTreeSet<(Option<&'a Name>, Option<&'a str>)>,
    limits: BTreeSet<(Option<&'a Rate>, Option<u32>, [&'a str; 4])>,
}

impl<'a> Standpoint<'a> {
    pub fn new(someone: &'a AssumedCaller, side: &'a Snapshot) -> Self {
        Self {
            access: someone.gate(side).access,
            with_any_token: someone.gate(side).with_unknown_token().access,
            may_have_other_roles: someone.basis == Basis::NameAlone,
        }
    }

    fn terms(&self, target: Target<'a>, is_pattern: bool) -> Terms<'a> {
        // A pattern may stand for read-only tools too.
        let is_within_reach = self.access.reach(target).is_ok()
            || (is_pattern && self.access.reach(Target { hints: Hints::READING, ..target }).is_ok());
        let mut terms = Terms { is_within_reach, ..Terms::default() };
        if !is_within_reach && !self.may_have_other_roles {
            return terms;
        }
        let limits = self.access.limits_on(target).into_iter();
        terms.limits = limits
            .filter(|limit| is_within_reach || !limit.label.starts_with("server:"))
            .map(|limit| {
                (
                    limit.rate.as_ref().map(|(rate, _)| rate),
                    limit.daily,
                    limit.counter(self.access.caller(), target),
                )
            })
            .collect();
        let decided = self.with_any_token.decide(target, None).ok();
        if let Some(sure) =
            decided.filter(|allowed| allowed.is_certain() && allowed.rule().scopes.is_empty() && !is_pattern)
        {
            terms.approvals =
                sure.approvals().iter().copied().map(|rule| (rule.by.as_ref(), rule.when())).collect();
            return terms;
        }
        let rules = self.access.rules_on(target.server, target.item, target.aliases);
        let allows_matter = is_within_reach
            && !rules
                .iter()
                .any(|rule| rule.effect == Effect::Allow && rule.when().is_none() && rule.scopes.is_empty());
        for rule in rules {
            match rule.effect {
                Effect::RequireApproval => _ = terms.approvals.insert((rule.by.as_ref(), rule.when())),
                Effect::Allow if !allows_matter => {}
                effect => _ = terms.conditions.insert((effect, rule.when(), rule.scopes.as_slice())),
            }
        }
        terms
    }
}

impl AccessChange {
    /// Puts the subject in each list that it belongs in, and says whether there is one.
    pub(super) fn compare<'a>(
        &mut self,
        subject: &Subject,
        sides: [(&Standpoint<'a>, Option<Offered<'a>>); 2],
    ) -> bool {
        let [was_served, is_served] = sides.map(|(_, offered)| offered.map(|offered| offered.is_served));
        let is_on_both_sides = was_served.is_some() && is_served.is_some();
        // What waits for an admin both before and after is compared as it will be once it is accepted.
        let serving_changes = is_on_both_sides && was_served != is_served;
        let [before, after] = sides.map(|(standpoint, offered)| {
            let offered = offered.filter(|offered| offered.is_served || !serving_changes);
            offered.map(|offered| standpoint.terms(offered.target, subject.is_pattern)).unwrap_or_default()
        });
        let mut lists = Vec::new();
        match (before.is_within_reach, after.is_within_reach) {
            _ if before == after => {}
            (false, true) => {
                lists.push(&mut self.gained);
                lists.extend((!after.approvals.is_empty()).then_some(&mut self.held));
            }
            (true, false) => lists.push(&mut self.lost),
            (true, true) => {
                let has_other_approvals = before.approvals != after.approvals;
                lists.extend(
                    (has_other_approvals || before.conditions != after.conditions)
                        .then_some(&mut self.changed),
                );
                let approvals = if after.approvals.is_empty() { &mut self.released } else { &mut self.held };
                lists.extend(has_other_approvals.then_some(approvals));
                lists.extend((before.limits != after.limits).then_some(&mut self.limited));
            }
            (false, false) if is_on_both_sides && !serving_changes => {
                let is_freer = after.conditions.is_subset(&before.conditions)
                    && after.approvals.is_subset(&before.approvals)
                    && after.limits.is_subset(&before.limits);
                lists.push(if is_freer { &mut self.freed } else { &mut self.restricted });
            }
            (false, false) => {}
        }
        lists.iter_mut().for_each(|list| list.push(subject.label()));
        !lists.is_empty()
    }
}
