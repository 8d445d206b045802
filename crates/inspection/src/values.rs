//! Finding values that are known already, such as those that an outside checker has named.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::matches::Match;

/// It is what must not be shown, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KnownValue {
    pub kind: Arc<str>,
    pub text: String,
}

/// Each place where `text` has one of the values, with that value's index. Of two that start together, the longer counts.
pub fn find_values(text: &str, values: &[KnownValue]) -> Vec<(usize, Match)> {
    let wanted = Vec::from_iter(values.iter().enumerate().filter(|(_, value)| !value.text.is_empty()));
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(wanted.iter().map(|(_, value)| &value.text))
        .expect("the values are from one document, which is far smaller than the searcher's limit");
    let found = searcher.find_iter(text).map(|found| {
        let (index, value) = wanted[found.pattern().as_usize()];
        (index, Match { range: found.range(), kind: value.kind.clone() })
    });
    found.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_of_a_value_is_found_and_the_longest_wins() {
        let values =
            ["Ann", "", "Ann Lee", "Zoë"].map(|text| KnownValue { kind: "name".into(), text: text.into() });
        let found = find_values("Zoë, Ann Lee, Ann", &values);
        let found = Vec::from_iter(found.into_iter().map(|(index, found)| (index, found.range)));
        assert_eq!(found, [(3, 0..4), (2, 6..13), (0, 15..18)]);
    }
}
