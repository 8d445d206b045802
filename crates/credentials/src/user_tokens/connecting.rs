//! Connecting a user's own account at a backend, and giving its token back.

use std::net::IpAddr;

use audit::Actor;
use model::{Door, Identity, WebUrl};
use oauth_client::{AuthorizationRequest, OFFLINE_ACCESS, Peer, RemoteError, Tokens, stale_at};

use super::UserTokens;
use crate::Registration;
use crate::client_document::{client_document, connect_url};
use crate::connection::Connected;

impl UserTokens {
    pub(super) async fn usual_authorization_request(
        &self,
    ) -> Result<(AuthorizationRequest, Option<(String, bool)>, Registration), RemoteError> {
        let (mut registration, endpoint) =
            self.oauth()?.for_users(&client_document(&self.public_url, &self.server)).await?;
        registration.fingerprint.clone_from(&self.fingerprint);
        let mut authorization = self.oauth()?.peer(&registration).authorization_request(
            &endpoint.url,
            &self.callback()?,
            &endpoint.scopes,
        );
        // OpenID providers drop `offline_access` without it.
        if endpoint.needs_prompt && endpoint.scopes.0.iter().any(|scope| scope == OFFLINE_ACCESS) {
            authorization.suggest("prompt", "consent");
        }
        (registration.authorization_url, registration.scopes) = (Some(endpoint.url), Some(endpoint.scopes));
        Ok((authorization, endpoint.responder, registration))
    }

    /// The same request without `offline_access`. `None` if it did not ask for that.
    pub fn online_only_request(&self, registration: &mut Registration) -> Option<AuthorizationRequest> {
        let peer = self.oauth().ok()?.peer(registration);
        let scopes = registration.scopes.as_mut()?;
        scopes.0.remove(scopes.0.iter().position(|scope| scope == OFFLINE_ACCESS)?);
        Some(peer.authorization_request(
            registration.authorization_url.as_ref()?,
            &self.callback().ok()?,
            scopes,
        ))
    }

    /// False if the server's definition has changed since.
    pub fn made(&self, registration: &Registration) -> bool {
        registration.fingerprint == self.fingerprint
    }

    pub async fn redeem(
        &self,
        registration: &Registration,
        code: &str,
        verifier: &str,
    ) -> Result<Tokens, RemoteError> {
        self.oauth()?.peer(registration).redeem(code, verifier, &self.callback()?).await
    }

    /// It replaces the user's earlier connection to this server.
    pub async fn connect(
        &self,
        user: &Identity,
        registration: Registration,
        tokens: &Tokens,
        source: IpAddr,
    ) -> Result<(), store::Error> {
        let secrets = Connected {
            registration: Some(registration),
            access_token: tokens.access().into(),
            stale_at: stale_at(tokens),
            refresh_token: tokens.refresh(),
        };
        if secrets.refresh_token.is_none() && secrets.stale_at.is_some() {
            tracing::warn!(
                server = self.server,
                "the server gave no refresh token, so the user must connect again when this one expires"
            );
        }
        self.store(user, secrets, Actor { identity: Some(user), source, door: Door::Oauth }).await.map(drop)
    }

    /// RFC 7009. The connection is gone whatever the server answers.
    pub(crate) async fn revoke_at_backend(&self, secrets: &Connected) {
        let (Ok(oauth), Some(registration)) = (self.oauth(), &secrets.registration) else { return };
        let Some(url) = registration.revocation_url.clone().filter(|_| self.made(registration)) else {
            return;
        };
        let peer = Peer {
            http: oauth.client_for(&url).clone(),
            url,
            parameters: Vec::new(),
            ..oauth.peer(registration)
        };
        if let Err(error) =
            peer.post(&[("token", secrets.refresh_token.as_ref().unwrap_or(&secrets.access_token))]).await
        {
            tracing::warn!(server = self.server, %error, "cannot revoke a disconnected user's token at the backend");
        }
    }

    pub(super) fn callback(&self) -> Result<WebUrl, RemoteError> {
        connect_url(&self.public_url, &self.server, "/callback").parse().map_err(RemoteError::down)
    }
}
