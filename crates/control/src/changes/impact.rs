//! What a change would do: who gains and loses which tools, and which recent calls it would have stopped.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use audit::Audit;
use catalog::Snapshot;
use chrono::{TimeDelta, Utc};
use model::{AuditFilter, AuditKind, AuditRecord, Identity, Item, ItemKind, Membership, ResourceKind, When};
use serde::{Deserialize, Serialize};
use store::Order;
use utoipa::ToSchema;

use super::{Action, Change, Changes};
use crate::editor::Editor;
use crate::explain::{AssumedCaller, Basis, Decision, judge, judge_at};

const REPLAYED_CALLS: usize = 2000;
const REPLAYED_PERIOD: TimeDelta = TimeDelta::days(7);
const COMPARING_TIME: Duration = Duration::from_secs(10);
/// Of the tools in one answer's lists.
const MAX_NAMES: usize = 100_000;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Impact {
    /// For each member that roles name and each user seen lately, if it changes. A publisher sees those in `access`.
    pub access: Vec<AccessChange>,
    /// False if there was too much to compare them all.
    pub is_complete: bool,
    /// Only for an admin.
    pub replay: Option<Replay>,
}

/// Tools are named `server/tool`.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AccessChange {
    pub principal: String,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    /// Still within reach, but under other conditions, scopes or approvals.
    pub changed: Vec<String>,
}

/// The latest calls that were forwarded, decided again.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub calls: usize,
    /// Left out, since their arguments were not recorded whole, their server is not listed yet, or today's policy refuses them already.
    pub skipped: usize,
    pub refused: Vec<ReplayedCalls>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplayedCalls {
    pub principal: String,
    pub tool: String,
    pub decision: Decision,
    pub rule: Option<String>,
    pub calls: usize,
}

struct Comparison {
    before: Arc<Snapshot>,
    after: Arc<Snapshot>,
    roles: BTreeSet<String>,
    servers: BTreeSet<String>,
}

impl Changes {
    /// It computes for long, so its caller is off the workers.
    pub(super) async fn impact(
        &self,
        editor: &Editor,
        before: Arc<Snapshot>,
        after: Arc<Snapshot>,
        changes: &[Change],
    ) -> Result<Impact, store::Error> {
        let touched = |kind| {
            changes
                .iter()
                .filter(|change| change.kind == kind && change.action != Action::Unchanged)
                .map(|change| change.name.clone())
                .collect()
        };
        let comparison = Comparison {
            before,
            after,
            roles: touched(ResourceKind::Role),
            servers: touched(ResourceKind::Server),
        };
        if comparison.roles.is_empty() && comparison.servers.is_empty() {
            return Ok(Impact { is_complete: true, ..Impact::default() });
        }
        let history = match editor.owners.is_none() {
            true => Some((self.seen.load(None).await?, self.recent_calls(&editor.audit).await?)),
            false => None,
        };
        Ok(match history {
            Some((seen, calls)) => {
                let replay = Some(comparison.replay(&seen, calls));
                let members =
                    comparison.sides().into_iter().flat_map(|side| side.configuration.policy.members());
                Impact { replay, ..comparison.access(&AssumedCaller::all(seen, members)) }
            }
            None => comparison.access(&comparison.sharers()),
        })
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
            !call.outcome.is_refusal()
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

    /// Those whom the changed servers' own `access` names.
    fn sharers(&self) -> Vec<AssumedCaller> {
        let servers = self.sides().into_iter().flat_map(|side| {
            self.servers.iter().filter_map(|name| {
                side.configuration.defined(ResourceKind::Server, name)?.resource.as_server()
            })
        });
        AssumedCaller::all(
            Vec::new(),
            servers
                .flat_map(|server| &server.access)
                .flat_map(|share| &share.members)
                .map(Membership::member),
        )
    }

    fn access(&self, everyone: &[AssumedCaller]) -> Impact {
        let catalogs = self.sides().into_iter().flat_map(|side| side.catalogs.values());
        let tools: BTreeSet<_> = catalogs
            .filter(|catalog| !self.after.is_unlisted(catalog.name()))
            .flat_map(|catalog| catalog.items.tools.iter().map(|tool| (catalog.name(), tool.name())))
            .collect();
        let of_servers: BTreeSet<_> =
            tools.iter().copied().filter(|(server, _)| self.servers.contains(*server)).collect();
        let (started, mut names, mut access) = (Instant::now(), 0, Vec::new());
        for someone in everyone {
            if started.elapsed() > COMPARING_TIME || names > MAX_NAMES {
                return Impact { access, ..Impact::default() };
            }
            let sides = self.sides().map(|side| (side, someone.gate(side)));
            let has_changed_role = sides
                .iter()
                .any(|(_, gate)| gate.access.roles().any(|role| self.roles.contains(role.as_str())));
            let mut change =
                AccessChange { principal: someone.identity.id.clone(), ..AccessChange::default() };
            let names_before = names;
            for (server, tool) in if has_changed_role { &tools } else { &of_servers } {
                let item = ItemKind::Tool.named(tool);
                let terms = sides.each_ref().map(|(side, gate)| {
                    let decision = Some(judge_at(side, gate, server, item, None).decision)
                        .filter(|decision| *decision < Decision::Denied)?;
                    let rules = gate
                        .access
                        .rules_on(server, item, side.aliases(server, item))
                        .into_iter()
                        .filter(|_| decision != Decision::Allowed);
                    Some((
                        decision,
                        rules
                            .map(|rule| (rule.effect, rule.when(), &rule.by, &rule.scopes))
                            .collect::<BTreeSet<_>>(),
                    ))
                });
                let list = match terms {
                    [before, after] if before == after => continue,
                    [None, _] => &mut change.gained,
                    [_, None] => &mut change.lost,
                    _ => &mut change.changed,
                };
                list.push(format!("{server}/{tool}"));
                names += 1;
            }
            access.extend((names > names_before).then_some(change));
        }
        Impact { access, is_complete: true, replay: None }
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
            if after.decision > before.decision {
                let rule = after.rule.map(Into::into);
                *refused
                    .entry((someone.identity.id.clone(), format!("{server}/{tool}"), after.decision, rule))
                    .or_default() += 1;
            }
        }
        let group = |((principal, tool, decision, rule), calls)| ReplayedCalls {
            principal,
            tool,
            decision,
            rule,
            calls,
        };
        Replay { refused: refused.into_iter().map(group).collect(), ..replay }
    }
}
