use std::sync::Arc;

use foldhash::HashMap;
use model::{Item, ItemKind, ToolPattern};

use crate::Glob;
use crate::members::RoleSet;

#[derive(Debug)]
struct Pattern {
    server: Glob,
    /// Absent for a bare `*`, which covers all that the server offers.
    kind: Option<ItemKind>,
    name: Glob,
}

/// Some of what the servers offer. By default, nothing.
#[derive(Debug, Default)]
pub struct Selection(Vec<Pattern>);

/// Values by their patterns, so that finding those for an item passes over other servers', other tools' and
/// other roles'.
pub(crate) struct PatternIndex<T> {
    values: Vec<T>,
    /// Roles repeat patterns, and one copy is more often in the processor's cache.
    patterns: HashMap<ToolPattern, Arc<Pattern>>,
    by_server: HashMap<String, ServerEntries>,
    /// By role, since every role may have one such as `*/delete_*`.
    of_several_servers: HashMap<Option<usize>, Vec<Entry>>,
}

#[derive(Default)]
struct ServerEntries {
    by_name: HashMap<String, Vec<Entry>>,
    of_several_names: Vec<Entry>,
}

/// One pattern of a value.
struct Entry {
    place: usize,
    /// Absent if it is for everyone.
    role: Option<usize>,
    pattern: Arc<Pattern>,
}

impl Pattern {
    fn new(pattern: &ToolPattern) -> Self {
        let (server, tool) = pattern.parts();
        let item = Item::parse(server, tool);
        Self {
            server: Glob::new(server),
            kind: Some(item.kind).filter(|_| tool != "*"),
            name: Glob::new(item.name),
        }
    }

    fn covers(&self, server: &str, item: Item<'_>) -> bool {
        self.kind.is_none_or(|kind| kind == item.kind)
            && self.server.matches(server)
            && self.name.matches(item.name)
    }
}

impl Selection {
    pub const NOTHING: &Self = &Self(Vec::new());

    pub fn new(patterns: &[ToolPattern]) -> Self {
        Self(patterns.iter().map(Pattern::new).collect())
    }

    pub fn covers(&self, server: &str, item: Item<'_>) -> bool {
        self.0.iter().any(|pattern| pattern.covers(server, item))
    }
}

impl<T> Default for PatternIndex<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            patterns: HashMap::default(),
            by_server: HashMap::default(),
            of_several_servers: HashMap::default(),
        }
    }
}

impl<T> PatternIndex<T> {
    pub fn insert(&mut self, patterns: &[ToolPattern], role: Option<usize>, value: T) {
        for written in patterns {
            let pattern = self
                .patterns
                .entry(written.clone())
                .or_insert_with(|| Arc::new(Pattern::new(written)))
                .clone();
            let entries = match (&pattern.server, &pattern.name) {
                (Glob::Wild { .. }, _) => self.of_several_servers.entry(role).or_default(),
                (Glob::Exact(server), name) => {
                    let entries = self.by_server.entry(server.clone()).or_default();
                    match name {
                        Glob::Exact(name) => entries.by_name.entry(name.clone()).or_default(),
                        Glob::Wild { .. } => &mut entries.of_several_names,
                    }
                }
            };
            entries.push(Entry { place: self.values.len(), role, pattern });
        }
        self.values.push(value);
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.values.iter()
    }

    /// Those for the item, and then those for its aliases that `restricts` picks, each once.
    pub fn find_with_aliases(
        &self,
        server: &str,
        item: Item<'_>,
        aliases: &[String],
        roles: Option<&RoleSet>,
        restricts: impl Fn(&T) -> bool,
    ) -> Vec<&T> {
        let mut found = self.find(server, item, roles);
        for other in aliases.iter().flat_map(|alias| self.find(server, item.kind.named(alias), roles)) {
            if restricts(other) && !found.iter().any(|known| std::ptr::eq(*known, other)) {
                found.push(other);
            }
        }
        found
    }

    /// Each once, in the order in which they were put in. With `roles`, only those that are for them.
    pub fn find(&self, server: &str, item: Item<'_>, roles: Option<&RoleSet>) -> Vec<&T> {
        let mut places = Vec::new();
        let mut take = |entries: &Vec<Entry>| {
            let is_wanted = |entry: &&Entry| {
                entry.role.zip(roles).is_none_or(|(role, roles)| roles.has(role))
                    && entry.pattern.covers(server, item)
            };
            places.extend(entries.iter().filter(is_wanted).map(|entry| entry.place));
        };
        if let Some(entries) = self.by_server.get(server) {
            entries.by_name.get(item.name).into_iter().chain([&entries.of_several_names]).for_each(&mut take);
        }
        match roles.filter(|_| !self.of_several_servers.is_empty()) {
            Some(roles) => roles
                .iter()
                .map(Some)
                .chain([None])
                .filter_map(|role| self.of_several_servers.get(&role))
                .for_each(take),
            None => self.of_several_servers.values().for_each(take),
        }
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &self.values[place]).collect()
    }
}
