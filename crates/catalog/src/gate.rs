//! What stands between a caller and the catalog. Listing, searching, describing, calling, notifying and explaining
//! all ask the same [`Gate`].

use model::{Item, ItemKind, Lock, NO_SERVER};
use policy::{Access, Hints, Locks, Reachable, Refusal, RoleSet, Target};

use crate::definition::ReviewStatus;
use crate::items::CatalogItem;
use crate::server_catalog::ServerCatalog;

pub struct Gate<'a> {
    pub access: Access<'a>,
    pub(crate) locks: &'a Locks,
}

/// Why an item is out of a caller's reach.
pub enum Barrier<'a> {
    Pending,
    Withheld,
    Policy(Refusal<'a>),
    Locked(&'a Lock),
}

impl<'a> Gate<'a> {
    pub fn with_unknown_token(self) -> Self {
        Self { access: self.access.with_unknown_token(), ..self }
    }

    /// The caller's roles, if everyone who has just these sees the same at one endpoint.
    pub fn deciding_roles(&self) -> Option<&RoleSet> {
        self.access.deciding_roles().filter(|_| self.locks.on_caller(self.access.caller()).is_none())
    }

    pub fn shows(&self, catalog: &'a ServerCatalog, offered: CatalogItem<'a>) -> bool {
        self.reach_listed(catalog, offered.item(), Some(offered)).is_ok()
    }

    pub fn reach(&self, catalog: &'a ServerCatalog, item: Item<'a>) -> Result<Reachable<'a>, Barrier<'a>> {
        let catalog = catalog.seen_by(&self.access.caller().id);
        self.reach_listed(catalog, item, catalog.items.find(item))
    }

    fn reach_listed(
        &self,
        catalog: &'a ServerCatalog,
        item: Item<'a>,
        listed: Option<CatalogItem<'a>>,
    ) -> Result<Reachable<'a>, Barrier<'a>> {
        if catalog.review_status == ReviewStatus::Pending {
            return Err(Barrier::Pending);
        }
        if item.kind != ItemKind::Resource && catalog.withholds(listed.map(CatalogItem::hash)) {
            return Err(Barrier::Withheld);
        }
        let hints = match listed {
            Some(CatalogItem::Tool(tool)) => tool.hints,
            _ if item.kind == ItemKind::Tool => Hints::WORST,
            _ => Hints::READING,
        };
        let aliases = listed.and_then(CatalogItem::tool).map_or(&[][..], |tool| &tool.aliases);
        self.reach_target(Target { server: catalog.name(), item, aliases, hints })
    }

    /// Whether the caller's roles would let it reach this item of a server that has not yet said what it offers.
    pub fn awaits(&self, catalog: &'a ServerCatalog, item: Item<'a>) -> bool {
        let target = |hints| Target { server: catalog.name(), item, aliases: &[], hints };
        catalog.review_status != ReviewStatus::Pending
            && catalog.server.has_never_listed()
            && [Hints::WORST, Hints::READING]
                .into_iter()
                .any(|hints| self.reach_target(target(hints)).is_ok())
    }

    pub fn reach_skill(&self, name: &'a str) -> Result<Reachable<'a>, Barrier<'a>> {
        let item = ItemKind::Skill.named(name);
        self.reach_target(Target { server: NO_SERVER, item, aliases: &[], hints: Hints::READING })
    }

    /// A lock comes last, so that it does not give away a tool that the caller may not see.
    fn reach_target(&self, target: Target<'a>) -> Result<Reachable<'a>, Barrier<'a>> {
        let reachable = self.access.reach(target).map_err(Barrier::Policy)?;
        match self.locks.on_caller(self.access.caller()).or_else(|| self.locks.on(target)) {
            Some(lock) => Err(Barrier::Locked(lock)),
            None => Ok(reachable),
        }
    }
}
