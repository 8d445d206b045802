//! Which entries make way in a full cache.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

/// The keys of `count` of these entries, each given with its owner and its last use. They come from the owners that have
/// the most, the longest idle first, so nobody loses one while another has more.
pub fn to_evict<K, O: Hash + Eq, T: Ord>(
    entries: impl IntoIterator<Item = (K, O, T)>,
    count: usize,
) -> Vec<K> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_unstable_by(|a, b| b.2.cmp(&a.2));
    let mut held = HashMap::<O, usize>::new();
    let ranked = entries.into_iter().enumerate().map(|(age, (key, owner, _))| {
        (Reverse((*held.entry(owner).and_modify(|newer| *newer += 1).or_default(), age)), key)
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(count).map(|(_, key)| key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greediest_go_first_and_among_equals_the_longest_idle() {
        // Each letter is an owner's entry, the oldest first.
        for (owners, count, expected) in
            [("abc", 2, &[0, 1][..]), ("abbb", 2, &[1, 2]), ("abbb", 3, &[1, 2, 0]), ("a", 2, &[0])]
        {
            let entries = owners.chars().enumerate().map(|(time, owner)| (time, owner, time));
            assert_eq!(to_evict(entries, count), expected, "{owners}");
        }
    }
}
