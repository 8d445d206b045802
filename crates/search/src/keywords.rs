//! BM25F: a term's counts in a tool's fields are weighted, summed, and then saturated.

use std::collections::HashMap;

use crate::document::Document;
use crate::headings::HeadingIndex;
use crate::words::{for_each_word, term};

/// BM25's `k1`.
const SATURATION: f32 = 1.2;
/// BM25's `b`.
const LENGTH_PENALTY: f32 = 0.5;

struct Field {
    text: fn(&Document) -> &str,
    weight: f32,
    /// In terms. It stands for the catalog's average, through which hidden tools would affect a ranking.
    usual_length: f32,
}

const FIELDS: [Field; 6] = [
    Field { text: |tool| &tool.name, weight: 3.0, usual_length: 4.0 },
    Field { text: |tool| &tool.server, weight: 1.0, usual_length: 2.0 },
    Field { text: |tool| &tool.description, weight: 1.0, usual_length: 20.0 },
    Field { text: |tool| &tool.parameter_names, weight: 0.5, usual_length: 10.0 },
    Field { text: |tool| &tool.parameter_descriptions, weight: 0.25, usual_length: 40.0 },
    Field { text: |tool| &tool.server_description, weight: 0.25, usual_length: 20.0 },
];

#[derive(Default)]
pub struct KeywordIndex {
    /// From a term to an index into `postings`.
    terms: HashMap<String, usize>,
    postings: Vec<Vec<Posting>>,
    /// From each way to write a tool's name, in lower case.
    names: HashMap<String, Vec<usize>>,
    pub(crate) headings: HeadingIndex,
    /// For each document, a number below `server_count`.
    pub(crate) servers: Vec<usize>,
    pub(crate) server_count: usize,
}

struct Posting {
    document: u32,
    strength: f32,
    /// Up to one. A word that fills parameters' descriptions is still rare as what a tool is about.
    presence: f32,
}

impl KeywordIndex {
    pub fn new(documents: &[Document]) -> Self {
        let mut index = Self::default();
        // Stemming is most of the work, and words repeat.
        let (mut known_words, mut servers) = (HashMap::new(), HashMap::new());
        for (position, document) in documents.iter().enumerate() {
            for field in &FIELDS {
                let mut terms = Vec::new();
                for_each_word((field.text)(document), |word| {
                    terms.extend(*known_words.entry(word).or_insert_with(|| index.intern(word)));
                });
                index.add_field(position as u32, field, terms);
            }
            let Document { server, name, .. } = document;
            let usual = [name.clone(), format!("{server}__{name}"), format!("{server}/{name}")];
            let altered = document.exposed_name.clone().filter(|exposed| !usual.contains(exposed));
            for spelling in usual.into_iter().chain(altered) {
                index.names.entry(spelling.to_lowercase()).or_default().push(position);
            }
            index.headings.add(position, document);
            let next = servers.len();
            index.servers.push(*servers.entry(server).or_insert(next));
        }
        for posting in index.postings.iter_mut().flatten() {
            posting.strength /= posting.strength + SATURATION;
        }
        Self { server_count: servers.len(), ..index }
    }

    fn intern(&mut self, word: &str) -> Option<usize> {
        Some(*self.terms.entry(term(word)?).or_insert_with(|| {
            self.postings.push(Vec::new());
            self.postings.len() - 1
        }))
    }

    fn add_field(&mut self, document: u32, field: &Field, mut terms: Vec<usize>) {
        let dilution = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * terms.len() as f32 / field.usual_length;
        terms.sort_unstable();
        for repeats in terms.chunk_by(usize::eq) {
            let strength = field.weight * repeats.len() as f32 / dilution;
            let postings = &mut self.postings[repeats[0]];
            match postings.last_mut().filter(|posting| posting.document == document) {
                Some(posting) => {
                    posting.strength += strength;
                    posting.presence = (posting.presence + field.weight).min(1.0);
                }
                None => postings.push(Posting { document, strength, presence: field.weight.min(1.0) }),
            }
        }
    }

    pub(crate) fn named(&self, query: &str) -> &[usize] {
        self.names.get(&query.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// Whether `word` says something, and no visible document has it in any form.
    pub(crate) fn lacks(&self, word: &str, visible: &[bool]) -> bool {
        term(word).is_some_and(|term| {
            let mut postings = self.terms.get(&term).into_iter().flat_map(|&term| &self.postings[term]);
            !postings.any(|posting| visible[posting.document as usize])
        })
    }

    /// A score for each document. A term's rarity is counted among the visible ones.
    pub(crate) fn scores(&self, query: &str, visible: &[bool]) -> Vec<f32> {
        let mut terms = Vec::new();
        for_each_word(query, |word| terms.extend(term(word)));
        terms.sort_unstable();
        terms.dedup();
        let total = visible.iter().filter(|is_visible| **is_visible).count() as f32;
        let mut scores = vec![0.0; visible.len()];
        for &term in terms.iter().filter_map(|term| self.terms.get(term)) {
            let postings = || self.postings[term].iter().filter(|posting| visible[posting.document as usize]);
            let holders: f32 = postings().map(|posting| posting.presence).sum();
            let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            postings().for_each(|posting| scores[posting.document as usize] += rarity * posting.strength);
        }
        scores
    }
}
