use std::hash::Hash;
use std::sync::Arc;

use quick_cache::sync::Cache;
use secrecy::{ExposeSecret, SecretString};

use crate::{Tokens, unix_time};

/// How long one is kept if its issuer does not say, and at most.
const LONGEST_KEPT_SECONDS: u64 = 3600;

/// A token that the gateway shows to another server.
#[derive(Debug)]
pub struct Token {
    value: SecretString,
    /// Unix time.
    stale_at: u64,
    /// The id of the connection that it belongs to.
    connection: Option<String>,
    /// The principal that it counts against in a cache.
    holder: Option<Box<str>>,
}

impl Token {
    pub fn new(value: &str, stale_at: Option<u64>) -> Self {
        Self {
            value: value.into(),
            stale_at: stale_at.unwrap_or(u64::MAX).min(unix_time() + LONGEST_KEPT_SECONDS),
            connection: None,
            holder: None,
        }
    }

    pub fn of(tokens: &Tokens) -> Self {
        Self::new(tokens.access(), stale_at(tokens))
    }

    pub fn of_connection(self, id: &str) -> Self {
        Self { connection: Some(id.to_owned()), ..self }
    }

    /// For a cache in which one principal can have many.
    pub fn held_by(self, principal: &str) -> Self {
        Self { holder: Some(principal.into()), ..self }
    }

    pub fn expose(&self) -> &str {
        self.value.expose_secret()
    }

    pub fn connection(&self) -> Option<&str> {
        self.connection.as_deref()
    }

    pub fn holder(&self) -> Option<&str> {
        self.holder.as_deref()
    }

    fn is_fresh(&self) -> bool {
        unix_time() < self.stale_at
    }

    pub fn differs_from(&self, rejected: Option<&Self>) -> bool {
        rejected.is_none_or(|rejected| rejected.expose() != self.expose())
    }
}

/// A little before it expires, so that it does not do so on its way.
pub fn stale_at(tokens: &Tokens) -> Option<u64> {
    tokens.lifetime().map(|seconds| unix_time() + seconds - (seconds / 4).min(60))
}

/// Tokens that are fetched once, however many callers want one at the same time.
pub struct TokenCache<K>(Cache<K, Arc<Token>>);

impl<K: Clone + Eq + Hash> TokenCache<K> {
    pub fn new(capacity: usize) -> Self {
        // The cache splits its room among shards. With twice the room, none fills up before `make_room` acts.
        Self(Cache::new(capacity.max(32) * 2))
    }

    pub async fn get<E>(
        &self,
        key: K,
        is_wanted: impl Fn(&Token) -> bool,
        fetching: impl Future<Output = Result<Token, E>>,
    ) -> Result<Arc<Token>, E> {
        self.0.remove_if(&key, |token| !token.is_fresh() || !is_wanted(token));
        let fetching = async { Box::pin(fetching).await.map(Arc::new).inspect(|_| self.make_room()) };
        self.0.get_or_insert_async(&key, fetching).await
    }

    /// The stale go first, and then those of the principals that have the most.
    fn make_room(&self) {
        let capacity = self.0.capacity() as usize / 2;
        if self.0.len() < capacity {
            return;
        }
        self.0.retain(|_, token| token.is_fresh());
        let tokens: Vec<_> = self.0.iter().collect();
        let entries = tokens.iter().map(|(key, token)| (key, &token.holder, token.stale_at));
        for key in admission::to_evict(entries, tokens.len().saturating_sub(capacity - capacity / 10)) {
            self.0.remove(key);
        }
    }

    pub fn forget(&self, key: &K) {
        self.0.remove(key);
    }

    pub fn cached(&self, key: &K) -> Option<Arc<Token>> {
        self.0.get(key).filter(|token| token.is_fresh())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_principals_tokens_push_out_only_its_own() {
        let cache = TokenCache::new(1000);
        for key in 0..10_000 {
            let token = Token::new("t", None).held_by(if key == 0 { "quiet" } else { "busy" });
            cache.get(key, |_| true, async { Ok::<_, ()>(token) }).await.unwrap();
        }
        assert!(cache.cached(&0).is_some() && cache.0.len() < 1100);
    }
}
