use model::{Item, ItemKind, ToolPattern};

use crate::Glob;

#[derive(Debug)]
pub(crate) struct Pattern {
    server: Glob,
    /// Absent for a bare `*`, which covers all that the server offers.
    kind: Option<ItemKind>,
    name: Glob,
}

/// Some of what the servers offer. By default, nothing.
#[derive(Debug, Default)]
pub struct Selection(Vec<Pattern>);

impl Pattern {
    pub fn new(pattern: &ToolPattern) -> Self {
        let (server, tool) = pattern.parts();
        let item = Item::parse(tool);
        Self {
            server: Glob::new(server),
            kind: Some(item.kind).filter(|_| tool != "*"),
            name: Glob::new(item.name),
        }
    }

    pub fn covers(&self, server: &str, item: Item<'_>) -> bool {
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
