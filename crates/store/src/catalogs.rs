use crate::{Error, Store, on_pool};

impl Store {
    /// What `server` offered when it last had this `fingerprint`.
    pub async fn catalog(&self, server: &str, fingerprint: &str) -> Result<Option<String>, Error> {
        on_pool!(self, |pool| {
            sqlx::query_scalar("SELECT listing FROM catalogs WHERE server = $1 AND fingerprint = $2")
                .bind(server)
                .bind(fingerprint)
                .fetch_optional(pool)
                .await
        })
    }

    pub async fn save_catalog(&self, server: &str, fingerprint: &str, listing: &str) -> Result<(), Error> {
        on_pool!(self, |pool| {
            sqlx::query(
                "INSERT INTO catalogs (server, fingerprint, listing) VALUES ($1, $2, $3)
                 ON CONFLICT (server) DO UPDATE SET fingerprint = $2, listing = $3",
            )
            .bind(server)
            .bind(fingerprint)
            .bind(listing)
            .execute(pool)
            .await
            .map(drop)
        })
    }
}
