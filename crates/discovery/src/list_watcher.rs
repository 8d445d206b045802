use std::sync::Arc;

use authn::Caller;
use catalog::{Scope, Snapshot, Snapshots};
use model::ResourceKind;
use protocol::List;
use tokio::sync::watch;

use crate::lists::FEW_ITEMS;

/// All open streams together take one caller's share of the threads.
const HOLDER: &str = "open streams";

/// Follows the lists as one caller sees them, so that it hears nothing of what it may not use.
pub struct ListWatcher {
    snapshots: Snapshots,
    caller: Caller,
    scope: Scope,
    seen: Arc<Snapshot>,
    changes: watch::Receiver<()>,
}

impl ListWatcher {
    pub fn new(snapshots: &Snapshots, caller: &Caller, scope: &Scope) -> Self {
        let changes = snapshots.changes();
        Self {
            snapshots: snapshots.clone(),
            caller: caller.clone(),
            scope: scope.clone(),
            seen: snapshots.load_full(),
            changes,
        }
    }

    /// The lists that have changed. Safe to abandon and call again.
    pub async fn changed(&mut self) -> Vec<List> {
        loop {
            let now = self.snapshots.load_full();
            if Arc::ptr_eq(&self.seen, &now) {
                _ = self.changes.changed().await;
                continue;
            }
            let lists = self.differences([&self.seen, &now]).await;
            self.seen = now;
            if !lists.is_empty() {
                return lists;
            }
        }
    }

    async fn differences(&self, sides @ [before, now]: [&Snapshot; 2]) -> Vec<List> {
        // Most changes are of other callers' roles, or of one server.
        let same_rules =
            before.configuration.treats_alike(&now.configuration, &self.caller.principal, &self.scope);
        let may_differ = |server: &str| {
            let [old, new] = sides.map(|snapshot| snapshot.catalogs.get(server));
            !same_rules || old.zip(new).is_none_or(|(old, new)| !old.is_same_as(new))
        };
        let are_many = {
            let catalogs = sides.into_iter().flat_map(|snapshot| snapshot.catalogs.values());
            let compared =
                catalogs.filter(|catalog| self.scope.covers(catalog.name()) && may_differ(catalog.name()));
            let mut items =
                compared.flat_map(|catalog| List::ALL.into_iter().flat_map(|list| catalog.items.each(list)));
            items.nth(FEW_ITEMS).is_some()
        };
        let compare =
            || Vec::from_iter(List::ALL.into_iter().filter(|list| self.differs(*list, sides, &may_differ)));
        if are_many { Box::pin(admission::cpu::run(HOLDER, compare)).await } else { compare() }
    }

    fn differs(
        &self,
        list: List,
        sides @ [before, now]: [&Snapshot; 2],
        may_differ: &dyn Fn(&str) -> bool,
    ) -> bool {
        let same_configuration = Arc::ptr_eq(&before.configuration, &now.configuration);
        let profile_in = |snapshot: &Snapshot| {
            let Scope::Profile(name) = &self.scope else { return None };
            snapshot
                .configuration
                .defined(ResourceKind::Profile, name.as_str())
                .map(|defined| defined.resource.clone())
        };
        let skills_in = |snapshot: &Snapshot| {
            let visible = snapshot.configuration.visible_skills(&self.caller, &self.scope);
            visible.map(|(edition, _)| edition.digest).collect::<Vec<_>>()
        };
        let [old, new] = sides.map(|snapshot| {
            snapshot.visible(&self.caller, &self.scope, list, may_differ).map(move |(server, offered)| {
                // An outline has the hash of the tool that it stands for.
                let seen = snapshot.catalogs[server].seen_by(&self.caller.principal.id);
                (server, offered.hash(), seen.items.is_outline)
            })
        });
        old.ne(new)
            || (list == List::Tools && profile_in(before) != profile_in(now))
            || (list == List::Resources && !same_configuration && skills_in(before) != skills_in(now))
    }
}
