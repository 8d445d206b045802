//! What a principal has done and has let others do in its name: calls, clients' grants, and connections to backends.
//! Any caller sees and ends its own, and an admin everyone's.

use std::sync::Arc;

use audit::Audit;
use catalog::{Scope, Snapshots};
use chrono::{DateTime, Utc};
use discovery::tools_on;

use authn::Caller;
use credentials::{Connection, Connections, TokenError};
use model::{AuditFilter, AuditKind, AuditRecord, Item, NO_SERVER, Outcome};
use oauth::{Grants, OauthGrant};
use store::{DelegationFilter, Order, Store};

use crate::editor::Admin;
use crate::error::AdminError;

const MAX_LISTED: usize = 1000;

/// Without the record's rule and reason, which a caller is not told.
pub struct OwnCall {
    pub time: DateTime<Utc>,
    /// As rules name it. Absent for a refusal of something hidden, which must look like one of nothing at all.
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
    /// Where the caller connects, if it can.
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
        self.connections.list(filter, limit).await
    }

    pub async fn disconnect(&self, admin: &Admin, id: &str) -> Result<(), AdminError> {
        let filter = DelegationFilter { id: Some(id), ..DelegationFilter::default() };
        let was_there = self.end_connection(admin.caller(), filter).await?;
        was_there.then_some(()).ok_or_else(|| AdminError::NotFound(format!("connection `{id}`")))
    }

    /// Oldest first.
    pub async fn own_connections(
        &self,
        caller: &Caller,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Connection>, store::Error> {
        self.connections.list(DelegationFilter { after, ..own(caller) }, limit).await
    }

    /// False if the caller had no connection to this server.
    pub async fn disconnect_own(&self, caller: &Caller, server: &str) -> Result<bool, store::Error> {
        self.end_connection(caller, DelegationFilter { server: Some(server), ..own(caller) }).await
    }

    async fn end_connection(
        &self,
        caller: &Caller,
        filter: DelegationFilter<'_>,
    ) -> Result<bool, store::Error> {
        self.connections
            .disconnect(filter, caller.actor(), |server| self.snapshots.load().user_tokens(server))
            .await
    }
    /// Newest first.
    pub async fn own_calls(&self, caller: &Caller, limit: usize) -> Result<Vec<OwnCall>, store::Error> {
        _ = self.audit.flush_queued().await;
        let principal = Some(caller.principal.id.clone());
        let filter = AuditFilter { principal, kind: Some(AuditKind::Call), ..AuditFilter::default() };
        let (records, _) = self.store.audit_records(&filter, Order::NewestFirst, None, limit).await?;
        let snapshot = self.snapshots.load();
        let gate = snapshot.configuration.gate(&caller.principal, &Scope::All);
        let is_shown = |server: &str, tool: &str| {
            let (catalog, item) = (snapshot.catalogs.get(server), Item::parse(server, tool));
            catalog.is_some_and(|catalog| {
                catalog.items.find(item).is_some_and(|listed| gate.shows(catalog, listed))
            })
        };
        let own = |record: AuditRecord| {
            let count = audit::Counted::of(&record).map(|counted| counted.count);
            let AuditRecord { time, server, tool, outcome, duration_ms, client, .. } = record;
            let server = server.as_deref().unwrap_or(NO_SERVER);
            let tool = tool.filter(|tool| outcome != Outcome::Denied || is_shown(server, tool));
            let target = tool.map(|tool| if server == NO_SERVER { tool } else { format!("{server}/{tool}") });
            OwnCall { time, target, outcome, count, duration_ms, client }
        };
        Ok(records.into_iter().map(own).collect())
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
        let connected = |connection: Connection| PersonalServer {
            name: connection.server.clone(),
            connection: Some(connection),
            link: None,
        };
        let mut servers =
            Vec::from_iter(self.own_connections(caller, None, MAX_LISTED).await?.into_iter().map(connected));
        let snapshot = self.snapshots.load();
        for name in snapshot.catalogs.keys() {
            if let Some(tokens) = snapshot.user_tokens(name)
                && servers.iter().all(|server| server.name != *name)
                && tools_on(&snapshot, caller, name).is_ok()
            {
                let link = match tokens.not_connected(&caller.principal, "") {
                    TokenError::NotConnected { link, .. } => Some(link),
                    _ => None,
                };
                servers.push(PersonalServer { name: name.clone(), connection: None, link });
            }
        }
        Ok(servers)
    }
}

fn own(caller: &Caller) -> DelegationFilter<'_> {
    DelegationFilter { principal: Some(&caller.principal.id), ..DelegationFilter::default() }
}
