//! What a change would do: who gains and loses which tools and rights, and which recent calls it would have stopped.
//!
//! It compares what the rules give. A lock or a review ends some day, so those hide nothing here, and are noted instead.

mod guards;
mod rights;
mod subjects;
mod terms;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use audit::Audit;
use catalog::{Configuration, ReviewStatus, Snapshot};
use chrono::{TimeDelta, Utc};
use model::{AuditFilter, AuditKind, AuditRecord, Identity, Item, Membership, Resource, ResourceKind, When};
use policy::Locks;
use serde::{Deserialize, Serialize};
use store::Order;
use utoipa::ToSchema;

use self::rights::Rights;
use self::terms::Standpoint;
use super::{Action, Change, Changes, memberships, some_of};
use crate::editor::Editor;
use crate::explain::{AssumedCaller, Basis, Decision, judge};

const REPLAYED_CALLS: usize = 2000;
const REPLAYED_PERIOD: TimeDelta = TimeDelta::days(7);
const COMPARING_TIME: Duration = Duration::from_secs(10);
/// Of the tools in one answer's lists.
const MAX_NAMES: usize = 100_000;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Impact {
    /// For each member that roles name and each user seen lately, if it changes. A publisher sees those in `access`.
    pub access: Vec<AccessChange>,
    /// What else bears on `access`, such as a lock that keeps a gained tool from everyone for now.
    pub notes: Vec<String>,
    /// False if there was too much to compare them all.
    pub is_complete: bool,
    /// Only for an admin.
    pub replay: Option<Replay>,
}

/// Tools, prompts and skills are named as in rules. Where a server's are not known, a pattern stands for them.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AccessChange {
    pub principal: String,
    /// A user's name or email.
    pub name: Option<String>,
    /// A user of whom no token has been seen lately, and whose groups may therefore give or deny more.
    pub is_unseen: bool,
    /// Each is `admin`, `audit`, `publish`, `approve:ROLE`, `own:server/NAME` or `own:skill/NAME`.
    pub gained_rights: Vec<String>,
    pub lost_rights: Vec<String>,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    /// Still within reach, but under other conditions, scopes or approvals.
    pub changed: Vec<String>,
    /// Those of `gained` and `changed` that need an approval which they did not need before.
    pub held: Vec<String>,
    /// Those of `changed` that no longer need any approval.
    pub released: Vec<String>,
    /// Still within reach, but under other rates or quotas.
    pub limited: Vec<String>,
    /// For a group, a claim or an unseen user: newly denied, held or limited, should another role allow them.
    pub restricted: Vec<String>,
    /// The reverse of `restricted`.
    pub freed: Vec<String>,
}

impl AccessChange {
    /// For people: each list that has something in it, after its verb.
    pub fn statements(&self) -> Vec<(&'static str, Vec<String>)> {
        let in_words = |all: &[String]| Vec::from_iter(all.iter().map(|right| rights::in_words(right)));
        let of_approvals: HashSet<_> = self.held.iter().chain(&self.released).collect();
        let all = [
            ("gains", self.gained.clone()),
            ("loses", self.lost.clone()),
            ("is given", in_words(&self.gained_rights)),
            ("no longer has", in_words(&self.lost_rights)),
            (
                "has other conditions on",
                self.changed.iter().filter(|name| !of_approvals.contains(name)).cloned().collect(),
            ),
            ("needs a new approval for", self.held.clone()),
            ("no longer needs approval for", self.released.clone()),
            ("has other limits on", self.limited.clone()),
            ("is restricted, whatever other roles allow, on", self.restricted.clone()),
            ("is freed of a restriction on", self.freed.clone()),
        ];
        all.into_iter().filter(|(_, names)| !names.is_empty()).collect()
    }

    fn has_other_rights(&self) -> bool {
        !self.gained_rights.is_empty() || !self.lost_rights.is_empty()
    }
}

/// The latest calls that were forwarded, decided again.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub calls: usize,
    /// Left out, since their arguments were not recorded whole, their server is not listed yet, or today's policy refuses them already.
    pub skipped: usize,
    pub refused: Vec<ReplayedCalls>,
    /// Those in whose arguments a guard would find something that none finds today. Results are not replayed.
    #[serde(default)]
    pub with_findings: usize,
    /// The tools of those calls.
    #[serde(default)]
    pub tools_with_findings: BTreeSet<String>,
    /// Those on which a rule or a guard in shadow mode would newly act.
    #[serde(default)]
    pub shadowed: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplayedCalls {
    pub principal: String,
    /// A user's name or email.
    pub name: Option<String>,
    pub tool: String,
    pub decision: Decision,
    pub rule: Option<String>,
    pub calls: usize,
}

struct Comparison {
    before: Snapshot,
    after: Snapshot,
    /// Those in force, which neither side has.
    locks: Arc<Locks>,
    touched: BTreeSet<(ResourceKind, String)>,
}

