//! The token endpoint, and the revocation endpoint.

mod identity_assertion;

use std::sync::Arc;

use audit::Audit;
use authn::Providers;
use model::{Door, Identity};
use vault::random_secret;

use crate::access::Access;
use crate::clients::Authenticated;
use crate::code_flow::CodeFlow;
use crate::grant_type::{AUTHORIZATION_CODE, CLIENT_CREDENTIALS, DEVICE_CODE, JWT_BEARER, REFRESH_TOKEN};
use crate::grants::SignedIn;
use crate::{ClientRequest, Clients, DeviceFlow, Flow, Grants, IssuedTokens, OauthError};

/// Authenticates a client, and hands its request to the flow that `grant_type` names.
pub struct TokenEndpoint {
    pub(crate) public_url: String,
    pub(crate) audit: Audit,
    pub(crate) providers: Providers,
    pub(crate) clients: Arc<Clients>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) codes: Arc<CodeFlow>,
    pub(crate) devices: Arc<DeviceFlow>,
}

impl TokenEndpoint {
    pub async fn token(&self, request: &ClientRequest) -> Result<IssuedTokens, OauthError> {
        let answering = async {
            let grant_type = request.form.require("grant_type")?;
            let authenticated = self.clients.authenticate(request);
            match grant_type {
                AUTHORIZATION_CODE => self.codes.redeem_code(&authenticated.await?.client, request).await,
                REFRESH_TOKEN => self.grants.refresh(&authenticated.await?.client, request).await,
                CLIENT_CREDENTIALS => self.client_credentials(authenticated.await?, request).await,
                DEVICE_CODE => self.devices.poll(&authenticated.await?.client, request).await,
                JWT_BEARER => self.redeem_identity_assertion(&authenticated.await?.client, request).await,
                _ => Err(OauthError::new(
                    "unsupported_grant_type",
                    "the gateway's metadata lists its grant types",
                )),
            }
        };
        answering.await.inspect_err(|error| {
            if !matches!(error.code, "authorization_pending" | "slow_down") {
                self.audit.count_refusal(
                    audit::Actor {
                        identity: error.holder.as_deref(),
                        source: request.source,
                        door: Door::Oauth,
                    },
                    &format!("a token request failed with {}", error.code),
                );
            }
        })
    }

    /// RFC 7009. Either token of a grant ends all of it. One that is unknown, or another client's, is no error.
    pub async fn revoke(&self, request: &ClientRequest) -> Result<(), OauthError> {
        let client = self.clients.authenticate(request).await?.client;
        match self.grants.grant_behind(request.form.require("token")?).await? {
            Some(grant) if grant.secrets.access.client_id == client.id => {
                let reason = "its client gave it up";
                let ended = match client.id == model::CLI_CLIENT {
                    true => self.grants.sign_out(&grant.id, reason, request.source).await,
                    false => self.grants.end(&grant.id, reason, request.source).await,
                };
                Ok(ended?)
            }
            _ => Ok(()),
        }
    }

    async fn client_credentials(
        &self,
        Authenticated { client, key_holder }: Authenticated,
        request: &ClientRequest,
    ) -> Result<IssuedTokens, OauthError> {
        let known =
            self.clients.known(&client.id).and_then(|known| Some((known.service.as_ref()?, known.admin)));
        let (identity, key, may_administer) = match (key_holder, known) {
            (Some(holder), _) => (Identity::clone(&holder), holder.key_hash(), true),
            (None, Some((service, may_administer))) => {
                (Identity::service(service.as_str(), None), None, may_administer)
            }
            (None, None) => {
                let advice = "this client is no service; use a service's name and API key, or have the operator set its `service`";
                return Err(OauthError::new("unauthorized_client", advice));
            }
        };
        let access = Access::requested(
            &self.public_url,
            &client,
            request.form.get("resource"),
            request.form.get("scope"),
            may_administer,
        )?;
        let signed_in = SignedIn { identity, key, upstream: None };
        self.grants
            .create(
                Flow::ClientCredentials,
                &random_secret(),
                access.clone(),
                &access,
                signed_in,
                request.source,
            )
            .await
    }
}
