use std::net::IpAddr;
use std::sync::Arc;

use async_trait::async_trait;
use model::Identity;
use secrecy::SecretString;

use crate::AuthError;

/// Finds who is behind a grant. The authorization server keeps the grants, and is built on this crate, so the
/// verifier reaches it through this trait. It answers with a description, and only the verifier makes a principal.
#[async_trait]
pub trait GrantLookup: Send + Sync {
    /// `None` if the grant has ended, or is not that of `subject`.
    async fn of_token(self: Arc<Self>, grant: &str, subject: &str) -> Result<Option<GrantHolder>, AuthError>;

    /// `None` if `secret` is not that of a session in the console.
    async fn of_session(
        self: Arc<Self>,
        secret: &str,
        source: IpAddr,
    ) -> Result<Option<GrantHolder>, AuthError>;
}

pub struct GrantHolder {
    pub grant: String,
    /// As [`crate::Providers::readmit`] gives it.
    pub identity: Identity,
    /// The hash of the API key that they signed in with.
    pub key: Option<[u8; 32]>,
    pub issuers_token: Option<SecretString>,
    /// When their issuer must be asked about them again, in Unix time.
    pub next_check: Option<u64>,
}
