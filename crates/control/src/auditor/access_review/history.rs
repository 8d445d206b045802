//! Roles, and the `access` of servers and skills, as they were, from the records of their changes.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use catalog::{Configuration, ReviewStatus};
use chrono::{DateTime, Utc};
use model::{AuditFilter, AuditRecord, Guard, Name, Role, Share};
use serde_json::{Value, json};
use store::{Order, Store};
use uuid::Uuid;

use super::Entitlement;
use super::approvers::{Approvers, Span};
use crate::error::AdminError;

const MAX_ENTITLEMENTS: usize = 500_000;
/// A record can hold a whole role twice.
const RECORDS_AT_A_TIME: usize = 100;

type Time = DateTime<Utc>;
/// When and by whom. `None` if that is not on record.
type Origin = Option<(Time, String)>;
/// A member, and when its membership expires.
type Seat = (String, Option<Time>);
/// An effect, a target and terms.
type Right = (String, String, Option<String>);
/// The role that approves, a pattern and a condition.
type Duty = (Name, String, Option<String>);

/// Members who all have some rights: a role, or one entry of `access`.
#[derive(Default)]
struct Circle {
    seats: BTreeMap<Seat, Origin>,
    rights: BTreeMap<Right, Origin>,
    /// What its `require_approval` rules ask of other roles.
    duties: BTreeMap<Duty, Origin>,
}

/// A resource from some time on.
#[derive(Default)]
struct Version {
    circles: Vec<Circle>,
    since: Option<Time>,
    /// A server that no admin has accepted serves nobody.
    is_pending: bool,
}

struct History<'a> {
    day: &'a Range<Time>,
    only: Option<&'a Name>,
    /// By the name that an entitlement's `role` has.
    versions: HashMap<String, Version>,
    found: BTreeMap<(String, String, Right), Entitlement>,
    approvers: Approvers,
}

/// A resource's first record says what it was before, and one with no record was as it is now. So this holds
/// for any day that retention has left.
pub(super) async fn entitlements_during(
    store: &Store,
    configuration: &Configuration,
    day: &Range<Time>,
    only: Option<&Name>,
) -> Result<Vec<Entitlement>, AdminError> {
    let (versions, found, approvers) = Default::default();
    let mut history = History { day, only, versions, found, approvers };
    for filter in ["role.*", "server.*", "skill.*", "guard.*"].map(AuditFilter::of_action) {
        let mut next = Some(Uuid::nil());
        while next.is_some() {
            let records;
            (records, next) =
                store.audit_records(&filter, Order::OldestFirst, next, RECORDS_AT_A_TIME).await?;
            records.iter().try_for_each(|record| history.take(record))?;
        }
    }
    for ((kind, name), defined) in configuration.inputs.definitions.iter() {
        let is_pending = defined.ownership.review_status == ReviewStatus::Pending;
        let unchanged =
            || Version { circles: circles(&defined.summary(), &[], &None), since: None, is_pending };
        label(kind.as_str(), name).map(|label| history.versions.entry(label).or_insert_with(unchanged));
    }
    for (label, version) in std::mem::take(&mut history.versions) {
        history.note(&label, &version, None)?;
    }
    std::mem::take(&mut history.approvers).entitlements().try_for_each(|one| history.add(one))?;
    Ok(history.found.into_values().collect())
}

