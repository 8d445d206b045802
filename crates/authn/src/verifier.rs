//! From a bearer token to a principal.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use model::digest::{Digest, sha256};
use oauth_client::unix_time;
use quick_cache::sync::Cache;
use secrecy::ExposeSecret;
use store::{Store, Topic};
use supervisor::Supervisor;

use crate::audience::Audiences;
use crate::key_set::issuer_named_by;
use crate::principal::Basis;
use crate::verified::{VerifiedBy, VerifiedToken};
use crate::{
    AccessClaims, ApiKeys, Audience, AuthError, GrantHolder, GrantLookup, Principal, Providers, Revocations,
    SECRET_PREFIX, SigningKeys,
};

/// Bound (Sign-in and tokens): A token.
const MAX_TOKEN_BYTES: usize = 32 * 1024;
/// Bound (Sign-in and tokens): Verified tokens in memory. A token stays until it expires, or until it has been replaced and is
/// idle.
const CACHED_TOKENS: usize = 20_000;
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

pub struct Verifier {
    /// With no trailing slash. It is the `iss` of the gateway's own tokens.
    public_url: String,
    providers: Providers,
    api_keys: Arc<ApiKeys>,
    signing_keys: Arc<SigningKeys>,
    revocations: Arc<Revocations>,
    grants: Arc<dyn GrantLookup>,
    /// By the hash of the whole token: a signature check costs more than the rest of a call.
    verified: Cache<Digest, Arc<VerifiedToken>>,
}

impl Verifier {
    pub fn new(
        public_url: String,
        providers: Providers,
        api_keys: Arc<ApiKeys>,
        signing_keys: Arc<SigningKeys>,
        revocations: Arc<Revocations>,
        grants: Arc<dyn GrantLookup>,
    ) -> Self {
        let verified = Cache::new(CACHED_TOKENS);
        Self { public_url, providers, api_keys, signing_keys, revocations, grants, verified }
    }

    /// Reads what is revoked, and from then on follows what other replicas revoke.
    pub async fn start(self, store: &Store, supervisor: &Supervisor) -> Result<Arc<Self>, store::Error> {
        self.revocations.catch_up(store).await?;
        let verifier = Arc::new(self);
        supervisor.spawn("revocations", (verifier.clone(), store.clone()), |(verifier, store)| {
            verifier.follow_revocations(store)
        });
        Ok(verifier)
    }