/// The configuration as it will be once its locks are lifted, and with the `access` of servers that wait for an admin.
fn unhindered(configuration: &Configuration) -> Result<Snapshot, store::Error> {
    let mut supposed = configuration.clone();
    supposed.inputs.locks = Arc::default();
    let definitions = configuration.inputs.definitions.values();
    if definitions.clone().any(|defined| defined.ownership.review_status == ReviewStatus::Pending) {
        let policy = configuration.policy.successor(definitions.map(|defined| &defined.resource));
        supposed.policy = Arc::new(policy.map_err(store::Error::unreadable)?);
    }
    Ok(Snapshot::new(Arc::new(supposed)))
}

impl Changes {
    /// It computes for long, so its caller is off the workers.
    pub(super) async fn impact(
        &self,
        editor: &Editor,
        before: &Configuration,
        after: &Configuration,
        changes: &[Change],
    ) -> Result<Impact, store::Error> {
        let touched = changes
            .iter()
            .filter(|change| change.action != Action::Unchanged && change.kind != ResourceKind::Profile);
        let touched = BTreeSet::from_iter(touched.map(|change| (change.kind, change.name.clone())));
        if touched.is_empty() {
            return Ok(Impact { is_complete: true, ..Impact::default() });
        }
        let locks = before.inputs.locks.clone();
        let comparison =
            Comparison { before: unhindered(before)?, after: unhindered(after)?, locks, touched };
        if editor.owners.is_some() {
            return Ok(comparison.access(&comparison.sharers(), false));
        }
        let (seen, calls) = (self.seen.load(None).await?, self.recent_calls(&editor.audit).await?);
        let replay = comparison.replay(&seen, calls);
        let members = comparison.sides().into_iter().flat_map(|side| side.configuration.policy.members());
        let mut impact = comparison.access(&AssumedCaller::all(seen, members), true);
        impact.notes.extend(comparison.notes_on_guards(&replay));
        Ok(Impact { replay: Some(replay), ..impact })
    }

    async fn recent_calls(&self, audit: &Audit) -> Result<Vec<AuditRecord>, store::Error> {
        audit.settle().await;
        let filter = AuditFilter {
            kind: Some(AuditKind::Call),
            since: Some(When(Utc::now() - REPLAYED_PERIOD)),
            ..AuditFilter::default()
        };
        let (mut calls, _) =
            self.writer.store.audit_records(&filter, Order::NewestFirst, None, REPLAYED_CALLS).await?;
        calls.retain(|call| {
            !call.outcome.is_stopped()
                && audit::Counted::of(call).is_none()
                && protocol::Method::parse(&call.action).is_some_and(protocol::Method::may_ask)
        });
        Ok(calls)
    }
}

impl Comparison {
    fn sides(&self) -> [&Snapshot; 2] {
        [&self.before, &self.after]
    }

    /// Each as it was, and as it would be.
    fn changed(&self, kind: ResourceKind) -> impl Iterator<Item = &Resource> {
        let names = self.touched.iter().filter(move |(own, _)| *own == kind);
        names
            .flat_map(move |(_, name)| self.sides().map(|side| side.configuration.defined(kind, name)))
            .flatten()
            .map(|defined| &defined.resource)
    }

    /// Those whom the changed servers' and skills' own `access` names.
    fn sharers(&self) -> Vec<AssumedCaller> {
        let shared = self.changed(ResourceKind::Server).chain(self.changed(ResourceKind::Skill));
        AssumedCaller::all(Vec::new(), shared.flat_map(memberships).map(Membership::member))
    }

    /// Only an admin may know of people's rights, their tokens and the locks on them.
    fn access(&self, everyone: &[AssumedCaller], is_for_admin: bool) -> Impact {
        let subjects = self.subjects();
        let all = Vec::from_iter(
            subjects.iter().map(|subject| (subject, self.sides().map(|side| subject.on(side)))),
        );
        let [roles, servers, skills] = [ResourceKind::Role, ResourceKind::Server, ResourceKind::Skill]
            .map(|kind| BTreeSet::from_iter(self.changed(kind).map(Resource::name)));
        let mut of_changed = all.clone();
        of_changed.retain(|(subject, _)| match subject.name.strip_prefix("skill:") {
            Some(skill) if subject.server.is_empty() => skills.contains(skill),
            _ => servers.contains(subject.server.as_str()),
        });
        let rights = self
            .sides()
            .map(|side| if is_for_admin { Rights::of(&side.configuration) } else { Rights::default() });
        let with_other_rights = rights[0].differences(&rights[1]);

        let (started, mut names) = (Instant::now(), 0);
        let (mut impact, mut affected, mut locked) =
            (Impact { is_complete: true, ..Impact::default() }, BTreeSet::new(), Vec::new());
        for someone in everyone {
            if started.elapsed() > COMPARING_TIME || names > MAX_NAMES {
                impact.is_complete = false;
                break;
            }
            let [before, after] = self.sides().map(|side| Standpoint::new(someone, side));
            let has_one_of = |roles: &BTreeSet<&str>| {
                before.access.roles().chain(after.access.roles()).any(|role| roles.contains(role.as_str()))
            };
            let (identity, has_changed_role, names_before) = (&someone.identity, has_one_of(&roles), names);
            let mut change = AccessChange {
                principal: identity.id.clone(),
                name: identity.name.clone().or(identity.email.clone()),
                is_unseen: is_for_admin
                    && someone.basis == Basis::NameAlone
                    && identity.id.starts_with("user:"),
                ..AccessChange::default()
            };
            if has_changed_role || has_one_of(&with_other_rights) {
                let (had, has) = (rights[0].held_by(&before.access), rights[1].held_by(&after.access));
                change.gained_rights = has.difference(&had).cloned().collect();
                change.lost_rights = had.difference(&has).cloned().collect();
                names += change.gained_rights.len() + change.lost_rights.len();
            }
            for (subject, [old, new]) in if has_changed_role { &all } else { &of_changed } {
                if change.compare(subject, [(&before, *old), (&after, *new)]) {
                    affected.insert(*subject);
                    names += 1;
                }
            }
            if names > names_before {
                if is_for_admin && self.locks.on_caller(identity).is_some() {
                    locked.push(format!("`{}`", change.name.as_ref().unwrap_or(&change.principal)));
                }
                impact.access.push(change);
            }
        }
        // A page may show only the first of them.
        impact.access.sort_by_key(|change| !change.has_other_rights());
        impact.notes = self.notes_on(affected.into_iter());
        impact.notes.extend(
            (!locked.is_empty()).then(|| format!("until it is lifted, a lock stops {}", some_of(&locked))),
        );
        impact.notes.extend(self.notes_on_ends());
        impact
    }

