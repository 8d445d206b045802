//! Who is calling: tokens and API keys. Also the vault that seals secrets and handles.

mod audience;
mod claims;
mod issuer;
mod keys;
mod signing_keys;
mod vault;

use std::ops::Deref;
use std::sync::Arc;

use egress::Egress;
use model::{Identity, WebUrl};
use quick_cache::sync::Cache;

pub use audience::Audience;
pub use keys::{ApiKeys, MIN_ADMIN_KEY_LENGTH, generate_admin_key, generate_api_key};
pub use vault::{Handle, MasterKey, Vault};

use crate::issuer::{TrustedIssuer, VerifiedToken};

const MAX_TOKEN_BYTES: usize = 32 * 1024;
const CACHED_TOKENS: usize = 20_000;

/// A caller whose credential was verified. Only this crate can make one.
#[derive(Clone, Debug)]
pub struct Principal(Arc<Identity>);

impl Deref for Principal {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.0
    }
}

/// Why a credential was not accepted. No text here quotes the credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum AuthError {
    #[error("no bearer token was sent")]
    Missing,
    #[error("{0}")]
    Invalid(String),
    /// The token may be good: its issuer's keys are out of reach.
    #[error("the signing keys of issuer `{0}` can't be fetched")]
    IssuerDown(String),
}

impl AuthError {
    fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(why.into())
    }
}

pub struct Authenticator {
    issuers: Vec<Arc<TrustedIssuer>>,
    keys: ApiKeys,
    /// Keyed on the whole token: a signature check costs more than the rest of a call.
    verified: Cache<String, Arc<VerifiedToken>>,
}

impl Authenticator {
    /// Starts fetching each issuer's keys in the background.
    pub fn start(
        issuers: &[model::Issuer],
        public_url: &WebUrl,
        admin_key: Option<&str>,
        egress: &Egress,
    ) -> Self {
        Self {
            issuers: issuers.iter().map(|issuer| TrustedIssuer::start(issuer, public_url, egress)).collect(),
            keys: ApiKeys::new(admin_key),
            verified: Cache::new(CACHED_TOKENS),
        }
    }

    pub fn keys(&self) -> &ApiKeys {
        &self.keys
    }

    /// The issuers whose tokens `audience` can take, as their own metadata names them.
    pub fn issuer_urls(&self, audience: Audience<'_>) -> Vec<String> {
        let serves = |issuer: &&Arc<TrustedIssuer>| {
            audience != Audience::Admin || !issuer.settings.admin_audiences.is_empty()
        };
        self.issuers.iter().filter(serves).map(|issuer| issuer.url()).collect()
    }

    pub fn has_issuer(&self, name: &str) -> bool {
        self.issuers.iter().any(|issuer| issuer.settings.name.as_str() == name)
    }

    pub async fn authenticate(&self, token: &str, audience: Audience<'_>) -> Result<Principal, AuthError> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(AuthError::invalid(format!(
                "the token is longer than the limit of {MAX_TOKEN_BYTES} bytes"
            )));
        }
        let verified = match self.verified.get(token).filter(|verified| verified.still_holds()) {
            Some(verified) => verified,
            None => match self.keys.authenticate(token) {
                Some(outcome) => return outcome,
                None => self.verify(token).await?,
            },
        };
        verified.audiences.admit(audience)?;
        Ok(verified.principal.clone())
    }

    async fn verify(&self, token: &str) -> Result<Arc<VerifiedToken>, AuthError> {
        let named = issuer::named_by(token)?;
        let issuer = self.issuers.iter().find(|issuer| issuer.is(&named));
        let issuer =
            issuer.ok_or_else(|| AuthError::invalid("the token's issuer is not one of `issuers`"))?;
        let verified = Arc::new(issuer.verify(token).await?);
        self.verified.insert(token.to_owned(), verified.clone());
        Ok(verified)
    }
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
