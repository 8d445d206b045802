//! Scopes that a backend has demanded of a user beyond those that its connection began with.

use std::time::Duration;

use authn::Principal;
use oauth_client::{AuthorizationRequest, RemoteError};
use serde_json::json;
use vault::RecordKind;

use super::UserTokens;
use crate::{Registration, TokenError};

/// They outlast the link, so that a user who grants one scope does not lose another that they granted before.
const DEMANDED: RecordKind =
    RecordKind { name: "scopes", lifetime: Duration::from_secs(365 * 86_400), limit: 100_000 };
const MAX_SCOPES: usize = 50;

impl UserTokens {
    /// The error whose link has the caller connect again, with these scopes too.
    pub async fn needs_scopes(&self, caller: &Principal, scopes: &[String], reason: String) -> TokenError {
        // Whoever makes a token by hand chooses its scopes there.
        if self.prompt().is_some() {
            return self.not_connected(caller, reason);
        }
        match self.remember_scopes(&caller.id, scopes).await {
            Ok(()) => self.not_connected(caller, reason),
            Err(error) => error.into(),
        }
    }

    /// The authorization request, with all that the backend has demanded of this user.
    pub async fn authorization_request_for(
        &self,
        principal: &str,
    ) -> Result<(AuthorizationRequest, Option<(String, bool)>, Registration), RemoteError> {
        let (usual, responder, mut registration) = self.usual_authorization_request().await?;
        let demanded = self.records.get::<Vec<String>>(&DEMANDED, &self.scopes_key(principal)).await;
        let (demanded, peer) = (demanded.map_err(RemoteError::down)?, self.oauth()?.peer(&registration));
        let (Some(demanded), Some(url), Some(scopes)) =
            (demanded, &registration.authorization_url, &mut registration.scopes)
        else {
            return Ok((usual, responder, registration));
        };
        add_missing(&mut scopes.0, &demanded.value);
        let mut authorization = peer.authorization_request(url, &self.callback()?, scopes);
        if usual.url.query_pairs().any(|(name, _)| name == "prompt") {
            authorization.suggest("prompt", "consent");
        }
        Ok((authorization, responder, registration))
    }

    async fn remember_scopes(&self, principal: &str, scopes: &[String]) -> Result<(), store::Error> {
        let key = self.scopes_key(principal);
        loop {
            let is_saved = match self.records.get::<Vec<String>>(&DEMANDED, &key).await? {
                Some(known) if scopes.iter().all(|scope| known.value.contains(scope)) => true,
                Some(mut known) => {
                    add_missing(&mut known.value, scopes);
                    known.value.drain(..known.value.len().saturating_sub(MAX_SCOPES));
                    self.records.save(&known).await?
                }
                // If another call was first, the next refusal adds what is still missing.
                None => return self.records.add(&DEMANDED, principal, &key, &scopes).await.map(drop),
            };
            if is_saved {
                return Ok(());
            }
        }
    }

    fn scopes_key(&self, principal: &str) -> String {
        json!([self.server, self.fingerprint, principal]).to_string()
    }
}

fn add_missing(scopes: &mut Vec<String>, more: &[String]) {
    for scope in more {
        if !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
}