    /// A membership with another end changes nothing today.
    fn notes_on_ends(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (kind, name) in &self.touched {
            let [before, after] = self.sides().map(|side| {
                let all = side
                    .configuration
                    .defined(*kind, name)
                    .into_iter()
                    .flat_map(|defined| memberships(&defined.resource));
                BTreeMap::from_iter(all.map(|membership| (membership.member(), membership.expires_at())))
            });
            for (member, end) in
                after.iter().filter(|(member, end)| before.get(*member).copied().flatten() != **end)
            {
                let place = format!("in {kind} `{name}`, the membership of `{member}`");
                notes.push(match end {
                    Some(end) if *end <= Utc::now() => format!("{place} has ended already"),
                    Some(end) => format!("{place} ends at {} UTC", end.format("%F %T")),
                    None => format!("{place} no longer has an end"),
                });
            }
        }
        notes
    }

    /// A record has the groups and the client. Claims and scopes are those of the user's latest token.
    fn replay(&self, seen: &[Identity], calls: Vec<AuditRecord>) -> Replay {
        let seen: HashMap<_, _> = seen.iter().map(|identity| (&identity.id, identity)).collect();
        let (mut replay, mut refused) = (Replay::default(), BTreeMap::<_, usize>::new());
        for AuditRecord { principal, groups, client, server, tool, arguments, arguments_bytes, .. } in calls {
            let (Some(id), Some(server), Some(tool)) = (principal, server, tool) else { continue };
            let known = seen.get(&id).copied().cloned().unwrap_or_default();
            let issuer =
                id.parse::<model::Member>().ok().and_then(|member| member.kind().issuer().map(Into::into));
            let someone = AssumedCaller {
                identity: Identity { id, issuer, groups, client, ..known },
                basis: Basis::Given,
                labels: None,
            };
            let is_whole = arguments_bytes.is_none_or(|bytes| {
                let is_plain = |json: &str| json.starts_with('{') && !json.contains(secrets::REDACTED);
                bytes as usize <= audit::MAX_CONTENT_BYTES
                    && arguments.as_ref().is_some_and(|json| is_plain(json.get()))
            });
            let arguments = arguments.as_ref().map_or("{}", |json| json.get());
            let as_sent = self
                .before
                .catalogs
                .get(&server)
                .and_then(|catalog| catalog.items.tool(&tool)?.curated.as_ref()?.as_sent(arguments));
            let arguments = Some(as_sent.as_deref().unwrap_or(arguments));
            let [before, after] = self
                .sides()
                .map(|side| judge(side, &someone, &server, Item::parse(&server, &tool), arguments));
            if !is_whole || self.after.is_unlisted(&server) || before.decision > Decision::ApprovalRequired {
                replay.skipped += 1;
                continue;
            }
            replay.calls += 1;
            if after.notes.findings.iter().any(|one| !before.notes.findings.contains(one)) {
                replay.with_findings += 1;
                replay.tools_with_findings.insert(format!("{server}/{tool}"));
            }
            replay.shadowed +=
                usize::from(after.notes.shadow.iter().any(|one| !before.notes.shadow.contains(one)));
            if after.decision > before.decision {
                let rule = after.rule;
                *refused
                    .entry((someone.identity.id.clone(), format!("{server}/{tool}"), after.decision, rule))
                    .or_default() += 1;
            }
        }
        let name_of = |id: &String| seen.get(id).and_then(|user| user.name.clone().or(user.email.clone()));
        let group = |((principal, tool, decision, rule), calls)| ReplayedCalls {
            name: name_of(&principal),
            principal,
            tool,
            decision,
            rule,
            calls,
        };
        Replay { refused: refused.into_iter().map(group).collect(), ..replay }
    }
}
