//! What is worked out once for all callers with the same roles, and kept until the snapshot is replaced.

use std::hash::Hash;
use std::sync::Arc;

use arc_swap::ArcSwap;
use catalog::Snapshot;
use policy::RoleSet;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

/// Bound (Search and lists): Lists of tools that are kept ready for callers with the same roles.
const MAX_BYTES: u64 = 32 * 1024 * 1024;
/// So that empty values can't pile up.
const BYTES_OF_AN_ENTRY: u64 = 1024;

/// `K` is all else that the value depends on.
pub(crate) struct RoleCache<K, V> {
    size: BySize<V>,
    current: ArcSwap<Generation<K, V>>,
}

struct Generation<K, V> {
    number: u64,
    values: Cache<(RoleSet, K), V, BySize<V>>,
}

#[derive(Clone)]
struct BySize<V>(fn(&V) -> usize);

impl<K: Eq + Hash, V: Clone> RoleCache<K, V> {
    pub fn new(size: fn(&V) -> usize) -> Self {
        Self { size: BySize(size), current: ArcSwap::new(Generation::new(0, BySize(size))) }
    }

    pub fn get(&self, snapshot: &Snapshot, roles_and_key: &(RoleSet, K)) -> Option<V> {
        let current = self.current.load();
        (current.number == snapshot.generation).then(|| current.values.get(roles_and_key))?
    }

    pub fn get_or_make(&self, snapshot: &Snapshot, roles: RoleSet, key: K, make: impl FnOnce() -> V) -> V {
        if self.current.load().number < snapshot.generation {
            self.current.store(Generation::new(snapshot.generation, self.size.clone()));
        }
        let (current, key) = (self.current.load(), (roles, key));
        // A request that began before the latest change still has the snapshot from then.
        if current.number != snapshot.generation {
            return make();
        }
        current.values.get(&key).unwrap_or_else(|| {
            let value = make();
            current.values.insert(key, value.clone());
            value
        })
    }
}

impl<K: Eq + Hash, V: Clone> Generation<K, V> {
    fn new(number: u64, size: BySize<V>) -> Arc<Self> {
        // So few expected items make one shard, which a single large value may then fill.
        Arc::new(Self { number, values: Cache::with_weighter(16, MAX_BYTES, size) })
    }
}

impl<K, V> Weighter<K, V> for BySize<V> {
    fn weight(&self, _: &K, value: &V) -> u64 {
        BYTES_OF_AN_ENTRY + self.0(value) as u64
    }
}

#[cfg(test)]
mod tests {
    use chrono::Utc;
    use model::Identity;
    use policy::Policy;

    use super::*;

    #[test]
    fn a_value_is_never_given_to_another_snapshot() {
        let cache = RoleCache::<(), &str>::new(|text| text.len());
        let roles =
            Policy::default().access(&Identity::default(), Utc::now()).deciding_roles().unwrap().clone();
        for (generation, made, expected) in
            [(1, "a", "a"), (1, "b", "a"), (2, "c", "c"), (1, "d", "d"), (2, "e", "c")]
        {
            let mut snapshot = Snapshot::default();
            snapshot.generation = generation;
            assert_eq!(cache.get_or_make(&snapshot, roles.clone(), (), || made), expected);
        }
    }
}
