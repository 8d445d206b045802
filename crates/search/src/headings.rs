//! How like a query is to a tool's headings: its name, its title and its summary.
//!
//! Keywords can't tell "Get a task" from "Get a task's stories" or "Get tasks", since they ignore the words
//! that a query lacks, the forms of words and their order.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::document::{Document, HeadingKind};
use crate::words::{for_each_word, letters, letters_without_articles, term};

/// What a word counts for by its stem, by its exact form, and by the stem that comes before it.
const STEM_WEIGHT: f32 = 1.0;
const FORM_WEIGHT: f32 = 0.25;
const ORDER_WEIGHT: f32 = 0.25;

/// The stems of verbs that APIs use for the same action. Each counts as the first of its row.
const SAME_ACTIONS: [&[&str]; 5] = [
    &["get", "fetch", "read", "retriev", "return", "show"],
    &["creat", "add"],
    &["updat", "chang", "edit", "modifi"],
    &["delet", "remov"],
    &["search", "find"],
];

#[derive(Default)]
pub(crate) struct HeadingIndex {
    /// From a heading's letters and digits to the documents that have it.
    by_letters: HashMap<String, Vec<(usize, HeadingKind)>>,
    by_letters_without_articles: HashMap<String, Vec<(usize, HeadingKind)>>,
    /// From a feature's hash to indexes into `headings`.
    by_feature: HashMap<u64, Vec<u32>>,
    headings: Vec<IndexedHeading>,
}

struct IndexedHeading {
    document: usize,
    /// Of all its features.
    weight: f32,
}

struct Feature {
    hash: u64,
    weight: f32,
}

impl HeadingIndex {
    pub fn add(&mut self, position: usize, document: &Document) {
        for heading in &document.headings {
            let holder = (position, heading.kind);
            self.by_letters.entry(letters(&heading.text)).or_default().push(holder);
            let short = letters_without_articles(&heading.text);
            if !short.is_empty() {
                self.by_letters_without_articles.entry(short).or_default().push(holder);
            }
            self.add_features(position, &heading.text);
            // A query that writes `IpAddress` as `ipaddress` would lack two of its three words.
            if has_camel_case(&heading.text) {
                self.add_features(position, &heading.text.to_lowercase());
            }
        }
    }

    fn add_features(&mut self, document: usize, text: &str) {
        let features = features(text);
        for feature in &features {
            self.by_feature.entry(feature.hash).or_default().push(self.headings.len() as u32);
        }
        self.headings.push(IndexedHeading { document, weight: weight_of(&features) });
    }

    /// The documents with a heading that differs from the query only in case, spaces and punctuation.
    pub fn equal_to(&self, query: &str) -> &[(usize, HeadingKind)] {
        self.by_letters.get(&letters(query)).map_or(&[], Vec::as_slice)
    }

    /// The same, but it may also differ in `a`, `an` and `the`.
    pub fn equal_but_for_articles(&self, query: &str) -> &[(usize, HeadingKind)] {
        self.by_letters_without_articles.get(&letters_without_articles(query)).map_or(&[], Vec::as_slice)
    }

    /// `word` is in lower case.
    pub fn has_word(&self, word: &str, visible: &[bool]) -> bool {
        self.holders(&Feature::form(word)).any(|heading| visible[self.headings[heading].document])
    }

    /// For each visible document, the Dice coefficient of the query and its closest heading, from zero to one.
    pub fn likeness(&self, query: &str, visible: &[bool]) -> Vec<f32> {
        let features = features(query);
        let mut shared = vec![0.0; self.headings.len()];
        for feature in &features {
            self.holders(feature).for_each(|heading| shared[heading] += feature.weight);
        }
        let (mut likeness, query_weight) = (vec![0.0f32; visible.len()], weight_of(&features));
        for (heading, shared) in self.headings.iter().zip(shared) {
            if shared > 0.0 && visible[heading.document] {
                let best = &mut likeness[heading.document];
                *best = best.max(2.0 * shared / (query_weight + heading.weight));
            }
        }
        likeness
    }

    fn holders(&self, feature: &Feature) -> impl Iterator<Item = usize> {
        self.by_feature.get(&feature.hash).into_iter().flatten().map(|&heading| heading as usize)
    }
}

/// Each only once. A stop word has only a form, so leaving one out or adding one changes little.
fn features(text: &str) -> Vec<Feature> {
    let (mut features, mut previous) = (Vec::new(), None);
    for_each_word(text, |word| {
        features.push(Feature::form(&word.to_lowercase()));
        let Some(stem) = term(word) else { return };
        let action = SAME_ACTIONS.iter().find(|verbs| verbs.contains(&stem.as_str())).map(|verbs| verbs[0]);
        let stem = Feature::new(("stem", action.unwrap_or(&stem)), STEM_WEIGHT);
        features.push(Feature::new(("order", previous.replace(stem.hash), stem.hash), ORDER_WEIGHT));
        features.push(stem);
    });
    features.sort_unstable_by_key(|feature| feature.hash);
    features.dedup_by_key(|feature| feature.hash);
    features
}

fn has_camel_case(text: &str) -> bool {
    text.chars()
        .zip(text.chars().skip(1))
        .any(|(before, after)| before.is_lowercase() && after.is_uppercase())
}

fn weight_of(features: &[Feature]) -> f32 {
    features.iter().map(|feature| feature.weight).sum()
}

impl Feature {
    fn form(word: &str) -> Self {
        Self::new(("form", word), FORM_WEIGHT)
    }

    fn new(identity: impl Hash, weight: f32) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self { hash: hasher.finish(), weight }
    }
}
