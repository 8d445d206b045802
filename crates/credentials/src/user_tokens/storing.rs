//! Storing a user's token in the place of any earlier one.

use audit::{Actor, Event};
use authn::Stored;
use chrono::{SubsecRound, Utc};
use model::{AuditKind, Identity};
use serde_json::json;
use store::{DelegationFilter, NewDelegation};
use uuid::Uuid;

use super::UserTokens;
use crate::connection::Connected;
use crate::{Connection, PastedSecret};

impl UserTokens {
    pub async fn store_pasted(
        &self,
        user: &Identity,
        secret: &PastedSecret,
        actor: Actor<'_>,
    ) -> Result<Connection, store::Error> {
        let access_token = secret.expose().into();
        self.store(
            user,
            Connected { registration: None, access_token, stale_at: None, refresh_token: None },
            actor,
        )
        .await
    }

    pub(super) async fn store(
        &self,
        user: &Identity,
        secrets: Connected,
        actor: Actor<'_>,
    ) -> Result<Connection, store::Error> {
        let summary = Connection {
            id: Uuid::now_v7().to_string(),
            principal: user.id.clone(),
            name: user.name.clone(),
            email: user.email.clone(),
            server: self.server.clone(),
            created_at: Utc::now().trunc_subsecs(3),
            refreshed_at: None,
            outdated: false,
        };
        let new = Stored { id: summary.id.clone(), principal: user.id.clone(), summary, secrets, version: 0 };
        let (mut action, mut change, mut detail) = ("connection.create", "created", json!({"id": new.id}));
        loop {
            let mut event = Event::new(AuditKind::Auth, action, actor);
            event.server(&self.server).detail(&detail);
            let details = NewDelegation::Connection { server: &self.server, fingerprint: &self.fingerprint };
            if self.delegations.add(&new, details, event).await? {
                self.metrics.count(&self.server, change);
                return Ok(new.summary);
            }
            let theirs = DelegationFilter { fingerprint: None, ..self.filter(Some(&user.id)) };
            if let Some(earlier) = self.delegations.summaries::<Connected>(theirs, 1).await?.pop() {
                (action, change, detail["replaces"]) = ("connection.replace", "replaced", json!(earlier.id));
                self.delegations.end::<Connected>(vec![earlier.id], Vec::new()).await?;
            }
        }
    }
}
