//! What is legal in a change, but probably not meant or not finished.

use catalog::{KnownItems, LiveSkill, ResourceDefinition, ReviewStatus, Snapshot};
use model::{Membership, Name, Resource, ResourceKind, Role};
use policy::Selection;
use protocol::json::RawObject;

use super::{Action, Change, Changes};
use crate::editor::Editor;
use crate::error::did_you_mean;

impl Changes {
    /// `snapshot` has the changes in it.
    pub(super) fn advice(
        &self,
        editor: &Editor,
        snapshot: &Snapshot,
        changes: &[Change],
        is_dry_run: bool,
    ) -> Vec<String> {
        let (mut warnings, known) = (Vec::new(), KnownItems::of(&snapshot.configuration));
        for change in changes {
            let Some(defined) = snapshot.configuration.defined(change.kind, &change.name) else { continue };
            let doubts = match &defined.resource {
                Resource::Role(role) => {
                    [self.doubts_on_members(&role.members), doubts_on_rules(snapshot, role)].concat()
                }
                Resource::Server(server) => {
                    let members =
                        server.access.iter().flat_map(|share| self.doubts_on_members(&share.members));
                    let state =
                        if is_dry_run { unknowns(snapshot, change) } else { state_of(editor, defined) };
                    members.chain(state).collect()
                }
                Resource::Skill(skill) => {
                    let is_waiting =
                        snapshot.configuration.skills.get(&change.name).is_some_and(LiveSkill::is_waiting);
                    let waiting = format!(
                        "this version waits for an admin; see `toolgate skills review {}`",
                        skill.name
                    );
                    self.doubts_on_members(&skill.access)
                        .into_iter()
                        .chain(is_waiting.then_some(waiting))
                        .collect()
                }
                Resource::Guard(guard) => {
                    guard.by.iter().filter_map(|by| doubt_on_approvers(snapshot, by)).collect()
                }
                Resource::Profile(_) => Vec::new(),
            };
            let idle = known.idle_in(&defined.resource).into_iter().map(|idle| idle.mistake);
            let allows = known.idle_allows_in(&defined.resource).into_iter().map(|(mistake, _)| mistake);
            let idle = idle.chain(allows).map(|mistake| mistake.message);
            warnings.extend(
                doubts
                    .into_iter()
                    .chain(idle)
                    .map(|doubt| format!("{} `{}`: {doubt}", change.kind, change.name)),
            );
        }
        warnings
    }

    /// In a role that denies, such a slip protects nothing.
    fn doubts_on_members(&self, members: &[Membership]) -> Vec<String> {
        let doubt = |membership: &Membership| {
            let member = membership.member();
            let issuer = member.kind().issuer().filter(|issuer| !self.providers.has(issuer))?;
            let guess = did_you_mean(issuer, self.providers.all().iter().map(|provider| provider.name()));
            Some(format!("`{member}` matches nobody, since the gateway has no such issuer{guess}"))
        };
        members.iter().filter_map(doubt).collect()
    }
}

fn state_of(editor: &Editor, defined: &ResourceDefinition) -> Vec<String> {
    let Some(status) = editor.status(defined) else { return Vec::new() };
    let review = format!("`toolgate servers review {}`", defined.resource.name());
    let waiting = match (status.standing, status.withheld) {
        (ReviewStatus::Pending, _) => {
            Some(format!("it serves nobody until an admin accepts it; see {review}"))
        }
        (_, 0) => None,
        (_, count) => Some(format!(
            "new or changed definitions are withheld until an admin accepts them ({count}); see {review}"
        )),
    };
    let skipped =
        status.skipped.into_iter().map(|tool| format!("`{}` is skipped: {}", tool.name, tool.reason));
    waiting.into_iter().chain(status.error).chain(skipped).collect()
}

fn unknowns(snapshot: &Snapshot, change: &Change) -> Vec<String> {
    let doubts = [
        (change.needs_acceptance, "it would serve nobody until an admin accepts it"),
        (
            snapshot.is_unlisted(&change.name),
            "a dry run does not contact it, so which tools it would have is not known",
        ),
    ];
    let doubts = doubts.into_iter().filter(|(applies, _)| *applies && change.action != Action::Unchanged);
    doubts.map(|(_, doubt)| doubt.to_owned()).collect()
}

fn doubt_on_approvers(Snapshot { configuration, .. }: &Snapshot, by: &Name) -> Option<String> {
    match configuration
        .defined(ResourceKind::Role, by.as_str())
        .and_then(|defined| defined.resource.as_role())
    {
        Some(approvers) if super::hazards::has_members(approvers) => None,
        Some(_) => Some(format!("role `{by}` has no members, so nobody can approve")),
        None => {
            let roles =
                configuration.inputs.definitions.keys().filter(|(kind, _)| *kind == ResourceKind::Role);
            let guess = did_you_mean(by.as_str(), roles.map(|(_, name)| name.as_str()));
            Some(format!("there is no role `{by}`, so nobody can approve{guess}"))
        }
    }
}

fn doubts_on_rules(snapshot: &Snapshot, role: &Role) -> Vec<String> {
    let mut doubts = Vec::new();
    for (number, rule) in (1..).zip(&role.rules) {
        let doubt = rule.by.as_ref().and_then(|by| doubt_on_approvers(snapshot, by));
        doubts.extend(doubt.map(|doubt| format!("rule {number}: {doubt}")));
        let read = rule.when.as_deref().map(policy::arguments_read).unwrap_or_default();
        let Some((_, patterns)) = rule.effects().next().filter(|_| !read.is_empty()) else { continue };
        let named = Selection::new(patterns);
        let tools = snapshot
            .catalogs
            .values()
            .flat_map(|catalog| catalog.items.tools.iter().map(move |tool| (catalog.name(), tool)));
        let tools = tools.filter(|(server, tool)| named.covers(server, tool.item()));
        let declared = tools
            .filter_map(|(_, tool)| RawObject::parse(tool.input_schema()).ok()?.object("properties").ok());
        let declared: Vec<_> = declared.filter(|properties| properties.iter().next().is_some()).collect();
        for name in read.iter().filter(|name| {
            !declared.is_empty() && declared.iter().all(|properties| properties.get(name).is_none())
        }) {
            doubts.push(format!("rule {number} reads `args.{name}`, which none of its tools declares"));
        }
    }
    doubts
}
