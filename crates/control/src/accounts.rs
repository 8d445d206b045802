//! What a principal has done and has let others do in its name: calls, clients' grants, and connections to backends.
//! Any caller sees and ends its own, and an admin everyone's.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use audit::Audit;
use catalog::{Scope, Snapshots};
use chrono::{DateTime, Utc};
use discovery::tools_on;

use authn::Caller;
use credentials::{Connection, Connections, TokenError};
use model::{ItemKind, Mistake, Outcome};
use oauth::{Grants, OauthGrant};
use store::{DelegationFilter, Store};

use crate::editor::Admin;
use crate::error::AdminError;

/// As many grants as a principal can have.
const MAX_LISTED: usize = 10_000;

/// Without the record's rule and reason, which a caller is not told.
pub struct OwnCall {
    pub time: DateTime<Utc>,
    /// As rules name it. Absent if calls of several tools were counted together.
    pub target: Option<String>,
    pub outcome: Outcome,
    /// How many calls it stands for, if they were counted together.
    pub count: Option<u64>,
    pub duration_ms: Option<f64>,
    pub client: Option<String>,
}

/// A server at which each user has an account.
pub struct PersonalServer {
    pub name: String,
    pub connection: Option<Connection>,
    /// The connection was made for another definition of the server, and is not used.
    pub is_outdated: bool,
    /// Where the caller connects or replaces its connection, if it can.
    pub link: Option<String>,
}

pub struct Accounts {
    pub snapshots: Snapshots,
    pub store: Store,
    pub audit: Audit,
    pub grants: Arc<Grants>,
    pub connections: Connections,
}

