use std::sync::Arc;

use audit::{Actor, Event};
use authn::Delegations;
use model::{AuditKind, Door};
use serde_json::{Value, json};
use store::DelegationFilter;

use crate::client_document::client_document;
use crate::connection::Connected;
use crate::{Connection, ConnectionMetrics, UserTokens};

/// Users' connections to all servers.
#[derive(Clone)]
pub struct Connections {
    pub public_url: String,
    pub delegations: Delegations,
    pub metrics: ConnectionMetrics,
}

impl Connections {
    /// The client ID metadata document that the authorization server of `server` fetches.
    pub fn client_document(&self, server: &str) -> Value {
        client_document(&self.public_url, server)
    }

    /// Oldest first.
    pub async fn list(
        &self,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<Connection>, store::Error> {
        self.delegations.summaries::<Connected>(filter, limit).await
    }

    /// Ends all that match, in one commit, and returns how many there were.
    pub async fn disconnect(
        &self,
        filter: DelegationFilter<'_>,
        actor: Actor<'_>,
        servers: impl Fn(&str) -> Option<Arc<UserTokens>>,
    ) -> Result<usize, store::Error> {
        let (reserved, mut found) = (self.delegations.reserved(), Vec::<authn::Stored<Connected>>::new());
        loop {
            let after = found.last().map(|last| last.id.as_str());
            let Some(next) = reserved.find(DelegationFilter { after, ..filter }).await? else { break };
            found.push(next);
        }
        if found.is_empty() {
            return Ok(0);
        }
        let kind = if actor.door == Door::Admin { AuditKind::Admin } else { AuditKind::Auth };
        let (mut ids, mut events) = (Vec::new(), Vec::new());
        for connection in &found {
            let mut ended = Event::new(kind, "connection.delete", actor);
            ended
                .server(&connection.summary.server)
                .detail(&json!({"name": connection.id, "before": connection.summary}));
            ids.push(connection.id.clone());
            events.push(ended);
        }
        self.delegations.end::<Connected>(ids, events).await?;
        for connection in &found {
            self.metrics.count(&connection.summary.server, "removed");
            if let Some(tokens) = servers(&connection.summary.server) {
                tokens.revoke_at_backend(&connection.secrets).await;
            }
        }
        Ok(found.len())
    }
}
