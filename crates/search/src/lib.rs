//! Ranks tools for a query: by keywords, and also by meaning where there is an embedding model.

mod bearer;
mod document;
mod embedder;
mod endpoint;
mod headings;
mod keywords;
#[cfg(feature = "embeddings")]
mod local;
#[cfg(test)]
mod mock;
mod rank;
mod spelling;
#[cfg(test)]
mod tests;
mod vectors;
mod words;

pub use crate::document::Document;
pub use crate::embedder::{EmbedError, Embedder};
pub use crate::keywords::KeywordIndex;
pub use crate::rank::rank;
pub use crate::vectors::{VectorError, Vectors};

/// Bound (Search and lists): A search query. The rest of a longer query is ignored.
const MAX_QUERY_BYTES: usize = 2048;

/// Some models embed a query and a document differently.
#[derive(Clone, Copy)]
enum Purpose {
    Query,
    Documents,
}
