use std::collections::HashSet;
use std::sync::Arc;

use model::digest::Digest;
use model::{Item, ItemKind, Name, ResourceKind, ServerAudit, Source};

use crate::definition::{ResourceDefinition, ReviewStatus};
use crate::inputs::Inputs;
use crate::items::Items;
use crate::live_server::LiveServer;
use crate::pins::{PinKind, Pinnable};

/// A server with the items that it had when the snapshot was taken, and which of them an admin has accepted.
#[derive(Clone)]
pub struct ServerCatalog {
    pub server: Arc<LiveServer>,
    /// Absent while it is withheld.
    pub description: Option<String>,
    pub items: Arc<Items>,
    pub review_status: ReviewStatus,
    pub audit: Option<ServerAudit>,
    /// Absent if all is served as the backend gives it.
    accepted: Option<Arc<HashSet<Digest>>>,
    defined: Arc<ResourceDefinition>,
    /// The same with each of the lists that users have of their own.
    pub(crate) personal: Vec<Arc<Self>>,
}

impl ServerCatalog {
    pub fn new(server: &Arc<LiveServer>, inputs: &Inputs) -> Option<Self> {
        let name = server.name();
        let defined = inputs.definitions.get(&(ResourceKind::Server, name.to_owned()))?;
        let accepted = inputs.pins.get(name).cloned().unwrap_or_default();
        // No catalog replaces the first until that one is pinned.
        let is_first = defined.source == Source::File && accepted.is_empty();
        let mut catalog = Self {
            server: server.clone(),
            defined: defined.clone(),
            description: None,
            personal: Vec::new(),
            items: server.items(),
            review_status: defined.ownership.review_status,
            audit: defined.resource.as_server()?.audit.clone(),
            accepted: Some(accepted).filter(|_| defined.is_pinned() && !is_first),
        };
        let is_withheld = |text: &String| {
            catalog.review_status != ReviewStatus::Declared
                && catalog.withholds(Some(&Pinnable::text(PinKind::Description, name, text).hash()))
        };
        catalog.description =
            defined.resource.as_server()?.description.clone().filter(|text| !is_withheld(text));
        let with_items = |items: &Arc<Items>| Arc::new(Self { items: items.clone(), ..catalog.clone() });
        let personal = catalog.items.personal.lists.iter().map(with_items).collect();
        Some(Self { personal, ..catalog })
    }

    /// Set if the server has given this principal a list of its own.
    pub fn own(&self, principal: &str) -> Option<&Self> {
        self.personal.get(self.items.personal.place_of(principal)?).map(Arc::as_ref)
    }

    /// As this principal sees it.
    pub fn seen_by(&self, principal: &str) -> &Self {
        self.own(principal).unwrap_or(self)
    }

    /// Those of the item's results: the server's, and those of an override under any of the tool's names.
    pub fn labels_of(&self, item: Item<'_>) -> Vec<&Name> {
        let Some(server) = self.defined.resource.as_server() else { return Vec::new() };
        let mut labels = Vec::from_iter(&server.labels);
        if item.kind == ItemKind::Tool && !server.overrides.is_empty() {
            let aliases = self.items.tool(item.name).into_iter().flat_map(|tool| &tool.aliases);
            let names = aliases.map(String::as_str).chain([item.name]);
            labels.extend(
                names.filter_map(|name| server.overrides.get(name)).flat_map(|changes| &changes.labels),
            );
        }
        labels
    }

    /// `hash` is absent for what is no longer in the catalog.
    pub fn withholds(&self, hash: Option<&Digest>) -> bool {
        self.accepted.as_ref().is_some_and(|accepted| !hash.is_some_and(|hash| accepted.contains(hash)))
    }

    /// Whether it has tools, and an admin has yet to accept every one.
    pub fn withholds_all_tools(&self) -> bool {
        let tools = &self.items.tools;
        !tools.is_empty() && tools.iter().all(|tool| self.withholds(Some(&tool.hash)))
    }

    /// Whether both surely have the same items, accepted alike and shared with the same callers.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items)
            && Arc::ptr_eq(&self.defined, &other.defined)
            && self.accepted.as_ref().map(Arc::as_ptr) == other.accepted.as_ref().map(Arc::as_ptr)
    }

    pub fn name(&self) -> &str {
        self.server.name()
    }
}
