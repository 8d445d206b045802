use std::sync::Arc;

use audit::{Actor, Event};
use authn::Delegations;
use model::{AuditKind, Door};
use serde_json::{Value, json};
use store::DelegationFilter;

use crate::client_document::client_document;
use crate::connection::Connected;
use crate::{Connection, UserTokens};

/// Users' connections to all servers.
#[derive(Clone)]
pub struct Connections {
    pub public_url: String,
    pub delegations: Delegations,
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

    /// Ends the first that matches. False if there is none.
    pub async fn disconnect(
        &self,
        filter: DelegationFilter<'_>,
        actor: Actor<'_>,
        servers: impl Fn(&str) -> Option<Arc<UserTokens>>,
    ) -> Result<bool, store::Error> {
        let Some(connection) = self.delegations.reserved().find::<Connected>(filter).await? else {
            return Ok(false);
        };
        let kind = if actor.door == Door::Admin { AuditKind::Admin } else { AuditKind::Auth };
        let mut ended = Event::new(kind, "connection.delete", actor);
        ended
            .server(&connection.summary.server)
            .detail(&json!({"name": connection.id, "before": connection.summary}));
        self.delegations.end::<Connected>(vec![connection.id], vec![ended]).await?;
        if let Some(tokens) = servers(&connection.summary.server) {
            tokens.revoke_at_backend(&connection.secrets).await;
        }
        Ok(true)
    }
}
