use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use model::Identity;
use secrecy::SecretString;

use crate::AuthError;
use crate::audience::Audiences;

/// A caller whose credential was verified. Only this crate can make one.
#[derive(Clone, Debug)]
pub struct Principal(Arc<(Identity, Basis, AtomicBool)>);

/// What a principal was verified by. It stays in force only as long as its key and its grant do.
#[derive(Debug, Default)]
pub(crate) struct Basis {
    /// The hash of an API key.
    pub key: Option<[u8; 32]>,
    pub grant: Option<String>,
    /// Their access token from their issuer, which may go back to that issuer in an exchange.
    pub issuers_token: Option<SecretString>,
    /// What that token is good for, if they showed it themselves.
    pub audiences: Audiences,
    /// Their token is not good for `/mcp`, but only for some server, some profile or the admin API.
    pub is_narrow: bool,
}

impl Principal {
    pub(crate) fn new(identity: Identity, basis: Basis) -> Self {
        Self(Arc::new((identity, basis, AtomicBool::new(true))))
    }

    /// True once for each time that a token is verified, and not when it is found in the cache.
    pub fn is_newly_verified(&self) -> bool {
        self.0.2.load(Ordering::Relaxed) && self.0.2.swap(false, Ordering::Relaxed)
    }

    /// The id of the grant or the session that it rests on.
    pub fn grant(&self) -> Option<&str> {
        self.basis().grant.as_deref()
    }

    /// The hash of the API key that it rests on.
    pub fn key_hash(&self) -> Option<[u8; 32]> {
        self.basis().key
    }

    /// Whether its credential would be admitted at `/mcp`, wherever it was shown.
    pub fn is_for_all_tools(&self) -> bool {
        !self.basis().is_narrow
    }

    pub(crate) fn refused(&self, error: AuthError) -> AuthError {
        error.of(Some(Identity::clone(self)))
    }

    pub(crate) fn basis(&self) -> &Basis {
        &self.0.1
    }
}

impl Deref for Principal {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.0.0
    }
}
