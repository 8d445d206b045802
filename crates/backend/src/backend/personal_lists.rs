//! Listing a server for each of its users, when it lists to nobody else.
//!
//! Most servers give everyone the same list, so users who were given the same share one copy. One of them is asked
//! again each hour, and the others only if that one's list has changed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use chrono::Utc;
use credentials::{Connection, DiscoveredAs, TokenError};
use futures_util::future::join_all;
use model::Hex;
use model::digest::sha256;

use super::awaited_lists::Setback;
use super::{Backend, DiscoveryError};
use crate::failure::Failure;
use crate::listing::{ListedTool, ListedUser, Listing, PersonalListing};

/// A listing is done in a user's name, so it is done seldom.
const RECHECK: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(10);
const USERS_AT_ONCE: usize = 8;
/// Bound (Backends): All the different lists of tools that one server gives its users. Further users' calls are `unavailable`.
const MAX_PERSONAL_BYTES: usize = 16 * 1024 * 1024;

/// Keeps one server's lists up to date, a few users at a time.
#[derive(Default)]
pub struct PersonalLister {
    /// The id of the newest connection that was seen.
    newest: String,
    /// For each connection whose listing failed, when to try again and the pause that led there.
    retries: HashMap<String, (Instant, Duration)>,
    next_update: Option<Duration>,
}

impl PersonalLister {
    /// Resolves when a user has connected, on any replica, or when a list is due or a call waits for one.
    pub async fn due(&mut self, backend: &Backend) {
        let pause = self.next_update.take().unwrap_or(RECHECK);
        match backend.users() {
            Some(users) => tokio::select! {
                _ = tokio::time::timeout(pause, users.connected_after_id(None, &self.newest)) => {}
                () = backend.awaited_lists.asked.notified() => {}
            },
            None => std::future::pending().await,
        }
    }

    /// The server's whole catalog. `previous` is the one that was stored last, by any replica.
    pub async fn update(
        &mut self,
        backend: &Backend,
        invitation: Listing,
        mut previous: Listing,
    ) -> Result<Listing, DiscoveryError> {
        let error = |failure: Failure| DiscoveryError(failure.into());
        let Some(users) = backend.users() else { return Ok(invitation) };
        // Before the connections are read, so that none of these is newer than they are.
        let mut awaited = backend.awaited_lists.wanted();
        let connections =
            users.connections(None).await.map_err(|cause| error(TokenError::from(cause).into()))?;
        self.newest = connections.last().map(|newest| newest.id.clone()).unwrap_or_default();
        let live: HashSet<_> = connections.iter().map(|connection| connection.id.as_str()).collect();
        let mut lists = std::mem::take(&mut previous.personal);
        lists.iter_mut().for_each(|list| list.users.retain(|user| live.contains(user.connection.as_str())));
        self.retries.retain(|id, _| live.contains(id.as_str()));

        awaited.retain(|id| {
            let mut with_tools = lists.iter().filter(|list| !list.listing.tools.is_empty());
            let is_missing = live.contains(id.as_str())
                && !with_tools.any(|list| list.users.iter().any(|user| user.connection == *id));
            if !is_missing {
                backend.awaited_lists.settle(id, None);
            }
            is_missing
        });
        let mut due = Vec::from_iter(connections.iter().filter(|user| awaited.contains(&user.id)));
        due.extend(self.waiting(&lists, &connections).into_iter().filter(|user| !awaited.contains(&user.id)));
        let (now, later) = due.split_at(due.len().min(USERS_AT_ONCE));
        let listings =
            Vec::from_iter(now.iter().map(|user| backend.list_for(users, user, awaited.contains(&user.id))));
        let mut outage = None;
        for (user, outcome) in now.iter().zip(join_all(listings).await) {
            let is_empty = outcome.as_ref().is_ok_and(|listing| listing.tools.is_empty());
            let placed = outcome.and_then(|listing| place(&mut lists, user, listing));
            if awaited.contains(&user.id) {
                let setback = placed.as_ref().err().map(Setback::of);
                backend.awaited_lists.settle(&user.id, setback.or_else(|| is_empty.then(Setback::no_tools)));
            }
            let Err(failure) = placed else {
                self.retries.remove(&user.id);
                continue;
            };
            let (server, principal) = (&user.server, &user.principal);
            tracing::warn!(server, principal, error = failure.symptom(), "cannot list a user's tools");
            let is_users_own = matches!(failure, Failure::Token(TokenError::NotConnected { .. }));
            if lists.is_empty() && !is_users_own && !backend.is_refusal(&failure) {
                outage = Some(failure);
                continue;
            }
            let pause = self.retries.get(&user.id).map_or(FIRST_RETRY, |(_, pause)| RECHECK.min(*pause * 4));
            self.retries.insert(user.id.clone(), (Instant::now() + pause, pause));
        }
        lists.retain(|list| !list.users.is_empty());
        if let Some(failure) = outage.filter(|_| lists.is_empty() && later.is_empty()) {
            return Err(error(failure));
        }
        let retries =
            self.retries.values().filter_map(|(time, _)| time.checked_duration_since(Instant::now()));
        self.next_update = match (now, later) {
            ([], _) => retries.min(),
            // For users whose list has just come into doubt, and for a connection that was committed out of order.
            (_, []) => Some(FIRST_RETRY),
            _ => Some(if lists.is_empty() { FIRST_RETRY } else { Duration::ZERO }),
        };
        let shared = match common_to(&lists).map_err(|cause| error(Failure::unusable(cause)))? {
            Some(common) => common,
            // The last user has disconnected. The outline stays, and its next caller is asked to connect.
            None if lists.is_empty() && previous.about.listed_by == DiscoveredAs::User => previous,
            None => invitation,
        };
        Ok(Listing { personal: lists, ..shared })
    }

