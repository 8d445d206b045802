//! Each user's own list of a server's tools, and the outline that everyone else gets.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use backend::{ListedTool, Listing};
use model::digest::Digest;

use super::{Items, vet_tool};
use crate::pins::{PinKind, Pinnable};

/// Empty unless the server lists only to those who have connected.
#[derive(Default)]
pub struct PersonalItems {
    pub lists: Vec<Arc<Items>>,
    /// A place in `lists`, and the id of the connection that it was listed with.
    pub(super) by_principal: HashMap<String, (usize, String)>,
}

impl PersonalItems {
    /// Which of `lists` is this principal's.
    pub fn place_of(&self, principal: &str) -> Option<usize> {
        self.by_principal.get(principal).map(|(place, _)| *place)
    }

    /// The id of the connection that this principal's list was fetched with.
    pub fn connection_of(&self, principal: &str) -> Option<&str> {
        self.by_principal.get(principal).map(|(_, connection)| connection.as_str())
    }
}

impl Items {
    /// Those whose hash `is_wanted`, of every user's list.
    pub fn pinnables(&self, server: &str, is_wanted: impl Fn(&Digest) -> bool) -> Vec<Pinnable> {
        if self.personal.lists.is_empty() && !self.is_outline {
            return self.own_pinnables(server, is_wanted);
        }
        let mut seen = HashSet::new();
        let all = self.in_full().flat_map(|list| list.own_pinnables(server, &is_wanted));
        let mut pieces = Vec::from_iter(all.filter(|piece| seen.insert(piece.hash())));
        // Under one name, accepting one user's version would withdraw another's.
        for piece in pieces.iter_mut().filter(|piece| piece.kind == PinKind::Tool) {
            let hash = piece.hash();
            if self.in_full().filter_map(|list| list.tool(&piece.name)).any(|tool| tool.hash != hash) {
                piece.name = format!("{} ({})", piece.name, hex::encode(&hash[..4]));
            }
        }
        pieces
    }

    pub fn pinned_hashes(&self) -> impl Iterator<Item = &Digest> {
        let mut seen = HashSet::new();
        let hashes = self.in_full().flat_map(Self::own_hashes);
        hashes.filter(move |hash| self.personal.lists.is_empty() || seen.insert(*hash))
    }

    /// The lists that hold definitions as the backend gave them.
    fn in_full(&self) -> impl Iterator<Item = &Self> {
        Some(self)
            .filter(|own| !own.is_outline)
            .into_iter()
            .chain(self.personal.lists.iter().map(Arc::as_ref))
    }
}

/// Each outline keeps the hash of the tool that it stands for, so it is withheld for as long as that is.
pub(super) fn reduce_to_outline(listing: &mut Listing) {
    let Listing { tools, about, .. } = listing;
    about.shared_defaults.clear();
    about.shared_results.clear();
    tools.retain_mut(|tool: &mut ListedTool| {
        let hash = tool.hash;
        let is_usable = tool.reduce_to_outline().is_ok() && vet_tool(tool, about).is_ok();
        tool.hash = hash;
        is_usable
    });
}
