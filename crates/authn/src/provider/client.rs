//! The gateway as a client of an issuer.

use model::{Login, Secret};
use oauth_client::{ClientCredential, Peer, RemoteError};
use secrecy::SecretString;

use super::Provider;
use crate::Principal;

impl Provider {
    /// The token endpoint, for the client of `login`.
    pub async fn peer(&self, parameters: Vec<(String, String)>) -> Result<Peer, RemoteError> {
        let login = self.login()?;
        let peer = self.peer_as(&login.client_id, login.client_secret.as_ref(), parameters).await?;
        let proof = match (peer.proof, &login.client_assertion_file, login.client_auth) {
            (_, Some(path), _) => ClientCredential::AssertionFile(path.clone()),
            (ClientCredential::Secret(secret, _), _, Some(place)) => {
                ClientCredential::Secret(secret, vec![place])
            }
            (proof, ..) => proof,
        };
        Ok(Peer { proof, ..peer })
    }

    pub async fn peer_as(
        &self,
        client_id: &str,
        secret: Option<&Secret>,
        parameters: Vec<(String, String)>,
    ) -> Result<Peer, RemoteError> {
        let metadata = self.metadata().await?;
        let url = metadata.endpoint("token_endpoint")?;
        let proof = ClientCredential::of(secret.and_then(Secret::value), None, metadata.client_auth());
        Ok(Peer { http: self.client_for(&url).clone(), url, client_id: client_id.into(), proof, parameters })
    }

    pub fn login(&self) -> Result<&Login, RemoteError> {
        let missing = || RemoteError::Down(format!("issuer `{}` has no `login`", self.name()));
        self.settings.login.as_ref().ok_or_else(missing)
    }

    /// The caller's own token, if this issuer gave it. It may go back to this issuer in an exchange, and nowhere else.
    pub fn token_of<'a>(&self, caller: &'a Principal) -> Option<&'a SecretString> {
        let is_ours = caller.issuer.as_deref() == Some(self.name()) && self.is_source_of(caller);
        caller.basis().issuers_token.as_ref().filter(|_| is_ours)
    }
}
