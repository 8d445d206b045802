//! The things whose use a change may alter, and what keeps them from callers whatever the rules say.

use std::collections::{BTreeMap, BTreeSet};

use catalog::{CatalogItem, Health, ReviewStatus, Snapshot};
use model::{Item, ItemKind, LockKind, NO_SERVER, Resource, ResourceKind, ToolPattern};
use policy::{Glob, Hints, Locks, Target};
use protocol::List;

use super::Comparison;
use crate::changes::some_of;

/// A tool, a prompt or a skill; or a pattern, which stands for what is not listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub server: String,
    /// As rules write it.
    pub name: String,
    pub is_pattern: bool,
}

/// A subject as one side of the change has it.
#[derive(Clone, Copy)]
pub(super) struct Offered<'a> {
    pub target: Target<'a>,
    /// False while it waits for an admin.
    pub is_served: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle<'a> {
    LockedServer(&'a str),
    Locked,
    LockedWrites,
    Pending(&'a str),
    Withheld,
    Unlisted(&'a str),
    Down(&'a str),
}

impl Subject {
    pub fn label(&self) -> String {
        if self.server == NO_SERVER { self.name.clone() } else { format!("{}/{}", self.server, self.name) }
    }

    pub fn on<'a>(&'a self, side: &'a Snapshot) -> Option<Offered<'a>> {
        let item = Item::parse(&self.server, &self.name);
        let hints = if item.kind == ItemKind::Tool { Hints::WORST } else { Hints::READING };
        let mut target = Target { server: &self.server, item, aliases: &[], hints };
        if item.kind == ItemKind::Skill {
            return Some(Offered {
                target,
                is_served: side.configuration.skills.get(item.name)?.served.is_some(),
            });
        }
        let catalog = side.catalogs.get(&self.server)?;
        let mut is_served = catalog.review_status != ReviewStatus::Pending;
        if !self.is_pattern {
            let listed = catalog.items.find(item)?;
            is_served &= !catalog.withholds(Some(listed.hash()));
            if let CatalogItem::Tool(tool) = listed {
                (target.aliases, target.hints) = (tool.aliases.as_slice(), tool.hints);
            }
        }
        Some(Offered { target, is_served })
    }

    fn obstacles(&self, side: &Snapshot, locks: &Locks) -> Vec<Obstacle<'_>> {
        let Some(Offered { target, is_served }) = self.on(side) else { return Vec::new() };
        let (server, catalog) = (self.server.as_str(), side.catalogs.get(&self.server));
        let is_pending = catalog.is_some_and(|catalog| catalog.review_status == ReviewStatus::Pending);
        let is_down = catalog.is_some_and(|catalog| matches!(catalog.server.health(), Health::Down));
        let lock = locks.on(target).map(|lock| match lock.kind {
            _ if locks.on_server(server) => Obstacle::LockedServer(server),
            LockKind::Writes => Obstacle::LockedWrites,
            _ => Obstacle::Locked,
        });
        let review =
            (!is_served).then_some(if is_pending { Obstacle::Pending(server) } else { Obstacle::Withheld });
        let unlisted = side.is_unlisted(server).then_some(Obstacle::Unlisted(server));
        let down = (is_down && !is_pending && !locks.on_server(server)).then_some(Obstacle::Down(server));
        [lock, review, unlisted, down].into_iter().flatten().collect()
    }
}

impl Comparison {
    pub(super) fn subjects(&self) -> BTreeSet<Subject> {
        let (patterns, mut subjects) = (self.changed_patterns(), BTreeSet::new());
        let globs =
            Vec::from_iter(patterns.iter().map(|pattern| (Glob::new(pattern.parts().0), pattern.parts().1)));
        for side in self.sides() {
            for (server, catalog) in &side.catalogs {
                let latest =
                    if self.after.catalogs.contains_key(server) { &self.after } else { &self.before };
                let is_unlisted = latest.is_unlisted(server);
                let subject = |name: String, is_pattern| Subject { server: server.clone(), name, is_pattern };
                let listed =
                    [List::Tools, List::Prompts].into_iter().flat_map(|list| catalog.items.each(list));
                subjects.extend(
                    listed.filter(|_| !is_unlisted).map(|one| subject(one.item().to_string(), false)),
                );
                let named = globs.iter().filter(|(named, _)| named.matches(server)).map(|(_, name)| *name);
                let unknown =
                    named.filter(|name| is_unlisted || Item::parse(server, name).kind == ItemKind::Resource);
                subjects.extend(unknown.map(|name| subject(name.to_owned(), true)));
            }
            subjects.extend(side.configuration.skills.keys().map(|skill| Subject {
                server: NO_SERVER.into(),
                name: ItemKind::Skill.named(skill).to_string(),
                is_pattern: false,
            }));
        }
        subjects
    }

    /// Those of the changed roles and servers, before and after.
    fn changed_patterns(&self) -> BTreeSet<ToolPattern> {
        let mut patterns = BTreeSet::new();
        for resource in self.changed(ResourceKind::Role).chain(self.changed(ResourceKind::Server)) {
            match resource {
                Resource::Role(role) => {
                    let of_rules =
                        role.rules.iter().flat_map(|rule| rule.effects()).flat_map(|(_, named)| named);
                    patterns.extend(of_rules.cloned());
                    patterns.extend(
                        role.limits.iter().flat_map(|limit| limit.patterns(None).unwrap_or_default()),
                    );
                }
                Resource::Server(server) => {
                    let (name, all) = (Some(&server.name), ["*".to_owned()]);
                    let shared = server.access.iter().map(|share| share.allow.as_slice()).chain([&all[..]]);
                    patterns.extend(
                        shared.flat_map(|named| ToolPattern::all_of(name, named).unwrap_or_default()),
                    );
                    patterns.extend(
                        server.limits.iter().flat_map(|limit| limit.patterns(name).unwrap_or_default()),
                    );
                }
                Resource::Profile(_) | Resource::Skill(_) | Resource::Guard(_) => {}
            }
        }
        patterns
    }

    /// A sentence for each thing that stands in the way of these subjects today.
    pub(super) fn notes_on<'a>(&self, subjects: impl Iterator<Item = &'a Subject>) -> Vec<String> {
        let mut obstacles = BTreeMap::<_, Vec<String>>::new();
        for subject in subjects {
            for obstacle in subject.obstacles(&self.after, &self.locks) {
                obstacles.entry(obstacle).or_default().push(format!("`{}`", subject.label()));
            }
        }
        let note = |(obstacle, names): (Obstacle<'_>, Vec<String>)| {
            let names = some_of(&names);
            match obstacle {
                Obstacle::LockedServer(server) => format!(
                    "server `{server}` is locked, so nobody can use its tools until the lock is lifted"
                ),
                Obstacle::Locked => format!("nobody can use {names} until a lock is lifted"),
                Obstacle::LockedWrites => {
                    format!("writes are locked, so nobody can call {names} until the lock is lifted")
                }
                Obstacle::Pending(server) => {
                    format!("server `{server}` serves nobody until an admin accepts it")
                }
                Obstacle::Withheld => {
                    format!("nobody can use {names} until an admin accepts what is new or changed")
                }
                Obstacle::Unlisted(server) => format!(
                    "the tools of server `{server}` are not known yet, so they are shown as the patterns that name them"
                ),
                Obstacle::Down(server) => {
                    format!("server `{server}` is down, and may have other tools when it is back")
                }
            }
        };
        obstacles.into_iter().map(note).collect()
    }
}
