//! An issuer's public keys: found by discovery, refreshed on a timer and when a token names a new one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use bytes::Bytes;
use egress::{Egress, Trust};
use http::{Request, header};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, get_current_timestamp};
use model::{Issuer, WebUrl};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::AuthError;

const REFRESH_INTERVAL: Duration = Duration::from_secs(300);
/// Tokens with invented key ids, or an outage, must not become a flood of fetches.
const COOLDOWN: Duration = Duration::from_secs(5);
/// How long keys stay trusted while their issuer can't be reached.
const MAX_STALENESS_SECONDS: u64 = 24 * 3600;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1024 * 1024;

pub(crate) struct SigningKeys {
    settings: Issuer,
    egress: Egress,
    current: ArcSwapOption<KeySet>,
    /// Held during a fetch, so that concurrent requests share it.
    last_demand: Mutex<Option<Instant>>,
}

pub(crate) struct KeySet {
    /// Exactly as tokens must spell it.
    pub issuer: String,
    keys: Vec<(Jwk, DecodingKey)>,
    /// Unix time. Zero once another set has replaced this one.
    trusted_until: AtomicU64,
}

impl KeySet {
    pub fn is_current(&self) -> bool {
        get_current_timestamp() < self.trusted_until.load(Ordering::Relaxed)
    }

    pub fn candidates(&self, id: Option<&str>, algorithm: Algorithm) -> impl Iterator<Item = &DecodingKey> {
        let suits = move |(jwk, key): &&(Jwk, DecodingKey)| {
            let stated = jwk.common.key_algorithm.and_then(|stated| Algorithm::try_from(stated).ok());
            (id.is_none() || jwk.common.key_id.as_deref() == id)
                && key.family() == algorithm.family()
                && stated.is_none_or(|stated| stated == algorithm)
        };
        self.keys.iter().filter(suits).map(|(_, key)| key)
    }

    fn holds(&self, id: Option<&str>) -> bool {
        id.is_none() || self.keys.iter().any(|(jwk, _)| jwk.common.key_id.as_deref() == id)
    }

    fn same_as(&self, other: &Self) -> bool {
        self.issuer == other.issuer
            && self.keys.iter().map(|key| &key.0).eq(other.keys.iter().map(|key| &key.0))
    }
}

impl SigningKeys {
    pub fn start(settings: &Issuer, egress: &Egress) -> Arc<Self> {
        let keys = Arc::new(Self {
            settings: settings.clone(),
            egress: egress.clone(),
            current: ArcSwapOption::empty(),
            last_demand: Mutex::new(None),
        });
        let periodic = keys.clone();
        tokio::spawn(async move {
            loop {
                let single_flight = periodic.last_demand.lock().await;
                let refreshed = periodic.refresh().await;
                drop(single_flight);
                tokio::time::sleep(if refreshed { REFRESH_INTERVAL } else { COOLDOWN * 6 }).await;
            }
        });
        keys
    }

    pub fn current(&self) -> Option<Arc<KeySet>> {
        self.current.load_full().filter(|keys| keys.is_current())
    }

    /// The keys, fetched again first if `id` is not among them.
    pub async fn holding(&self, id: Option<&str>) -> Result<Arc<KeySet>, AuthError> {
        let holding = || self.current().filter(|keys| keys.holds(id));
        if let Some(keys) = holding() {
            return Ok(keys);
        }
        let mut last_demand = self.last_demand.lock().await;
        if holding().is_none() && last_demand.is_none_or(|last| last.elapsed() >= COOLDOWN) {
            // Also set beforehand, since a caller who hangs up cancels the fetch.
            *last_demand = Some(Instant::now());
            self.refresh().await;
            *last_demand = Some(Instant::now());
        }
        self.current().ok_or_else(|| AuthError::IssuerDown(self.settings.name.to_string()))
    }

    async fn refresh(&self) -> bool {
        let fetched = tokio::time::timeout(FETCH_TIMEOUT, self.fetch()).await;
        match fetched.unwrap_or_else(|_| Err(format!("no answer within {FETCH_TIMEOUT:?}"))) {
            Ok(fetched) => {
                let kept = self.current.load_full().filter(|current| current.same_as(&fetched));
                let keys = kept.unwrap_or_else(|| Arc::new(fetched));
                keys.trusted_until.store(get_current_timestamp() + MAX_STALENESS_SECONDS, Ordering::Relaxed);
                if let Some(replaced) =
                    self.current.swap(Some(keys.clone())).filter(|old| !Arc::ptr_eq(old, &keys))
                {
                    replaced.trusted_until.store(0, Ordering::Relaxed);
                }
                true
            }
            Err(error) => {
                tracing::warn!(issuer = %self.settings.name, error, "cannot fetch the issuer's signing keys");
                false
            }
        }
    }

    async fn fetch(&self) -> Result<KeySet, String> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }
        let (issuer, jwks_url, trust) = match &self.settings.jwks_url {
            Some(url) => (self.settings.url.to_string(), url.clone(), Trust::Operator),
            None => {
                let Metadata { issuer, jwks_uri } = self.discover().await?;
                let trust =
                    if jwks_uri.same_origin(&self.settings.url) { Trust::Operator } else { Trust::Api };
                (issuer, jwks_uri, trust)
            }
        };
        let published: Published = self.get(jwks_url.url().as_str(), trust).await?;
        // One key of an unknown kind must not take the others down with it.
        let keys = published.keys.into_iter().filter_map(|key| {
            let jwk: Jwk = serde_json::from_value(key).ok()?;
            let signs =
                jwk.common.public_key_use.as_ref().is_none_or(|usage| *usage == PublicKeyUse::Signature);
            let key = DecodingKey::from_jwk(&jwk).ok().filter(|_| signs)?;
            Some((jwk, key))
        });
        Ok(KeySet { issuer, keys: keys.collect(), trusted_until: AtomicU64::new(0) })
    }

    /// OpenID Connect's address first, then that of RFC 8414.
    async fn discover(&self) -> Result<Metadata, String> {
        let url = self.settings.url.url();
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let openid = format!("{origin}{path}/.well-known/openid-configuration");
        let oauth = format!("{origin}/.well-known/oauth-authorization-server{path}");
        let metadata: Metadata = match self.get(&openid, Trust::Operator).await {
            Ok(metadata) => metadata,
            Err(first) => self.get(&oauth, Trust::Operator).await.map_err(|_| first)?,
        };
        if metadata.issuer.trim_end_matches('/') != self.settings.url.without_trailing_slash() {
            return Err(format!("its metadata names another issuer, {}", model::clip(&metadata.issuer, 200)));
        }
        if url.scheme() == "https" && metadata.jwks_uri.url().scheme() != "https" {
            return Err(format!("its keys are at {}, which is not https", metadata.jwks_uri));
        }
        Ok(metadata)
    }

    async fn get<T: DeserializeOwned>(&self, url: &str, trust: Trust) -> Result<T, String> {
        let failed = |cause: &dyn std::fmt::Display| format!("{url}: {cause}");
        let request = Request::get(url).header(header::ACCEPT, "application/json").body(Bytes::new());
        let fetching =
            self.egress.client(trust).fetch(request.map_err(|error| failed(&error))?, MAX_DOCUMENT_BYTES);
        let reply = fetching.await.map_err(|error| failed(&error))?;
        if !reply.status().is_success() {
            return Err(failed(&reply.status()));
        }
        serde_json::from_slice(reply.body()).map_err(|error| failed(&error))
    }
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: WebUrl,
}
