//! What one replica remembers of clients, to spare them and others the work. Each network has a fair share of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use admission::{Claim, Holder, Pool, to_evict};
use authn::key_set::KeySet;
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::OauthError;
use crate::client::Client;

const REMEMBERED_CLIENTS: usize = 1000;
const MAX_FETCHES: usize = 32;
/// How long a copy stands in for what can't be fetched.
const LONGEST_STALENESS: Duration = Duration::from_secs(86_400);

pub(crate) struct ClientCache {
    pub(crate) documents: Fetched<Client>,
    /// When a client last went on without its document.
    pub(crate) unread_documents: Cache<String, Instant>,
    pub(crate) client_keys: Fetched<KeySet>,
    fetches: Pool,
}

/// By the client's id.
pub(crate) struct Fetched<T>(Mutex<HashMap<String, Entry<T>>>);

struct Entry<T> {
    value: Arc<T>,
    fetched_at: Instant,
    /// Where it was first asked for from.
    network: String,
}

impl Default for ClientCache {
    fn default() -> Self {
        Self {
            documents: Fetched(Mutex::default()),
            unread_documents: Cache::new(REMEMBERED_CLIENTS),
            client_keys: Fetched(Mutex::default()),
            fetches: Pool::new(MAX_FETCHES),
        }
    }
}

impl ClientCache {
    pub(crate) fn fetch_permit(&self, network: &str) -> Result<Claim, OauthError> {
        self.fetches.try_claim(Holder::new(network), 1).ok_or_else(|| {
            OauthError::unavailable(format_args!(
                "this address has its share of the {MAX_FETCHES} clients' documents that may be fetched at once"
            ))
        })
    }
}

impl<T> Fetched<T> {
    pub async fn get(
        &self,
        id: &str,
        network: &str,
        lifetime: impl FnOnce(&T) -> Duration,
        fetching: impl Future<Output = Result<Arc<T>, OauthError>>,
    ) -> Result<Arc<T>, OauthError> {
        let known = self.0.lock().get(id).map(|entry| (entry.fetched_at, entry.value.clone()));
        let known = known.filter(|(time, _)| time.elapsed() < LONGEST_STALENESS);
        if let Some((_, fresh)) = known.as_ref().filter(|(time, value)| time.elapsed() < lifetime(value)) {
            return Ok(fresh.clone());
        }
        match (fetching.await, known) {
            (Err(outage), Some((_, stale))) if outage.code == "temporarily_unavailable" => Ok(stale),
            (outcome, _) => outcome.inspect(|value| self.keep(id, network, value.clone())),
        }
    }

    fn keep(&self, id: &str, network: &str, value: Arc<T>) {
        let mut all = self.0.lock();
        let network = all.remove(id).map_or_else(|| network.to_owned(), |earlier| earlier.network);
        if all.len() >= REMEMBERED_CLIENTS {
            let entries = all.iter().map(|(id, entry)| (id.clone(), &entry.network, entry.fetched_at));
            for id in to_evict(entries, REMEMBERED_CLIENTS / 10) {
                all.remove(&id);
            }
        }
        all.insert(id.to_owned(), Entry { value, fetched_at: Instant::now(), network });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_network_neither_pushes_out_anothers_clients_nor_takes_every_fetch() {
        let fetched = Fetched(Mutex::default());
        fetched.keep("editor", "quiet", Arc::new(()));
        (0..3000).for_each(|number| fetched.keep(&number.to_string(), "busy", Arc::new(())));
        assert!(fetched.0.lock().contains_key("editor") && fetched.0.lock().len() <= REMEMBERED_CLIENTS);

        let cache = ClientCache::default();
        let held: Vec<_> = std::iter::from_fn(|| cache.fetch_permit("busy").ok()).collect();
        assert!(held.len() > MAX_FETCHES / 2 && cache.fetch_permit("quiet").is_ok());
    }
}