impl Accounts {
    pub async fn grants(
        &self,
        _: &Admin,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<OauthGrant>, store::Error> {
        self.grants.list(filter, limit).await
    }

    /// Returns how many there were.
    pub async fn revoke_grants(
        &self,
        admin: &Admin,
        filter: DelegationFilter<'_>,
    ) -> Result<usize, store::Error> {
        self.grants.revoke(filter, admin.caller().actor()).await
    }

    pub async fn connections(
        &self,
        _: &Admin,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<Connection>, store::Error> {
        self.list_connections(filter, limit).await
    }

    /// Oldest first, with those that are no longer sent marked as such.
    async fn list_connections(
        &self,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<Connection>, store::Error> {
        let mut connections = self.connections.list(filter, limit).await?;
        let (snapshot, mut in_use) = (self.snapshots.load_full(), HashSet::new());
        for server in BTreeSet::from_iter(connections.iter().map(|connection| connection.server.clone())) {
            let Some(tokens) = snapshot.user_tokens(&server) else { continue };
            in_use.extend(tokens.in_use(filter, limit).await?.into_iter().map(|connection| connection.id));
        }
        connections.iter_mut().for_each(|connection| connection.outdated = !in_use.contains(&connection.id));
        Ok(connections)
    }

    pub async fn disconnect(&self, admin: &Admin, id: &str) -> Result<(), AdminError> {
        let filter = DelegationFilter { id: Some(id), ..DelegationFilter::default() };
        let was_there = self.end_connections(admin.caller(), filter).await? > 0;
        was_there.then_some(()).ok_or_else(|| AdminError::NotFound(format!("connection `{id}`")))
    }

    /// Ends the principal's connections to all servers, and returns how many there were.
    pub async fn disconnect_all(&self, admin: &Admin, principal: &str) -> Result<usize, store::Error> {
        let filter = DelegationFilter { principal: Some(principal), ..DelegationFilter::default() };
        self.end_connections(admin.caller(), filter).await
    }

    /// Stores a service's own API token for a server, in the place of any earlier one.
    pub async fn store_own_secret(
        &self,
        caller: &Caller,
        server: &str,
        secret: &str,
        username: Option<&str>,
    ) -> Result<Connection, AdminError> {
        // An agent holds a person's access token, and must never be in a position to ask them for a secret.
        if caller.principal.key_hash().is_none() || caller.principal.grant().is_some() {
            return Err(AdminError::Forbidden(
                "only a service may send a token here, with its API key; a person pastes theirs at the link that a call gives, or under My access in the console".into(),
            ));
        }
        let snapshot = self.snapshots.load_full();
        let is_awaited = snapshot.catalogs.get(server).is_some_and(|catalog| {
            snapshot
                .configuration
                .gate(&caller.principal, &Scope::All)
                .awaits(catalog, ItemKind::Tool.named("*"))
        });
        if !is_awaited && tools_on(&snapshot, caller, server).is_err() {
            return Err(AdminError::NotFound(format!(
                "server `{}` with tools for you",
                model::clip(server, 100)
            )));
        }
        let tokens = snapshot.user_tokens(server);
        let Some((tokens, prompt)) = tokens.as_ref().and_then(|tokens| Some((tokens, tokens.prompt()?)))
        else {
            return Err(AdminError::Conflict(format!(
                "server `{server}` takes no token of yours, since its credential is not a `user_secret`"
            )));
        };
        let secret = prompt.read(secret, username).map_err(|problem| Mistake::at("", problem))?;
        Ok(tokens.store_pasted(&caller.principal, &secret, caller.actor()).await?)
    }

    /// Oldest first.
    pub async fn own_connections(
        &self,
        caller: &Caller,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Connection>, store::Error> {
        self.list_connections(DelegationFilter { after, ..own(caller) }, limit).await
    }

    /// False if the caller had no connection to this server.
    pub async fn disconnect_own(&self, caller: &Caller, server: &str) -> Result<bool, store::Error> {
        Ok(self.end_connections(caller, DelegationFilter { server: Some(server), ..own(caller) }).await? > 0)
    }

    async fn end_connections(
        &self,
        caller: &Caller,
        filter: DelegationFilter<'_>,
    ) -> Result<usize, store::Error> {
        self.connections
            .disconnect(filter, caller.actor(), |server| self.snapshots.load().user_tokens(server))
            .await
    }
    /// Newest first, without repeats of an idempotency key, and without refusals of what is not in the caller's catalog.
    /// The trail names, times and counts a hidden tool's refusals otherwise than a missing one's, so even their number
    /// or their place in the list would tell the two apart.
    pub async fn own_calls(&self, caller: &Caller, limit: usize) -> Result<Vec<OwnCall>, store::Error> {
        _ = self.audit.flush_queued().await;
        let shown: Vec<String> = {
            let snapshot = self.snapshots.load();
            let tools = snapshot.visible_tools(caller, &Scope::All);
            tools.into_iter().map(|(server, tool)| format!("{server}/{}", tool.name())).collect()
        };
        let mut calls = Vec::new();
        for row in self.store.own_calls(&caller.principal.id, &shown, limit).await? {
            let prefix = row.server.map(|server| server + "/").unwrap_or_default();
            calls.push(OwnCall {
                time: row.time,
                target: row.tool.map(|tool| prefix + &tool),
                outcome: row.outcome.parse().map_err(store::Error::unreadable)?,
                count: (row.calls > 1).then_some(row.calls as u64),
                duration_ms: row.duration_us.map(|micros| micros as f64 / 1000.0),
                client: row.client,
            });
        }
        Ok(calls)
    }

    /// Newest first.
    pub async fn own_grants(&self, caller: &Caller) -> Result<Vec<OauthGrant>, store::Error> {
        let mut grants = self.grants.list(own(caller), MAX_LISTED).await?;
        grants.sort_by_key(|grant| std::cmp::Reverse(grant.created_at));
        Ok(grants)
    }

    /// False if the caller has no such grant.
    pub async fn revoke_own_grant(&self, caller: &Caller, id: &str) -> Result<bool, store::Error> {
        let filter = DelegationFilter { id: Some(id), ..own(caller) };
        Ok(self.grants.revoke(filter, caller.actor()).await? > 0)
    }

    /// Those that the caller is connected to, and then those that have tools for it.
    pub async fn personal_servers(&self, caller: &Caller) -> Result<Vec<PersonalServer>, store::Error> {
        let snapshot = self.snapshots.load_full();
        let link_to = |name: &str| match snapshot.user_tokens(name)?.not_connected(&caller.principal, "") {
            TokenError::NotConnected { link, .. } => Some(link),
            _ => None,
        };
        let mut servers = Vec::new();
        for connection in self.own_connections(caller, None, MAX_LISTED).await? {
            let (name, is_outdated) = (connection.server.clone(), connection.outdated);
            servers.push(PersonalServer {
                link: link_to(&name),
                name,
                connection: Some(connection),
                is_outdated,
            });
        }
        for name in snapshot.catalogs.keys() {
            if snapshot.user_tokens(name).is_some()
                && servers.iter().all(|server| server.name != *name)
                && tools_on(&snapshot, caller, name).is_ok()
            {
                let link = link_to(name);
                servers.push(PersonalServer {
                    name: name.clone(),
                    connection: None,
                    is_outdated: false,
                    link,
                });
            }
        }
        Ok(servers)
    }
}

fn own(caller: &Caller) -> DelegationFilter<'_> {
    DelegationFilter { principal: Some(&caller.principal.id), ..DelegationFilter::default() }
}
