use std::time::Duration;

use chrono::Utc;
use sqlx::QueryBuilder;

use crate::{Error, Store, on_pool};

/// Since it was last loaded.
const LIFETIME: Duration = Duration::from_secs(90 * 86_400);

impl Store {
    /// Those that there are, of at least one key.
    pub async fn embeddings(&self, keys: &[[u8; 32]]) -> Result<Vec<(Vec<u8>, Vec<f32>)>, Error> {
        let rows: Vec<(Vec<u8>, Vec<u8>)> = on_pool!(self, |pool| {
            let mut keep = QueryBuilder::new("UPDATE embeddings SET expires_at = ");
            keep.push_bind(Utc::now() + LIFETIME)
                .push(" WHERE expires_at < ")
                .push_bind(Utc::now() + LIFETIME / 2)
                .push(" AND");
            let mut read = QueryBuilder::new("SELECT key, vector FROM embeddings WHERE");
            for query in [&mut keep, &mut read] {
                let mut list = query.push(" key IN (").separated(",");
                keys.iter().for_each(|key| _ = list.push_bind(key.as_slice()));
                query.push(")");
            }
            keep.build().execute(pool).await?;
            read.build_query_as().fetch_all(pool).await
        })?;
        let floats = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(rows.into_iter().map(|(key, bytes)| (key, floats(&bytes))).collect())
    }

    /// At least one.
    pub async fn add_embeddings(&self, embeddings: &[([u8; 32], Vec<f32>)]) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let mut query = QueryBuilder::new("INSERT INTO embeddings (key, expires_at, vector) ");
            query.push_values(embeddings, |mut row, (key, vector)| {
                let bytes: Vec<u8> = vector.iter().flat_map(|float| float.to_le_bytes()).collect();
                row.push_bind(key.as_slice()).push_bind(Utc::now() + LIFETIME).push_bind(bytes);
            });
            query.push(" ON CONFLICT DO NOTHING").build().execute(pool).await.map(drop)
        })
    }
}