    pub async fn authenticate(&self, token: &str, audience: Audience<'_>) -> Result<Principal, AuthError> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(AuthError::invalid(format!(
                "the token is longer than the limit of {MAX_TOKEN_BYTES} bytes"
            )));
        }
        let verified = match self.cached(token) {
            Some(verified) => verified,
            None => match self.api_keys.authenticate(token) {
                Some(outcome) => return outcome,
                None => Box::pin(self.verify(token)).await?,
            },
        };
        verified.is_idle.store(false, Ordering::Relaxed);
        self.check_not_revoked(&verified.principal)?;
        verified.audiences.admit(audience).map_err(|error| verified.principal.refused(error))?;
        Ok(verified.principal.clone())
    }

    /// `secret` is from the console's cookie.
    pub async fn authenticate_session(&self, secret: &str, source: IpAddr) -> Result<Principal, AuthError> {
        let holder = self.grants.clone().of_session(secret, source).await?;
        let principal =
            self.principal_of(holder.ok_or_else(|| AuthError::invalid("the session has ended"))?, "", false)?;
        self.check_not_revoked(&principal).map(|()| principal)
    }

    /// Resolves, with the reason, once the grant or the key behind a principal is taken away, or its issuer is so
    /// changed that it would not be let in as the same caller.
    pub async fn revocation_of(&self, principal: &Principal) -> AuthError {
        let (mut revocations, mut renewed) = (self.revocations.watch(), None::<Principal>);
        loop {
            if let Err(reason) = self.check_not_revoked(principal) {
                return reason;
            }
            if self.providers.are_unchanged_for(renewed.as_ref().unwrap_or(principal)) {
                _ = revocations.changed().await;
                continue;
            }
            // Verifying may wait for the issuer, and a revocation must not wait with it.
            let verifying = Box::pin(async {
                let is_revoked = |(): &()| self.check_not_revoked(principal).is_err();
                tokio::select! {
                    verified = self.verify_anew(principal) => verified.map(Some),
                    _ = revocations.wait_for(is_revoked) => Ok(None),
                }
            });
            match verifying.await {
                Ok(verified) => renewed = verified,
                Err(reason) => return reason,
            }
        }
    }

    async fn verify_anew(&self, principal: &Principal) -> Result<Principal, AuthError> {
        let (basis, changed) =
            (principal.basis(), || principal.refused(AuthError::invalid("the user's issuer has changed")));
        let now = match (&basis.grant, &basis.issuers_token) {
            (Some(grant), _) => {
                let holder = self.grants.clone().of_token(grant, &principal.id).await?;
                self.principal_of(holder.ok_or_else(changed)?, "", basis.is_narrow)?
            }
            (None, token) => {
                let token = token.as_ref().ok_or_else(changed)?.expose_secret();
                match self.cached(token) {
                    Some(verified) => verified.principal.clone(),
                    None => self.verify(token).await?.principal.clone(),
                }
            }
        };
        let is_same = now.id == principal.id && now.groups == principal.groups;
        (is_same && now.basis().audiences.covers(&basis.audiences)).then_some(now).ok_or_else(changed)
    }

    fn cached(&self, token: &str) -> Option<Arc<VerifiedToken>> {
        self.verified.get(&sha256(token)).filter(|verified| self.still_holds(verified))
    }

    fn check_not_revoked(&self, principal: &Principal) -> Result<(), AuthError> {
        let basis = principal.basis();
        if basis.grant.as_ref().is_some_and(|grant| self.revocations.has(grant)) {
            return Err(principal.refused(AuthError::invalid("the token's grant was revoked")));
        }
        basis
            .key
            .as_ref()
            .map_or(Ok(()), |key| self.api_keys.check(key))
            .map_err(|error| principal.refused(error))
    }

    /// Nothing is forgotten while the database is down, since a token could then not be verified again.
    async fn follow_revocations(self: Arc<Self>, store: Store) {
        let (mut changes, mut swept) = (store.follow(Topic::Revocations), Instant::now());
        loop {
            changes.next().await;
            // The gateway reports an outage of the database once, as it follows the configuration.
            if let Err(error) = self.revocations.catch_up(&store).await {
                tracing::debug!(%error, "cannot follow revocations");
            } else if swept.elapsed() >= SWEEP_INTERVAL {
                swept = Instant::now();
                self.revocations.forget_old();
                self.forget_replaced_tokens();
            }
        }
    }

    /// Clients leave a token behind at each refresh. A principal's last stays even when idle, since verifying it again
    /// may need the database or the issuer.
    fn forget_replaced_tokens(&self) {
        let mut last_expiry = HashMap::<_, u64>::new();
        for (_, token) in self.verified.iter() {
            let last = last_expiry.entry(token.principal.id.clone()).or_default();
            *last = token.expires.max(*last);
        }
        self.verified.retain(|_, token| {
            let is_replaced = last_expiry.get(&token.principal.id) > Some(&token.expires);
            self.still_holds(token) && !(token.is_idle.swap(true, Ordering::Relaxed) && is_replaced)
        });
    }

    fn still_holds(&self, verified: &VerifiedToken) -> bool {
        unix_time() < verified.expires
            && self.providers.are_unchanged_for(&verified.principal)
            && match &verified.verified_by {
                VerifiedBy::IssuersKeys(keys) => keys.is_current(),
                VerifiedBy::Introspection => true,
                VerifiedBy::OwnKey(id) => self.signing_keys.has(id),
            }
    }

    async fn verify(&self, token: &str) -> Result<Arc<VerifiedToken>, AuthError> {
        let providers = self.providers.all();
        let introspecting = providers.iter().find(|provider| provider.settings.introspection.is_some());
        let verified = Arc::new(match (issuer_named_by(token), introspecting) {
            (Some(issuer), _) if issuer == self.public_url => self.verify_own(token).await?,
            (Some(issuer), _) => self.providers.at(&issuer)?.verify(token).await?,
            // A secret of the gateway's own is no issuer's business.
            (None, Some(provider)) if !token.starts_with(SECRET_PREFIX) => provider.introspect(token).await?,
            (None, _) => {
                return Err(AuthError::invalid(
                    "the token is neither a known API key nor a JWT with an issuer",
                ));
            }
        });
        self.verified.insert(sha256(token), verified.clone());
        Ok(verified)
    }

    /// Reads the store, so a replica does it once for each token, and again when the issuer is due to be asked.
    async fn verify_own(&self, token: &str) -> Result<VerifiedToken, AuthError> {
        let (key_id, claims) = AccessClaims::decode(token, &self.signing_keys, &self.public_url).await?;
        let refused = |why: &str| AuthError::invalid(why).of(Some(claims.holder()));
        let audience = claims.aud.strip_prefix(&self.public_url).and_then(Audience::at);
        let audience = audience.ok_or_else(|| refused("the token's audience is not this resource"))?;
        let holder = self.grants.clone().of_token(&claims.sid, &claims.sub).await?;
        let holder = holder.ok_or_else(|| refused("the token's grant was revoked"))?;
        Ok(VerifiedToken {
            audiences: Audiences::only(audience),
            expires: holder.next_check.map_or(claims.exp, |due| due.min(claims.exp)),
            principal: self.principal_of(
                holder,
                claims.scope.as_deref().unwrap_or_default(),
                audience != Audience::AllTools,
            )?,
            verified_by: VerifiedBy::OwnKey(key_id),
            is_idle: false.into(),
        })
    }

    fn principal_of(
        &self,
        holder: GrantHolder,
        scope: &str,
        is_narrow: bool,
    ) -> Result<Principal, AuthError> {
        let GrantHolder { grant, mut identity, key, issuers_token, .. } = holder;
        identity.scopes = scope.split_whitespace().map(Into::into).collect();
        Ok(Principal::new(
            identity,
            Basis { key, grant: Some(grant), issuers_token, is_narrow, ..Basis::default() },
        ))
    }
}
