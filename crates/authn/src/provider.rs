//! One of the company's identity providers: an entry in `issuers`.

mod claims;
mod client;
mod graph;
mod introspection;
mod keys;

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use egress::{Egress, Trust};
use jsonwebtoken::Header;
use model::{Identity, Issuer, IssuerTerms, WebUrl};
use oauth_client::{Metadata, Protocol, RemoteError, TokenCache, texts};
use serde_json::Value;
use supervisor::Supervisor;
use tokio::sync::{Mutex, Notify, Semaphore};

use self::keys::PublishedKeys;
use crate::audience::Audiences;
use crate::key_set::{KeySet, LEEWAY_SECONDS};
use crate::principal::Basis;
use crate::verified::{VerifiedBy, VerifiedToken};
use crate::{AuthError, Principal, key_set};

const METADATA_LIFETIME: Duration = Duration::from_secs(300);
/// An outage must not become a flood of fetches.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);
/// Bound (Sign-in and tokens): Introspections at once, for one issuer.
const MAX_INTROSPECTIONS: usize = 128;

type Discovery = Result<Arc<Metadata>, RemoteError>;

pub struct Provider {
    pub settings: Issuer,
    pub terms: IssuerTerms,
    pub public_url: String,
    egress: Egress,
    keys: Arc<PublishedKeys>,
    discovered: Arc<Discovered>,
    introspections: Semaphore,
    /// By the token endpoint of each tenant.
    graph_tokens: TokenCache<String>,
    retired: Notify,
}

#[derive(Default)]
struct Discovered {
    /// Held during a fetch, so that concurrent requests share it.
    latest: Mutex<Option<(Instant, Discovery)>>,
    last_good: ArcSwapOption<Metadata>,
}

impl Provider {
    /// It takes over what any of `earlier` has fetched from the same place, so the issuer need not be up.
    pub(crate) fn start(
        settings: &Issuer,
        earlier: &[Arc<Self>],
        public_url: &str,
        egress: &Egress,
        supervisor: &Supervisor,
    ) -> Arc<Self> {
        let same_issuer = earlier.iter().find(|other| other.settings.url == settings.url);
        let same_keys = same_issuer.filter(|other| other.settings.jwks_url == settings.jwks_url);
        let provider = Arc::new(Self {
            settings: settings.clone(),
            terms: settings.terms(),
            public_url: public_url.to_owned(),
            egress: egress.clone(),
            keys: same_keys.map(|other| other.keys.clone()).unwrap_or_default(),
            discovered: same_issuer.map(|other| other.discovered.clone()).unwrap_or_default(),
            introspections: Semaphore::new(MAX_INTROSPECTIONS),
            graph_tokens: TokenCache::new(settings.tenants().len()),
            retired: Notify::new(),
        });
        supervisor.spawn(
            format!("keys of issuer {}", settings.name),
            provider.clone(),
            |provider| async move {
                tokio::select! {
                    () = provider.retired.notified() => {}
                    () = provider.clone().keep_keys_fresh() => {}
                }
            },
        );
        provider
    }

    /// Ends its background work.
    pub(crate) fn retire(&self) {
        self.retired.notify_one();
    }

    pub fn name(&self) -> &str {
        self.settings.name.as_str()
    }

    /// As its own metadata spells it, once that is known.
    pub fn url(&self) -> String {
        let keys = self.keys.current().filter(|_| self.settings.url.any_tenant().is_none());
        keys.map_or_else(|| self.settings.url.to_string(), |keys| keys.issuer.clone())
    }

    /// Checks an access token that is a JWT.
    pub(crate) async fn verify(&self, token: &str) -> Result<VerifiedToken, AuthError> {
        let (header, claims, keys) = self.decode(token).await?;
        claims::check_is_access_token(&self.settings, &key_set::type_of(&header), &claims)
            .map_err(|error| error.of(self.named_by(claims.clone())))?;
        let expires = (claims["exp"].as_f64().unwrap_or_default() as u64).saturating_add(LEEWAY_SECONDS);
        self.verified(token, claims, expires, VerifiedBy::IssuersKeys(keys)).await
    }

    /// Any JWT that it signed and that is in force, whatever it is for.
    pub async fn decode(&self, token: &str) -> Result<(Header, Value, Arc<KeySet>), AuthError> {
        let header = key_set::header(token, &self.settings.algorithms)?;
        let keys = self.keys_holding(header.kid.as_deref()).await?;
        let claims = keys.decode(token, &header, |claims| self.named_by(claims))?;
        Ok((header, claims, keys))
    }

