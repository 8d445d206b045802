//! Who could approve calls. That takes a seat in one role while a rule, usually of another role, names it in `by`.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::Entitlement;

type Time = DateTime<Utc>;

/// A part of the day during which a seat or a rule stood.
pub(super) struct Span {
    pub from: Time,
    pub until: Option<Time>,
    /// When and by whom it was added, if that is on record.
    pub origin: Option<(Time, String)>,
}

/// The spans of each seat and rule are in order of time.
#[derive(Default)]
pub(super) struct Approvers {
    /// By role, and then by member.
    seats: BTreeMap<String, BTreeMap<String, Vec<Span>>>,
    /// By the role that approves, the pattern and the terms.
    rules: BTreeMap<(String, String, String), Vec<Span>>,
}

impl Approvers {
    pub fn add_seat(&mut self, role: &str, member: &str, span: Span) {
        add(self.seats.entry(role.into()).or_default().entry(member.into()).or_default(), span);
    }

    pub fn add_rule(&mut self, by: &str, target: &str, terms: String, span: Span) {
        add(self.rules.entry((by.into(), target.into(), terms)).or_default(), span);
    }

    pub fn entitlements(&self) -> impl Iterator<Item = Entitlement> {
        self.rules.iter().flat_map(|((role, target, terms), rules)| {
            self.seats.get(role).into_iter().flatten().filter_map(move |(member, seats)| {
                let Span { until, origin, .. } = last_overlap(seats, rules)?;
                let (granted_at, granted_by) = origin.unzip();
                Some(Entitlement {
                    member: member.clone(),
                    role: role.clone(),
                    effect: "approve".into(),
                    target: target.clone(),
                    terms: Some(terms.clone()),
                    granted_by,
                    granted_at,
                    ends_at: until,
                    last_used_at: None,
                    last_used_by: None,
                })
            })
        })
    }
}

/// A change to another part of a role starts no new span.
fn add(spans: &mut Vec<Span>, span: Span) {
    match spans.last_mut() {
        Some(last) if last.until == Some(span.from) && last.origin == span.origin => last.until = span.until,
        _ => spans.push(span),
    }
}

fn last_overlap(seats: &[Span], rules: &[Span]) -> Option<Span> {
    let overlap = |seat: &Span, rule: &Span| Span {
        from: seat.from.max(rule.from),
        until: seat.until.into_iter().chain(rule.until).min(),
        origin: (&seat.origin).max(&rule.origin).clone(),
    };
    let overlaps = seats.iter().flat_map(|seat| rules.iter().map(move |rule| overlap(seat, rule)));
    overlaps.filter(|span| span.until.is_none_or(|until| span.from < until)).max_by_key(|span| span.from)
}