    /// Those who have no list come first, beginning with the newest, who may be waiting for it.
    fn waiting<'a>(&self, lists: &[PersonalListing], connections: &'a [Connection]) -> Vec<&'a Connection> {
        let may_try = |id: &str| self.retries.get(id).is_none_or(|(time, _)| *time <= Instant::now());
        let (mut has_list, mut is_stale) = (HashSet::new(), HashSet::new());
        for PersonalListing { users, .. } in lists {
            has_list.extend(users.iter().map(|user| &user.connection));
            is_stale
                .extend(users.iter().filter(|user| user.listed_at.is_none()).map(|user| &user.connection));
            if users.iter().all(|user| user.listed_at < Some(Utc::now() - RECHECK)) {
                let able = users.iter().filter(|user| may_try(&user.connection));
                is_stale.extend(able.min_by_key(|user| user.listed_at).map(|user| &user.connection));
            }
        }
        let newest_first = || connections.iter().rev().filter(|connection| may_try(&connection.id));
        let new = newest_first().filter(|connection| !has_list.contains(&connection.id));
        new.chain(newest_first().filter(|connection| is_stale.contains(&connection.id))).collect()
    }
}

/// Moves the user to the list that they have just been given.
fn place(lists: &mut Vec<PersonalListing>, user: &Connection, listing: Listing) -> Result<(), Failure> {
    let json = serde_json::to_vec(&listing).map_err(Failure::unusable)?;
    let (digest, bytes) = (Hex(sha256(&json)), json.len());
    for list in lists.iter_mut() {
        let Some(index) = list.users.iter().position(|listed| listed.connection == user.id) else { continue };
        if list.users.remove(index).listed_at.is_some() && list.digest != digest {
            list.users.iter_mut().for_each(|other| other.listed_at = None);
        }
    }
    let user = ListedUser {
        principal: user.principal.clone(),
        connection: user.id.clone(),
        listed_at: Some(Utc::now()),
    };
    let used: usize = lists.iter().filter(|list| !list.users.is_empty()).map(|list| list.bytes).sum();
    match lists.iter_mut().find(|list| list.digest == digest) {
        Some(same) => same.users.push(user),
        None if used > 0 && used + bytes > MAX_PERSONAL_BYTES => {
            return Err(Failure::Unusable(format!(
                "its users' lists are over the limit of {MAX_PERSONAL_BYTES} bytes; set `catalog_credential`"
            )));
        }
        None => lists.push(PersonalListing { users: vec![user], listing, digest, bytes }),
    }
    Ok(())
}

/// The tools that every user has, apart from users who have none. The catalog reduces them to their outlines.
fn common_to(lists: &[PersonalListing]) -> serde_json::Result<Option<Listing>> {
    let mut listings = lists.iter().map(|list| &list.listing).filter(|listing| !listing.tools.is_empty());
    let Some(first) = listings.next() else { return Ok(None) };
    let mut common: Listing = serde_json::from_str(&serde_json::to_string(first)?)?;
    for other in listings {
        let names: HashSet<_> = other.tools.iter().map(ListedTool::name).collect();
        common.tools.retain(|tool| names.contains(&tool.name()));
    }
    Ok(Some(common).filter(|common| !common.tools.is_empty()))
}
