//! Catalog and policy at one moment. The hot path reads this and nothing else.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, PoisonError};

use protocol::Era;

use crate::catalog::{Catalog, Tool};
use crate::configuration::Configuration;
use crate::live_server::LiveServer;
use crate::{Caller, Gateway};

/// Which tools an endpoint offers, and under which names.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Every server's, named `server__tool`.
    All,
    /// One server's, under their own names.
    Server(&'a str),
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub configuration: Arc<Configuration>,
    offers: BTreeMap<String, Arc<Offer>>,
    by_exposed_name: HashMap<String, (Arc<Offer>, usize)>,
}

/// A server with the catalog that it had when the snapshot was taken.
pub(crate) struct Offer {
    pub server: Arc<LiveServer>,
    pub catalog: Arc<Catalog>,
}

impl Offer {
    pub fn name(&self) -> &str {
        self.server.name()
    }
}

impl Snapshot {
    fn new(configuration: Arc<Configuration>) -> Self {
        let mut snapshot = Self::default();
        for (name, server) in &configuration.servers {
            let offer = Arc::new(Offer { server: server.clone(), catalog: server.catalog() });
            let tools = offer.catalog.tools.iter().enumerate();
            snapshot
                .by_exposed_name
                .extend(tools.map(|(index, tool)| (tool.exposed_name.clone(), (offer.clone(), index))));
            snapshot.offers.insert(name.clone(), offer);
        }
        Self { configuration, ..snapshot }
    }

    pub fn find(&self, scope: Scope<'_>, name: &str) -> Option<(&Offer, &Tool)> {
        match scope {
            Scope::All => {
                self.by_exposed_name.get(name).map(|(offer, index)| (&**offer, &offer.catalog.tools[*index]))
            }
            Scope::Server(server) => {
                self.offers.get(server).and_then(|offer| Some((&**offer, offer.catalog.tool(name)?)))
            }
        }
    }

    fn visible<'a>(&'a self, caller: &Caller, scope: Scope<'a>) -> impl Iterator<Item = &'a Tool> + use<'a> {
        let access = self.configuration.policy.access(&caller.principal);
        let offers = self.offers.values().filter(move |offer| match scope {
            Scope::All => true,
            Scope::Server(name) => offer.name() == name,
        });
        let tools = offers.flat_map(|offer| offer.catalog.tools.iter().map(|tool| (offer.name(), tool)));
        tools.filter(move |(server, tool)| access.decide(server, tool.name()).is_ok()).map(|(_, tool)| tool)
    }
}

impl Gateway {
    /// The JSON array of the tools that the caller may use. A server that it may not use looks exactly
    /// like one that does not exist: empty.
    pub fn list_tools(&self, caller: &Caller, scope: Scope<'_>, era: Era) -> String {
        let mut list = String::from("[");
        for tool in self.snapshot.load().visible(caller, scope) {
            if list.len() > 1 {
                list.push(',');
            }
            let name = if matches!(scope, Scope::All) { &tool.exposed_name } else { tool.name() };
            tool.definition.write(&mut list, name, era);
        }
        list + "]"
    }

    /// A server's own instructions, on its own endpoint, for a caller who may use it.
    pub fn instructions(&self, caller: &Caller, scope: Scope<'_>) -> Option<String> {
        let (Scope::Server(name), snapshot) = (scope, self.snapshot.load()) else { return None };
        snapshot.visible(caller, scope).next()?;
        snapshot.offers.get(name)?.catalog.about.instructions.clone()
    }

    /// Swaps in a snapshot with every server's latest catalog, and with `configuration` if that changed.
    pub(crate) fn publish(&self, configuration: Option<Arc<Configuration>>) {
        let _publishing = self.publishing.lock().unwrap_or_else(PoisonError::into_inner);
        let configuration = configuration.unwrap_or_else(|| self.configuration());
        self.snapshot.store(Arc::new(Snapshot::new(configuration)));
    }

    pub(crate) fn configuration(&self) -> Arc<Configuration> {
        self.snapshot.load().configuration.clone()
    }
}
