use std::path::Path;
use std::time::Duration;

use egress::{Egress, Trust};
use model::{SearchSettings, Secret, clip};
use tokio::sync::Semaphore;

use crate::endpoint::{Endpoint, EndpointError};
#[cfg(feature = "embeddings")]
use crate::local::{Local, ModelError};
use crate::{MAX_QUERY_BYTES, Purpose, VectorError, document};

/// Turns texts into vectors of length one.
pub struct Embedder {
    source: Source,
    queries: Queue,
    batches: Queue,
}

enum Source {
    Endpoint(Box<Endpoint>),
    #[cfg(feature = "embeddings")]
    Local(Local),
}

#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("`search.model` is not set")]
    NoModel,
    #[error(transparent)]
    Settings(EndpointError),
    #[error("the embeddings endpoint failed: {0}")]
    Endpoint(EndpointError),
    #[cfg(feature = "embeddings")]
    #[error("cannot load the model `{model}`: {cause}")]
    Load { model: String, cause: ModelError },
    #[cfg(feature = "embeddings")]
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(
        "cannot run `{0}`: this build lacks the `embeddings` feature; \
         use a build that has it, or set `search.url` to an embeddings endpoint"
    )]
    NotBuilt(String),
    #[error("a batch may hold at most {MAX_BATCH} texts")]
    BatchTooLarge,
    #[error("the limit of {0} waiting embedding requests is reached")]
    Busy(usize),
    #[error("embedding took longer than the limit of {} s", .0.as_secs())]
    Timeout(Duration),
    #[error("the model gave no vector")]
    NoVector,
    #[error(transparent)]
    Vector(#[from] VectorError),
}

struct Queue {
    places: Semaphore,
    size: usize,
    deadline: Duration,
}

const MAX_BATCH: usize = 256;
/// Bound (Search and lists): Queries that wait to be embedded. Further queries are ranked by keywords.
const MAX_WAITING_QUERIES: usize = 32;

impl Embedder {
    /// A model from the hub is downloaded into `cache` once. An endpoint is not contacted yet.
    pub async fn load(settings: &SearchSettings, cache: &Path, egress: &Egress) -> Result<Self, EmbedError> {
        let model = settings.model.as_deref().ok_or(EmbedError::NoModel)?;
        let client = egress.client(Trust::Operator);
        let source = match &settings.url {
            Some(url) => {
                let endpoint = Endpoint::new(url, model, settings.api_key.as_ref(), client);
                Source::Endpoint(Box::new(endpoint.map_err(EmbedError::Settings)?))
            }
            None => Source::local(model, cache, client).await?,
        };
        Ok(Self {
            source,
            queries: Queue::new(MAX_WAITING_QUERIES, Duration::from_secs(3)),
            batches: Queue::new(4, Duration::from_secs(300)),
        })
    }

    /// An endpoint is sent this key from now on.
    pub fn replace_key(&self, key: Option<Secret>) {
        match &self.source {
            Source::Endpoint(endpoint) => *endpoint.key.lock() = key,
            #[cfg(feature = "embeddings")]
            Source::Local(_) => {}
        }
    }

    /// Changes whenever the vector of a text would.
    pub fn id(&self) -> &str {
        match &self.source {
            Source::Endpoint(endpoint) => &endpoint.id,
            #[cfg(feature = "embeddings")]
            Source::Local(local) => local.id(),
        }
    }

    /// Fails at once when too many queries wait, so that the caller can rank by keywords instead.
    pub async fn embed_query(&self, query: &str) -> Result<Vec<f32>, EmbedError> {
        let texts = vec![clip(query, MAX_QUERY_BYTES).to_owned()];
        let mut vectors = self.queries.admit(self.source.embed(texts, Purpose::Query)).await?;
        vectors.pop().ok_or(EmbedError::NoVector)
    }

    /// One vector for each text, in order.
    pub async fn embed_documents(&self, mut texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        if texts.len() > MAX_BATCH {
            return Err(EmbedError::BatchTooLarge);
        }
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        for text in &mut texts {
            text.truncate(text.floor_char_boundary(document::MAX_EMBEDDING_BYTES));
        }
        self.batches.admit(self.source.embed(texts, Purpose::Documents)).await
    }
}

impl Source {
    #[cfg(feature = "embeddings")]
    async fn local(model: &str, cache: &Path, client: &egress::Client) -> Result<Self, EmbedError> {
        let local = Local::load(model, cache, client).await;
        local.map(Self::Local).map_err(|cause| EmbedError::Load { model: model.into(), cause })
    }

    #[cfg(not(feature = "embeddings"))]
    async fn local(model: &str, _cache: &Path, _client: &egress::Client) -> Result<Self, EmbedError> {
        Err(EmbedError::NotBuilt(model.into()))
    }

    async fn embed(&self, texts: Vec<String>, purpose: Purpose) -> Result<Vec<Vec<f32>>, EmbedError> {
        let mut vectors = match self {
            Self::Endpoint(endpoint) => endpoint.embed(texts, purpose).await.map_err(EmbedError::Endpoint)?,
            #[cfg(feature = "embeddings")]
            Self::Local(local) => local.embed(texts, purpose).await?,
        };
        vectors.iter_mut().try_for_each(|vector| crate::vectors::normalize(vector))?;
        Ok(vectors)
    }
}

impl Queue {
    fn new(size: usize, deadline: Duration) -> Self {
        Self { places: Semaphore::new(size), size, deadline }
    }

    async fn admit<T>(&self, work: impl Future<Output = Result<T, EmbedError>>) -> Result<T, EmbedError> {
        let Ok(_place) = self.places.try_acquire() else {
            return Err(EmbedError::Busy(self.size));
        };
        tokio::time::timeout(self.deadline, work).await.map_err(|_| EmbedError::Timeout(self.deadline))?
    }
}