    /// Whom its statements are about. Where they differ, a later one wins.
    pub async fn identify(&self, statements: Vec<Value>) -> Result<Identity, AuthError> {
        let required = claims::check_required(&self.settings, &statements);
        let mut claims = claims::merge(statements);
        required.map_err(|error| error.of(self.named_by(claims.clone())))?;
        if claims::omits_groups(&self.settings, &claims) {
            let groups = self.look_up_groups(&claims).await;
            claims["groups"] = groups.map_err(|error| error.of(self.named_by(claims.clone())))?;
        }
        Ok(Identity { issuer_terms: Some(self.terms), ..claims::identify(&self.settings, claims)? })
    }

    /// False if they signed in at another provider that had this one's name.
    pub fn is_source_of(&self, identity: &Identity) -> bool {
        identity.issuer_terms.is_none_or(|terms| terms.url == self.terms.url)
    }

    pub(crate) fn readmit(&self, known: &Identity) -> Result<Identity, AuthError> {
        if !self.is_source_of(known) {
            return Err(AuthError::invalid("the user's issuer has had another `url` since they signed in"));
        }
        let mut identity = Identity { issuer_terms: Some(self.terms), ..known.clone() };
        if known.issuer_terms.is_none_or(|terms| terms.claims != self.terms.claims) {
            claims::check_required(&self.settings, std::slice::from_ref(&known.claims))?;
            let now = claims::identify(&self.settings, known.claims.clone())?;
            // Silence is not "no groups": one of them could be what a `deny` depends on.
            if now.id != known.id || !(known.groups.is_empty() || self.speaks_of_groups(&known.claims)) {
                return Err(AuthError::invalid(
                    "the user's issuer is now read by other claims; sign in again",
                ));
            }
            identity.groups = now.groups;
        }
        Ok(identity)
    }

    /// For the record of a refusal. The claims must be ones that this issuer is proven to have made.
    pub fn named_by(&self, claims: Value) -> Option<Identity> {
        claims::identify(&self.settings, claims).ok()
    }

    /// The claims that say who someone is, without those that say what they may do.
    pub fn lasting_claims(&self, claims: &Value) -> Value {
        claims::lasting(&self.settings, claims)
    }

    /// Whether the claims list the user's groups, or say that there are too many to list.
    pub fn speaks_of_groups(&self, claims: &Value) -> bool {
        claims.pointer(self.settings.groups_claim.as_str()).is_some()
            || claims::omits_groups(&self.settings, claims)
    }

    /// If discovery alone is down, the endpoints are where they last were.
    pub async fn metadata(&self) -> Discovery {
        self.metadata_newer_than(METADATA_LIFETIME)
            .await
            .or_else(|failure| self.discovered.last_good.load_full().ok_or(failure))
    }

    pub async fn metadata_newer_than(&self, age: Duration) -> Discovery {
        let mut last = self.discovered.latest.lock().await;
        let serves = |(time, outcome): &&(Instant, Discovery)| {
            time.elapsed() < if outcome.is_ok() { age } else { FAILURE_LIFETIME }
        };
        if let Some((_, outcome)) = last.as_ref().filter(serves) {
            return outcome.clone();
        }
        let (http, url) = (self.egress.client(Trust::Operator), &self.settings.url);
        let found = Metadata::discover(http, url, Protocol::OpenId, |found| found.is_of(url)).await;
        let outcome = found.map(Arc::new).map_err(RemoteError::from);
        outcome.iter().for_each(|metadata| self.discovered.last_good.store(Some(metadata.clone())));
        last.insert((Instant::now(), outcome)).1.clone()
    }

    /// An address on another origin is the metadata's word, not the operator's.
    pub fn client_for(&self, discovered: &WebUrl) -> &egress::Client {
        self.egress.client(if discovered.same_origin(&self.settings.url) {
            Trust::Operator
        } else {
            Trust::Api
        })
    }

    async fn verified(
        &self,
        token: &str,
        claims: Value,
        expires: u64,
        verified_by: VerifiedBy,
    ) -> Result<VerifiedToken, AuthError> {
        let claimed = texts(&claims, self.settings.audience_claim.as_str());
        let audiences = Audiences::new(claimed, &self.settings, &self.public_url);
        let basis = Basis {
            issuers_token: Some(token.into()),
            audiences: audiences.clone(),
            is_narrow: audiences.admit(crate::Audience::AllTools).is_err(),
            ..Basis::default()
        };
        Ok(VerifiedToken {
            principal: Principal::new(self.identify(vec![claims]).await?, basis),
            audiences,
            expires,
            verified_by,
            is_idle: false.into(),
        })
    }

    /// The cause is for the log: it may name hosts, and a failed sign-in is counted by its text.
    fn unavailable(&self, what: &str, cause: impl std::fmt::Display) -> AuthError {
        tracing::warn!(issuer = self.name(), %cause, "{what}");
        AuthError::Unavailable(format!("at issuer `{}`, {what}", self.name()))
    }
}
