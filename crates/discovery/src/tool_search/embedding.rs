//! Giving the index its vectors, in the background: from the store, or else from the model.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use egress::Egress;
use model::SearchSettings;
use model::digest::of_parts;
use parking_lot::MutexGuard;
use search::{Document, Embedder, Vectors};
use serde::{Deserialize, Serialize};
use store::Store;
use supervisor::Supervisor;
use tokio::sync::watch;
use utoipa::ToSchema;

use super::index::Index;
use super::{Ranking, ToolSearch};

const LOADED_AT_ONCE: usize = 500;
const EMBEDDED_AT_ONCE: usize = 32;
/// Catalogs change in bursts, which one pass serves.
const CHANGE_PAUSE: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SearchStatus {
    /// `keyword` without a model, and until every tool is embedded.
    pub ranking: Ranking,
    pub model: Option<String>,
    /// How many tools' texts are still to be embedded.
    pub pending: usize,
    pub error: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum IndexError {
    #[error(transparent)]
    Model(#[from] search::EmbedError),
    #[error(transparent)]
    Vectors(#[from] search::VectorError),
    #[error("the model gave fewer vectors than it was given texts")]
    TooFewVectors,
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Crashed(#[from] tokio::task::JoinError),
}

/// Gives each new index its vectors.
pub struct Indexer {
    pub search: Arc<ToolSearch>,
    /// Only their key changes.
    pub settings: watch::Receiver<SearchSettings>,
    /// Where a model is kept once it is fetched.
    pub model_cache: PathBuf,
    pub store: Store,
    pub egress: Egress,
}

impl ToolSearch {
    pub fn status(&self) -> SearchStatus {
        self.status.lock().clone()
    }
}

impl Indexer {
    pub fn start(self, supervisor: &Supervisor) {
        self.progress().model.clone_from(&self.settings.borrow().model);
        supervisor.spawn("embeddings", Arc::new(self), Self::run);
    }

    async fn run(self: Arc<Self>) {
        let (mut published, mut retry) = (self.search.snapshots.changes(), FIRST_RETRY);
        let mut latest = self.settings.clone();
        loop {
            let settings = latest.borrow_and_update().clone();
            let model @ Some(_) = settings.model.clone() else { return };
            published.mark_unchanged();
            match self.embed_all(&settings).await {
                Ok(()) => {
                    *self.progress() =
                        SearchStatus { ranking: Ranking::Hybrid, model, ..SearchStatus::default() };
                    tokio::select! {
                        _ = published.changed() => {}
                        Ok(()) = latest.changed() => {}
                    }
                    retry = FIRST_RETRY;
                    tokio::time::sleep(CHANGE_PAUSE).await;
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot embed the tools, so keywords rank them");
                    self.progress().error = Some(error.to_string());
                    tokio::select! {
                        () = tokio::time::sleep(retry) => {}
                        Ok(()) = latest.changed() => {}
                    }
                    retry = LONGEST_RETRY.min(retry * 2);
                }
            }
        }
    }

    async fn embed_all(&self, settings: &SearchSettings) -> Result<(), IndexError> {
        let embedder = match self.search.embedder.get() {
            Some(embedder) => embedder,
            None => {
                let loaded = Embedder::load(settings, &self.model_cache, &self.egress).await?;
                self.search.embedder.get_or_init(|| loaded)
            }
        };
        embedder.replace_key(settings.api_key.clone());
        let index = self.search.index().await;
        if index.vectors.get().is_none() {
            self.progress().ranking = Ranking::Keyword;
            let vectors = self.vectors_of(&index, embedder).await?;
            index.vectors.get_or_init(|| vectors);
        }
        Ok(())
    }

    async fn vectors_of(&self, index: &Arc<Index>, embedder: &Embedder) -> Result<Vectors, IndexError> {
        let (index, store) = (index.clone(), &self.store);
        let reading = tokio::task::spawn_blocking(move || {
            index.documents().iter().map(Document::embedding_text).collect()
        });
        let texts: Vec<String> = reading.await?;
        let keys: Vec<_> = texts.iter().map(|text| of_parts(&[embedder.id(), text])).collect();
        let mut known = HashMap::new();
        for some in keys.chunks(LOADED_AT_ONCE) {
            known.extend(store.embeddings(some).await?);
        }
        let mut missing: Vec<_> =
            texts.iter().zip(&keys).filter(|(_, key)| !known.contains_key(key.as_slice())).collect();
        missing.sort_by_key(|(_, key)| **key);
        missing.dedup();
        // Each replica starts at a place of its own and skips what the others have stored, so they share the work.
        let start = fastrand::usize(..=missing.len());
        missing.rotate_left(start);
        for (done, batch) in missing.chunks(EMBEDDED_AT_ONCE).enumerate() {
            self.progress().pending = missing.len() - done * EMBEDDED_AT_ONCE;
            let wanted = Vec::from_iter(batch.iter().map(|(_, key)| **key));
            known.extend(store.embeddings(&wanted).await?);
            let batch = Vec::from_iter(batch.iter().filter(|(_, key)| !known.contains_key(key.as_slice())));
            if batch.is_empty() {
                continue;
            }
            let vectors =
                embedder.embed_documents(batch.iter().map(|(text, _)| (*text).clone()).collect()).await?;
            let made: Vec<_> = batch.iter().map(|(_, key)| **key).zip(vectors).collect();
            store.add_embeddings(&made).await?;
            known.extend(made.into_iter().map(|(key, vector)| (key.to_vec(), vector)));
        }
        let rows: Option<Vec<&[f32]>> =
            keys.iter().map(|key| known.get(key.as_slice()).map(Vec::as_slice)).collect();
        Ok(Vectors::new(&rows.ok_or(IndexError::TooFewVectors)?)?)
    }

    fn progress(&self) -> MutexGuard<'_, SearchStatus> {
        self.search.status.lock()
    }
}
