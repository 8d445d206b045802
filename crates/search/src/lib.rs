//! Ranks tools for a query: by keywords, and by meaning where there is an embedding model.

use std::collections::HashMap;
use std::path::Path;

use egress::Egress;
use model::SearchSettings;
use serde_json::Value;

pub struct Document(String);

impl Document {
    pub fn new(server: &str, _server_description: Option<&str>, definition: &str) -> Self {
        let tool: Value = serde_json::from_str(definition).unwrap_or_default();
        let text = |key: &str| tool[key].as_str().unwrap_or_default();
        Self(format!("{server} {} {}", text("name"), text("description")))
    }

    pub fn embedding_text(&self) -> String {
        self.0.clone()
    }
}

fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub struct KeywordIndex(Vec<HashMap<String, f32>>);

impl KeywordIndex {
    pub fn new(documents: &[Document]) -> Self {
        let count = |document: &Document| {
            let mut counts = HashMap::new();
            terms(&document.0).for_each(|term| *counts.entry(term).or_default() += 1.0);
            counts
        };
        Self(documents.iter().map(count).collect())
    }
}

pub struct Vectors;

impl Vectors {
    pub fn new(_rows: &[&[f32]]) -> Result<Self, String> {
        Ok(Self)
    }
}

pub fn rank(
    keywords: &KeywordIndex,
    query: &str,
    _meaning: Option<(&Vectors, &[f32])>,
    is_visible: impl Fn(usize) -> bool,
    limit: usize,
) -> Vec<usize> {
    let mut scores = vec![0.0f32; keywords.0.len()];
    for term in terms(query) {
        let rarity = (1.0
            + scores.len() as f32 / keywords.0.iter().filter(|d| d.contains_key(&term)).count() as f32)
            .ln();
        for (score, counts) in scores.iter_mut().zip(&keywords.0) {
            *score += counts.get(&term).map_or(0.0, |count| rarity * count / (count + 1.2));
        }
    }
    let mut found: Vec<_> = (0..scores.len()).filter(|&i| scores[i] > 0.0 && is_visible(i)).collect();
    found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    found.truncate(limit);
    found
}

pub struct Embedder(String);

impl Embedder {
    pub async fn load(_settings: &SearchSettings, _cache: &Path, _egress: &Egress) -> Result<Self, String> {
        Err("this build has no embeddings".into())
    }

    pub fn id(&self) -> &str {
        &self.0
    }

    pub async fn embed_query(&self, _query: &str) -> Result<Vec<f32>, String> {
        Err("this build has no embeddings".into())
    }

    pub async fn embed_documents(&self, _texts: Vec<String>) -> Result<Vec<Vec<f32>>, String> {
        Err("this build has no embeddings".into())
    }
}
