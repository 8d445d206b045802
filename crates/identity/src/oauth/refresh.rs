//! Refreshing: each refresh token is good once, and the issuer is asked about the user every time.

use std::sync::Arc;

use chrono::{SubsecRound, Utc};

use super::client::Client;
use super::grant::{Granted, SignedIn, grant_id};
use super::own_token::family_of;
use super::sign_in::refusal_by;
use super::{ClientRequest, IssuedTokens, OauthError};
use crate::delegations::{Stored, uninterrupted};
use crate::provider::LoginError;
use crate::{Authority, sha256};

impl Authority {
    pub(super) async fn refresh(
        self: &Arc<Self>,
        client: &Client,
        request: &ClientRequest,
    ) -> Result<IssuedTokens, OauthError> {
        let (token, source) = (request.form.require("refresh_token")?, request.source);
        let family = family_of(token).unwrap_or_default().to_owned();
        let found = self
            .stored_grant(&grant_id(&family))
            .await?
            .filter(|grant| grant.held.access.client_id == client.id);
        let mut grant = found.ok_or_else(unknown)?;
        // One of the two who had it is a thief.
        if grant.held.refresh_hash != Some(sha256(token)) {
            self.end_grant(&grant.id, "a refresh token was used twice", source).await?;
            return Err(OauthError::grant(
                "the refresh token was used before, so its grant is revoked; sign in again",
            ));
        }
        let access =
            self.narrow(&grant.held.access, request.form.get("resource"), request.form.get("scope"))?;

        let authority = self.clone();
        uninterrupted(async move {
            if !authority.lease(&grant).await? {
                return Err(OauthError::unavailable(
                    "another request is using this refresh token; take its result",
                ));
            }
            let outcome = match authority.check_again(&mut grant).await {
                Err(error) if error.code == "access_denied" => {
                    authority.end_grant(&grant.id, &error.description, source).await?;
                    return Err(OauthError::grant(error));
                }
                checked => checked.map(|()| authority.issue(&mut grant, &access, Some(&family))),
            };
            if authority.renew(&grant).await? { outcome } else { Err(unknown()) }
        })
        .await
    }

    async fn check_again(
        &self,
        Stored { held, summary, .. }: &mut Stored<Granted>,
    ) -> Result<(), OauthError> {
        let SignedIn { identity, key, upstream } = &mut held.signed_in;
        key.iter().try_for_each(|key| self.keys.check(key)).map_err(OauthError::denied)?;
        if let (Some(issuer), Some(upstream)) = (identity.issuer.clone(), upstream) {
            let provider = self.provider(&issuer).filter(|provider| provider.settings.login.is_some());
            let asking = async {
                let provider =
                    provider.ok_or(LoginError::Refused("it is no longer an issuer with `login`".into()))?;
                provider.sign_in_again(identity, upstream).await
            };
            *identity = asking.await.map_err(|cause| refusal_by(&issuer, cause))?;
            identity.client = Some(held.access.client_id.clone());
        }
        (summary.name, summary.email) = (identity.name.clone(), identity.email.clone());
        summary.refreshed_at = Some(Utc::now().trunc_subsecs(3));
        Ok(())
    }
}

fn unknown() -> OauthError {
    OauthError::grant("the refresh token is unknown, has expired, was revoked, or is another client's")
}