impl History<'_> {
    fn take(&mut self, record: &AuditRecord) -> Result<(), AdminError> {
        let detail: Value =
            record.detail.as_ref().and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
        let (kind, verb) = record.action.split_once('.').unwrap_or_default();
        let Some(label) = detail["name"].as_str().and_then(|name| label(kind, name)) else { return Ok(()) };
        let (time, by) = (record.time, record.principal.clone().unwrap_or("the operator's file".into()));
        let is_acceptance = verb == "accept" && detail["items"][0]["kind"] == "server";
        let old = match self.versions.remove(&label) {
            Some(old) if is_acceptance => Version { since: Some(time), is_pending: false, ..old },
            Some(old) => old,
            None if detail.get("before").is_some() => {
                Version { circles: circles(&detail["before"], &[], &None), ..Version::default() }
            }
            None => return Ok(()),
        };
        let version = match detail.get("after") {
            Some(after) => {
                self.note(&label, &old, Some(time))?;
                let circles = circles(after, &old.circles, &Some((time, by)));
                Version {
                    circles,
                    since: Some(time),
                    is_pending: kind == "server" && detail["needs_acceptance"] == true,
                }
            }
            None => old,
        };
        self.versions.insert(label, version);
        Ok(())
    }

    /// Adds what the version gave during the day. A later one that gives the same replaces its end.
    fn note(&mut self, label: &str, version: &Version, until: Option<Time>) -> Result<(), AdminError> {
        let from = version.since.map_or(self.day.start, |since| since.max(self.day.start));
        if version.is_pending || from >= self.day.end || until.is_some_and(|until| until <= self.day.start) {
            return Ok(());
        }
        let until = until.filter(|until| *until < self.day.end);
        for Circle { seats, rights, duties } in &version.circles {
            // One role's report needs the rules of all the others that name it.
            for ((by, target, when), written) in duties {
                let condition = when.as_ref().map(|when| format!(", when {when}")).unwrap_or_default();
                let span = Span { from, until, origin: written.clone() };
                self.approvers.add_rule(by.as_str(), target, format!("calls of {label}{condition}"), span);
            }
            if self.only.is_some_and(|role| role.as_str() != label) {
                continue;
            }
            for ((member, expiry), seated) in
                seats.iter().filter(|((_, expiry), _)| expiry.is_none_or(|expiry| expiry > from))
            {
                let ends_at = until.into_iter().chain(*expiry).min();
                self.approvers.add_seat(label, member, Span { from, until: ends_at, origin: seated.clone() });
                for (right, written) in rights {
                    let ((granted_at, granted_by), (effect, target, terms)) =
                        (seated.max(written).clone().unzip(), right.clone());
                    let entitlement = Entitlement {
                        member: member.clone(),
                        role: label.to_owned(),
                        effect,
                        target,
                        terms,
                        granted_by,
                        granted_at,
                        ends_at,
                        last_used_at: None,
                        last_used_by: None,
                    };
                    self.add(entitlement)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, one: Entitlement) -> Result<(), AdminError> {
        let right = (one.effect.clone(), one.target.clone(), one.terms.clone());
        self.found.insert((one.member.clone(), one.role.clone(), right), one);
        if self.found.len() > MAX_ENTITLEMENTS {
            let problem = format!("the report has over {MAX_ENTITLEMENTS} rows; ask for one role at a time");
            return Err(model::Mistake::at("", problem).into());
        }
        Ok(())
    }
}

fn label(kind: &str, name: &str) -> Option<String> {
    match kind {
        "role" => Some(name.to_owned()),
        "server" | "skill" | "guard" => Some(format!("{kind}:{name}")),
        _ => None,
    }
}

/// Of a role, a server, a skill or a guard, as its records show it. What `earlier` had keeps its origin.
fn circles(resource: &Value, earlier: &[Circle], origin: &Origin) -> Vec<Circle> {
    let of_role = json!({"name": "r", "members": resource["members"], "rules": resource["rules"], "grants": resource["grants"]});
    let role: Option<Role> = serde_json::from_value(of_role).ok();
    let duties = Vec::from_iter(role.iter().flat_map(duties_of).chain(duties_of_guard(resource)));
    let of_role = role.map(|role| (rights_of(&role), role.members));
    let shares: Vec<Share> = serde_json::from_value(resource["access"].clone()).unwrap_or_default();
    let server = resource["name"].as_str().unwrap_or_default();
    let of_shares = shares.into_iter().map(|Share { members, allow }| {
        (allow.iter().map(|tool| ("allow".into(), format!("{server}/{tool}"), None)).collect(), members)
    });
    let of_skill =
        serde_json::from_value(resource["access"].clone()).ok().filter(|_| resource["files"].is_array());
    let of_skill = of_skill.map(|members| (vec![("allow".into(), format!("skill:{server}"), None)], members));
    let circle = |(index, (rights, members)): (usize, (Vec<Right>, Vec<model::Membership>))| {
        let seats =
            members.iter().map(|membership| (membership.member().to_string(), membership.expires_at()));
        // Entries of `access` may have been moved, so the one that had the same rights is preferred.
        let same = earlier.iter().find(|circle| {
            !rights.is_empty() && rights.iter().all(|right| circle.rights.contains_key(right))
        });
        let earlier = same.or(earlier.get(index));
        Circle {
            seats: with_origins(seats, earlier.map(|circle| &circle.seats), origin),
            rights: with_origins(rights, earlier.map(|circle| &circle.rights), origin),
            duties: with_origins(duties.clone(), earlier.map(|circle| &circle.duties), origin),
        }
    };
    of_role.into_iter().chain(of_shares).chain(of_skill).enumerate().map(circle).collect()
}

fn with_origins<K: Ord>(
    keys: impl IntoIterator<Item = K>,
    earlier: Option<&BTreeMap<K, Origin>>,
    new: &Origin,
) -> BTreeMap<K, Origin> {
    let origin_of = |key: &K| earlier.and_then(|earlier| earlier.get(key)).unwrap_or(new).clone();
    keys.into_iter().map(|key| (origin_of(&key), key)).map(|(origin, key)| (key, origin)).collect()
}

fn duties_of(role: &Role) -> impl Iterator<Item = Duty> {
    role.enforced_rules().flat_map(|rule| {
        let when = rule.when.as_deref().map(str::trim);
        let patterns = rule.require_approval.iter().flatten();
        patterns
            .filter_map(move |pattern| Some((rule.by.clone()?, pattern.to_string(), when.map(Into::into))))
    })
}

fn duties_of_guard(resource: &Value) -> Vec<Duty> {
    let written = json!({"name": "g", "action": resource["action"], "by": resource["by"], "tools": resource.get("tools").unwrap_or(&json!(["*/*"]))});
    let guard = serde_json::from_value::<Guard>(written).ok().filter(|_| resource["mode"] != "shadow");
    let Some((by, patterns)) = guard.and_then(|guard| Some((guard.by.clone()?, guard.covered()))) else {
        return Vec::new();
    };
    patterns.iter().map(|pattern| (by.clone(), pattern.to_string(), None)).collect()
}

fn rights_of(role: &Role) -> Vec<Right> {
    let mut rights: Vec<Right> =
        role.grants.iter().map(|grant| ("grant".into(), grant.to_string(), None)).collect();
    for rule in role.enforced_rules() {
        let terms = rule.when.iter().map(|when| format!("when {}", when.trim()));
        let terms = terms.chain(rule.scopes.iter().map(|scope| format!("with scope {scope}")));
        let terms: Vec<_> = terms.chain(rule.by.iter().map(|role| format!("by {role}"))).collect();
        for (effect, patterns) in rule.effects() {
            let terms = Some(terms.join(", ")).filter(|terms| !terms.is_empty());
            rights.extend(
                patterns.iter().map(|pattern| (effect.to_string(), pattern.to_string(), terms.clone())),
            );
        }
    }
    rights
}
