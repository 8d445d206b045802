//! Catalog and policy at one moment. The hot path reads this and nothing else.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, PoisonError};

use identity::Audience;
use model::ServerName;
use protocol::{Era, List};

use crate::access::decide;
use crate::catalog::{Catalog, Offered, Tool};
use crate::configuration::Configuration;
use crate::live_server::LiveServer;
use crate::{Caller, Gateway};

/// What an endpoint offers, and under which names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Every server's, named `server__tool`.
    All,
    /// One server's, under their own names.
    Server(ServerName),
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub configuration: Arc<Configuration>,
    pub offers: BTreeMap<String, Arc<Offer>>,
    /// From each name on `/mcp` to a place in a catalog.
    tools: HashMap<String, (Arc<Offer>, usize)>,
    prompts: HashMap<String, (Arc<Offer>, usize)>,
}

/// A server with the catalog that it had when the snapshot was taken.
pub(crate) struct Offer {
    pub server: Arc<LiveServer>,
    pub catalog: Arc<Catalog>,
}

impl Scope {
    pub fn audience(&self) -> Audience<'_> {
        match self {
            Self::All => Audience::AllTools,
            Self::Server(name) => Audience::Server(name.as_str()),
        }
    }

    pub(crate) fn covers(&self, server: &str) -> bool {
        !matches!(self, Self::Server(name) if name.as_str() != server)
    }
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
            let places = || (0..).map(|index| (offer.clone(), index));
            snapshot
                .tools
                .extend(offer.catalog.tools.iter().map(|tool| tool.exposed_name.clone()).zip(places()));
            snapshot
                .prompts
                .extend(offer.catalog.prompts.iter().map(|prompt| prompt.exposed_key.clone()).zip(places()));
            snapshot.offers.insert(name.clone(), offer.clone());
        }
        Self { configuration, ..snapshot }
    }

    pub fn tool(&self, scope: &Scope, name: &str) -> Option<(&Offer, &Tool)> {
        match scope {
            Scope::All => self.tools.get(name).map(|(offer, index)| (&**offer, &offer.catalog.tools[*index])),
            Scope::Server(server) => {
                self.offers.get(server.as_str()).and_then(|offer| Some((&**offer, offer.catalog.tool(name)?)))
            }
        }
    }

    /// With the server's own name for it.
    pub fn prompt(&self, scope: &Scope, name: &str) -> Option<(&Offer, &str)> {
        let (offer, prompt) = match scope {
            Scope::All => {
                self.prompts.get(name).map(|(offer, index)| (offer, &offer.catalog.prompts[*index]))?
            }
            Scope::Server(server) => {
                let offer = self.offers.get(server.as_str())?;
                (offer, offer.catalog.prompts.iter().find(|prompt| prompt.entry.key() == name)?)
            }
        };
        Some((offer, prompt.entry.key()))
    }

    /// What the caller may use of one list, on the servers that `is_wanted`, each with its server.
    pub fn visible<'a>(
        &'a self,
        caller: &Caller,
        list: List,
        is_wanted: impl Fn(&str) -> bool + 'a,
    ) -> Box<dyn Iterator<Item = (&'a str, Offered<'a>)> + 'a> {
        let access = self.configuration.policy.access(&caller.principal);
        let offers = self.offers.values().filter(move |offer| is_wanted(offer.name()));
        let all =
            offers.flat_map(move |offer| offer.catalog.each(list).map(|offered| (offer.name(), offered)));
        Box::new(all.filter(move |(server, offered)| decide(&access, server, offered.item()).is_ok()))
    }
}

impl Gateway {
    /// The JSON array of what the caller may use. A server that it may not use looks exactly like one that
    /// does not exist: empty.
    pub fn list(&self, caller: &Caller, scope: &Scope, list: List, era: Era) -> String {
        let mut json = String::from("[");
        for (_, offered) in self.snapshot.load().visible(caller, list, |server| scope.covers(server)) {
            if json.len() > 1 {
                json.push(',');
            }
            offered.write(&mut json, *scope == Scope::All, era);
        }
        json + "]"
    }

    /// A server's own instructions, on its own endpoint, for a caller who may use it.
    pub fn instructions(&self, caller: &Caller, scope: &Scope) -> Option<String> {
        let (Scope::Server(name), snapshot) = (scope, self.snapshot.load()) else { return None };
        List::ALL
            .into_iter()
            .find_map(|list| snapshot.visible(caller, list, |server| scope.covers(server)).next())?;
        snapshot.offers.get(name.as_str())?.catalog.about.instructions.clone()
    }

    /// Swaps in a snapshot with every server's latest catalog, and with `configuration` if that changed.
    pub(crate) fn publish(&self, configuration: Option<Arc<Configuration>>) {
        let _publishing = self.publishing.lock().unwrap_or_else(PoisonError::into_inner);
        let configuration = configuration.unwrap_or_else(|| self.configuration());
        self.snapshot.store(Arc::new(Snapshot::new(configuration)));
        self.published.send_replace(());
    }

    pub(crate) fn configuration(&self) -> Arc<Configuration> {
        self.snapshot.load().configuration.clone()
    }
}
