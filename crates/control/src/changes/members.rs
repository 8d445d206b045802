//! Members that a change adds, and that look like a slip for someone whom the gateway knows.

use std::collections::{BTreeSet, HashSet};

use catalog::Configuration;
use model::{Identity, Member, MemberKind, Membership, nearest};

use super::{Action, Change, Changes, memberships};
use crate::editor::Editor;
use crate::explain::users_called;

/// For one change. Each compares a name with everyone's.
const MAX_NEAR_SEARCHES: usize = 50;

struct KnownMembers {
    users: Vec<Identity>,
    /// Users, their groups, and the services that have a key.
    ids: BTreeSet<String>,
}

impl Changes {
    /// A member may be named before it first comes, so one that is like no other is no doubt. A publisher is told nothing,
    /// since it may not know who there is.
    pub(super) async fn misspelt_members(
        &self,
        editor: &Editor,
        before: &Configuration,
        after: &Configuration,
        changes: &[Change],
    ) -> Vec<String> {
        let mut added = Vec::new();
        for change in
            changes.iter().filter(|change| change.action != Action::Unchanged && editor.owners.is_none())
        {
            let [old, new] = [before, after].map(|side| {
                let all = side
                    .defined(change.kind, &change.name)
                    .into_iter()
                    .flat_map(|defined| memberships(&defined.resource));
                Vec::from_iter(all.map(Membership::member))
            });
            let old: HashSet<_> = old.into_iter().collect();
            added.extend(
                new.into_iter().filter(|member| !old.contains(member)).map(|member| (change, member)),
            );
        }
        // The change may stand already, so a failure to read must not pass for its refusal.
        let users = match added.iter().any(|(_, member)| member.kind() != MemberKind::Service) {
            true => catalog::off_workers(self.seen.load(None)).await.unwrap_or_default(),
            false => Vec::new(),
        };
        tokio::task::block_in_place(|| {
            let services = self.writer.stops.api_keys.matching(|_| !added.is_empty());
            let mut ids = BTreeSet::from_iter(services.iter().map(|key| format!("service:{}", key.service)));
            ids.extend(users.iter().flat_map(|user| user.groups.iter().chain([&user.id])).cloned());
            let known = KnownMembers { users, ids };
            let unknown = added
                .iter()
                .filter(|(_, member)| !known.ids.contains(member.as_str()))
                .take(MAX_NEAR_SEARCHES);
            unknown
                .filter_map(|(change, member)| {
                    Some(format!("{} `{}`: {}", change.kind, change.name, known.doubt_on(member)?))
                })
                .collect()
        })
    }
}

impl KnownMembers {
    fn doubt_on(&self, member: &Member) -> Option<String> {
        let (text, is_service) = (member.as_str(), member.kind() == MemberKind::Service);
        let (prefix, own) = text.split_at(text.find(if is_service { ':' } else { '/' })? + 1);
        if text.starts_with("user:")
            && let Some(user) = users_called(&self.users, own).first()
        {
            return Some(format!(
                "`{member}` matches no recent token, since a user is named by subject; for {own}, write `{}`",
                user.id
            ));
        }
        let guess = nearest(own, self.ids.iter().filter_map(|id| id.strip_prefix(prefix)))?;
        Some(format!(
            "`{member}` matches no {}; the nearest is `{prefix}{guess}`",
            if is_service { "key" } else { "recent token" }
        ))
    }
}
