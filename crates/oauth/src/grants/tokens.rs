//! Issuing the tokens of a grant, and finding the grant behind one.

use authn::{AccessClaims, SECRET_PREFIX, Stored};
use model::digest::sha256;
use oauth_client::unix_time;
use serde::{Deserialize, Serialize};
use vault::{random, random_secret};

use super::{Granted, Grants, grant_id};
use crate::access::Access;
use crate::relying_party::IssuerTokens;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct IssuedTokens {
    pub access_token: String,
    pub token_type: String,
    pub expires_in: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<String>,
    /// In seconds. Present only if the user's issuer gave no refresh token, so that the sign-in ends with its token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token_expires_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
}

impl Grants {
    /// With a `family`, also a refresh token, which is good once `grant` is stored.
    pub(crate) fn issue(
        &self,
        grant: &mut Stored<Granted>,
        access: &Access,
        family: Option<&str>,
    ) -> IssuedTokens {
        let refresh_token =
            family.map(|family| format!("{SECRET_PREFIX}refresh_{family}_{}", random_secret()));
        refresh_token.iter().for_each(|token| grant.secrets.refresh_tokens.add(sha256(token)));
        let issuers_end = grant.secrets.signed_in.upstream.as_ref().and_then(IssuerTokens::final_expiry);
        let grants_end = grant.summary.expires_at.timestamp() as u64;
        let ends = [unix_time() + self.settings.access_token_lifetime().as_secs(), grants_end];
        let claims = AccessClaims {
            iss: self.public_url.clone(),
            sub: grant.principal.clone(),
            aud: format!("{}{}", self.public_url, access.path),
            client_id: access.marked_client_id(),
            iat: unix_time(),
            exp: ends.into_iter().chain(issuers_end).min().unwrap_or_default(),
            jti: hex::encode(random::<12>()),
            sid: grant.id.clone(),
            scope: Some(access.scopes.join(" ")).filter(|scope| !scope.is_empty()),
        };
        IssuedTokens {
            access_token: claims.sign(&self.signing_keys),
            token_type: "Bearer".into(),
            expires_in: claims.exp.saturating_sub(claims.iat),
            refresh_token,
            refresh_token_expires_in: family
                .and(issuers_end)
                .map(|end| end.min(grants_end).saturating_sub(claims.iat)),
            scope: claims.scope,
        }
    }

    /// For an access token or a refresh token.
    pub(crate) async fn grant_behind(&self, token: &str) -> Result<Option<Stored<Granted>>, store::Error> {
        match (family_of(token), AccessClaims::decode(token, &self.signing_keys, &self.public_url).await) {
            (Some(family), _) => self.find(&grant_id(family)).await,
            (None, Ok((_, claims))) => self.find(&claims.sid).await,
            (None, Err(_)) => Ok(None),
        }
    }
}

/// The part that all refresh tokens of one grant share. It tells an old token from a guess.
pub(crate) fn family_of(refresh_token: &str) -> Option<&str> {
    refresh_token
        .strip_prefix(SECRET_PREFIX)?
        .strip_prefix("refresh_")?
        .split_once('_')
        .map(|(family, _)| family)
}
